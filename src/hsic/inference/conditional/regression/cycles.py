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
            shares = ((values - low) / (high - low or values[-1])).clip(0, 1)
            self.places = shares[column.codes] * min(n, _MOST_CELLS)
        self.cells, self.span = np.rint(self.places).astype(np.intp), self.places.max() + 1

    def peak(self, values: Array) -> tuple[float, float]:
        """The frequency that stands out most in `values`, and the log chance that noise has one as strong.

        `values` have variance 1. A curve or a jump has power at all low frequencies, so a peak must also stand out
        from those around it.
        """
        from scipy.fft import next_fast_len, rfft
        from scipy.ndimage import correlate1d

        length = next_fast_len(int(2 * self.span), real=True)
        power = np.square(np.abs(rfft(np.bincount(self.cells, values), length))) / len(values)
        slowest = int(_FEWEST_TURNS * length / self.span)
        if power[slowest:].max(initial=0) < np.log(length):
            return 0.0, 0.0
        # The half-width of a peak.
        width = int(np.clip(np.ceil(length / (3.5 * self.places.std())), 1, 20))
        around = np.repeat([1.0, 0.0, 1.0], [2 * width, 2 * width + 1, 2 * width]) / (4 * width)
        heights = (power / np.maximum(correlate1d(power, around), 1))[slowest:]
        return (slowest + int(heights.argmax())) / length, float(np.log(len(heights)) - heights.max())

    def cycle(self, frequency: float, values: Array) -> Cycle:
        from scipy.optimize import minimize_scalar

        def weakness(shift: float, harmonics: int) -> float:
            wave = np.exp(2j * np.pi * (frequency + shift / self.span) * self.places)
            return -sum(abs(values @ wave**k) ** 2 for k in range(1, harmonics + 1))

        # Higher harmonics place the frequency more finely, once it is near.
        for harmonics, reach in (1, 0.5), (4, 0.1):
            found = minimize_scalar(weakness, bounds=(-reach, reach), args=(harmonics,), options={"xatol": 1e-3})
            frequency += found.x / self.span
        period = round(1 / frequency)
        exact = self.whole and abs(1 / period - frequency) * self.span < 0.2
        phase = self.cells % period / period if exact else self.places * frequency % 1
        angles = 2 * np.pi * phase[:, None] * np.arange(1, min(_HARMONICS, period // 2 if exact else _HARMONICS) + 1)
        waves = np.stack([np.cos(angles), np.sin(angles)], axis=2).reshape(len(phase), -1)
        blocks = [waves[:, octave] for octave in (slice(0, 2), slice(2, 6), slice(6, None)) if waves[0, octave].size]
        # These take up an error in the frequency, and a cycle that grows.
        return Cycle(phase, (*blocks, waves[:, :6] * standardised(self.places)[:, None]))


def strongest_cycle(axes: list[Axis], values: Array) -> Cycle | None:
    """The cycle that any column of `values` follows most, if more than noise would (Fisher 1929)."""
    found = [(axis.peak(each), axis, each) for axis in axes for each in standardised(values).T]
    if not found:
        return None
    (frequency, log_chance), axis, target = min(found, key=lambda each: each[0][1])
    return axis.cycle(frequency, target) if log_chance < np.log(_FALSE_CYCLES / len(found)) else None
