"""The strength, shape and picture of what a test looked at. Each is computed when it is first asked for."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from hsic.inference.effects.correlation import strengths
from hsic.inference.effects.design import design_effect
from hsic.inference.effects.levelled import ABSENT, MOST_LABELS, Crossed, Levelled, without_rows
from hsic.inference.effects.patterns import Pattern, pattern_of
from hsic.inference.effects.picture import Picture
from hsic.inference.effects.regions import regions_of
from hsic.inference.effects.several import Fit, Side, first_score, fit_columns
from hsic.inputs.columns import Block
from hsic.runtime.arrays import Array
from hsic.runtime.threads import own_threads

POINTS = 2000
_STRATUM_ROWS = 30
"""Rows that a stratum needs to have a direction of its own."""


@dataclass(frozen=True)
class Shape:
    """What a sentence may claim; by default, nothing. `hsic.presentation` words it."""

    pattern: Pattern | None = None
    carriers: tuple[tuple[str, ...], tuple[str, ...]] | None = None
    """Where a side has several columns: those of x and of y that the dependence needs."""
    rows: tuple[int, ...] = ()
    """The positions of the few rows that it rests on, where they are known."""
    held: str | None = None
    """What was held fixed."""
    reverses: bool = False
    """Whether y rises with x in some strata and falls in others."""


class Relation(ABC):
    """Two sides of a test, in a form that outlives it and that no later change to the user's data can reach."""

    held: str | None = None

    @property
    @abstractmethod
    def table(self) -> Crossed:
        """Of the two columns that show the dependence best, with no empty levels."""

    @cached_property
    def strength(self) -> tuple[float, float, float]:
        """With the two ends of its 95% interval."""
        with own_threads():
            value, low, high = self._strength().tolist()
        return value, low, high

    @cached_property
    def shape(self) -> Shape:
        """For sides that have been found dependent."""
        with own_threads():
            return self._shape()

    def picture(self, alpha: float | None, points: int = POINTS) -> Picture:
        """With up to so many points. Regions are marked at the level `alpha`, or not at all for None."""
        with own_threads():
            regions = regions_of(self.table, alpha, self._rivals()) if alpha and self._rivals() else ()
        found = Picture.of(self.table, self._points(), regions, points)
        x, y = (
            replace(axis, held=self.held) if len(column) > 2 and column.ordered else axis
            for axis, column in ((found.x, self.table.x), (found.y, self.table.y))
        )
        return replace(found, x=x, y=y)

    def _strength(self) -> Array:
        return strengths([self.table])[:, 0]

    def _shape(self) -> Shape:
        return Shape(pattern_of(self.table), held=self.held)

    def _points(self) -> tuple[Array, Array] | None:
        return None

    def _rivals(self) -> int:
        """From how many tables this one was chosen; 0 if it was fitted, so that no region can be trusted."""
        return 1


class Counted(Relation):
    """Two columns of which a table of counts is at hand, and perhaps some rows as `points`."""

    def __init__(self, table: Crossed, points: tuple[Array, Array] | None = None) -> None:
        self._table, self.points = table, points

    @cached_property
    def table(self) -> Crossed:  # type: ignore[override]
        return self._table.trimmed()

    def _points(self) -> tuple[Array, Array] | None:
        return self.points


class Rows(Relation):
    """Two or more variables, each a list of named blocks that nobody else writes to.

    Of more than two, the one that depends most on all the others is y. `strata` are codes, `given` are columns whose
    smooth effects are taken out, and `held` names either. `clusters` are codes of rows that are not independent, which
    then count for less. `suspected` clusters only widen the interval, so that the order of the rows cannot change the
    strength. `numbered` says that positions are those of the user's rows.
    """

    def __init__(
        self,
        variables: Sequence[Sequence[Block]],
        *,
        strata: Array | None = None,
        given: Sequence[Block] = (),
        held: str | None = None,
        clusters: Array | None = None,
        suspected: Array | None = None,
        numbered: bool = False,
    ) -> None:
        self.variables, self.strata, self.given, self.held = variables, strata, given, held
        self.clusters, self.suspected, self.numbered = clusters, suspected, numbered

    @cached_property
    def _columns(self) -> list[list[Block]]:
        """Each variable's columns that vary. Numbers are measured from the mean of their stratum."""
        found = []
        for blocks in self.variables:
            columns = single_columns(blocks)
            found.append([each for each in columns if (each.values != each.values[0]).any()] or columns[:1])
        if self.strata is None:
            return found
        return [[_within(column, self.strata) for column in columns] for columns in found]

    @property
    def _single(self) -> bool:
        return [len(columns) for columns in self._columns] == [1, 1]

    @cached_property
    def _effect(self) -> float:
        if self.clusters is None:
            return 1.0
        return design_effect(first_score(self._columns[0][0]), first_score(self._columns[-1][0]), self.clusters)

    @cached_property
    def _opposed(self) -> Array | None:
        """Where some strata have a clear rise and others a clear fall, the sign of each row's stratum."""
        x, y = self._columns[0][0], self._columns[1][0]
        if self.strata is None or not self._single or x.categorical or y.categorical:
            return None
        from scipy.special import ndtri

        sizes = np.bincount(self.strata)
        signs = [np.sign(each.values[:, 0].astype(float)) for each in (x, y)]
        products, centres = signs[0] * signs[1], [np.bincount(self.strata, each) for each in signs]
        totals = np.bincount(self.strata, products) - centres[0] * centres[1] / sizes.clip(1)
        scores = (totals / np.sqrt(sizes.clip(1))) * (sizes >= _STRATUM_ROWS)
        limit = -ndtri(0.005 / max(int(np.count_nonzero(sizes >= _STRATUM_ROWS)), 1))
        return np.where(scores < -limit, -1, 1)[self.strata] if scores.min() < -limit < limit < scores.max() else None

    @cached_property
    def _fitted(self) -> tuple[list[Block], list[Block], Fit]:
        *others, last = self._columns
        if self._opposed is not None:
            last = [replace(last[0], values=last[0].values * self._opposed[:, None])]
        splits = [(others[0], last)]
        if len(others) > 1:
            every = self._columns
            splits = [([c for other in every if other is not own for c in other], own) for own in reversed(every)]
        fits = [(x, y, fit_columns(x, y, self.strata, self.given, self._effect)) for x, y in splits]
        return max(fits, key=lambda found: round(found[2].strength[1], 2))

    @cached_property
    def _shown(self) -> tuple[Block, Block]:
        """One column for each side: its only one, its only carrier, or else its fitted score."""
        if self._single:
            return self._columns[0][0], self._columns[1][0]
        x, y, fit = self._fitted
        return _standing_for(x, fit.x), _standing_for(y, fit.y)

    @cached_property
    def _levelled(self) -> list[tuple[Levelled, Array]]:
        both = all(block.categorical and block.values.max() >= MOST_LABELS for block in self._shown)
        return [Levelled.of(block, MOST_LABELS if both else 64 * MOST_LABELS) for block in self._shown]

    @cached_property
    def table(self) -> Crossed:  # type: ignore[override]
        return replace(Crossed.of(self._levelled[0], self._levelled[1], self.strata), effect=self._effect).trimmed()

    @cached_property
    def _cautious(self) -> "Rows":
        """With the suspected clusters taken as real."""
        return Rows(self.variables, strata=self.strata, given=self.given, held=self.held, clusters=self.suspected)

    def _strength(self) -> Array:
        plain = self._single and self.strata is None and not self.given
        found = super()._strength() if plain else self._fitted[2].strength
        if self.suspected is None:
            return found
        _, low, high = self._cautious.strength
        return np.array([found[0], min(found[1], low), max(found[2], high)])

    def _shape(self) -> Shape:
        if self._opposed is not None:
            return Shape(Pattern("unclear", self.table.x, self.table.y), held=self.held, reverses=True)
        carriers = None
        if not self._single:
            x, y, fit = self._fitted
            carriers = _carrying(x, fit.x), _carrying(y, fit.y)
        pattern = pattern_of(self.table) if self._rivals() else None
        if self.suspected is not None and pattern and pattern.kind in ("peak", "dip", "waves"):
            # Two slow series wander into curves that mean nothing, so for those their rows must not all count.
            return self._cautious.shape
        if not (pattern and pattern.kind == "few rows" and pattern.region):
            return Shape(pattern, carriers, held=self.held)
        x_values, y_values = (block.values[:, 0].astype(float) for block in self._shown)
        rows = np.flatnonzero(pattern.region.holds(x_values, y_values))
        # Bins may have taken in an ordinary row beside the far ones.
        far = rows[_far(x_values)[rows] & _far(y_values)[rows]]
        rows = far if 2 * len(far) >= len(rows) else rows
        x_ends, y_ends = ((float(each[rows].min()), float(each[rows].max())) for each in (x_values, y_values))
        pattern = replace(pattern, region=replace(pattern.region, x=x_ends, y=y_ends, rows=len(rows)))
        return Shape(pattern, carriers, tuple(rows.tolist()) if self.numbered else (), self.held)

    def _points(self) -> tuple[Array, Array]:
        known = (self._levelled[0][1] != ABSENT) & (self._levelled[1][1] != ABSENT)
        return self._shown[0].values[known, 0].astype(float), self._shown[1].values[known, 0].astype(float)

    def _rivals(self) -> int:
        if self._single:
            return 1
        x, y, fit = self._fitted
        return len(x) * len(y) if len(_carrying(x, fit.x)) == len(_carrying(y, fit.y)) == 1 else 0


def single_columns(blocks: Sequence[Block]) -> list[Block]:
    """The columns of a wide block are named as NumPy would index them."""
    return [
        replace(block, values=block.values[:, j : j + 1], name=f"{block.name}[:, {j}]") if width > 1 else block
        for block in blocks
        for width in block.values.shape[1:]
        for j in range(width)
    ]


def _within(column: Block, strata: Array) -> Block:
    """Two-valued columns stay as they are: their table has its own expectation within strata."""
    values = column.values[:, 0].astype(float)
    if without_rows(column).categorical or len(np.unique(values)) <= 2:
        return column
    sizes = np.bincount(strata)[strata]
    with np.errstate(over="ignore"):
        left = np.nan_to_num(values - np.bincount(strata, values / sizes)[strata])
    # What rounding leaves of a stratum's constant value would follow the stratum.
    left[np.abs(left) <= 1e-12 * np.abs(values)] = 0
    unit = column.unit if column.origin is None else "s"
    return Block(left[:, None], column.name, unit=unit)


def _far(values: Array) -> Array:
    """Beyond Tukey's outer fences."""
    low, high = np.quantile(values / 8, [0.25, 0.75])
    return np.asarray(np.abs(values / 8 - (low + high) / 2) > 3.5 * (high - low))


def _carrying(columns: Sequence[Block], side: Side) -> tuple[str, ...]:
    return tuple(str(columns[j].name) for j in (side.carriers if len(columns) > 1 else (0,)))


def _standing_for(columns: Sequence[Block], side: Side) -> Block:
    if len(columns) == 1 or len(side.carriers) == 1:
        return columns[side.carriers[0] if len(columns) > 1 else 0]
    names = _carrying(columns, side) or tuple(str(column.name) for column in columns)
    return Block(side.score[:, None], "score of " + (", ".join(names) if len(names) <= 3 else f"{len(names)} columns"))
