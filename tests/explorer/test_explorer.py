"""The explorer's server side, with no browser."""

import queue
import socket
import threading
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import urlsplit

import numpy as np
import pandas as pd
import psutil
import pytest
from markupsafe import Markup

import hsic
from hsic.cli import main
from hsic.explorer.controls import START, Controls
from hsic.explorer.files import File, Files
from hsic.explorer.layout import LANES
from hsic.explorer.memo import remembered
from hsic.explorer.session import Panel, Session
from hsic.explorer.verdicts import pvalue_text
from hsic.runtime.progress import track

PANELS = [panel for lane in LANES for panel in lane]


def controls_for(file, **state):
    return Controls.of({**START, "file": file.key, **state}, Files(file))


def words(controls):
    """The words of every slot."""
    slots = {name: each for panel in PANELS for name, each in panel.slots(controls).items()}
    assert not any("Something went wrong" in each for each in slots.values())
    return {name: each.striptags() if isinstance(each, Markup) else each for name, each in slots.items()}


def test_a_large_table_is_tested_whole_and_both_scripts_give_the_pages_verdicts(tmp_path):
    x, y = hsic.datasets.independent(3000, rng=0)
    path, name = tmp_path / "it's.csv", "a\"); print('"
    pd.DataFrame({name: np.r_[-999, x[1:]], "b": y}).to_csv(path, index=False)
    shown = words(controls_for(File(str(path)), options={"missing": ["-999"]}, data="table", x=name, y="b"))
    exec(shown["python"], lesson := {})
    exec(shown["script"], table := {})
    assert lesson["default"].n == table["pair"].n == 2999
    assert pvalue_text(lesson["default"]) in shown["default-verdict"]
    assert pvalue_text(table["pair"]) in shown["verdict"]
    assert "1,000 of 2,999" in shown["rows"]
    assert "Dropped 1 row" in shown["notes"]


@pytest.mark.parametrize(
    ("text", "slot", "message"),
    [
        ("", "refusal", "empty"),
        ("a,b\nx,1\ny,2\nx,3\ny,4\n", "contrast", "a holds categories"),
        ("a,b\n1,2\n2,3\n3,5\n", "contrast", "at least 4 points, and there are 3"),
        ("a,b\n1,\n,3\n3,\n,4\n", "contrast", "there are 0"),
        ("a,b\n1,2\n1,3\n1,5\n1,7\n1,9\n", "facts", "a is constant"),
        ("a,b\n1e200,2e-200\n3e200,3e-200\n2e200,5e-200\n7e200,7e-200\n", "picture", "2e+200"),
        ("a,b\n2024-01-01,2\n2024-01-03,3\n2024-02-01,5\n2024-03-01,7\n", "scatter", "2024-02"),
        ("a,b\n0001-01-01,2\n2024-01-03,3\n2024-02-01,5\n9999-12-31,7\n", "picture", "9999-12-31"),
        ("a,b\n2024-01-01,2\n2024-01-01,3\n2024-01-01,5\n2024-01-01,7\n", "picture", "2024-01-01"),
        ("a,b\n10:00:00,2\n10:30:00,3\n11:00:00,5\n12:00:00,7\n", "picture", "11:00"),
    ],
)
def test_awkward_tables(text, slot, message):
    file = File("t.csv", text.encode())
    assert message in words(controls_for(file, data="table", x="a", y="b"))[slot]
    words(controls_for(file, x="a", y="b", x_scale="rank", y_scale="log", zoom=[0.5, 0.5 + 1e-9, 0, 1e-9]))


def test_a_panel_reads_no_control_but_those_it_declares(birds):
    class Spy:
        def __getattr__(self, name):
            read.add(name)
            return getattr(controls, name)

    for data in ("circle", "drawn", "table"):
        controls = controls_for(File(str(birds)), data=data, x="wing", y="mass", rows="series", cell=[1, 2])
        for panel in PANELS:
            read = set()
            panel.show(Spy())
            assert read - {"readings"} <= {*panel.reads, *panel.details}, panel.name


def test_long_work_reports_progress_leaves_other_panels_alive_and_is_dropped_when_outdated():
    def endless(controls):
        for _ in track(iter(lambda: controls.seed, 2), "Counting", None):
            threading.Event().wait(0.01)
        return {"slow": "finished"}

    def wait_for(condition):
        while not condition(reply := replies.get(timeout=60)):
            assert "slow" not in reply.get("slots", {})
        return reply

    replies, names = queue.Queue(), ["slow", "quick"]
    lanes = [[Panel("slow", ("seed",), endless)], [Panel("quick", ("n",), lambda controls: {"n": f"<{controls.n}>"})]]
    with closing(Session(lanes, replies.put)) as session:
        session.update(1, Controls(), names, names)
        assert wait_for(lambda reply: "progress" in reply)["progress"]["step"] == "Counting"
        session.update(2, Controls(n=20), names, names)
        assert wait_for(lambda reply: reply.get("slots") == {"n": "&lt;20&gt;"})["stale"] == ["slow"]
        session.update(3, Controls(n=20, seed=2), names, names)
        assert wait_for(lambda reply: not reply["stale"])["slots"] == {"slow": "finished"}


def test_work_and_refusals_are_remembered():
    calls = []

    @remembered(2)
    def root(value):
        calls.append(value)
        if value < 0:
            raise ValueError("negative")
        return value**0.5

    for _ in range(2):
        assert root(4) == 2
        with pytest.raises(ValueError, match="negative"):
            root(-1)
    assert calls == [4, -1]


def test_the_command_says_why_it_cannot_start(tmp_path, capsys):
    assert main(["explore", str(tmp_path / "absent.csv"), "--no-browser"]) == 1
    assert "absent.csv" in capsys.readouterr().err
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert main(["explore", "--port", str(taken.getsockname()[1]), "--no-browser"]) == 1
    assert "Cannot listen on port" in capsys.readouterr().err


def test_the_server_listens_on_loopback_only(url, birds):
    (server,) = [child for child in psutil.Process().children() if str(birds) in child.cmdline()]
    assert {each.laddr.ip for each in server.net_connections() if each.status == "LISTEN"} == {"127.0.0.1"}


@pytest.mark.parametrize(("method", "path"), [("GET", "/"), ("GET", "/line"), ("POST", "/upload"), ("POST", "/report")])
def test_other_sites_are_refused(url, method, path):
    for headers, status in (({"Origin": "http://elsewhere.invalid"}, 403), ({"Host": "elsewhere.invalid"}, 404)):
        with closing(HTTPConnection(urlsplit(url).netloc, timeout=60)) as connection:
            connection.request(method, path, headers=headers)
            assert connection.getresponse().status == status
