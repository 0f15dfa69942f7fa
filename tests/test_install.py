"""C and C++ programs build against an installed Recurra, through CMake and through pkg-config, and run."""

import os
import shlex
from pathlib import Path

import numpy as np
import pytest
from support.compare import assert_close
from support.example_models import policy, voice_detector, write_example_files
from support.manual import PAGES, ROOT, code_blocks
from support.onnx_models import open_onnxruntime, uniform
from support.programs import execute

BUILD = Path(os.environ.get("RECURRA_BUILD_DIR", ROOT / "build"))
COMPILERS = {"c": [os.environ.get("CC", "cc"), "-std=c99"], "cpp": [os.environ.get("CXX", "c++"), "-std=c++20"]}
PROGRAMS = [
    pytest.param(language, block, id=f"{page.stem}-{language}-{number}")
    for page in PAGES
    for language in COMPILERS
    for number, block in enumerate(code_blocks(page, language))
    if "int main(" in block
]


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """The install, with the example files in its root."""
    folder = tmp_path_factory.mktemp("install")
    execute("cmake", "--install", BUILD, "--prefix", folder)
    write_example_files(folder)
    return folder


def build_example(prefix, name):
    folder = prefix / f"build-{name}"
    execute("cmake", "-S", ROOT / "examples" / name, "-B", folder, "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={prefix}")
    execute("cmake", "--build", folder)
    return folder


def test_the_c_example(prefix):
    samples = uniform(np.random.default_rng(0), 3 * 512)
    printed = execute(build_example(prefix, "c") / "detect_voice", prefix / "vad.onnx", input=samples.tobytes())
    reference, state, expected = open_onnxruntime(voice_detector()), np.zeros((2, 1, 128), np.float32), []
    for frame in np.lib.stride_tricks.sliding_window_view(np.pad(samples, (64, 0)), 576)[::512]:
        output, state = reference.run(None, {"input": frame[None], "state": state, "sr": np.array(16000)})
        expected.append(output.item())
    assert_close(np.array(printed.split(), float), expected)


def test_the_cpp_example(prefix):
    observations = uniform(np.random.default_rng(0), 3, 1, 60)
    numbers = " ".join(map(str, observations.flat)).encode()
    printed = execute(build_example(prefix, "cpp") / "control_loop", prefix / "policy.onnx", input=numbers)
    reference, (h, c), expected = open_onnxruntime(policy()), np.zeros((2, 1, 1, 64), np.float32), []
    for seen in observations:
        actions, h, c = reference.run(None, {"obs": seen, "h_in": h, "c_in": c})
        expected += actions.ravel().tolist()
    assert_close(np.array(printed.split(), float), expected)


@pytest.mark.parametrize(("language", "source"), PROGRAMS)
def test_the_manuals_programs(prefix, tmp_path, language, source):
    (package,) = prefix.rglob("recurra.pc")
    flags = execute("pkg-config", "--cflags", "--libs", "recurra", env=os.environ | {"PKG_CONFIG_PATH": package.parent})
    path = tmp_path / f"program.{language}"
    path.write_text(source)
    options = ["-Wall", "-Wextra", "-pedantic", "-Werror", f"-Wl,-rpath,{package.parents[1]}"]
    execute(*COMPILERS[language], path, *options, *shlex.split(flags), "-o", tmp_path / "program")
    execute(tmp_path / "program", cwd=prefix)
