"""One additive fit from its parts: a mean for each label, the ridge, and random slopes."""

from dataclasses import dataclass

import numpy as np

from hsic.inference.conditional.columns import Groups, standardised
from hsic.inference.conditional.regression.basis import Basis, Predictors
from hsic.inference.conditional.regression.labels import RandomSlopes
from hsic.inference.conditional.regression.ridge import Ridge
from hsic.runtime.arrays import Array

_SWEEPS = 3


@dataclass(frozen=True)
class Smoother:
    """A linear map from values to what z does not explain of them."""

    ridge: Ridge
    slopes: tuple[RandomSlopes, ...] = ()

    @classmethod
    def tuned(
        cls,
        z: Predictors,
        basis: Basis,
        targets: Array,
        indices: Array,
        before: "Smoother | None",
        floor: Array | float = 0.0,
    ) -> "Smoother":
        """The fit that suits `targets`. Beside the numbers of z, each label may have slopes on `indices`.

        The slopes of the fit `before` are taken out first, or the ridge would learn a poor copy of them. The ridge's
        prior variances are at least `floor`.
        """
        targets = basis.groups.centred(standardised(targets))
        common = targets - sum(before.parts(targets)[1:]) if before and before.slopes else targets
        ridge = Ridge(basis, np.maximum(Ridge.tuned(basis, common).variances, floor)).pruned(len(z.basis.free))
        if not z.groupings:
            return cls(ridge)
        left, slopes = targets - ridge.fitted(common), []
        for groups in z.groupings:
            functions = _within(z, groups, indices)
            if functions.size and (found := RandomSlopes.tuned(groups, functions, left)):
                slopes.append(found)
                left = left - found.fitted(left)
        return cls(ridge, tuple(slopes))

    def scaled(self, factor: float) -> "Smoother":
        """With every penalty divided by `factor`."""
        return Smoother(self.ridge.scaled(factor), tuple(each.scaled(factor) for each in self.slopes))

    def parts(self, centred: Array) -> list[Array]:
        """The ridge's share of the fit and that of each set of slopes, by backfitting (Buja et al. 1989)."""
        terms: list[Ridge | RandomSlopes] = [self.ridge, *self.slopes]
        parts = [np.zeros(1)] * len(terms)
        for _ in range(_SWEEPS if self.slopes else 1):
            for j, term in enumerate(terms):
                parts[j] = term.fitted(centred - sum(parts[:j] + parts[j + 1 :]))
                if j:
                    parts[j] = self.ridge.basis.groups.centred(parts[j])
        return parts

    def residuals(self, values: Array) -> Array:
        centred = self.ridge.basis.groups.centred(np.asarray(values, float))
        return centred - sum(self.parts(centred))

    def leverage(self) -> Array:
        """Each row's weight in its own fitted value; exact without slopes, which are taken to follow the rest."""
        left = 1 - self.ridge.basis.groups.leverage() - self.ridge.leverage()
        for each in self.slopes:
            left *= 1 - each.leverage()
        return np.minimum(1 - left, 0.999)


def _within(z: Predictors, groups: Groups, indices: Array) -> Array:
    """The functions that have a coefficient for each of these labels: as many as a label's rows can support."""
    room = int(np.clip(z.n / len(groups) / 2, 4, 24))
    lines = [*indices.T, *(column.tame for column in z.numeric[:16])]
    harmonics = min(room // max(len(z.numeric), 1), 12)
    curves = [column.cosines(harmonics) for column in z.numeric] if harmonics else []
    functions = groups.centred(np.column_stack([np.empty((z.n, 0)), *lines, *curves]))
    # The basis is centred within some labels, which have their means already.
    return functions if z.has_means(groups) else np.column_stack([np.ones(z.n), functions])
