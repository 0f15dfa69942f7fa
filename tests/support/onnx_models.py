"""Small ONNX models, built in memory."""

import numpy as np
import onnxruntime
from onnx import ValueInfoProto, helper, numpy_helper

node = helper.make_node


def uniform(rng, *shape, scale=1.0):
    return rng.uniform(-scale, scale, shape).astype(np.float32)


def declare(name, dtype=np.float32, shape=None):
    """An input or output. Sizes may be names; without a shape, even the rank is open."""
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), shape)


def _declarations(values):
    if isinstance(values, dict):
        return [declare(name, np.asarray(value).dtype, np.shape(value)) for name, value in values.items()]
    return [value if isinstance(value, ValueInfoProto) else declare(value) for value in values]


def make_graph(nodes, inputs, outputs, weights=None, name="test"):
    """`inputs` and `outputs` are dicts of example arrays, or lists of declare() and of names of float tensors."""
    initializers = [numpy_helper.from_array(np.asarray(value), key) for key, value in (weights or {}).items()]
    return helper.make_graph(nodes, name, _declarations(inputs), _declarations(outputs), initializers)


def make_model(nodes, inputs, outputs, weights=None, opset=17):
    """make_graph() as the bytes of a file."""
    opsets = [helper.make_opsetid("", opset)]
    version = max(8, helper.find_min_ir_version_for(opsets))
    graph = make_graph(nodes, inputs, outputs, weights)
    return helper.make_model(graph, opset_imports=opsets, ir_version=version).SerializeToString()


def open_onnxruntime(model, threads=1):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def run_onnxruntime(model, feeds):
    return open_onnxruntime(model).run(None, feeds)
