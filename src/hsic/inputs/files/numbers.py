"""Arrays of text as numbers: with thousands marks, with a unit, or as in accounts, where (5) is -5 and $ - is 0."""

from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from hsic.inputs.arrow import EMPTY_TEXT
from hsic.inputs.files.spelling import GROUPING, MINUS, NUMBER, SPACES

SIGNS = "$€£¥₹₩₽₺₪₫฿₱₴₦"
_CODES = "USD|EUR|GBP|CHF|JPY|CNY|CAD|AUD|NZD|INR|BRL|MXN|SEK|NOK|DKK|PLN|CZK|ZAR|SGD|HKD|KRW|Rs[.]?|kr[.]?"
# Other letters that touch a number make a label of it, as in the cell line 293T or the flat 4B.
_TOUCHING = rf"[kcmnuµμ]?(?:m|g|s|l|L|Hz|W|Wh|Pa|mol)|[kMGT]B|[mk]V|hPa|min|h|hrs?|sec|lbs?|oz|ft|mph|ppm|{_CODES}"
_UNIT = rf"(?:[{SPACES}]?(?:[%‰{SIGNS}]|°[CF]?|{_TOUCHING})|[{SPACES}](?:[a-zµμ]{{1,12}}|[A-Za-z]{{1,5}}))"
_WITH_UNIT = (
    rf"^(?P<sign>[-+({MINUS}]?)(?P<before>[A-Z]{{0,2}}[{SIGNS}]|{_CODES}|)[{SPACES}]*(?P<inner>[-+({MINUS}]?)"
    rf"(?P<digits>[.,]?\d(?:[\d.,'{SPACES}]*\d)?|-)(?P<close>\)?)"
    rf"(?P<after>{_UNIT}[²³]?(?:/[A-Za-z]{{1,3}}[²³23]?)?|)(?P<last>\)?)$"
)
NEARLY_A_NUMBER = (
    rf"^(?:[<>≤≥~≈='{SIGNS}]+ ?[-+]?[\d.,]+|[-+]?\d*[.,]\d+ ?[^\d\s.,]{{1,6}}"
    rf"|[-+]?[\d.,]+ ?(?:{_TOUCHING}|[%*+,;{SIGNS}]))$"
)
"""Measurements such as <5, 1.5k or 7*, which are not labels if most of a column is like them."""


def matching(cells: Any, pattern: str) -> Any:
    """The cells that are all of this pattern, and null for the others."""
    return pc.if_else(pc.match_substring_regex(cells, f"^(?:{pattern})$"), cells, pa.NA)


def cast_number(cells: Any, *, whole: bool = True) -> Any:
    """Plain numbers, as integers if they all are `whole`, so that huge ones keep their differences."""
    for kind in (pa.int64(), pa.decimal128(38)) if whole else ():
        try:
            return cells.cast(kind)
        except pa.ArrowInvalid:
            continue
    return cells.cast(pa.float64())


def numbers(cells: Any, decimal: str) -> Any:
    """The number that each cell is under this decimal mark, or null."""
    plain = pc.replace_substring_regex(matching(cells, NUMBER[decimal]), rf"^\+|{GROUPING[decimal]}", "")
    plain = pc.replace_substring(pc.replace_substring(plain, MINUS, "-"), ",", ".")
    return cast_number(plain, whole=not pc.any(pc.match_substring_regex(plain, "[.eEiI]")).as_py())


def split_units(cells: Any) -> tuple[Any, Any]:
    """Each cell as a bare number, and its unit. A cell that has another form stays as it is, with no unit."""
    # Taking a cell apart costs ten times as much as matching it.
    worth = pc.and_not(pc.match_substring_regex(cells, _WITH_UNIT), pc.match_substring_regex(cells, r"^-?[\d.,]+$"))
    parts = pc.extract_regex(pc.if_else(worth, cells, pa.NA), _WITH_UNIT)

    def joined(*names: str) -> Any:
        return pc.binary_join_element_wise(*(pc.struct_field(parts, name) for name in names), EMPTY_TEXT)

    sign, unit = joined("sign", "inner"), pc.utf8_trim_whitespace(joined("before", "after"))
    paired = pc.equal(pc.count_substring(sign, "("), pc.utf8_length(joined("close", "last")))
    digits = pc.replace_substring(joined("digits"), "-", "0")
    bare = pc.binary_join_element_wise(pc.replace_substring(sign, "(", "-"), digits, EMPTY_TEXT)
    return pc.coalesce(pc.if_else(paired, bare, pa.NA), cells), pc.coalesce(unit, EMPTY_TEXT)
