"""Seeded crossings of every recurrent attribute with awkward sizes, against float64, for each kernel in turn."""

import itertools

import numpy as np
import pytest
from support.compare import assert_all_close, assert_close
from support.configurations import DEVICES, RECURRENCE_KERNELS, best_device, case
from support.onnx_models import run_onnxruntime
from support.processes import in_new_process
from support.recurrent_models import RecurrentStack
from support.recurrent_reference import ACTIVATIONS, DEFAULT_ACTIVATIONS

import recurra

HIDDEN_SIZES = (1, 5, 100, 134, 257)
FORMS = (("LSTM", {}), ("GRU", {"linear_before_reset": 1}), ("GRU", {}), ("RNN", {}))
CROSSINGS = len(HIDDEN_SIZES) * len(FORMS)  # Any run of this many seeds has each size with each form.
BATCHES = (1, 2, 3, 8, 17, 33, 70)
TOLERANCES = {"fp32": 1e-5, "fp16": 4e-3}  # Of the largest value, or of 1.
GPU_KERNELS = list(itertools.product(DEVICES[1:], RECURRENCE_KERNELS))


def draw_activations(rng, cell, directions, precision):
    # Rounding to fp16 can carry a sum across ThresholdedRelu's jump.
    choices = [name for name in ACTIVATIONS if precision == "fp32" or name != "ThresholdedRelu"]
    names = [str(name) for name in rng.choice(choices, len(DEFAULT_ACTIVATIONS[cell]) * directions)]
    attributes = {"activations": names}
    for position, key in enumerate(("activation_alpha", "activation_beta")):
        if count := sum(len(ACTIVATIONS[name][1]) > position for name in names):
            attributes[key] = rng.uniform(0.1, 0.7, count).astype(np.float32).tolist()
    return attributes


def draw_stack(seed, precision):
    rng = np.random.default_rng(seed)
    cell, attributes = FORMS[seed % len(FORMS)]

    def chance(probability):
        return bool(rng.random() < probability)

    attributes = attributes | {"direction": str(rng.choice(["forward", "reverse", "bidirectional"]))}
    if chance(0.3):
        attributes["layout"] = 1
    if chance(0.3):
        attributes["clip"] = 0.625
    if cell == "LSTM" and chance(0.3):
        attributes["input_forget"] = 1
    sequence_output = chance(0.85)
    stack = RecurrentStack(
        cell,
        input=int(rng.choice([1, 3, 16, 61])),
        hidden=HIDDEN_SIZES[seed % len(HIDDEN_SIZES)],
        layers=int(rng.choice([1, 1, 2, 3])),
        bias=chance(0.7),
        peepholes=cell == "LSTM" and chance(0.4),
        initial_state=chance(0.6),
        ragged=chance(0.5),
        sequence_output=sequence_output,
        state_output=chance(0.8) or not sequence_output,
        attributes=attributes,
        seed=seed,
    )
    if chance(0.4):
        attributes |= draw_activations(rng, cell, stack.directions, precision)
        # Unbounded gates multiply the state at every step: small weights keep the problem well conditioned.
        for weights in stack.weights.values():
            weights *= 0.5 / max(1, np.abs(weights).sum(axis=-1).max() / 4)
    return stack


def check(stack, session, precision, steps, batch):
    feeds = stack.feeds(steps, batch)
    outputs = zip(stack.output_names, session.run(None, feeds), stack.expected(feeds), strict=True)
    for name, actual, expected in outputs:
        scale = max(1, np.abs(expected).max())
        assert_close(actual / scale, expected / scale, TOLERANCES[precision], f"{name}, {steps}x{batch}, {stack}")


def check_seed(seed, device, precision, calls, most_steps=7):
    stack = draw_stack(seed, precision)
    session = recurra.InferenceSession(stack.model(), device=device, precision=precision)
    rng = np.random.default_rng([seed, 1])
    for _ in range(calls):
        check(stack, session, precision, int(rng.integers(1, most_steps + 1)), int(rng.choice(BATCHES)))


@pytest.mark.parametrize("precision", TOLERANCES)
@pytest.mark.parametrize("seed", [case(seed, id=str(seed), quick=seed < 2 * CROSSINGS) for seed in range(400)])
def test_drawn_stack_on_cpu(seed, precision):
    check_seed(seed, "cpu", precision, calls=3)


def gpu_cases():
    """Software drivers compile slowly, so the default run gives each kernel one seed of its own."""
    for turn, (device, kernel) in enumerate(GPU_KERNELS):
        for seed, precision in itertools.product(range(3 * CROSSINGS), TOLERANCES):
            quick = seed == turn and (precision == "fp16") == (turn % 3 == 2)
            yield case(device, kernel, precision, seed, id=f"{device}-{kernel}-{precision}-{seed}", quick=quick)


def call_unstalled(api, kernel, function, *arguments):
    """Resident kernels can stall on a software driver, and a process that has seen that never tries them again."""
    may_stall = kernel.startswith("resident") and best_device(api).is_software
    return in_new_process(function, *arguments) if may_stall else function(*arguments)


@pytest.mark.parametrize(("api", "kernel", "precision", "seed"), list(gpu_cases()))
def test_drawn_stack_with_forced_kernel(api, kernel, precision, seed, debug):
    debug(recurrence=kernel)
    call_unstalled(api, kernel, check_seed, seed, api, precision, 1, 1 if kernel == "single_step_matrix" else 7)


def kernels_of_a_plain_layer(api, steps):
    stack = RecurrentStack(input=16, hidden=32)
    session = recurra.InferenceSession(stack.model(), device=api)
    launches = session.launches(stack.feeds(steps, 1))
    check(stack, session, "fp32", steps, batch=1)
    return [launch.kernel.split()[0] for launch in launches if launch.primitive == "recurrence"]


@pytest.mark.parametrize(("api", "kernel"), GPU_KERNELS)
def test_forced_kernel_is_used_for_a_plain_layer(api, kernel, debug):
    """A kernel may refuse a problem. Without this test, one that refused them all would pass the others."""
    debug(recurrence=kernel)
    steps = 1 if kernel == "single_step_matrix" else 6
    (used,) = set(call_unstalled(api, kernel, kernels_of_a_plain_layer, api, steps))
    assert (used == kernel) == (not kernel.endswith("_matrix") or best_device(api).capabilities["matrix_rows"] > 0)


@pytest.mark.parametrize(("direction", "precision"), [("bidirectional", "fp32"), ("reverse", "fp16")])
def test_a_projection_of_packed_inputs(gpu_device, direction, precision, debug):
    debug(recurrence="workgroup projected=1", pack_values=1)
    stack = RecurrentStack("GRU", input=45, hidden=21, attributes={"direction": direction})
    session = recurra.InferenceSession(stack.model(), device=gpu_device, precision=precision)
    feeds = stack.feeds(9, 37)
    check(stack, session, precision, steps=9, batch=37)
    packs = any("to halves" in launch.kernel for launch in session.launches(feeds))
    assert packs == (best_device(gpu_device).capabilities["matrix_rows"] > 0)

    feeds["x"][3, 5, 44] = 1e6
    session.run(None, feeds)
    assert not any("to halves" in launch.kernel for launch in session.launches(feeds))


def run_one_step_as_a_wavefront(api, ragged):
    stack = RecurrentStack("GRU", input=13, hidden=40, layers=3, ragged=ragged, attributes={"linear_before_reset": 1})
    session = recurra.InferenceSession(stack.model(), device=api)
    for run, length in enumerate((1, 0, 1, 1)):
        feeds = stack.feeds(1, 1, lengths=[length])
        feeds["x"] += run / 4
        assert_all_close(session.run(None, feeds), stack.expected(feeds))
    return [launch.kernel for launch in session.launches(feeds) if launch.primitive == "recurrence"]


@pytest.mark.parametrize("ragged", [False, True])
@pytest.mark.parametrize("api", DEVICES[1:])
def test_one_step_of_stacked_layers_can_take_one_launch(api, ragged, debug, monkeypatch):
    # With one thread a software driver runs the lower layers first, however busy the machine is.
    monkeypatch.setenv("LP_NUM_THREADS", "1")
    monkeypatch.setenv("POCL_CPU_MAX_CU_COUNT", "1")
    layout = "resident projected=0 units=20 rows=1 slices=5 lanes=1 weight_tiles=0 wavefront=3"
    debug(recurrence=layout, tune_candidates=1000)
    (kernel,) = in_new_process(run_one_step_as_a_wavefront, api, ragged)
    assert "3 layers as a wavefront" in kernel


def check_changing_inputs(api, layers):
    stack = RecurrentStack(input=16, hidden=32, layers=layers, ragged=True)
    session = recurra.InferenceSession(stack.model(), device=api)
    for run, length in enumerate((6, 6, 1, 0, 5, 2, 6)):
        feeds = stack.feeds(6, 1, lengths=[length])
        feeds["x"] += run / 4
        assert_all_close(session.run(None, feeds), stack.expected(feeds))


@pytest.mark.parametrize("api", DEVICES[1:])
@pytest.mark.parametrize(("kernel", "layers"), [("resident", 1), ("resident", 2), ("workgroup", 2)])
def test_no_run_sees_what_an_earlier_one_exchanged(api, kernel, layers, debug):
    # On a busy machine PoCL's other thread comes late, and a stall would put the test on kernels with no exchange.
    patience = {"poll_limit": 10**8} if api == "opencl" and best_device(api).is_software else {}
    debug(recurrence=kernel, **patience)
    in_new_process(check_changing_inputs, api, layers)


def test_ragged_bidirectional_layer_in_every_configuration(configuration):
    attributes = {"direction": "bidirectional"}
    stack = RecurrentStack(input=7, hidden=21, peepholes=True, ragged=True, attributes=attributes)
    check(stack, configuration.session(stack.model()), configuration.precision, steps=5, batch=3)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(CROSSINGS))
def test_drawn_stack_in_every_configuration(configuration, seed):
    stack = draw_stack(1000 + seed, configuration.precision)
    check(stack, configuration.session(stack.model()), configuration.precision, 5, BATCHES[seed % len(BATCHES)])


def test_reference_agrees_with_onnxruntime():
    # ONNX Runtime refuses layout=1, and its RNN alone indexes alpha and beta by direction.
    stacks = [draw_stack(seed, "fp32") for seed in range(4 * CROSSINGS)]
    stacks = [stack for stack in stacks if "layout" not in stack.attributes]
    for stack in stacks:
        if stack.cell != "RNN" or "activations" not in stack.attributes:
            feeds = stack.feeds(4, 3, lengths=[4, 1, 3])
            assert_all_close(run_onnxruntime(stack.model(), feeds), stack.expected(feeds))
