"""Fixtures for every Python test. Select a back end with `-k cpu`, `-k vulkan` or `-k opencl`."""

import os

import pytest
from support.configurations import CONFIGURATIONS, DEVICES, best_device
from support.shared_models import MODELS_FOLDER


@pytest.fixture(params=DEVICES)
def device(request):
    """The best device of each API. A missing driver fails the test when it opens a session."""
    return request.param


@pytest.fixture(params=DEVICES[1:])
def gpu_device(request):
    return request.param


@pytest.fixture
def matrix_device(gpu_device):
    if gpu_device == "opencl" and not best_device("opencl").capabilities["matrix_rows"]:
        pytest.skip("OpenCL has matrix units only on NVIDIA's GPUs")
    return gpu_device


@pytest.fixture(params=CONFIGURATIONS)
def configuration(request, debug):
    """A back end, storage, precision and capability mask. `configuration.session(model)` opens a session on it."""
    if request.param.small_device:
        debug(mask="small")
    return request.param


@pytest.fixture
def debug(monkeypatch):
    """`debug(mask="small")` adds switches to RECURRA_DEBUG, for the sessions that this test opens afterwards."""
    switches = dict(switch.split("=", 1) for switch in os.environ.get("RECURRA_DEBUG", "").split(",") if switch)

    def add(**more):
        switches.update(more)
        monkeypatch.setenv("RECURRA_DEBUG", ",".join(f"{name}={value}" for name, value in switches.items()))

    return add


@pytest.fixture(scope="session")
def shared_models():
    """The folder of trained models. They are other people's, so they live outside the repository."""
    if not MODELS_FOLDER.is_dir():
        pytest.skip(f"needs the trained models in {MODELS_FOLDER}; RECURRA_SHARED moves the folder above them")
    return MODELS_FOLDER
