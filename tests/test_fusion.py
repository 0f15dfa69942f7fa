"""Glue costs no launches. tests/cpp/fuse_test.cpp checks that fusion keeps results."""

import numpy as np
import pytest
from support.compare import assert_all_close
from support.onnx_models import make_model, node, run_onnxruntime, uniform

import recurra


@pytest.mark.parametrize("axis", range(4))
def test_activations_and_concat_are_fused_into_convolutions(axis):
    rng = np.random.default_rng(0)
    activations = {"Relu": [], "Clip": ["zero", "six"], "LeakyRelu": [], "PRelu": ["slopes"]}
    weights = {name: uniform(rng, 4, 1, 1, 1, scale=9) for name in activations}
    weights |= {"zero": np.float32(0), "six": np.float32(6), "slopes": uniform(rng, 4, 1, 1)}
    nodes = [node("Conv", ["x", name], [f"{name}_in"]) for name in activations]
    nodes += [node(name, [f"{name}_in", *more], [f"{name}_out"]) for name, more in activations.items()]
    nodes.append(node("Concat", [f"{name}_out" for name in activations], ["y"], axis=axis))
    feeds = {"x": uniform(rng, 2, 1, 5, 3)}
    model = make_model(nodes, feeds, ["y"], weights)
    session = recurra.InferenceSession(model, device="cpu")
    assert len(session.launches(feeds)) <= len(activations)
    assert_all_close(session.run(None, feeds), run_onnxruntime(model, feeds))
