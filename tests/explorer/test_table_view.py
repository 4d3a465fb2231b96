"""Working on one's own table, in a browser."""

import re

import numpy as np
import pandas as pd
import pytest
from browsing import explorer
from tabs import PHONE

import hsic
from hsic.explorer.files import UPLOAD_BYTES
from hsic.explorer.verdicts import pvalue_text

pytestmark = pytest.mark.browser


@pytest.fixture
def tab(tab, url):
    return tab.open(url)


@pytest.fixture
def upload(tab, tmp_path):
    def send(name, content):
        text = content if isinstance(content, str) else pd.DataFrame(content).to_csv(index=False)
        (tmp_path / name).write_text(text, encoding="utf-8")
        tab.upload(tmp_path / name)

    return send


def open_pair(tab, x, y):
    tab.set("x", x)
    tab.set("y", y)


def ticks(tab, axis):
    return tab.each(f"#picture .{axis}-ticks span:not(.widest)")


def saved(tab, label):
    with tab.page.expect_download() as download:
        tab.click(label)
    return download.value.suggested_filename, download.value.path().read_text(encoding="utf-8")


def test_a_file_opens_on_its_ranking_and_a_click_opens_a_pair(tab, birds):
    table = hsic.read_table(birds)
    ranking = hsic.screen(table, rng=0)
    pairs = ranking.to_dict()["pairs"]
    assert tab.each(".ranked .names") == [f"{pair['x']} and {pair['y']}" for pair in pairs]
    assert tab.each(".ranked b") == [f"{pair['strength']:.2f}" for pair in pairs]
    assert len(tab.each(".heatmap .dependent")) == 2 * ranking.n_dependent
    assert tab.in_view(".ranked")
    assert tab.in_view(".heatmap button")
    tab.press("""[data-pair*='"species"'][data-pair*='"wing"'].more""")
    result = hsic.independence_test(table[tab.value("x")], table[tab.value("y")], nan_policy="omit", rng=0)
    assert tab.verdict().startswith(f"Dependent, {pvalue_text(result)}")
    assert f"{result.strength:.2f}" in tab.text("strength")
    assert tab.text("shape") == result.shape
    assert list(table.labels("species")) in (ticks(tab, "x"), ticks(tab, "y"))
    assert len(tab.each("#picture .row circle")) == result.n
    assert tab.each("#picture .crowded rect")
    tab.set("search", "SEX")
    assert len(tab.each(".ranked")) == len(table) - 1


def test_the_one_linked_pair_of_forty_columns_comes_first(tab, upload):
    values = np.random.default_rng(0).normal(size=(300, 40)).round(3)
    values[:, 31] += 2 * values[:, 17] ** 2
    upload("wide.csv", {f"v{j}": values[:, j] for j in range(40)})
    assert tab.each(".ranked .names")[0] == "v17 and v31"
    assert len(tab.each(".heatmap button")) == 2 * 780
    tab.click("Show more")
    assert len(tab.each(".ranked")) == 100
    tab.press(".ranking [data-grid] > :nth-child(3) .ranked")
    assert tab.verdict().startswith("Dependent alone, but could be luck among 780 pairs")


def test_a_column_held_fixed_explains_a_pair_away(tab, upload, tmp_path, monkeypatch):
    upload("stations.csv", hsic.datasets.stations(rng=0))
    open_pair(tab, "temperature", "rainfall")
    assert tab.verdict().startswith("Dependent")
    tab.set("hold", "altitude")
    assert tab.verdict().startswith("No evidence")
    assert not any("altitude" in names for names in tab.each(".ranked .names"))
    name, script = saved(tab, "Save script")
    monkeypatch.chdir(tmp_path)
    exec(script, names := {})
    assert name == "stations-hsic.py"
    assert pvalue_text(names["pair"]) in tab.verdict()
    assert str(names["ranking"]).startswith(tab.text("summary"))
    name, report = saved(tab, "Save report")
    assert (name, "stations.csv" in report, "altitude" in report) == ("stations-hsic.html", True, True)
    tab.click("Remove altitude")
    assert tab.verdict().startswith("Dependent")


def test_rows_in_groups(tab, birds):
    open_pair(tab, "island", "mass")
    assert tab.verdict().startswith("Dependent")
    tab.set("rows", "strata")
    assert "Grouped by" in tab.text("ranking-problem")
    tab.set("group", "species")
    table = hsic.read_table(birds)
    null = hsic.Permutation(strata=table["species"])
    result = hsic.independence_test(table["island"], table["mass"], null=null, nan_policy="omit", rng=0)
    assert tab.verdict().startswith(f"No evidence, {pvalue_text(result)}")
    assert not any("species" in names for names in tab.each(".ranked .names"))


def test_unrelated_walks_are_not_called_dependent_and_the_remedy_is_a_click(tab, upload):
    upload("walks.csv", dict(zip("ab", np.random.default_rng(3).normal(size=(300, 2)).cumsum(axis=0).T, strict=True)))
    tab.press(".ranked")
    assert not tab.each("#table-view .dependent")
    assert tab.verdict().startswith("Cannot tell")
    assert not re.search(r"Shift\(|Permutation\(|--\w", tab.each(".desk")[0])
    tab.click("Rows: Independent", "#pair .verdict")
    assert (tab.value("rows"), tab.verdict()[:9]) == ("independent", "Dependent")
    tab.set("rows", "series")
    assert tab.verdict().startswith("No evidence")


def test_a_series_shows_its_lag_in_the_order_of_its_dates(tab, upload):
    rng = np.random.default_rng(0)
    x, noise = rng.normal(size=(2, 200))
    days = pd.date_range("2021-01-01", periods=200)
    upload(
        "days.csv",
        pd.DataFrame({"day": days, "rain": x, "river": np.roll(x, 3) + noise / 2}).sample(frac=1, random_state=0),
    )
    open_pair(tab, "day", "rain")
    assert len(ticks(tab, "x")) >= 3
    assert all(re.fullmatch(r"202[01]-\d\d", tick) for tick in ticks(tab, "x"))
    tab.press("#picture .plot", (0.4, 0.1), (0.45, 0.5), (0.5, 0.9))
    assert all(re.fullmatch(r"2021-0[34]-\d\d", tick) for tick in ticks(tab, "x"))
    open_pair(tab, "rain", "river")
    tab.set("rows", "series")
    tab.set("time", "day")
    tab.set("max_lag", 5)
    assert tab.text("lag-verdict").startswith("Dependent")
    bars = tab.boxes('[data-slot="lags"] rect')
    assert sorted(bars, key=lambda box: box["x"]).index(max(bars, key=lambda box: box["height"])) == 5 + 3


def test_scales_and_zoom(tab, upload):
    size = 10 ** np.random.default_rng(0).uniform(0, 4, 3000)
    upload("skewed.csv", {"size": size, "change": np.log(size) - 4})
    open_pair(tab, "size", "change")
    assert tab.text("picture-key").startswith("2,000 of 3,000 rows")
    assert "log" not in tab.each("#y_scale option", "e.value")

    def places():
        return np.array(
            tab.each("#picture .row circle", "['cx', 'cy'].map(name => parseFloat(e.getAttribute(name)))")
        ).T

    tab.set("x_scale", "log")
    assert ticks(tab, "x") == ["10", "100", "1000"]
    assert np.corrcoef(places())[0, 1] < -0.9999
    tab.set("x_scale", "rank")
    tab.set("y_scale", "rank")
    x, y = places()
    assert x + y == pytest.approx(100, abs=0.02)
    tab.click("Zoom in")
    assert len(places()[0]) == pytest.approx(3000 * 1.08 / 2, rel=0.03)
    tab.click("Show all")
    assert len(places()[0]) == 2000


ROWS = range(1, 13)
AMBIGUOUS = {
    "decimal mark": (
        "a;b\n" + "".join(f"{i}.{100 + 7 * i};{i * i % 7}\n" for i in ROWS),
        "'1.107' has thousands",
        "Decimal mark: comma",
    ),
    "date order": (
        "a,b\n" + "".join(f"{i:02}/{i * 5 % 12 + 1:02}/2024,{i % 5}\n" for i in ROWS),
        "the day comes",
        "Date order: day first",
    ),
    "stray line": (
        "a,b\n1,2\n3,4\n5,1\na,b\n" + "".join(f"{i},{i * i % 7}\n" for i in ROWS),
        "line 5 is not data",
        "Line to skip: 5",
    ),
    "missing code": (
        "a,b\n" + "".join(f"{i * 7 % 31},{i % 9}\n" for i in range(60)) + "-999,1\n-999,4\n-999,2\n",
        "-999 marks",
        "Missing code: -999",
    ),
}


@pytest.mark.parametrize(("text", "answer", "chip"), AMBIGUOUS.values(), ids=AMBIGUOUS)
def test_the_readers_questions_are_answered_in_the_page(tab, upload, text, answer, chip):
    upload("unclear.csv", text)
    assert not re.search(r"--\w|ReadOptions|Pass", tab.each(".question")[0])
    tab.click(answer, ".question")
    assert (tab.each(".question"), tab.each(".chip span"), tab.each(".ranked .names")) == ([], [chip], ["a and b"])
    assert "ReadOptions(" in tab.text("script")
    tab.click("Remove")
    assert tab.each(".question")


def test_a_workbook_asks_for_its_sheet_and_a_flag_stays_with_its_file(tab, tmp_path):
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        for name in ("geyser", "birds"):
            pd.DataFrame(getattr(hsic.datasets, name)(rng=0)).to_excel(book, sheet_name=name, index=False)
    (tmp_path / "plain.csv").write_text("a,b\n" + "".join(f"{i}.5,{i * i % 7}\n" for i in ROWS))
    with explorer(tmp_path / "book.xlsx", "--decimal", ",") as address:
        tab.open(address).click("the data are in 'geyser'")
        assert len(tab.each(".ranked")) == 1
        tab.press("#reading summary")
        tab.set("option-encoding", "nonsense")
        assert "encoding must name one" in tab.each("#notice")[0]
        tab.click("Close", "#notice")
        tab.set("option-sheet", "birds")
        assert len(tab.each(".ranked")) == 21
        tab.upload(tmp_path / "plain.csv")
        assert (tab.each(".chip"), tab.each(".question"), tab.each(".ranked .names")) == ([], [], ["a and b"])
        tab.go("about:blank")


def test_markup_in_names_stays_text_and_long_names_fit_a_phone(tab, url, upload):
    names = ["<b id='bold'>a</b>", 'c & "d" ' + "very_long_" * 12]
    tab.open(url, PHONE)
    upload(
        "<i id=bold>.csv",
        dict(zip(names, (["<u id=bold>", "x' y"] * 20, np.arange(40) % 2 + np.arange(40) / 99), strict=True)),
    )
    tab.press(".ranked")
    assert [tab.value("x"), tab.value("y")] == names
    assert tab.in_view("#pair .verdict")
    assert tab.in_view(".file")
    assert ticks(tab, "x") == ["<u id=bold>", "x' y"]
    assert not tab.each("#bold")
    assert tab.js("() => document.documentElement.scrollWidth") == PHONE[0]


def test_bad_uploads_get_a_message_and_leave_the_page_working(tab, upload, tmp_path):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(UPLOAD_BYTES + 1)
    tab.upload(tmp_path / "huge.csv")
    assert "limit for an upload is 250 MB" in tab.each("#notice")[0]
    assert tab.text("file") == "birds.csv"
    upload("broken.xlsx", "PK\x03\x04 and then nothing")
    assert "broken.xlsx" in tab.text("refusal")
    assert not tab.each(".ranked")
    upload("fine.csv", hsic.datasets.geyser(rng=0))
    assert (tab.text("refusal"), len(tab.each(".ranked.dependent"))) == ("", 1)


def test_long_work_shows_progress_and_leaves_the_page_alive(tab, upload):
    values = np.random.default_rng(0).normal(size=(20_000, 30)).round(2)
    upload("long.csv", {f"v{j}": values[:, j] for j in range(30)})
    # Shuffling every pair takes many seconds, and is given up long before its end.
    tab.set("rows", "independent", wait=False)
    tab.until("#working progress[value]")
    tab.set("x", "v1", wait=False)
    tab.set("y", "v2", wait=False)
    tab.until("#picture circle")
    assert tab.each(".list.stale")
    tab.until("#working:visible")
    tab.set("rows", "unknown")
    assert tab.text("summary").startswith("0 of 435")
