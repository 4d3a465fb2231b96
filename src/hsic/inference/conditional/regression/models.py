"""Small models of an edge, and nonlinear least squares for them."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from hsic.runtime.arrays import Array

_STEEPNESS = 4.0
_SOFTNESS = 0.2
"""Fits start as blurred as this, in deviations of the index and of the target, so that they feel the edge from afar."""


@dataclass(frozen=True)
class Model(ABC):
    inputs: Array
    """Functions of z by rows. The first is 1."""

    def at(self, rows: Array) -> Self:
        return replace(self, inputs=self.inputs[:, rows])

    @abstractmethod
    def __call__(self, parameters: Array) -> tuple[Array, Callable[[], Array]]:
        """The values at the rows, and a way to their derivatives, parameters by rows."""

    @abstractmethod
    def sharp(self, parameters: Array) -> bool:
        """Whether the edge is about as sharp as at the start of a fit, or sharper."""


class Step(Model):
    """height * tanh(weights @ inputs), for parameters (height, *weights)."""

    def __call__(self, parameters: Array) -> tuple[Array, Callable[[], Array]]:
        side = np.tanh(parameters[1:] @ self.inputs)
        return parameters[0] * side, lambda: np.vstack([side, parameters[0] * (1 - side * side) * self.inputs])

    def sharp(self, parameters: Array) -> bool:
        return bool((parameters[1:] @ self.inputs).std() > _STEEPNESS)


@dataclass(frozen=True)
class Creases(Model):
    """The largest of several planes, or with sign -1 the smallest, with the creases rounded (Magnani and Boyd 2009).

    It is sign * s * log(sum(exp(planes @ inputs / s))), for parameters (log s, *planes).
    """

    sign: float

    def __call__(self, parameters: Array) -> tuple[Array, Callable[[], Array]]:
        inputs, softness = self.inputs, np.exp(parameters[0].clip(-6, 2))
        planes = parameters[1:].reshape(-1, len(inputs)) @ inputs
        top = planes.max(axis=0)
        shares = np.exp(np.maximum((planes - top) / softness, -30))
        total = shares.sum(axis=0)
        values = top + softness * np.log(total)

        def derivatives() -> Array:
            weights = shares / total
            slopes = (weights[:, None] * inputs).reshape(-1, inputs.shape[1])
            return self.sign * np.vstack([values - (weights * planes).sum(axis=0), slopes])

        return self.sign * values, derivatives

    def sharp(self, parameters: Array) -> bool:
        return bool(parameters[0] < np.log(1.5 * _SOFTNESS))


def step_start(inputs: Array, index: Array, target: Array) -> Array:
    """A soft step along the mixture of `inputs` that is closest to `index`, where `target` changes most."""
    weights = np.linalg.lstsq(inputs @ inputs.T, inputs @ index)[0]
    along = weights @ inputs
    order = along.argsort()
    sums = (target[order] - target.mean()).cumsum()
    cut = int(np.abs(sums).argmax())
    weights[0] -= along[order[cut]]
    return np.append(-2 * sums[cut] / len(target), _STEEPNESS * weights / (along.std() or 1.0))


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
    return np.append(np.log(_SOFTNESS), planes)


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
