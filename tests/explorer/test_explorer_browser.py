"""The explorer as a reader uses it. No test may cause a console error or a request to any other address."""

import os
from contextlib import ExitStack, closing, contextmanager
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pandas as pd
import psutil
import pytest
from browsing import chromium, explorer, settle

import hsic
from hsic.explorer.data import UPLOAD_BYTES, example
from hsic.explorer.view import pvalue_text

pytestmark = pytest.mark.browser
LAPTOP = {"width": 1280, "height": 900}


@pytest.fixture(scope="module")
def browser():
    with ExitStack() as stack:
        try:
            launched = stack.enter_context(chromium())
        except Exception as error:
            if os.environ.get("CI"):
                raise
            pytest.skip(f"no browser to drive: {error}")
        yield launched


@pytest.fixture(scope="module")
def url(browser):
    with explorer() as address:
        yield address


@contextmanager
def visit(browser, url):
    with browser.new_context(viewport=LAPTOP) as context:
        context.grant_permissions(["clipboard-read", "clipboard-write"])
        page, problems, requests = context.new_page(), [], []
        page.on("console", lambda message: message.type == "error" and problems.append(message.text))
        page.on("pageerror", lambda error: problems.append(error))
        page.on("request", lambda request: requests.append(request.url))
        page.on("websocket", lambda socket: requests.append(socket.url.replace("ws:", "http:")))
        page.goto(url)
        settle(page)
        yield page
        assert not problems
        assert all(request.startswith((url, "data:")) for request in requests)


@pytest.fixture(scope="module")
def shared(browser, url):
    with visit(browser, url) as opened:
        yield opened


@pytest.fixture
def page(shared):
    """One page, put back to how it starts, since opening it takes longer than most tests."""
    shared.set_viewport_size(LAPTOP)
    start = {"data": "parabola", "degree": 1, "bandwidth": 0, "reset": None, "clear": None, "restore": None}
    shared.evaluate("start => Object.entries(start).forEach(action => explorer.send(...action))", start)
    settle(shared)
    return shared


def text(page, name):
    return page.locator(f'[data-text="{name}"]').first.text_content()


def slide(page, name, value):
    page.fill(f"#{name}", str(value))
    settle(page)


def choose(page, name, value):
    page.select_option(f"#{name}", value)
    settle(page)


def press(page, label):
    page.get_by_role("button", name=label, exact=True).first.click()
    settle(page)


def drawn(page, chart, column, layer=0):
    """A column of what a chart draws, as the browser holds it."""
    return page.evaluate(
        """([chart, column, layer]) => {
            const values = Bokeh.documents[0].get_model_by_name(chart).renderers[layer].data_source.data[column];
            return Array.from(ArrayBuffer.isView(values[0]) ? values[0] : values);
        }""",
        [chart, column, layer],
    )


def pixels(page, chart):
    return page.locator(f"#{chart} canvas").first.evaluate("canvas => canvas.toDataURL()")


def crosses_the_line(page, name):
    bar, line = (page.locator(f'[data-flag="{name}"] {part}').bounding_box() for part in ("[data-bar]", "i"))
    return bar["x"] + bar["width"] > line["x"]


def upload(page, name, content):
    page.set_input_files("#upload", {"name": name, "mimeType": "text/csv", "buffer": content})
    settle(page)


def test_correlation_misses_it(browser, url):
    with visit(browser, url) as page:
        assert (crosses_the_line(page, "linear"), crosses_the_line(page, "gaussian")) == (False, True)
        for shape in hsic.datasets.SHAPES:
            before, expected = pixels(page, "scatter"), example(shape, 200, 0.1, 1)
            choose(page, "data", shape)
            assert pixels(page, "scatter") != before
            assert text(page, "linear") == pvalue_text(expected.linear)
            assert text(page, "gaussian") == pvalue_text(expected.median)
        slide(page, "n", 12)
        slide(page, "noise", 0.5)
        press(page, "New sample")
        assert drawn(page, "scatter", "y") == example("independent", 12, 0.5, 2).y.tolist()


def test_drawing_points(page):
    choose(page, "data", "drawn")
    assert "at least 4 points" in text(page, "too-few")
    page.locator("#scatter").scroll_into_view_if_needed()
    box = page.locator("#scatter .canvas").bounding_box()
    for step in range(7):
        page.mouse.click(box["x"] + 80 + 60 * step, box["y"] + 250 - 35 * step)
    settle(page)
    assert text(page, "rows") == "7 points"
    assert (text(page, "too-few"), text(page, "pearson")) == ("", "r = 1.00")
    assert crosses_the_line(page, "linear")
    press(page, "Undo")
    assert len(drawn(page, "forty", "x")) == 6
    press(page, "Clear")
    assert (drawn(page, "scatter", "x"), text(page, "adaptive")) == ([], "")


def test_more_features(page):
    assert len(drawn(page, "powers", "r")) == 1
    before = float(text(page, "squares"))
    slide(page, "degree", 3)
    assert len(drawn(page, "powers", "r")) == 9
    assert float(text(page, "squares")) > before + 1
    assert text(page, "strongest").startswith("x² with y:")
    page.locator("#part-2").get_by_role("button", name="circle").click()
    settle(page)
    assert text(page, "strongest").startswith("x² with y²: -0.")
    assert (page.input_value("#data"), page.input_value("#degree")) == ("circle", "2")


def test_similarity_tables(page):
    charts = ("forty", "gram_x", "gram_y", "product")
    x, product, average = drawn(page, "forty", "x"), drawn(page, "product", "product"), text(page, "average")
    assert (len(x), x) == (40, sorted(x))
    assert sum(product) / 1600 == pytest.approx(float(average), abs=1e-4)
    before, cell = [pixels(page, chart) for chart in charts], page.locator("#gram_y").bounding_box()["width"] / 40
    page.locator("#gram_y").hover(position={"x": 38.5 * cell, "y": 2.5 * cell})
    settle(page)
    assert text(page, "pair").startswith("Points 3 and 39")
    assert f"{-product[2 * 40 + 38]:.3f}. They disagree" in text(page, "pair")
    assert drawn(page, "forty", "x", layer=2) == [x[2], x[38]]
    assert all(pixels(page, chart) != old for chart, old in zip(charts, before, strict=True))
    page.locator("#forty .canvas").hover(position={"x": 48, "y": 10})
    assert text(page, "pair").startswith("Point 1 with itself")
    tables = [drawn(page, name, name) for name in ("gram_x", "gram_y")]
    press(page, "Shuffle y")
    assert [drawn(page, name, name) == old for name, old in zip(charts[1:], tables, strict=False)] == [True, False]
    assert float(text(page, "average")) < float(average) / 2
    press(page, "Restore y")
    assert text(page, "average") == average


def test_the_bandwidth(page):
    choose(page, "data", "checkerboard")
    assert (text(page, "median"), text(page, "adaptive")) == ("No evidence", "Dependent")
    assert sum(drawn(page, "null", "top")) == 499
    assert drawn(page, "null", "x", layer=1)[0] < max(drawn(page, "null", "right"))
    slide(page, "bandwidth", -0.75)
    assert text(page, "at-bandwidth").startswith("p ≤ 0.002")
    assert drawn(page, "null", "x", layer=1)[0] > max(drawn(page, "null", "right"))
    press(page, "Far left")
    assert max(drawn(page, "null", "top")) > 400
    press(page, "Far right")
    assert text(page, "bandwidth-value").startswith("1000 ")
    assert drawn(page, "evidence", "y", layer=3) == pytest.approx(drawn(page, "evidence", "y", layer=2), abs=1e-3)


def test_cka(page):
    def values():
        return [float(each) for each in page.locator('[data-text^="cka-"]').all_text_contents()]

    before = pixels(page, "changed")
    slide(page, "rotate", 70)
    slide(page, "scale", 0.5)
    assert values() == [1, 1, 1, 1]
    assert pixels(page, "changed") != before
    assert len(drawn(page, "changed", "x")) == 90
    for label, most in (("short axis", 0.999), ("long axis", 0.5), ("warp", 0.9), ("noise", 0.9)):
        press(page, label)
        assert max(values()) < most
    press(page, "Reset")
    assert values() == [1, 1, 1, 1]
    page.check("#unpaired")
    settle(page)
    assert max(values()) < 0.1


def test_an_upload_with_markup_in_its_names(page, tmp_path, monkeypatch):
    x, y = hsic.datasets.funnel(40, rng=3)
    names = ["<b id='bold'>a</b>", r"$$\frac{b$$", "c & d"]
    content = pd.DataFrame(dict(zip(names, (x, x, y), strict=True))).to_csv(index=False).encode()
    upload(page, "mine.csv", content)
    assert page.locator("#y option").all_text_contents() == names
    assert (text(page, "x-name"), text(page, "y-name"), text(page, "pearson")) == (*names[:2], "r = 1.00")
    choose(page, "y", names[2])
    assert drawn(page, "scatter", "y") == y.tolist()
    assert page.locator("#bold").count() == 0
    press(page, "Copy")
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.csv").write_bytes(content)
    exec(page.evaluate("navigator.clipboard.readText()"), results := {})
    assert text(page, "adaptive-detail").startswith(pvalue_text(results["adaptive"]))


def test_bad_uploads_get_a_message_and_leave_the_page_working(page, tmp_path):
    upload(page, "broken.xlsx", b"PK\x03\x04 and then nothing")
    assert "broken.xlsx" in page.get_by_role("alert").inner_text()
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(2 * UPLOAD_BYTES)
    page.set_input_files("#upload", tmp_path / "huge.csv")
    settle(page)
    assert "limit for an upload is 50 MB" in page.get_by_role("alert").inner_text()
    upload(page, "short.csv", b"a,b\n1,2\n3,5\n")
    assert (text(page, "error"), text(page, "too-few")) == ("", "A test needs at least 4 points, and there are 2.")
    choose(page, "data", "line")
    assert crosses_the_line(page, "linear")


@pytest.mark.parametrize("width", [390, 768])
def test_narrow_screens_need_no_sideways_scrolling(page, width):
    page.set_viewport_size({"width": width, "height": 1000})
    settle(page)
    assert page.evaluate("document.documentElement.scrollWidth") == width
    assert min(canvas.bounding_box()["width"] for canvas in page.locator(".canvas").all()) > 80


def test_a_file_from_the_command_line_is_served_on_loopback_only(browser, tmp_path):
    x, y = hsic.datasets.circle(3000, rng=0)
    pd.DataFrame({"kind": "a", "east": x, "north": y}).to_csv(tmp_path / "ring.csv", index=False)
    with explorer(tmp_path / "ring.csv") as url, visit(browser, url) as page:
        assert (page.input_value("#x"), page.input_value("#y"), text(page, "adaptive")) == (
            "east",
            "north",
            "Dependent",
        )
        assert (len(drawn(page, "scatter", "x")), text(page, "rows")[:14]) == (1000, "1,000 of 3,000")
        (server,) = [child for child in psutil.Process().children() if str(tmp_path / "ring.csv") in child.cmdline()]
        assert {each.laddr.ip for each in server.net_connections() if each.status == "LISTEN"} == {"127.0.0.1"}


def test_a_page_from_another_origin_is_refused_the_data(url):
    headers = {"Connection": "Upgrade", "Upgrade": "websocket", "Origin": "http://elsewhere.invalid"}
    with closing(HTTPConnection(urlsplit(url).netloc, timeout=10)) as connection:
        connection.request("GET", "/ws", headers=headers)
        assert connection.getresponse().status == 403
