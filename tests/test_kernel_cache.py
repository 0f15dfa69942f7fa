"""The disk cache of kernels, as new processes see it. tests/cpp/kernel_cache_test.cpp covers its files."""

import json

import numpy as np
import pytest
from support.compare import assert_close
from support.onnx_models import make_model, node, run_onnxruntime
from support.programs import finish_program, start_program

MODEL = make_model([node("Tanh", ["x"], ["t"]), node("ReduceMax", ["t"], ["y"], axes=[1])], ["x"], ["y"])
X = np.linspace(-1, 1, 24, dtype=np.float32).reshape(4, 6)

PROGRAM = """
    import json, sys, numpy, recurra
    session = recurra.InferenceSession(bytes.fromhex(sys.argv[1]), device=sys.argv[2])
    (y,) = session.run(None, {"x": numpy.array(json.loads(sys.argv[3]), "float32")})
    print(json.dumps([y.tolist(), recurra.gpu_counters()]))
"""


def start(device, folder, **variables):
    return start_program(PROGRAM, MODEL.hex(), device, json.dumps(X.tolist()), RECURRA_CACHE_DIR=folder, **variables)


def compiled_and_loaded(process):
    """Checks the result too."""
    y, counters = json.loads(finish_program(process))
    assert_close(np.array(y, np.float32), run_onnxruntime(MODEL, {"x": X})[0])
    return counters["kernels_compiled"], counters["kernels_loaded"]


def test_a_warm_start_compiles_nothing_and_damage_is_repaired(gpu_device, tmp_path):
    kernels, loaded = compiled_and_loaded(start(gpu_device, tmp_path))
    assert kernels > 0 and loaded == 0
    assert compiled_and_loaded(start(gpu_device, tmp_path)) == (0, kernels)

    for path in tmp_path.rglob("*.compiled"):
        path.write_bytes(path.read_bytes()[:-100])
    assert compiled_and_loaded(start(gpu_device, tmp_path)) == (kernels, 0)
    assert compiled_and_loaded(start(gpu_device, tmp_path)) == (0, kernels)


def test_eight_processes_fill_one_cache_at_once(gpu_device, tmp_path):
    processes = [start(gpu_device, tmp_path) for _ in range(8)]
    (kernels,) = {sum(compiled_and_loaded(process)) for process in processes}
    assert compiled_and_loaded(start(gpu_device, tmp_path)) == (0, kernels)
    assert not list(tmp_path.rglob("*.partial"))


def test_another_device_does_not_load_the_kernels(tmp_path):
    compiled_and_loaded(start("vulkan", tmp_path))
    assert compiled_and_loaded(start("vulkan", tmp_path, RECURRA_DEBUG="mask=small"))[1] == 0


@pytest.mark.parametrize(("folder", "room"), [("file/cache", ""), ("cache", 0), ("cache", 100)])
def test_a_cache_that_takes_nothing_costs_only_time(tmp_path, folder, room):
    (tmp_path / "file").touch()
    assert compiled_and_loaded(start("vulkan", tmp_path / folder, RECURRA_CACHE_BYTES=room))[0] > 0
    assert not list(tmp_path.rglob("*.compiled"))
