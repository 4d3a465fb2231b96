"""Whether two series jump in the same rows, as the columns of a table that comes in blocks do."""

import math
from itertools import pairwise

import numpy as np

from hsic.runtime.arrays import Array

_MOST_BREAKS = 20
_SHORTEST_BLOCKS = 25
"""Blocks that are shorter on average are subjects or weeks, whose ends unrelated columns share, unless two or
three of them explain nearly everything."""
_PENALTY = 2.5
"""A break must explain this many times log(n) variances of the noise."""
_TEMPER = 0.7
"""Blocks are seldom quite level, so a break's place is less certain than the likelihood says."""
_MOST_MEMORY = 0.45
"""With more autocorrelation than this within the blocks, they are only pieces of a smooth path."""


def break_chances(scores: Array) -> Array:
    """For each row, the chance that the level of these scores jumps there.

    All 0 unless level blocks fit the series better than a smooth curve or an autoregression does. Smooth series have
    their best breaks in the same places, such as the middle, whether or not they are related.
    """
    from scipy.fft import dct

    n, scores = len(scores), scores - scores.mean()
    sums, noise, chances = np.append(0, scores.cumsum()), np.mean(np.diff(scores) ** 2) / 2, np.zeros(n)
    if not noise:
        return chances

    def gains(start: int, stop: int) -> Array:
        """The variance that a break before each inner row would explain."""
        rows = np.arange(1, stop - start)
        excess = sums[start + 1 : stop] - sums[start] - rows / (stop - start) * (sums[stop] - sums[start])
        return np.asarray(excess**2 * (stop - start) / (rows * rows[::-1]) / noise)

    # Binary segmentation (Scott and Knott 1974), one level at a time.
    cuts, open_blocks = [0, n], [(0, n)]
    while open_blocks and len(cuts) < _MOST_BREAKS + 2:
        start, stop = open_blocks.pop(0)
        if stop - start > 1 and (gain := gains(start, stop)).max() > _PENALTY * math.log(n):
            cuts.append(cut := start + 1 + int(gain.argmax()))
            open_blocks += [(start, cut), (cut, stop)]
    cuts.sort()
    for i in range(1, len(cuts) - 1):
        gain = gains(cuts[i - 1], cuts[i + 1])
        cuts[i] = cuts[i - 1] + 1 + int(gain.argmax())
        likelihood = np.exp((gain - gain.max()) * _TEMPER / 2)
        chances[cuts[i - 1] + 1 : cuts[i + 1]] += likelihood / likelihood.sum()
    left = scores - np.repeat([scores[start:stop].mean() for start, stop in pairwise(cuts)], np.diff(cuts))
    smooth = np.sum(dct(scores, norm="ortho")[2 * len(cuts) - 2 :] ** 2)
    remembering = scores @ scores - (scores[1:] @ scores[:-1]) ** 2 / (scores @ scores)
    level = left @ left < min(smooth, remembering) and left[1:] @ left[:-1] <= _MOST_MEMORY * (left @ left) + 1e-9
    few = n / (len(cuts) - 1) >= _SHORTEST_BLOCKS or (len(cuts) <= 4 and left @ left < 0.25 * (scores @ scores))
    return chances if level and few else np.zeros(n)


def break_pvalues(x: Array, y: Array) -> Array:
    """For each row of chances in `x` and each in `y`, the share of circular shifts under which they meet as well."""
    n, y_spectra = x.shape[1], np.fft.rfft(y)
    overlaps = (np.fft.irfft(spectrum.conj() * y_spectra, n) for spectrum in np.fft.rfft(x))
    return np.array([(each >= each[:, :1] - 1e-9).mean(axis=1) for each in overlaps]).reshape(len(x), len(y))
