"""ONNX's LSTM, GRU and RNN in float64, from the specification. Where that is silent, as ONNX Runtime."""

import numpy as np


def sigmoid(x):
    return 0.5 + 0.5 * np.tanh(0.5 * x)


# Each name gives a function of x, alpha and beta, and the defaults of the parameters that it takes.
ACTIVATIONS = {
    "Sigmoid": (sigmoid, ()),
    "Tanh": (np.tanh, ()),
    "Relu": (lambda x: np.maximum(x, 0), ()),
    "Affine": (lambda x, alpha, beta: alpha * x + beta, (1.0, 0.0)),
    "LeakyRelu": (lambda x, alpha: np.where(x < 0, alpha * x, x), (0.01,)),
    "ThresholdedRelu": (lambda x, alpha: np.where(x > alpha, x, 0), (1.0,)),
    "ScaledTanh": (lambda x, alpha, beta: alpha * np.tanh(beta * x), (1.0, 1.0)),
    "HardSigmoid": (lambda x, alpha, beta: np.clip(alpha * x + beta, 0, 1), (0.2, 0.5)),
    "Elu": (lambda x, alpha: np.where(x < 0, alpha * np.expm1(np.minimum(x, 0)), x), (1.0,)),
    "Softsign": (lambda x: x / (1 + np.abs(x)), ()),
    "Softplus": (lambda x: np.logaddexp(x, 0), ()),
}
DEFAULT_ACTIVATIONS = {"LSTM": ("Sigmoid", "Tanh", "Tanh"), "GRU": ("Sigmoid", "Tanh"), "RNN": ("Tanh",)}
GATE_COUNTS = {"LSTM": 4, "GRU": 3, "RNN": 1}


def _bind_activations(names, alphas, betas):
    """Only the functions that take an alpha or a beta consume one."""
    supplies = iter(alphas), iter(betas)

    def bind(function, defaults):
        parameters = [next(supply, default) for supply, default in zip(supplies, defaults, strict=False)]
        return lambda x: function(x, *parameters)

    return [bind(*ACTIVATIONS[name]) for name in names]


class _Direction:
    """Each step method takes W x + Wb, h and c, and gives the next h and c."""

    def __init__(self, recurrent, bias, peepholes, activations, attributes):
        self.recurrent, self.bias, self.peepholes = recurrent, bias, peepholes
        self.activations, self.attributes = activations, attributes

    def activate(self, index, total):
        limit = self.attributes.get("clip", np.inf)
        return self.activations[index](np.clip(total, -limit, limit))

    def rnn(self, projected, h, c):
        return self.activate(0, projected + h @ self.recurrent.T + self.bias), c

    def lstm(self, projected, h, c):
        admit, emit, keep, candidate = np.split(projected + h @ self.recurrent.T + self.bias, 4, axis=1)
        admit_peephole, emit_peephole, keep_peephole = np.split(self.peepholes, 3)
        admit = self.activate(0, admit + admit_peephole * c)
        keep = 1 - admit if self.attributes.get("input_forget") else self.activate(0, keep + keep_peephole * c)
        c = keep * c + admit * self.activate(1, candidate)
        return self.activate(0, emit + emit_peephole * c) * self.activations[2](c), c

    def gru(self, projected, h, c):
        edge = 2 * h.shape[1]
        gates = projected[:, :edge] + h @ self.recurrent[:edge].T + self.bias[:edge]
        update, reset = np.split(self.activate(0, gates), 2, axis=1)
        if self.attributes.get("linear_before_reset"):
            remembered = reset * (h @ self.recurrent[edge:].T + self.bias[edge:])
        else:
            remembered = (reset * h) @ self.recurrent[edge:].T + self.bias[edge:]
        return (1 - update) * self.activate(1, projected[:, edge:] + remembered) + update * h, c


def _run_direction(step, projected, lengths, h, c, reverse):
    y = np.zeros((len(projected), *h.shape))
    for time in range(len(projected))[:: -1 if reverse else 1]:
        live = (time < lengths)[:, None]
        new_h, new_c = step(projected[time], h, c)
        h, c, y[time] = np.where(live, new_h, h), np.where(live, new_c, c), np.where(live, new_h, 0)
    ran = (lengths > 0)[:, None]
    return y, np.where(ran, h, 0), np.where(ran, c, 0)


def recurrent_layer(cell, x, w, r, b=None, lengths=None, h=None, c=None, p=None, **attributes):
    """Takes the operator's inputs and attributes. Gives Y, Y_h and, for an LSTM, Y_c."""
    batch_major = attributes.get("layout", 0) == 1
    directions, rows, hidden = r.shape

    def time_major(value):
        return np.swapaxes(value, 0, 1) if batch_major and value is not None else value

    def widened(value, *shape):
        return np.zeros(shape) if value is None else value.astype(np.float64)

    x, w, r = widened(time_major(x)), widened(w), widened(r)
    steps, batch, width = x.shape
    b, p = widened(b, directions, 2 * rows), widened(p, directions, 3 * hidden)
    h, c = (widened(time_major(state), directions, batch, hidden) for state in (h, c))
    lengths = np.full(batch, steps) if lengths is None else lengths
    activations = _bind_activations(
        attributes.get("activations", DEFAULT_ACTIVATIONS[cell] * directions),
        attributes.get("activation_alpha", ()),
        attributes.get("activation_beta", ()),
    )
    results = []
    for d in range(directions):
        own_activations = activations[d * len(DEFAULT_ACTIVATIONS[cell]) :]
        step = getattr(_Direction(r[d], b[d, rows:], p[d], own_activations, attributes), cell.lower())
        projected = (x.reshape(-1, width) @ w[d].T + b[d, :rows]).reshape(steps, batch, rows)
        reverse = d == 1 or attributes.get("direction") == "reverse"
        results.append(_run_direction(step, projected, lengths, h[d], c[d], reverse))
    y, h, c = (np.stack(parts) for parts in zip(*results, strict=True))
    y = y.transpose((2, 1, 0, 3) if batch_major else (1, 0, 2, 3))
    return [y, time_major(h), time_major(c)][: 3 if cell == "LSTM" else 2]
