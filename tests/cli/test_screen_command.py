"""`hsic screen`, the files that it writes, and its pictures."""

import csv
import io
import json
import os
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest

import hsic
from hsic.cli import main
from hsic.cli.writing import replacing, write_table

FORMULA, MARKUP = "=SUM(A1:A9)", '<script>alert("$x$")</script>'


@pytest.fixture
def frame():
    r = np.random.default_rng(0)
    x = r.normal(size=80).round(3)
    square = np.where(np.arange(80) == 5, np.nan, (x**2 + 0.2 * r.normal(size=80)).round(3))
    site = np.where(x + r.normal(size=80) > 0, "<b>up", "down")
    return pd.DataFrame({"id": range(80), FORMULA: x, MARKUP: square, "site": site, "noise": r.random(80).round(3)})


@pytest.fixture
def run(frame, tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame.to_csv("data.csv", index=False)

    def run(flags="", file="data.csv"):
        return main(["screen", file, *flags.split()]), *capsys.readouterr()

    return run


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.attributes, self.text = [], set(), []
        self.feed(text)

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.attributes.update(name for name, _ in attrs)

    def handle_data(self, data):
        self.text.append(data)


def test_json_is_the_librarys_result(run, frame):
    status, out, err = run("--json")
    assert status == 0
    assert json.loads(out) == hsic.screen(frame, rng=0).to_dict()
    assert "Read 80 rows and 5 columns" in err


def test_text_ranks_the_pairs_and_lists_what_was_set_aside(run):
    lines = run("--top 1")[1].splitlines()
    assert lines[2].split()[:3] == [FORMULA, MARKUP, "79"]
    assert lines[2].endswith("dependent, not monotone")
    assert "Showing the first 1 of 6 pairs." in lines
    assert "Set aside (identifier): 'id'." in lines


def test_flags_reach_the_library(run):
    result = json.loads(run("--json --target NOISE --keep id --strata site --correction holm --alpha 0.1")[1])
    assert [result[name] for name in ("target", "correction", "alpha", "n_pairs")] == ["noise", "holm", 0.1, 3]
    assert result["null"] == "permutation within strata"
    assert json.loads(run("--json --null shift --exclude site")[1])["columns"] == [FORMULA, MARKUP, "noise"]
    assert json.loads(run("--json --column site --target noise")[1])["columns"] == ["site", "noise"]


def test_a_spreadsheets_files_give_the_same_result(run, frame):
    frame.to_csv("european.csv", sep=";", decimal=",", index=False, encoding="utf-8-sig", lineterminator="\r\n")
    assert run("--json", "european.csv")[1] == run("--json")[1]


def test_output_has_every_pair_and_no_formula(run, frame):
    assert run("--output pairs.csv")[0] == run("--output pairs.parquet")[0] == 0
    expected = pd.DataFrame(hsic.screen(frame, rng=0).flat())
    pd.testing.assert_frame_equal(pd.read_parquet("pairs.parquet"), expected)
    pd.testing.assert_frame_equal(pd.read_csv("pairs.csv"), expected.replace("^=", "'=", regex=True))


@pytest.mark.parametrize("flags", ["", "--target site"])
def test_the_report_is_self_contained_and_names_stay_text(run, tmp_path, flags):
    assert run(f"--report page.html {flags}")[0] == 0
    page = Page((tmp_path / "page.html").read_text(encoding="utf-8"))
    assert not {"script", "b", "link", "img"} & set(page.tags)
    assert not {"src", "href"} & page.attributes
    assert page.tags.count("svg") == page.tags.count("figure") >= 1
    assert {MARKUP, "<b>up"} <= set(page.text)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--target nois", "Did you mean 'noise'"),
        ("--output data.csv", "the file being read"),
        ("--output pairs.xlsx", "must end in .csv"),
        ("--report nowhere/page.html", "no folder"),
        ("--top -1", "at least 0"),
    ],
)
def test_mistakes_get_one_message(run, flags, message):
    status, out, err = run(flags)
    assert (status, out) == (1, "")
    assert message in err


def test_a_failed_write_leaves_the_old_file(tmp_path, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    (path := tmp_path / "pairs.csv").write_text("old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(ValueError, match="No space left"):
        write_table({"a": [1.0]}, path)
    assert [each.read_text() for each in tmp_path.iterdir()] == ["old"]


def test_replacing_keeps_links_and_permissions(tmp_path):
    (path := tmp_path / "private.html").write_text("old")
    path.chmod(0o600)
    (link := tmp_path / "link.html").symlink_to(path)
    with replacing(link) as draft:
        draft.write_text("new")
    assert (link.is_symlink(), path.read_text(), path.stat().st_mode & 0o777) == (True, "new", 0o600)


def test_text_is_inert_and_numbers_are_exact(capsys):
    write_table({"@a": ["-1+1", 'b,"c"\nd', None, " =1"], 'it\'s "x"': np.array([-0.1, np.nan, 1e-300, 1 / 3])}, None)
    assert list(csv.reader(io.StringIO(capsys.readouterr().out))) == [
        ["'@a", 'it\'s "x"'],
        ["'-1+1", "-0.1"],
        ['b,"c"\nd', ""],
        ["", "1e-300"],
        ["' =1", repr(1 / 3)],
    ]


@pytest.mark.parametrize("target", [None, "noise"])
def test_the_heatmap_shows_the_matrix(frame, target):
    from matplotlib.figure import Figure

    result = hsic.screen(frame, target, rng=0)
    ax = result.plot(Figure().subplots())
    ax.figure.savefig(io.BytesIO())
    expected = result.matrix("strength") if target is None else result.pairs["strength"][:, None]
    np.testing.assert_array_equal(ax.images[0].get_array().filled(np.nan), expected)
    assert result.plot(Figure().subplots(), top=2).images[0].get_array().shape[0] == 2
