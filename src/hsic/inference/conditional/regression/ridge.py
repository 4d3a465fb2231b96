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
_NEGLIGIBLE = 0.03
"""A block whose prior would give it fewer degrees of freedom than this is left out."""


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


@dataclass(frozen=True)
class Ridge:
    """The linear map from centred values to their fit."""

    basis: Basis
    variances: Array
    """The prior variance of each coefficient, relative to the noise. It is 0 for a function that is left out."""

    @classmethod
    def tuned(cls, basis: Basis, targets: Array) -> "Ridge":
        """Choose each block's variance for these centred `targets`."""
        gram, blocks, n = basis.gram, basis.blocks, len(targets)
        cross, totals = product(basis.values, targets), np.square(targets).sum(axis=0)
        # What centring leaves of a function of the labels is rounding error.
        sizes = np.maximum(np.bincount(blocks, gram.diagonal()), 1e-6)
        free, rows = np.bincount(blocks, basis.free) > 0, n - len(basis.groups) + 1
        variances = np.where(free, UNPENALISED, 0.5 * n) / sizes
        for _ in range(MACKAY_STEPS):
            penalties = 1 / variances[blocks]
            root = _inverse_root(gram, penalties)
            coefficients = root.T @ (root @ cross)
            used = np.bincount(blocks, 1 - penalties * np.square(root).sum(axis=0))
            noise = np.maximum(totals - (coefficients * cross).sum(axis=0), 1e-9 * totals + 1e-30) / rows
            signal = np.bincount(blocks, (np.square(coefficients) / noise).mean(axis=1))
            variances = np.where(free, variances, mackay_update(signal, used, sizes))
        return cls(basis, np.where(variances * sizes > _NEGLIGIBLE, variances, 0)[blocks])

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
        from scipy.linalg.blas import strmm

        values, live, root = self.basis.values, self.live, self.root[self.live].astype(np.float32)
        if not len(live):
            return np.zeros(len(values))

        def piece(rows: slice) -> Array:
            # The root is triangular, which halves the work.
            rotated = strmm(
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
