"""What is new in each row of some columns: the features that the series test compares."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np

from hsic.inference.rows.breaks import break_chances
from hsic.inference.rows.filters import Filtered, prewhiten, steadied
from hsic.inference.rows.order import MIN_SERIES_ROWS, centred_within, standardised
from hsic.inputs.columns import Block, present
from hsic.inputs.levels import levels_of
from hsic.runtime.arrays import Array

_SHAPES = 4
_GIVEN_LAGS = 4


@dataclass(frozen=True)
class Changes:
    """Of each column: the innovations of its value, of their size, and of cosines of its rank or of its other labels.

    All are 0 where the column has no value.
    """

    features: Array
    """Columns by features by rows."""
    breaks: Array
    """Columns by rows: the chance that the column's level jumps there."""
    stationary: Array
    cycles: Array
    """The period with which a column repeats exactly, as weekdays do; 1 if it does not."""
    seasons: list[dict[int, float]]

    @classmethod
    def of(cls, columns: Sequence[Block]) -> "Changes":
        n = len(columns[0].values)
        features = np.zeros((len(columns), 2 + _SHAPES, n), np.float32)
        found = cls._plain(features)
        for i, column in enumerate(columns):
            if (known := present(column)).sum() >= MIN_SERIES_ROWS:
                filtered, found.breaks[i, known] = _describe(column.values[known, 0], column.categorical)
                found.features[i][: len(filtered), known] = [_bounded(each) for each in filtered]
                found.stationary[i] = all(each.stationary for each in filtered[:2])
                found.seasons[i], values = filtered[0].seasons, column.values[known, 0]
                exact = (
                    p
                    for p in found.seasons[i]
                    if np.abs(values[p:] / 2 - values[:-p] / 2).max() <= 1e-9 * np.ptp(values / 2)
                )
                found.cycles[i] = next(exact, 1)
        return found

    @classmethod
    def _plain(cls, features: Array) -> "Changes":
        count = len(features)
        return cls(features, np.zeros_like(features[:, 0]), np.zeros(count, bool), np.ones(count, int), [{}] * count)

    @classmethod
    def holding(cls, columns: Sequence[Block], groups: Array, given: Sequence[Block]) -> "Changes":
        """Within `groups`, and less what the changes of the `given` columns explain.

        Only the values count here, since what is held fixed may well set the spread and the shape of both variables.
        """
        values = np.zeros((len(columns) + len(given), len(groups)))
        # The step from one group into the next is no change within either.
        inner = np.append(True, groups[1:] == groups[:-1]) | (np.count_nonzero(np.diff(groups)) > len(groups) / 4)
        for row, column in zip(values, (*columns, *given), strict=True):
            if (known := present(column)).sum() >= MIN_SERIES_ROWS:
                series = indicators(column.values[known, 0])[:1] if column.categorical else column.values[known].T
                row[known] = _bounded(prewhiten(centred_within(series.astype(float), groups[known])[0]))
        own, others = np.split(values * inner, [len(columns)])
        if given:
            design = np.concatenate([np.roll(others, lag, axis=1) for lag in range(_GIVEN_LAGS)]).T
            own -= (design @ np.linalg.lstsq(design, own.T, rcond=None)[0]).T
        return cls._plain(own[:, None].astype(np.float32))

    def __len__(self) -> int:
        return len(self.features)

    def __getitem__(self, columns: slice) -> "Changes":
        return Changes(*(getattr(self, field.name)[columns] for field in fields(self)))

    @cached_property
    def power(self) -> Array:
        """The periodogram of each feature."""
        return np.abs(np.fft.rfft(self.features)) ** 2


def indicators(labels: Array, most: int = 1 + _SHAPES) -> Array:
    """A row for each of the commonest labels. Of two labels, one says it all."""
    levels = levels_of(labels)
    common = np.argsort(-levels.counts, kind="stable")
    return np.asarray(levels.codes == common[: 1 if len(common) <= 2 else most, None], float)


def _describe(values: Array, categorical: bool) -> tuple[list[Filtered], Array]:
    from scipy.special import ndtri

    n, levels = len(values), levels_of(values)
    ranks = ((levels.counts.cumsum() - levels.counts / 2) / n)[levels.codes]
    if categorical or len(levels.values) <= 2:
        series, *shapes = indicators(values)
        value = prewhiten(series)
    else:
        value = prewhiten(values)
        # The cosines of a trend or a season are waves, which any other trend or season has too.
        steady = not value.seasons and abs(np.corrcoef(ranks, np.arange(n))[0, 1]) < 0.6
        shapes = [np.cos(np.pi * j * ranks) for j in range(1, min(_SHAPES + 1, len(levels.values)))] if steady else []
    sizes = np.sqrt(np.abs(value.innovations))
    sizes[: value.start] = sizes[value.start :].mean()
    filtered = [value, *map(prewhiten, [sizes, *shapes])]
    switches = np.append(False, values[1:] != values[:-1])
    if switches.mean() < 0.1:
        return filtered, switches * 1.0
    regular = value.adjusted.std() < 0.7 or any(period < n / 8 for period in filtered[1].seasons)
    if regular:
        return filtered, np.zeros(n)
    # Ranks suit heavy tails, but smooth away a staircase of blocks that hardly overlap.
    by_ranks = break_chances(ndtri(ranks))
    return filtered, by_ranks if by_ranks.any() else break_chances(value.adjusted)


def _bounded(filtered: Filtered) -> Array:
    """Heavy tails would leave the verdict to a few rows."""
    return standardised(np.tanh(steadied(filtered) / 3))
