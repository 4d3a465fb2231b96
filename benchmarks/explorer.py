"""How long the explorer takes from a control to its picture, and from a large file to its ranking."""

import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
from common import duration, print_table

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
from browsing import explorer
from tabs import chromium_tab

import hsic

LESSON = [
    ("data set", "#data", "pearson", ["circle", "sine", "line", "parabola"]),
    ("points", "#n", "scatter", range(190, 202)),
    ("New sample, seen in part 1", "[data-action=resample]", "pearson", [None]),
    ("New sample, seen in part 4", "[data-action=resample]", "curve", [None]),
    ("degree", "#degree", "powers", [4, 8, 2]),
    ("Shuffle y", "[data-action=shuffle]", "product", [None]),
    ("bandwidth", "#bandwidth", "null", [-3, -1, 2, 0]),
    ("rotate", "#rotate", "changed", [30, 90]),
]
TABLE = [
    ("a pair of 340 rows, to its verdict", ".ranking [data-grid] > :nth-child({}) button", "verdict", range(1, 13)),
    ("zoom", "[data-action=zoom{}]", "picture", ["In", "Out"]),
]
# From the event until the slot's panel, and all others in view, are up to date and painted.
TIME_ONE = """([selector, value]) => new Promise(done => {
    const control = document.querySelector(selector), began = performance.now();
    const inView = panel => (box => box.bottom > 0 && box.top < innerHeight)(panel.getBoundingClientRect());
    const watcher = new MutationObserver(() => {
        if ([...document.querySelectorAll(".stale")].some(inView)) return;
        watcher.disconnect();
        requestAnimationFrame(() => setTimeout(() => done(performance.now() - began)));
    });
    watcher.observe(document.body, {subtree: true, attributeFilter: ["class"], childList: true});
    if (value === null) control.click();
    else {
        control.value = value;
        control.dispatchEvent(new Event("input", {bubbles: true}));
    }
    watcher.takeRecords();
})"""


def processor_time():
    """Of the server and the browser, over all their threads. Unlike the clock, it leaves out other programs' load."""
    total = 0.0
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            total += 0 if "playwright" in process.exe() else sum(process.cpu_times()[:2])
    return total


def latencies(tab, controls):
    for name, selector, slot, values in controls:
        tab.show(f'main:not([hidden]) [data-slot="{slot}"]')
        times = []
        for value in list(values) * (12 // len(values)):
            arguments = [selector.format(value), None] if "{}" in selector else [selector, value]
            began = processor_time()
            times.append((tab.js(TIME_ONE, arguments) / 1000, processor_time() - began))
            tab.settle()
        yield name, *map(duration, np.median(times, axis=0))


def rankings(tab, folder):
    values = np.random.default_rng(0).normal(size=(200_000, 40))
    values[:, 1::4] += values[:, ::4] ** 2
    frame = pd.DataFrame(values.round(4)).add_prefix("v")
    frame.to_csv(folder / "large.csv", index=False)
    frame.to_parquet(folder / "large.parquet")
    for path in sorted(folder.glob("large.*")):
        began = np.array([time.perf_counter(), processor_time()])
        with explorer(path) as url:
            tab.go(url)
            tab.until(".ranked")
            times = [time.perf_counter(), processor_time()] - began
        yield f"{path.suffix[1:]}, {path.stat().st_size / 1e6:.0f} MB", *map(duration, times)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name, chromium_tab() as tab:
        pd.DataFrame(hsic.datasets.birds(340, rng=0)).to_csv(Path(name) / "birds.csv", index=False)
        with explorer(Path(name) / "birds.csv") as url:
            rows = [*latencies(tab.open(f"{url}#lesson"), LESSON), *latencies(tab.open(url), TABLE)]
        print_table(["Control", "Clock", "Processor"], rows)
        print_table(["200,000 x 40", "Clock", "Processor"], rankings(tab, Path(name)))
