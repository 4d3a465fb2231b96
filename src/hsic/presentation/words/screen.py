"""A screen in words and as a short table."""

import html
import math

from hsic.engine.report import describe, describe_html
from hsic.inference.screening.corrections import CORRECTIONS
from hsic.inference.screening.result import ScreenResult
from hsic.inputs.files.table import counted, listed
from hsic.presentation.words.common import aligned, format_pvalue
from hsic.runtime.remedies import joined

HEADER = ("x", "y", "rows", "CKA", "Spearman", "p-value", "adjusted", "")
_TEXT = (0, 1, 7)


def verdict(result: ScreenResult) -> str:
    found, count = result.n_dependent, len(result)
    rate = f"({CORRECTIONS[result.correction]} {result.alpha:g})"
    if result.target is not None:
        return f"{found:,} of {counted(count, 'column')} depend{'s' * (found == 1)} on {result.target} {rate}."
    return f"{found:,} of {counted(count, 'pair')} {'is' if 1 in (found, count) else 'are'} dependent {rate}."


def cells(result: ScreenResult, top: int) -> list[tuple[str, ...]]:
    return [
        (
            pair["x"],
            pair["y"],
            f"{pair['n']:,}",
            f"{pair['cka']:z.3f}",
            "" if pair["spearman"] is None else f"{pair['spearman']:z.2f}",
            format_pvalue(pair["log_pvalue"]),
            "<1e-300" if pair["adjusted_pvalue"] < 1e-300 else format_pvalue(math.log(pair["adjusted_pvalue"])),
            "dependent" * pair["reject"] + ", not monotone" * pair["nonmonotone"],
        )
        for pair in result.to_dict(top)["pairs"]
    ]


def remarks(result: ScreenResult, top: int) -> list[str]:
    lines = [f"Showing the first {top:,} of {len(result):,} pairs."] * (len(result) > top)
    lines.append(f"P-values: {result.null}.")
    for reason in dict.fromkeys(result.set_aside.values()):
        names = [name for name, why in result.set_aside.items() if why == reason]
        # The reader's reasons are whole sentences.
        sentence = reason.endswith(".")
        lines.append(f"Set aside {listed(names)}: " + reason if sentence else f"Set aside ({reason}): {listed(names)}.")
    return lines + list(result.notes)


@describe.register
def describe_screen(result: ScreenResult, top: int = 20) -> str:
    rows = [HEADER, *([_short(cell) for cell in row] for row in cells(result, top))]
    return joined("\n", [verdict(result), *aligned(rows, _TEXT), *remarks(result, top)])


def _short(text: str) -> str:
    text = "".join(character if character.isprintable() else " " for character in text)
    return text if len(text) <= 40 else f"{text[:26]}…{text[-13:]}"


def table_html(result: ScreenResult, top: int) -> str:
    def line(tag: str, row: tuple[str, ...]) -> str:
        sides = ("left" if j in _TEXT else "right" for j in range(len(row)))
        parts = (f'<{tag} style="text-align:{s}">{html.escape(c)}</{tag}>' for s, c in zip(sides, row, strict=True))
        return f"<tr>{''.join(parts)}</tr>"

    return f"<table>{line('th', HEADER)}{''.join(line('td', row) for row in cells(result, top))}</table>"


@describe_html.register
def screen_html(result: ScreenResult, top: int = 20) -> str:
    notes = "".join(f"<p>{html.escape(line)}</p>" for line in remarks(result, top))
    return f"<p><strong>{html.escape(verdict(result))}</strong></p>{table_html(result, top)}{notes}"
