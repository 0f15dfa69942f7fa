"""ONNX's own node tests, and which of them the documented operators and types cover."""

import functools
import warnings

import numpy as np
from onnx import AttributeProto, TensorProto, helper, numpy_helper
from onnx.backend.test.loader import load_model_tests

import recurra

DTYPES = [
    "bool",
    "float16",
    "float32",
    "float64",
    *(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)),
]
_TYPES = {helper.np_dtype_to_tensor_dtype(np.dtype(dtype)) for dtype in DTYPES}
_TYPE_ATTRIBUTES = ("to", "dtype", "output_dtype", "output_datatype")
_CONTAINERS = {"sequence_type": "sequence", "optional_type": "optional", "map_type": "map"}


@functools.cache
def node_cases():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return sorted(load_model_tests(kind="node"), key=lambda case: case.name)


def as_array(value):
    return numpy_helper.to_array(value) if isinstance(value, TensorProto) else np.asarray(value)


def _nodes(graph):
    for node in graph.node:
        yield node
        for attribute in node.attribute:
            if attribute.type == AttributeProto.GRAPH:
                yield from _nodes(attribute.g)


def _is_training(node, case):
    if node.op_type == "Dropout" and len(node.input) == 3:
        _, ratio, training_mode = case.data_sets[0][0]
        return bool(training_mode) and ratio != 0
    return any(attribute.name == "training_mode" and attribute.i for attribute in node.attribute)


def missing_features(case):
    """The names that a refusal of this case must give. Empty if the case must pass."""
    graph = case.model.graph
    operators = set(recurra.supported_operators("onnx"))
    names = set()
    fed_doubles = {value.name for value in graph.input if value.type.tensor_type.elem_type == TensorProto.DOUBLE}
    types = {tensor.data_type for tensor in graph.initializer}
    for value in [*graph.input, *graph.output]:
        if container := _CONTAINERS.get(value.type.WhichOneof("value")):
            names.add(container)
        else:
            types.add(value.type.tensor_type.elem_type)
    for node in _nodes(graph):
        if (name := f"{node.domain}.{node.op_type}".lstrip(".")) not in operators:
            names.add(name)
            continue
        if name == "Log1p" and node.input[0] in fed_doubles:
            names.add(name)
        if _is_training(node, case):
            names.add("training")
        types |= {attribute.i for attribute in node.attribute if attribute.name in _TYPE_ATTRIBUTES and attribute.i}
        types |= {attribute.t.data_type for attribute in node.attribute if attribute.type == AttributeProto.TENSOR}
    return names | {TensorProto.DataType.Name(code).lower() for code in types - _TYPES}
