"""ONNX's node tests through recurra.onnx_backend, each at its own tolerance."""

import random
import re

import numpy as np
import pytest
from onnx.reference import ReferenceEvaluator
from support.compare import assert_all_close
from support.onnx_models import run_onnxruntime
from support.onnx_node_cases import as_array, missing_features, node_cases

import recurra
from recurra import onnx_backend

SAMPLE_SIZE = 20
SHARDS = 16


def run_reference(model, feeds):
    return ReferenceEvaluator(model).run(None, feeds)


# The stored outputs of these are not what their graphs compute, so another implementation is the reference.
FAULTY_CASES = {
    # The divisor counts places beyond the padding, which ONNX Runtime and PyTorch leave out.
    "test_averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True": run_onnxruntime,
    # Exact zeros are stored with rounding noise that is above the tolerance.
    "test_dft_inverse(_opset19)?": run_onnxruntime,
    # The graph takes the logarithm of a sum that rounds to 1.
    "test_logsoftmax_small_log_probability_.*_expanded.*": run_reference,
}


@pytest.fixture(scope="module")
def supported_cases():
    return [case for case in node_cases() if not missing_features(case)]


def check_case(case, device):
    prepared = onnx_backend.prepare(case.model, device)
    for inputs, outputs in case.data_sets:
        feeds = {each.name: as_array(value) for each, value in zip(case.model.graph.input, inputs, strict=True)}
        results = prepared.run(feeds)
        if reference := next((run for names, run in FAULTY_CASES.items() if re.fullmatch(names, case.name)), None):
            assert_all_close(results, reference(case.model.SerializeToString(), feeds))
            continue
        for actual, expected in zip(results, map(as_array, outputs), strict=True):
            assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
            if expected.dtype.kind == "f":
                np.testing.assert_allclose(actual, expected, rtol=case.rtol, atol=case.atol)
            else:
                np.testing.assert_array_equal(actual, expected)


def check_cases(cases, device):
    failures = []
    for case in cases:
        try:
            check_case(case, device)
        except (AssertionError, recurra.Error) as error:
            failures.append(f"{case.name}: {' '.join(str(error).split())[:400]}")
    assert not failures, f"{len(failures)} of {len(cases)} failed:\n" + "\n".join(failures)


def test_every_supported_case_passes_on_the_cpu(supported_cases):
    assert len(supported_cases) >= 1300
    check_cases(supported_cases, "CPU")


def test_every_other_case_is_refused_by_name():
    for case in node_cases():
        if names := missing_features(case):
            with pytest.raises(recurra.Error) as refusal:
                onnx_backend.run_model(case.model, case.data_sets[0][0])
            assert [name for name in names if name not in str(refusal.value)] == [], case.name


def test_a_sample_passes_on_a_gpu(supported_cases, gpu_device):
    check_cases(random.Random(gpu_device).sample(supported_cases, SAMPLE_SIZE), gpu_device)


@pytest.mark.slow
@pytest.mark.parametrize("shard", range(SHARDS))
def test_every_supported_case_passes_on_a_gpu(supported_cases, gpu_device, shard):
    check_cases(supported_cases[shard::SHARDS], gpu_device)
