"""The names that programs written for ONNX Runtime expect, so that `import recurra as ort` serves them."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any

from recurra._errors import Error
from recurra._reports import Device, devices

Provider = str | tuple[str, Mapping[str, Any]]

CPU_PROVIDER = "CPUExecutionProvider"
_API_PROVIDERS = {"vulkan": "VulkanExecutionProvider", "opencl": "OpenCLExecutionProvider"}
# Each of these stands for the best GPU, whoever made it.
_GPU_PROVIDERS = [
    f"{name}ExecutionProvider"
    for name in ("CUDA", "Tensorrt", "NvTensorRTRTX", "ROCM", "MIGraphX", "Dml", "CoreML", "WebGpu")
]
_OTHER_CPU_PROVIDERS = [f"{name}ExecutionProvider" for name in ("OpenVINO", "Dnnl", "Xnnpack", "ACL", "ArmNN", "Azure")]


class GraphOptimizationLevel(IntEnum):
    """Accepted, and without effect: every graph is optimised in full."""

    ORT_DISABLE_ALL = 0
    ORT_ENABLE_BASIC = 1
    ORT_ENABLE_EXTENDED = 2
    ORT_ENABLE_LAYOUT = 3
    ORT_ENABLE_ALL = 99


class ExecutionMode(IntEnum):
    """In ORT_PARALLEL mode `inter_op_num_threads` counts too."""

    ORT_SEQUENTIAL = 0
    ORT_PARALLEL = 1


class ExecutionOrder(IntEnum):
    """Accepted, and without effect."""

    DEFAULT = 0
    PRIORITY_BASED = 1
    MEMORY_EFFICIENT = 2


@dataclass(slots=True)
class SessionOptions:
    """The thread counts are honoured. The other settings cannot change a result, and are accepted."""

    intra_op_num_threads: int = 0
    inter_op_num_threads: int = 0
    execution_mode: ExecutionMode = ExecutionMode.ORT_SEQUENTIAL
    execution_order: ExecutionOrder = ExecutionOrder.DEFAULT
    graph_optimization_level: GraphOptimizationLevel = GraphOptimizationLevel.ORT_ENABLE_ALL
    log_severity_level: int = -1
    log_verbosity_level: int = 0
    logid: str = ""
    enable_cpu_mem_arena: bool = True
    enable_mem_pattern: bool = True
    enable_mem_reuse: bool = True
    use_deterministic_compute: bool = False
    use_per_session_threads: bool = True
    # These ask for files that Recurra does not write, so a session warns about them.
    enable_profiling: bool = False
    profile_file_prefix: str = "onnxruntime_profile_"
    optimized_model_filepath: str = ""
    _entries: dict[str, str] = field(default_factory=dict, repr=False)

    def add_session_config_entry(self, key: str, value: str) -> None:
        self._entries[key] = value

    def get_session_config_entry(self, key: str) -> str:
        if key not in self._entries:
            raise Error(f"the session options have no entry {key!r}")
        return self._entries[key]

    def add_free_dimension_override_by_name(self, name: str, size: int) -> None:
        """Without effect: every plan is made for the sizes that it gets."""

    add_free_dimension_override_by_denotation = add_free_dimension_override_by_name

    def register_custom_ops_library(self, path: str) -> None:
        raise Error(f"custom operator libraries are not supported, got {path!r}")


@dataclass(slots=True)
class RunOptions:
    """`terminate` is read when a run starts. The other settings are accepted."""

    terminate: bool = False
    log_severity_level: int = -1
    log_verbosity_level: int = 0
    logid: str = ""
    only_execute_path_to_fetches: bool = False

    def add_run_config_entry(self, key: str, value: str) -> None:
        """Without effect."""


def threads_from(options: Any) -> int:
    """The thread count that SessionOptions ask for, ours or ONNX Runtime's own. Zero is automatic."""
    if not hasattr(options, "intra_op_num_threads"):
        raise Error(f"expected SessionOptions or None for sess_options, got {type(options).__name__}")
    if options.enable_profiling:
        warnings.warn("enable_profiling writes no file: use session.profile() or `recurra bench --trace`", stacklevel=3)
    if options.optimized_model_filepath:
        warnings.warn("optimized_model_filepath writes no file: plans are made for each shape", stacklevel=3)
    threads: int = options.intra_op_num_threads
    if threads and int(options.execution_mode) == ExecutionMode.ORT_PARALLEL:
        threads = max(threads, options.inter_op_num_threads)
    return threads


def _real_gpus() -> list[Device]:
    return [device for device in devices() if device.id != "cpu" and not device.is_software]


def _api_of(device_id: str) -> str:
    return device_id.partition(":")[0]


def provider_of(device_id: str) -> str:
    return _API_PROVIDERS.get(_api_of(device_id), CPU_PROVIDER)


def _names_and_options(providers: Any, options: Any) -> list[tuple[str, Mapping[str, Any]]]:
    if isinstance(providers, str) or not isinstance(providers, Sequence):
        raise Error(f"expected a list of providers, got {type(providers).__name__}")
    if options is not None and len(options) != len(providers):
        raise Error(f"expected provider_options for each of {len(providers)} providers, got {len(options)}")
    pairs = []
    for index, provider in enumerate(providers):
        match provider:
            case str(name):
                pairs.append((name, options[index] if options else {}))
            case (str(name), Mapping() as settings):
                pairs.append((name, settings))
            case _:
                raise Error(f"expected a provider's name or (name, options), got {provider!r}")
    return pairs


def choose_device(providers: Any, options: Any) -> tuple[str, str]:
    """The id of the device for the first provider that can be honoured, and that provider's name."""
    passed_over = []
    choice = ("cpu", CPU_PROVIDER)
    for name, settings in _names_and_options(providers, options):
        if name == CPU_PROVIDER or name in _OTHER_CPU_PROVIDERS:
            break
        if name in _GPU_PROVIDERS or name in _API_PROVIDERS.values():
            gpus = [gpu.id for gpu in _real_gpus() if name in (provider_of(gpu.id), *_GPU_PROVIDERS)]
            # Each API lists the same cards again, so device_id counts within the first.
            gpus = [gpu for gpu in gpus if _api_of(gpu) == _api_of(gpus[0])]
            if (
                gpu := {str(index): gpu for index, gpu in enumerate(gpus)}.get(str(settings.get("device_id", 0)))
            ) is not None:
                choice = (gpu, name)
                break
        passed_over.append(name)
    if passed_over:
        warnings.warn(f"no GPU is available for {', '.join(passed_over)}: using {choice[0]}", stacklevel=3)
    return choice


def get_all_providers() -> list[str]:
    """Every provider's name that a session understands."""
    return [*_GPU_PROVIDERS, *_API_PROVIDERS.values(), *_OTHER_CPU_PROVIDERS, CPU_PROVIDER]


def get_available_providers() -> list[str]:
    """The providers of this machine, best first. Programs look for CUDA's name, which stands for any GPU."""
    apis = list(dict.fromkeys(provider_of(gpu.id) for gpu in _real_gpus()))
    return [*(["CUDAExecutionProvider"] if apis else []), *apis, CPU_PROVIDER]


def get_device() -> str:
    """Gives "GPU" if this machine has a real one, else "CPU"."""
    return "GPU" if _real_gpus() else "CPU"


def set_default_logger_severity(level: int) -> None:
    """Without effect: Recurra keeps no log."""


set_default_logger_verbosity = set_default_logger_severity
