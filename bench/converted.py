"""MNN and ncnn, which run a file only after converting it.

They often fail, crash or give other results on a recurrent model. So each runs in a process of its own, and its
time counts only if its results are right. They appear in the table, but not in the ratios.
"""

import functools
import importlib.util
import multiprocessing
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

from .engines import Arrays, Call
from .timing import CPU_SECONDS, median_microseconds

CONVERSION_SECONDS = 120
TOLERANCE = 1e-2
PNNX_TYPES = {"float32": "f32", "int64": "i64", "int32": "i32", "uint8": "u8"}


def _open_mnn(path: Path, feeds: Arrays, outputs: list[str], threads: int) -> Call:
    # The converter's Python wrapper would report each use to its makers' server.
    import _tools
    import MNN

    _tools.mnnconvert(["", "-f", path.suffix[1:].upper(), "--modelFile", path.name, "--MNNModel", "model.mnn"])
    runtime = MNN.nn.create_runtime_manager(({"backend": "CPU", "precision": "high", "numThread": threads},))
    module = MNN.nn.load_module_from_file("model.mnn", list(feeds), outputs, runtime_manager=runtime)
    layout = MNN.expr.NCHW if path.suffix == ".onnx" else MNN.expr.NHWC
    types = {"float32": MNN.expr.float, "uint8": MNN.expr.uint8, "int32": MNN.expr.int}
    arrays = [value.astype(np.int32) if value.dtype == np.int64 else value for value in feeds.values()]

    def call() -> list[np.ndarray]:
        inputs = [MNN.expr.const(value, list(value.shape), layout, types[value.dtype.name]) for value in arrays]
        return [MNN.expr.convert(result, layout).read().copy() for result in module.forward(inputs)]

    return call


def _open_ncnn(path: Path, feeds: Arrays, outputs: list[str], threads: int) -> Call:
    import ncnn

    shapes = ",".join(f"{list(value.shape)}{PNNX_TYPES[value.dtype.name]}" for value in feeds.values())
    package = importlib.util.find_spec("pnnx")
    assert package and package.origin
    command = [
        str(Path(package.origin).with_name("pnnx")),
        path.name,
        f"inputshape={shapes.replace(' ', '')}",
        "fp16=0",
    ]
    subprocess.run(command, check=True, timeout=CONVERSION_SECONDS)
    network = ncnn.Net()
    network.opt.num_threads = threads
    network.opt.use_fp16_storage = network.opt.use_bf16_storage = False
    if network.load_param("model.ncnn.param") != 0 or network.load_model("model.ncnn.bin") != 0:
        raise ValueError("ncnn cannot load the converted file")
    # Only the script that the converter writes says which axis of each input, then each output, is the batch.
    axes = [int(axis) for axis in re.findall(r"batch_index=(\d+)", Path("model_ncnn.py").read_text())]

    def call() -> list[np.ndarray]:
        with network.create_extractor() as extractor:
            for k, value in enumerate(feeds.values()):
                extractor.input(f"in{k}", ncnn.Mat(value, batch_index=axes[k]).clone())
            results = [extractor.extract(f"out{k}")[1] for k in range(len(outputs))]
            return [result.numpy(batch_index=axes[len(feeds) + k]).copy() for k, result in enumerate(results)]

    return call


# What each needs installed, the files that it takes, and how to open one.
ENGINES = {"MNN": (["MNN"], [".onnx", ".tflite"], _open_mnn), "ncnn": (["ncnn", "pnnx"], [".onnx"], _open_ncnn)}


@functools.cache
def _is_installed(engine: str) -> bool:
    installed = all(map(importlib.util.find_spec, ENGINES[engine][0]))
    if not installed:
        print(f"Not installed, so left out: {engine}", file=sys.stderr)
    return installed


def _time(
    engine: str, path: Path, feeds: Arrays, outputs: list[str], threads: int
) -> tuple[Sequence[np.ndarray], float]:
    os.chdir(path.parent)
    with open(os.devnull, "w") as nowhere:
        for stream in (sys.stdout, sys.stderr):
            os.dup2(nowhere.fileno(), stream.fileno())
    call = ENGINES[engine][2](path, feeds, outputs, threads)
    return call(), median_microseconds(call, CPU_SECONDS)


def time_converted(path: Path, feeds: Arrays, expected: Arrays, threads: int) -> dict[str, float]:
    """Microseconds for each engine that gives the `expected` outputs."""
    times = {}
    for engine, (_, suffixes, _) in ENGINES.items():
        if path.suffix not in suffixes or not _is_installed(engine):
            continue
        with (
            tempfile.TemporaryDirectory() as folder,
            ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool,
        ):
            copy = shutil.copyfile(path, Path(folder) / f"model{path.suffix}")
            try:
                results, microseconds = pool.submit(_time, engine, copy, feeds, list(expected), threads).result()
                for result, wanted in zip(results, expected.values(), strict=True):
                    np.testing.assert_allclose(result.ravel(), wanted.ravel(), TOLERANCE, TOLERANCE)
                times[engine] = microseconds
            except Exception as error:  # Each engine has errors of its own.
                print(f"{engine} cannot run {path.name}: {' '.join(str(error).split())[:100]}", file=sys.stderr)
    return times
