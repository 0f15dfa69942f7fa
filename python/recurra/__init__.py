"""Recurra runs recurrent ONNX and TFLite models on Vulkan, OpenCL and the CPU."""

import importlib
from types import ModuleType

# A process has one libstdc++. NumPy goes first, since under conda it loads the newer one that PyTorch there needs.
import numpy  # noqa: F401

from recurra import _recurra
from recurra._errors import Error
from recurra._onnxruntime import (
    ExecutionMode,
    ExecutionOrder,
    GraphOptimizationLevel,
    RunOptions,
    SessionOptions,
    get_all_providers,
    get_available_providers,
    get_device,
    set_default_logger_severity,
    set_default_logger_verbosity,
)
from recurra._recurra import Bound, Streams, gpu_counters, supported_operators
from recurra._reports import CacheReport, Device, Launch, ModelMetadata, NodeArg, PlanReport, devices
from recurra._session import InferenceSession

__version__ = _recurra.version

__all__ = [
    "Bound",
    "CacheReport",
    "Device",
    "Error",
    "ExecutionMode",
    "ExecutionOrder",
    "GraphOptimizationLevel",
    "InferenceSession",
    "Launch",
    "ModelMetadata",
    "NodeArg",
    "PlanReport",
    "RunOptions",
    "SessionOptions",
    "Streams",
    "devices",
    "get_all_providers",
    "get_available_providers",
    "get_device",
    "gpu_counters",
    "set_default_logger_severity",
    "set_default_logger_verbosity",
    "supported_operators",
]


def __getattr__(name: str) -> ModuleType:
    # It needs the onnx package, so it is imported on first use.
    if name == "onnx_backend":
        return importlib.import_module("recurra.onnx_backend")
    raise AttributeError(f"module 'recurra' has no attribute {name!r}")
