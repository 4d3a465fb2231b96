"""Groups of shuffles that respect strata and clusters."""

import math
from dataclasses import dataclass
from itertools import permutations, product

import numpy as np

from hsic.inputs.levels import row_codes
from hsic.inputs.variables import Sample
from hsic.runtime.arrays import Array

_FEWEST_BLOCKS = 64


@dataclass(frozen=True)
class Exchange:
    """Units (rows, or whole clusters) that may swap places with the others of their class.

    The units are sorted by class. Unit u has rows[starts[u]:starts[u] + sizes[u]].
    """

    classes: Array
    sizes: Array
    rows: Array

    @classmethod
    def within(cls, strata: Array) -> "Exchange":
        """Single rows, which swap within their stratum."""
        rows = strata.argsort(kind="stable")
        return cls(strata[rows], np.ones(len(rows), np.intp), rows)

    @classmethod
    def of(cls, sample: Sample) -> "Exchange":
        """Clusters swap only with clusters of the same size and stratum, so that every row has a place to go."""
        n, roles = sample.n, sample.variables
        strata = row_codes(sample["strata"].values) if "strata" in roles else np.zeros(n, np.intp)
        if "clusters" not in roles:
            return cls.within(strata)
        clusters = row_codes(sample["clusters"].values)
        sizes = np.bincount(clusters)
        stratum = np.empty(len(sizes), np.intp)
        stratum[clusters] = strata
        if (split := stratum[clusters] != strata).any():
            raise ValueError(
                f"The cluster of row {split.argmax()} lies in more than one stratum, so it cannot move whole and stay "
                "in its stratum. Each cluster must lie within one stratum."
            )
        classes = stratum * (n + 1) + sizes
        units = classes.argsort(kind="stable")
        return cls(classes[units], sizes[units], units.argsort()[clusters].argsort(kind="stable"))

    def on(self, rows: Array) -> "Exchange":
        """Among the units that these sorted `rows` make up, with the rows numbered afresh."""
        kept = np.isin(self.rows, rows)
        units = kept[self.sizes.cumsum() - 1]
        return Exchange(self.classes[units], self.sizes[units], rows.searchsorted(self.rows[kept]))

    @property
    def class_sizes(self) -> Array:
        return np.unique(self.classes, return_counts=True)[1]

    def count(self, limit: int) -> int:
        """The number of shuffles, or more than `limit` if there are more than that."""
        total, sizes = 1, self.class_sizes
        for size in sizes[sizes > 1][:64].tolist():
            total *= math.factorial(min(size, 21))
        return min(total, limit + 1)

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        """The rows in place, then in `count - 1` random orders."""
        orders = np.empty((count, len(self.rows)), np.int32)
        ranks = np.unique(self.classes, return_inverse=True)[1]
        orders[0] = np.arange(len(self.rows))
        for order in orders[1:]:
            order[:] = self._order((ranks + rng.random(len(ranks)) / 2).argsort())
        return orders

    def cycles(self, most: int, rng: np.random.Generator) -> tuple[Array, int, int] | None:
        """An order whose circular shifts by whole blocks are all allowed, their number, and how many rows stay still.

        The units of each class are dealt at random into equal blocks. None if many blocks would leave many rows over.
        """
        return self._cycles(np.arange(most, _FEWEST_BLOCKS - 1, -1), 0.97, rng)

    def long_cycles(self, most: int, rng: np.random.Generator) -> tuple[Array, int, int] | None:
        """`cycles` where each further order is costly: more rows may stay, and the Fourier transform likes the period.

        The rows that stay keep at most 0.15 squared, or 2%, of the data's score in its own shifts.
        """
        from scipy.fft import next_fast_len

        periods = [
            period
            for period in range(min(most, int(self.class_sizes.max())), 11, -1)
            if next_fast_len(period) == period
        ]
        return self._cycles(np.array(periods, np.intp), 0.85, rng)

    def _cycles(self, periods: Array, share: float, rng: np.random.Generator) -> tuple[Array, int, int] | None:
        """With the first of the falling `periods` that moves this `share` of the rows."""
        class_sizes = self.class_sizes
        firsts = class_sizes.cumsum() - class_sizes
        large = class_sizes >= periods.min(initial=len(self.rows))
        moved = (class_sizes[large] // periods[:, None] * periods[:, None]) @ self.sizes[firsts[large]]
        if not (enough := moved >= share * len(self.rows)).any():
            return None
        period, starts = int(periods[enough.argmax()]), self.sizes.cumsum() - self.sizes
        blocks = []
        for first, count in zip(firsts[large], class_sizes[large], strict=True):
            units = first + rng.permutation(count)[: count - count % period]
            blocks.append(self.rows[starts[units, None] + np.arange(self.sizes[first])].reshape(period, -1))
        moving = np.hstack(blocks).ravel()
        still = np.flatnonzero(np.bincount(moving, minlength=len(self.rows)) == 0)
        return np.append(moving, still), period, len(still)

    def everything(self) -> Array:
        """Every order, the rows in place first."""
        groups = np.split(np.arange(len(self.classes)), self.class_sizes.cumsum()[:-1])
        return np.array([self._order(np.concatenate(units)) for units in product(*map(permutations, groups))])

    def _order(self, units: Array) -> Array:
        if len(units) < len(self.rows):
            starts = self.sizes.cumsum() - self.sizes
            units = np.arange(len(self.rows)) + np.repeat(starts[units] - starts, self.sizes)
        order = np.empty_like(self.rows)
        order[self.rows] = self.rows[units]
        return order

    def evened(self) -> Array | None:
        """The rows to keep so that clusters of rare sizes can swap too, or None if enough of them can already.

        Within a stratum, each run of at least four clusters of similar size is cut to its smallest size.
        """
        class_sizes = self.class_sizes
        stuck = self.sizes[np.repeat(class_sizes, class_sizes) == 1].sum()
        if stuck <= len(self.rows) / 4 and self.count(1000) > 1000:
            return None
        strata, kept = self.classes // (len(self.rows) + 1), self.sizes.copy()
        for units in np.split(np.arange(len(strata)), np.flatnonzero(np.diff(strata)) + 1):
            first = units[0]
            run = len(units) if len(units) < 12 else 4
            for unit in units:
                if unit - first >= run and units[-1] - unit >= run - 1 and self.sizes[unit] > self.sizes[first]:
                    first = unit
                kept[unit] = self.sizes[first]
        offsets = np.arange(len(self.rows)) - np.repeat(self.sizes.cumsum() - self.sizes, self.sizes)
        rows = np.sort(self.rows[offsets < np.repeat(kept, self.sizes)])
        return rows if 4 <= len(rows) < len(self.rows) else None
