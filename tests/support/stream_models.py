"""Small models of one frame, one for each way in which state loops back."""

from dataclasses import dataclass

import numpy as np

from support.onnx_models import declare, make_graph, make_model, node, open_onnxruntime, uniform


@dataclass(frozen=True)
class FrameModel:
    """Its frame is the input "x". The state input NAME takes the output NAME_out."""

    data: bytes
    frame_shape: tuple[int, ...]
    zero_state: dict[str, np.ndarray]

    @property
    def state(self):
        return {f"{name}_out": name for name in self.zero_state}

    def random_frame(self, rng, *leading):
        return {"x": uniform(rng, *leading, *self.frame_shape)}

    def reference(self, count):
        return SeparateLoops(open_onnxruntime(self.data), self.state, self.zero_state, count)


class SeparateLoops:
    """What streams must equal: a loop of run() for each stream, with its state passed on by hand."""

    def __init__(self, session, state, zero_state, count, constants=None):
        self.session, self.pairs, self.zero_state, self.constants = session, state, zero_state, constants or {}
        self.names = [output.name for output in session.get_outputs()]
        self.states = [zero_state] * count

    def step(self, feeds, ids=None):
        results = []
        for row, stream in enumerate(range(len(self.states)) if ids is None else ids):
            frame = {name: np.asarray(value[row]) for name, value in feeds.items()}
            result = dict(zip(self.names, self.session.run(None, frame | self.states[stream] | self.constants)))
            self.states[stream] = {name: result.pop(output) for output, name in self.pairs.items()}
            results.append(result)
        return {name: np.stack([result[name] for result in results]) for name in results[0]}

    def reset(self, ids):
        for stream in ids:
            self.states[stream] = self.zero_state

    def get_state(self, ids):
        return {name: np.stack([self.states[stream][name] for stream in ids]) for name in self.zero_state}

    def set_state(self, saved, ids):
        for row, stream in enumerate(ids):
            self.states[stream] = {name: np.asarray(value[row]) for name, value in saved.items()}


def _model(nodes, frame_shape, state, weights, outputs=("y",), more_inputs=None):
    zeros = {name: np.zeros(shape, np.float32) if isinstance(shape, tuple) else shape for name, shape in state.items()}
    inputs = {"x": np.zeros(frame_shape, np.float32)} | (more_inputs or {}) | zeros
    declared = [*outputs, *(declare(f"{name}_out", value.dtype) for name, value in zeros.items())]
    numbers = {f"n{value}": np.array([value]) for value in range(6)} | {"half": np.float32(0.5)}
    return FrameModel(make_model(nodes, inputs, declared, numbers | weights), frame_shape, zeros)


def _cell_weights(name, gates, inputs, hidden, directions=1):
    rng = np.random.default_rng(len(name) + inputs)
    return {
        f"{name}_w": uniform(rng, directions, gates * hidden, inputs),
        f"{name}_r": uniform(rng, directions, gates * hidden, hidden, scale=0.5),
    }


def _gru(name, source, initial, outputs, hidden, **attributes):
    inputs = [source, f"{name}_w", f"{name}_r", "", "", initial]
    return node("GRU", inputs, outputs, hidden_size=hidden, linear_before_reset=1, **attributes)


def _dense(rows, columns):
    return uniform(np.random.default_rng(rows * columns), rows, columns)


def packed_stack(outputs=("y",)):
    """Two LSTM layers whose four states share one tensor, interleaved, between two products."""
    nodes = [node("MatMul", ["x", "first"], ["x0"])]
    for layer in range(2):
        nodes.append(node("Slice", ["s", f"n{layer}", f"n{layer + 1}", "n0"], [f"s{layer}"]))
        nodes.append(node("Split", [f"s{layer}"], [f"h4{layer}", f"c4{layer}"], axis=3))
        nodes += [node("Squeeze", [f"{part}4{layer}", "n3"], [f"{part}{layer}"]) for part in "hc"]
        inputs = [f"x{layer}", f"l{layer}_w", f"l{layer}_r", "", "", f"h{layer}", f"c{layer}"]
        nodes.append(node("LSTM", inputs, [f"y{layer}", f"hn{layer}", f"cn{layer}"], hidden_size=5))
        nodes.append(node("Squeeze", [f"y{layer}", "n1"], [f"x{layer + 1}"]))
        nodes += [node("Unsqueeze", [f"{part}n{layer}", "n3"], [f"{part}u{layer}"]) for part in "hc"]
        nodes.append(node("Concat", [f"hu{layer}", f"cu{layer}"], [f"sn{layer}"], axis=3))
    nodes += [node("Concat", ["sn0", "sn1"], ["s_out"], axis=0), node("MatMul", ["hn1", "last"], ["y"])]
    weights = (
        _cell_weights("l0", 4, 4, 5) | _cell_weights("l1", 4, 5, 5) | {"first": _dense(6, 4), "last": _dense(5, 3)}
    )
    return _model(nodes, (1, 1, 6), {"s": (2, 1, 5, 2)}, weights, outputs)


def exposed_cell_state():
    """The same, with an inner layer's c as an output of every frame."""
    return packed_stack(outputs=("y", "cn0"))


def several_steps():
    """A frame of three steps for a batch of two, then a bidirectional layer that starts afresh each frame."""
    nodes = [
        _gru("g", "x", "h", ["ys", "h_out"], 4),
        node("Squeeze", ["ys", "n1"], ["sequence"]),
        _gru("both", "sequence", "", ["y"], 3, direction="bidirectional"),
    ]
    weights = _cell_weights("g", 3, 5, 4) | _cell_weights("both", 3, 4, 3, directions=2)
    return _model(nodes, (3, 2, 5), {"h": (1, 2, 4)}, weights)


def convolution_cache():
    """A dilated causal convolution over cached frames, a GRU, and a second cache of what that gives."""
    nodes = [
        node("Concat", ["cache", "x"], ["window"], axis=2),
        node("Slice", ["window", "n1", "n5", "n2"], ["cache_out"]),
        node("Conv", ["window", "kernel"], ["filtered"], dilations=[2]),
        node("Transpose", ["filtered"], ["features"], perm=[2, 0, 1]),
        _gru("g", "features", "h", ["", "h_out"], 4),
        node("Concat", ["recent", "h_out"], ["three"], axis=0),
        node("Slice", ["three", "n1", "n3", "n0"], ["recent_out"]),
        node("ReduceMean", ["three"], ["y"], axes=[0]),
    ]
    weights = _cell_weights("g", 3, 2, 4) | {"kernel": uniform(np.random.default_rng(0), 2, 3, 3)}
    return _model(nodes, (1, 3, 1), {"cache": (1, 3, 4), "h": (1, 1, 4), "recent": (2, 1, 4)}, weights)


def sample_buffer():
    """Seven samples that shift by three."""
    nodes = [
        node("Concat", ["samples", "x"], ["all"], axis=1),
        node("Slice", ["all", "n3", "end", "n1"], ["samples_out"]),
        node("MatMul", ["samples", "filter"], ["y"]),
    ]
    return _model(nodes, (1, 3), {"samples": (1, 7)}, {"filter": _dense(7, 2), "end": np.array([10])})


def running_mean():
    """A loop that is no known cell, between work that is the same for every frame."""
    nodes = [
        node("MatMul", ["x", "first"], ["level"]),
        node("Add", ["mean", "level"], ["sum"]),
        node("Mul", ["sum", "half"], ["mean_out"]),
        node("Sub", ["level", "mean"], ["change"]),
        node("Softmax", ["change"], ["y"]),
    ]
    return _model(nodes, (2, 3), {"mean": (2, 4)}, {"first": _dense(3, 4)})


def feedback():
    """A GRU whose input depends on its own state, as a decoder's with attention does."""
    nodes = [
        node("MatMul", ["h", "x"], ["context"]),
        _gru("g", "context", "h", ["", "h_out"], 4),
        node("Tanh", ["h_out"], ["y"]),
    ]
    return _model(nodes, (1, 4, 3), {"h": (1, 1, 4)}, _cell_weights("g", 3, 3, 4))


def circling_state():
    """Elements that go round between two states for ever, and one that is held twice."""
    nodes = [
        node("Identity", ["b"], ["a_out"]),
        node("Identity", ["a"], ["b_out"]),
        node("Concat", ["x", "x"], ["twice_out"], axis=0),
        node("Concat", ["a", "twice"], ["y"], axis=0),
    ]
    return _model(nodes, (2,), {"a": (3,), "b": (3,), "twice": (4,)}, {})


def cell_beside_fixed_state():
    """A GRU, and a speaker's embedding that each frame hands on unchanged."""
    nodes = [
        node("Add", ["x", "speaker"], ["features"]),
        _gru("g", "features", "h", ["y", "h_out"], 4),
        node("Identity", ["speaker"], ["speaker_out"]),
    ]
    return _model(nodes, (1, 1, 3), {"h": (1, 1, 4), "speaker": (3,)}, _cell_weights("g", 3, 3, 4))


def ring_buffer():
    """An int64 counter that says where each frame is stored."""
    nodes = [
        node("Mod", ["count", "n3"], ["position"]),
        node("Unsqueeze", ["position", "n0"], ["index"]),
        node("ScatterND", ["ring", "index", "x"], ["ring_out"]),
        node("Add", ["count", "n1"], ["count_out"]),
        node("MatMul", ["mix", "ring_out"], ["y"]),
    ]
    return _model(nodes, (1, 2), {"ring": (3, 2), "count": np.zeros(1, np.int64)}, {"mix": _dense(2, 3)})


def _branch(condition):
    rise = make_graph([node("Add", ["level", "x"], ["risen"])], [], ["risen"])
    fall = make_graph([node("Mul", ["level", "half"], ["fallen"])], [], ["fallen"])
    return [
        node("If", [condition], ["level_out"], then_branch=rise, else_branch=fall),
        node("Neg", ["level_out"], ["y"]),
    ]


def branch_on_state():
    nodes = [node("ReduceMax", ["level"], ["peak"], keepdims=0), node("Less", ["peak", "half"], ["is_low"])]
    return _model(nodes + _branch("is_low"), (3,), {"level": (3,)}, {})


def branch_on_feed():
    """It also takes an int64 "mode"."""
    nodes = [node("Equal", ["mode", "n1"], ["rises"]), *_branch("rises")]
    return _model(nodes, (3,), {"level": (3,)}, {}, more_inputs={"mode": np.zeros(1, np.int64)})


def lookup():
    """It also takes an int64 "token", from 0 to 3."""
    nodes = [
        node("Gather", ["table", "token"], ["row"]),
        node("Sum", ["total", "row", "x"], ["total_out"]),
        node("Neg", ["total_out"], ["y"]),
    ]
    return _model(
        nodes, (1, 3), {"total": (1, 3)}, {"table": _dense(4, 3)}, more_inputs={"token": np.zeros(1, np.int64)}
    )


def stateless():
    return _model([node("MatMul", ["x", "first"], ["y"])], (2, 3), {}, {"first": _dense(3, 4)})


class _RandomWiring:
    """Values are [1, 1, width]. Each state takes slices of any of them, so shifts, loops and copies arise by chance."""

    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)
        self.nodes, self.weights = [], {}
        self.state = {f"s{index}": (1, 1, int(self.rng.integers(2, 9))) for index in range(self.rng.integers(1, 4))}
        self.widths = {"x": 3} | {name: shape[2] for name, shape in self.state.items()}
        self.fixed = {}  # State that starts with a cell's own output.

    def add(self, operator, inputs, width, **attributes):
        name = f"v{len(self.nodes)}"
        self.nodes.append(node(operator, inputs, [name], **attributes))
        self.widths[name] = width
        return name

    def constant(self, value):
        self.weights[f"w{len(self.weights)}"] = np.asarray(value)
        return f"w{len(self.weights) - 1}"

    def cut(self, name, start, width):
        return self.add("Slice", [name, self.constant([start]), self.constant([start + width]), "n2"], width)

    def gather(self, width, pieces=()):
        pieces = list(pieces)
        while (left := width - sum(self.widths[piece] for piece in pieces)) > 0:
            name = str(self.rng.choice(list(self.widths)))
            size = int(self.rng.integers(1, min(left, self.widths[name]) + 1))
            pieces.append(self.cut(name, self.rng.integers(self.widths[name] - size + 1), size))
        return self.add("Concat", pieces, width, axis=2)

    def add_cell(self, state):
        name, hidden = f"g{len(self.nodes)}", int(self.rng.integers(1, self.widths[state] + 1))
        self.weights |= _cell_weights(name, 3, 2, hidden)
        self.nodes.append(_gru(name, self.gather(2), self.cut(state, 0, hidden), ["", name], hidden))
        self.widths[name], self.fixed[state] = hidden, [name]

    def model(self):
        for choice in self.rng.integers(0, 3, self.rng.integers(1, 6)):
            if choice == 0:
                self.add_cell(str(self.rng.choice(list(self.state))))
            else:
                self.add("Tanh", [self.add("MatMul", [self.gather(3), self.constant(_dense(3, 4))], 4)], 4)
        for state, (_, _, width) in self.state.items():
            shift = int(self.rng.integers(1, width))
            start = self.fixed.get(state, [self.cut(state, shift, width - shift)] if self.rng.random() < 0.6 else [])
            self.nodes.append(node("Identity", [self.gather(width, start)], [f"{state}_out"]))
        self.nodes.append(node("Identity", [self.gather(6)], ["y"]))
        return _model(self.nodes, (1, 1, 3), self.state, self.weights)


def randomly_wired(seed):
    return _RandomWiring(seed).model()


KINDS = (
    packed_stack,
    exposed_cell_state,
    several_steps,
    convolution_cache,
    sample_buffer,
    running_mean,
    feedback,
    circling_state,
    cell_beside_fixed_state,
    ring_buffer,
    branch_on_state,
    stateless,
)
