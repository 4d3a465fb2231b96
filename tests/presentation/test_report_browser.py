"""The screen's report loses nothing on a phone or on paper."""

from dataclasses import replace

import numpy as np
import pytest
from browsing import chromium

import hsic

pytestmark = pytest.mark.browser

LONG = "how_satisfied_were_you_with_the_service_that_you_received_during_your_most_recent_visit_to_the_branch_"
JAPANESE = "一日あたりの平均的な来店客数と売上高の比率について"
REGIONS = [f"region {name}" for name in "ABCDEFGHI"]
# A4 less the page's margins is 688 px wide.
WIDTHS = [("screen", 360), ("print", 688), ("screen", 1200)]


def screened(more=0):
    rng = np.random.default_rng(16)
    x, *noise = rng.normal(size=(4 + more, 900))
    table = {LONG + "1": x, LONG + "2": x**2 + noise[0], JAPANESE: np.exp(2 * x + noise[1])}
    table |= {"region": np.array(REGIONS)[np.digitize(x + noise[2], np.linspace(-2, 2, 8))]}
    table |= {"day": np.datetime64("2022-01-01") + (200 * x + 90 * noise[2]).astype(int)}
    return hsic.screen(table | {f"other {i}": each for i, each in enumerate(noise[3:])}, null=hsic.Spectral())


@pytest.fixture(scope="module", params=[0, 35], ids=["5 columns", "40 columns"])
def page(request):
    pytest.importorskip("playwright")
    try:
        with chromium() as browser:
            page = browser.new_page()
            page.set_content(screened(request.param).to_html())
            yield page
    except FileNotFoundError as error:
        pytest.skip(str(error))


@pytest.mark.parametrize(("media", "width"), WIDTHS)
def test_nothing_is_cut_off_or_too_small(page, media, width):
    page.emulate_media(media=media)
    page.set_viewport_size({"width": width, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    outside = """selector => [...document.querySelectorAll(selector)].filter(e => {
        const box = e.getBoundingClientRect(), frame = (e.closest('svg') || document.body).getBoundingClientRect();
        return box.right > frame.right + 1 || box.left < frame.left - 1 || box.bottom > frame.bottom + 1
    }).map(e => e.textContent)"""
    assert page.evaluate(outside, ".ranking td, svg text" + ", .heatmap td" * (media == "print")) == []
    smallest = """Math.min(...[...document.querySelectorAll('svg text, .heatmap th, .ranking td')].map(e =>
        parseFloat(getComputedStyle(e).fontSize) * (e.ownerSVGElement?.getScreenCTM().a ?? 1)))"""
    assert page.evaluate(smallest) >= 10
    lines = "[...document.querySelectorAll('[data-name=p-value]')].map(e => e.scrollWidth <= e.clientWidth)"
    assert all(page.evaluate(lines))


def test_names_and_labels_are_whole_and_a_sample_says_so(page):
    text = page.inner_text("body")
    assert all(name in text for name in (LONG + "1", LONG + "2", JAPANESE, "600 of 900 rows drawn"))
    assert {*REGIONS, "2022"} <= set(page.locator("svg text").all_text_contents())
    assert page.locator("svg .region").count() > 0


def test_the_verdict_and_its_doubts_come_first_with_what_was_held_fixed():
    z, x, y = np.random.default_rng(16).normal(size=(3, 200))
    result = hsic.screen({"x": x + z, "y": x + y + z, "age": z}, given=["age"], rng=0)
    html = replace(result, notes=("A doubt.",)).to_html()
    parts = ["1 of 1 pair is dependent", "A doubt.", "Held fixed: age", "How strong", "y rises with x, with age held"]
    assert sorted(parts, key=html.index) == parts
