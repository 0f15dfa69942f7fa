"""Small models with the interfaces that the manual and the examples use."""

import numpy as np
import soundfile

from support.onnx_models import declare, make_graph, make_model, node, uniform


def _lstm_weights(rng, inputs, hidden):
    return {"W": uniform(rng, 1, 4 * hidden, inputs, scale=0.1), "R": uniform(rng, 1, 4 * hidden, hidden, scale=0.1)}


def _constants(**values):
    return {name: np.array(value) for name, value in values.items()}


def voice_detector():
    """As Silero VAD: input [batch, 576], state [2, batch, 128] and sr, which picks a branch, to output and stateN."""
    rng = np.random.default_rng(0)
    wide = make_graph([node("Identity", ["input"], ["kept"])], [], ["kept"])
    narrow = make_graph([node("Neg", ["input"], ["flipped"])], [], ["flipped"])
    nodes = [
        node("Equal", ["sr", "wide_rate"], ["is_wide"], name="is_wide"),
        node("If", ["is_wide"], ["samples"], then_branch=wide, else_branch=narrow, name="by_rate"),
        node("Unsqueeze", ["samples", "first"], ["steps"]),
        node("Split", ["state"], ["h", "c"]),
        node("LSTM", ["steps", "W", "R", "", "", "h", "c"], ["", "next_h", "next_c"], hidden_size=128, name="lstm"),
        node("Concat", ["next_h", "next_c"], ["stateN"], axis=0),
        node("Squeeze", ["next_h", "first"], ["features"]),
        node("MatMul", ["features", "head"], ["logit"], name="head"),
        node("Sigmoid", ["logit"], ["output"], name="probability"),
    ]
    inputs = [declare("input", shape=["batch", 576]), declare("state", shape=[2, "batch", 128])]
    outputs = [declare("output", shape=["batch", 1]), declare("stateN", shape=[2, "batch", 128])]
    weights = _lstm_weights(rng, 576, 128) | {"head": uniform(rng, 128, 1)} | _constants(wide_rate=16000, first=[0])
    return make_model(nodes, [*inputs, declare("sr", np.int64, [])], outputs, weights)


def voice_feeds(batch=1, rate=16000, seed=0):
    rng = np.random.default_rng(seed)
    return {"input": uniform(rng, batch, 576), "state": uniform(rng, 2, batch, 128), "sr": np.array(rate)}


def policy():
    """A robot's controller: obs [1, 60], h_in and c_in [1, 1, 64], to actions [1, 16], h_out and c_out."""
    rng = np.random.default_rng(0)
    nodes = [
        node("Unsqueeze", ["obs", "first"], ["steps"]),
        node("LSTM", ["steps", "W", "R", "", "", "h_in", "c_in"], ["", "h_out", "c_out"], hidden_size=64),
        node("Squeeze", ["h_out", "first"], ["features"]),
        node("MatMul", ["features", "head"], ["actions"]),
    ]
    inputs = [declare("obs", shape=[1, 60]), *(declare(name, shape=[1, 1, 64]) for name in ("h_in", "c_in"))]
    outputs = [declare("actions", shape=[1, 16]), *(declare(name, shape=[1, 1, 64]) for name in ("h_out", "c_out"))]
    weights = _lstm_weights(rng, 60, 64) | {"head": uniform(rng, 64, 16)} | _constants(first=[0])
    return make_model(nodes, inputs, outputs, weights)


def unary(operator, dtype=np.float32, shape=None, **attributes):
    """y = operator(x)."""
    return make_model([node(operator, ["x"], ["y"], **attributes)], [declare("x", dtype, shape)], [declare("y", dtype)])


def write_example_files(folder):
    """The files that the manual's examples name."""
    (folder / "vad.onnx").write_bytes(voice_detector())
    (folder / "policy.onnx").write_bytes(policy())
    soundfile.write(folder / "speech.wav", uniform(np.random.default_rng(0), 4000), 16000)
    for name, array in voice_feeds().items():
        np.save(folder / f"{name}.npy", array)
