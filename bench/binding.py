"""What the Python binding adds to a call: python -m bench.binding

The model has three inputs and two outputs, as Silero VAD has, and next to no work.
"""

import timeit

import numpy as np
from onnx import TensorProto, helper

import recurra


def main() -> None:
    inputs, outputs = (
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, [1, 4]) for name in names] for names in ("abc", "yz")
    )
    nodes = [helper.make_node("Add", ["a", "b"], ["y"]), helper.make_node("Add", ["y", "c"], ["z"])]
    model = helper.make_model(
        helper.make_graph(nodes, "sums", inputs, outputs), opset_imports=[helper.make_opsetid("", 17)]
    )
    session = recurra.InferenceSession(model.SerializeToString(), device="cpu", threads=1)
    feeds = {name: np.ones((1, 4), np.float32) for name in "abc"}
    for name, call in {"run()": lambda: session.run(None, feeds), "bind().run()": session.bind(feeds).run}.items():
        best = min(timeit.repeat(call, number=1000, repeat=200))
        print(f"{name}: {best * 1000:.2f} us, the engine's work included")


if __name__ == "__main__":
    main()
