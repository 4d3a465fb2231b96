"""The explorer's server side, with no browser."""

import base64
import socket

import numpy as np
import pandas as pd
import pytest

import hsic
from hsic.cli import main
from hsic.explorer.data import Source
from hsic.explorer.session import Session
from hsic.explorer.view import pvalue_text


@pytest.fixture(scope="module")
def session():
    return Session(None, hsic.ReadOptions())


def upload(session, text):
    content = base64.b64encode(text.encode()).decode()
    return session.respond([("upload", {"name": "t.csv", "size": len(text), "content": content})])


def assert_python_reproduces(view):
    exec(view.texts["python"], names := {})
    for name in ("adaptive", "median"):
        assert view.texts[f"{name}-detail"].startswith(pvalue_text(names[name]) + ",")
    return names


def test_the_python_call_reproduces_an_example_and_a_drawing(session):
    assert_python_reproduces(session.respond([("data", "independent"), ("n", "77"), ("noise", "0.35")]))
    points = [("point", point) for point in np.random.default_rng(0).random((12, 2)).tolist()]
    assert assert_python_reproduces(session.respond([("data", "drawn"), *points]))["median"].n == 12


def test_a_large_table_is_tested_whole_and_drawn_from_a_sample(tmp_path):
    x, y = hsic.datasets.independent(5000, rng=0)
    path, options = str(tmp_path / "it's.csv"), hsic.ReadOptions(missing=("-999",))
    pd.DataFrame({"a\"); print('": np.r_[-999, x[1:]], "b": y}).to_csv(path, index=False)
    session = Session(Source(hsic.read_table(path, None, options), path, options), options)
    view = session.respond([])
    assert assert_python_reproduces(view)["adaptive"].n == 4999
    assert len(session.parts[0].scatter.source.data["x"]) == 1000
    assert "1,000 of 4,999" in view.texts["rows"]
    assert "Dropped 1 row" in view.texts["notes"]


def test_parts_out_of_view_catch_up_later(session):
    first = session.respond([("data", "circle")], in_view=[0])
    assert first.more
    assert "gaussian" in first.texts
    assert "average" not in first.texts
    second = session.respond([])
    assert not second.more
    assert "average" in second.texts
    assert "gaussian" not in second.texts


@pytest.mark.parametrize(
    ("text", "name", "message"),
    [
        ("", "error", "empty"),
        ("a,b\nx,1\ny,2\nx,3\ny,4\n", "error", "two columns of numbers"),
        ("a,b\n1,2\n2,3\n3,5\n", "too-few", "at least 4 points, and there are 3"),
        ("a,b\n1,\n,3\n3,\n,4\n", "too-few", "there are 0"),
        ("a,b\n1,2\n1,3\n1,5\n1,7\n1,9\n", "notes", "a is constant"),
        ("a,b\n1e200,2e-200\n3e200,3e-200\n2e200,5e-200\n7e200,7e-200\n", "pearson", "r = 0.8"),
        ("a,b\n2024-01-01,2\n2024-01-03,3\n2024-02-01,5\n2024-03-01,7\n", "pearson", "r = 0.9"),
    ],
)
def test_awkward_uploads(session, text, name, message):
    assert message in upload(session, text).texts[name]


def test_the_command_says_why_it_cannot_start(tmp_path, capsys):
    assert main(["explore", str(tmp_path / "absent.csv"), "--no-browser"]) == 1
    assert "absent.csv" in capsys.readouterr().err
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert main(["explore", "--port", str(taken.getsockname()[1]), "--no-browser"]) == 1
    assert "Cannot listen on port" in capsys.readouterr().err
