"""Brings arrays as users have them into the engine's layout. The binding comes here only for those that need it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from recurra._errors import Error

# DLPack's device types for memory that the CPU can read: its own, and that pinned by CUDA or ROCm.
_HOST_DEVICES = (1, 3, 11)


def to_dense(name: str, value: Any, declared_type: str | None) -> NDArray[Any]:
    """Gives `value` as a row-major array in native byte order. Only lists and Python scalars are cast."""
    try:
        array = _to_array(value, declared_type)
    except (TypeError, ValueError, BufferError, OverflowError, RuntimeError) as error:
        raise Error(f'input "{name}": {error}') from error
    return np.asarray(array, dtype=array.dtype.newbyteorder("="), order="C")


def _to_array(value: Any, declared_type: str | None) -> NDArray[Any]:
    if isinstance(value, np.ndarray | np.generic):
        return np.asarray(value)
    if isinstance(value, list | tuple | range | bool | int | float):
        return _cast(value, declared_type)
    is_tensor = hasattr(value, "__dlpack_device__")
    if value.__dlpack_device__()[0] not in _HOST_DEVICES if is_tensor else hasattr(value, "__cuda_array_interface__"):
        raise ValueError("expected a tensor in host memory, got one on a GPU: copy it first, with .cpu() in PyTorch")
    array = np.from_dlpack(value) if is_tensor else np.asarray(value)
    if array.dtype.kind in "OSU":
        raise TypeError(f"expected an array, a list or a number, got {type(value).__name__}")
    return array


def _cast(value: Any, declared_type: str | None) -> NDArray[Any]:
    given = np.asarray(value)
    if given.dtype.kind not in "biuf":
        raise TypeError(f"expected numbers that fit {declared_type}, got values of type {given.dtype}")
    with np.errstate(invalid="ignore", over="ignore"):
        array = np.asarray(value, dtype=declared_type)
    if array.dtype.kind != "f" and not np.array_equal(array, given):
        raise ValueError(f"expected values that {declared_type} holds exactly, got {given[array != given].flat[0]}")
    return array
