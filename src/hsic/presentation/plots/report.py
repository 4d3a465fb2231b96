"""A screen as one HTML page to send on: the verdict and its doubts, then strengths, pictures and the method."""

from html import escape
from importlib.resources import files
from typing import Any

import numpy as np

from hsic.engine.report import page
from hsic.inference.screening.result import ScreenResult
from hsic.presentation.plots import layout, style, svg
from hsic.presentation.plots.screen import KEY, Grid
from hsic.presentation.words.common import strength_words
from hsic.presentation.words.screen import HEADER, cells, held_fixed, method, verdict

_COLUMNS, _PAIRS, _PICTURES = 40, 100, 12
_LEADING = 12
"""Pairs in the first table. The rest come after the pictures."""
_FAR_TAIL = "A p-value far below one in a million comes from an approximation, and gives a rough order of magnitude."
_PAGE = """<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{title}</title><style>
{style}</style></head><body>
<h1>{title}</h1><p class="verdict">{verdict}</p>{doubts}<p>{scope}</p>
<h2>How strong, and what shape</h2>
<p class="quiet">Strength reads like a correlation, for any shape: 0 is unrelated, and at 1 one column fixes something
about the other exactly. Its 95% interval, in brackets, is for that pair alone; the verdict allows for the number of
pairs. The pairs with the clearest evidence come first.</p>{leading}
<h2>Pictures</h2>
<p class="quiet"><span class="key"></span> {more}, <span class="key fewer"></span> {fewer}, allowing for having looked
everywhere in that picture.</p><div class="plots">{plots}</div>
<h2>All strengths</h2><p class="quiet">Darker is stronger. {key}</p><div class="wide">{heatmap}</div>{rest}
<h2>Method</h2>{method}
</body></html>
"""


@page.register(ScreenResult)
def report(result: ScreenResult, title: str) -> str:
    grid, pairs = Grid.of(result, _COLUMNS), result.to_dict(_PAIRS)["pairs"]
    # Pictures of unrelated pairs only invite the eye to find something, unless there is nothing else to show.
    drawn = [place for place, pair in enumerate(pairs) if pair["reject"] or pair["undecided"]][:_PICTURES] or range(
        min(len(pairs), 3)
    )
    scope = [f"{len(result.columns):,} columns and {result.n:,} rows were screened.", *held_fixed(result)]
    return _PAGE.format(
        title=escape(title),
        style=files(__package__).joinpath("report.css").read_text("utf-8"),
        verdict=escape(verdict(result)),
        doubts="".join(f'<p class="doubt">{escape(note)}</p>' for note in result.notes),
        scope=escape(" ".join(scope)),
        leading=_ranking(pairs[:_LEADING]),
        more=layout.MORE,
        fewer=layout.FEWER,
        plots="".join(_figure(result, place, pairs[place]) for place in drawn),
        key=KEY + grid.scope(result),
        heatmap=_heatmap(result, grid),
        rest=f"<h2>The next pairs</h2>{_ranking(pairs[_LEADING:])}" if pairs[_LEADING:] else "",
        method="".join(f"<p>{escape(line)}</p>" for line in (*method(result, _PAIRS), _FAR_TAIL)),
    )


def _ranking(pairs: list[dict[str, Any]]) -> str:
    rows = []
    for pair in pairs:
        x, y, *numbers, outcome = map(escape, cells(pair))
        strength, (low, high) = pair["strength"], pair["strength_interval"]
        bar = f'<i style="left:{low:.1%};width:{high - low:.1%}"></i><span style="left:{strength:.1%}"></span>'
        numbers[1] += f'<div class="bar">{bar}</div>'
        shape = f'<div class="quiet">{escape(pair["shape"] * pair["reject"])}</div>'
        named = zip(HEADER[2:], numbers, strict=False)
        figures = "".join(f'<td class="number" data-name="{name}">{text}</td>' for name, text in named)
        rows.append(f'<tr><td>{x} and {y}{shape}</td>{figures}<td class="outcome">{outcome or "no evidence"}</td></tr>')
    header = "".join(f"<th>{name}</th>" for name in ("pair", *HEADER[2:-1], "verdict"))
    return f'<table class="ranking"><thead><tr>{header}</tr></thead><tbody>{"".join(rows)}</tbody></table>'


def _figure(result: ScreenResult, place: int, pair: dict[str, Any]) -> str:
    picture = result.picture(place)
    opening = "Cannot tell whether" if pair["undecided"] else "No evidence that"
    claim = pair["shape"] if pair["reject"] else f"{opening} {pair['x']} and {pair['y']} are dependent."
    facts = f"Strength {strength_words(pair['strength'], pair['strength_interval'])}; {layout.rows_words(picture)}."
    caption = f'<strong>{escape(claim)}</strong><div class="quiet">{escape(facts)}</div>'
    return f"<figure><figcaption>{caption}</figcaption>{svg.scatter(picture)}</figure>"


def _shade(share: float) -> str:
    stops = np.array([list(bytes.fromhex(colour[1:])) for colour in style.SEQUENTIAL])
    return "#" + bytes(round(np.interp(share, np.linspace(0, 1, len(stops)), each)) for each in stops.T).hex()


def _heatmap(result: ScreenResult, grid: Grid) -> str:
    """A table, whose text wraps and keeps its size. The columns go by the numbers of the rows."""
    strengths, dependent, odd = (grid.values(result, name) for name in ("strength", "reject", "nonmonotone"))
    square, small = result.target is None, len(grid.columns) <= 12
    heads = [str(j + 1) for j in range(len(grid.columns))] if square else ["strength"]
    rows = []
    for i, name in enumerate(grid.rows):
        row = [f"<th>{escape(name)}{f'<strong>&nbsp;{i + 1}</strong>' * square}</th>"]
        for j, strength in enumerate(strengths[i]):
            if np.isnan(strength):
                row.append("<td></td>")
                continue
            mark = "○" if odd[i, j] else "●" * int(dependent[i, j])
            hint = escape(f"{name} and {grid.columns[j]}: strength {strength:.2f}")
            look = f'style="background:{_shade(strength)}"' + ' class="dark"' * int(strength > 0.5)
            row.append(f'<td {look} title="{hint}">{f"{strength:.2f} " * small}{mark}</td>')
        rows.append(f"<tr>{''.join(row)}</tr>")
    header = "".join(f"<th>{text}</th>" for text in heads)
    size = 70 if not square else 44 if small else 19
    body = f"<thead><tr><td></td>{header}</tr></thead><tbody>{''.join(rows)}</tbody>"
    return f'<table class="heatmap" style="--cell:{size}px">{body}</table>'
