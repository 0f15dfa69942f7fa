"""InferenceSession. Its hot methods are inherited from the binding, so that no Python code runs in them."""

import copy
import operator
import os
from collections.abc import Mapping, Sequence
from typing import Any, Literal

from recurra import _onnxruntime, _recurra, _streams
from recurra._errors import Error
from recurra._onnxruntime import CPU_PROVIDER, Provider, SessionOptions
from recurra._reports import CacheReport, Launch, ModelMetadata, NodeArg, PlanReport, to_node_args, to_plan_report

ModelSource = str | os.PathLike[str] | bytes | bytearray | memoryview

PRECISIONS = ("fp32", "fp16")
STORAGES = ("auto", "buffer", "image")  # In the order of the C++ enumeration.


class InferenceSession(_recurra.Session):
    """A model on a device. Any number of threads may run it at once.

    Args:
        path_or_bytes: an ONNX or TFLite file, or its contents.
        sess_options, providers, provider_options: as in ONNX Runtime. `device` and `threads` take precedence.
        device: "auto", "cpu", "vulkan" or "opencl" (the best device of that API), or an id from `devices()`.
        precision: "fp16" narrows the operands of matrix products, convolution and recurrence.
        constants: inputs fixed for good, so that branches on them fold away.
        threads: CPU threads. The default is as many as the process may use.
        tune: time the candidate kernels, and remember the winners on disk.
        storage: whether a GPU keeps tensors in "buffer" or "image" memory.
    """

    __module__ = "recurra"

    def __init__(
        self,
        path_or_bytes: ModelSource,
        sess_options: SessionOptions | None = None,
        providers: Sequence[Provider] | None = None,
        provider_options: Sequence[Mapping[str, Any]] | None = None,
        *,
        device: str = "auto",
        precision: Literal["fp32", "fp16"] = "fp32",
        constants: Mapping[str, Any] | None = None,
        threads: int | None = None,
        tune: bool = False,
        storage: Literal["auto", "buffer", "image"] = "auto",
        disabled_optimizers: Sequence[str] | None = None,  # ONNX Runtime's, and without effect.
    ) -> None:
        provider = None
        if providers and device == "auto":
            device, provider = _onnxruntime.choose_device(providers, provider_options)
        requested_threads = 0 if sess_options is None else _onnxruntime.threads_from(sess_options)
        settings = {
            "device": device,
            "precision": precision,
            "constants": {} if constants is None else constants,
            "threads": requested_threads if threads is None else threads,
            "tune": tune,
            "storage": storage,
        }
        self._open(*load_model(path_or_bytes), settings, sess_options, provider)

    def _open(
        self,
        model: _recurra.LoadedModel,
        path: bytes | None,
        settings: dict[str, Any],
        options: SessionOptions | None,
        provider: str | None,
    ) -> None:
        super().__init__(model, *_binding_arguments(settings))
        self._model = model
        self._path = path
        constants = dict(settings["constants"])
        self._settings = {**settings, "constants": {name: copy.deepcopy(value) for name, value in constants.items()}}
        self._options = copy.deepcopy(options) if isinstance(options, SessionOptions) else None
        self._provider = provider

    def __getstate__(self) -> tuple[Any, ...]:
        # The file's contents travel, so that a worker on another machine needs only external data, if there is any.
        return self._model.contents(), self._path, self._settings, self._options, self._provider

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        contents, path, *rest = state
        self._open(_recurra.LoadedModel.from_bytes(contents, path), path, *rest)

    def get_inputs(self) -> list[NodeArg]:
        """The inputs that a run must feed: the model's, less the constants."""
        return to_node_args(self._required_inputs())

    def get_outputs(self) -> list[NodeArg]:
        return to_node_args(self._model.outputs())

    def get_overridable_initializers(self) -> list[NodeArg]:
        """The inputs that have a default."""
        return to_node_args(self._model.overridable_inputs())

    def get_modelmeta(self) -> ModelMetadata:
        return ModelMetadata(**self._model.metadata())

    def streams(self, count: int, state: Mapping[str, str] | None = None) -> _recurra.Streams:
        """Makes `count` independent streams through a model of one frame, each starting at zero state.

        `state` maps each state output to the input that it feeds. Without it, state is the inputs that are neither
        constant nor fed at the first call, each of which must match exactly one output by shape and type.
        """
        return self._streams(_streams.to_count(count), _streams.to_pairs(state))

    def report(self, feeds: Mapping[str, Any]) -> PlanReport:
        """Plans a run without running it, and tells how it would go."""
        return to_plan_report(self._report(feeds, False))

    def explain(self, feeds: Mapping[str, Any]) -> str:
        """One line a launch: the device, the kernel and why, the sizes, and the model's nodes that it covers."""
        return self.report(feeds).text

    def launches(self, feeds: Mapping[str, Any]) -> list[Launch]:
        """The launches of `explain`, as objects."""
        return self.report(feeds).launches

    def profile(self, feeds: Mapping[str, Any]) -> list[Launch]:
        """The launches, with the device's time for each in one warm run."""
        return to_plan_report(self._report(feeds, True)).launches

    def cache_report(self) -> CacheReport:
        return CacheReport(*self._cache_report())

    def get_providers(self) -> list[str]:
        """The provider that was honoured, then the CPU's, as ONNX Runtime lists them."""
        return list(dict.fromkeys([self._provider or _onnxruntime.provider_of(self.device), CPU_PROVIDER]))

    def set_providers(
        self, providers: Sequence[Provider] | None = None, provider_options: Sequence[Mapping[str, Any]] | None = None
    ) -> None:
        """Opens the session afresh on another device. Running calls, bound calls and streams stay where they are."""
        device, provider = _onnxruntime.choose_device(providers, provider_options) if providers else ("auto", None)
        settings = {**self._settings, "device": device}
        self._become(_recurra.Session(self._model, *_binding_arguments(settings)))
        self._settings = settings
        self._provider = provider

    def get_provider_options(self) -> dict[str, dict[str, str]]:
        return {name: {} for name in self.get_providers()}

    def get_session_options(self) -> SessionOptions:
        if self._options is None:
            self._options = SessionOptions()
        return self._options

    def disable_fallback(self) -> None:
        """Without effect: a session never moves to another provider by itself."""

    enable_fallback = disable_fallback


def load_model(source: ModelSource) -> tuple[_recurra.LoadedModel, bytes | None]:
    """The model, and the absolute path from which its external data is found."""
    if isinstance(source, bytes | bytearray | memoryview):
        return _recurra.LoadedModel.from_bytes(bytes(source), None), None
    try:
        path = os.fsencode(source)
    except TypeError:
        raise Error(f"expected a model's path or its bytes, got {type(source).__name__}") from None
    if b"\0" in path:
        raise Error(f"expected a path without null characters, got {source!r}")
    return _recurra.LoadedModel.from_path(path), path if path.startswith(b"/") else os.path.join(os.getcwdb(), path)


def _binding_arguments(settings: dict[str, Any]) -> tuple[str, bool, Any, int, bool, int]:
    if not isinstance(settings["device"], str):
        raise Error(f"expected a device's id as a str, got {type(settings['device']).__name__}")
    return (
        settings["device"],
        bool(_position("precision", settings["precision"], PRECISIONS)),
        settings["constants"],
        _thread_count(settings["threads"]),
        bool(settings["tune"]),
        _position("storage", settings["storage"], STORAGES),
    )


def _position(setting: str, value: Any, choices: tuple[str, ...]) -> int:
    if value not in choices:
        raise Error(f"expected the {setting} {' or '.join(map(repr, choices))}, got {value!r}")
    return choices.index(value)


def _thread_count(threads: Any) -> int:
    if not hasattr(threads, "__index__") or abs(threads) >= 2**31:
        raise Error(f"expected a number of threads, got {threads!r}")
    return operator.index(threads)
