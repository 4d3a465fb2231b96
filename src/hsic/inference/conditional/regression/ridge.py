"""Ridge regression of several targets at once, with a penalty for each block chosen by marginal likelihood."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hsic.grams.factor import product
from hsic.inference.conditional.regression.basis import Basis
from hsic.runtime.arrays import Array, spans
from hsic.runtime.threads import parallel, scipy_linalg

UNPENALISED = 1e10
"""A prior variance, relative to the noise over a function's sum of squares, that only keeps the solve regular."""
MACKAY_STEPS = 4
WORTH_KEEPING = 2.0
"""What a block must add to twice the log marginal likelihood: Akaike's price for its one parameter, the variance.
Among dozens of blocks some always fit noise, and the degrees of freedom that those take cost power."""


def mackay_update(signal: Array, used: Array, sizes: Array) -> Array:
    """The next prior variances: squared coefficients over the noise, per degree of freedom `used` (MacKay 1992).

    The update raises the marginal likelihood, and sends functions that explain nothing towards 0.
    """
    return np.clip(signal / np.maximum(used, 1e-9), 1e-6 / sizes, UNPENALISED / sizes)


def _inverse_root(gram: Array, penalties: Array) -> Array:
    """R such that R.T @ R is the inverse of gram + diag(penalties)."""
    lapack = scipy_linalg().lapack
    if not len(gram):
        return gram
    return np.asarray(lapack.dtrtri(lapack.dpotrf(gram + np.diag(penalties), lower=True)[0], lower=True)[0])


class _Evidence:
    """The search for the blocks' prior variances. That of a block which has been eliminated is 0."""

    def __init__(self, basis: Basis, targets: Array) -> None:
        self.basis, self.rows = basis, len(targets) - len(basis.groups) + 1
        self.cross, self.totals = product(basis.values, targets), np.square(targets).sum(axis=0)
        # What centring leaves of a function of the labels is rounding error.
        self.sizes = np.maximum(np.bincount(basis.blocks, basis.gram.diagonal()), 1e-6)
        self.free = np.bincount(basis.blocks, basis.free) > 0
        self.variances = np.where(self.free, UNPENALISED, 0.5 * len(targets)) / self.sizes

    def _posterior(self) -> tuple[Array, Array, Array]:
        """Each live function's block, a root of their posterior covariance, and their means in units of the noise."""
        live = np.flatnonzero(self.variances[self.basis.blocks])
        blocks, cross = self.basis.blocks[live], self.cross[live]
        root = _inverse_root(self.basis.gram[np.ix_(live, live)], 1 / self.variances[blocks])
        means = root.T @ (root @ cross)
        noise = np.maximum(self.totals - (means * cross).sum(axis=0), 1e-9 * self.totals + 1e-30) / self.rows
        return blocks, root, means / np.sqrt(noise)

    def update(self) -> None:
        (blocks, root, means), count = self._posterior(), len(self.sizes)
        used = np.bincount(blocks, 1 - np.square(root).sum(axis=0) / self.variances[blocks], count)
        updated = mackay_update(np.bincount(blocks, np.square(means).mean(axis=1), count), used, self.sizes)
        self.variances = np.where(self.free | (self.variances == 0), self.variances, updated)

    def eliminate(self) -> None:
        """Drop each block that adds too little beside those that are left, from the last to the first."""
        blocks, root, means = self._posterior()
        covariance = root.T @ root
        for block in np.unique(blocks[~self.free[blocks]])[::-1]:
            start, stop = blocks.searchsorted([block, block + 1])
            own = _inverse_root(covariance[start:stop, start:stop], np.zeros(stop - start))
            scores = own @ means[start:stop]
            # The Savage-Dickey ratio: the prior density of the block at 0, over the posterior density there.
            gain = (
                np.square(scores).sum()
                - len(self.totals) * np.log(np.square(own.diagonal()) * self.variances[block]).sum()
            )
            if gain < WORTH_KEEPING:
                # The earlier blocks' posterior, given that this one is 0.
                shared = covariance[:start, start:stop] @ own.T
                covariance[:start, :start] -= shared @ shared.T
                means[:start] -= shared @ scores
                self.variances[block] = 0


@dataclass(frozen=True)
class Ridge:
    """The linear map from centred values to their fit."""

    basis: Basis
    variances: Array
    """The prior variance of each coefficient, relative to the noise. It is 0 for a function that is left out."""

    @classmethod
    def tuned(cls, basis: Basis, targets: Array) -> "Ridge":
        """Choose each block's variance for these centred `targets`."""
        evidence = _Evidence(basis, targets)
        for _ in range(2):
            for _ in range(MACKAY_STEPS // 2):
                evidence.update()
            evidence.eliminate()
        evidence.update()
        return cls(basis, evidence.variances[basis.blocks])

    def scaled(self, factor: float) -> "Ridge":
        """With the penalties divided by `factor`."""
        ceiling = UNPENALISED / np.maximum(self.basis.gram.diagonal(), 1e-6)
        return Ridge(self.basis, np.minimum(self.variances * factor, ceiling))

    @cached_property
    def live(self) -> Array:
        return np.flatnonzero(self.variances)

    @cached_property
    def root(self) -> Array:
        """The fit is basis @ root @ root.T @ basis.T times the values."""
        live = self.live
        root = np.zeros((len(self.variances), len(live)))
        root[live] = _inverse_root(self.basis.gram[np.ix_(live, live)], 1 / self.variances[live]).T
        return root

    @property
    def freedom(self) -> float:
        """The trace of the map, less the functions that go unpenalised."""
        return (
            len(self.live)
            - self.basis.free.sum()
            - float(np.square(self.root[self.live]).sum(axis=1) @ (1 / self.variances[self.live]))
        )

    def leverage(self) -> Array:
        """The diagonal of the map."""

        values, live, root = self.basis.values, self.live, self.root[self.live].astype(np.float32)
        if not len(live):
            return np.zeros(len(values))

        def piece(rows: slice) -> Array:
            # The root is triangular, which halves the work.
            rotated = scipy_linalg().blas.strmm(
                1.0, root, values[rows].take(live, axis=1).astype(np.float32).T, trans_a=True, overwrite_b=True
            )
            return np.asarray(np.einsum("ji,ji->i", rotated, rotated))

        seconds = len(values) * root.size * 3e-11
        return np.concatenate(parallel(piece, spans(len(values), 4096), seconds=seconds, step="Regressing"))

    def coefficients(self, values: Array) -> Array:
        return np.asarray(self.root @ (self.root.T @ product(self.basis.values, values)))

    def fitted(self, values: Array) -> Array:
        coefficients = self.coefficients(values)
        return np.vstack([self.basis.values[rows] @ coefficients for rows in spans(len(values), 4096)])

    def pruned(self, fixed: int) -> "Ridge":
        """The same map, without the functions that are left out, other than the first `fixed`."""
        kept = (self.variances > 0) | (np.arange(len(self.variances)) < fixed)
        return Ridge(self.basis.only(kept), self.variances[kept])
