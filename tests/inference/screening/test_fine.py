"""A screen and `feature_scores` see fine waves, and both readings of whole numbers, at their level."""

import numpy as np
import pytest
from oracles import fewest_rejections, most_rejections

import hsic
from hsic.engine import planner
from hsic.inference.screening import fine
from hsic.inference.screening.columns import named_blocks
from hsic.inference.screening.scores import PAIR


def table_with_wave(n, periods, noise, width=6):
    rng = np.random.default_rng(0)
    values = rng.uniform(size=(n, width))
    values[:, 1] = np.sin(2 * np.pi * periods * values[:, 3]) + noise * rng.normal(size=n)
    return values


def discoveries(result):
    pairs = result.pairs
    return [{x, y} for x, y in zip(pairs["x"][pairs["reject"]], pairs["y"][pairs["reject"]], strict=True)]


@pytest.mark.parametrize("null", [None, hsic.Spectral(), hsic.Permutation(999)], ids=repr)
@pytest.mark.parametrize(("n", "periods", "missing"), [(100, 16, 0), (1000, 90, 0.1)])
def test_a_screen_finds_a_fine_wave(n, periods, missing, null):
    values = table_with_wave(n, periods, 0.2)
    values[np.random.default_rng(1).random(values.shape) < missing] = np.nan
    assert discoveries(hsic.screen(values, null=null, alpha=0.02, rng=0)) == [{"1", "3"}]


@pytest.mark.parametrize(("target", "other"), [(1, 3), (3, 1)])
def test_either_side_of_a_fine_wave_may_be_the_target(target, other):
    values = table_with_wave(400, 50, 0.3)
    assert discoveries(hsic.screen(values, target, rng=0)) == [{"1", "3"}]
    assert hsic.feature_scores(values, values[:, target])[1][other] < 1e-9


def test_a_tall_table_keeps_it_in_memory_and_in_parts(monkeypatch):
    array = pytest.importorskip("dask.array")
    monkeypatch.setattr(planner, "BINNED_ROWS", 5000)
    monkeypatch.setattr(planner, "TABLE_ROWS", 5000)
    values = table_with_wave(20_000, 224, 1, 4)
    for table in (values, array.from_array(values, (4000, 4))):
        assert discoveries(hsic.screen(table, alpha=0.001, rng=0)) == [{"1", "3"}]


@pytest.mark.parametrize("gaps", ["none", "at random", "by another column's value"])
def test_their_own_p_values_are_valid(gaps, monkeypatch):
    monkeypatch.setattr(fine, "SHARE", 0.999)
    rng = np.random.default_rng(0)
    values = np.hstack(
        [rng.normal(size=(300, 60)), rng.lognormal(size=(300, 60)).round(1), rng.random((300, 60)) < 0.06]
    )
    if gaps != "none":
        values[:, 30:][(values[:, :1] if gaps[0] == "b" else rng.normal(size=(300, 150))) + np.zeros(150) > 0.5] = (
            np.nan
        )
    pairs = np.zeros(180 * 179 // 2, PAIR)
    (pairs["x"], pairs["y"]), pairs["n"] = np.triu_indices(180, 1), 300
    fine.add_fine(pairs, list(named_blocks(values).values()), None, 300)
    counts = [np.count_nonzero(pairs["log_pvalue"] <= np.log(level)) for level in (0.05, 1e-3, 1e-4)]
    assert counts[0] > 10
    assert np.all(counts <= most_rejections(len(pairs), np.array([0.05, 1e-3, 1e-4])))


def classes(seed, effect):
    rng = np.random.default_rng(seed)
    labels = rng.integers(100, size=1000)
    return labels, effect * rng.normal(size=100)[labels] + rng.normal(size=1000)


def test_whole_numbers_are_found_as_labels_nearly_as_text_is():
    for seed in range(5):
        labels, feature = classes(seed, 0.6)
        names = np.array([f"class {label:02}" for label in labels])
        as_text = hsic.feature_scores(feature[:, None], names)[1][0]
        assert hsic.feature_scores(feature[:, None], labels)[1][0] <= 2.001 * as_text < 0.01
        assert hsic.feature_scores(labels[:, None].astype(float), feature)[1][0] <= 5.001 * as_text


def test_whole_numbers_are_still_found_as_counts():
    rng = np.random.default_rng(0)
    features = rng.normal(size=(300, 2))
    counts = rng.poisson(20 * np.exp(0.1 * features[:, 0]))
    as_counts = hsic.feature_scores(features, counts + 0.5)[1][0]
    assert hsic.feature_scores(features, counts)[1][0] == pytest.approx(as_counts / 0.9, rel=1e-3)


def test_two_readings_keep_the_level():
    rng = np.random.default_rng(0)
    pvalues = hsic.feature_scores(rng.poisson(4, (200, 1500)), rng.integers(12, size=200))[1]
    assert fewest_rejections(1500, 0.02) <= np.count_nonzero(pvalues <= 0.05) <= most_rejections(1500)
