"""The arguments that commands share, and the sessions that those describe."""

import argparse
import importlib
import json
from collections.abc import Iterable
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from recurra import Error, InferenceSession
from recurra._arrays import to_dense
from recurra._reports import ModelMetadata, to_node_args
from recurra._session import PRECISIONS, STORAGES, load_model

_Value = TypeVar("_Value")


def assignment(text: str) -> tuple[str, str]:
    """An argparse type for NAME=VALUE."""
    name, equals, value = text.partition("=")
    if not (name and equals and value):
        raise argparse.ArgumentTypeError(f"expected NAME=VALUE, got {text!r}")
    return name, value


def positive(text: str) -> int:
    """An argparse type for counts."""
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"expected a whole number above 0, got {text!r}")
    return int(text)


def by_name(pairs: Iterable[tuple[str, _Value]]) -> dict[str, _Value]:
    values: dict[str, _Value] = {}
    for name, value in pairs:
        if name in values:
            raise Error(f'"{name}" is given twice')
        values[name] = value
    return values


def add_list(parser: argparse.ArgumentParser, *flags: str, **settings: Any) -> None:
    """Adds an option of NAME=VALUE pairs that may be repeated."""
    parser.add_argument(*flags, **{"action": "append", "type": assignment, "default": [], **settings})


def add_model_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Path, help="an ONNX or TFLite file")
    add_list(parser, "--set", metavar="NAME=VALUE", help="fix an input for good: a number, true, false or a JSON list")


def add_session_arguments(parser: argparse.ArgumentParser, device_help: str = "auto") -> None:
    add_model_arguments(parser)
    parser.add_argument("--device", default="auto", help=f"cpu, vulkan, opencl or an id (default: {device_help})")
    parser.add_argument("--precision", choices=PRECISIONS, default=PRECISIONS[0])
    parser.add_argument("--storage", choices=STORAGES, default=STORAGES[0], help="where a GPU keeps tensors")
    parser.add_argument("--threads", type=positive, help="CPU threads (default: all that the process may use)")


def read_constants(arguments: argparse.Namespace) -> dict[str, NDArray[Any]]:
    """The values of --set, in their inputs' types. A single number fills an input of fixed shape."""
    if not arguments.set:
        return {}
    model = load_model(arguments.model)[0]
    declared = {item.name: item for item in to_node_args(model.inputs() + model.overridable_inputs())}
    # The metadata gives the tensor for each name of a TFLite signature.
    aliases = ModelMetadata(**model.metadata()).custom_metadata_map
    constants = {}
    for name, text in by_name(arguments.set).items():
        item = declared.get(name) or declared.get(aliases.get(f"input:{name}", ""))
        if item is None:
            raise Error(f'--set: unknown input "{name}": the model has {", ".join(declared)}')
        try:
            value = to_dense(name, json.loads(text), item.dtype.name)
        except json.JSONDecodeError as error:
            raise Error(f"--set {name}: expected a number, true, false or a JSON list, got {text!r}") from error
        shape = [size if isinstance(size, int) else 1 for size in item.shape]
        constants[name] = value if value.ndim else np.full(shape, value)
    return constants


def open_session(arguments: argparse.Namespace, model: bytes | None = None, **overrides: Any) -> InferenceSession:
    """The session of add_session_arguments(). `model` stands in for the file."""
    settings = {name: getattr(arguments, name) for name in ("device", "precision", "storage", "threads")}
    return InferenceSession(model or arguments.model, constants=read_constants(arguments), **settings | overrides)


def require(module: str, package: str | None = None) -> ModuleType:
    """Imports what only some commands need."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise Error(f"this command needs another package ({error}): pip install {package or module}") from error
