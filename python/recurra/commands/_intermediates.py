"""Copies of a model that give each node's results as outputs, so that two engines can be compared node by node."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from recurra.commands._options import require
from recurra.commands._peers import open_peer
from recurra.commands._samples import Feeds


@dataclass(frozen=True)
class Intermediate:
    node: str
    operator: str
    tensor: str


def expose_onnx(path: Path, feeds: Feeds) -> tuple[bytes, list[Intermediate]]:
    """The new model and its outputs, in the order of the nodes. A branch or a loop counts as one node."""
    onnx = require("onnx")
    model = onnx.load(path, format="protobuf")
    found = [
        Intermediate(node.name or f"#{index}", node.op_type, tensor)
        for index, node in enumerate(model.graph.node)
        for tensor in node.output
        if tensor and node.op_type != "Constant"
    ]
    # ONNX Runtime needs no declarations, and its results then tell each tensor's type.
    del model.graph.output[:]
    model.graph.output.extend(onnx.ValueInfoProto(name=item.tensor) for item in found)
    results = open_peer("onnxruntime", model.SerializeToString(), 1)(feeds)
    del model.graph.output[:]
    exposed = []
    for item, result in zip(found, results):
        if isinstance(result, np.ndarray) and result.dtype.kind in "biuf":
            element_type = onnx.helper.np_dtype_to_tensor_dtype(result.dtype)
            model.graph.output.append(onnx.helper.make_tensor_value_info(item.tensor, element_type, None))
            exposed.append(item)
    return model.SerializeToString(), exposed


def expose_tflite(path: Path, feeds: Feeds) -> tuple[bytes, list[Intermediate]]:
    """As expose_onnx. TFLite's nodes have numbers in place of names."""
    schema = require("ai_edge_litert.schema_py_generated", "ai-edge-litert")
    builder = require("flatbuffers").Builder()
    names = {code: name for name, code in vars(schema.BuiltinOperator).items() if name.isupper()}
    model = schema.ModelT.InitFromPackedBuf(path.read_bytes())
    graph = model.subgraphs[0]
    graph.outputs, model.signatureDefs, exposed = [], None, []
    for index, node in enumerate(graph.operators):
        code = model.operatorCodes[node.opcodeIndex]
        operator = names[max(code.builtinCode, code.deprecatedBuiltinCode)]
        for output in [] if node.outputs is None else node.outputs:
            tensor = graph.tensors[output]
            if tensor.type in (schema.TensorType.RESOURCE, schema.TensorType.VARIANT, schema.TensorType.COMPLEX64):
                continue
            exposed.append(Intermediate(f"#{index}", operator, (tensor.name or b"").decode(errors="replace")))
            graph.outputs.append(output)
    builder.Finish(model.Pack(builder), b"TFL3")
    return bytes(builder.Output()), exposed
