"""Builds and drives cudnn_rnn.cpp, against the cuDNN that PyTorch's CUDA wheels install."""

import importlib.util
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from .shapes import Shape


def find_cudnn() -> Path | None:
    """The package's folder, if nvcc is here to use it."""
    package = shutil.which("nvcc") and importlib.util.find_spec("nvidia") and importlib.util.find_spec("nvidia.cudnn")
    return Path(package.submodule_search_locations[0]) if package and package.submodule_search_locations else None


class CudnnTimer:
    """Starts compiling at once, so that other set-up can go on beside it."""

    def __init__(self, cudnn: Path) -> None:
        self._folder = tempfile.TemporaryDirectory()
        self._program = Path(self._folder.name) / "cudnn_rnn"
        libraries = [*map(str, cudnn.parent.glob("*/lib")), *filter(None, [os.environ.get("LD_LIBRARY_PATH")])]
        self._environment = os.environ | {"LD_LIBRARY_PATH": os.pathsep.join(libraries)}
        source = Path(__file__).with_name("cudnn_rnn.cpp")
        command = ["nvcc", "-std=c++20", "-O1", str(source), "-o", str(self._program), f"-I{cudnn / 'include'}"]
        self._compiler = subprocess.Popen([*command, "-Xlinker", str(cudnn / "lib" / "libcudnn.so.9")])
        self._timer: subprocess.Popen[str] | None = None

    def time(self, shape: Shape, precision: str) -> dict[str, float]:
        """The fastest algorithm's name and microseconds. Empty if cuDNN cannot run the shape."""
        if self._compiler.wait() != 0:
            raise RuntimeError("nvcc could not build the cuDNN timer; --no-peer runs without it")
        if self._timer is None:
            pipe = subprocess.PIPE
            self._timer = subprocess.Popen([self._program], stdin=pipe, stdout=pipe, text=True, env=self._environment)
        assert self._timer.stdin and self._timer.stdout
        print(shape.sizes, precision, file=self._timer.stdin, flush=True)
        answer = self._timer.stdout.readline().split()
        if not answer:
            self.close()
            return {}
        return {f"cuDNN {answer[0]}": float(answer[1])}

    def close(self) -> None:
        if self._timer:
            self._timer.communicate()
            self._timer = None
