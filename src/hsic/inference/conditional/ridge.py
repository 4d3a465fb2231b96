"""Ridge regression of several targets at once, with the penalty chosen by leave-one-out error."""

from dataclasses import dataclass

import numpy as np

from hsic.grams.factor import product
from hsic.runtime.arrays import Array, spans
from hsic.runtime.threads import parallel


def leave_one_out(axes: Array, spectrum: Array, scores: Array, targets: Array, ridges: Array, n: int) -> Array:
    """Ridges by rows by targets: what each row's error would be if it were left out of the fit.

    `axes` holds some of the n rows of a centred basis, rotated so that its cross-products are diag(spectrum), and
    `scores` the cross-products of that basis with the targets.
    """
    gains = 1 / (spectrum[:, None] + ridges)
    coefficients = (gains[:, :, None] * scores[:, None]).reshape(len(spectrum), -1)
    fitted = (axes @ coefficients.astype(axes.dtype)).reshape(len(axes), len(ridges), -1)
    free = np.maximum(1 - 1 / n - np.square(axes) @ gains.astype(axes.dtype), 1e-4)
    return ((targets[:, None].astype(axes.dtype) - fitted) / free[:, :, None]).swapaxes(0, 1)


def mean_squares(errors: Array) -> Array:
    """Ridges by targets."""
    return np.einsum("rit,rit->rt", errors, errors) / errors.shape[1] + 1e-12


def block_variances(gram: Array, cross: Array, totals: Array, blocks: Array, n: int) -> Array:
    """For each block of columns, the prior variance of its coefficients relative to the noise.

    MacKay's updates raise the marginal likelihood, and send blocks that explain nothing towards 0.
    """
    from scipy.linalg.lapack import dpotrf, dtrtri

    sizes = np.bincount(blocks, gram.diagonal()) + 1e-30
    variances, ceiling = 0.5 * n / sizes, 1e10 / sizes
    for _ in range(4):
        penalties = 1 / variances[blocks]
        inverse = dtrtri(dpotrf(gram + np.diag(penalties), lower=True)[0], lower=True)[0]
        coefficients = inverse.T @ (inverse @ cross)
        used = np.bincount(blocks, 1 - penalties * np.square(inverse).sum(axis=0))
        noise = np.maximum(totals - (coefficients * cross).sum(axis=0), 1e-9 * totals + 1e-30) / n
        signal = np.bincount(blocks, (np.square(coefficients) / noise).mean(axis=1))
        variances = np.clip(signal / np.maximum(used, 1e-9), 1e-6 / sizes, ceiling)
    return variances


@dataclass(frozen=True)
class Smoother:
    """The linear map from values to their fit: the mean, plus basis @ root @ root.T @ basis.T."""

    basis: Array
    root: Array
    leverage: Array
    """The diagonal of that map."""
    error: float
    """The leave-one-out squared error of the target that is fitted worst."""

    @classmethod
    def tuned(cls, basis: Array, gram: Array, blocks: Array, targets: Array, rows: Array, slack: float) -> "Smoother":
        """Fit to centred `targets`, judging the error on `rows`, and divide the best penalty by `slack`."""
        n, cross = len(basis), product(basis, targets)
        variances = block_variances(gram, cross, np.square(targets).sum(axis=0), blocks, n)
        # A block that would take a small fraction of a degree of freedom is left out.
        live = np.flatnonzero((variances * np.bincount(blocks, gram.diagonal()) * slack > 0.3)[blocks] | (blocks == 0))
        roots = np.sqrt(variances[blocks[live]])
        spectrum, vectors = np.linalg.eigh(gram[np.ix_(live, live)] * roots * roots[:, None])
        keep = spectrum >= min(0.01 / slack, spectrum[-1])
        spectrum, rotation = spectrum[keep], np.zeros((len(gram), keep.sum()))
        rotation[live] = roots[:, None] * vectors[:, keep]
        narrow = rotation.astype(basis.dtype)
        ridges, axes = 2.0 ** np.arange(-3, 3), basis[rows] @ narrow
        errors = leave_one_out(axes, spectrum, rotation.T @ cross, targets[rows], ridges, n)
        squares = mean_squares(errors)
        # On a logarithmic scale, a target that is well fitted counts in full.
        best = np.log(squares).mean(axis=1).argmin()
        gains = 1 / (spectrum + ridges[best] / slack)
        leverage = np.empty(n)

        def fill(some: slice) -> None:
            leverage[some] = np.square(basis[some] @ narrow) @ gains

        if len(rows) == n:
            leverage[rows] = np.square(axes) @ gains
        else:
            parallel(fill, spans(n, 4096), seconds=n * rotation.size * 3e-11, step="Regressing")
        return cls(basis, rotation * np.sqrt(gains), np.minimum(leverage + 1 / n, 0.999), squares[best].max())

    def residuals(self, values: Array) -> Array:
        values = values - values.mean(axis=0, dtype=float)
        coefficients = self.root @ (self.root.T @ product(self.basis, values))
        for rows in spans(len(values), 4096):
            values[rows] -= self.basis[rows] @ coefficients
        return values
