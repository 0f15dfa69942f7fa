"""The reference engine of each format, for comparisons."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from recurra import Error
from recurra.commands._options import require
from recurra.commands._samples import Feeds

# Takes feeds and gives every output, in the model's order.
Peer = Callable[[Feeds], list[NDArray[Any]]]

PEER_OF_FORMAT = {"onnx": "onnxruntime", "tflite": "litert"}


def _open_onnxruntime(model: Path | bytes, threads: int | None) -> Peer:
    onnxruntime = require("onnxruntime")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads or 0
    options.log_severity_level = 4
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    return lambda feeds: session.run(None, feeds)


def _open_litert(model: Path | bytes, threads: int | None) -> Peer:
    contents = model.read_bytes() if isinstance(model, Path) else model
    litert = require("ai_edge_litert.interpreter", "ai-edge-litert")
    interpreter = litert.Interpreter(model_content=contents, num_threads=threads)
    inputs = {detail["name"]: detail["index"] for detail in interpreter.get_input_details()}
    outputs = [detail["index"] for detail in interpreter.get_output_details()]
    shapes: dict[str, tuple[int, ...]] = {}

    def run(feeds: Feeds) -> list[NDArray[Any]]:
        if (wanted := {name: array.shape for name, array in feeds.items()}) != shapes:
            shapes.clear()
            for name, shape in wanted.items():
                interpreter.resize_tensor_input(inputs[name], np.array(shape, np.int32))
            interpreter.allocate_tensors()
            shapes.update(wanted)
        for name, array in feeds.items():
            interpreter.set_tensor(inputs[name], array)
        interpreter.invoke()
        return [interpreter.get_tensor(index) for index in outputs]

    return run


def open_peer(name: str, model: Path | bytes, threads: int | None) -> Peer:
    """`name` is one of PEER_OF_FORMAT's. The peer's failures become Error."""

    def attempt(action: Callable[..., Any], *arguments: Any) -> Any:
        try:
            return action(*arguments)
        except Exception as error:  # Their exceptions have no common base.
            raise Error(f"{name}: {error}") from error

    return partial(attempt, attempt(_open_litert if name == "litert" else _open_onnxruntime, model, threads))
