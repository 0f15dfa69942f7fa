"""Seeded convolutions, pools, paddings and transforms of awkward sizes, against ONNX Runtime and NumPy."""

import numpy as np
import pytest
from support.compare import assert_all_close, assert_close
from support.onnx_models import declare, make_model, node, run_onnxruntime, uniform

import recurra

TRIALS = 100


def run(model, feeds):
    return recurra.InferenceSession(model, device="cpu").run(None, feeds)


def draw(rng, low, high, count):
    return rng.integers(low, high + 1, count)


def attributes(**values):
    return {name: np.asarray(value).tolist() for name, value in values.items()}


@pytest.mark.parametrize("kind", ["Conv", "ConvTranspose"])
def test_convolutions(kind):
    rng = np.random.default_rng(1)
    for _ in range(TRIALS):
        rank, groups, channels, outputs, batch = draw(rng, 1, 3, 5)
        taps, strides, dilations, pads = draw(rng, 1, 5, rank), *draw(rng, 1, 3, (2, rank)), draw(rng, 0, 4, 2 * rank)
        settings = attributes(group=groups, strides=strides, dilations=dilations, pads=pads)
        slack = (taps - 1) * dilations + 1 - pads[:rank] - pads[rank:]
        if kind == "Conv":
            weights, shortest = uniform(rng, groups * outputs, channels, *taps), np.maximum(slack, 1)
        else:
            weights, shortest = uniform(rng, groups * channels, outputs, *taps), np.maximum(2 - slack, 1)
            settings |= attributes(output_padding=rng.integers(0, strides))
        feeds = {"x": uniform(rng, batch, groups * channels, *(shortest + draw(rng, 0, 3, rank)))}
        constants = {"w": weights, "b": uniform(rng, groups * outputs)}
        model = make_model([node(kind, ["x", "w", "b"], ["y"], **settings)], feeds, ["y"], constants)
        assert_close(run(model, feeds)[0], run_onnxruntime(model, feeds)[0], 1e-5, str(settings))


@pytest.mark.parametrize(
    ("taps", "strides", "dilations"), [([5, 3], [2, 2], [1, 1]), ([2, 1], [3, 2], [1, 2]), ([3, 2], [2, 1], [3, 2])]
)
def test_a_transposed_convolution_takes_an_infinity_only_where_its_taps_reach(device, taps, strides, dilations):
    rng = np.random.default_rng(5)
    x, w = uniform(rng, 1, 2, 6, 7), uniform(rng, 2, 3, *taps)
    x[0, 0, 1, 1], x[0, 1, 4, 5] = np.inf, np.nan
    settings = attributes(strides=strides, dilations=dilations, output_padding=np.subtract(strides, 1))
    model = make_model([node("ConvTranspose", ["x", "w"], ["y"], **settings)], {"x": x}, ["y"], {"w": w})
    (y,) = recurra.InferenceSession(model, device=device).run(None, {"x": x})
    np.testing.assert_allclose(y, run_onnxruntime(model, {"x": x})[0], rtol=0, atol=1e-5)


@pytest.mark.parametrize("kind", ["MaxPool", "AveragePool", "LpPool"])
def test_pools(kind):
    rng = np.random.default_rng(2)
    for _ in range(TRIALS):
        rank = rng.integers(1, 4)
        taps, strides, dilations = *draw(rng, 1, 3, (2, rank)), draw(rng, 1, 2, rank)
        pads = rng.integers(0, np.tile(taps, 2))
        settings = attributes(
            kernel_shape=taps, strides=strides, dilations=dilations, pads=pads, ceil_mode=rng.integers(2)
        )
        if kind == "AveragePool":
            settings |= attributes(count_include_pad=rng.integers(2))
        outputs = [declare("y"), declare("positions", np.int64)][: 2 if kind == "MaxPool" else 1]
        feeds = {"x": uniform(rng, 2, 3, *(taps * dilations + draw(rng, 0, 4, rank)))}
        model = make_model([node(kind, ["x"], [y.name for y in outputs], **settings)], feeds, outputs, opset=19)
        assert_all_close(run(model, feeds), run_onnxruntime(model, feeds), 1e-5)


@pytest.mark.parametrize("mode", ["constant", "reflect", "edge", "wrap"])
def test_padding_may_crop_or_exceed_the_axis(mode):
    rng = np.random.default_rng(3)
    for _ in range(TRIALS):
        x, pads = uniform(rng, *draw(rng, 3, 5, 2)), draw(rng, -1, 9, (2, 2))
        model = make_model([node("Pad", ["x", "pads"], ["y"], mode=mode)], {"x": x}, ["y"], {"pads": pads.ravel()}, 19)
        kept = x[tuple(slice(max(-before, 0), min(after, 0) or None) for before, after in pads.T)]
        assert_close(run(model, {"x": x})[0], np.pad(kept, np.maximum(pads.T, 0), mode), 0)


@pytest.mark.parametrize("length", [1, 7, 512, 521, 1200, 2 * 523, 1 << 16])
@pytest.mark.parametrize("inverse", [0, 1])
def test_fourier_transforms_of_every_kind_of_length(length, inverse):
    x = uniform(np.random.default_rng(4), 2, length, 3, 2, scale=length ** (inverse - 0.5))
    model = make_model([node("DFT", ["x"], ["y"], axis=1, inverse=inverse)], {"x": x}, ["y"])
    expected = (np.fft.ifft if inverse else np.fft.fft)(x[..., 0] + 1j * x[..., 1].astype(np.float64), axis=1)
    assert_close(run(model, {"x": x})[0], np.stack([expected.real, expected.imag], -1), 1e-5)
