"""PyTorch modules that cover the ways in which recurrent models are written."""

from dataclasses import dataclass

import torch
from torch import nn
from torch.jit._script import script  # No longer public, but the files that it made are still in use.
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

WIDTH, HIDDEN = 6, 10


class WithState(nn.Module):
    """A stack whose state goes in and out, as a streaming model's does."""

    def __init__(self, layer):
        super().__init__()
        self.layer = layer

    def forward(self, x, h, c):
        y, (h, c) = self.layer(x, (h, c))
        return y, h, c


class ScriptableLstmCell(nn.Module):
    """The exporter rejects nn.LSTMCell inside a scripted loop, so users spell the cell out."""

    def __init__(self, width, hidden):
        super().__init__()
        self.input = nn.Linear(width, 4 * hidden)
        self.recurrent = nn.Linear(hidden, 4 * hidden)

    def forward(self, x, state: tuple[torch.Tensor, torch.Tensor]):
        admit, keep, candidate, show = (self.input(x) + self.recurrent(state[0])).chunk(4, 1)
        c = keep.sigmoid() * state[1] + admit.sigmoid() * candidate.tanh()
        return show.sigmoid() * c.tanh(), c


class CellLoop(nn.Module):
    def __init__(self, make_cell):
        super().__init__()
        self.hidden = HIDDEN
        self.cell = make_cell(WIDTH, HIDDEN)

    def forward(self, x):
        h = torch.zeros(x.size(1), self.hidden)
        c = torch.zeros_like(h)
        outputs = []
        for step in range(x.size(0)):
            h, c = self.cell(x[step], (h, c))
            outputs.append(h)
        return torch.stack(outputs), c


class GreedyDecoder(nn.Module):
    """Feeds each chosen token back, until the data says stop."""

    def __init__(self):
        super().__init__()
        self.embedding = nn.Embedding(7, WIDTH)
        self.cell = ScriptableLstmCell(WIDTH, HIDDEN)
        self.head = nn.Linear(HIDDEN, 7)

    def forward(self, h):
        c = h
        token = torch.zeros(1, dtype=torch.long)
        doubt = torch.zeros(1)
        tokens = []
        while bool(doubt < 9):
            h, c = self.cell(self.embedding(token), (h, c))
            best, token = self.head(h).log_softmax(-1).max(-1)
            doubt = doubt - best
            tokens.append(token)
        return torch.cat(tokens), h


class Packed(nn.Module):
    def __init__(self, is_sorted):
        super().__init__()
        self.lstm = nn.LSTM(WIDTH, HIDDEN, 2, batch_first=True, bidirectional=True)
        self.is_sorted = is_sorted

    def forward(self, x, lengths):
        y, (h, _) = self.lstm(pack_padded_sequence(x, lengths, batch_first=True, enforce_sorted=self.is_sorted))
        return pad_packed_sequence(y, batch_first=True)[0], h


class Crnn(nn.Module):
    def __init__(self):
        super().__init__()
        self.features = nn.Sequential(
            *(nn.Conv2d(1, 4, 3, padding=1), nn.BatchNorm2d(4), nn.ReLU(), nn.MaxPool2d(2)),
            *(nn.Conv2d(4, 8, 3, padding=1, groups=2), nn.PReLU(8), nn.MaxPool2d((2, 2), (2, 1), (0, 1))),
        )
        self.lstm = nn.LSTM(16, HIDDEN, 2, bidirectional=True)
        self.head = nn.Linear(2 * HIDDEN, 11)

    def forward(self, image):
        columns = self.features(image).flatten(1, 2).permute(2, 0, 1)
        return self.head(self.lstm(columns)[0]).log_softmax(-1)


class Denoiser(nn.Module):
    """A spectrogram, a GRU, attention and a transposed convolution."""

    def __init__(self):
        super().__init__()
        self.norm = nn.LayerNorm(9)
        self.gru = nn.GRU(9, HIDDEN, batch_first=True)
        self.attention = nn.MultiheadAttention(HIDDEN, 2, batch_first=True)
        self.synthesis = nn.Sequential(nn.GroupNorm(2, HIDDEN), nn.GELU(), nn.ConvTranspose1d(HIDDEN, 1, 16, 8))
        self.register_buffer("window", torch.hann_window(16))

    def forward(self, audio):
        spectrum = torch.stft(audio, 16, 8, window=self.window, return_complex=False)
        frames = self.gru(self.norm(spectrum.square().sum(-1).log1p().transpose(1, 2)))[0]
        return self.synthesis(self.attention(frames, frames, frames)[0].transpose(1, 2))


@dataclass
class Case:
    module: nn.Module
    inputs: tuple  # What is exported.
    other_inputs: tuple | None = None  # Other sizes or values, for the TorchScript export.
    program: torch.export.ExportedProgram | None = None  # Exported in place of the module.


def _decomposed(module, *inputs):
    """Neither exporter writes a valid LSTM node for proj_size, so users export its steps as primitives."""
    return Case(module, inputs, program=torch.export.export(module.eval(), inputs).run_decompositions())


def _sequences(module):
    return Case(module, (torch.randn(5, 3, WIDTH),), (torch.randn(8, 2, WIDTH),))


def _packed(is_sorted, lengths, other_lengths):
    inputs = [(torch.randn(len(each), max(each), WIDTH), torch.tensor(each)) for each in (lengths, other_lengths)]
    return Case(Packed(is_sorted), *inputs)


def _states():
    return torch.randn(1, 3, WIDTH), torch.randn(2, 3, HIDDEN), torch.randn(2, 3, HIDDEN)


CASES = {
    "lstm": lambda: _sequences(nn.LSTM(WIDTH, HIDDEN)),
    "lstm_stack": lambda: _sequences(nn.LSTM(WIDTH, HIDDEN, 3, bidirectional=True, batch_first=True, bias=False)),
    "lstm_state": lambda: Case(WithState(nn.LSTM(WIDTH, HIDDEN, 2)), _states()),
    "lstm_projection": lambda: _decomposed(
        nn.LSTM(WIDTH, HIDDEN, 2, proj_size=4, bidirectional=True), torch.randn(5, 3, WIDTH)
    ),
    "gru": lambda: _sequences(nn.GRU(WIDTH, HIDDEN, 2, bidirectional=True)),
    "rnn": lambda: _sequences(nn.RNN(WIDTH, HIDDEN, 2, nonlinearity="relu")),
    "cells_unrolled": lambda: Case(CellLoop(nn.LSTMCell), (torch.randn(5, 3, WIDTH),)),
    "cells_in_a_loop": lambda: _sequences(script(CellLoop(ScriptableLstmCell))),
    "greedy_decoder": lambda: Case(script(GreedyDecoder()), (torch.randn(1, HIDDEN),), (9 * torch.randn(1, HIDDEN),)),
    "packed_sorted": lambda: _packed(True, [5, 3, 2], [7, 7, 4, 1]),
    "packed_unsorted": lambda: _packed(False, [3, 5, 2], [4, 1, 7, 4]),
    "crnn": lambda: Case(Crnn(), (torch.randn(2, 1, 8, 20),), (torch.randn(3, 1, 8, 34),)),
    "denoiser": lambda: Case(Denoiser(), (torch.randn(2, 96),)),
}
