"""The plainest claim about a table that its counts support. benchmarks/strength.py checks how often each is right."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, TypeAlias

import numpy as np

from hsic.inference.effects.bases import midranks
from hsic.inference.effects.estimate import normal_score
from hsic.inference.effects.levelled import Crossed, Levelled
from hsic.inference.effects.regions import Region, signed_root, window_sums, windows
from hsic.runtime.arrays import Array

Kind: TypeAlias = Literal["rises", "falls", "peak", "dip", "waves", "differs", "region", "few rows", "unclear"]

_EVIDENT = 2.6
"""The normal deviate that a profile must reach, as the best of a few, to be described."""
_APART = 3.0
"""Two windows' means differ if intervals of so many standard errors do not meet, as they are the best of thousands."""
_WOBBLE = 0.04
"""Each interval is wider by this share of the whole curve's range, so that a turn must matter as well."""
_PRIOR_ROWS = 8
_CROWDED = 4.5
"""The signed root that the best of some ten thousand overlapping rectangles reaches about once in twenty."""


@dataclass(frozen=True)
class Pattern:
    """How `y` changes with `x`, which may be the table's two columns in either order."""

    kind: Kind
    x: Levelled
    y: Levelled
    spread: bool = False
    """Whether it is y's spread that changes, and not its level."""
    higher: tuple[int, ...] = ()
    """Levels of x: the categories where y is higher, or the first and last level of its highest stretch."""
    lower: tuple[int, ...] = ()
    region: Region | None = None
    trend: int = 0
    """The sign of the rank correlation, where that is clear."""

    @property
    def nonmonotone(self) -> bool:
        """Whether the columns are in order and what they show is something other than a rise or a fall."""
        if not (self.x.ordered and self.y.ordered) or max(len(self.x), len(self.y)) <= 2:
            return False
        if self.spread or self.kind in ("peak", "dip", "waves"):
            return True
        if self.region is None:
            return self.kind in ("unclear", "differs") and not self.trend
        sides = (self.region.x_levels, self.x), (self.region.y_levels, self.y)
        return not all(_at_an_end(*side) for side in sides)


def _at_an_end(levels: tuple[int, int], column: Levelled) -> bool:
    return bool(min(column.counts[: levels[0]].sum(), column.counts[levels[1] :].sum()) <= 0.03 * column.counts.sum())


class Profile:
    """The mean of a score of y, less what independence would give, along the levels of x."""

    def __init__(self, table: Crossed, excess: Array, spread: bool) -> None:
        self.table, self.spread, self.counts = table, spread, table.x.counts
        n, scores = table.n, midranks(table.y.counts)
        scores = np.abs(scores - 0.5) if spread else scores
        scores = scores - table.y.counts @ scores / n
        self.scores = scores / max(np.sqrt(table.y.counts @ scores**2 / n), 1e-6)
        self.sums = excess @ self.scores
        levels, self.trend = len(self.counts), 0.0
        cuts = [np.arange(levels)]
        if table.x.ordered:
            cuts = [np.arange(0, levels, -(-levels // groups)) for groups in (5, 12, 30)]
            ranks = midranks(self.counts) - 0.5
            self.trend = float(ranks @ self.sums / np.sqrt(self.counts @ ranks**2 * table.effect))
        groups = [np.add.reduceat(self.sums, cut) ** 2 @ (1 / np.add.reduceat(self.counts, cut)) for cut in cuts]
        chi_squares, freedom = (
            np.array([self.trend**2, *np.divide(groups, table.effect)]),
            np.array([1, *(len(cut) - 1 for cut in cuts)]),
        )
        self.evidence = float(normal_score(chi_squares, freedom).max())
        self.size = float((chi_squares - freedom).max())
        """About n times the share of the score's variance that x explains."""

    @property
    def plain(self) -> bool:
        """Whether it is nearly all trend, and more of one than a few rows could make. No other account then wins."""
        return not self.spread and self.trend**2 > max(0.85 * self.size, 50, self.table.n / 100)

    @cached_property
    def bounds(self) -> tuple[Array, Array]:
        """The mean in each window of x, and its standard error."""
        totals = self.table.counts @ np.column_stack([self.scores, self.scores**2])
        rows, excess, first, second = window_sums(np.column_stack([self.counts, self.sums, totals]), self.table.x).T
        # A few rows of the usual variance keep a small window that happens to be steady from seeming certain.
        variances = (np.maximum(second - first**2 / rows, 0) + _PRIOR_ROWS) / (rows - 1 + _PRIOR_ROWS)
        return excess / rows, np.sqrt(variances * self.table.effect / rows)

    def pattern(self) -> Pattern:
        x, y = self.table.x, self.table.y
        found = Pattern("differs", x, y, self.spread, trend=int(np.sign(self.trend)) * (abs(self.trend) > _EVIDENT))
        if x.block.categorical:
            return self._categories(found)
        (means, errors), (starts, stops) = self.bounds, windows(len(x), True)
        lows, highs = means - _APART * errors, means + _APART * errors
        top, bottom = int(lows.argmax()), int(highs.argmin())
        higher, lower = ((int(starts[i]), int(stops[i]) - 1) for i in (top, bottom))
        slack = _WOBBLE * max(lows[top] - highs[bottom], 0)
        moves = _moves(starts, stops, lows - slack, highs + slack)
        if len(moves) > 1:
            kind: Kind = "waves" if len(moves) > 2 else "peak" if moves[0] > 0 else "dip"
            return replace(found, kind=kind, higher=_summit(x, means, errors), lower=_summit(x, -means, errors))
        if found.trend and self.trend**2 > 0.4 * self.size and moves != [-found.trend]:
            return replace(found, kind="rises" if self.trend > 0 else "falls")
        # A step near one end has little trend, and is still a rise.
        stands_out = max(lows[top], -highs[bottom])
        first, last = higher if lows[top] == stands_out else lower
        if moves == [found.trend] and _at_an_end((first, last + 1), x):
            return replace(found, kind="rises" if moves[0] > 0 else "falls")
        if stands_out <= 0:
            return replace(found, kind="unclear", spread=False)
        return replace(found, higher=higher) if lows[top] == stands_out else replace(found, lower=lower)

    def _categories(self, found: Pattern) -> Pattern:
        """Those that stand out from the rest, by Bonferroni's rule."""
        from scipy.special import ndtri

        means, errors = self.sums / self.counts, np.sqrt((1 / self.counts - 1 / self.table.n) * self.table.effect)
        # Beside one category that is far out, the others differ from the mean only because it does.
        gaps = means - np.median(means)
        beyond = (np.minimum(np.abs(gaps), np.abs(means)) > -ndtri(0.01 / len(means)) * errors) & (gaps * means > 0)
        order = [i for i in gaps.argsort().tolist() if beyond[i] or len(means) == 2]
        return replace(
            found, higher=tuple(i for i in order[::-1] if gaps[i] > 0), lower=tuple(i for i in order if gaps[i] < 0)
        )


def _summit(x: Levelled, means: Array, errors: Array) -> tuple[int, int]:
    """The first and last level of the stretch that may hold the top: the windows around the best that match it."""
    starts, stops = windows(len(x), True)
    lengths = stops - starts
    best = int(np.where(lengths > len(x) / 25, means - _APART * errors, -np.inf).argmax())
    row = np.flatnonzero(lengths == lengths[best])
    short = np.flatnonzero(means[row] < means[best] - 2.5 * np.hypot(errors[row], errors[best]))
    first, last = short[row[short] < best].max(initial=-1) + 1, short[row[short] > best].min(initial=len(row)) - 1
    return int(starts[row[first]]), int(stops[row[last]]) - 1


def _moves(starts: Array, stops: Array, lows: Array, highs: Array) -> list[int]:
    """The rises (1) and falls (-1), in turn, that any curve through all the windows' intervals must make."""
    order = stops.argsort(kind="stable")
    starts, stops, lows, highs = starts[order], stops[order], lows[order], highs[order]
    before = stops.searchsorted(starts, side="right")
    moves: list[int] = []
    since = 0
    while len(moves) < 3:
        open_ = starts >= since
        least = np.append(np.inf, np.minimum.accumulate(np.where(open_, highs, np.inf)))[before]
        most = np.append(-np.inf, np.maximum.accumulate(np.where(open_, lows, -np.inf)))[before]
        last = moves[-1] if moves else 0
        up, down = (lows > least) & (last != 1), (highs < most) & (last != -1)
        if not (up | down).any():
            break
        first = int((up | down).argmax())
        moves.append(1 if up[first] else -1)
        since = starts[first]
    return moves


def pattern_of(table: Crossed) -> Pattern:
    """For a table whose columns have been found dependent. It has no empty levels."""
    if min(table.counts.shape) < 2:
        return Pattern("unclear", table.x, table.y)
    expected = table.expected()
    profile = _best_profile(table, table.counts - expected)
    found = profile.pattern() if profile else Pattern("unclear", table.x, table.y)
    numbers = not (table.x.block.categorical or table.y.block.categorical)
    if profile and (not numbers or profile.plain or profile.size > 0.3 * table.n) and found.kind != "unclear":
        return found
    region, size = _best_region(table, expected)
    few = max(10, table.n // 50)
    for suspect in (region, *_far_corners(table, expected)) if numbers else ():
        small = suspect and suspect.crowded and 0 < suspect.rows <= min(few, table.n // 8)
        if suspect and small and _rests_on(table, suspect):
            return Pattern("few rows", table.x, table.y, region=suspect)
    if region and (not profile or found.kind == "unclear" or _says_more(region, size, profile, found, table)):
        return Pattern("region", table.x, table.y, region=region)
    return found


def _best_profile(table: Crossed, excess: Array) -> Profile | None:
    """Claims about y come before claims about x, and those about a level before those about a spread."""
    weighted = []
    for own, difference, weight in ((table, excess, 1.0), (table.swapped(), excess.T, 0.4)):
        if not own.y.ordered or (own.x.block.categorical and own.y.block.categorical):
            continue
        level = Profile(own, difference, spread=False)
        # A curve that explains half of the other column is a function seen on its side, and no funnel.
        weighted.append((level.size * (1.0 if level.size > table.n / 2 else weight) * weight**0.2, level))
        if level.size > 0.8 * table.n:
            break
        if len(own.y) > 2:
            spread = Profile(own, difference, spread=True)
            weighted.append((0.6 * weight * spread.size, spread))
            if level.plain and spread.size < level.size / 2:
                break
    evident = [(size, profile) for size, profile in weighted if profile.evidence > _EVIDENT]
    # The test has rejected, so where a trend is all that there is, it needs no further proof.
    evident = evident or [(size, each) for size, each in weighted[:1] if abs(each.trend) > _EVIDENT]
    return max(evident, key=lambda each: each[0])[1] if evident else None


def _best_region(table: Crossed, expected: Array) -> tuple[Region | None, float]:
    """The rectangle with the largest chi-square, and that value, if it is significant."""
    n, x_rows, y_rows = table.n, window_sums(table.x.counts, table.x), window_sums(table.y.counts, table.y)
    excess = window_sums(window_sums(table.counts - expected, table.x).T, table.y).T
    # The extra variance keeps a lone row in a tiny rectangle from coming first.
    scores = excess**2 / (np.outer(x_rows * (1 - x_rows / n), y_rows * (1 - y_rows / n) / n) + 0.5)
    if table.x.block.categorical and table.y.block.categorical:
        scores *= excess > 0
    # Of a crowded rectangle and its empty complement, which tie, the first is the plainer.
    i, j = np.unravel_index((scores * np.where(excess > 0, 1.05, 1)).argmax(), scores.shape)
    x, y = (tuple(int(ends[k]) for ends in windows(len(c), c.ordered)) for c, k in ((table.x, i), (table.y, j)))
    region = Region.of(table, expected, (x[0], x[1]), (y[0], y[1]))
    root = abs(float(signed_root(np.asarray(region.rows), np.asarray(region.expected), x_rows[i], y_rows[j], n)))
    limit = min(_CROWDED, float(np.sqrt(2 * np.log(2 * scores.size))))
    return (region if root**2 > limit**2 * table.effect else None), float(scores[i, j]) / table.effect


def _says_more(region: Region, size: float, profile: Profile, found: Pattern, table: Crossed) -> bool:
    """Whether a region is the better account: it explains more, and is not just where y is high or low."""
    region = region if profile.table.x is table.x else region.swapped()
    if not _at_an_end(region.y_levels, profile.table.y):
        # The narrow end of a funnel is crowded too.
        return size > (2.5 if found.spread and found.kind in ("rises", "falls") else 1.0) * profile.size
    holds_most = region.rows > 0.7 * profile.table.x.counts[slice(*region.x_levels)].sum()
    return size > 3 * profile.size and not holds_most


def _far_corners(table: Crossed, expected: Array) -> Sequence[Region]:
    """The corners that are beyond Tukey's outer fences in both columns."""
    sides = []
    for column in (table.x, table.y):
        quartiles = column.counts.cumsum().searchsorted([table.n / 4, 3 * table.n / 4])
        low, high = column.lows[quartiles[0]] / 8, column.highs[quartiles[1]] / 8
        below = np.count_nonzero(column.lows / 8 < low - 3 * (high - low))
        above = np.count_nonzero(column.highs / 8 > high + 3 * (high - low))
        sides.append([(a, b) for a, b in ((0, int(below)), (len(column) - int(above), len(column))) if a < b])
    return [Region.of(table, expected, x, y) for x in sides[0] for y in sides[1]]


def _rests_on(table: Crossed, region: Region) -> bool:
    """Whether nothing is evident without the region's rows."""
    counts, cells = table.counts.copy(), table.cells
    counts[slice(*region.x_levels), slice(*region.y_levels)] = 0
    rest = Crossed(table.x, table.y, counts, None if cells is None else cells[:, counts[cells[1], cells[2]] > 0])
    rest = rest.trimmed()
    left = None if min(rest.counts.shape) < 2 else _best_profile(rest, rest.counts - rest.expected())
    # No test has rejected for the other rows, so they need stronger evidence.
    return left is None or left.evidence < _EVIDENT + 0.6
