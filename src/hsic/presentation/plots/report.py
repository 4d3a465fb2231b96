"""A screen as one HTML page. The pictures are inline SVG, so it needs no extra, no script and no network."""

from collections.abc import Sequence
from html import escape
from typing import TYPE_CHECKING

import numpy as np

from hsic.engine.report import page
from hsic.inference.screening.result import Preview, ScreenResult
from hsic.presentation.plots import style
from hsic.presentation.plots.screen import KEY, Grid
from hsic.presentation.words.screen import cells, remarks, table_html, verdict
from hsic.runtime.arrays import Array

if TYPE_CHECKING:
    from hsic.inputs.files import Table

_COLUMNS, _PAIRS = 40, 100
_LEFT, _TOP, _WIDTH, _HEIGHT = 76, 8, 230, 170
_PAGE = """<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{title}</title><style>
body {{ font: 15px/1.5 system-ui, sans-serif; color: {ink}; background: white; max-width: 66rem; margin: 2rem auto;
  padding: 0 1rem; overflow-wrap: anywhere }}
h1 {{ font-size: 1.6rem }} h2 {{ font-size: 1.15rem; margin-top: 2.2rem }}
svg {{ max-width: 100%; height: auto; font-size: 11px; fill: {ink} }}
figure {{ margin: 0 }} figcaption {{ font-size: 13px }}
.plots {{ display: grid; grid-template-columns: repeat(auto-fill, minmax(290px, 1fr)); gap: 1.5rem }}
.wide {{ overflow-x: auto; overflow-wrap: normal }}
table {{ border-collapse: collapse; font-variant-numeric: tabular-nums }}
td, th {{ padding: .2rem .7rem; border-bottom: 1px solid #E3E6EA }}
</style></head><body>
<h1>{title}</h1><p><strong>{verdict}</strong></p>
<h2>Strength of dependence</h2><p>Colour is CKA: 0 is unrelated, 1 is the same pattern. {key}</p>{heatmap}
<h2>The first pairs</h2><div class="plots">{plots}</div>
<h2>Ranking</h2><div class="wide">{table}</div>{remarks}
</body></html>
"""


@page.register(ScreenResult)
def report(result: ScreenResult, title: str, source: "Table | None" = None) -> str:
    """`source`, the file that was screened, lets the axes name its categories."""
    grid = Grid.of(result, _COLUMNS)
    rows = cells(result, len(result.previews))
    return _PAGE.format(
        title=escape(title),
        ink=style.INK,
        verdict=escape(verdict(result)),
        key=KEY + grid.scope(result),
        heatmap=_heatmap(result, grid),
        plots="".join(_scatter(result, *each, source) for each in zip(result.previews, rows, strict=True)),
        table=table_html(result, _PAIRS),
        remarks="".join(f"<p>{escape(line)}</p>" for line in remarks(result, _PAIRS)),
    )


def _svg(width: float, height: float, label: str, parts: Sequence[str]) -> str:
    size = f'width="{width:.0f}" height="{height:.0f}" viewBox="0 0 {width:.0f} {height:.0f}"'
    return f'<svg {size} role="img" aria-label="{escape(label)}">{"".join(parts)}</svg>'


def _text(x: float, y: float, text: str, anchor: str = "middle", turn: int = 0, most: int = 26) -> str:
    shown = text if len(text) <= most else text[: most - 1] + "…"
    place = f"translate({x:.1f} {y:.1f}) rotate({turn})"
    return f'<text transform="{place}" text-anchor="{anchor}" dominant-baseline="middle">{escape(shown)}</text>'


def _shade(share: float) -> str:
    stops = np.array([list(bytes.fromhex(colour[1:])) for colour in style.SEQUENTIAL])
    return "#" + bytes(round(np.interp(share, np.linspace(0, 1, len(stops)), each)) for each in stops.T).hex()


def _heatmap(result: ScreenResult, grid: Grid) -> str:
    pairs, side = result.pairs, int(np.clip(640 / len(grid.rows), 18, 44))
    wide, high = (side, side) if result.target is None else (120, 20)
    left = 16 + 7 * min(max(map(len, grid.rows)), 26)
    largest = max(float(np.nanmax(grid.values(result, "cka"))), 0.05)
    right, bottom = left + wide * len(grid.columns), high * len(grid.rows)
    parts = [_text(left - 6, (i + 0.5) * high, name, "end") for i, name in enumerate(grid.rows)]
    parts += [_text(left + (j + 0.5) * wide, bottom + 8, name, "end", -60) for j, name in enumerate(grid.columns)]
    for (i, j), place in np.ndenumerate(grid.places):
        x, y = left + j * wide, i * high
        if place < 0:
            continue
        cka, adjusted = pairs["cka"][place], pairs["adjusted_pvalue"][place]
        hint = escape(f"{grid.rows[i]} and {grid.columns[j]}: CKA {cka:z.3f}, adjusted p-value {adjusted:.2g}")
        cell = f'<rect x="{x}" y="{y}" width="{wide - 1}" height="{high - 1}" fill="{_shade(cka / largest)}"/>'
        if pairs["reject"][place]:
            face, edge = ("white", style.RED) if pairs["nonmonotone"][place] else (style.RED, "white")
            cell += f'<circle cx="{x + wide / 2}" cy="{y + high / 2}" r="3.5" fill="{face}" stroke="{edge}"/>'
        parts.append(f"<g><title>{hint}</title>{cell}</g>")
    for step in range(20):
        parts.append(
            f'<rect x="{right + 20}" y="{6 + 5 * step}" width="12" height="5" fill="{_shade(1 - step / 19)}"/>'
        )
    parts += [_text(right + 38, 9, f"{largest:.2f}", "start"), _text(right + 38, 104, "0", "start")]
    below = 20 + 6 * min(max(map(len, grid.columns)), 26)
    return _svg(right + 76, max(bottom + below, 116), "Heatmap of CKA", parts)


def _axis(
    result: ScreenResult, name: str, values: Array, source: "Table | None", rng: np.random.Generator
) -> tuple[Array, list[tuple[float, str]]]:
    """Each value's place on [0, 1], and the ticks."""
    low, high = values.min(), values.max()
    if name in result.categorical:
        labels, count = (source.labels(name) if source else None) or (), high - low + 1
        ticks = [
            ((i + 0.5) / count, label) for i, label in enumerate(labels[int(low) : int(high) + 1] * int(count <= 8))
        ]
        return (values - low + rng.uniform(0.25, 0.75, len(values))) / count, ticks
    places = 0.04 + 0.92 * (values / 2 - low / 2) / (high / 2 - low / 2 or 1)
    # Where a few outliers would squeeze the rest into a line, ranks show the pattern.
    ordered = np.sort(values)
    if 0 < np.ptp(np.quantile(places, [0.1, 0.9])) < 0.08:
        ranks = (ordered.searchsorted(values) + ordered.searchsorted(values, side="right")) / (2 * len(values))
        return 0.04 + 0.92 * ranks, [(0.04, _number(low)), (0.5, "(by rank)"), (0.96, _number(high))]
    if source and source.kind(name) == "date":
        return places, [(0.04, "earliest"), (0.96, "latest")]
    return places, [(0.04, _number(low)), (0.96, _number(high))]


def _number(value: float) -> str:
    return f"{value:.0f}" if 1000 <= abs(value) < 1e7 else f"{value:.3g}"


def _scatter(result: ScreenResult, preview: Preview, row: Sequence[str], source: "Table | None") -> str:
    x_name, y_name, rows, cka, spearman, _, adjusted, flag = row
    facts = [f"CKA {cka}", spearman and f"Spearman {spearman}", f"adjusted p {adjusted}", f"{rows} rows", flag]
    caption = f"<strong>{escape(f'{x_name} and {y_name}')}</strong><br>{escape(', '.join(filter(None, facts)))}"
    bottom = _TOP + _HEIGHT
    parts = [f'<rect x="{_LEFT}" y="{_TOP}" width="{_WIDTH}" height="{_HEIGHT}" fill="none" stroke="{style.GREY}"/>']
    if len(preview.weights):
        x_values, y_values, rng = preview.x, preview.y, np.random.default_rng(0)
        if result.target is not None:
            x_name, y_name, x_values, y_values = y_name, x_name, y_values, x_values
        x, x_ticks = _axis(result, x_name, x_values, source, rng)
        y, y_ticks = _axis(result, y_name, y_values, source, rng)
        radii = 2.3 * np.sqrt(preview.weights / preview.weights.max())
        points = zip(_LEFT + _WIDTH * x, bottom - _HEIGHT * y, radii, strict=True)
        dots = "".join(f'<circle cx="{a:.1f}" cy="{b:.1f}" r="{r:.1f}"/>' for a, b, r in points if r > 0.2)
        parts.append(f'<g fill="{style.BLUE}" fill-opacity=".5">{dots}</g>')
        most = 40 // max(len(x_ticks), 1)
        parts += [_text(_LEFT + _WIDTH * place, bottom + 10, text, most=most) for place, text in x_ticks]
        parts += [_text(_LEFT - 4, bottom - _HEIGHT * place, text, "end", most=9) for place, text in y_ticks]
    parts += [_text(_LEFT + _WIDTH / 2, bottom + 26, x_name), _text(7, _TOP + _HEIGHT / 2, y_name, turn=-90)]
    picture = _svg(_LEFT + _WIDTH + 16, bottom + 36, f"{y_name} against {x_name}", parts)
    return f"<figure>{picture}<figcaption>{caption}</figcaption></figure>"
