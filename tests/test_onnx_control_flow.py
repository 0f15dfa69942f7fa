"""If, Loop, Scan, sequences and local functions, against ONNX Runtime."""

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper
from support.compare import assert_all_close
from support.onnx_models import declare, make_graph, make_model, node, run_onnxruntime, uniform

import recurra

TRIP = declare("trip", np.int64, [])
GOING = declare("going", bool, [])
NEXT = declare("next", bool, [])


def check(model, *feeds, device="cpu"):
    """One session serves all the feeds, so that a plan that is wrongly reused shows."""
    session = recurra.InferenceSession(model, device=device)
    for each in feeds:
        assert_all_close(session.run(None, each), run_onnxruntime(model, each))
    return session


def vectors(*rows):
    return [{"x": np.array(row, np.float32)} for row in rows]


def branch_on_sum(then_nodes, else_nodes, weights=None):
    nodes = [
        node("ReduceSum", ["x"], ["sum"], keepdims=0),
        node("Greater", ["sum", "zero"], ["positive"]),
        node(
            "If",
            ["positive"],
            ["y"],
            then_branch=make_graph(then_nodes, [], ["a"]),
            else_branch=make_graph(else_nodes, [], ["b"]),
        ),
    ]
    return make_model(nodes, ["x"], ["y"], {"zero": np.float32(0), **(weights or {})})


def test_a_branch_on_float_data_stays_on_the_device(device):
    model = branch_on_sum([node("Sqrt", ["x"], ["a"])], [node("Neg", ["x"], ["b"])])
    session = check(model, *vectors([1, 4], [-1, -4], [9, 0]), device=device)
    assert session.cache_report().plans == 1


def test_branches_of_different_shapes_are_chosen_on_the_host(device):
    model = branch_on_sum([node("Concat", ["x", "x"], ["a"], axis=0)], [node("Neg", ["x"], ["b"])])
    check(model, *vectors([1, 4], [-1, -4], [9, 0]), device=device)


def test_a_bad_index_in_the_branch_not_taken_is_no_error(device):
    lookup = [node("Cast", ["x"], ["places"], to=TensorProto.INT64), node("Gather", ["table", "places"], ["a"])]
    model = branch_on_sum(lookup, [node("Neg", ["x"], ["b"])], {"table": np.float32([5, 6, 7])})
    session = check(model, *vectors([1, 2], [-100, 2], [0, 1]), device=device)
    with pytest.raises(recurra.Error):
        session.run(None, *vectors([100, 2]))


def test_a_wrong_shape_in_the_branch_not_taken_is_no_error():
    model = branch_on_sum([node("Reshape", ["x", "three"], ["a"])], [node("Neg", ["x"], ["b"])], {"three": [3]})
    session = check(model, *vectors([-1, -2]))
    with pytest.raises(recurra.Error, match="Reshape"):
        session.run(None, *vectors([1, 2]))


def doubling_loop(limit=""):
    """Doubles x until its sum reaches 100, and gathers each result."""
    steps = [
        node("Add", ["value", "value"], ["doubled"]),
        node("ReduceSum", ["doubled"], ["sum"], keepdims=0),
        node("Less", ["sum", "hundred"], ["next"]),
        node("Identity", ["doubled"], ["gathered"]),
    ]
    body = make_graph(steps, [TRIP, GOING, "value"], [NEXT, "doubled", declare("gathered", shape=[2])])
    nodes = [
        node("ReduceSum", ["x"], ["first_sum"], keepdims=0),
        node("Less", ["first_sum", "hundred"], ["first"]),
        node("Loop", [limit, "first", "x"], ["y", "all"], body=body),
    ]
    return make_model(nodes, ["x"], ["y", "all"], {"hundred": np.float32(100), "five": 5})


@pytest.mark.parametrize("limit", ["", "five"])
def test_a_loop_may_end_on_any_trip(limit):
    check(doubling_loop(limit), *vectors(*([101 / 2**trips, 0] for trips in [*range(15), 3, 0, 40])))


def test_a_loop_on_data_runs_on_a_gpu(gpu_device):
    check(doubling_loop(), *vectors([30, 0], [1, 1], [29, 0]), device=gpu_device)


def test_calls_that_end_on_the_same_trip_share_a_plan():
    assert check(doubling_loop(), *vectors([1, 1], [1.1, 1], [0, 1.9])).cache_report().plans == 1


@pytest.mark.parametrize("index", ["trip", "place"])
def test_trips_past_the_end_cannot_fail(index):
    steps = [
        node("Gather", ["x", index], ["item"]),
        node("Greater", ["item", "zero"], ["next"]),
        node("Add", ["place", "one"], ["following"]),
    ]
    counters = [declare(name, np.int64, []) for name in ("place", "following", "start", "end")]
    body = make_graph(steps, [TRIP, GOING, counters[0]], [NEXT, counters[1], "item"])
    nodes = [node("Loop", ["", "yes", "start"], ["end", "y"], body=body)]
    model = make_model(nodes, ["x", counters[2]], [counters[3], "y"], {"zero": np.float32(0), "one": 1, "yes": True})
    feeds = [{**each, "start": np.array(0)} for each in vectors([1, 2, 0], [0, 1, 1], [1, 0, 1], [1, 1, 1])]
    session = check(model, *feeds[:-1])
    with pytest.raises(recurra.Error):
        session.run(None, feeds[-1])


def test_a_bad_index_that_only_the_condition_sees_is_an_error():
    steps = [
        node("Cast", ["value"], ["place"], to=TensorProto.INT64),
        node("Gather", ["verdicts", "place"], ["next"]),
        node("Add", ["value", "one"], ["raised"]),
    ]
    body = make_graph(steps, [TRIP, GOING, "value"], [NEXT, "raised"])
    weights = {"verdicts": [True, False, True], "one": np.float32(1), "yes": True, "nine": 9}
    session = check(
        make_model([node("Loop", ["nine", "yes", "x"], ["y"], body=body)], ["x"], ["y"], weights), *vectors(0, 1)
    )
    with pytest.raises(recurra.Error):
        session.run(None, *vectors(2))


def test_shapes_in_a_loop_may_depend_on_data():
    steps = [
        node("Sub", ["value", "one"], ["lowered"]),
        node("Greater", ["lowered", "one"], ["kept"]),
        node("Compress", ["lowered", "kept"], ["survivors"]),
        node("Gather", ["survivors", "first"], ["leader"]),
        node("Greater", ["leader", "three"], ["next"]),
    ]
    body = make_graph(steps, [TRIP, GOING, "value"], [NEXT, "survivors"])
    weights = {"one": np.float32(1), "three": np.float32(3), "first": 0, "yes": True}
    model = make_model([node("Loop", ["", "yes", "x"], ["y"], body=body)], ["x"], ["y"], weights)
    check(model, *vectors([9, 4, 6], [3, 4, 6], [9, 9, 2], [9, 4, 6]))


def counted_loop(body_nodes, result, inputs=("x",)):
    body = make_graph([node("Identity", ["going"], ["next"]), *body_nodes], [TRIP, GOING, "value"], [NEXT, result])
    return node("Loop", ["count", "", *inputs], [result + "_last"], body=body)


def test_a_trip_count_may_be_an_input():
    model = make_model(
        [counted_loop([node("Cos", ["value"], ["y"])], "y")], ["x", declare("count", np.int64, [])], ["y_last"]
    )
    check(model, *({"x": np.float32([1, 2]), "count": np.array(count)} for count in (3, 0, -1, 50, 3)))


def test_a_body_may_take_the_trip_as_a_vector():
    steps = [node("Identity", ["going"], ["next"]), node("Gather", ["x", "trip"], ["item"])]
    inputs = [declare("trip", np.int64, [1]), declare("going", bool, [1])]
    body = make_graph(steps, inputs, [declare("next", bool, [1]), "item"])
    model = make_model([node("Loop", ["count", "yes"], ["y"], body=body)], ["x"], ["y"], {"count": [2], "yes": [True]})
    check(model, *vectors([4, 5, 6]))


def test_trips_have_a_limit():
    model = make_model([counted_loop([node("Identity", ["value"], ["y"])], "y")], ["x"], ["y_last"], {"count": 2**62})
    with pytest.raises(recurra.Error, match="limit of 100000 trips"):
        recurra.InferenceSession(model, device="cpu").run(None, *vectors([1]))


def test_nested_loops_have_a_limit_together():
    outer = counted_loop([counted_loop([node("Identity", ["value"], ["y"])], "y", ["value"])], "y_last")
    model = make_model([outer], ["x"], ["y_last_last"], {"count": 50_000})
    with pytest.raises(recurra.Error, match="limit of 2000000 operators"):
        recurra.InferenceSession(model, device="cpu").run(None, *vectors([1]))


def test_a_loop_builds_a_sequence(device):
    def sequence(name):
        return helper.make_tensor_sequence_value_info(name, TensorProto.FLOAT, None)

    steps = [
        node("Identity", ["going"], ["next"]),
        node("SequenceAt", ["rows", "trip"], ["row"]),
        node("Tanh", ["row"], ["squashed"]),
        node("SequenceInsert", ["list", "squashed"], ["longer"]),
    ]
    body = make_graph(steps, [TRIP, GOING, sequence("list")], [NEXT, sequence("longer")])
    nodes = [
        node("SplitToSequence", ["x"], ["rows"], keepdims=0),
        node("SequenceLength", ["rows"], ["count"]),
        node("SequenceEmpty", [], ["empty"]),
        node("Loop", ["count", "", "empty"], ["all"], body=body),
        node("ConcatFromSequence", ["all"], ["y"], axis=1, new_axis=1),
    ]
    rng = np.random.default_rng(0)
    check(make_model(nodes, ["x"], ["y"]), {"x": uniform(rng, 4, 3)}, {"x": uniform(rng, 1, 3)}, device=device)


def test_sequences_are_values():
    negate = make_graph([node("Neg", ["each"], ["negated"])], ["each"], ["negated"])
    nodes = [
        node("SplitToSequence", ["x", "two"], ["pieces"]),
        node("Exp", ["x"], ["other"]),
        node("SequenceInsert", ["pieces", "x"], ["a"]),
        node("SequenceInsert", ["pieces", "other"], ["b"]),
        node("SequenceInsert", ["a", "other", "minus_two"], ["c"]),
        node("SequenceErase", ["b", "minus_two"], ["d"]),
        node("SequenceMap", ["d"], ["e"], body=negate),
        *(node("ConcatFromSequence", [name], [f"y{name}"], axis=0) for name in "abcde"),
    ]
    model = make_model(nodes, ["x"], [f"y{name}" for name in "abcde"], {"two": 2, "minus_two": -2})
    check(model, *vectors([1, 2, 3, 4, 5]))


@pytest.mark.parametrize("backward", [0, 1])
def test_scan_follows_its_axes_and_directions(backward, device):
    body = make_graph(
        [node("Add", ["total", "item"], ["sum"]), node("Sin", ["sum"], ["wave"])], ["total", "item"], ["sum", "wave"]
    )
    directions = {"scan_input_directions": [backward], "scan_output_directions": [1 - backward]}
    axes = {"scan_input_axes": [1], "scan_output_axes": [-1]}
    nodes = [node("Scan", ["start", "x"], ["end", "y"], body=body, num_scan_inputs=1, **directions, **axes)]
    rng = np.random.default_rng(0)
    feeds = {"start": uniform(rng, 2, 3), "x": uniform(rng, 2, 5, 3)}
    check(make_model(nodes, feeds, ["end", "y"]), feeds, device=device)


def test_the_first_scan_has_a_batch_and_lengths():
    total, item, *outputs = (declare(name, shape=[3]) for name in ("total", "item", "sum", "wave"))
    body = make_graph([node("Add", ["total", "item"], ["sum"]), node("Sin", ["sum"], ["wave"])], [total, item], outputs)
    nodes = [node("Scan", ["lengths", "start", "x"], ["end", "y"], body=body, num_scan_inputs=1, directions=[1])]
    rng = np.random.default_rng(0)
    feeds = {"lengths": np.int64([4, 2]), "start": uniform(rng, 2, 3), "x": uniform(rng, 2, 4, 3)}
    check(make_model(nodes, feeds, ["end", "y"], opset=8), feeds)


def test_local_functions_take_attributes_defaults_and_optional_inputs():
    def referring(op_node, name, reference):
        op_node.attribute.add(name=name, ref_attr_name=reference, type=onnx.AttributeProto.FLOAT)
        return op_node

    opsets = [helper.make_opsetid("", 18), helper.make_opsetid("local", 1)]
    leak = [referring(node("LeakyRelu", ["a"], ["t"]), "alpha", "slope"), node("Clip", ["t", "", "top"], ["b"])]
    twice = [
        referring(node("Leak", ["a", "top"], ["t"], domain="local"), "slope", "first"),
        node("Leak", ["t"], ["b"], domain="local"),
    ]
    default = [helper.make_attribute("slope", 0.5)]
    functions = [
        helper.make_function("local", "Leak", ["a", "top"], ["b"], leak, opsets, attribute_protos=default),
        helper.make_function("local", "Twice", ["a", "top"], ["b"], twice, opsets, attributes=["first"]),
    ]
    call = node("Twice", ["x", "top"], ["y"], domain="local", first=0.25)
    graph = make_graph([call], ["x"], ["y"], {"top": np.float32(3)})
    model = helper.make_model(graph, opset_imports=opsets, functions=functions, ir_version=9).SerializeToString()
    assert recurra.InferenceSession(model, device="cpu").run(None, *vectors([-8, 1, 5]))[0].tolist() == [-1, 1, 3]
