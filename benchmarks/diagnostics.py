"""How long a bandwidth scan takes, and how long the explorer takes from a control to its picture."""

import sys
from functools import partial
from pathlib import Path

import numpy as np
from common import best_time, duration, print_table

import hsic

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
from browsing import chromium, explorer, settle

CONTROLS = [
    ("data set", "#data", "scatter", ["circle", "sine", "line", "parabola"]),
    ("points", "#n", "scatter", [190, 210, 200]),
    ("noise", "#noise", "scatter", [0.2, 0.1]),
    ("New sample, seen in part 1", "[data-action=resample]", "scatter", [None]),
    ("New sample, seen in part 4", "[data-action=resample]", "evidence", [None]),
    ("degree", "#degree", "powers", [4, 8, 2]),
    ("Shuffle y", "[data-action=shuffle]", "product", [None]),
    ("bandwidth", "#bandwidth", "null", [-3, -1, 2, 0]),
    ("rotate", "#rotate", "changed", [30, 90]),
    ("warp", "#warp", "changed", [0.2, 0.4]),
]
# From the event until the frame after the one in which Bokeh repainted the chart.
TIME_ONE = """([selector, chart, value]) => new Promise(done => {
    const control = document.querySelector(selector);
    const view = Bokeh.index.get_one(Bokeh.documents[0].get_model_by_name(chart));
    const painted = () => {
        view.repainted.disconnect(painted);
        requestAnimationFrame(() => done(performance.now() - began));
    };
    view.repainted.connect(painted);
    const began = performance.now();
    if (value === null) return control.click();
    control.value = value;
    control.dispatchEvent(new Event("input"));
})"""


def scans():
    small = [(200, 1, False), (1000, 1, False), (1000, 1, True), (1000, 10, False)]
    for n, columns, grid in small + [(n, 1, False) for n in (3000, 20_000, 200_000)]:
        x, noise = np.random.default_rng(0).normal(size=(2, n, columns))
        scan = partial(hsic.bandwidth_scan, x, x * x + noise, grid=grid, rng=0)
        yield f"{n:,}", columns, "9 by 9" if grid else 25, duration(best_time(scan))


def latencies(page):
    for name, selector, chart, values in CONTROLS:
        page.locator(f"#{chart}").scroll_into_view_if_needed()
        times = []
        for value in values * (12 // len(values)):
            page.wait_for_timeout(300)
            times.append(page.evaluate(TIME_ONE, [selector, chart, value]) / 1000)
            settle(page)
        yield name, duration(np.median(times)), duration(max(times))


if __name__ == "__main__":
    print_table(["Rows", "Columns", "Bandwidths", "Scan with 999 shuffles"], scans())
    with explorer() as url, chromium() as browser:
        page = browser.new_page(viewport={"width": 1280, "height": 800})
        page.goto(url)
        settle(page)
        print_table(["Control", "Median time to its picture", "Slowest of 12"], latencies(page))
