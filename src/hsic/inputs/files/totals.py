"""Rows of totals above or below the data. One such row is an outlier in every column, and so looks like dependence."""

import re
from collections.abc import Iterator, Sequence

from hsic.inputs.files.layout import HEAD_COLUMNS, Row, shown
from hsic.inputs.files.spelling import as_number, is_value

_NAMED = re.compile(
    r"(grand |sub-?)?totals?|totale?|sum|summe|gesamt|mean|average|all|overall|合计|合計", re.IGNORECASE
)
_SUBTOTAL = re.compile(r".+ total|sub-?total\b.*", re.IGNORECASE)
_LAST_ROWS = 8


def without_totals(body: list[Row], decimal: str | None) -> tuple[list[Row], list[str]]:
    """The rows that are data, and a note on each of the others. Footnotes below a total go with it."""
    totals = {row[0]: row for row in _ends(body) if _is_named(row, body)}
    if any(_label(row).lower() == "grand total" for row in totals.values()):
        totals |= {row[0]: row for row in body if _SUBTOTAL.fullmatch(_label(row))}
    kept = [row for row in body if row[0] not in totals]
    totals |= {row[0]: row for row in _ends(kept) if _adds_up(row, kept, decimal)}
    kept = [row for row in kept if row[0] not in totals]
    notes = [f"Left out line {line}, {_reason(row)}." for line, row in sorted(totals.items())]
    while totals and kept and kept[-1][0] > max(totals) > kept[0][0] and _is_footnote(kept[-1]):
        notes.append(f"Left out line {kept.pop()[0]}, a remark below the totals.")
    return kept, notes


def likely_total(some: list[Row], decimal: str | None) -> str | None:
    """Describe a total among the first and last rows of a long table, whose sums are not known."""
    for row in _ends(some):
        towering = [abs(value) > 1000 * max(map(abs, others)) for value, others in _beside(row, some, decimal)]
        if _is_named(row, some) or (towering and 2 * sum(towering) > len(towering)):
            return f"the line {shown(row[1])} at one end of the table seems to hold totals"
    return None


def _ends(body: list[Row]) -> list[Row]:
    """The last row, those above it that only totals and footnotes follow, and a first row that speaks of a total."""
    ends = [row for row in body[:1] if "total" in _label(row).lower()]
    for row in reversed(body[max(len(body) - _LAST_ROWS, 1) :]):
        ends.append(row)
        if not (_is_footnote(row) or _NAMED.fullmatch(_label(row))):
            break
    return ends


def _label(row: Row) -> str:
    return next(cell for cell in row[1] if cell.strip()).strip(" :")


def _reason(row: Row) -> str:
    return "which adds up the others" if is_value(_label(row)) else f"which is labelled {_label(row)!r}"


def _is_named(row: Row, body: Sequence[Row]) -> bool:
    """A word such as Total that no other row has."""
    if not _NAMED.fullmatch(_label(row)) or sum(map(bool, row[1])) < 2:
        return False
    label = next(cell for cell in row[1] if cell.strip())
    return all(label not in other[1] for other in body if other is not row)


def _is_footnote(row: Row) -> bool:
    return sum(bool(cell.strip()) for cell in row[1]) == 1 and not is_value(_label(row))


def _beside(row: Row, body: Sequence[Row], decimal: str | None) -> Iterator[tuple[float, list[float]]]:
    """Each non-zero number of `row`, with the non-zero numbers of the other rows in its column, if there are some."""
    for i, cell in enumerate(row[1][:HEAD_COLUMNS]):
        if value := as_number(cell.strip(), decimal or "."):
            cells = (other[1][i].strip() for other in body if other is not row and i < len(other[1]))
            if len(others := [number for cell in cells if (number := as_number(cell, decimal or "."))]) >= 5:
                yield value, others


def _adds_up(row: Row, body: Sequence[Row], decimal: str | None) -> bool:
    """Whether half of the row's numbers are sums of their columns. One sum alone might be chance, but for its label."""

    def towers(value: float, others: list[float]) -> bool:
        return abs(value) >= 2.5 * max(map(abs, others))

    # A few rows rule out nearly every candidate.
    few = [towers(*each) for each in _beside(row, body[1:8], decimal)]
    if 2 * sum(few) < max(len(few), 1):
        return False
    sums = [towers(v, others) and abs(v - sum(others)) <= 1e-3 * abs(v) for v, others in _beside(row, body, decimal)]
    labelled = not row[1][0].strip() or "total" in _label(row).lower()
    return 2 * sum(sums) >= len(sums) and sum(sums) >= 2 - labelled
