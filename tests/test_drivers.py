"""Processes with no GPU driver, with several, and at their end."""

import json

from support.onnx_models import make_model, node
from support.programs import run_program

import recurra

MODEL = make_model([node("Neg", ["x"], ["y"])], ["x"], ["y"]).hex()


def test_each_api_lists_a_device_with_its_limits(gpu_device):
    (best,) = (device for device in recurra.devices() if device.id == f"{gpu_device}:0")
    assert best.capabilities["max_threads"] >= 64
    assert best.capabilities["shared_bytes"] >= 16384
    assert 0 < best.capabilities["max_binding_bytes"] <= best.capabilities["memory_bytes"]


def test_without_drivers_there_is_the_cpu(tmp_path):
    program = """
        import json, sys, recurra
        model = bytes.fromhex(sys.argv[1])
        (y,) = recurra.InferenceSession(model).run(None, {"x": [2.0]})
        seen = [[device.id for device in recurra.devices()], y.tolist()]
        for api in ("vulkan", "opencl"):
            try:
                recurra.InferenceSession(model, device=api)
            except recurra.Error as error:
                seen.append(str(error))
        print(json.dumps(seen))
    """
    printed = run_program(program, MODEL, VK_DRIVER_FILES=tmp_path / "none.json", OCL_ICD_VENDORS=tmp_path)
    devices, result, vulkan_error, opencl_error = json.loads(printed)
    assert (devices, result) == (["cpu"], [-2.0])
    assert "vulkan" in vulkan_error and "opencl" in opencl_error


def test_vulkan_works_after_opencl(tmp_path):
    """The caches are empty, so that both software drivers run their LLVM."""
    program = """
        import sys, recurra
        for api in ("opencl", "vulkan"):
            print(recurra.InferenceSession(bytes.fromhex(sys.argv[1]), device=api).run(None, {"x": [2.0]})[0].item())
    """
    assert run_program(program, MODEL, XDG_CACHE_HOME=tmp_path, RECURRA_CACHE_BYTES=0).split() == ["-2.0"] * 2


def test_a_process_exits_cleanly_with_sessions_open_on_both_apis():
    program = """
        import ctypes, sys, recurra
        sessions = [recurra.InferenceSession(bytes.fromhex(sys.argv[1]), device=api) for api in ("vulkan", "opencl")]
        calls = [session.bind({"x": [2.0]}) for session in sessions * 2]
        for call in calls:
            call.run()
            print(call.outputs()[0].item())
        for call in calls[:2]:
            ctypes.pythonapi.Py_IncRef(ctypes.py_object(call))  # These outlive the interpreter.
    """
    assert run_program(program, MODEL).split() == ["-2.0"] * 4
