"""Fresh PyTorch exports, by both exporters, against PyTorch itself."""

import sys

import numpy as np
import pytest
from support.compare import assert_all_close

import recurra

pytestmark = [pytest.mark.exporters, pytest.mark.filterwarnings("ignore")]

# PyTorch imports Triton if it can, whose LLVM crashes a process that has loaded another.
sys.modules["triton"] = None

BOTH = ["lstm", "lstm_stack", "lstm_state", "gru", "rnn", "cells_unrolled", "crnn", "denoiser"]
# torch.export takes neither scripted modules nor packed sequences.
ONLY_TORCHSCRIPT = ["cells_in_a_loop", "greedy_decoder", "packed_sorted", "packed_unsorted"]
EXPORTS = [(name, "torchscript") for name in BOTH + ONLY_TORCHSCRIPT] + [(name, "dynamo") for name in BOTH]
EXPORTS.append(("lstm_projection", "dynamo"))


def flatten(results):
    return [leaf for each in results for leaf in flatten(each)] if isinstance(results, tuple) else [results.numpy()]


@pytest.fixture(scope="module", params=EXPORTS, ids="-".join)
def exported(request, tmp_path_factory):
    """A model's path, and pairs of feeds and PyTorch's results for them."""
    # Imported here, so that the default run can collect this file without PyTorch.
    import torch
    from torch_models import CASES

    name, exporter = request.param
    torch.manual_seed(0)
    case = CASES[name]()
    module = case.module.eval()
    path = tmp_path_factory.mktemp(name) / "model.onnx"
    names = [f"input{k}" for k in range(len(case.inputs))]
    calls = [case.inputs]
    settings = {"dynamo": exporter == "dynamo", "input_names": names}
    if exporter == "torchscript" and case.other_inputs:
        calls.append(case.other_inputs)
        settings["dynamic_axes"] = {
            name: np.flatnonzero(np.not_equal(first.shape, second.shape)).tolist()
            for name, first, second in zip(names, *calls)
        }
    torch.onnx.export(case.program or module, case.inputs, path, **settings)
    with torch.no_grad():
        return path, [(dict(zip(names, flatten(inputs))), flatten(module(*inputs))) for inputs in calls]


def test_an_export_matches_pytorch(exported, device):
    path, calls = exported
    session = recurra.InferenceSession(path, device=device)
    for feeds, expected in calls:
        assert_all_close(session.run(None, feeds), expected)
