"""Checks of what callers pass to streams, beside arrays."""

import operator
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from recurra._errors import Error

_LARGEST = np.iinfo(np.int64).max


def to_integers(what: str, values: Any) -> NDArray[np.int64]:
    """Ids or lengths. Floats and booleans are refused, since a mask would be taken for ids 0 and 1."""
    try:
        array = np.asarray(values)
    except (TypeError, ValueError) as error:
        raise Error(f"expected {what} as a list of whole numbers: {error}") from error
    if array.ndim != 1 or (array.size and array.dtype.kind not in "iu"):
        raise Error(f"expected {what} as a list of whole numbers, got {array.dtype} of shape {list(array.shape)}")
    if array.dtype == np.uint64 and array.size and array.max() > _LARGEST:
        raise Error(f"expected {what} that int64 holds, got {array.max()}")
    return array.astype(np.int64)  # A copy, which no other thread can change once it is checked.


def to_count(count: Any) -> int:
    if isinstance(count, bool) or not hasattr(count, "__index__") or abs(count) > _LARGEST:
        raise Error(f"expected a number of streams that fits in memory, got {count!r}")
    return operator.index(count)


def to_pairs(state: Any) -> dict[str, str] | None:
    if state is not None and not isinstance(state, Mapping):
        raise Error(f"expected state as a mapping from output names to input names, got {type(state).__name__}")
    return None if state is None else dict(state)
