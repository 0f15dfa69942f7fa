"""Each of the GPU's kernels for matrix products, on sizes that fill no tile."""

import itertools

import numpy as np
import pytest
from support.compare import assert_close
from support.configurations import DEVICES, case
from support.onnx_models import make_model, node, uniform

import recurra

# The kernel with its rows and columns of a tile, where it has several.
TILES = {
    "skinny": [(1, 8), (1, 64), (4, 4), (4, 32), (8, 16), (8, 64)],
    "tiled": [(32, 32), (16, 32), (64, 64), (128, 4), (128, 32), (128, 128)],
    "matrix": [(64, 32), (16, 32), (32, 16), (32, 64), (64, 64), (128, 32), (64, 128), (128, 128), (128, 256)],
}
SIZES = [(70, 132, 68), (37, 101, 259)]  # Rows, depth and columns: in whole quads, and not.
TOLERANCES = {"fp32": 1e-5, "fp16": 2e-3}


def cases():
    for api, (kernel, tiles), precision in itertools.product(DEVICES[1:], TILES.items(), TOLERANCES):
        for rows, columns in tiles if (kernel, precision) != ("matrix", "fp32") else []:
            label = f"{kernel} tile_rows={rows} tile_columns={columns}"
            # A device may lack matrix units, or the registers for a large tile.
            is_everywhere = (rows, columns) == tiles[0] and (api, kernel) != ("opencl", "matrix")
            quick = is_everywhere and api == "vulkan" and (kernel == "tiled") == (precision == "fp32")
            name = f"{api}-{kernel}-{rows}x{columns}-{precision}"
            yield case(api, label, precision, is_everywhere, id=name, quick=quick)


@pytest.mark.parametrize(("api", "label", "precision", "is_everywhere"), list(cases()))
def test_forced_tiling_matches_float64(api, label, precision, is_everywhere, debug):
    debug(matmul=label)
    rng = np.random.default_rng(0)
    for rows, depth, columns in SIZES:
        x, weights = uniform(rng, rows, depth), uniform(rng, depth, columns, scale=depth**-0.5)
        model = make_model([node("MatMul", ["x", "weights"], ["y"])], ["x"], ["y"], {"weights": weights})
        session = recurra.InferenceSession(model, device=api, precision=precision)
        assert_close(session.run(None, {"x": x})[0], x.astype(np.float64) @ weights, TOLERANCES[precision])
        if is_everywhere:
            assert session.launches({"x": x})[0].kernel.startswith(label)
