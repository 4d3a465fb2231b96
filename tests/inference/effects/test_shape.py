"""The sentence and the regions claim only what the data support."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import hsic
from hsic.engine.report import describe
from hsic.inference.effects.keeping import copied
from hsic.inference.effects.regions import Rectangles, windows
from hsic.inputs.variables import as_variable

N = 800
QUICK = {"null": hsic.Permutation(99), "rng": 0}


def relation(x, y):
    return copied([as_variable(x, "x"), as_variable(y, "y")])


def noise(seed):
    rng = np.random.default_rng([16, seed])
    return rng.uniform(size=N), rng.normal(size=N), rng.uniform(size=N)


def band(u, e, v):
    return u, np.where((u > 0.7) & (u < 0.8), 0.3 + 0.02 * e, v)


def sites(v):
    return np.array(["Ayr", "Bude", "Cork", "Deal"])[(4 * v).astype(int)]


CASES = {
    r"y rises with x\.": lambda u, e, v: (u, 2 * u + e),
    r"y falls with x\.": lambda u, e, v: (u, -5 * (u > 0.9) + e),
    r"y has a peak where x is between 0\.[234]\d* and 0\.[567]": lambda u, e, v: (u, e - 15 * (u - 0.5) ** 2),
    r"y has a dip": lambda u, e, v: (u, e + 15 * (u - 0.4) ** 2),
    r"y goes up and down in waves": lambda u, e, v: (u, e + 2 * np.sin(25 * u)),
    r"y spreads more where x is higher": lambda u, e, v: (u, e * (0.1 + u)),
    r"y differs by x: it is higher for Cork[.,]": lambda u, e, v: (sites(v), e + (sites(v) == "Cork")),
    r"The spread of y differs by x: it spreads more for Ayr": lambda u, e, v: (sites(v), e * (1 + 2 * (v < 0.25))),
    r"The share of y = True rises with x": lambda u, e, v: (u, u > v),
    r"y differs by x: Deal is more common where x is Ayr": lambda u, e, v: (
        sites(v),
        np.where((v < 0.25) & (e > 0), "Deal", sites(u)),
    ),
    r"Rows are crowded where x is between 0\.[67]\d* and 0\.[78]\d* and y is between 0\.2": band,
    r"The dependence rests on a few rows, the 5 where": lambda u, e, v: (
        u + 9 * (np.arange(N) < 5),
        e + 20 * (np.arange(N) < 5),
    ),
}


@pytest.mark.parametrize("right", CASES)
def test_clear_cases_get_the_right_sentence(right):
    said = [describe(relation(*CASES[right](*noise(seed))).shape) for seed in range(25)]
    assert sum(bool(re.match(right, text)) for text in said) >= stats.binom.ppf(1e-3, 25, 0.95), said


def test_names_units_dates_and_rows_reach_the_sentence(tmp_path):
    u, e, v = noise(0)
    days = np.datetime64("2024-01-01") + (365 * u).astype(int)
    heat = (20 - 60 * (u - 0.5) ** 2 + e).round(1)
    frame = pd.DataFrame({"day": days, "heat": heat, "load": [f"{40 * each:.1f} kg" for each in u]})
    frame.to_csv(tmp_path / "log.csv", index=False)
    table = hsic.read_table(tmp_path / "log.csv")
    by_day, by_load = (hsic.independence_test(table[x], table["heat"], **QUICK).shape for x in ("day", "load"))
    assert re.fullmatch(r"heat has a peak where day is between 2024-0[56]-\d\d and 2024-0[78]-\d\d\.", by_day)
    assert re.fullmatch(r"heat has a peak where load is between 1\d(\.\d)? kg and 2\d(\.\d)? kg\.", by_load)
    far = np.isin(np.arange(N), [3, 50]) * 40
    assert hsic.independence_test(e + far, v + far, kernel=hsic.Linear(), rng=0).shape.endswith("(rows 3 and 50).")


def test_several_columns_say_which_carry_the_dependence():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(N, 7)), columns=[*"abcdef", "noise"])
    x = frame[list("abcdef")]
    assert describe(relation(x, frame.c + frame.noise).shape) == "c carries the dependence with y: y rises with c."
    assert re.match("[be] and [be] carry", describe(relation(x, 2 * frame.b * frame.e + frame.noise).shape))


def test_nonmonotone_means_what_it_says():
    u, e, v = noise(0)
    table = {
        "step": u > 0.9,
        "growth": np.exp(20 * u),
        "dip": (u - 0.4) ** 2,
        "funnel": u * e,
        "site": sites(u),
        "v": v,
    }
    pairs = hsic.screen(table, target=u, null=hsic.Spectral()).pairs
    assert set(pairs["y"][pairs["nonmonotone"]]) == {"dip", "funnel"}
    assert pairs["shape"][-1] == "No pattern stands out from chance."


def test_the_band_is_marked_by_the_test_and_by_agreement():
    x, y = band(*noise(0))
    first = hsic.independence_test(x, y, **QUICK).picture().regions[0]
    assert first.crowded
    assert [*first.x, *first.y] == pytest.approx([0.7, 0.8, 0.26, 0.34], abs=0.05)
    assert first.rows == np.sum(first.holds(x, y))
    found = hsic.agreement(x, y)
    assert found.relation.picture(0.05).regions[0] == first
    top = found.contributions.argsort()[-30:]
    assert first.holds(found.x[top], found.y[top]).mean() > 0.9


@pytest.mark.parametrize("levels", [2, 8])
def test_noise_is_seldom_marked(levels):
    tables = (np.random.default_rng(seed).integers(levels, size=(2, 150)) for seed in range(60))
    assert sum(bool(relation(*each).picture(0.05).regions) for each in tables) <= stats.binom.ppf(1 - 1e-3, 60, 0.05)


def test_what_strata_explain_is_not_marked():
    _, e, v = noise(0)
    scale, other = np.where(v > 0.5, 5, 1), noise(1)[1]
    assert relation(scale * e, scale * other).picture(0.05).regions
    within = hsic.independence_test(scale * e, scale * other, null=hsic.Permutation(99, strata=scale), rng=0)
    assert not within.relation.picture(0.05).regions


def test_a_rectangles_score_is_the_root_of_its_g_statistic():
    u, e, _ = noise(0)
    table = relation((6 * u).round(), (u + e).round()).table
    (x_starts, x_stops), (y_starts, y_stops) = (windows(len(each), True) for each in (table.x, table.y))
    for (i, j), score in np.ndenumerate(Rectangles(table).scores):
        rows, columns = (
            np.isin(range(len(table.x)), range(x_starts[i], x_stops[i])),
            np.isin(range(len(table.y)), range(y_starts[j], y_stops[j])),
        )
        if i % 3 == j % 3 == 0:
            two = [[table.counts[a][:, b].sum() for b in (columns, ~columns)] for a in (rows, ~rows)]
            assert score**2 == pytest.approx(stats.chi2_contingency(two, False, "log-likelihood")[0], abs=1e-8)
