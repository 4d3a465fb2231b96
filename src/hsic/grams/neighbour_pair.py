"""The default search of two single columns: its smooth kernels, and each column's neighbours against the other."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from operator import methodcaller

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from hsic.engine import planner
from hsic.engine.statistic import Candidate, Estimator, PairStatistic, Representation
from hsic.grams.approximations import ApproximationChoice, Exact
from hsic.grams.choose import pair_of
from hsic.grams.neighbours import FAR_SKEWNESS, Neighbours, fine_levels, label_partners, standardised
from hsic.grams.pair import GramPair
from hsic.inputs.levels import Levels
from hsic.inputs.variables import Variable
from hsic.kernels.adaptive import Adaptive, Scale, varying_columns
from hsic.kernels.base import Kernel
from hsic.kernels.custom import KernelChoice, one_each
from hsic.kernels.simple import Delta
from hsic.runtime.arrays import Array, spans
from hsic.runtime.randomness import Seed
from hsic.runtime.threads import parallel
from hsic.tails.laws import Law, side_by_side
from hsic.tails.stretched import StretchedGamma, gamma_quantile, stretch

UNSHUFFLED_BAR = 5.2
"""Beside a random table, a score counts only if it is as rare as this normal one: a chance of 1e-7."""
_CELLS = 2**17
"""Partners' values that are held at a time, to stay in cache."""


class Direction:
    """One column's `neighbours` against one `partner`, whose kernel is `kernel`. If `swapped`, that is x."""

    def __init__(self, neighbours: Neighbours, partner: Array, kernel: Kernel, swapped: bool, counted: bool) -> None:
        self.neighbours, self.kernel, self.swapped, partner = neighbours, kernel, swapped, standardised(partner)
        squares = partner * partner
        self.per_deviation, self.skewness, self.knee = neighbours.null(np.array([squares @ squares / len(partner)]))
        self.least = gamma_quantile(UNSHUFFLED_BAR, FAR_SKEWNESS * self.skewness) if counted else None
        self.plain_scores = neighbours.inner(partner[neighbours.rows, None]) * self.per_deviation
        self.partner = partner.astype(np.float32)

    def stretched(self, scores: Array) -> Array:
        found = stretch(scores, self.knee)
        return found if self.least is None else np.where(scores >= self.least, found, 0)

    def _scores(self, inners: list[Array]) -> Array:
        return self.stretched(np.concatenate(inners, axis=1) * self.per_deviation).T

    def _places(self, orders: Array) -> Array:
        """The rows that take part by orders: where each stands."""
        places = np.empty_like(orders)
        places[np.arange(len(orders))[:, None], orders] = np.arange(orders.shape[1])
        return places.T[self.neighbours.rows]

    def crossed(self, x_orders: Array, y_orders: Array) -> Array:
        own, others = (y_orders, x_orders) if self.swapped else (x_orders, y_orders)
        places, values = self._places(own), np.ascontiguousarray(self.partner[others].T)
        parts = spans(len(own), max(_CELLS // (len(places) * len(others)), 1))
        gathered = (values.take(places[:, part], axis=0).reshape(len(places), -1) for part in parts)
        scores = self._scores([self.neighbours.inner(each) for each in gathered]).reshape(len(own), len(others), -1)
        return scores.swapaxes(0, 1) if self.swapped else scores

    def rotated(self, x_orders: Array, y_order: Array, period: int, still: int) -> Array:
        if self.swapped:
            places = self._places(y_order[None])[:, 0]
            tasks = [(places, self.partner[order]) for order in x_orders]
        else:
            tasks = [(places, self.partner[y_order]) for places in self._places(x_orders).T]
        inners = [inner for task in tasks for inner in self._slid(*task, period, (len(y_order) - still) // period)]
        return self._scores(inners).reshape(len(x_orders), period, -1)

    def _slid(self, places: Array, values: Array, period: int, step: int) -> Iterator[Array]:
        """Inner products as `values` move past `places`, by `step` at a time. What passes one place is a window."""
        lanes = values[: period * step].reshape(period, step).T
        starts, lane = np.divmod(places, step)
        staying = np.flatnonzero(starts >= period)
        if self.swapped:
            lanes, starts = lanes[:, ::-1], period - 1 - starts
        starts[staying], lanes = 0, np.ascontiguousarray(np.hstack([lanes, lanes]))
        windows = sliding_window_view(lanes, period, axis=1)
        for shifts in spans(period, max(_CELLS // len(places), 128)):
            partners = windows[lane, starts, shifts]
            partners[staying] = values[places[staying], None]
            yield self.neighbours.inner(partners)

    def tails(self) -> list[StretchedGamma]:
        least = np.full(self.knee.shape, -np.inf) if self.least is None else self.least
        return [StretchedGamma(*each) for each in np.hstack([self.skewness, self.knee, least]).tolist()]

    def candidate(self, index: int) -> Candidate:
        n, kernels = self.neighbours.n, (self.neighbours.scale(index), self.kernel)
        cka = float(self.plain_scores[index, 0]) / (n * (n - 3) / 2) ** 0.5
        return Candidate(kernels[::-1] if self.swapped else kernels, cka)


class NeighbourPair(PairStatistic):
    """The candidates of `pair`, and then those of each direction."""

    def __init__(self, pair: GramPair, directions: Sequence[Direction]) -> None:
        self.pair, self.directions, self.n, self.estimator = pair, directions, pair.n, pair.estimator
        self._fine = [(each, i) for each in directions for i in range(len(each.knee))]
        self._fine_scores = np.vstack([each.stretched(each.plain_scores) for each in directions])[:, 0]

    def _then(self, smooth: Array, fine: float) -> Array:
        return np.append(smooth, np.full(len(self._fine), fine))

    @cached_property
    def scores(self) -> Array:
        return np.append(self.pair.scores, self._fine_scores)

    @cached_property
    def search_weights(self) -> Array:
        return self._then(self.pair.search_weights, 1.0)

    @cached_property
    def head_starts(self) -> Array:
        return self._then(self.pair.head_starts, 0.0)

    @cached_property
    def live(self) -> Array:
        return np.append(self.pair.live, np.vstack([each.per_deviation > 0 for each in self.directions]))

    def tolerance(self) -> Array:
        return np.append(self.pair.tolerance(), 1e-4 + 1e-5 * np.abs(self._fine_scores))

    def _beside(self, smooth: Array, fine: list[Array]) -> Array:
        return np.concatenate([smooth.reshape(*fine[0].shape[:-1], -1), *fine], axis=-1, dtype=smooth.dtype)

    def crossed(self, x_orders: Array, y_orders: Array) -> Array:
        fine = [each.crossed(x_orders, y_orders) for each in self.directions]
        return self._beside(self.pair.crossed(x_orders, y_orders), fine)

    def rotated(self, x_orders: Array, y_order: Array, period: int, still: int = 0) -> Array:
        seconds = 2e-9 * len(x_orders) * period * len(self.directions[0].neighbours.rows)
        rotate = methodcaller("rotated", x_orders, y_order, period, still)
        fine = parallel(rotate, self.directions, seconds=seconds, step="Shuffling")
        return self._beside(self.pair.rotated(x_orders, y_order, period, still), fine)

    def period(self, count: int) -> int:
        return self.pair.period(count)

    def prefers_rotation(self, count: int) -> bool:
        return self.pair.prefers_rotation(count)

    def shuffled(self, count: int, rng: np.random.Generator) -> Array:
        if not self.pair.draws_tables:
            return super().shuffled(count, rng)
        # A table says nothing of neighbours, but no shuffle is likely to clear `UNSHUFFLED_BAR`.
        fine = np.zeros((count + 1, len(self._fine)))
        fine[0] = self._fine_scores
        return self._beside(self.pair.shuffled(count, rng), [fine])

    def law(self) -> Law:
        smooth = self.pair.law()
        tails = [tail for each in self.directions for tail in each.tails()]
        tails = [tails[i] for i in np.flatnonzero(self.live[self.pair.scores.size :])]
        return replace(
            smooth,
            tails=[*smooth.tails, *tails],
            correlations=side_by_side([np.asarray(smooth.correlations), np.eye(len(tails))]),
            overlaps=np.append(np.asarray(smooth.overlaps), np.full(len(tails), np.max(np.asarray(smooth.overlaps)))),
        )

    def candidate(self, index: int) -> Candidate:
        if index < self.pair.scores.size:
            return self.pair.candidate(index)
        direction, own = self._fine[index - self.pair.scores.size]
        return direction.candidate(own)

    def limit_weights(self, index: int) -> Array | None:
        return self.pair.limit_weights(index) if index < self.pair.scores.size else None

    @property
    def representations(self) -> tuple[Representation, ...]:
        return self.pair.representations

    def counted(self) -> tuple[Levels, Levels, Array] | None:
        return self.pair.counted()

    def notes(self, names: Sequence[str]) -> list[str]:
        return self.pair.notes(names)


def searches_neighbours(kernel: KernelChoice, approximation: ApproximationChoice) -> bool:
    """Only the default kernel does, and an approximation that the user names is taken as it is."""
    exact = all(each is None or isinstance(each, Exact) for each in one_each(approximation, "approximation"))
    return exact and all(each == Adaptive() for each in one_each(kernel, "kernel"))


def statistic_of(
    x: Variable,
    y: Variable,
    kernel: KernelChoice,
    approximation: ApproximationChoice,
    estimator: Estimator,
    rng: Seed,
    job: planner.Job,
) -> PairStatistic:
    """All the candidates that these kernels stand for."""
    pair = pair_of(x, y, kernel, approximation, estimator, rng, job)
    return with_neighbours(pair, x, y) if searches_neighbours(kernel, approximation) else pair


def with_neighbours(pair: GramPair, x: Variable, y: Variable) -> PairStatistic:
    """The default search `pair`, and the kernels on neighbouring ranks if x and y are single columns.

    Beside a table of counts, x and y may be only some of the rows.
    """
    columns = [varying_columns(x), varying_columns(y)]
    if not pair.live.any() or any(len(numeric) + len(labelled) != 1 for numeric, labelled in columns):
        return pair
    rows = planner.neighbour_rows(x.n, counted=pair.draws_tables)
    sides = parallel(lambda each: _side(*each, rows), columns, seconds=x.n * 1e-7, step="Neighbours")
    directions = [
        Direction(neighbours, partner, kernel, swapped, pair.draws_tables)
        for swapped, (neighbours, _, _), (_, partners, kernel) in zip((False, True), sides, sides[::-1], strict=True)
        if neighbours and neighbours.cells
        for partner in partners
    ]
    directions = [each for each in directions if each.per_deviation.any()]
    return NeighbourPair(pair, directions) if directions else pair


def _side(numeric: list[Array], labelled: list[Array], rows: int) -> tuple[Neighbours | None, list[Array], Kernel]:
    """What a column is in each direction: its neighbours, and its partners with their kernel."""
    if labelled:
        return None, label_partners(labelled[0]), Delta()
    found = Neighbours(fine_levels(numeric[0]), rows)
    return found, [found.position[found.levels.codes]], Scale("trend", 1.0, found.span)
