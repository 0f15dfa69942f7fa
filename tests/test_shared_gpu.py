"""Kernels whose workgroups wait for each other, on a GPU that other processes keep busy."""

import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support.compare import assert_all_close, assert_close
from support.configurations import best_device
from support.onnx_models import make_model, node, uniform
from support.processes import in_new_process
from support.recurrent_models import RecurrentStack

import recurra

pytestmark = pytest.mark.slow

# Kernel, layers, hidden size and batch.
RESIDENT_CALLS = [
    ("resident", 1, 512, 1),
    ("resident", 2, 256, 2),
    ("resident_matrix", 1, 512, 32),
    ("resident_matrix", 2, 256, 16),
]


def repeat_recurrence(api, kernel, layers, hidden, batch, seconds, fewest):
    """A stall may change the strategy once, and with it the last bits."""
    stack = RecurrentStack(input=64, hidden=hidden, layers=layers)
    feeds = stack.feeds(40, batch)
    expected = stack.expected(feeds)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RECURRA_DEBUG", f"recurrence={kernel}")
        session = recurra.InferenceSession(stack.model(), device=api)
    first_plan, results, calls = session.explain(feeds), set(), 0
    assert f"kernel: {kernel} " in first_plan or not best_device(api).capabilities["matrix_rows"]
    end = time.monotonic() + seconds
    while calls < fewest or time.monotonic() < end:
        outputs = session.run(None, feeds)
        if (bits := b"".join(output.tobytes() for output in outputs)) not in results:
            assert_all_close(outputs, expected, 1e-5)
            results.add(bits)
        calls += 1
    assert len(results) <= 1 + (session.explain(feeds) != first_plan)
    return {"calls": calls, "stalled": "stalled" in session.explain(feeds)}


def repeat_product(api, size, seconds):
    rng = np.random.default_rng(0)
    x, weights = uniform(rng, size, size), uniform(rng, size, size, scale=size**-0.5)
    model = make_model([node("MatMul", ["x", "weights"], ["y"])], ["x"], ["y"], {"weights": weights})
    bound = recurra.InferenceSession(model, device=api).bind({"x": x})
    end = time.monotonic() + seconds
    bound.run()
    while time.monotonic() < end:
        bound.run()
    assert_close(bound.outputs()[0][:16], x[:16] @ weights)


def test_four_resident_processes_beside_a_large_product(gpu_device):
    seconds, fewest, size = (1, 2, 256) if best_device(gpu_device).is_software else (120, 1000, 4096)
    with ThreadPoolExecutor(len(RESIDENT_CALLS) + 1) as pool:
        product = pool.submit(in_new_process, repeat_product, gpu_device, size, seconds)
        runs = [
            pool.submit(in_new_process, repeat_recurrence, gpu_device, *call, seconds, fewest)
            for call in RESIDENT_CALLS
        ]
        product.result()
        print([run.result() for run in runs])
