"""The null law of HSIC between residuals, from the products of their features row by row.

If x and y are independent given z, each product has mean 0, whatever its variance. The wild bootstrap gives each row's
products a random sign, which imitates the null without pairing any row with another's z.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from hsic.engine.schemes import in_batches
from hsic.grams.eigenfeatures import Eigenfeatures
from hsic.grams.factor import product
from hsic.inference.conditional.columns import Covariate
from hsic.runtime.arrays import Array
from hsic.runtime.threads import stream

_SIGNS = 512
"""Past this many rows, several share one sign."""
_WIDEST_WEIGHT = 1.25
"""Most dependence that is left after conditioning is close to a correlation, so the widest pair of kernels gets
more of the level. `benchmarks/conditional.py constants` shows the gain."""
_HARMONICS = np.array([[1, 0.05, 0, 0], [1, 0.8, 0.55, 0.3]])
"""The weights of the first four cosines of a column of z, in a wide Gaussian kernel and in a narrow one."""


@dataclass(frozen=True)
class Sides:
    """Which features of x and of y are multiplied, and the functions of z, if any, by which each row is weighted."""

    x: Array
    y: Array
    waves: Array | None = None

    def of(self, x: Array, y: Array) -> tuple[Array, Array]:
        """Two matrices whose columns are to be multiplied in all pairs, from all features of x and of y."""
        a, b = x[:, self.x], y[:, self.y]
        return (a, b) if self.waves is None else ((a[:, :, None] * b[:, None]).reshape(len(a), -1), self.waves)

    def totals(self, x: Array, y: Array) -> Array:
        return product(*self.of(x, y)).ravel()


@dataclass(frozen=True)
class Term:
    """The products of some features of x with some of y, and the sums of squares that pairs of kernels make of them."""

    sides: Sides
    pairs: Array
    """The flat position of each sum in the table of x's kernels by y's."""
    search_weights: Array
    weights: Array
    """Sums by products."""
    totals: Array
    covariance: Array
    """Of the totals, under the null."""
    fourth: Array
    """For each sum, the part of its limiting variance that pairs a row with itself, which signs do not vary."""
    shares: Array
    """Signs by products: each sign's share of the totals."""

    @classmethod
    def of(
        cls, x: Array, y: Array, sides: Sides, weights: Array, pairs: Array, search_weights: Array, leverage: Array
    ) -> "Term":
        left, right = sides.of(x, y)
        n, size = len(left), weights.shape[1]
        signs = min(n, _SIGNS)

        def piece(start: int) -> tuple[Array, ...]:
            rows = slice(start, start + 2 * signs)
            products = (left[rows, :, None] * right[rows, None]).reshape(-1, size)
            totals = products.sum(axis=0)
            # A fit shrinks each product's square by (1 - leverage)**2, but their total's variance by 1 - leverage.
            products /= np.sqrt(1 - leverage[rows, None])
            covariance, fourth = product(products, products), np.square(np.square(products) @ weights.T).sum(axis=0)
            shares = np.zeros((signs, size))
            for part in (products[:signs], products[signs:]):
                shares[: len(part)] += part
            return totals, covariance, fourth, shares

        pieces = stream(piece, range(0, n, 2 * signs), seconds=n * size * (size + 200) * 2e-11, step="Products")
        sums = next(pieces)
        for more in pieces:
            for total, part in zip(sums, more, strict=True):
                total += part
        return cls(sides, pairs, search_weights, weights, *sums)

    @cached_property
    def mean(self) -> Array:
        return self.weights @ self.covariance.diagonal()

    @cached_property
    def limit_covariance(self) -> Array:
        """Between the sums, if the totals were normal."""
        return 2 * self.weights @ np.square(self.covariance) @ self.weights.T

    @cached_property
    def deviation(self) -> Array:
        limit = self.limit_covariance.diagonal()
        variance = limit - 2 * self.fourth
        return np.sqrt(np.where(variance > 1e-9 * limit, variance, 0))

    def scores(self, totals: Array) -> Array:
        """The standardised sums; 0 for those that cannot vary."""
        return (np.square(totals) @ self.weights.T - self.mean) / np.where(self.deviation > 0, self.deviation, np.inf)

    def spectrum(self, j: int) -> Array:
        """The weights of the chi-squared terms in the limit law of sum j."""
        roots = np.sqrt(self.weights[j])
        used = np.flatnonzero(roots > 1e-3 * roots.max())
        values = np.linalg.eigvalsh(self.covariance[np.ix_(used, used)] * roots[used] * roots[used, None])[::-1]
        return values[values > 1e-9 * values[0]]


def pooled_terms(x: Eigenfeatures, y: Eigenfeatures, leverage: Array) -> list[Term]:
    """A sum for each pair of kernels: HSIC between the residuals, which averages the dependence over z."""
    search_weights = np.outer(x.kernel_set.search_weights, y.kernel_set.search_weights)
    search_weights[0, 0] *= _WIDEST_WEIGHT
    terms = []
    for i, a in x.groups():
        for j, b in y.groups():
            weights = np.kron(x.weights[np.ix_(i, a)], y.weights[np.ix_(j, b)])
            pairs = np.add.outer(i * len(y.weights), j).ravel()
            terms.append(
                Term.of(x.values, y.values, Sides(a, b), weights, pairs, search_weights.ravel()[pairs], leverage)
            )
    return terms


def waves_of(z: list[Covariate]) -> tuple[Array, Array]:
    """Centred functions of each column of z, and their weights in a wide and in a narrow kernel on it."""
    z = [column for column in z if column.varies] or [Covariate(replace(z[0].block, categorical=True))]
    blocks = [c.indicators(8) * 1.5 if c.block.categorical else c.cosines(4 if len(z) < 3 else 2) for c in z[:16]]
    scales = [
        np.ones((2, block.shape[1])) if c.block.categorical else _HARMONICS[:, : block.shape[1]]
        for c, block in zip(z, blocks, strict=False)
    ]
    waves = np.hstack(blocks)
    return waves - waves.mean(axis=0), np.hstack(scales)


def local_term(x: Eigenfeatures, y: Eigenfeatures, waves: tuple[Array, Array], leverage: Array) -> Term:
    """Sums in which each row is weighted by functions of z, for a dependence that changes with z and averages out.

    Only the widest kernels of x and y take part. This is the weighted GCM of Scheidegger et al. (2022).
    """
    a, b = x.widest(3), y.widest(3)
    weights = np.kron(np.kron(x.weights[0, a], y.weights[0, b]), waves[1])
    search_weights = np.full(2, x.kernel_set.search_weights[0] * y.kernel_set.search_weights[0])
    return Term.of(x.values, y.values, Sides(a, b, waves[0]), weights, np.zeros(2, np.intp), search_weights, leverage)


def wild_bootstrap(terms: list[Term], count: int, rng: np.random.Generator) -> Array:
    """The scores of all sums under each of `count` choices of Rademacher signs (Wu 1986)."""
    signs, units = len(terms[0].shares), [np.abs(term.shares).max() or 1.0 for term in terms]
    shares = [(term.shares / unit).astype(np.float32) for term, unit in zip(terms, units, strict=True)]

    def draw(size: int, rng: np.random.Generator) -> Array:
        bits = np.unpackbits(rng.integers(256, size=-(-size * signs // 8), dtype=np.uint8), count=size * signs)
        flips = bits.reshape(-1, signs).astype(np.float32) * 2 - 1
        each = [t.scores((flips @ s).astype(float) * u) for t, s, u in zip(terms, shares, units, strict=True)]
        return np.hstack(each, dtype=np.float32)

    return in_batches(draw, count, 2048, rng, seconds=count * sum(each.size for each in shares) * 2e-11)
