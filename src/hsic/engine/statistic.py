"""A family of candidate statistics: all that a null, the search and a result need to know of a test."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from hsic.engine.schemes import Pairings, Resamples, Scheme
from hsic.inputs.levels import Levels
from hsic.inputs.variables import Variable
from hsic.kernels.base import Kernel
from hsic.runtime.arrays import Array
from hsic.runtime.remedies import PERMUTATION, Message
from hsic.tails.laws import Law

Estimator: TypeAlias = Literal["unbiased", "biased"]


@dataclass(frozen=True)
class Representation:
    """How one variable's Gram matrix was held.

    `name` is dense, features, cholesky, table, binned, folded labels, nystrom or random features. `error` is the share
    of the kernel's trace that is left out, where that is known.
    """

    name: str
    rank: int | None = None
    error: float | None = 0.0
    exact: bool = True

    def __str__(self) -> str:
        rank = "" if self.rank is None else f", rank {self.rank}"
        return self.name + rank + (f", trace error {self.error:.1g}" if self.error and not self.exact else "")


@dataclass(frozen=True)
class Candidate:
    """One member of the family, as a result reports it."""

    kernels: tuple[Kernel, ...]
    """One for each variable."""
    cka: float
    remarks: tuple[str, ...] = ()
    """What to tell the user if the test rejects and this candidate is the strongest."""


@dataclass(frozen=True)
class Doubt:
    """A reason why the null's p-value may be too small. A result that rejects only without it is undecided."""

    reason: str
    """Whole sentences that follow "Cannot tell whether x and y are dependent.": why, and what settles it."""
    pvalue: float = 1.0
    """A p-value that holds if the doubt is justified; 1 where there is none."""
    case: str = ""
    """When that p-value applies, such as "if the rows are a time series"."""


@dataclass(frozen=True)
class Groups:
    """Candidates in groups that each get a set share of the level, however many they hold and whatever their tails."""

    labels: Array
    """The group of each candidate, counted from 0."""
    shares: Array


class Statistic(ABC):
    """Candidates, such as pairs of kernels, lags or sets of variables, of which the largest weighted score is tested.

    `scores`, `search_weights`, `head_starts`, `live` and `tolerance()` share one shape, and an `index` is a flat
    position in it.
    """

    n: int
    estimator: Estimator
    residuals: tuple[Variable, ...] = ()
    """What a fit left of the variables, if that is what is tested."""
    strata: Array | None = None
    """Each row's stratum, if that fit is no more than a centring within those."""
    assumes_independent_rows: bool = True
    """False where the resamples come from a model of the user's, which may allow for anything."""
    has_rows: bool = True
    """False where only sums over the rows are at hand, which cannot be resampled."""

    @property
    @abstractmethod
    def scores(self) -> Array:
        """Of the data, in full precision. In a search they have mean 0 and variance 1 for independent rows."""

    @property
    def search_weights(self) -> Array:
        return np.ones(self.scores.shape)

    @property
    def head_starts(self) -> Array:
        """Added to the weighted scores. Unlike a weight, it gives a candidate more of the level at every level."""
        return np.zeros(self.scores.shape)

    @property
    def live(self) -> Array:
        """Which candidates can tell resamples apart. The others take no part in the search."""
        return np.ones(self.scores.shape, bool)

    @property
    def groups(self) -> Groups | None:
        return None

    @property
    def searching(self) -> bool:
        """Whether a result reports the best score, as opposed to one candidate's `value`."""
        return self.scores.size > 1

    def evidence(self) -> Array:
        """What the search maximises."""
        live = self.live
        return np.where(live, self.scores * self.search_weights + self.head_starts, -np.inf if live.any() else 0.0)

    @abstractmethod
    def tolerance(self) -> Array:
        """How far rounding may part the scores of two resamples that truly tie with the data's."""

    @abstractmethod
    def resample(self, scheme: Scheme, count: int, rng: np.random.Generator) -> Resamples:
        """The scores of the data and then of about `count` resamples, all through the same arithmetic."""

    def law(self) -> Law:
        """The analytic null of the live candidates, for independent rows."""
        raise ValueError(Message("This test has no analytic null. Use ", PERMUTATION, "."))

    def gamma_moments(self, convention: str) -> tuple[float, float, float]:
        """The biased statistic of a lone candidate, and its null mean and variance as another tool takes them."""
        raise ValueError(Message("This test has no gamma null. Use ", PERMUTATION, "."))

    def members(self) -> Iterable[tuple["Statistic", float]]:
        """The parts that each have a `law`, in the order of their candidates, and each one's share of the level."""
        return [(self, 1.0)]

    @abstractmethod
    def candidate(self, index: int) -> Candidate: ...

    def value(self, index: int, scores: Array) -> Array:
        """Scores of one candidate in the statistic's own units."""
        return scores

    def measure(self, normalised: bool) -> float:
        """The strongest candidate's CKA if `normalised`. Otherwise its evidence in a search, or a lone one's value."""
        evidence = self.evidence()
        if normalised:
            return self.candidate(int(evidence.argmax())).cka
        return float(evidence.max() if self.searching else self.value(0, np.asarray(self.scores.flat[0])))

    def limit_weights(self, index: int) -> Array | None:
        """The weights of the chi-squared terms in the limit law of n times one candidate's value."""
        return None

    @property
    @abstractmethod
    def representations(self) -> tuple[Representation, ...]:
        """One for each variable."""

    def counted(self) -> tuple[Levels, Levels, Array] | None:
        """The levels of two variables and their table of counts, if that is what is tested."""
        return None

    def doubt(self, pvalue: float) -> Doubt | None:
        """Why the null's `pvalue` for this statistic cannot be trusted, if it cannot."""
        return None

    def notes(self, names: Sequence[str]) -> list[str]:
        """What the user should know of how the variables with these names were measured."""
        return []


class PairStatistic(Pairings, Statistic, ABC):
    """A statistic of two sides, which any scheme can resample through `crossed` and `rotated`."""

    def resample(self, scheme: Scheme, count: int, rng: np.random.Generator) -> Resamples:
        return scheme.pairings(self, count, rng)


class Derived(Statistic, ABC):
    """The candidates of `base`, with resamples or a law of their own."""

    def __init__(self, base: Statistic) -> None:
        self.base, self.n, self.estimator = base, base.n, base.estimator

    @property
    def scores(self) -> Array:
        return self.base.scores

    @property
    def search_weights(self) -> Array:
        return self.base.search_weights

    @property
    def head_starts(self) -> Array:
        return self.base.head_starts

    @property
    def live(self) -> Array:
        return self.base.live

    def candidate(self, index: int) -> Candidate:
        return self.base.candidate(index)

    def value(self, index: int, scores: Array) -> Array:
        return self.base.value(index, scores)

    @property
    def representations(self) -> tuple[Representation, ...]:
        return self.base.representations

    def notes(self, names: Sequence[str]) -> list[str]:
        return self.base.notes(names)
