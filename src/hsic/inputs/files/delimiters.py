"""Which character stands between the fields of a text file."""

from dataclasses import replace

from hsic.inputs.files.layout import HEAD_COLUMNS, later_rows
from hsic.inputs.files.options import ReadOptions
from hsic.inputs.files.spelling import as_number, is_value, missing_marks
from hsic.inputs.files.text import Chunk

_DELIMITERS = "\t;|,"
"""In order of preference: a comma is the likeliest to stand inside a field."""


def find_delimiter(head: Chunk, rows: int) -> str:
    """The one that cuts the first `rows` rows into the most regular table, header included."""
    present = [mark for mark in _DELIMITERS + " " if mark.encode() in head.data]
    if "," in present and _is_one_column_with_decimal_commas(head):
        return ";"
    if len(present) == 1 and present != [" "]:
        return present[0]
    scores = {mark: score for mark in present if (score := _regularity(replace(head, delimiter=mark), rows))}
    return max(scores, key=scores.__getitem__, default=",")


def _is_one_column_with_decimal_commas(head: Chunk) -> bool:
    first, _, rest = head.data.strip().partition(b"\n")
    if b"," in first:
        return False
    cells = set(rest.decode(errors="replace").replace('"', "").split("\n"))
    cells -= missing_marks(ReadOptions(), among_numbers=True)
    return all(as_number(cell.strip(), ",") is not None for cell in cells)


def _regularity(head: Chunk, most: int) -> tuple[float, int, float] | None:
    """The share of later rows that are equally wide, how far up that width goes, and the share of values."""
    rows = head.rows(most, strict=False)
    later, width = later_rows(rows)
    if width < 2:
        return None
    fitting = [cells for _, cells in later if len(cells) == width]
    cells = [cell.strip() for row in fitting[:5] for cell in row[:HEAD_COLUMNS]]
    values = sum(map(is_value, cells)) / len(cells)
    if head.delimiter == " ":
        mixed = any(mark in cell and not is_value(cell) for cell in cells for mark in _DELIMITERS)
        if mixed or not (values or b'" "' in head.data):
            return None
    top = rows.index(later[0]) + 1
    # A header may lack the name of its row names, or the rows' trailing delimiter.
    shorter = top and (not fitting[0][-1].strip() or len({row[0] for row in fitting}) == len(fitting))
    while top > 1 and len(rows[top - 2][1]) == width:
        top -= 1
    if top > 1 and shorter and len(rows[top - 2][1]) == width - 1 > 1:
        top -= 1
    legend = len(rows) - rows.index(later[-1]) > len(rows) / 2
    return round(2 * len(fitting) / len(later)) - legend, -rows[top - 1][0], values
