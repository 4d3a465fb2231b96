"""The accumulator: exact where it says so, and the same for any batching."""

import tracemalloc

import numpy as np
import oracles
import pytest
from hypothesis import given
from hypothesis import strategies as st

import hsic


def layers(n, *widths):
    rng = np.random.default_rng(0)
    common = rng.normal(size=(n, 2))
    return [common @ rng.normal(size=(2, width)) + rng.normal(size=(n, width)) for width in widths]


def streamed(a, b, cuts, *arguments, **options):
    accumulator = hsic.CKAAccumulator(*arguments, **options)
    edges = [0, *sorted(cuts), len(a[0])]
    for rows in map(slice, edges, edges[1:]):
        accumulator.update([each[rows] for each in a], b and [each[rows] for each in b])
    return accumulator.result()


@given(st.lists(st.integers(0, 150), max_size=8), st.sampled_from(["unbiased", "biased"]), st.sampled_from([2e3, 1e9]))
def test_linear_is_exact_for_any_batching(cuts, estimator, memory):
    first, second, third = layers(150, 3, 5, 4)
    a, b = [np.sort(first, axis=0) + 1e6, second * 1e-150], [third]
    grid = streamed(a, b, cuts, estimator=estimator, memory=memory)
    assert grid.exact
    np.testing.assert_allclose(grid, hsic.cka_matrix(a, b, estimator=estimator), atol=1e-10)


@pytest.mark.parametrize("memory", [1e3, 3e4, 1e9])
@pytest.mark.parametrize("kernel", [hsic.Linear(), hsic.Gaussian()], ids=str)
def test_a_short_last_batch_images_and_a_dead_layer(memory, kernel):
    a = [layers(66, 48)[0].reshape(66, 3, 4, 4), np.zeros((66, 5))]
    grids = [streamed(a, a, cuts, kernel, memory=memory) for cuts in ([32, 64], range(1, 66), [])]
    for grid in grids:
        np.testing.assert_allclose(grid, [[1, 0], [0, 0]], atol=1e-12)
        assert grid.dead_rows == ("1",)


@pytest.mark.parametrize("kernel", [hsic.Linear(), hsic.Gaussian(9.0), hsic.Distance()], ids=str)
def test_the_minibatch_estimator(kernel):
    x, y = layers(98, 40, 50)
    x[:32] *= 3000 if kernel == hsic.Linear() else 5
    blocks = [(kernel(x[rows]), kernel(y[rows])) for rows in (slice(32), slice(32, 64), slice(64, 98))]
    xy, xx, yy = (sum(len(g[0]) * oracles.hsic(g[i], g[j]) for g in blocks) for i, j in ((0, 1), (0, 0), (1, 1)))
    for cuts in ([], [1, 2, 50], range(7, 98, 7)):
        grid = streamed([x], [y], cuts, kernel, memory=1000)
        assert grid[0, 0] == pytest.approx(xy / np.sqrt(xx * yy), rel=1e-9)
        assert not grid.exact
        assert "Nguyen" in str(grid)


@pytest.mark.parametrize("memory", [100, 2000, 1e9])
def test_reused_buffers_and_results_on_the_way(memory):
    x, y = layers(120, 3, 4)
    accumulator, buffer = hsic.CKAAccumulator(memory=memory), np.empty((10, 3))
    for start in range(0, 120, 10):
        buffer[:] = x[start : start + 10]
        accumulator.update(buffer, y[start : start + 10])
        grid = accumulator.result()
    assert grid[0, 0] == pytest.approx(streamed([x], [y], [], memory=memory)[0, 0], abs=1e-12)


def test_memory_does_not_grow():
    x, y = layers(2000, 30, 30)
    accumulator = hsic.CKAAccumulator()
    tracemalloc.start()
    for _ in range(100):
        accumulator.update(x, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100 * (x.nbytes + y.nbytes) / 4
    assert accumulator.result().exact


def test_intervals_while_the_rows_fit():
    a = layers(100, 3, 4)
    grid = streamed(a, None, [40], confidence_level=0.9)
    np.testing.assert_allclose(grid.low, hsic.cka_matrix(a, confidence_level=0.9).low)
    with pytest.raises(hsic.TooLargeError, match="all the rows"):
        streamed(a, None, [40], confidence_level=0.9, memory=2000)
    with pytest.raises(hsic.TooLargeError, match="biased"):
        streamed(a, None, [40], estimator="biased", memory=100)


def test_a_bad_batch_is_named_and_changes_nothing():
    x, y = layers(10, 3, 4)
    accumulator = hsic.CKAAccumulator()
    with pytest.raises(ValueError, match="there are 0"):
        accumulator.result()
    accumulator.update({"x": x}, {"y": y})
    for batch, message in [
        ({"z": x}, "the first had"),
        ({"x": x[:, :2]}, "2 values in this batch"),
        ({"x": x[:9]}, "9 rows"),
        ({"x": x * np.nan}, "starts at row 10: layer 'x' of A"),
        ({"x": ["a", "b"] * 5}, "labels"),
    ]:
        with pytest.raises((ValueError, TypeError), match=message):
            accumulator.update(batch, {"y": y})
    assert accumulator.result()["x", "y"] == pytest.approx(hsic.cka(x, y))


def test_omitting_rows():
    x, y = layers(40, 3, 4)
    x[10:20, 0] = np.nan
    grid = streamed([x], [y], [10, 20], nan_policy="omit")
    assert (grid.n, grid.n_dropped) == (30, 10)
    assert grid[0, 0] == pytest.approx(hsic.cka(x, y, nan_policy="omit"))
