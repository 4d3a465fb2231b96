"""Phrases and layouts that all results share."""

import math
from collections.abc import Sequence

from hsic.engine.statistic import Doubt
from hsic.runtime.remedies import Message


def format_pvalue(log_pvalue: float) -> str:
    if log_pvalue > -700:
        return f"{math.exp(log_pvalue):.3g}"
    return f"1e{math.ceil(log_pvalue / math.log(10))}"


def calibration_words(method: str, n_resamples: int) -> str:
    return method + (f", {n_resamples:,} resamples" if n_resamples else ", approximate")


def undecided_words(claim: str, shuffle_pvalue: float, doubt: Doubt) -> str:
    """The first line of any undecided result."""
    both = f": p = {doubt.pvalue:.3g} {doubt.case}, and {shuffle_pvalue:.3g} if not" if doubt.case else ""
    return Message(f"Cannot tell whether {claim}{both}. ", doubt.reason)


def aligned(rows: Sequence[Sequence[str]], left: Sequence[int] = (), indent: str = "  ") -> list[str]:
    """The lines of a table. The columns at the positions `left` are flush left, and the others flush right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        indent + "  ".join(f"{cell:{'<' if j in left else '>'}{widths[j]}}" for j, cell in enumerate(row)).rstrip()
        for row in rows
    ]


def noted(notes: Sequence[str], label: str = "  note: ") -> list[str]:
    return [Message(label, note) for note in notes]
