"""Numbers that are written with a unit, or as in accounts: (5) for -5, and $ - for 0."""

import re
from collections.abc import Collection, Mapping

_SIGNS = "$€£¥₹₩₽₺₪₫฿₱₴₦"
_CODES = "USD|EUR|GBP|CHF|JPY|CNY|CAD|AUD|NZD|INR|BRL|MXN|SEK|NOK|DKK|PLN|CZK|ZAR|SGD|HKD|KRW|Rs[.]?|kr[.]?"
_WITH_UNIT = re.compile(
    rf"(?P<sign>[-+(]?)(?P<before>[A-Z]{{0,2}}[{_SIGNS}]|{_CODES}|) *(?P<inner>[-+(]?)"
    rf"(?P<digits>[.,]?\d(?:[\d.,' ]*\d)?|-)\)? ?"
    rf"(?P<after>[%°{_SIGNS}]?(?:(?<= )[a-z]{{1,12}}|[^\W\d_]{{0,5}})[²³]?(?:/[^\W\d_]{{1,3}})?)\)?"
)


def split_unit(text: str) -> re.Match[str] | None:
    return _WITH_UNIT.fullmatch(" ".join(text.split()))


def without_unit(parts: Mapping[str, re.Match[str]]) -> tuple[dict[str, str], str] | None:
    """Each cell as a bare number, and how it was read, if all the `split_unit` parts carry the same unit."""
    units = {match["before"] + match["after"] for match in parts.values()}
    unit = max(units, key=len)
    singular = unit.removesuffix("s") if len(unit) > 3 else unit
    if not units <= {unit, singular}:
        return None
    marked = [match[0] for match in parts.values() if match["digits"] == "-" or {"(", ")"} & set(match[0])]
    if not (_are_accounts(parts.values(), marked, unit) if marked else unit):
        return None
    how = f" in {unit!r}" * bool(unit) + ", with brackets for a minus" * bool(marked)
    how += " and a dash for 0" * any(match["digits"] == "-" for match in parts.values())
    return {cell: _bare(match) for cell, match in parts.items()}, how


def _are_accounts(matches: Collection[re.Match[str]], marked: list[str], unit: str) -> bool:
    """Whether the brackets and dashes in the `marked` texts stand for a minus and for 0."""
    if any(text.count("(") != text.count(")") for text in marked):
        return False
    if unit:
        return any(match["before"] for match in matches) or unit[0] in _SIGNS
    # Beside a minus sign, or around every number, brackets mean something else.
    return len(marked) < len(matches) and not any("-" in match[0] for match in matches)


def _bare(match: re.Match[str]) -> str:
    return (match["sign"] + match["inner"]).replace("(", "-") + match["digits"].replace("-", "0")
