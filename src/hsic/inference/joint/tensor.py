"""d-variable HSIC from features: the squared gap between the means of their products and the products of means.

There is one product for each choice of a feature from every variable, so only the heaviest are kept. The variables
are split in two halves, which makes each shuffle one matrix product.
"""

from dataclasses import dataclass

import numpy as np

from hsic.grams.eigenfeatures import Eigenfeatures
from hsic.inference.joint.dense import Uncentred
from hsic.inference.joint.moments import GramMeans, own_statistic
from hsic.inference.joint.shuffles import OrthogonalArray
from hsic.runtime.arrays import Array, spans
from hsic.runtime.threads import stream

_ROWS = 4096
"""Sums over more rows than this are kept in double precision."""
_CACHED_CELLS = 2**19


@dataclass(frozen=True)
class Half:
    variables: range
    choices: Array
    """Variables by products: which feature each product takes."""

    @classmethod
    def heaviest(cls, variables: range, weights: list[Array], limit: int) -> "Half":
        choices, products = np.empty((0, 1), np.intp), np.ones(1)
        for j in variables:
            candidates = np.outer(products, weights[j])
            top = (-candidates).argsort(axis=None, kind="stable")[:limit]
            top = top[candidates.ravel()[top] >= 1e-7 * candidates.max()]
            old, new = np.unravel_index(top, candidates.shape)
            choices, products = np.vstack([choices[:, old], new]), candidates[old, new]
        return cls(variables, choices)

    def picked(self, values: list[Array]) -> Array:
        """Variables by products, from an array over the features of each variable."""
        return np.array([values[j][choice] for j, choice in zip(self.variables, self.choices, strict=True)])


@dataclass(frozen=True)
class FeatureProducts:
    features: list[Array]
    """For each variable, rows by features."""
    left: Half
    right: Half

    @classmethod
    def of(cls, features: list[Array], weights: list[Array], limit: int) -> "FeatureProducts":
        """Keep in each half the `limit` products whose `weights` multiply to most."""
        d = len(features)
        return cls(features, *(Half.heaviest(half, weights, limit) for half in (range(d // 2), range(d // 2, d))))

    def outer(self, values: list[Array]) -> Array:
        """Left products by right products of an array over the features of each variable."""
        return np.outer(self.left.picked(values).prod(axis=0), self.right.picked(values).prod(axis=0))

    def sums(self, shuffles: OrthogonalArray, weights: Array) -> Array:
        """Cells by sums: the squared gaps under each shuffle, added up with each of `weights` (sums, left, right)."""
        n, dtype = len(self.features[0]), self.features[0].dtype
        expected = self.outer([features.mean(axis=0, dtype=float) for features in self.features])
        q, halves, flat_weights = shuffles.q, (self.left, self.right), weights.reshape(len(weights), -1).T

        def stack(j: int, choice: Array, rows: slice) -> Array:
            """Orders by products by rows."""
            features = self.features[j].take(shuffles.orders[j][:, rows], axis=0)
            return np.ascontiguousarray(features.swapaxes(1, 2)).take(choice, axis=1)

        def batch(steps: Array) -> Array:
            totals = np.zeros((len(steps), q, *expected.shape[::-1]))
            for rows in spans(n, _ROWS):
                part = np.zeros(totals.shape, dtype)
                for some in spans(rows.stop, _CACHED_CELLS // (q * expected.shape[1]), rows.start):
                    stacks = [
                        [stack(*each, some) for each in zip(half.variables, half.choices, strict=True)]
                        for half in halves
                    ]
                    scratch = [np.empty_like(half[-1]) for half in stacks]
                    for total, b in zip(part, steps.tolist(), strict=True):
                        first = stacks[0][0][b : b + 1]
                        left = (
                            shuffles.product(stacks[0][1:], 1, b, scratch[0]) * first if len(stacks[0]) > 1 else first
                        )
                        total += shuffles.product(stacks[1], len(stacks[0]), b, scratch[1]) @ left.swapaxes(1, 2)
                totals += part
            return np.square(totals.swapaxes(2, 3) / n - expected).reshape(len(steps) * q, -1) @ flat_weights

        batches = [shuffles.steps[some] for some in spans(len(shuffles.steps), 600 // q)]
        seconds = n * len(shuffles.cells) * expected.size * 1e-10
        return np.vstack(list(stream(batch, batches, seconds=seconds, step="Shuffling")))[shuffles.cells]


def uncentred_features(axes: Eigenfeatures, gram: Uncentred) -> Array:
    """Orthogonal features of the kernel itself, the heaviest first, from those of its centred form.

    The mean feature is what is missing. Each row's mean similarity to a few rows, regressed on its features, gives it.
    """
    centred = axes.values * np.sqrt(axes.weights[0])
    some = centred[:, 0].argsort()[len(centred) // 64 :: -(-len(centred) // 32)]
    similarities, offset = gram.rows(some).mean(axis=0), centred[some].mean(axis=0)
    # The regression must not lean on axes that are smaller than the error of the approximation.
    covariance = centred.T @ centred
    ridge = (1e-12 if axes.representation.exact else 1e-3) * covariance.trace() + 1e-300
    inside = np.linalg.solve(covariance + ridge * np.eye(len(covariance)), centred.T @ similarities) - offset
    outside = max(similarities.mean() - inside @ (offset + inside), 0) ** 0.5
    features = np.column_stack([centred + inside, np.full(len(centred), outside)])
    return features @ np.linalg.eigh(features.T @ features)[1][:, ::-1]


def means_of(features: list[Array]) -> GramMeans:
    n, columns = len(features[0]), []
    for each in features:
        mean, second = each.mean(axis=0), each.T @ each / n
        columns.append((second.trace(), mean @ mean, np.vdot(second, second), mean @ second @ mean))
    diagonal, entries, squares, squared_rows = np.array(columns).T
    return GramMeans(
        n, diagonal, entries, squares, squared_rows, np.array([_own(each, len(features)) for each in features])
    )


def limit_spectrum(features: list[Array], limit: int = 256) -> Array:
    """The weights of the chi-squared terms in the limit law of n times the statistic, from the heaviest products.

    A gap's influence function is the product of the features, less its parts that involve fewer than two variables.
    """
    n, weights = len(features[0]), [np.square(each).mean(axis=0) for each in features]
    choices = Half.heaviest(range(len(features)), weights, limit).choices
    none, one, more = np.ones((choices.shape[1],) * 2), 0.0, 0.0
    for each, choice in zip(features, choices, strict=True):
        means = np.outer(mean := each.mean(axis=0), mean)[np.ix_(choice, choice)]
        covariance = (each.T @ each / n)[np.ix_(choice, choice)] - means
        none, one, more = none * means, one * means + none * covariance, more * (means + covariance) + one * covariance
    values = np.linalg.eigvalsh(np.asarray(more))[::-1]
    return values[values > 1e-9 * values[0]]


def _own(features: Array, d: int) -> float:
    """On a few hundred rows that stand for all of them, since it only scales the effect size."""
    some = features[features[:, min(1, features.shape[1] - 1)].argsort()[:: -(-len(features) // 300)]]
    gram = some @ some.T
    return own_statistic(gram.mean(axis=1), d, float(np.mean(gram**d)))
