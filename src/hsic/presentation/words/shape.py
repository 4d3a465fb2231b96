"""The shape of a dependence as one sentence."""

from collections.abc import Sequence

from hsic.engine.report import describe
from hsic.inference.effects.levelled import Levelled
from hsic.inference.effects.patterns import Pattern
from hsic.inference.effects.regions import Region
from hsic.inference.effects.relation import Shape
from hsic.presentation.words.values import date_words, number_words, with_unit

_MOST_NAMED = 4


@describe.register
def sentence(shape: Shape) -> str:
    if shape == Shape():
        return "No pattern stands out from chance."
    parts = []
    if shape.carriers is not None:
        parts.append(_carriers(*shape.carriers))
    if shape.reverses and shape.pattern:
        parts.append(f"{shape.pattern.y.name} rises with {shape.pattern.x.name} in some groups and falls in others")
    elif shape.pattern and not (parts and shape.pattern.kind == "unclear"):
        parts.append(_claim(shape.pattern))
    rows = f" (row{'s' * (len(shape.rows) > 1)} {_and(list(map(str, shape.rows)), 10)})" if shape.rows else ""
    held = f", with {shape.held} held fixed" if shape.held else ""
    if (
        held
        and shape.pattern
        and (shape.pattern.region or shape.pattern.higher + shape.pattern.lower)
        and not shape.pattern.x.block.categorical
    ):
        held += " (the values are adjusted for that)"
    return ": ".join(parts) + rows + held + "."


def _and(names: Sequence[str], most: int = _MOST_NAMED, word: str = "and") -> str:
    if len(names) > most + 1:
        return f"{', '.join(names[:most])} {word} {len(names) - most} more"
    return f"{', '.join(names[:-1])} {word} {names[-1]}" if len(names) > 1 else names[0]


def _carriers(x: Sequence[str], y: Sequence[str]) -> str:
    if x and y:
        return f"{_and(x)} {'carry' if len(x) > 1 else 'carries'} the dependence with {_and(y)}"
    if x or y:
        return f"The dependence with {_and(x or y)} is spread over the other side's columns, and none stands out"
    return "The dependence is spread over the columns, and none stands out"


def _claim(pattern: Pattern) -> str:
    x, y, kind = pattern.x, pattern.y, pattern.kind
    if pattern.region is not None:
        return _region(pattern, pattern.region)
    if kind == "unclear":
        return f"{y.name} depends on {x.name}, in no simple way that these rows can show"
    if x.block.categorical:
        return _categories(pattern)
    high, low = (
        _place(x, ends, inside=kind in ("peak", "dip")) if ends else "" for ends in (pattern.higher, pattern.lower)
    )
    if pattern.spread:
        if kind in ("rises", "falls"):
            end = "later" if x.block.origin is not None else "higher"
            start = "earlier" if x.block.origin is not None else "lower"
            return f"{y.name} spreads more where {x.name} is {end if kind == 'rises' else start}"
        if kind == "waves":
            return f"{y.name} spreads more and less in turn along {x.name}, and most {high}"
        return f"{y.name} spreads most {high}" if kind == "peak" or not low else f"{y.name} spreads least {low}"
    subject = f"The share of {y.name} = {y.label(1)}" if y.block.categorical else y.name
    if kind in ("rises", "falls"):
        return f"{subject} {kind} with {x.name}"
    if kind == "waves" and y.block.categorical and pattern.trend:
        higher = y.label(int(pattern.trend > 0))
        return f"{x.name} differs by {y.name}: it is higher for {higher} on the whole, but not throughout"
    if kind == "waves":
        return f"{subject} goes up and down in waves along {x.name}"
    if kind == "differs":
        return f"{subject} is higher than usual {high}" if high else f"{subject} is lower than usual {low}"
    return f"{subject} has a peak {high}" if kind == "peak" else f"{subject} has a dip {low}"


def _categories(pattern: Pattern) -> str:
    x, y = pattern.x, pattern.y
    more, less = ("spreads more", "less") if pattern.spread else ("is higher", "lower")
    higher, lower = ([x.label(i) for i in levels] for levels in (pattern.higher, pattern.lower))
    start = f"{'The spread of ' * pattern.spread}{y.name} differs by {x.name}"
    if len(x) == 2 and higher and lower:
        return f"{start}: it {more} for {higher[0]} than for {lower[0]}"
    if higher:
        return f"{start}: it {more} for {_and(higher)}" + (f", and {less} for {_and(lower)}" if lower else "")
    return f"{start}: it {more.split()[0]} {less} for {_and(lower)}" if lower else start


def _region(pattern: Pattern, region: Region) -> str:
    x, y = pattern.x, pattern.y
    sides = [_range(x, region.x_levels, region.x), _range(y, region.y_levels, region.y)]
    if pattern.kind == "few rows":
        rows = "one row" if region.rows == 1 else f"a few rows, the {region.rows}"
        return f"The dependence rests on {rows} where {sides[0]} and {sides[1]}"
    expected = number_words(region.expected, 1 if region.expected >= 10 else 0.1) if region.expected >= 0.1 else "none"
    counts = f"{region.rows:,} row{'s' * (region.rows != 1)}, against {expected} by chance"
    if x.block.categorical and y.block.categorical:
        pair = f"{y.label(region.y_levels[0])} is more common where {sides[0]}"
        return f"{y.name} differs by {x.name}: {pair} ({counts})"
    return f"Rows are {'crowded' if region.crowded else 'scarce'} where {sides[0]} and {sides[1]} ({counts})"


def _values(column: Levelled, *values: float) -> list[str]:
    """To about a tenth of their distance apart, and at least finely enough for the bulk of the column."""
    middle = column.counts.cumsum().searchsorted([column.counts.sum() / 4, 3 * column.counts.sum() / 4])
    bulk = float(column.highs[middle[1]] / 2 - column.lows[middle[0]] / 2) or float(column.highs[-1] - column.lows[0])
    step = min(bulk / 5, (max(values) / 2 - min(values) / 2) or bulk)
    if column.block.origin is not None:
        return [date_words(column.block.origin, value, step) for value in values]
    if not column.binned.any():
        return [with_unit(number_words(value, 0), column.block.unit) for value in values]
    # A skewed column's far values need no more digits than its middle ones.
    steps = [max(step, min(abs(value) / 100, abs(value / 2 - column.lows[middle[0]] / 2) / 25)) for value in values]
    return [with_unit(number_words(*each), column.block.unit) for each in zip(values, steps, strict=True)]


def _range(column: Levelled, levels: tuple[int, int], ends: tuple[float, float]) -> str:
    """The levels from the first up to, but not including, the second, whose values run between `ends`."""
    (start, stop), name = levels, column.name
    if column.block.categorical:
        return f"{name} is {column.label(start)}"
    low, high = _values(column, *ends)
    dates = column.block.origin is not None
    rounded = dates or bool(column.binned.any())
    if low == high:
        return f"{name} is {'about ' * bool(column.binned[start:stop].any() or ends[0] < ends[1])}{low}"
    if start == 0:
        return f"{name} is about {high} or {'earlier' if dates else 'less'}" if rounded else f"{name} is at most {high}"
    if stop == len(column):
        return f"{name} is about {low} or {'later' if dates else 'more'}" if rounded else f"{name} is at least {low}"
    return f"{name} is between {low} and {high}"


def _place(column: Levelled, ends: tuple[int, ...], *, inside: bool) -> str:
    """From the first level to the last. A turn is `inside` the column's range, even if its stretch reaches an end."""
    levels = (max(ends[0], 1), min(ends[1] + 1, len(column) - 1)) if inside else (ends[0], ends[1] + 1)
    levels = levels if levels[0] < levels[1] else (ends[0], ends[1] + 1)
    return "where " + _range(column, levels, (float(column.lows[levels[0]]), float(column.highs[levels[1] - 1])))
