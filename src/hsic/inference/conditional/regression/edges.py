"""Edges that follow no single column: a step across a plane or a quadric, and the creases where planes meet.

Each is a small model, fitted by nonlinear least squares. Its derivatives then join the basis, so that the ridge can
move it a little, and so that the leverage counts its parameters.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import TypeAlias

import numpy as np

from hsic.inference.conditional.columns import orthonormal, standardised
from hsic.inference.conditional.regression.basis import Predictors
from hsic.inference.conditional.regression.metric import learn_metric
from hsic.inference.conditional.regression.smoother import Smoother
from hsic.runtime.arrays import Array

Model: TypeAlias = Callable[[Array], tuple[Array, Callable[[], Array]]]
"""From parameters to the values at the rows, and a way to their derivatives, parameters by rows."""

_STEPS = 25
_INTRICATE = 40
"""A fit with fewer degrees of freedom than this hides no crease or curved edge, which are slow to look for."""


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
        known = orthonormal(self.known[:, self.rows].T)
        best, most = None, 10.0
        for family, inputs, start in self._starts(smoother, target, residuals, known):
            if len(start) > self.z.n // 5:
                continue
            found = levenberg_marquardt(family(inputs[:, self.rows]), start, target[self.rows], known, _STEPS)
            values, derivatives = family(inputs)(found)
            left = smoother.residuals(values[:, None])[:, 0]
            gain = (values @ residuals) ** 2 / (values @ left + 1e-9) / residuals.var() - 1.5 * len(start)
            if gain > most:
                best, most = np.vstack([values, derivatives()]), gain
        if best is None:
            return None
        self.known = np.vstack([self.known, best[0]])
        return orthonormal(best.T).T * self.z.n**0.5

    def _starts(
        self, smoother: Smoother, target: Array, residuals: Array, known: Array
    ) -> Iterator[tuple[Callable[[Array], Model], Array, Array]]:
        """Each model, its inputs, and parameters to start from, which come from the smooth fit."""
        inputs, points = self.inputs[:, self.rows], self.z.points[self.rows]
        target, smooth, metric = target[self.rows], (target - residuals)[self.rows], self.metric
        if len(self.known) > len(inputs):
            found = self.known[len(inputs) :, self.rows]
            earlier = np.linalg.lstsq(self.known[:, self.rows].T, target)[0][len(inputs) :] @ found
            target, smooth = target - earlier, smooth - earlier
            some = slice(None, None, -(-len(target) // 700))
            metric = learn_metric(points[some], target[some, None])
        yield step, self.inputs, step_start(inputs, points @ metric[:, -1], target)
        if smoother.ridge.freedom < _INTRICATE:
            return
        yield step, self.inputs, step_start(inputs, points @ metric[:, -2], target)
        if len(inputs) <= 7:
            i, j = np.triu_indices(len(inputs))
            quadrics = self.inputs[i] * self.inputs[j]
            yield step, quadrics, step_start(quadrics[:, self.rows], smooth, target)
        convex = (smooth - (known @ smooth) @ known) @ np.square(inputs).sum(axis=0) > 0
        sign = 1.0 if convex else -1.0
        yield partial(creases, sign=sign), self.inputs, creases_start(inputs, sign * smooth, min(len(inputs), 7))


def levenberg_marquardt(model: Model, start: Array, target: Array, lines: Array, steps: int) -> Array:
    """The parameters that fit `target` best, beside any mixture of the orthonormal rows of `lines`."""

    def evaluate(parameters: Array) -> tuple[float, Array, Callable[[], Array]]:
        values, derivatives = model(parameters)
        residuals = target - values
        residuals -= (lines @ residuals) @ lines
        return float(residuals @ residuals), residuals, derivatives

    parameters, damping = start, 0.01
    loss, residuals, derivatives = evaluate(parameters)
    for _ in range(steps):
        jacobian = derivatives()
        shared = jacobian @ lines.T
        gram, gradient = jacobian @ jacobian.T - shared @ shared.T, jacobian @ residuals
        unit = np.eye(len(gram)) * (np.median(np.abs(gram.diagonal())) + 1e-9)
        while True:
            moved = parameters + np.linalg.solve(gram + damping * unit, gradient)
            if (trial := evaluate(moved))[0] < loss:
                break
            if (damping := damping * 8) > 1e3:
                return parameters
        gain, parameters, damping = loss - trial[0], moved, max(damping / 4, 1e-6)
        loss, residuals, derivatives = trial
        # A gain of a fraction of one row's noise is not worth another step.
        if gain < 0.3 * loss / len(target):
            break
    return parameters


def step(inputs: Array) -> Model:
    """height * tanh(weights @ inputs), for parameters (height, *weights)."""

    def model(parameters: Array) -> tuple[Array, Callable[[], Array]]:
        side = np.tanh(parameters[1:] @ inputs)
        return parameters[0] * side, lambda: np.vstack([side, parameters[0] * (1 - side * side) * inputs])

    return model


def creases(inputs: Array, sign: float) -> Model:
    """The largest of several planes, or with sign -1 the smallest, with the creases rounded (Magnani and Boyd 2009).

    It is sign * s * log(sum(exp(planes @ inputs / s))), for parameters (log s, *planes).
    """

    def model(parameters: Array) -> tuple[Array, Callable[[], Array]]:
        softness, planes = np.exp(parameters[0].clip(-6, 2)), parameters[1:].reshape(-1, len(inputs)) @ inputs
        top = planes.max(axis=0)
        shares = np.exp(np.maximum((planes - top) / softness, -30))
        total = shares.sum(axis=0)
        values = top + softness * np.log(total)

        def derivatives() -> Array:
            weights = shares / total
            slopes = (weights[:, None] * inputs).reshape(-1, inputs.shape[1])
            return sign * np.vstack([values - (weights * planes).sum(axis=0), slopes])

        return sign * values, derivatives

    return model


def step_start(inputs: Array, index: Array, target: Array) -> Array:
    """A soft step along the mixture of `inputs` that is closest to `index`, where `target` changes most."""
    weights = np.linalg.lstsq(inputs @ inputs.T, inputs @ index)[0]
    along = weights @ inputs
    order = along.argsort()
    sums = (target[order] - target.mean()).cumsum()
    cut = int(np.abs(sums).argmax())
    weights[0] -= along[order[cut]]
    return np.append(-2 * sums[cut] / len(target), 4 * weights / (along.std() or 1.0))


def creases_start(inputs: Array, target: Array, count: int) -> Array:
    """Planes that touch a convex `target`: each is fitted to one cluster of the rows where that is high."""
    high = inputs[:, target >= np.median(target)]
    directions = high[1:] / (np.linalg.norm(high[1:], axis=0) + 1e-9)
    chosen = [directions[:, 0]]
    for _ in range(count - 1):
        chosen.append(directions[:, (np.array(chosen) @ directions).max(axis=0).argmin()])
    nearest = (np.array(chosen) @ inputs[1:]).argmax(axis=0)
    planes = []
    for k in range(count):
        own = inputs[:, nearest == k]
        planes.append(np.linalg.solve(own @ own.T + np.eye(len(own)), own @ target[nearest == k]))
    return np.append(np.log(0.2), planes)
