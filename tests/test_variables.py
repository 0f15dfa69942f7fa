"""A TFLite model's variables belong to its session, whichever way it is run."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.compare import assert_all_close

import recurra

pytest.importorskip("ai_edge_litert.interpreter")
from support.tflite_models import LiteRT
from test_tflite_state import lstm_graph


def model_feeds_and_results(calls):
    graph = lstm_graph("step", ())
    litert = LiteRT(graph.serialize())
    return graph.serialize(), graph.feeds, [litert.run(None, graph.feeds) for _ in range(calls)]


def test_runs_and_bound_calls_advance_them_and_nothing_else_does(device):
    model, feeds, expected = model_feeds_and_results(3)
    session = recurra.InferenceSession(model, device=device)
    bound = session.bind(feeds)

    def run_bound():
        bound.run()
        return bound.outputs()

    assert_all_close(run_bound(), expected[0])
    session.explain(feeds)
    session.profile(feeds)
    with pytest.raises(recurra.Error):
        session.run(["unknown"], feeds)
    assert_all_close(session.run(None, feeds), expected[1])
    assert_all_close(pickle.loads(pickle.dumps(session)).run(None, feeds), expected[0])
    assert_all_close(run_bound(), expected[2])
    session.reset()
    assert_all_close(run_bound(), expected[0])


def test_threads_take_turns():
    model, feeds, expected = model_feeds_and_results(9)
    session = recurra.InferenceSession(model, device="cpu")
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: session.run(None, feeds), range(8)))
    assert_all_close(session.run(None, feeds), expected[8], 1e-6)
