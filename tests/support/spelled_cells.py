"""Cells as exporters spell them. Each function makes the weights, and returns `cell(x, state) -> state`."""

from support.spelling import concat, sigmoid, tanh


def two_products(g, inputs, outputs, width):
    w, r, bias = g.weight(inputs, width), g.weight(outputs, width), g.weight(width)
    return lambda x, h: x @ w + h @ r + bias


def two_gemms(g, inputs, outputs, width):
    w, r, bw, br = g.weight(width, inputs), g.weight(width, outputs), g.weight(width), g.weight(width)
    return lambda x, h: h.apply("Gemm", r, br, transB=1) + x.apply("Gemm", w, bw, transB=1)


def one_product(g, inputs, outputs, width):
    w, bias = g.weight(inputs + outputs, width), g.weight(width)
    return lambda x, h: concat([x, h]) @ w + bias


def state_first(g, inputs, outputs, width):
    w = g.weight(inputs + outputs, width)
    return lambda x, h: concat([h, x]) @ w


def scaled_products(g, inputs, outputs, width):
    w, r, scale, bias = g.weight(inputs, width), g.weight(outputs, width), g.weight(width), g.weight(width)
    return lambda x, h: bias - ((x @ w) * scale - (h @ r) / 2.0)


def weights_on_the_left(g, inputs, outputs, width):
    w, r, bias = g.weight(width, inputs), g.weight(width, outputs), g.weight(width, 1)
    return lambda x, h: (w @ x.apply("Transpose") + bias + r @ h.apply("Transpose")).apply("Transpose")


def input_in_parts(g, inputs, outputs, width):
    first, rest, r = g.weight(1, width), g.weight(inputs - 1, width), g.weight(outputs, width)
    return lambda x, h: x.slice(1, 1, inputs) @ rest + h @ r + tanh(x.slice(1, 0, 1)) @ first


def hard_sigmoid(x):
    return x.apply("HardSigmoid")


def relu6_sigmoid(x):
    return (x + 3.0).apply("Clip", 0.0, 6.0) / 6.0


def exponential_sigmoid(x):
    return 1.0 / ((-x).apply("Exp") + 1.0)


def relu(x):
    return x.apply("Relu")


def _gate_sums(g, sums, names, inputs, outputs, hidden, separate):
    if separate:
        parts = {name: sums(g, inputs, outputs, hidden) for name in names}
        return lambda x, h: {name: part(x, h) for name, part in parts.items()}
    whole = sums(g, inputs, outputs, len(names) * hidden)
    return lambda x, h: dict(zip(names, whole(x, h).split(len(names)), strict=True))


def lstm(g, inputs, hidden, sums=two_products, order="ifgo", gate=sigmoid, squash=tanh, extras=()):
    """Without "i" or "f" in `order`, that gate is one minus the other. A projection is to hidden - 1 units."""
    projection = g.weight(hidden, hidden - 1) if "projection" in extras else None
    gate_sums = _gate_sums(g, sums, order, inputs, hidden - bool(projection), hidden, "separate" in extras)
    peepholes = {name: g.weight(hidden) for name in "ifo" if "peepholes" in extras}

    def cell(x, state):
        h, c = state
        total = gate_sums(x, h)

        def opened(name):
            value = total[name] + c * peepholes[name] if peepholes else total[name]
            return gate(value + 1.0 if name == "f" and "forget_bias" in extras else value)

        admitted = opened("i") if "i" in order else 1.0 - opened("f")
        kept = opened("f") if "f" in order else 1.0 - admitted
        c = kept * c + squash(total["g"]) * admitted
        if "clip" in extras:
            c = c.apply("Clip", -0.3, 0.3)
        h = squash(c) * opened("o")
        return [h @ projection if projection else h, c]

    return cell


BLENDS = {
    "textbook": lambda z, n, h: (1.0 - z) * n + z * h,
    "difference": lambda z, n, h: n + z * (h - n),
    "negative_difference": lambda z, n, h: n - (n - h) * z,
    "weighs_candidate": lambda z, n, h: h * (-z + 1.0) + n * z,
    "expanded": lambda z, n, h: h - z * h + z * n,
}


def gru(g, inputs, hidden, blend="textbook", gate=sigmoid):
    """The reset gate scales the recurrent product, as in PyTorch and Keras."""
    w, r = g.weight(inputs, 3 * hidden), g.weight(hidden, 3 * hidden)
    bw, br = g.weight(3 * hidden), g.weight(3 * hidden)

    def cell(x, state):
        (xr, xz, xn), (hr, hz, hn) = (x @ w + bw).split(3), (state[0] @ r + br).split(3)
        return [BLENDS[blend](gate(xz + hz), tanh(xn + gate(hr + xr) * hn), state[0])]

    return cell


def gru_reset_first(g, inputs, hidden, sums=two_products, blend="textbook"):
    gate_sums, candidate_sum = _gate_sums(g, sums, "rz", inputs, hidden, hidden, False), sums(g, inputs, hidden, hidden)

    def cell(x, state):
        total = gate_sums(x, state[0])
        return [BLENDS[blend](sigmoid(total["z"]), tanh(candidate_sum(x, sigmoid(total["r"]) * state[0])), state[0])]

    return cell


def rnn(g, inputs, hidden, sums=two_products, squash=tanh):
    total = sums(g, inputs, hidden, hidden)
    return lambda x, state: [squash(total(x, state[0]))]


def one_step_operator(g, inputs, hidden):
    """ONNX's own LSTM, called for each step."""
    weights = g.weight(1, 4 * hidden, inputs), g.weight(1, 4 * hidden, hidden), g.weight(1, 8 * hidden)

    def cell(x, state):
        x, h, c = (value.apply("Unsqueeze", [0]) for value in (x, *state))
        return [value.at(0) for value in x.apply("LSTM", *weights, None, h, c, hidden_size=hidden, outputs=3)[1:]]

    return cell
