"""Drives streams and a reference side by side."""

import numpy as np

from support.compare import assert_close


def assert_same(actual, expected, tolerance=1e-4):
    assert actual.keys() == expected.keys()
    for name in expected:
        assert_close(actual[name], expected[name], tolerance, name)


def frame_of(feeds, frame, rows=slice(None)):
    return {name: value[frame, rows] for name, value in feeds.items()}


def check_steps(streams, reference, model, steps, compare=assert_same):
    """Random subsets advance, and now and then some streams are reset or take over the state of others."""
    rng = np.random.default_rng(1)
    count = len(streams)
    for step in range(steps):
        ids = rng.permutation(count)[: rng.integers(1, count + 1)] if step % 3 else None
        feeds = model.random_frame(rng, count if ids is None else len(ids))
        compare(streams.step(feeds, ids), reference.step(feeds, ids))
        source, target = rng.permutation(count)[:2], rng.permutation(count)[:2]
        for both in (streams, reference):
            if step % 7 == 3:
                both.set_state(both.get_state(source), target)
            if step % 97 == 5:
                both.reset(target[:1])


def check_scan(scanned, stepped, feeds, lengths, compare=assert_same):
    """scan() on one set of streams equals step() on another that has the same state."""
    actual = scanned.scan(feeds, lengths=lengths)
    expected = {name: np.zeros_like(value) for name, value in actual.items()}
    for frame in range(max(lengths)):
        ids = np.flatnonzero(np.greater(lengths, frame))
        for name, value in stepped.step(frame_of(feeds, frame, ids), ids).items():
            expected[name][frame, ids] = value
    compare(actual, expected)
    everyone = range(len(lengths))
    compare(scanned.get_state(everyone), stepped.get_state(everyone))
