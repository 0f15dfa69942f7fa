"""`import recurra as ort`."""

import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import onnxruntime
import pytest
from support.compare import assert_all_close
from support.example_models import unary, voice_detector, voice_feeds

import recurra
from recurra import _onnxruntime

CPU, CUDA = "CPUExecutionProvider", "CUDAExecutionProvider"


def ordinary_program(ort, path):
    options = ort.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_ENABLE_ALL
    options.execution_mode = ort.ExecutionMode.ORT_SEQUENTIAL
    options.log_severity_level = 3
    options.enable_cpu_mem_arena = options.enable_mem_pattern = False
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    assert CPU in ort.get_available_providers()
    assert ort.get_device() in ("CPU", "GPU")
    session = ort.InferenceSession(path, sess_options=options, providers=[(CPU, {})])
    session.disable_fallback()
    session.set_providers([CPU])
    meta = session.get_modelmeta()
    facts = [
        session.get_providers(),
        session.get_session_options().intra_op_num_threads,
        [(item.name, item.shape, item.type) for item in session.get_inputs() + session.get_outputs()],
        (meta.producer_name, meta.graph_name, meta.domain, meta.description, meta.version, meta.custom_metadata_map),
    ]
    return facts, session.run(output_names=["stateN"], input_feed=voice_feeds(), run_options=ort.RunOptions())


def test_an_ordinary_program_sees_no_difference(tmp_path):
    model = onnx.load_from_string(voice_detector())
    model.producer_name, model.domain, model.doc_string, model.model_version = "maker", "org.example", "Words.", 3
    onnx.helper.set_model_props(model, {"sample_rate": "16000", "labels": "é,ü"})
    onnx.save(model, tmp_path / "vad.onnx")
    (facts, outputs), (expected_facts, expected) = (
        ordinary_program(engine, str(tmp_path / "vad.onnx")) for engine in (recurra, onnxruntime)
    )
    assert facts == expected_facts
    assert_all_close(outputs, expected)


@pytest.mark.parametrize("dtype", ["float16", "float64", "bool", "uint8", "int32"])
@pytest.mark.parametrize("shape", [None, [], [None, "time", 3]], ids=str)
def test_declarations_are_spelled_alike(dtype, shape):
    ours, theirs = (
        engine.InferenceSession(unary("Identity", dtype, shape)).get_inputs()[0] for engine in (recurra, onnxruntime)
    )
    assert (ours.name, ours.shape, ours.type) == (theirs.name, theirs.shape, theirs.type)


@pytest.fixture
def pretend_gpus(monkeypatch):
    """Makes the machine seem to have only the given real GPUs."""

    def pretend(*ids):
        listed = [recurra.Device(each, each, False, {}) for each in ("cpu", *ids)]
        monkeypatch.setattr(_onnxruntime, "devices", lambda: [*listed, recurra.Device("vulkan:9", "soft", True, {})])

    return pretend


def test_a_gpu_provider_without_a_gpu_warns_and_takes_the_cpu(pretend_gpus):
    pretend_gpus()
    with pytest.warns(UserWarning, match=f"{CUDA}: using cpu"):
        session = recurra.InferenceSession(unary("Neg"), None, [CUDA, CPU])
    assert (session.device, session.get_providers()) == ("cpu", [CPU])
    assert (recurra.get_device(), recurra.get_available_providers()) == ("CPU", [CPU])


@pytest.mark.parametrize(
    ("providers", "device", "honoured"),
    [
        ([CPU], "cpu", [CPU]),
        ([CPU, CUDA], "cpu", [CPU]),
        ([(CUDA, {"device_id": 0}), CPU], "vulkan:0", [CUDA, CPU]),
        (["OpenCLExecutionProvider"], "opencl:0", ["OpenCLExecutionProvider", CPU]),
    ],
)
def test_the_first_provider_decides(pretend_gpus, providers, device, honoured):
    pretend_gpus("vulkan:0", "opencl:0")
    session = recurra.InferenceSession(unary("Neg"), providers=providers)
    assert (session.device, session.get_providers()) == (device, honoured)
    assert recurra.get_device() == "GPU"
    assert honoured[0] in recurra.get_available_providers()


def test_set_providers_moves_the_session_but_not_its_bound_calls(pretend_gpus):
    pretend_gpus("vulkan:0")
    session = recurra.InferenceSession(unary("Neg"), device="cpu")
    bound = session.bind({"x": [1]})
    session.set_providers([CUDA, CPU], [{"device_id": 0}, {}])
    with pytest.raises(recurra.Error, match="expected a"):
        session.set_providers([3])
    for moved in (session, pickle.loads(pickle.dumps(session))):
        assert (moved.device, moved.get_providers()) == ("vulkan:0", [CUDA, CPU])
        assert moved.run(None, {"x": [2]}) == [-2]
    bound.run()
    assert bound.outputs() == [-1]


def test_set_providers_does_not_disturb_running_calls():
    session = recurra.InferenceSession(unary("Neg"), providers=[CPU])
    x = np.ones(1 << 18, np.float32)
    with ThreadPoolExecutor(2) as pool:
        calls = [pool.submit(session.run, None, {"x": x}) for _ in range(20)]
        while not calls[-1].done():
            session.set_providers([CPU])
    assert all((call.result()[0] == -1).all() for call in calls)


@pytest.mark.parametrize("providers", [CPU, [3], [(CPU, 1)]])
def test_malformed_providers_are_refused(providers):
    with pytest.raises(recurra.Error, match="expected a"):
        recurra.InferenceSession(unary("Neg"), providers=providers)


def test_settings_that_cannot_be_honoured_are_not_passed_over():
    with pytest.warns(UserWarning, match="enable_profiling"):
        session = recurra.InferenceSession(unary("Neg"), recurra.SessionOptions(enable_profiling=True))
    with pytest.raises(recurra.Error, match="terminate"):
        session.run(None, {"x": [1]}, recurra.RunOptions(terminate=True))


@pytest.mark.parametrize(("mode", "threads"), [("ORT_SEQUENTIAL", 2), ("ORT_PARALLEL", 3)])
def test_inter_op_threads_count_only_in_parallel_mode(mode, threads):
    options = recurra.SessionOptions(intra_op_num_threads=2, inter_op_num_threads=3)
    options.execution_mode = recurra.ExecutionMode[mode]
    assert _onnxruntime.threads_from(options) == threads


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_one_thread_is_honoured_and_only_numpy_is_imported():
    program = """
import os, sys, numpy
before, modules = len(os.listdir("/proc/self/task")), set(sys.modules)
import recurra as ort
options = ort.SessionOptions()
options.intra_op_num_threads = 1
session = ort.InferenceSession(sys.stdin.buffer.read(), options, ["CPUExecutionProvider"])
session.run(None, {"x": numpy.ones(1 << 23, "f4")})
assert len(os.listdir("/proc/self/task")) == before
packages = {name.partition(".")[0] for name in set(sys.modules) - modules}
assert packages - sys.stdlib_module_names <= {"recurra", "numpy"}, packages
"""
    subprocess.run([sys.executable, "-c", program], input=unary("Exp"), check=True)


@pytest.mark.exporters
def test_the_silero_package_gives_the_same_timestamps(shared_models, monkeypatch):
    import silero_vad
    import torch
    from support.shared_models import read_recording

    audio = torch.from_numpy(read_recording("jfk.wav"))

    def timestamps(engine):
        monkeypatch.setitem(sys.modules, "onnxruntime", engine)
        model = silero_vad.load_silero_vad(onnx=True)
        assert isinstance(model.session, engine.InferenceSession)
        return [
            silero_vad.get_speech_timestamps(audio[:: 16000 // rate], model, sampling_rate=rate)
            for rate in (16000, 8000)
        ]

    expected = timestamps(onnxruntime)
    assert all(expected)
    assert timestamps(recurra) == expected


@pytest.mark.exporters
def test_pytorch_tensors_are_taken_through_dlpack():
    import torch

    session = recurra.InferenceSession(unary("Neg"))
    tensor = torch.arange(6.0).reshape(2, 3).T
    np.testing.assert_array_equal(session.run(None, {"x": tensor})[0], -tensor.numpy())
    with pytest.raises(recurra.Error, match="detach"):
        session.run(None, {"x": torch.ones(1, requires_grad=True)})
