"""What the engine tells about devices, models and plans."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from recurra import _recurra

_ONNX_TYPE_NAMES = {"float32": "float", "float64": "double"}


@dataclass(frozen=True)
class Device:
    """A place to run models. `is_software` marks a GPU interface that runs on the CPU."""

    id: str
    name: str
    is_software: bool
    capabilities: dict[str, int] = field(hash=False)


def devices() -> list[Device]:
    """The CPU, then the devices of Vulkan and of OpenCL, each best first."""
    return [Device(**fields) for fields in _recurra.devices()]


@dataclass(frozen=True)
class NodeArg:
    """An input or output as the model declares it. An open size is a name or None."""

    name: str
    type: str
    shape: list[int | str | None]
    dtype: np.dtype[Any] = field(repr=False)


def to_node_args(tensors: list[tuple[str, str, list[int | str | None] | None]]) -> list[NodeArg]:
    return [
        NodeArg(name, f"tensor({_ONNX_TYPE_NAMES.get(dtype, dtype)})", shape or [], np.dtype(dtype))
        for name, dtype, shape in tensors
    ]


@dataclass(frozen=True)
class ModelMetadata:
    """What a model file says of itself."""

    format: str
    producer_name: str
    graph_name: str
    graph_description: str
    domain: str
    description: str
    version: int
    custom_metadata_map: dict[str, str]
    operator_counts: dict[str, int]


@dataclass(frozen=True)
class Launch:
    """One kernel launch. The times are those of `InferenceSession.profile`, and otherwise zero."""

    device: str
    primitive: str
    kernel: str
    reason: str
    sizes: str
    storage: str
    nodes: list[str]
    rejected: list[str]
    start_us: float
    duration_us: float


@dataclass(frozen=True)
class PlanReport:
    """How a session runs a given call. `text` is what `explain` returns."""

    device: str
    reason: str
    host_reads: list[str]
    launches: list[Launch]
    memory_bytes: int
    text: str = field(repr=False)


def to_plan_report(fields: dict[str, Any]) -> PlanReport:
    launches = [Launch(device=fields["device"], **launch) for launch in fields["launches"]]
    return PlanReport(**{**fields, "launches": launches})


@dataclass(frozen=True)
class CacheReport:
    """The plans that a session holds now, and how many it has made in all."""

    plans: int
    bytes: int
    plans_made: int
