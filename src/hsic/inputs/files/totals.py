"""Rows of totals above or below the data. One such row is an outlier in every column, and so looks like dependence."""

import re
from collections.abc import Callable, Iterator, Sequence

from hsic.inputs.files.layout import HEAD_COLUMNS, Row
from hsic.inputs.files.spelling import as_number, is_value

_TOTAL = re.compile(r"(grand |sub-?)?totals?|totale?|sum|summe|gesamt|mean|average|合计|合計", re.IGNORECASE)
_STATISTIC = re.compile(r"s\.?d\.?|se|sem|std|st\.? ?dev|median|min(imum)?|max(imum)?|count|n", re.IGNORECASE)
_SUBTOTAL = re.compile(r".+ total|sub-?total\b.*", re.IGNORECASE)
_HINT = re.compile(r".*total.*|all|overall", re.IGNORECASE)
_LAST_ROWS = 8


def without_totals(body: list[Row], decimal: str | None) -> tuple[list[Row], list[str]]:
    """The rows that are data, and a note on each of the others. Footnotes below a total go with it."""
    totals = _footer(body)
    if any(_label(row).lower() == "grand total" for row in totals.values()):
        totals |= {row[0]: row for row in body if _SUBTOTAL.fullmatch(_label(row))}
    kept = [row for row in body if row[0] not in totals]

    def exact(value: float, others: list[float]) -> bool:
        return abs(value - sum(others)) <= 1e-3 * abs(value)

    sums = {row[0]: row for row in _ends(kept) if _adds_up(row, kept, decimal, exact)}
    notes = [f"Left out line {line}, which is labelled {_label(row)!r}." for line, row in sorted(totals.items())]
    notes += [f"Left out line {line}, which adds up the others." for line in sorted(sums)]
    return [row for row in kept if row[0] not in sums] if sums else kept, notes


def likely_total(some: list[Row], count: float, decimal: str | None) -> Row | None:
    """A row of totals among `some` first and last rows, of a table with about `count` rows."""

    def near(value: float, others: list[float]) -> bool:
        return 0.2 * abs(value) < count * abs(sum(others)) / len(some) < 5 * abs(value)

    found = [*_footer(some).values(), *(row for row in _ends(some) if _adds_up(row, some, decimal, near))]
    return found[0] if found else None


def _label(row: Row) -> str:
    return next(cell for cell in row[1] if cell.strip()).strip(" :")


def _is_footnote(row: Row) -> bool:
    return sum(bool(cell.strip()) for cell in row[1]) == 1 and not is_value(_label(row))


def _footer(body: list[Row]) -> dict[int, Row]:
    """By line: the last rows, if they are named like summaries or are footnotes, and one is a total or a mean."""
    rows: list[Row] = []
    for row in reversed(body[max(len(body) - _LAST_ROWS, 1) :]):
        label = next(cell for cell in row[1] if cell.strip())
        named = _TOTAL.fullmatch(_label(row)) or _STATISTIC.fullmatch(_label(row))
        if not (_is_footnote(row) or (named and all(label not in other[1] for other in body if other is not row))):
            break
        rows.append(row)
    while rows and _is_footnote(rows[-1]):
        rows.pop()
    return {row[0]: row for row in rows} if any(_TOTAL.fullmatch(_label(row)) for row in rows) else {}


def _ends(body: list[Row]) -> list[Row]:
    """The last row above any footnotes, and a first row whose label hints at a total."""
    last = [row for row in body[max(len(body) - _LAST_ROWS, 1) :] if not _is_footnote(row)][-1:]
    return [row for row in body[:1] if _HINT.fullmatch(_label(row))] + last


def _beside(row: Row, body: Sequence[Row], decimal: str | None) -> Iterator[tuple[float, list[float]]]:
    """Each non-zero number of `row`, with the non-zero numbers of the other rows in its column, if there are some."""
    for i, cell in enumerate(row[1][:HEAD_COLUMNS]):
        if value := as_number(cell.strip(), decimal or "."):
            cells = (other[1][i].strip() for other in body if other is not row and i < len(other[1]))
            if len(others := [number for cell in cells if (number := as_number(cell, decimal or "."))]) >= 4:
                yield value, others


def _adds_up(row: Row, body: Sequence[Row], decimal: str | None, fits: Callable[[float, list[float]], bool]) -> bool:
    """Whether half of the row's numbers are sums of their columns. One sum alone might be chance, but for its label."""

    def towers(value: float, others: list[float]) -> bool:
        return abs(value) >= (1.2 if hinted else 2.5) * max(map(abs, others))

    hinted = bool(_HINT.fullmatch(_label(row)))
    # A few rows rule out nearly every candidate.
    few = [towers(*each) for each in _beside(row, body[1:8], decimal)]
    if 2 * sum(few) < max(len(few), 1):
        return False
    sums = [towers(*each) and fits(*each) for each in _beside(row, body, decimal)]
    return 2 * sum(sums) >= len(sums) and sum(sums) >= 2 - (hinted or not row[1][0].strip())
