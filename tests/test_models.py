"""Trained models, whole and unchanged, against their references and on real inputs."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from support.compare import assert_close, signal_to_noise
from support.configurations import on_devices
from support.shared_models import FLOAT_MODELS, QUANTISED_MODELS, load_shared_model, read_recording

import recurra

pytestmark = pytest.mark.usefixtures("shared_models")

HALF_PRECISION_MODELS = ("silero_vad_v6", "dtln_1", "plc_nsnet2", "nnsplit_en", "thai2rom_encoder")


def run_named(session, model):
    return dict(zip(model.outputs, session.run(list(model.outputs), model.feeds), strict=True))


def assert_matches_reference(session, model):
    for name, actual in run_named(session, model).items():
        assert_close(actual, model.outputs[name], 1e-4, name)


def assert_near_single_precision(session, model):
    rng = np.random.default_rng(0)
    frames = [model.random_frame(rng) for _ in range(30)] if model.state else [{}]
    single = model.run_frames(recurra.InferenceSession(model.path, device="cpu"), frames)
    for name, half in model.run_frames(session, frames).items():
        assert signal_to_noise(half, single[name]) >= 45, name


@on_devices("name", FLOAT_MODELS, quick_on_gpu=["silero_vad_v6", "dtln_1"])
def test_float_model_matches_its_reference(name, device):
    model = load_shared_model(name)
    assert_matches_reference(recurra.InferenceSession(model.path, device=device), model)


@on_devices("name", HALF_PRECISION_MODELS, quick_on_gpu=["dtln_1"])
def test_half_precision_keeps_45_decibels(name, device):
    model = load_shared_model(name)
    assert_near_single_precision(recurra.InferenceSession(model.path, device=device, precision="fp16"), model)


@pytest.mark.slow
@pytest.mark.parametrize("name", FLOAT_MODELS)
def test_float_model_in_every_configuration(name, configuration):
    model = load_shared_model(name)
    check = assert_matches_reference if configuration.precision == "fp32" else assert_near_single_precision
    check(configuration.session(model.path), model)


@on_devices("name", QUANTISED_MODELS)
def test_quantised_model_matches_the_dequantised_model_in_float64(name, device):
    reference = pytest.importorskip("support.tflite_reference", reason="reads the file with LiteRT's schema")
    model = load_shared_model(name)
    session = recurra.InferenceSession(model.path, device=device)
    evaluator = reference.DequantisedModel(model.path.read_bytes())
    for _ in range(2):  # The second call starts from the variables that the first left.
        for actual, expected in zip(session.run(None, model.feeds), evaluator.run(None, model.feeds), strict=True):
            reference.assert_matches(actual, expected)


@pytest.mark.parametrize("precision", ["fp32", "fp16"])
@on_devices("name", ["silero_vad_v6", "silero_vad_ifless"])
def test_silero_finds_the_speech(name, device, precision):
    model = load_shared_model(name)
    chunks = sliding_window_view(np.pad(read_recording("jfk.wav"), (64, 0)), 576)[::512]
    session = recurra.InferenceSession(model.path, device=device, precision=precision)
    speech = model.run_frames(session, ({"input": chunk[None]} for chunk in chunks))["output"] > 0.5
    assert (speech.sum(), speech.size) == (233, 343)


@on_devices("name", ["gtcrn"])
def test_gtcrn_denoises_as_its_maker_does(name, device):
    model = load_shared_model(name)
    window = np.sqrt(np.hanning(513)[:512])
    spectra = np.fft.rfft(
        sliding_window_view(np.pad(read_recording("gtcrn_mix.wav"), 256, "reflect"), 512)[::256] * window
    )
    frames = np.stack([spectra.real, spectra.imag], axis=-1).astype(np.float32)
    session = recurra.InferenceSession(model.path, device=device)
    enhanced = model.run_frames(session, ({"mix": frame[None, :, None]} for frame in frames))["enh"][:, 0, :, 0]
    blocks = np.fft.irfft(enhanced[..., 0] + 1j * enhanced[..., 1]) * window
    audio = (blocks[1:, :256] + blocks[:-1, 256:]).ravel()
    assert signal_to_noise(audio, read_recording("gtcrn_enh_stream.wav")) >= 55


@on_devices("name", ["mnist_lstm_tflite"])
def test_mnist_reads_all_ten_digits(name, device, shared_models):
    images = pytest.importorskip("PIL.Image")
    model = load_shared_model(name)
    session = recurra.InferenceSession(model.path, device=device)
    for digit in range(10):
        with images.open(shared_models / "inputs" / f"mnist_sample{digit}.png") as image:
            pixels = np.asarray(image, np.float32)[None] / 255
        session.reset()
        assert session.run(None, dict.fromkeys(model.feeds, pixels))[0].argmax() == digit


@on_devices("name", ["dtln_2", "silero_vad_ifless", "dtln_1_tflite", "captcha_ocr_tflite"])
def test_spelled_out_cells_become_recurrences(name, device):
    model = load_shared_model(name)
    assert "recurrence" in recurra.InferenceSession(model.path, device=device).explain(model.feeds)


MOST_LAUNCHES = {"silero_vad_v6": 12, "dtln_1": 8, "gtcrn": 200}


@on_devices("name", MOST_LAUNCHES, quick_on_gpu=["silero_vad_v6", "dtln_1"])
def test_a_frame_takes_few_launches(name, device):
    model = load_shared_model(name)
    explanation = recurra.InferenceSession(model.path, device=device).explain(model.feeds)
    assert int(explanation.partition(" launch")[0]) <= MOST_LAUNCHES[name], explanation
