"""Keras models, exported afresh to TFLite and ONNX, against Keras itself."""

import functools
import tempfile

import numpy as np
import pytest
from support.compare import assert_close, signal_to_noise

import recurra

pytestmark = pytest.mark.exporters

BATCH, STEPS, WIDTH = 2, 6, 5


def sequences(rng, batch=BATCH, steps=STEPS):
    return rng.uniform(-1, 1, (batch, steps, WIDTH)).astype(np.float32)


def padded_sequences(rng):
    """One row ends early, and the other has a gap."""
    x = sequences(rng)
    x[0, 4:] = x[1, 2] = 0
    return x


def padded_words(rng):
    words = rng.integers(1, 20, (BATCH, STEPS), np.int32)
    words[0, 3:] = 0
    return words


def images(rng):
    return rng.uniform(0, 1, (BATCH, 12, 8, 1)).astype(np.float32)


def crnn(k):
    return [
        k.Conv2D(4, 3, padding="same", activation="relu"),
        k.BatchNormalization(),
        k.MaxPooling2D(),
        k.Reshape((6, 16)),
        k.Bidirectional(k.LSTM(8, return_sequences=True)),
        k.Dense(7, activation="softmax"),
    ]


# What draws an input, and what makes the layers from keras.layers.
NETWORKS = {
    "lstm": (sequences, lambda k: [k.LSTM(8, return_sequences=True), k.LSTM(7), k.Dense(3)]),
    "gru": (sequences, lambda k: [k.GRU(8, return_sequences=True), k.GRU(7, reset_after=False)]),
    "simple_rnn": (sequences, lambda k: [k.SimpleRNN(8, return_sequences=True)]),
    "unrolled": (sequences, lambda k: [k.LSTM(8, return_sequences=True, unroll=True), k.GRU(7, unroll=True)]),
    "bidirectional": (
        sequences,
        lambda k: [k.Bidirectional(k.LSTM(8, return_sequences=True)), k.Bidirectional(k.GRU(7), merge_mode="sum")],
    ),
    "go_backwards": (
        sequences,
        lambda k: [k.LSTM(8, return_sequences=True, go_backwards=True), k.GRU(7, go_backwards=True)],
    ),
    "masked": (padded_sequences, lambda k: [k.Masking(), k.LSTM(8, return_sequences=True), k.GRU(7)]),
    "masked_words": (
        padded_words,
        lambda k: [k.Embedding(20, 4, mask_zero=True), k.Bidirectional(k.LSTM(8, return_sequences=True))],
    ),
    "stateful": (sequences, lambda k: [k.LSTM(8, return_sequences=True, stateful=True), k.GRU(7, stateful=True)]),
    "crnn": (images, crnn),
}
WITH_PLAIN_CELLS = ("lstm", "gru", "unrolled", "bidirectional", "go_backwards", "crnn")


def build(name, shape=None):
    import keras

    draw, make_layers = NETWORKS[name]
    example = draw(np.random.default_rng(0))
    model = keras.Sequential(
        [keras.Input(batch_shape=shape or example.shape, dtype=example.dtype.name), *make_layers(keras.layers)]
    )
    rng = np.random.default_rng(1)
    # Biases start at zero, where a fault in them would not show.
    for weights in model.trainable_weights:
        weights.assign(rng.uniform(-0.5, 0.5, weights.shape))
    return model


def signature(model):
    import tensorflow as tf

    return [tf.TensorSpec(model.inputs[0].shape, model.inputs[0].dtype, name="x")]


def to_tflite(model, configure=lambda converter: None):
    import tensorflow as tf

    with tempfile.TemporaryDirectory() as folder:
        model.export(folder, input_signature=signature(model), verbose=False)
        converter = tf.lite.TFLiteConverter.from_saved_model(folder)
        configure(converter)
        return converter.convert()


def to_onnx(model):
    import tensorflow as tf
    import tf2onnx

    function = tf.function(model, input_signature=signature(model))
    return tf2onnx.convert.from_function(function, signature(model), opset=17)[0].SerializeToString()


EXPORTERS = {"tflite": to_tflite, "onnx": to_onnx}


def run(session, x):
    return session.run(None, {session.get_inputs()[0].name: x})[0]


@functools.cache
def exported(name, exporter):
    """The file, and three calls in a row with Keras's results."""
    model = build(name)
    file = EXPORTERS[exporter](model)
    inputs = [NETWORKS[name][0](np.random.default_rng(seed)) for seed in range(3)]
    return file, [(x, np.asarray(model(x))) for x in inputs]


@pytest.mark.parametrize(
    ("name", "exporter"),
    [(name, exporter) for name in NETWORKS for exporter in EXPORTERS if (name, exporter) != ("stateful", "onnx")],
)
def test_export_matches_keras(name, exporter, device):
    file, calls = exported(name, exporter)
    session = recurra.InferenceSession(file, device=device)
    for _ in range(2):
        for x, expected in calls:
            assert_close(run(session, x), expected)
        session.reset()


@pytest.mark.parametrize("exporter", EXPORTERS)
@pytest.mark.parametrize("name", WITH_PLAIN_CELLS)
def test_exported_cells_become_recurrences(name, exporter):
    file, calls = exported(name, exporter)
    session = recurra.InferenceSession(file, device="cpu")
    assert "recurrence" in session.explain({session.get_inputs()[0].name: calls[0][0]})


def test_state_passed_in_and_out_of_onnx():
    """ONNX has no variables, so this is how a stateful layer is exported to it."""
    import keras
    import tensorflow as tf
    import tf2onnx

    stateful = keras.layers.LSTM(8, stateful=True)
    stateful(np.zeros((BATCH, STEPS, WIDTH), np.float32))
    stateful.reset_state()
    layer = keras.layers.LSTM(8, return_state=True)
    layer.build((BATCH, STEPS, WIDTH))
    layer.set_weights(stateful.get_weights()[:3])
    specs = [tf.TensorSpec((BATCH, STEPS, WIDTH), name="x"), *(tf.TensorSpec((BATCH, 8), name=name) for name in "hc")]
    function = tf.function(lambda x, h, c: layer(x, initial_state=[h, c]), input_signature=specs)
    file = tf2onnx.convert.from_function(function, specs, opset=17)[0].SerializeToString()
    session, rng = recurra.InferenceSession(file, device="cpu"), np.random.default_rng(0)
    h = c = np.zeros((BATCH, 8), np.float32)
    for _ in range(3):
        x = sequences(rng)
        y, h, c = session.run(None, {"x": x, "h": h, "c": c})
        assert_close(y, stateful(x))


def keep_tensor_lists(converter):
    """What the converter's own error message advises for a loop whose batch is open."""
    import tensorflow as tf

    converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS, tf.lite.OpsSet.SELECT_TF_OPS]
    converter._experimental_lower_tensor_list_ops = False


@pytest.mark.parametrize("exporter", EXPORTERS)
@pytest.mark.parametrize("name", ["bidirectional", "masked"])
def test_open_batch_and_length(name, exporter):
    model, rng = build(name, (None, None, WIDTH)), np.random.default_rng(0)
    file = to_onnx(model) if exporter == "onnx" else to_tflite(model, keep_tensor_lists)
    session = recurra.InferenceSession(file, device="cpu")
    for x in (sequences(rng, 1, 9), sequences(rng, 5, 3), padded_sequences(rng)):
        assert_close(run(session, x), model(x))


@pytest.mark.parametrize("kind", ["fp16", "dynamic_range", "int8"])
def test_quantised_export_stays_near_keras(kind):
    import tensorflow as tf

    rng = np.random.default_rng(0)

    def quantise(converter):
        converter.optimizations = [tf.lite.Optimize.DEFAULT]
        if kind == "fp16":
            converter.target_spec.supported_types = [tf.float16]
        if kind == "int8":
            converter.representative_dataset = lambda: ([sequences(rng)] for _ in range(20))

    # The converter cannot calibrate a loop.
    model, x = build("unrolled" if kind == "int8" else "lstm"), sequences(rng)
    session = recurra.InferenceSession(to_tflite(model, quantise), device="cpu")
    assert signal_to_noise(run(session, x), model(x)) >= (55 if kind == "fp16" else 30)
