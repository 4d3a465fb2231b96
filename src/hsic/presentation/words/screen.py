"""A screen in words and as a short table."""

import html
import math
from collections.abc import Mapping
from typing import Any

from hsic.engine.report import describe, describe_html
from hsic.inference.screening.corrections import CORRECTIONS
from hsic.inference.screening.result import ScreenResult
from hsic.inputs.files.table import counted
from hsic.presentation.words.common import aligned, format_pvalue, set_aside_words, shortened
from hsic.runtime.remedies import joined

HEADER = ("x", "y", "rows", "strength", "Spearman", "p-value", "adjusted", "")
_TEXT = (0, 1, 7, 8)
_SHAPES = 5


def verdict(result: ScreenResult) -> str:
    found, count = result.n_dependent, len(result)
    given = f" given {', '.join(result.given)}" if result.given else ""
    rate = f"{given} ({CORRECTIONS[result.correction]} {result.alpha:g})"
    if result.n_undecided:
        rate += f", and {result.n_undecided:,} {'is' if result.n_undecided == 1 else 'are'} undecided"
    if result.target is not None:
        return f"{found:,} of {counted(count, 'column')} depend{'s' * (found == 1)} on {result.target}{rate}."
    return f"{found:,} of {counted(count, 'pair')} {'is' if 1 in (found, count) else 'are'} dependent{rate}."


def held_fixed(result: ScreenResult) -> list[str]:
    held = result.pairs.relations.held
    return [f"Held fixed: {held}. Effect sizes, shapes and pictures are of what is left."] if held else []


def cells(pair: Mapping[str, Any]) -> tuple[str, ...]:
    """One of the pairs of `to_dict`, under HEADER."""
    low, high = pair["strength_interval"]
    return (
        pair["x"],
        pair["y"],
        f"{pair['n']:,}",
        f"{pair['strength']:.2f} ({low:.2f} to {high:.2f})",
        "" if pair["spearman"] is None else f"{pair['spearman']:z.2f}",
        format_pvalue(pair["log_pvalue"]),
        "<1e-300" if pair["adjusted_pvalue"] < 1e-300 else format_pvalue(math.log(pair["adjusted_pvalue"])),
        "dependent" * pair["reject"] + "undecided" * pair["undecided"] + ", not monotone" * pair["nonmonotone"],
    )


def method(result: ScreenResult, top: int) -> list[str]:
    lines = [f"Showing the first {top:,} of {len(result):,} pairs."] * (len(result) > top)
    lines.append(f"P-values: {result.null}.")
    return lines + set_aside_words(result.set_aside)


def remarks(result: ScreenResult, top: int) -> list[str]:
    return [*held_fixed(result), *method(result, top), *result.notes]


@describe.register
def describe_screen(result: ScreenResult, top: int = 20) -> str:
    pairs = result.to_dict(top)["pairs"]
    table = aligned([HEADER, *([shortened(cell, 40) for cell in cells(pair)] for pair in pairs)], _TEXT)
    shapes = [f"  {shortened(pair['shape'], 300)}" for pair in pairs if pair["reject"]][:_SHAPES]
    return joined("\n", [verdict(result), *table, *(["Shapes:", *shapes] if shapes else []), *remarks(result, top)])


def table_html(result: ScreenResult, top: int) -> str:
    def line(tag: str, row: tuple[str, ...]) -> str:
        sides = ("left" if j in _TEXT else "right" for j in range(len(row)))
        parts = (f'<{tag} style="text-align:{s}">{html.escape(c)}</{tag}>' for s, c in zip(sides, row, strict=True))
        return f"<tr>{''.join(parts)}</tr>"

    rows = "".join(line("td", (*cells(pair), pair["shape"] * pair["reject"])) for pair in result.to_dict(top)["pairs"])
    return f"<table>{line('th', (*HEADER, 'shape'))}{rows}</table>"


@describe_html.register
def screen_html(result: ScreenResult, top: int = 20) -> str:
    notes = "".join(f"<p>{html.escape(line)}</p>" for line in remarks(result, top))
    return f"<p><strong>{html.escape(verdict(result))}</strong></p>{table_html(result, top)}{notes}"
