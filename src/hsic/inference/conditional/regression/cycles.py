"""Cycles: a trend that repeats along one column, as with the day of the week, found by its periodogram."""

from dataclasses import dataclass

import numpy as np

from hsic.inference.conditional.columns import Covariate, standardised
from hsic.runtime.arrays import Array

_FEWEST_TURNS = 4
"""Anything slower is a curve, which the cosines of the basis follow."""
_HARMONICS = 12
_MOST_CELLS = 2**19
_FALSE_CYCLES = 0.02
"""The chance that noise shows a cycle in some column. One that is false costs only a few degrees of freedom."""


@dataclass(frozen=True)
class Cycle:
    phase: Array
    """Each row's place in the cycle, from 0 to 1."""
    blocks: tuple[Array, ...]
    """Harmonics of the phase."""


class Axis:
    """One column on an even grid. That is its own where it has one, as days and hours do."""

    def __init__(self, column: Covariate) -> None:
        values = column.levels.values / np.abs(column.levels.values).max()
        values, n = values - values[0], len(column.codes)
        steps = values / max(np.diff(values).min(), values[-1] / _MOST_CELLS)
        steps *= np.rint(steps[-1]) / steps[-1]
        self.whole = bool(steps[-1] < 16 * n and np.abs(steps - np.rint(steps)).max() < 0.01)
        if self.whole:
            self.places = np.rint(steps)[column.codes]
        else:
            # A far outlier would leave the other rows a few cells.
            low, high = np.quantile(values[column.codes], [0.01, 0.99])
            low, high = max(2 * low - high, 0), min(2 * high - low, values[-1])
            self.places = ((values - low) / (high - low or values[-1])).clip(0, 1)[column.codes] * min(
                2 * n, _MOST_CELLS
            )
        self.cells, self.span = np.rint(self.places).astype(np.intp), self.places.max() + 1

    def peak(self, residuals: Array) -> tuple[float, float]:
        """The strongest frequency in standardised `residuals`, and the log chance that noise has one as strong."""
        from scipy.fft import next_fast_len, rfft

        length = next_fast_len(int(2 * self.span), real=True)
        slowest = int(_FEWEST_TURNS * length / self.span)
        power = np.square(np.abs(rfft(np.bincount(self.cells, residuals), length)[slowest:])) / len(residuals)
        if not len(power):
            return 0.0, 0.0
        return (slowest + int(power.argmax())) / length, float(np.log(len(power)) - power.max())

    def cycle(self, frequency: float, residuals: Array) -> Cycle:
        from scipy.optimize import minimize_scalar

        def weakness(shift: float) -> float:
            angles = 2 * np.pi * (frequency + shift / self.span) * self.places
            return -float(np.hypot(residuals @ np.cos(angles), residuals @ np.sin(angles)))

        frequency += minimize_scalar(weakness, bounds=(-0.5, 0.5), options={"xatol": 1e-3}).x / self.span
        period = round(1 / frequency)
        exact = self.whole and abs(1 / period - frequency) * self.span < 0.2
        phase = self.cells % period / period if exact else self.places * frequency % 1
        angles = 2 * np.pi * phase[:, None] * np.arange(1, min(_HARMONICS, period // 2 if exact else _HARMONICS) + 1)
        waves = np.stack([np.cos(angles), np.sin(angles)], axis=2).reshape(len(phase), -1)
        blocks = [waves[:, octave] for octave in (slice(0, 2), slice(2, 6), slice(6, None)) if waves[0, octave].size]
        # These take up an error in the frequency, and a cycle that grows.
        return Cycle(phase, (*blocks, waves[:, :6] * standardised(self.places)[:, None]))


def strongest_cycle(axes: list[Axis], residuals: Array) -> Cycle | None:
    """The cycle that any of the `residuals` follows most, if it follows that more than noise would (Fisher 1929)."""
    found = [(axis.peak(each), axis, each) for axis in axes for each in standardised(residuals).T]
    if not found:
        return None
    (frequency, log_chance), axis, target = min(found, key=lambda each: each[0][1])
    return axis.cycle(frequency, target) if log_chance < np.log(_FALSE_CYCLES / len(found)) else None
