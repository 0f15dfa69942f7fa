"""The `onnx.backend` interface, which ONNX's conformance suite drives. Importing this module needs the onnx package."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from onnx import ModelProto, NodeProto, defs, helper
from onnx.backend.base import Backend, BackendRep, namedtupledict

import recurra


class RecurraRep(BackendRep):
    """A prepared model."""

    def __init__(self, session: recurra.InferenceSession) -> None:
        self.session = session

    def run(self, inputs: Any, **kwargs: Any) -> tuple[Any, ...]:
        """`inputs` is a dict by name, a list in the model's order, or the one input of a model that has no other."""
        if not isinstance(inputs, Mapping):
            values = inputs if isinstance(inputs, list | tuple) else [inputs]
            names = [item.name for item in self.session.get_inputs()]
            if len(values) != len(names):
                raise recurra.Error(f"expected {len(names)} inputs {names}, got {len(values)}")
            inputs = dict(zip(names, values))
        outputs = namedtupledict("Outputs", [item.name for item in self.session.get_outputs()])
        return outputs(*self.session.run(None, inputs))


class RecurraBackend(Backend):
    """A device is ONNX's "CPU", or any that InferenceSession takes, in either case. "CUDA" is not one."""

    @classmethod
    def supports_device(cls, device: str) -> bool:
        wanted = _device_id(device)
        if wanted in ("auto", "cpu"):
            return True
        return any(wanted in (each.id, each.id.partition(":")[0]) for each in recurra.devices())

    @classmethod
    def is_compatible(cls, model: ModelProto, device: str = "CPU", **kwargs: Any) -> bool:
        try:
            cls.prepare(model, device, **kwargs)
        except recurra.Error:
            return False
        return True

    @classmethod
    def prepare(cls, model: ModelProto, device: str = "CPU", **kwargs: Any) -> RecurraRep:
        """Keywords of InferenceSession are passed on. Others, such as the suite's tolerances, have no effect."""
        options = {name: kwargs[name] for name in _SESSION_KEYWORDS if name in kwargs}
        source = model.SerializeToString() if isinstance(model, ModelProto) else model
        return RecurraRep(recurra.InferenceSession(source, device=_device_id(device), **options))

    @classmethod
    def run_model(cls, model: ModelProto, inputs: Any, device: str = "CPU", **kwargs: Any) -> tuple[Any, ...]:
        return cls.prepare(model, device, **kwargs).run(inputs)

    @classmethod
    def run_node(
        cls,
        node: NodeProto,
        inputs: Any,
        device: str = "CPU",
        outputs_info: Sequence[tuple[np.dtype, tuple[int, ...]]] | None = None,
        **kwargs: Any,
    ) -> tuple[Any, ...]:
        """Runs one node in `opset_version`, by default the newest. Its outputs' types and shapes are worked out."""
        given = inputs.items() if isinstance(inputs, Mapping) else zip(filter(None, node.input), inputs)
        feeds = {name: np.asarray(value) for name, value in given}
        declared = [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(value.dtype), value.shape)
            for name, value in feeds.items()
        ]
        outputs = [helper.make_empty_tensor_value_info(name) for name in node.output if name]
        opset = helper.make_opsetid("", kwargs.get("opset_version", defs.onnx_opset_version()))
        model = helper.make_model(helper.make_graph([node], "node", declared, outputs), opset_imports=[opset])
        return cls.run_model(model, feeds, device, **kwargs)


_SESSION_KEYWORDS = ("precision", "constants", "threads", "tune", "storage")


def _device_id(device: str) -> str:
    return device.lower().replace("cpu:0", "cpu")


is_compatible = RecurraBackend.is_compatible
prepare = RecurraBackend.prepare
run_model = RecurraBackend.run_model
run_node = RecurraBackend.run_node
supports_device = RecurraBackend.supports_device
