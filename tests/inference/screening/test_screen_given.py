"""A screen with columns held fixed, and its effect sizes within strata."""

import json

import numpy as np
import pandas as pd
import pytest

import hsic
from hsic.cli import main
from hsic.inference.conditional import holding

age, e, f, g = np.random.default_rng(0).normal(size=(4, 300))
site = np.array(list("abc"))[np.arange(300) % 3]
SHIFT = 4.0 * (site == "a") - 4.0 * (site == "b")
# Between the sites a rises with b, and within each it falls.
TABLE = pd.DataFrame({"age": age, "site": site, "a": SHIFT + e, "b": SHIFT - e + f, "c": SHIFT + age**2 + g})


def found(result):
    return [(pair["x"], pair["y"]) for pair in result.to_dict()["pairs"] if pair["reject"]]


@pytest.mark.parametrize("correction", ["bh", "max-t"])
@pytest.mark.parametrize("given", ["site", ["site", "age"]], ids=["strata", "regression"])
def test_only_the_direct_link_is_left_with_its_own_sign(given, correction):
    result = hsic.screen(TABLE[["a", "b", "c", *np.atleast_1d(given)]], given=given, correction=correction, rng=0)
    assert found(result) == [("a", "b")]
    assert result.pairs["spearman"][0] == pytest.approx(-0.7, abs=0.08)
    assert result.pairs["cka"][0] > 0.3 > 0.03 > np.abs(result.pairs["cka"][1:]).max()
    assert result.pairs["strength"][0] == pytest.approx(0.7, abs=0.1)
    assert "dependent given site" in str(result)


def test_each_column_is_fitted_once_and_each_pair_gets_the_conditional_test(monkeypatch):
    expected = hsic.conditional_test(TABLE.a, TABLE.c, TABLE[["site", "age"]], null=hsic.Spectral())
    fitted, regress = [], holding.regress
    monkeypatch.setattr(holding, "regress", lambda *given: fitted.append(1) or regress(*given))
    result = hsic.screen(TABLE, given=["site", "age"], null=hsic.Spectral())
    assert len(fitted) == 3
    assert result.matrix("pvalue")[0, 2] == pytest.approx(expected.pvalue)
    assert result.matrix("cka")[0, 2] == pytest.approx(expected.cka)


@pytest.mark.parametrize("given", [["site"], ["site", "age"]], ids=["strata", "regression"])
def test_gaps_are_dropped_pair_by_pair_and_p_values_have_no_floor(given):
    table = TABLE.assign(few=np.where(np.arange(300) < 5, g, np.nan), kind=np.where(g > 0, "up", "down"))
    table.loc[:9, "a"], table.loc[5:24, "b"], table.loc[299, "site"], table.loc[50, "kind"] = np.nan, np.inf, None, None
    pairs = hsic.screen(table, "a", given=given, rng=0).to_frame().set_index("y")
    assert pairs.n[["b", "c", "kind", "few"]].tolist() == [274, 289, 288, 0]
    assert pairs.pvalue["b"] < 1e-8
    assert pairs.pvalue["few"] == 1


def test_effect_sizes_under_strata_are_those_within_them():
    result = hsic.screen(TABLE[["a", "b", "c"]], null=hsic.Permutation(99, strata=TABLE.site), rng=0)
    assert result.pairs["spearman"][0] == pytest.approx(-0.7, abs=0.08)
    assert result.pairs["cka"][0] > 0.25 > 0.03 > np.abs(result.pairs["cka"][1:]).max()
    assert "Held fixed: site" in str(result)


def test_a_table_in_parts_gives_the_same_result():
    parts = pytest.importorskip("dask.dataframe").from_pandas(TABLE, npartitions=3)
    assert hsic.screen(parts, given="site", rng=0).to_dict() == hsic.screen(TABLE, given="site", rng=0).to_dict()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"given": "height"}, "height"),
        ({"given": "a", "target": "a"}, "both the target and held fixed"),
        ({"given": list(TABLE)}, "none is left"),
        ({"given": "age", "null": hsic.Shift()}, "cannot hold z fixed"),
    ],
)
def test_bad_input(options, message):
    with pytest.raises((ValueError, KeyError), match=message):
        hsic.screen(TABLE[["age", "a", "b"]] if "null" in options else TABLE, **options)


def test_command(tmp_path, capsys):
    TABLE.to_csv(path := tmp_path / "data.csv", index=False)
    command = ["screen", str(path), "--given", "site", "--given", "age"]
    assert not main([*command, "--column", "a", "--column", "b", "--json", "--report", str(tmp_path / "out.html")])
    result = json.loads(capsys.readouterr().out)
    assert (result["given"], result["n_pairs"], result["n_dependent"]) == (["site", "age"], 1, 1)
    assert "site, age" in (tmp_path / "out.html").read_text()
    assert main([*command, "--exclude", "age"])
    assert "both --given and excluded" in capsys.readouterr().err
