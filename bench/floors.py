"""The least time that a shape can take on an H200 through Vulkan. docs/performance.md gives the reasoning."""

from .shapes import Shape

EMPTY_CALL_US = 13
MEMORY_BYTES_PER_US = 4.3e6
CACHE_BYTES_PER_US = 5.5e6
CACHE_BYTES = 60e6
# Matrix units at their issue peak. Fp32 takes three products.
FLOPS_PER_US = {"fp16": 636e6, "fp32": 212e6}
WEIGHT_BYTES = {"fp16": 2, "fp32": 4}
UNIT_REGISTER_BYTES = 256 << 10
UNITS = 132
STEP_IN_ONE_WORKGROUP_US = 0.17
STEP_ACROSS_WORKGROUPS_US = 0.59


def floor_microseconds(shape: Shape, precision: str) -> float:
    arithmetic = shape.flops / FLOPS_PER_US[precision]

    rows = shape.steps * shape.batch
    cells = shape.layers * shape.directions
    weights = shape.flops / (2 * rows) * WEIGHT_BYTES[precision]
    states = 2 * len(shape.states) * cells * shape.batch * shape.hidden
    moved = weights + 4 * (rows * (shape.input + shape.directions * shape.hidden) + states)
    recurrent = shape.gates * shape.hidden**2 * WEIGHT_BYTES[precision]
    read_again = (shape.steps - 1) * shape.directions * max(recurrent - UNITS * UNIT_REGISTER_BYTES, 0)
    traffic = moved / (CACHE_BYTES_PER_US if moved < CACHE_BYTES else MEMORY_BYTES_PER_US)
    traffic += read_again / CACHE_BYTES_PER_US

    # Layers of one direction can overlap.
    chain = shape.steps + shape.layers - 1 if shape.directions == 1 else shape.steps * shape.layers
    waits = chain * (STEP_IN_ONE_WORKGROUP_US if recurrent < UNIT_REGISTER_BYTES else STEP_ACROSS_WORKGROUPS_US)
    return EMPTY_CALL_US + max(arithmetic, traffic, waits)
