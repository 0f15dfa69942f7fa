"""The Python examples, run as a user runs them."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile
from support.compare import signal_to_noise
from support.shared_models import load_shared_model, read_recording

EXAMPLES = Path(__file__).resolve().parents[1] / "examples"

pytestmark = pytest.mark.usefixtures("shared_models")


def run_example(name, *arguments, status=0):
    command = [sys.executable, EXAMPLES / name, *arguments, "--device", "cpu"]
    finished = subprocess.run(command, capture_output=True, text=True, timeout=600)
    assert finished.returncode == status, finished.stderr
    return finished.stdout


def path_of(name):
    return load_shared_model(name).path


@pytest.fixture
def folder(tmp_path, shared_models):
    shutil.copy(shared_models / "inputs/jfk.wav", tmp_path)
    soundfile.write(tmp_path / "silence.flac", np.zeros((50_000, 2)), 44100)
    (tmp_path / "damaged.wav").write_text("not audio")
    return tmp_path


def assert_finds_speech_in_folder(printed):
    assert re.search(r"jfk.wav': 0.35-2.24 s, 3.30-4.38 s, 5.41-7.62 s, 8.19-10.59 s", printed)
    assert "silence.flac': no speech" in printed


def test_the_demo_finds_the_phrases_that_it_synthesised():
    printed = run_example("demo.py", "--model", path_of("silero_vad_v6"))
    found = np.array(re.findall(r"([\d.]+) to +([\d.]+) s", printed), float)
    np.testing.assert_allclose(found, [(1.0, 3.0), (4.2, 5.6), (6.8, 9.2)], atol=0.15)
    assert "Device: cpu" in printed
    assert "times real time" in printed


def test_voice_detection_goes_on_past_a_damaged_file(folder):
    assert_finds_speech_in_folder(run_example("detect_voice.py", path_of("silero_vad_v6"), folder, status=1))


@pytest.fixture
def local_ray_cluster(tmp_path_factory, monkeypatch):
    """It keeps to the loopback interface, and reports nothing to Ray's makers."""
    home = tmp_path_factory.mktemp("home")
    # Without this file Ray asks the clouds' metadata addresses where it runs, even with its statistics off.
    (home / "ray_bootstrap_config.yaml").write_text("provider: {type: local}")
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
    import ray

    cluster = ray.init("local", num_cpus=3, include_dashboard=False, object_store_memory=100 << 20)
    monkeypatch.setenv("RAY_ADDRESS", cluster.address_info["gcs_address"])
    yield
    ray.shutdown()


@pytest.mark.slow
@pytest.mark.usefixtures("local_ray_cluster")
def test_voice_detection_on_a_local_ray_cluster(folder):
    assert_finds_speech_in_folder(run_example("detect_voice_ray.py", path_of("silero_vad_v6"), folder, status=1))


def test_gtcrn_denoises_as_its_maker_does(shared_models, tmp_path):
    run_example("denoise_gtcrn.py", path_of("gtcrn"), shared_models / "inputs/gtcrn_mix.wav", tmp_path / "clean.wav")
    clean, expected = soundfile.read(tmp_path / "clean.wav")[0], read_recording("gtcrn_enh_stream.wav")
    assert len(clean) == len(read_recording("gtcrn_mix.wav"))
    # The maker's file stops a frame early, and its last hop is padded another way.
    assert signal_to_noise(clean[: len(expected) - 256], expected[:-256]) >= 55


def test_dtln_removes_noise_and_overwrites_nothing(tmp_path):
    speech = read_recording("gtcrn_enh_stream.wav")
    noisy = speech + np.random.default_rng(0).normal(0, speech.std(), len(speech))
    soundfile.write(tmp_path / "noisy.wav", noisy, 16000, "FLOAT")
    arguments = path_of("dtln_1"), path_of("dtln_2"), tmp_path / "noisy.wav", tmp_path / "clean.wav"
    run_example("denoise_dtln.py", *arguments)
    run_example("denoise_dtln.py", *arguments, status=1)
    assert signal_to_noise(soundfile.read(tmp_path / "clean.wav")[0], speech) > signal_to_noise(noisy, speech) + 6
