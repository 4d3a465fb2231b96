"""Edges that follow no single column: a step across a plane or a quadric, and the creases where planes meet.

Each is a small model, fitted by nonlinear least squares. Its derivatives then join the basis, so that the ridge can
move it a little, and so that the leverage counts its parameters.
"""

from collections.abc import Iterator

import numpy as np

from hsic.inference.conditional.columns import orthonormal, standardised, support
from hsic.inference.conditional.regression.basis import Predictors
from hsic.inference.conditional.regression.metric import learn_metric
from hsic.inference.conditional.regression.models import (
    Creases,
    Model,
    Step,
    creases_start,
    levenberg_marquardt,
    step_start,
)
from hsic.inference.conditional.regression.smoother import Smoother
from hsic.runtime.arrays import Array

_STEPS = 25
_TRIAL_STEPS = 5
_TRIAL_ROWS = 1000
"""A model that is no longer sharp after a few steps on a few rows is a curve, which the smooth fit has already."""
_PRICE = 2.5
"""What each parameter must gain, in variances of the noise. One that is free to chase noise gains up to about 2."""
_LEAST_GAIN = 10.0
_INTRICATE = 18
"""A fit with fewer degrees of freedom, and no rules, hides no crease or curved edge. Those are slow to look for."""


class Edges:
    """Finds the edges of one target, one at a time."""

    def __init__(self, z: Predictors, metric: Array) -> None:
        self.z, self.metric, self.rows = z, metric, z.rows(8000)
        numbers = np.column_stack([c.tame for c in z.numeric]) if len(z.numeric) <= 12 else z.points @ metric[:, -12:]
        self.inputs = np.vstack([np.ones(z.n), standardised(numbers).T])
        self.known = self.inputs
        """Functions of z that are fitted beside the next edge: lines, and the earlier edges."""

    def next(self, smoother: Smoother, target: Array, residuals: Array) -> Array | None:
        """Functions that span an edge, if one explains more of `residuals` than its parameters would of noise."""
        known, few = orthonormal(self.known[:, self.rows].T), self.z.rows(_TRIAL_ROWS)
        known_of_few = orthonormal(self.known[:, few].T)
        best, most = None, _LEAST_GAIN
        for model, start in self._starts(smoother, target, residuals, known):
            if len(start) > self.z.n // 5:
                continue
            trial = levenberg_marquardt(model.at(few), start, target[few], known_of_few, _TRIAL_STEPS)
            if not model.sharp(trial):
                continue
            values, derivatives = model(
                levenberg_marquardt(model.at(self.rows), trial, target[self.rows], known, _STEPS)
            )
            left = smoother.residuals(values[:, None])[:, 0]
            gain = (values @ residuals) ** 2 / (values @ left + 1e-9) / residuals.var() - _PRICE * len(start)
            if gain > most and support(left, residuals) > _LEAST_GAIN + len(start) / 2:
                best, most = np.vstack([values, derivatives()]), gain
        if best is None:
            return None
        self.known = np.vstack([self.known, best[0]])
        return orthonormal(best.T).T * self.z.n**0.5

    def _starts(
        self, smoother: Smoother, target: Array, residuals: Array, known: Array
    ) -> Iterator[tuple[Model, Array]]:
        """Each model, and parameters to start from, which come from the smooth fit."""
        inputs, points = self.inputs[:, self.rows], self.z.points[self.rows]
        target, smooth, metric = target[self.rows], (target - residuals)[self.rows], self.metric
        if len(self.known) > len(inputs):
            found = self.known[len(inputs) :, self.rows]
            earlier = np.linalg.lstsq(self.known[:, self.rows].T, target)[0][len(inputs) :] @ found
            target, smooth = target - earlier, smooth - earlier
            some = slice(None, None, -(-len(target) // 700))
            metric = learn_metric(points[some], target[some, None])
        yield Step(self.inputs), step_start(inputs, points @ metric[:, -1], target)
        if smoother.ridge.freedom < _INTRICATE and not smoother.ridge.basis.free.any():
            return
        yield Step(self.inputs), step_start(inputs, points @ metric[:, -2], target)
        if len(inputs) <= 7:
            i, j = np.triu_indices(len(inputs))
            quadrics = self.inputs[i] * self.inputs[j]
            yield Step(quadrics), step_start(quadrics[:, self.rows], smooth, target)
        convex = (smooth - (known @ smooth) @ known) @ np.square(inputs).sum(axis=0) > 0
        sign = 1.0 if convex else -1.0
        yield Creases(self.inputs, sign), creases_start(inputs, sign * smooth, min(len(inputs), 7))
