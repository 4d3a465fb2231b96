"""The strength and shape of a screen's pairs. They cost more than the test, so each is found when it is asked for."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from hsic.engine import planner
from hsic.engine.report import describe
from hsic.inference.effects.correlation import straight, strengths
from hsic.inference.effects.keeping import some
from hsic.inference.effects.levelled import Crossed, Levelled
from hsic.inference.effects.relation import POINTS, Counted, Relation, Rows, Shape, single_columns
from hsic.inference.screening.columns import BinnedColumn
from hsic.inputs.columns import Block, present
from hsic.runtime.arrays import Array, spans
from hsic.runtime.threads import own_threads, parallel

_BATCH = 256
_NOTHING_SEEN = 0.002
"""Above this p-value a curve that seems clear is nearly always chance, so in a large screen none is tried."""


class Relations(ABC):
    """The relation of any two columns, by their positions. It must not change with the user's data."""

    held: str | None = None
    """What is held fixed, in words."""

    @abstractmethod
    def relation(self, x: int, y: int) -> Relation: ...

    def strengths(self, x: Sequence[int], y: Sequence[int]) -> Array:
        """For each pair, the strength and the two ends of its interval."""
        return np.array([self.relation(i, j).strength for i, j in zip(x, y, strict=True)])

    def straight_strengths(self, x: Array, y: Array) -> Array:
        """The same for pairs that show no dependence, where there is a quick way; otherwise NaN."""
        return np.full((len(x), 3), np.nan)


class Tables(Relations):
    """Relations that are tables of counts, whose strengths can be found together."""

    @abstractmethod
    def table(self, x: int, y: int) -> Crossed: ...

    def relation(self, x: int, y: int) -> Relation:
        return Counted(self.table(x, y))

    def strengths(self, x: Sequence[int], y: Sequence[int]) -> Array:
        return strengths(list(map(self.table, x, y))).T


class CountedAlready(Tables):
    """`tables` has the counts for positions i < j."""

    def __init__(self, columns: Sequence[BinnedColumn], tables: Mapping[tuple[int, int], Array]) -> None:
        self.columns = [Levelled.of_levels(column.block, column.levels) for column in columns]
        self.tables = tables

    def table(self, x: int, y: int) -> Crossed:
        return Crossed(self.columns[x], self.columns[y], self.tables[x, y] if x < y else self.tables[y, x].T)


class Columns(Tables):
    """From a copy of the columns. Of a table too large to copy, each row's level and a few whole rows are kept."""

    def __init__(self, blocks: Mapping[str, Block]) -> None:
        named = [replace(block, name=name) for name, block in blocks.items()]
        n = len(named[0].values)
        rows = some(n, POINTS) if n * len(named) > planner.COPIED_CELLS else None
        self.levelled = {} if rows is None else dict(enumerate(map(Levelled.of, named)))
        self.blocks = [replace(b, values=b.values.copy() if rows is None else b.values[rows]) for b in named]

    def _column(self, i: int) -> tuple[Levelled, Array]:
        if i not in self.levelled:
            self.levelled[i] = Levelled.of(self.blocks[i])
        return self.levelled[i]

    def table(self, x: int, y: int) -> Crossed:
        return Crossed.of(self._column(x), self._column(y))

    def straight_strengths(self, x: Array, y: Array) -> Array:
        """The correlation of the normal scores, which is the strength of such a pair if its columns are in order."""
        found = super().straight_strengths(x, y)
        width = max(2**22 // len(self._column(0)[1]), 1)
        tiles = (x // width) * len(self.blocks) + y // width
        for tile in np.unique(tiles):
            pairs = np.flatnonzero(tiles == tile)
            (left, i), (right, j) = (np.unique(side[pairs], return_inverse=True) for side in (x, y))
            x_columns, y_columns = (list(map(self._column, side.tolist())) for side in (left, right))
            found[pairs] = straight(x_columns, y_columns, i, j).T
        return found

    def relation(self, x: int, y: int) -> Relation:
        return Counted(self.table(x, y), (self.blocks[x].values[:, 0], self.blocks[y].values[:, 0]))


class HeldFixed(Relations):
    """Each pair on the rows that it shares, with the design that `Rows` takes."""

    def __init__(
        self,
        blocks: Mapping[str, Block],
        held: str | None,
        strata: Array | None = None,
        given: Sequence[Block] = (),
        clusters: Array | None = None,
    ) -> None:
        n = len(next(iter(blocks.values())).values)
        taken = np.arange(n) if (rows := some(n, planner.kept_rows(2))) is None else rows
        self.blocks = [replace(block, values=block.values[taken], name=name) for name, block in blocks.items()]
        self.given = single_columns([replace(block, values=block.values[taken]) for block in given])
        self.held = held
        self.strata, self.clusters = (None if codes is None else codes[taken] for codes in (strata, clusters))

    def relation(self, x: int, y: int) -> Relation:
        rows = present(self.blocks[x]) & present(self.blocks[y])
        first, second, *given = (
            replace(block, values=block.values[rows]) for block in (self.blocks[x], self.blocks[y], *self.given)
        )
        if rows.sum() < 2:
            return Counted(Crossed.of(Levelled.of(first), Levelled.of(second)))
        strata, clusters = (None if codes is None else codes[rows] for codes in (self.strata, self.clusters))
        return Rows([[first], [second]], strata=strata, given=given, held=self.held, clusters=clusters)


class Pairs(Mapping[str, Array]):
    """One read-only array for each field of the ranked pairs. `x` and `y` are the positions of each pair's columns."""

    LATE = ("strength", "strength_interval", "shape", "nonmonotone")

    def __init__(self, fields: Mapping[str, Array], relations: Relations, x: Array, y: Array) -> None:
        self.fields, self.relations, self.x, self.y = dict(fields), relations, x, y
        self._strengths: Array | None = None
        self._shapes: dict[int, tuple[str, bool]] = {}

    def __iter__(self) -> Iterator[str]:
        names = list(self.fields)
        return iter([*names[:3], *self.LATE[:2], *names[3:], *self.LATE[2:]])

    def __len__(self) -> int:
        return len(self.fields) + len(self.LATE)

    def __contains__(self, name: object) -> bool:
        return name in self.fields or name in self.LATE

    def __getitem__(self, name: str) -> Array:
        found = self.at(name, slice(None))
        found.flags.writeable = False
        return found

    def relation(self, place: int) -> Relation:
        return self.relations.relation(int(self.x[place]), int(self.y[place]))

    def at(self, name: str, places: Array | slice) -> Array:
        """One field of the pairs at these places in the ranking. No work is done for the others."""
        if name not in self.LATE:
            return self.fields[name][places]
        wanted = np.arange(len(self.x))[places]
        if name.startswith("strength"):
            values = self._strengths_at(wanted)
            values[self.fields["undecided"][wanted], 1] = 0
            return values[:, 0] if name == "strength" else values[:, 1:]
        found = np.full(len(wanted), describe(Shape()), object) if name == "shape" else np.zeros(len(wanted), bool)
        with own_threads():
            described = self.fields["reject"][wanted] | (self.fields["undecided"][wanted] & (name == "shape"))
            for i in np.flatnonzero(described).tolist():
                found[i] = self._shape(int(wanted[i]))[name == "nonmonotone"]
        return found

    def _strengths_at(self, places: Array) -> Array:
        if self._strengths is None:
            self._strengths = np.full((len(self.x), 3), np.nan)
        known = self._strengths
        new = np.unique(places[np.isnan(known[places, 0])])
        if len(self.x) > planner.CURVED_PAIRS:
            quiet = new[np.fmin(self.fields["shuffle_pvalue"][new], self.fields["pvalue"][new]) > _NOTHING_SEEN]
            known[quiet] = self.relations.straight_strengths(self.x[quiet], self.y[quiet])
            new = new[np.isnan(known[new, 0])]
        # Pairs of one column together, for the cache's sake.
        new = new[np.lexsort((self.y[new], self.x[new]))]

        def fill(part: slice) -> None:
            known[new[part]] = self.relations.strengths(self.x[new[part]].tolist(), self.y[new[part]].tolist())

        with own_threads():
            parallel(fill, spans(len(new), _BATCH), seconds=1e-4 * len(new), step="Strengths")
        return known[places]

    def _shape(self, place: int) -> tuple[str, bool]:
        if place not in self._shapes:
            shape = self.relation(place).shape
            self._shapes[place] = describe(shape), bool(shape.pattern and shape.pattern.nonmonotone)
        return self._shapes[place]
