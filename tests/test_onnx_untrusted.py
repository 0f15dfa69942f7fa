"""Damaged and hostile ONNX files get a clear error, and reach nothing outside their folder."""

import os
import pickle

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from support.onnx_models import declare, make_graph, make_model, node, run_onnxruntime

import recurra

WEIGHTS = np.arange(64, dtype=np.float32)
ZEROS = {"x": np.zeros(64, np.float32)}


def load(model):
    return recurra.InferenceSession(model.SerializeToString() if hasattr(model, "graph") else model, device="cpu")


def refused(model, message):
    with pytest.raises(recurra.Error, match=message):
        load(model)


def adder(name="w"):
    return onnx.load_from_string(make_model([node("Add", ["x", name], ["y"])], ZEROS, ["y"], {name: WEIGHTS}))


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        (b"", "is empty"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 2327524\n", "Git LFS pointer"),
        (b"<!DOCTYPE html><html></html>", "web page"),
        (b"\n\n\n<!DOCTYPE html><html></html>", "web page"),
        (b"PK\x03\x04archive/data.pkl", "zip archive"),
        (b"\x08\x08", "no graph"),
        (bytes(range(255, 0, -1)), "expected an ONNX or TFLite model"),
    ],
)
def test_a_file_of_another_kind_is_named(contents, message, tmp_path):
    (tmp_path / "model.onnx").write_bytes(contents)
    refused(tmp_path / "model.onnx", message)


def test_every_truncation_is_refused():
    contents = adder().SerializeToString()
    for length in range(len(contents)):
        refused(contents[:length], "ONNX or TFLite|imports no version")


def test_only_regular_files_are_read(tmp_path):
    os.mkfifo(tmp_path / "pipe.onnx")
    for path in (tmp_path, tmp_path / "pipe.onnx", tmp_path / "missing.onnx"):
        refused(path, "cannot read the file")


def test_a_file_past_the_size_limit_is_not_read(tmp_path):
    with open(tmp_path / "huge.onnx", "wb") as file:
        file.truncate(2**31)
    refused(tmp_path / "huge.onnx", "2147483648 bytes, and the limit")


@pytest.mark.parametrize(
    ("nodes", "message"),
    [
        ([node("Add", ["x", "z"], ["y"], name="first"), node("Neg", ["y"], ["z"])], 'cycle: node "first"'),
        ([node("Neg", ["y"], ["y"])], "cycle"),
        ([node("Neg", ["ghost"], ["y"], name="reader")], 'node "reader": "ghost" is no input'),
        ([node("Neg", ["x"], ["z"])], '"y" is no input'),
        ([node("Neg", ["x"], ["y"]), node("Abs", ["x"], ["y"])], '"y" is defined twice'),
        ([node("Add", ["x"], ["y"])], "Add needs at least 2 inputs"),
    ],
)
def test_broken_wiring_is_refused(nodes, message):
    refused(make_model(nodes, ZEROS, ["y"]), message)


def test_a_cycle_through_a_branch_is_refused():
    branch = make_graph([node("Neg", ["y"], ["inner"])], [], ["inner"])
    nodes = [node("If", ["flag"], ["y"], then_branch=branch, else_branch=branch)]
    refused(make_model(nodes, {"flag": True}, ["y"]), "cycle")


@pytest.mark.parametrize(
    ("shape", "message"),
    [
        ([65], "need 260 bytes, but it holds 256"),
        ([63], "need 252 bytes, but it holds 256"),
        ([-64], "-64"),
        ([2**40], "limit"),
        ([2**62, 4], "4611686018427387904"),
        ([1] * 40, "40 axes"),
    ],
)
def test_weights_must_fit_their_shape(shape, message):
    model = adder()
    model.graph.initializer[0].dims[:] = shape
    refused(model, f'tensor "w".*{message}')


def test_listed_weights_must_fit_their_shape():
    model = adder()
    model.graph.initializer[0].CopyFrom(TensorProto(name="w", data_type=1, dims=[2**30], float_data=[1, 2]))
    refused(model, "needs 1073741824 values, but it holds 2")


@pytest.mark.parametrize("op_type", ["Expand", "Tile"])
def test_a_computed_shape_cannot_overflow(op_type):
    model = make_model([node(op_type, ["x", "shape"], ["y"])], ["x"], ["y"], {"shape": [2**62, 2**62]})
    with pytest.raises(recurra.Error, match=op_type):
        load(model).run(None, {"x": np.ones((1, 1), np.float32)})


def nested_branches(depth):
    model = onnx.load_from_string(make_model([], {"flag": True, **ZEROS}, ["y0"]))
    graph = model.graph
    for level in range(depth):
        leaf = make_graph([node("Neg", ["x"], [f"y{level + 1}"])], [], [f"y{level + 1}"])
        inner = make_graph([], [], [f"y{level + 1}"])
        graph.node.append(node("If", ["flag"], [f"y{level}"], else_branch=leaf, then_branch=inner))
        graph = graph.node[0].attribute[1].g
    graph.node.append(node("Exp", ["x"], [f"y{depth}"]))
    return model


def test_nesting_has_a_limit():
    assert load(nested_branches(32)).run(None, {"flag": np.array(True), **ZEROS})[0].tolist() == [1] * 64
    for depth in (33, 500):
        refused(nested_branches(depth), "limit of 32")


def model_of_functions(bodies):
    """f0 is called once. Each body is the list of functions that it calls in turn."""
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid("local", 1)]
    functions = []
    for index, callees in enumerate(bodies):
        nodes = [node(f"f{callee}", [f"v{k}"], [f"v{k + 1}"], domain="local") for k, callee in enumerate(callees)]
        nodes.append(node("Neg", [f"v{len(callees)}"], ["out"]))
        functions.append(helper.make_function("local", f"f{index}", ["v0"], ["out"], nodes, opsets))
    graph = make_graph([node("f0", ["x"], ["y"], domain="local")], ZEROS, ["y"])
    return helper.make_model(graph, opset_imports=opsets, functions=functions)


def test_functions_cannot_recurse_or_multiply_without_end():
    refused(model_of_functions([[0]]), '"f0" calls itself')
    refused(model_of_functions([[1], [0]]), '"f0" calls itself')
    refused(model_of_functions([[k + 1] for k in range(40)] + [[]]), "limit of 32")
    refused(model_of_functions([[k + 1] * 10 for k in range(20)] + [[]]), "limit of 500000 nodes")


@pytest.fixture
def save_external(tmp_path):
    """Saves a model in a folder of its own. Valid weights lie in that folder and just outside it."""
    folder = tmp_path / "model"
    (folder / "parts").mkdir(parents=True)
    (folder / "parts" / "weights.bin").write_bytes(b"abc" + WEIGHTS.tobytes())
    (tmp_path / "model-secret.bin").write_bytes(b"abc" + WEIGHTS.tobytes())

    def save(location="parts/weights.bin", offset=3, length=256):
        model = adder()
        tensor = model.graph.initializer[0]
        tensor.ClearField("raw_data")
        tensor.data_location = TensorProto.EXTERNAL
        for key, value in {"location": location, "offset": offset, "length": length}.items():
            tensor.external_data.add(key=key, value=str(value))
        (folder / "model.onnx").write_bytes(model.SerializeToString())
        return folder / "model.onnx"

    return save


def test_external_data_inside_the_folder_loads(save_external, tmp_path):
    (tmp_path / "model" / "link.bin").symlink_to("parts/weights.bin")
    for location in ("parts/weights.bin", "./parts/../parts/weights.bin", "link.bin"):
        np.testing.assert_array_equal(load(save_external(location)).run(None, ZEROS)[0], WEIGHTS)


def test_external_data_outside_the_folder_is_refused(save_external, tmp_path):
    secret = tmp_path / "model-secret.bin"
    (tmp_path / "model" / "link.bin").symlink_to(secret)
    (tmp_path / "model" / "up").symlink_to(tmp_path)
    escapes = ["../model-secret.bin", "parts/../../model-secret.bin", "../missing.bin", secret, "link.bin", ""]
    for location in [*escapes, "up/model-secret.bin", "parts/weights.bin\0"]:
        refused(save_external(location), "must lie inside the model's folder")


def test_external_data_may_lie_where_the_model_links_to(save_external, tmp_path):
    """A Hugging Face cache keeps each file under its hash, and links to it by name."""
    blobs, snapshot = tmp_path / "blobs", tmp_path / "snapshots" / "main"
    blobs.mkdir()
    snapshot.mkdir(parents=True)
    save_external("model.onnx_data").rename(blobs / "1a")
    (tmp_path / "model" / "parts" / "weights.bin").rename(blobs / "2b")
    model, data = snapshot / "model.onnx", snapshot / "model.onnx_data"
    model.symlink_to("../../blobs/1a")
    data.symlink_to("../../blobs/2b")
    for session in (load(model), pickle.loads(pickle.dumps(load(model)))):
        np.testing.assert_array_equal(session.run(None, ZEROS)[0], WEIGHTS)

    (snapshot / "copy.onnx").write_bytes(model.read_bytes())
    refused(snapshot / "copy.onnx", "must lie inside the model's folder")
    data.unlink()
    data.symlink_to("../../model-secret.bin")
    refused(model, "must lie inside the model's folder")


@pytest.mark.parametrize(
    ("entries", "message"),
    [
        ({"location": "missing.bin"}, "cannot read its external data"),
        ({"location": "parts"}, "cannot read the file"),
        ({"offset": 4}, "expected 256 bytes at offset 4"),
        ({"offset": -1}, "at offset -1"),
        ({"offset": 2**63 - 1}, "at offset 9223372036854775807"),
        ({"offset": "three"}, "expected a number"),
        ({"length": 252}, "external length is 252"),
    ],
)
def test_bad_external_entries_are_refused(save_external, entries, message):
    refused(save_external(**entries), message)


def test_a_model_given_as_bytes_reads_no_files(save_external, monkeypatch):
    path = save_external()
    monkeypatch.chdir(path.parent)
    refused(path.read_bytes(), "must be loaded from a path")


def test_overwriting_the_files_does_not_change_a_session(save_external, tmp_path):
    onnx.save(adder(), tmp_path / "whole.onnx")
    sessions = [load(tmp_path / "whole.onnx"), load(save_external())]
    for path in [*tmp_path.rglob("*.onnx"), *tmp_path.rglob("*.bin")]:
        path.write_bytes(b"")
    for session in sessions:
        np.testing.assert_array_equal(session.run(None, ZEROS)[0], WEIGHTS)


@pytest.mark.parametrize("padding", range(4))
def test_weights_load_and_pickle_at_any_alignment(padding):
    model = adder()
    model.producer_name = "p" * (padding + 1)
    session = load(model)
    for each in (session, pickle.loads(pickle.dumps(session))):
        np.testing.assert_array_equal(each.run(None, ZEROS)[0], WEIGHTS)


def test_names_stay_text(device):
    name = '*/ }\n#error "{0} %s\\'
    nodes = [node("Add", [name, name + "w"], [name + "y"], name=name)]
    model = make_model(nodes, {name: WEIGHTS}, [name + "y"], {name + "w": WEIGHTS})
    (result,) = recurra.InferenceSession(model, device=device).run(None, {name: WEIGHTS})
    np.testing.assert_array_equal(result, 2 * WEIGHTS)


@pytest.mark.parametrize("op_type", ["GatherElements", "GatherND", "ScatterElements", "ScatterND"])
def test_an_index_out_of_range_is_an_error_and_the_session_goes_on(op_type, device):
    def feeds(index):
        return {"x": WEIGHTS, "places": np.int64([[1], [index]] if op_type.endswith("ND") else [1, index])}

    updates = {"updates": np.float32([-1, -2])} if op_type.startswith("Scatter") else {}
    model = make_model([node(op_type, ["x", "places", *updates], ["y"])], feeds(0), ["y"], updates)
    session = recurra.InferenceSession(model, device=device)
    for index in (64, -65, 2**32, -(2**63)):
        with pytest.raises(recurra.Error, match=f"index {index} .* out of range"):
            session.run(None, feeds(index))
    np.testing.assert_array_equal(session.run(None, feeds(63))[0], run_onnxruntime(model, feeds(63))[0])


def test_one_error_lists_all_that_is_unsupported():
    branch = make_graph([node("RandomUniformLike", ["x"], ["noise"])], [], ["noise"])
    nodes = [
        node("Det", ["x"], ["a"]),
        node("Mys\ntery", ["a"], ["b"], domain="vendor"),
        node("Pad", ["b", "pads"], ["c"], mode="mirror"),
        node("Relu", ["c"], ["d"], slope=2.0),
        node("Cast", ["d"], ["e"], to=TensorProto.BFLOAT16),
        node("LSTM", ["e", "e", "e"], ["f"], activations=["Sigmoid", "Swirl", "Tanh"]),
        node("If", ["f"], ["y"], then_branch=branch, else_branch=branch),
    ]
    inputs = [declare("x"), helper.make_tensor_value_info("words", TensorProto.STRING, [1])]
    model = onnx.load_from_string(make_model(nodes, inputs, ["y"], {"pads": [0, 0]}))
    model.graph.initializer.append(numpy_helper.from_array(np.complex64([1]), "complex"))
    with pytest.raises(recurra.Error) as refusal:
        load(model)
    assert str(refusal.value).split("\n  ")[1:] == [
        'attribute activations = "Swirl" of LSTM',
        'attribute mode = "mirror" of Pad',
        "attribute slope of Relu",
        "attribute to = bfloat16 of Cast",
        "operator Det",
        "operator RandomUniformLike",
        "operator vendor.Mys?tery",
        "type complex64 (a stored tensor)",
        'type string (input "words")',
    ]


def test_free_text_that_is_not_utf8_stops_nothing():
    model = adder()
    model.producer_name = "caf?"
    model.metadata_props.add(key="note", value="caf?")
    metadata = load(model.SerializeToString().replace(b"caf?", b"caf\xe9")).get_modelmeta()
    assert metadata.producer_name[:3] == metadata.custom_metadata_map["note"][:3] == "caf"


def test_a_future_opset_is_refused():
    model = adder()
    model.opset_import[0].version = 99
    refused(model, "opset 99")


def test_an_error_in_a_run_names_the_node_and_its_inputs():
    session = load(make_model([node("MatMul", ["x", "x"], ["y"], name="square")], ["x"], ["y"]))
    with pytest.raises(recurra.Error, match=r'node "square" \(MatMul of float32\[2, 3\], float32\[2, 3\]\)'):
        session.run(None, {"x": np.ones((2, 3), np.float32)})
    assert session.run(None, {"x": np.ones((2, 2), np.float32)})[0].tolist() == [[2, 2], [2, 2]]
