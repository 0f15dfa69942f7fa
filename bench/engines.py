"""Each engine behind one function: open a file, and give a call that runs it on NumPy arrays.

Engines are imported only when opened, so that a measure of memory holds one of them alone.
"""

import functools
import importlib.util
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from .timing import CPU_SECONDS, median_microseconds

Arrays = dict[str, np.ndarray]
Call = Callable[[], Sequence[np.ndarray]]

# Importing OpenVINO reports to its makers' server, unless this optional package cannot be imported.
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]


def open_recurra(path: Path, feeds: Arrays, threads: int, **options: Any) -> Call:
    import recurra

    session = recurra.InferenceSession(path, threads=threads, **options)
    return lambda: session.run(None, feeds)


def onnxruntime_session(path: Path, threads: int) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])


def _open_onnxruntime(path: Path, feeds: Arrays, threads: int) -> Call:
    session = onnxruntime_session(path, threads)
    return lambda: session.run(None, feeds)


def _open_openvino(path: Path, feeds: Arrays, threads: int) -> Call:
    import openvino

    core = openvino.Core()
    model = core.read_model(path)
    model.reshape({name: list(value.shape) for name, value in feeds.items()})
    # Without the hint it would compute in bfloat16 where the processor can.
    settings = {"INFERENCE_NUM_THREADS": threads, "INFERENCE_PRECISION_HINT": "f32", "PERFORMANCE_HINT": "LATENCY"}
    request = core.compile_model(model, "CPU", settings).create_infer_request()
    return lambda: request.infer(feeds, share_inputs=True, share_outputs=True).to_tuple()


def _open_litert(path: Path, feeds: Arrays, threads: int) -> Call:
    from ai_edge_litert.interpreter import Interpreter

    interpreter = Interpreter(str(path), num_threads=threads)
    inputs = {entry["index"]: feeds[entry["name"]] for entry in interpreter.get_input_details()}
    outputs = [entry["index"] for entry in interpreter.get_output_details()]
    for index, value in inputs.items():
        interpreter.resize_tensor_input(index, value.shape)
    interpreter.allocate_tensors()

    def call() -> list[np.ndarray]:
        for index, value in inputs.items():
            interpreter.set_tensor(index, value)
        interpreter.invoke()
        return [interpreter.get_tensor(index) for index in outputs]

    return call


@dataclass(frozen=True)
class Peer:
    module: str  # All that `open` imports.
    suffix: str
    open: Callable[[Path, Arrays, int], Call]


PEERS = {
    "ONNX Runtime": Peer("onnxruntime", ".onnx", _open_onnxruntime),
    "OpenVINO": Peer("openvino", ".onnx", _open_openvino),
    "LiteRT": Peer("ai_edge_litert.interpreter", ".tflite", _open_litert),
}


@functools.cache
def installed_peers(suffix: str) -> list[str]:
    wanted = [name for name, peer in PEERS.items() if peer.suffix == suffix]
    missing = [name for name in wanted if not importlib.util.find_spec(PEERS[name].module.partition(".")[0])]
    if missing:
        print(f"Not installed, so left out: {', '.join(missing)}", file=sys.stderr)
    return [name for name in wanted if name not in missing]


def time_peers(path: Path, feeds: Arrays, threads: int) -> dict[str, float]:
    """Microseconds for each peer that can run the file."""
    times = {}
    for name in installed_peers(path.suffix):
        try:
            times[name] = median_microseconds(PEERS[name].open(path, feeds, threads), CPU_SECONDS)
        except Exception as error:  # Each engine has errors of its own.
            print(f"{name} cannot run {path.name}: {' '.join(str(error).split())[:200]}", file=sys.stderr)
    return times
