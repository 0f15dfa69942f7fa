"""A seeded run of damaged models through both importers. Each must run or raise recurra.Error; `make fuzz` goes on."""

import random

import numpy as np
import onnx
import pytest
from onnx import AttributeProto, numpy_helper
from support.fuzz_seeds import SEEDS

import recurra

# Sizes in between are valid, and would only take long.
AWKWARD_INTEGERS = [0, 1, 2, 3, 7, -1, -2, -7, 2**40, 2**62, 2**63 - 1, -(2**63)]
AWKWARD_FLOATS = [0, -1, 0.3, 1e30, np.inf, -np.inf, np.nan]


def damage_bytes(contents, rng):
    damaged = bytearray(contents)
    for _ in range(rng.randint(1, 3)):
        place = rng.randrange(len(damaged))
        damaged[place] = rng.choice([0, 1, 2, 255, damaged[place] ^ 1, (damaged[place] + 4) % 256])
    return bytes(damaged)


def _damage_attribute(attribute, rng):
    if attribute.type == AttributeProto.INT:
        attribute.i = rng.choice(AWKWARD_INTEGERS)
    elif attribute.type == AttributeProto.FLOAT:
        attribute.f = rng.choice(AWKWARD_FLOATS)
    elif attribute.ints and rng.random() < 0.2:
        attribute.ints.pop()
    elif attribute.ints:
        attribute.ints[rng.randrange(len(attribute.ints))] = rng.choice(AWKWARD_INTEGERS)


def _damage_tensor(tensor, rng):
    values = numpy_helper.to_array(tensor).copy()
    if values.size and rng.random() < 0.6:
        choices = AWKWARD_FLOATS if values.dtype.kind == "f" else AWKWARD_INTEGERS
        values.flat[rng.randrange(values.size)] = np.array(rng.choice(choices)).astype(values.dtype)
    else:
        flat = values.ravel()
        values = rng.choice([values[None], values.T, flat, flat[:0], flat[1:], flat[:1], values.astype(np.int64)])
    tensor.CopyFrom(numpy_helper.from_array(values, tensor.name))


def damage_meaning(contents, rng):
    """The ONNX file stays well formed, so that the damage gets past the parser and reaches the lowerings."""
    model = onnx.load_from_string(contents)
    graph = model.graph
    for _ in range(rng.randint(1, 2)):
        node = rng.choice(graph.node)
        kind = rng.random()
        if kind < 0.4 and node.attribute:
            _damage_attribute(rng.choice(node.attribute), rng)
        elif kind < 0.8 and graph.initializer:
            _damage_tensor(rng.choice(graph.initializer), rng)
        elif kind < 0.9 and node.input:
            node.input[rng.randrange(len(node.input))] = rng.choice(["", *node.input])
        else:
            node.op_type = rng.choice(recurra.supported_operators("onnx"))
    return model.SerializeToString()


@pytest.mark.parametrize("kind", SEEDS)
def test_the_seeds_run(kind):
    for contents, feeds in SEEDS[kind]():
        assert recurra.InferenceSession(contents, device="cpu", threads=1).run(None, feeds)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("count", [1000, pytest.param(20_000, marks=pytest.mark.slow)])
@pytest.mark.parametrize(
    ("kind", "damage"), [("onnx", damage_bytes), ("onnx", damage_meaning), ("tflite", damage_bytes)]
)
def test_a_damaged_model_runs_or_raises(kind, damage, count):
    seeds = SEEDS[kind]()
    rng = random.Random(count)
    refused = 0
    for _ in range(count):
        contents, feeds = rng.choice(seeds)
        try:
            recurra.InferenceSession(damage(contents, rng), device="cpu", threads=1).run(None, feeds)
        except recurra.Error:
            refused += 1
    assert 0.02 * count < refused < 0.98 * count, "the damage should be neither harmless nor always fatal"
