"""Small TFLite models, built in memory, and LiteRT to run them."""

from dataclasses import dataclass

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType

Fused = schema.ActivationFunctionType
SAME, VALID = schema.Padding.SAME, schema.Padding.VALID


@dataclass(frozen=True)
class Tensor:
    index: int


def options(name, /, **fields):
    """`options("Add", fusedActivationFunction=1)` is the schema's AddOptions."""
    return getattr(schema, f"{name}OptionsT")(**fields)


def quantization(scale, zero_point=0, axis=0):
    scales = np.atleast_1d(np.float32(scale))
    zero_points = np.full(scales.shape, zero_point, np.int64)
    return schema.QuantizationParametersT(scale=scales, zeroPoint=zero_points, quantizedDimension=axis)


class Graph:
    """The main subgraph of a model, or one that `subgraph()` made. `file` may be edited before `serialize()`."""

    def __init__(self, file=None):
        self.file = file or schema.ModelT(version=3, operatorCodes=[], subgraphs=[], buffers=[schema.BufferT()])
        self.index = len(self.file.subgraphs)
        self.body = schema.SubGraphT(tensors=[], inputs=[], outputs=[], operators=[])
        self.file.subgraphs.append(self.body)
        self.feeds = {}

    def subgraph(self):
        return Graph(self.file)

    def tensor(self, dtype=np.float32, shape=(), **fields):
        """`dtype` is NumPy's, or the schema's name for a type."""
        kind = getattr(schema.TensorType, dtype if isinstance(dtype, str) else np.dtype(dtype).name.upper())
        fields.setdefault("name", f"t{len(self.body.tensors)}")
        self.body.tensors.append(schema.TensorT(shape=list(shape), type=kind, **fields))
        return Tensor(len(self.body.tensors) - 1)

    def input(self, example, **fields):
        tensor = self.tensor(example.dtype, example.shape, **fields)
        self.feeds[self.body.tensors[tensor.index].name] = np.asarray(example)
        self.body.inputs.append(tensor.index)
        return tensor

    def constant(self, value, **fields):
        """Python's integers become int32, and its floats float32."""
        if not isinstance(value, np.ndarray | np.generic):
            value = np.array(value, np.float32 if np.asarray(value).dtype.kind == "f" else np.int32)
        self.file.buffers.append(schema.BufferT(data=np.frombuffer(value.tobytes(), np.uint8)))
        return self.tensor(value.dtype, value.shape, buffer=len(self.file.buffers) - 1, **fields)

    def variable(self, *shape):
        return self.tensor(np.float32, shape, isVariable=True)

    def add(self, kind, inputs, settings=None, outputs=(np.float32,)):
        """An input is a Tensor, None, or a constant's value. An output is a Tensor or a type."""
        number = getattr(schema.BuiltinOperator, kind, schema.BuiltinOperator.CUSTOM)
        code = schema.OperatorCodeT(deprecatedBuiltinCode=min(number, 127), builtinCode=number)
        code.customCode = kind if number == schema.BuiltinOperator.CUSTOM else None
        code.version = 2 if kind == "BROADCAST_TO" else 1  # LiteRT knows no earlier one.
        self.file.operatorCodes.append(code)
        inputs = [each if each is None or isinstance(each, Tensor) else self.constant(each) for each in inputs]
        results = [each if isinstance(each, Tensor) else self.tensor(each) for each in outputs]
        operator = schema.OperatorT(
            opcodeIndex=len(self.file.operatorCodes) - 1,
            inputs=[each.index if each else -1 for each in inputs],
            outputs=[each.index for each in results],
        )
        if settings is not None:
            operator.builtinOptionsType = getattr(schema.BuiltinOptions, type(settings).__name__.removesuffix("T"))
            operator.builtinOptions = settings
        self.body.operators.append(operator)
        return results[0] if len(results) == 1 else results

    def returning(self, *outputs):
        self.body.outputs = [output.index for output in outputs]
        return self

    def serialize(self):
        builder = flatbuffers.Builder()
        builder.Finish(self.file.Pack(builder), b"TFL3")
        return bytes(builder.Output())


class LiteRT:
    """LiteRT's own kernels, behind a session's run()."""

    def __init__(self, model):
        resolver = OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
        self.interpreter = Interpreter(model_content=model, experimental_op_resolver_type=resolver)
        self.interpreter.allocate_tensors()

    def run(self, names, feeds):
        inputs = self.interpreter.get_input_details()
        if any(tuple(entry["shape"]) != feeds[entry["name"]].shape for entry in inputs):
            for entry in inputs:
                self.interpreter.resize_tensor_input(entry["index"], feeds[entry["name"]].shape)
            self.interpreter.allocate_tensors()
        for entry in inputs:
            self.interpreter.set_tensor(entry["index"], feeds[entry["name"]])
        self.interpreter.invoke()
        outputs = {entry["name"]: entry["index"] for entry in self.interpreter.get_output_details()}
        return [self.interpreter.get_tensor(outputs[name]) for name in names or outputs]
