"""A note says when a few rows decide a linear CKA."""

import numpy as np
import pytest

import hsic


def tokens(length, sequences=80):
    """Two unrelated layers in which each sequence's first token lies far out."""
    x, y = np.random.default_rng(0).normal(size=(2, sequences * length, 30))
    x[::length, 0] += 50
    y[::length, 3] += 30
    return x, y


@pytest.mark.parametrize("length", [6, 32])
def test_first_tokens_are_named(length):
    x, y = tokens(length)
    rest = hsic.cka(*(np.delete(each, np.s_[::length], axis=0) for each in (x, y)))
    for result in (hsic.cka_test(x, y, n_resamples=19, rng=0), hsic.cka_matrix([x], [y])):
        (note,) = [note for note in result.notes if note.startswith("A few rows decide")]
        assert f"80 of {len(x):,} rows" in note
        assert f"(0, {length}, " in note
        assert f"from {hsic.cka(x, y):.2f} to {rest:z.2f}" in note


def test_rows_that_are_not_kept_are_checked_too():
    accumulator = hsic.CKAAccumulator(memory=100_000)
    accumulator.update(*tokens(32))
    assert accumulator.result().notes[0].startswith("A few rows decide")


@pytest.mark.parametrize("width", [1, 5, 200])
def test_ordinary_layers_get_no_note(width):
    for seed in range(10):
        x, noise = np.random.default_rng(seed).normal(size=(2, 300, width))
        assert hsic.cka_matrix([x, np.maximum(x, -0.5), x > 1.5], [x + noise]).notes == ()
