"""The wheel and the git URL, each in a new virtual environment outside the checkout."""

import os
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
from elftools.elf.elffile import ELFFile
from support.compare import assert_close
from support.manual import ROOT
from support.onnx_models import run_onnxruntime
from support.programs import execute, run_program

import recurra

SYSTEM_LIBRARIES = ("ld-", "libc.", "libdl.", "libgcc_s.", "libm.", "libpthread.", "librt.", "libstdc++.")
# Nothing may lead a new environment to this checkout or its libraries.
HINTS = ("CMAKE_PREFIX_PATH", "LD_PRELOAD", "PYTHONPATH", "RECURRA_VULKAN_VALIDATION")
PLAIN = {name: value for name, value in os.environ.items() if name not in HINTS}
OTHER_ENGINES = ("onnx", "onnxruntime", "torch")

SILERO = """
    import importlib, sys
    for name in sys.argv[3:]:
        importlib.import_module(name)
    import numpy, recurra
    assert recurra.__file__.startswith(sys.prefix)
    feeds = {"input": numpy.ones((1, 576), "float32"), "state": numpy.zeros((2, 1, 128), "float32"), "sr": 16000}
    print(recurra.InferenceSession(sys.argv[1], device=sys.argv[2]).run(None, feeds)[0].item())
"""


def new_environment(folder, *requirements):
    execute(sys.executable, "-m", "venv", folder, env=PLAIN)
    execute(folder / "bin/pip", "install", *requirements, env=PLAIN)
    return folder / "bin/python"


def dynamic_section(library, name):
    with library.open("rb") as file:
        section = ELFFile(file).get_section_by_name(name)
        if name == ".dynamic":
            return [tag.needed for tag in section.iter_tags("DT_NEEDED")]
        return [symbol.name for symbol in section.iter_symbols() if symbol["st_shndx"] != "SHN_UNDEF"]


def check_silero(python, device="cpu", imports=()):
    model = ROOT / ".env/silero/silero_vad/data/silero_vad.onnx"
    feeds = {"input": np.ones((1, 576), np.float32), "state": np.zeros((2, 1, 128), np.float32), "sr": np.array(16000)}
    # The Vulkan loader comes with a system's drivers, and this machine may have only the test environment's.
    loader = Path(sys.prefix, "lib/libvulkan.so.1") if device == "vulkan" else ""
    variables = {"LD_PRELOAD": loader, "RECURRA_VULKAN_VALIDATION": 0}
    printed = run_program(SILERO, model, device, *imports, launcher=(python, "-I"), **variables)
    assert_close(np.float32(printed), run_onnxruntime(model, feeds)[0][0, 0])


def check_beside_other_engines(python, folder):
    (packages,) = python.parents[1].glob("lib/*/site-packages")
    (packages / "others.pth").write_text(str(folder))
    for device in ("cpu", "vulkan"):
        check_silero(python, device, imports=OTHER_ENGINES)
        check_silero(python, device, imports=("recurra", *OTHER_ENGINES))


@pytest.fixture(scope="module")
def other_engines(tmp_path_factory):
    folder = tmp_path_factory.mktemp("engines")
    execute(sys.executable, "-m", "pip", "install", "--no-compile", "--target", folder, *OTHER_ENGINES, env=PLAIN)
    return folder


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    execute(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", folder, ROOT)
    (path,) = folder.glob("*.whl")
    return path


def test_the_library_exports_only_its_own_names():
    assert recurra.__version__  # It is loaded.
    mapped = {line.split(maxsplit=5)[-1] for line in Path("/proc/self/maps").read_text().splitlines()}
    (library,) = (Path(path) for path in mapped if "/librecurra.so" in path or "/librecurra-recurra.so" in path)
    names = dynamic_section(library, ".dynsym")
    assert len(names) > 10
    assert [name for name in names if "recurra" not in name[:13]] == []


def test_a_build_without_libraries_names_them_all(tmp_path):
    nowhere = [f"-DCMAKE_FIND_ROOT_PATH={tmp_path}"]
    nowhere += [f"-DCMAKE_FIND_ROOT_PATH_MODE_{kind}=ONLY" for kind in ("PACKAGE", "INCLUDE")]
    done = subprocess.run(["cmake", "-S", ROOT, "-B", tmp_path, *nowhere], capture_output=True, text=True)
    assert done.returncode != 0
    for word in ("glslang>=15", "libprotobuf>=7", "vulkan-memory-allocator", "xxhash", "micromamba"):
        assert word in done.stderr


@pytest.mark.slow
def test_the_wheel_is_small_and_needs_only_the_systems_runtime(wheel, tmp_path):
    assert wheel.stat().st_size <= 15_000_000
    zipfile.ZipFile(wheel).extractall(tmp_path)
    assert (tmp_path / "recurra/_recurra.pyi").exists() and (tmp_path / "recurra/py.typed").exists()
    assert len(list((tmp_path / "recurra/licenses").glob("*/LICENSE*"))) == 10
    libraries = list(tmp_path.rglob("*.so*"))
    carried = {library.name for library in libraries}
    assert all("recurra" in name for name in carried)
    for library in libraries:
        for needed in dynamic_section(library, ".dynamic"):
            assert needed in carried or needed.startswith(SYSTEM_LIBRARIES)


@pytest.mark.slow
def test_the_wheel_runs_alone_and_beside_other_engines(wheel, other_engines, tmp_path):
    python = new_environment(tmp_path, wheel)
    installed = execute(python, "-m", "pip", "list", "--format=freeze", env=PLAIN).split()
    assert {line.partition("=")[0] for line in installed} == {"numpy", "pip", "recurra"}
    assert "cpu" in execute(tmp_path / "bin/recurra", "devices", env=PLAIN)
    check_silero(python)
    check_beside_other_engines(python, other_engines)


@pytest.mark.slow
def test_pip_installs_the_last_commit_from_git(other_engines, tmp_path):
    python = new_environment(tmp_path, f"git+{ROOT.as_uri()}")
    check_silero(python)
    check_beside_other_engines(python, other_engines)
