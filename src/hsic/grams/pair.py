"""Two variables' Gram matrices, and their inner products when the rows are paired in other ways."""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from hsic.engine import planner
from hsic.engine.statistic import Candidate, Estimator, PairStatistic, Representation
from hsic.grams.gram import Gram, Norms
from hsic.kernels.adaptive import head_starts
from hsic.kernels.simple import Delta
from hsic.runtime.arrays import Array, Tensor, namespace, spans, to_numpy
from hsic.runtime.limits import TooLargeError
from hsic.runtime.remedies import GAMMA, PERMUTATION, SPECTRAL, Message
from hsic.tails.laws import Law, permutation_tail
from hsic.tails.moments import third_moment


class Alignment:
    """Everything is an array of x's kernels by y's kernels, after any leading axes for the pairings.

    A *score* is the inner product of two centred matrices less its mean, over its standard deviation, where both are
    the exact ones under uniformly random pairing. Where that deviation is 0, the score is 0.
    """

    def __init__(self, x: Norms, y: Norms, estimator: Estimator, u_inner: Tensor, diagonal_inner: Tensor) -> None:
        self.x, self.y, self.estimator, self.n = x, y, estimator, x.n
        self.diagonal_weight = self.n / (self.n - 2)
        xp = namespace(u_inner)
        self.centred = xp.where(x.u_norm2[:, None] * y.u_norm2 > 0, u_inner, 0.0)
        self.mean: Tensor = xp.zeros_like(u_inner)
        self.biased_inner = u_inner + self.diagonal_weight * diagonal_inner + x.trace[:, None] * y.trace / (self.n - 1)
        if estimator == "biased":
            self.centred = self.centred + self.diagonal_weight * diagonal_inner
            self.mean = x.trace[:, None] * y.trace / (self.n - 1)

    @cached_property
    def deviation(self) -> Array:
        x, y, n = self.x, self.y, self.n
        variance = np.outer(to_numpy(x.u_norm2), to_numpy(y.u_norm2)) * (2 / (n * (n - 3)))
        if self.estimator == "biased":
            diagonals = np.outer(to_numpy(x.diagonal_norm2), to_numpy(y.diagonal_norm2))
            variance += diagonals * (self.diagonal_weight**2 / (n - 1))
        return np.sqrt(variance)

    @cached_property
    def per_deviation(self) -> Array:
        return np.divide(1, self.deviation, out=np.zeros_like(self.deviation), where=self.deviation > 0)

    @cached_property
    def scores(self) -> Array:
        """The scores of the data as they are paired, in full precision."""
        return to_numpy(self.centred) * self.per_deviation

    def hsic(self, scores: Array | None = None) -> Tensor:
        """HSIC in the kernels' own units: of the data, or of pairings with the given scores."""
        inner = self.mean + (self.centred if scores is None else scores * self.deviation)
        inner = inner / (self.n * (self.n - 3 * (self.estimator == "unbiased")))
        small, large = sorted([self.x.scale, self.y.scale])
        # HSIC of a linear kernel on values near 1e200 is truly past the range of a float.
        with np.errstate(over="ignore", invalid="ignore"):
            return namespace(inner).where(inner == 0, 0.0, inner * small * large)

    def cka(self) -> Tensor:
        """HSIC over the root of each variable's HSIC with itself, or 0 where one of those is 0."""
        xp = namespace(self.centred)
        x, y = (xp.sqrt(xp.where((norm2 := g.norm2(self.estimator)) > 0, norm2, math.inf)) for g in (self.x, self.y))
        return xp.clip((self.mean + self.centred) / x[:, None] / y, -1.0, 1.0)


class GramPair(Alignment, PairStatistic):
    """An alignment whose rows can be paired in other ways. Its candidates are the pairs of kernels."""

    x: Gram
    y: Gram
    draws_tables = False
    """Whether a shuffle is a random table of counts, which pairs no rows."""

    @cached_property
    def head_starts(self) -> Array:
        return head_starts(self.x.kernels, self.y.kernels)

    @property
    def search_weights(self) -> Array:
        return np.outer(self.x.search_weights, self.y.search_weights)

    @property
    def live(self) -> Array:
        return self.deviation > 0

    def law(self) -> Law:
        x, y, live = self.x, self.y, self.live
        skewness = third_moment(x.third_moments, y.third_moments, self.n, self.estimator) * self.per_deviation**3
        tails = [
            permutation_tail(skewness[i, j], x.spectra[i], y.spectra[j], x.u_norm2[i] * y.u_norm2[j])
            for i, j in np.argwhere(live)
        ]
        correlations = np.kron(x.alignment(), y.alignment()) if len(tails) > 1 else np.ones((live.size, live.size))
        overlaps = np.outer(x.third_moments.effective_rows, y.third_moments.effective_rows)[live] / self.n
        affordable = int(min(4e5, 4e8 / self.n) / live.size**0.5)
        return Law(tails, correlations[np.ix_(live.ravel(), live.ravel())], overlaps, affordable)

    def gamma_moments(self, convention: str) -> tuple[float, float, float]:
        x, y, n = self.x, self.y, self.n
        require_gamma_rows(n, 2)
        traces = float(x.trace[0] * y.trace[0])
        if convention == "dhsic":
            mean, squares = traces / n**3, float(x.norm2("biased")[0] * y.norm2("biased")[0]) / n**4
        else:
            mean, squares = traces / (n * (n - 1) ** 2), self._paired_squares() / (n * (n - 1))
        variance = 2 * (n - 4) * (n - 5) / (n * (n - 1) * (n - 2) * (n - 3)) * squares
        return float(self.biased_inner[0, 0]) / n**2, mean, variance

    def _paired_squares(self) -> float:
        """The sum of the squared products of the two centred matrices' off-diagonal entries."""
        if self.n > planner.LINGAM_ROWS or not self.has_rows:
            limit = f"lingam's moments visit all pairs of rows; the limit is {planner.LINGAM_ROWS:,}. Use "
            raise TooLargeError(Message(limit, SPECTRAL, "."))
        total = 0.0
        for rows in spans(self.n, 128):
            products = self.x.centred_rows(rows) * self.y.centred_rows(rows)
            total += float(np.vdot(products, products) - np.sum(products.diagonal(rows.start) ** 2))
        return total

    @cached_property
    def _cka(self) -> Array:
        return to_numpy(self.cka())

    def candidate(self, index: int) -> Candidate:
        i, j = divmod(index, len(self.y.kernels))
        return Candidate((self.x.kernels[i], self.y.kernels[j]), float(self._cka[i, j]))

    def value(self, index: int, scores: Array) -> Array:
        i, j = divmod(index, len(self.y.kernels))
        # The data's own value is not put through its score, which would round it.
        return np.where(scores == self.scores[i, j], self.hsic()[i, j], self.hsic(scores[..., None, None])[..., i, j])

    def limit_weights(self, index: int) -> Array:
        i, j = divmod(index, len(self.y.kernels))
        products = np.sort(np.outer(self.x.spectra[i], self.y.spectra[j]), axis=None)[::-1]
        return products * (self.x.scale * self.y.scale / self.n**2)

    @property
    def representations(self) -> tuple[Representation, ...]:
        return self.x.representation, self.y.representation

    def notes(self, names: Sequence[str]) -> list[str]:
        notes, sides = [], list(zip((self.x, self.y), names, strict=False))
        for gram, name in sides:
            if not gram.trace.any():
                notes.append(f"{name} is constant, so it is independent of everything.")
            elif not gram.u_norm2.any() and not self.live.any():
                advice = " If it holds numbers or dates as text, convert them." if Delta() in gram.kernels else ""
                notes.append(
                    f"To its kernel, all pairs of rows of {name} look alike (all values differ, or all but one are "
                    f"equal), so no dependence can show.{advice}"
                )
        if approximated := [f"{name} ({g.representation})" for g, name in sides if not g.representation.exact]:
            notes.append(
                f"The statistic uses an approximation for {' and '.join(approximated)}. That can cost power, "
                "but does not add false alarms."
            )
        return notes


def require_gamma_rows(n: int, variables: int) -> None:
    """The variance that the gamma null uses (Pfister et al. 2018) is positive from 4 d - 2 rows on."""
    if n < (least := 4 * variables - 2):
        problem = f" needs at least {least} rows for {variables} variables, and there are {n}. Use "
        raise ValueError(Message(GAMMA, problem, PERMUTATION, ", which is exact."))
