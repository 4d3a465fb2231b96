"""Phrases and layouts that all results share."""

import math
import unicodedata
from collections.abc import Mapping, Sequence

from hsic.engine.statistic import Doubt
from hsic.inputs.files.table import listed
from hsic.runtime.remedies import Message

SCALE = "an effect size from 0, unrelated, to 1, exact"


def strength_words(strength: float, interval: Sequence[float]) -> str:
    return f"{strength:.2f} (95% interval {interval[0]:.2f} to {interval[1]:.2f})"


SERIES_VIEWS = {
    "levels": "their levels, as they are",
    "changes": "their changes: what is new in each row, given its trend, season and past",
    "levels and changes": "their levels as they are, and their changes: what is new in each row, given its past",
}


def format_pvalue(log_pvalue: float) -> str:
    """A far tail comes from an approximation, which is good to a digit at first and then to a power of ten at best."""
    if log_pvalue > math.log(1e-8):
        return f"{math.exp(log_pvalue):.{3 if log_pvalue > -7 else 2 if log_pvalue > -11.6 else 1}g}"
    power = math.floor(-log_pvalue / math.log(10))
    step = 10 ** max(len(str(power)) - 2, 0)
    return f"1e-{power // step * step}"


def calibration_words(method: str, n_resamples: int) -> str:
    return method + (f", {n_resamples:,} resamples" if n_resamples else ", approximate")


def undecided_words(claim: str, shuffle_pvalue: float, doubt: Doubt) -> str:
    """The first line of any undecided result."""
    both = f": p = {doubt.pvalue:.3g} {doubt.case}, and {shuffle_pvalue:.3g} if not" if doubt.case else ""
    return Message(f"Cannot tell whether {claim}{both}. ", doubt.reason)


def display_width(text: str) -> int:
    """In a terminal's cells: two for a Japanese character, and none for an accent."""
    return sum(0 if unicodedata.combining(c) else 1 + (unicodedata.east_asian_width(c) in "WF") for c in text)


def shortened(text: str, most: int) -> str:
    """On one line and at most `most` cells wide. Long names often differ only at the end, so the middle goes."""
    text = "".join(character if character.isprintable() else " " for character in text)
    if display_width(text) <= most:
        return text
    head, tail = text[: 2 * most // 3], text[-(most // 3) :]
    while display_width(head + tail) >= most:
        head, tail = (head[:-1], tail) if len(head) >= 2 * len(tail) else (head, tail[1:])
    return f"{head}…{tail}"


def aligned(rows: Sequence[Sequence[str]], left: Sequence[int] = (), indent: str = "  ") -> list[str]:
    """The lines of a table. The columns at the positions `left` are flush left, and the others flush right."""
    widths = [max(map(display_width, column)) for column in zip(*rows, strict=True)]

    def padded(cell: str, j: int) -> str:
        padding = " " * (widths[j] - display_width(cell))
        return cell + padding if j in left else padding + cell

    return [indent + "  ".join(padded(cell, j) for j, cell in enumerate(row)).rstrip() for row in rows]


def set_aside_words(set_aside: Mapping[str, str], indent: str = "") -> list[str]:
    """One line for each reason why columns were left out."""
    lines = []
    for reason in dict.fromkeys(set_aside.values()):
        names = listed([name for name, why in set_aside.items() if why == reason])
        # The reader's reasons are whole sentences.
        text = f"Set aside {names}: " + reason if reason.endswith(".") else f"Set aside ({reason}): {names}."
        lines.append(indent + text)
    return lines


def noted(notes: Sequence[str], label: str = "  note: ") -> list[str]:
    return [Message(label, note) for note in notes]
