"""The explorer off the happy path, in both browsers: reloads, detours, slips, fingers and the keyboard alone."""

import re
from itertools import pairwise

import numpy as np
import pytest
from browsing import explorer
from tabs import LAPTOP, PHONE

from hsic.explorer.files import KEPT_UPLOADS

pytestmark = pytest.mark.browser
PLOT = "#scatter .plot"


def lesson(tab, url, size=LAPTOP):
    return tab.open(f"{url}#lesson", size)


def small_table(folder):
    (path := folder / "second.csv").write_text("east,north\n" + "".join(f"{i % 7},{i * i % 11}\n" for i in range(30)))
    return path


def test_a_reload_keeps_the_upload_the_drawing_and_the_settings(any_tab, url, tmp_path):
    tab = any_tab.open(url)
    assert tab.text("file") == "birds.csv"
    tab.upload(small_table(tmp_path))
    tab.press(".ranked")
    tab.view("lesson")
    tab.set("data", "drawn")
    tab.press(PLOT, (0.3, 0.3))
    tab.set("degree", 5)
    tab.reload()
    assert (tab.text("file"), tab.text("rows"), tab.value("degree")) == ("second.csv", "1 point", "5")
    tab.view("table")
    assert (tab.value("x"), tab.value("y")) == ("east", "north")


def test_a_reload_says_so_if_the_upload_is_gone(tab, url, tmp_path):
    tab.open(url).upload(small_table(tmp_path))
    for _ in range(KEPT_UPLOADS):
        tab.page.request.post(f"{url}upload?name=from-another-tab.csv", data="a,b")
    tab.reload()
    assert tab.in_view("#notice")
    assert "no longer in memory" in tab.each("#notice")[0]
    assert tab.text("file") == ""


def test_the_back_button_returns_to_a_working_page(any_tab, url):
    tab = lesson(any_tab, url)
    tab.set("data", "circle")
    before = tab.text("pearson")
    tab.go(f"{url}static/page.css")
    tab.back()
    tab.until("#lesson-view")
    tab.settle()
    assert (tab.value("data"), tab.text("pearson")) == ("circle", before)
    tab.set("data", "line")
    assert tab.text("pearson").startswith("r = 0.9")


def test_a_link_sets_all_that_its_sentence_depends_on(any_tab, url):
    tab = lesson(any_tab, url)
    tables = tab.each(".gram", "e.innerHTML")
    tab.click("New sample")
    tab.click("independent")
    assert tab.text("contrast") == "None of the tests finds dependence."
    tab.click("parabola", "#part-3")
    tab.click("Shuffle y")
    tab.click("parabola", "#part-3")
    assert tab.text("paired") == ""
    assert tab.each(".gram > :first-child", "e.innerHTML") == [re.search("<svg.*</svg>", each)[0] for each in tables]
    tab.click("narrower")
    assert (tab.value("data"), tab.text("fixed-verdict")[:9]) == ("checkerboard", "Dependent")


def test_a_drawn_ring_is_found(any_tab, url):
    tab, count = lesson(any_tab, url), 12
    tab.set("data", "drawn")
    tab.show(PLOT)
    box = tab.boxes(PLOT)[0]
    for turn in 0.1 + np.arange(count) * 2 * np.pi / count:
        place = (
            box["x"] + box["width"] * (0.5 + 0.4 * np.cos(turn)),
            box["y"] + box["height"] * (0.5 + 0.4 * np.sin(turn)),
        )
        tab.stroke([tuple(map(round, place))], 0)
    tab.settle()
    assert tab.text("rows") == f"{count} points"
    assert tab.each('[data-slot="adaptive"] .lit')
    assert tab.text("contrast").startswith("The default test finds dependence")
    exec(tab.each('[data-slot="python"]')[0], names := {})
    assert names["default"].reject
    assert "series" not in str(names["default"])


@pytest.mark.parametrize("size", [LAPTOP, PHONE], ids=["mouse", "touch"])
def test_drawing_takes_presses_on_the_plot_alone_and_undoes_clear(any_tab, url, size):
    tab = lesson(any_tab, url, size)
    tab.set("data", "drawn")
    tab.press("#scatter .x-ticks span")
    tab.press("#scatter .y-ticks span")
    assert tab.text("rows") == "0 points"
    tab.press(PLOT, (0.25, 0.25), hold=0.8)
    tab.press(PLOT, (0.75, 0.5), (0.77, 0.54), (0.8, 0.6))
    drawn = tab.each("#scatter circle", "parseFloat(e.getAttribute('cx'))")
    assert sorted(drawn) == pytest.approx([25, 75], abs=1)
    tab.click("Clear")
    assert tab.text("rows") == "0 points"
    tab.click("Undo")
    assert tab.each("#scatter circle", "parseFloat(e.getAttribute('cx'))") == drawn
    tab.click("Undo")
    assert tab.text("rows") == "1 point"


def test_part_four_gives_the_verdict_of_the_chosen_bandwidth(any_tab, url):
    tab = lesson(any_tab, url)
    tab.click("checkerboard", "#part-4")
    assert tab.text("fixed-verdict").startswith("No evidence")
    wide = tab.boxes("#part-4 svg .strip rect")[0]["width"]
    tab.set("bandwidth", -0.75)
    assert tab.text("fixed-verdict").startswith("Dependent")
    assert "No evidence" not in tab.each("#part-4 .card")[0]
    assert tab.boxes("#part-4 svg .strip rect")[0]["width"] == pytest.approx(wide * 10**-0.75, abs=1)
    assert tab.each("#part-4 .legend span:has(.hollow)") == ["could be luck"]
    assert "adjusted" not in tab.each("#part-4")[0]
    tab.click("Far left")
    spike = max(tab.boxes(".column-bar rect"), key=lambda box: box["height"])
    tab.show('[data-slot="null"]')
    assert spike["width"] > 4
    assert any(tab.in_view(f".column-bar rect:nth-child({i + 1})") for i in range(len(tab.each(".column-bar rect"))))


def test_a_tapped_cell_stays_marked(any_tab, url):
    tab = lesson(any_tab, url, PHONE)
    tab.press("#gram_y", (38.5 / 40, 2.5 / 40))
    tab.press("#part-3 h2")
    assert tab.text("cell").startswith("Points 3 and 39")
    assert tab.text("cell").endswith("They disagree.")
    assert (len(tab.each("#forty .ring circle")), len(tab.each(".crosshair"))) == (2, 3)


def test_a_phone_keeps_the_picker_in_reach_and_the_numbers_apart(any_tab, url):
    tab = lesson(any_tab, url, PHONE)
    tab.show("#bandwidth")
    assert tab.in_view("#data")
    assert tab.in_view(".file")
    tab.set("data", "circle")
    tab.set("degree", 8)
    words = "(r => (r.selectNodeContents(e), r.getBoundingClientRect().toJSON()))(document.createRange())"
    numbers = tab.each(".powers button", words)
    assert len(numbers) == 64
    assert min(b["left"] - a["right"] for a, b in pairwise(numbers) if a["top"] == b["top"]) > 4
    assert min(tab.each(".powers button", "parseFloat(getComputedStyle(e).fontSize)")) >= 12
    assert tab.js("() => document.documentElement.scrollWidth") <= PHONE[0]


def test_a_stopped_server_is_announced_in_view_and_stops_the_controls(any_tab):
    with explorer() as address:
        tab = any_tab.open(address)
        tab.show("#rotate")
    tab.until("#notice:not([hidden])")
    assert tab.in_view("#notice")
    assert "has stopped" in tab.each("#notice")[0]
    assert all(tab.each("main :is(input, select, button)", "e.matches(':disabled')"))
    tab.press("#rotate", (0.8, 0.5))
    assert tab.value("rotate") == "0"


def tab_to(tab, selector):
    """Press Tab until the focus is there. Every stop on the way must be a control that shows its focus."""
    for _ in range(80):
        tab.keys(["Tab"])
        there, live, outline = tab.js(
            """selector => {
                const e = document.activeElement, style = getComputedStyle(e.closest(".button") ?? e);
                const live = e.matches("a, button, input, select, summary, [role=application]");
                return [e.matches(selector), live || e.outerHTML.slice(0, 80), style.outlineStyle];
            }""",
            selector,
        )
        assert (live, outline) == (True, "solid")
        if there:
            return
    pytest.fail(f"Tab never reached {selector}")


def test_the_lesson_by_keyboard_alone(any_tab, url):
    tab = lesson(any_tab, url)
    tab_to(tab, "[data-set*=drawn]")
    tab.type("Enter")
    tab.reload()
    tab_to(tab, "#scatter")
    tab.type("Enter", "ArrowRight", "Enter", "ArrowUp", "Enter", "ArrowRight", "ArrowUp", "Enter")
    assert tab.text("rows") == "4 points"
    tab_to(tab, "#degree")
    tab.type("ArrowRight")
    tab_to(tab, "#tables")
    tab.type("ArrowDown", "ArrowRight", "ArrowRight")
    assert tab.text("cell").startswith("Points 2 and 3")
    tab_to(tab, "#part-5 li:last-child button")


def test_a_table_by_keyboard_alone(any_tab, url):
    tab = any_tab.open(url)
    tab_to(tab, ".ranked")
    tab.type("ArrowDown", "Enter")
    assert f"{tab.value('x')} and {tab.value('y')}" == tab.each(".ranked .names")[1]
    tab_to(tab, "#picture")
    tab.type("+")
    assert "in view" in tab.text("picture-key")
    tab_to(tab, ".heatmap button")
    tab.type("ArrowDown", "Enter")
    names = tab.each(".heatmap div > span")
    assert {tab.value("x"), tab.value("y")} == {names[1], names[2]}
