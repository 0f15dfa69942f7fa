"""Comparisons of results."""

import numpy as np


def assert_close(actual, expected, tolerance=1e-4, name=""):
    """Shapes are equal, floats are within `tolerance` (absolute plus relative), and all else is exact."""
    actual, expected = np.asarray(actual), np.asarray(expected)
    assert actual.shape == expected.shape, f"{name}: shape {actual.shape}, expected {expected.shape}"
    if expected.dtype.kind == "f":
        assert actual.dtype.kind == "f", f"{name}: type {actual.dtype}, expected a float"
        np.testing.assert_allclose(actual, expected, rtol=tolerance, atol=tolerance, err_msg=name)
    else:
        np.testing.assert_array_equal(actual, expected, err_msg=name, strict=True)


def assert_all_close(actual, expected, tolerance=1e-4):
    for index, (got, wanted) in enumerate(zip(actual, expected, strict=True)):
        assert_close(got, wanted, tolerance, f"output {index}")


def largest_error(actual, expected):
    """The largest absolute difference over two lists of arrays; NaN if there is one."""
    pairs = zip(actual, expected, strict=True)
    return float(np.max([np.abs(np.subtract(a, b, dtype=np.float64)).max(initial=0) for a, b in pairs]))


def signal_to_noise(actual, expected):
    """In decibels."""
    expected = np.asarray(expected, np.float64)
    noise = np.sum((np.asarray(actual, np.float64) - expected) ** 2)
    return np.inf if noise == 0 else 10 * np.log10(np.sum(expected**2) / noise)
