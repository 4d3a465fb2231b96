"""The same rows give the same data, result or refusal by every route."""

import csv
import datetime
import io
import re

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from tables import contents, whole

import hsic
from hsic.inputs.columns import blocks_of
from hsic.inputs.files import ReadError, ReadOptions, delimited, read_table
from hsic.inputs.partitions import source
from hsic.inputs.partitions.files import FileSource
from hsic.inputs.partitions.variables import Partitioned

ROWS = 260
"""More than the first rows, by which the structure of a file is judged."""


def numbers(rng, decimal):
    values = (rng.normal(size=ROWS) * 10.0 ** rng.integers(3)).round(2)
    return values.tolist(), [repr(v).replace(".", decimal) for v in values.tolist()]


def thousands(rng, decimal):
    values = [*rng.integers(1, 900, ROWS - 30).tolist(), *rng.integers(1000, 1900, 30).tolist()]
    return values, [f"{v:,}".replace(",", "." if decimal == "," else ",") for v in values]


def huge(rng, decimal):
    values = [7, *(2**60 + rng.integers(50, size=ROWS - 1)).tolist()]
    return values, list(map(str, values))


def prices(rng, decimal):
    values = rng.normal(size=ROWS).round(2).tolist()
    return values, [(f"(${-v:.2f})" if v < 0 else f"${v:.2f}").replace(".", decimal) for v in values]


def dates(rng, decimal):
    """Only the last rows show the order of day and month."""
    days = [*rng.integers(1, 13, ROWS - 5).tolist(), *[28] * 5]
    values = [datetime.datetime(2024, rng.integers(1, 13), day, rng.integers(24)) for day in days]
    form = rng.choice(["%d/%m/%Y %H:%M", "%m/%d/%y %I:%M %p", "%Y-%m-%dT%H:%M:%SZ", "%d %b %Y %H:%M", "%Y-%m-%d %H:%M"])
    return values, [value.strftime(form) for value in values]


def labels(rng, decimal):
    pool = rng.permutation(
        ["1_1", "1_2", "293T", "4T", "it\N{RIGHT SINGLE QUOTATION MARK}s", "5 € or so", 'a,"b";c', "rosé"]
    )
    values = [*rng.choice(pool[:2], ROWS - 20).tolist(), *rng.choice(pool, 20).tolist()]
    return values, values


def labels_after_numbers(rng, decimal):
    values = ["01"] * 50 + ["1"] * 50 + rng.choice(["north", "south", "east"], ROWS - 100).tolist()
    return values, values


def flags(rng, decimal):
    values = (rng.random(ROWS) < 0.4).tolist()
    return values, list(map(str, values))


def generated(rng, decimal):
    """The true values and the cells of a table, some of whose columns start late."""
    makers = [numbers, *rng.choice([numbers, thousands, huge, prices, dates, labels, labels_after_numbers, flags], 3)]
    values, cells = {}, {}
    for i, make in enumerate(makers):
        late = 220 if i and make is not labels_after_numbers and rng.random() < 0.3 else 0
        true, written = make(rng, decimal)
        values[f"v{i}"], cells[f"v{i}"] = [None] * late + true[late:], [rng.choice(["", "NA"])] * late + written[late:]
    return values, cells


def saved(cells, rows, delimiter, encoding, ending):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, lineterminator="\n").writerows(
        [cells, *list(zip(*cells.values(), strict=True))[rows]]
    )
    endings = iter(["\r\n", "\n", "\r"] * ROWS if ending == "mixed" else [ending] * (ROWS + 1))
    return ("\ufeff" * encoding.endswith("be") + re.sub("\n", lambda _: next(endings), text.getvalue())).encode(
        encoding
    )


def text_routes(cells, rng, folder, monkeypatch, delimiter):
    """For each route through text, a function that gives the blocks."""
    encodings, endings = ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"], ["\n", "\r\n", "\r", "mixed"]
    (file := folder / "table.csv").write_bytes(
        saved(cells, slice(None), delimiter, *map(rng.choice, (encodings, endings)))
    )
    (parts := folder / "parts").mkdir()
    for i, rows in enumerate([slice(0, 1), slice(1, 1), slice(1, 100), slice(100, 235), slice(235, None)]):
        (parts / f"{i}.csv").write_bytes(saved(cells, rows, delimiter, *map(rng.choice, (encodings, endings))))

    def in_parts(path):
        with monkeypatch.context() as patch:
            patch.setattr(delimited, "CHUNK_BYTES", 3000)
            patch.setattr(source, "BATCH_CELLS", 400)
            return whole(FileSource(path, None, ReadOptions()))

    return {
        "small file": lambda: read_table(file),
        "file in parts": lambda: in_parts(file),
        "folder": lambda: read_table(parts),
        "folder in parts": lambda: in_parts(parts),
    }


@pytest.mark.parametrize("seed", range(12))
def test_every_route_gives_the_same_rows_types_and_result(seed, tmp_path, monkeypatch):
    rng = np.random.default_rng(seed)
    delimiter, decimal = [(",", "."), (";", ","), ("\t", "."), ("\t", ",")][seed % 4]
    values, cells = generated(rng, decimal)
    frame = pd.DataFrame({name: pd.array(column) for name, column in values.items()})
    frame.to_parquet(parquet := tmp_path / "table.parquet", row_group_size=70)
    lazy = dd.from_pandas(frame, npartitions=3)
    routes = text_routes(cells, rng, tmp_path, monkeypatch, delimiter) | {
        "Parquet": lambda: read_table(parquet),
        "Parquet in parts": lambda: whole(FileSource(parquet, None, ReadOptions())),
        "Dask": lambda: whole(Partitioned.of({"table": lazy}).source),
    }
    expected = {block.name: block for block in blocks_of(frame, "table")}
    options = {"nan_policy": "omit", "null": hsic.Permutation(19), "rng": 0}
    result = hsic.independence_test(frame["v0"], frame["v1"], **options)
    for route, blocks in routes.items():
        with dask.config.set(scheduler="synchronous"):
            found = blocks()
        assert contents(found) == contents(expected), route
        assert [(b.categorical, b.origin) for b in found.values()] == [
            (b.categorical, b.origin) for b in expected.values()
        ]
        assert hsic.independence_test(found["v0"], found["v1"], **options).statistic == result.statistic


SPOILT = {
    "a stray word": (numbers, {250: "lost"}),
    "a code": (numbers, {3: "-9999", 255: "-9999"}),
    "a rare spelling": (lambda rng, _: ([], ["SOX2", "PAX6"] * (ROWS // 2)), {240: "Sox2"}),
    "day or month": (lambda rng, _: ([], ["01/01/2024"] * ROWS), {240: "01/02/2024"}),
    "thousands or decimals": (lambda rng, _: ([], ["993"] * ROWS), {240: "1.744"}),
}


@pytest.mark.parametrize("fault", SPOILT)
def test_every_route_gives_the_same_refusal(fault, tmp_path, monkeypatch):
    rng, (make, changes) = np.random.default_rng(0), SPOILT[fault]
    cells = {"id": [f"r{i}" for i in range(ROWS)], "v": [changes.get(i, c) for i, c in enumerate(make(rng, ".")[1])]}
    messages = set()
    for route, blocks in text_routes(cells, rng, tmp_path, monkeypatch, ";").items():
        with pytest.raises(ReadError, match=re.escape(changes[min(changes)])) as caught:
            blocks()
        if "file" in route:
            assert f"line {min(changes) + 2}," in str(caught.value)
        choices = tuple((each.option, each.value) for each in caught.value.choices if each.option != "skip_lines")
        messages.add((str(caught.value).partition(", column")[2].partition(" Pass")[0], choices))
    assert len(messages) == 1


@pytest.fixture
def related():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"key": rng.integers(40, size=600), "id": rng.permutation(600), "x": rng.normal(size=600)})
    return frame.assign(y=frame.x + rng.normal(size=600))


REORDERINGS = {
    "set_index": lambda frame: frame.set_index("key"),
    "merge": lambda frame: frame.merge(frame[["id"]], on="id"),
    "sort_values": lambda frame: frame.sort_values("key").reset_index(drop=True),
    "sampling": lambda frame: frame.map_partitions(lambda part: part.sample(frac=1, ignore_index=True)),
}


@pytest.mark.parametrize("step", REORDERINGS)
def test_columns_of_one_dask_frame_stay_paired(related, step):
    moved, options = REORDERINGS[step](dd.from_pandas(related, 5)), {"null": hsic.Permutation(19), "rng": 0}
    expected = hsic.independence_test(related.x, related.y, **options).statistic
    for x, y in [(moved.x, moved.y), (moved[["x"]], moved.y + 0)]:
        assert hsic.independence_test(x, y, **options).statistic == pytest.approx(expected)


def test_dask_collections_that_are_shuffled_apart_need_an_index(related):
    lazy = dd.from_pandas(related, 3)
    merged, other = REORDERINGS["merge"](lazy), REORDERINGS["merge"](lazy[["id", "y"]])
    for x, y in [(merged.x, other.y), (merged.x.values, merged.y.values), (merged.x, related.y.to_numpy())]:
        with pytest.raises(ValueError, match="unknown which rows of x and y are paired"):
            hsic.independence_test(x, y)
    x, y = (lazy[["id", name]].set_index("id", divisions=[0, 300, 599])[name] for name in "xy")
    assert hsic.cka(x, y) == pytest.approx(hsic.cka(related.x, related.y))
    settled = lazy.shuffle("key").persist()
    assert hsic.cka(settled.x, settled.y.compute().to_numpy()) == pytest.approx(hsic.cka(related.x, related.y))
