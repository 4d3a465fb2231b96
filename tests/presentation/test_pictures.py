"""Axes that can be read, and figures printed only as far as they are known."""

import io
import math

import numpy as np
import pytest
from matplotlib.figure import Figure

import hsic
from hsic.cli import main
from hsic.presentation.plots import layout
from hsic.presentation.words.common import aligned, display_width, format_pvalue, shortened

X, E = np.random.default_rng(16).normal(size=(2, 400))


def result_of(x, y=X + E):
    return hsic.independence_test(x, y, null=hsic.Permutation(99), rng=0)


def labels_of(x):
    ax = result_of(x).plot(Figure().subplots())
    ax.figure.savefig(io.BytesIO())
    return [text.get_text() for text in ax.get_xticklabels()], ax


def test_categories_have_their_names_and_dates_their_dates():
    names = np.array([f"${name}$" for name in "abcdefghi"])
    assert labels_of(names[np.digitize(X, np.linspace(-1.5, 1.5, 8))])[0] == [n.replace("$", r"\$") for n in names]
    assert labels_of(np.datetime64("2019-06-01") + 3 * X.argsort().argsort())[0] == ["2020", "2021", "2022"]
    assert labels_of(np.datetime64("2024-03-01T08:00") + X.argsort().argsort())[0][:2] == ["08:00", "10:00"]


@pytest.mark.parametrize(("x", "scale"), [(X, "linear"), (np.exp(3 * X), "log"), (X**7, "rank"), (X * 1e300, "linear")])
def test_skewed_columns_get_room(x, scale):
    axis = result_of(x).picture().x
    assert axis.scale == scale
    assert np.ptp(axis.place(np.quantile(x, [0.1, 0.9]))) > 0.3
    assert len(set(texts := labels_of(x)[0])) == len(texts) >= 3


def test_points_and_regions_are_in_the_datas_own_units():
    ax = labels_of(X)[1]
    np.testing.assert_allclose(ax.collections[0].get_offsets(), np.c_[X, X + E], atol=1e-9)
    assert len(ax.patches) == len(result_of(X).picture().regions) > 0
    assert not result_of(X, E).plot(Figure().subplots()).patches


def test_a_sample_says_so_and_keeps_the_columns_range():
    picture = result_of(X).picture(50)
    assert layout.rows_words(picture) == "50 of 400 rows drawn"
    assert picture.x.knots.tolist() == [X.min(), X.max()]


def test_the_command_draws_the_picture(tmp_path):
    np.savetxt(data := tmp_path / "data.csv", np.c_[X, X + E], delimiter=",", header="dose,effect", comments="")
    assert main(["test", str(data), "-x", "dose", "-y", "effect", "--plot", str(tmp_path / "plot.svg")]) == 0
    assert "effect rises with dose" in (tmp_path / "plot.svg").read_text(encoding="utf-8")


def test_a_far_tail_loses_its_digits():
    texts = [format_pvalue(math.log(p)) for p in (0.0123, 1.23e-4, 1.23e-7, 1.15e-68, 3e-257)]
    assert texts == ["0.0123", "0.00012", "1e-07", "1e-67", "1e-250"]


def test_wide_characters_count_twice():
    assert len(set(map(display_width, aligned([["東京の気温", "1"], ["rain", "2"]], [0])))) == 1
    assert display_width(shortened("気温" * 20 + "A", 18)) <= 18
    assert shortened("気温" * 20 + "A", 18).endswith("A")
