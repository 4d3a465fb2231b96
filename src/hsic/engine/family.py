"""Several statistics of the same rows as one search, so that a null gives them all the same pairings."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from hsic.engine.schemes import block_period
from hsic.engine.statistic import Candidate, Estimator, Groups, PairStatistic, Representation, Statistic
from hsic.runtime.arrays import Array
from hsic.runtime.progress import track


@dataclass(frozen=True)
class Member:
    """A statistic that is built when it is needed, and the flat indexes of the candidates that count."""

    build: Callable[[], PairStatistic]
    cells: tuple[int, ...] | None = (0,)
    """None for all of them, of which only the scores are then kept."""
    group: int | tuple[int, ...] = 0
    """One for all the candidates, or one for each."""


@dataclass(frozen=True)
class Summary:
    """What is kept of one candidate once its statistic has been let go."""

    score: float
    search_weight: float
    head_start: float
    live: bool
    tolerance: float
    value: float
    candidate: Candidate
    representations: tuple[Representation, ...]
    group: int

    @classmethod
    def each(
        cls, statistic: Statistic, cells: Sequence[int], group: int | tuple[int, ...] = 0, *, valued: bool = True
    ) -> list["Summary"]:
        """Unless they are `valued`, which takes time, the candidates' values are their scores."""
        scores, weights, head_starts, live, tolerance = (
            statistic.scores,
            statistic.search_weights,
            statistic.head_starts,
            statistic.live,
            statistic.tolerance(),
        )
        return [
            cls(
                score=scores.flat[i],
                search_weight=weights.flat[i],
                head_start=head_starts.flat[i],
                live=live.flat[i],
                tolerance=tolerance.flat[i],
                value=float(statistic.value(i, np.asarray(scores.flat[i])) if valued else scores.flat[i]),
                candidate=statistic.candidate(i),
                representations=statistic.representations,
                group=own,
            )
            for i, own in zip(cells, np.broadcast_to(group, len(cells)).tolist(), strict=True)
        ]


class Family(PairStatistic):
    """The members' candidates in a row. Only one member is in memory at a time.

    `whole_shifts` says that a member may be a dense matrix, which can only be shifted in all n ways. With `shares`,
    each group of members gets that share of the level.
    """

    def __init__(
        self,
        members: Sequence[Member],
        n: int,
        estimator: Estimator,
        *,
        whole_shifts: bool,
        shares: Sequence[float] = (),
    ) -> None:
        self._shares = np.array(shares)
        self._members, self.n, self.estimator, self.whole_shifts = members, n, estimator, whole_shifts
        self._summaries: list[Summary] = []

    def _built(self) -> Iterator[tuple[PairStatistic, list[int]]]:
        found = []
        for member in track(self._members, "Candidates", len(self._members)):
            statistic = member.build()
            cells = list(range(statistic.scores.size) if member.cells is None else member.cells)
            found += Summary.each(statistic, cells, member.group, valued=member.cells is not None)
            yield statistic, cells
        self._summaries = found

    @property
    def summaries(self) -> list[Summary]:
        """One for each candidate. After a null has run, they cost nothing more."""
        if not self._summaries:
            for _ in self._built():
                pass
        return self._summaries

    def _scored(self, score: Callable[[PairStatistic], Array]) -> Array:
        tables = ((score(statistic), cells) for statistic, cells in self._built())
        return np.concatenate([table.reshape(*table.shape[:2], -1)[..., cells] for table, cells in tables], axis=-1)

    def crossed(self, x_orders: Array, y_orders: Array) -> Array:
        return self._scored(lambda member: member.crossed(x_orders, y_orders))

    def rotated(self, x_orders: Array, y_order: Array, period: int, still: int = 0) -> Array:
        return self._scored(lambda member: member.rotated(x_orders, y_order, period, still))

    def period(self, count: int) -> int:
        return self.n if self.whole_shifts else block_period(self.n, count)

    def prefers_rotation(self, count: int) -> bool:
        return self.n >= 80

    def members(self) -> Iterator[tuple[Statistic, float]]:
        """An analytic null needs every candidate of a member to count."""
        groups = np.array([np.ravel(member.group)[0] for member in self._members])
        shares = self._shares[groups] / np.bincount(groups)[groups] if self._shares.size else np.ones(len(groups))
        return ((statistic, share) for (statistic, _), share in zip(self._built(), shares.tolist(), strict=True))

    @property
    def groups(self) -> Groups | None:
        return Groups(np.array([each.group for each in self.summaries]), self._shares) if self._shares.size else None

    @property
    def scores(self) -> Array:
        return np.array([each.score for each in self.summaries])

    @property
    def search_weights(self) -> Array:
        return np.array([each.search_weight for each in self.summaries])

    @property
    def head_starts(self) -> Array:
        return np.array([each.head_start for each in self.summaries])

    @property
    def live(self) -> Array:
        return np.array([each.live for each in self.summaries])

    @property
    def searching(self) -> bool:
        return True

    def tolerance(self) -> Array:
        return np.array([each.tolerance for each in self.summaries])

    def candidate(self, index: int) -> Candidate:
        return self.summaries[index].candidate

    @property
    def representations(self) -> tuple[Representation, ...]:
        return self.summaries[0].representations
