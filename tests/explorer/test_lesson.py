"""The five parts of the lesson, as a reader uses them."""

import numpy as np
import pandas as pd
import pytest

import hsic
from hsic.explorer.lesson.data import example
from hsic.explorer.verdicts import pvalue_text

pytestmark = pytest.mark.browser


@pytest.fixture
def tab(tab, url):
    return tab.open(f"{url}#lesson")


def dots(tab, slot):
    """The middle of each dot in pixels, rightwards and upwards."""
    boxes = tab.boxes(f'[data-slot="{slot}"] circle')
    return np.array([(box["x"] + box["width"] / 2, -box["y"] - box["height"] / 2) for box in boxes]).T


def crosses_the_line(tab, name):
    bar, line = tab.boxes(f'[data-slot="{name}"] .track > *')
    return bar["right"] > line["left"]


def test_correlation_misses_it(tab):
    assert [crosses_the_line(tab, name) for name in ("linear", "gaussian", "adaptive")] == [False, True, True]
    tab.set("data", "funnel")
    tab.set("n", 12)
    tab.set("noise", 0.5)
    tab.click("New sample")
    expected = example("funnel", 12, 0.5, 2)
    assert np.corrcoef(dots(tab, "scatter")[1], expected.y)[0, 1] > 0.9999
    for name, result in (("linear", expected.linear), ("gaussian", expected.median), ("adaptive", expected.adaptive)):
        assert tab.text(name) == pvalue_text(result)


@pytest.mark.parametrize("width", [390, 768, 1280])
def test_a_circle_is_round_and_nothing_scrolls_sideways(tab, width):
    tab.resize(width, 800)
    tab.set("data", "circle")
    tab.set("noise", 0)
    for slot in ("scatter", "reach"):
        across, up = np.ptp(dots(tab, slot), axis=1)
        assert across == pytest.approx(up, rel=0.01)
    assert tab.js("() => document.documentElement.scrollWidth") == width


def test_a_cell_of_part_two_draws_its_features(tab):
    tab.click("circle", "#part-2")
    assert tab.text("strongest") == tab.text("chosen-powers")
    assert tab.text("strongest").startswith("x² with y²: -0.")
    for cell in ("2-2", "1-2"):
        tab.press(f"#powers-{cell}")
        shown = float(tab.text("chosen-powers").split()[-1])
        assert np.corrcoef(dots(tab, "feature-scatter"))[0, 1] == pytest.approx(shown, abs=0.01)
    assert tab.text("chosen-powers").startswith("x with y²")


def test_shuffling_y_changes_its_table_alone(tab):
    before, average = (
        [tab.each(f"#{name}", "e.firstChild.innerHTML") for name in ("gram_x", "gram_y")],
        tab.text("average"),
    )
    tab.click("Shuffle y")
    after = [tab.each(f"#{name}", "e.firstChild.innerHTML") for name in ("gram_x", "gram_y")]
    assert (after[0] == before[0], after[1] == before[1]) == (True, False)
    assert float(tab.text("average")) < float(average) / 2
    tab.click("Restore y")
    assert tab.text("average") == average
    tab.press("#forty .dot circle")
    assert tab.text("cell").startswith("Point 1 with itself")


def test_the_copied_script_gives_both_verdicts(tab):
    tab.click("independent")
    tab.set("bandwidth", -0.5)
    tab.click("Copy")
    tab.until("button:text('Copied')")
    exec(tab.js("() => navigator.clipboard.readText()"), names := {})
    for name in ("default", "fixed"):
        assert f"{pvalue_text(names[name])}," in tab.text(f"{name}-verdict")


def test_cka(tab):
    def values():
        return [float(each) for each in tab.each('[data-slot^="cka-"]')]

    tab.click("Rotate and scale")
    assert values() == [1, 1, 1, 1]
    assert np.ptp(dots(tab, "changed")[0]) < 0.6 * np.ptp(dots(tab, "original")[0])
    tab.click("long axis")
    assert max(values()) < 0.5
    assert tab.value("rotate") == "0"
    tab.click("Reset")
    tab.press("#unpaired")
    assert max(values()) < 0.1


def test_unrelated_walks_get_no_verdict_from_shuffles(tab, tmp_path):
    walks = np.random.default_rng(3).normal(size=(300, 2)).cumsum(axis=0)
    assert hsic.independence_test(*walks.T, null=hsic.Permutation(), rng=0).reject
    pd.DataFrame(walks, columns=["a", "b"]).to_csv(tmp_path / "walks.csv", index=False)
    tab.upload(tmp_path / "walks.csv")
    tab.press(".ranked")
    tab.view("lesson")
    tab.set("data", "table")
    assert tab.text("rows") == "300 points"
    assert not tab.each("#lesson-view .verdict.dependent, #part-1 .lit, #part-4 svg .filled circle")
    assert "shuffles prove nothing" in tab.text("contrast")


def test_the_terms_are_defined(tab):
    terms = {" ".join(term.lower().split()) for term in tab.each("dfn")}
    assert {"kernel", "gram matrix", "polynomial kernel", "median heuristic", "bandwidth"} <= terms
    assert "cosine" in tab.each("#part-5 p")[0]


@pytest.mark.parametrize("scheme", ["dark", "light"])
def test_the_page_follows_the_systems_theme(tab, scheme):
    tab.page.emulate_media(color_scheme=scheme)

    def lightness(selector, colour):
        (red, green, blue), *_ = tab.each(selector, f"getComputedStyle(e).{colour}.match(/\\d+/g).map(Number)")
        return (red + green + blue) / 765

    assert (lightness(".card", "backgroundColor") < 0.2) == (scheme == "dark")
    for selector, colour in (("h2", "color"), (".x-ticks span", "color"), (".dot", "fill")):
        assert abs(lightness(selector, colour) - lightness(".card", "backgroundColor")) > 0.45
