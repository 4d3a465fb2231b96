"""Samples that may be stretches of a time series, whose rows say less than as many independent draws would.

Two stretches of one series differ by chance far more than shuffled rows do. Long runs of neighbouring rows are nearly
independent, so shuffling whole runs between the samples holds the level (a block permutation test).
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from hsic.engine.statistic import Doubt
from hsic.inference.comparing.pooled import Pooled
from hsic.inference.comparing.report import own_pvalues
from hsic.inference.comparing.statistic import Comparison
from hsic.inference.comparing.units import Units, block_size
from hsic.inference.comparing.views import COLUMNS, PAIRS, Layout
from hsic.inference.run import Trial
from hsic.inputs.columns import Block
from hsic.inputs.files.table import listed
from hsic.nulls.permutation import Permutation
from hsic.runtime.arrays import Array
from hsic.runtime.remedies import PERMUTATION, Message

_FEWEST_RUNS = 4
"""With four runs in each of two samples there are 35 ways to split them, so a p-value can just pass 0.05."""
_MEMORIES = 5
"""A run is this many correlation times long, which leaves out about a tenth of the variance of a sample's mean."""
_POINTS = 4096
_NEAR_LAGS = 24
_SORTING_LABELS = 12


_REASON = Message(
    "Neighbouring rows are alike, and two stretches of one series can differ this much by chance. Longer stretches may "
    "settle it. If the rows are independent draws, say so with ",
    PERMUTATION,
    ".",
)


def allowing_for_series(
    trial: Trial, pooled: Pooled, rng: np.random.Generator, suspects: Array | bool = False
) -> tuple[Trial, Array]:
    """The trial with a p-value that holds for time series too, and the floors of the columns' and pairs' p-values.

    `suspects` marks columns that are known from other rows to have a memory.
    """
    statistic, calibration, floors = trial.statistic, trial.calibration, np.zeros((2, len(pooled.blocks)))
    assert isinstance(statistic, Comparison)
    # No usual level would be decided otherwise, so the search for memory is saved.
    if calibration.pvalue > 0.5:
        return trial, floors
    lengths = run_lengths(pooled)
    if not (serial := (lengths > 1) | suspects).any():
        return trial, floors
    # What concerns only columns without memory needs no second test.
    subjects = zip(statistic.subjects, calibration.pvalues().tolist(), strict=True)
    pvalue = min((own for subject, own in subjects if not serial[list(subject)].any()), default=1.0)
    floors[:, serial] = 1
    sizes = np.bincount(pooled.labels)
    testable = np.flatnonzero(lengths <= sizes.min() // _FEWEST_RUNS)
    if serial[testable].any():
        layout = Layout([pooled.layout.columns[j] for j in testable.tolist()], pooled.layout.n)
        units = Units.blocks(pooled.labels, max(int(lengths[testable].max()), block_size(sizes)), None)
        null = Permutation(trial.null.n_resamples)
        by_runs = Comparison.of_rows(layout, pooled.codes[testable], units, null.job(len(units.labels)))
        found = null.calibrate(by_runs, trial.sample, rng)
        # With columns of both kinds, each kind has half of the level.
        tests = 1 if serial.all() else 2
        pvalue = min(pvalue, tests * found.pvalue)
        for floor, group in zip(floors, (COLUMNS, PAIRS), strict=True):
            for subject, own in own_pvalues(by_runs, found, group).items():
                floor[testable[list(subject)]] = np.minimum(floor[testable[list(subject)]], tests * own)
    doubt = Doubt(_REASON, pvalue, "if the rows are a time series")
    names = listed([str(pooled.blocks[j].name) for j in np.flatnonzero(serial).tolist()], 5)
    note = f"Neighbouring rows are alike in {names}, and the p-values allow for a time series there."
    return replace(trial, calibration=calibration.doubting(doubt), notes=(*trial.notes, note)), floors


def run_lengths(pooled: Pooled) -> Array:
    """For each column, how many neighbouring rows must move together; 1 where the rows look independent."""
    layout, blocks, rows = pooled.layout, pooled.blocks, pooled.rows
    in_order = np.array([all(_in_order(block, own) for own in rows) for block in blocks])
    clocks = np.array([ordered and _is_clock(block, rows) for block, ordered in zip(blocks, in_order, strict=True)])
    lengths = np.where(clocks & (len(blocks) > 1), layout.n, 1)
    keys = [j for j in np.flatnonzero(in_order & ~clocks) if any(np.ptp(pooled.codes[j, own]) for own in rows)]
    for j in np.flatnonzero(~in_order).tolist():
        features = _features(layout, j)
        stretches = [features.take(pooled.codes[j, own], axis=1, mode="clip") for own in rows]
        if (time := _correlation_time(stretches, len(blocks), bool(keys))) > 1:
            lengths[j] = np.ceil(_MEMORIES * time)
    return lengths


def _features(layout: Layout, j: int) -> Array:
    """By levels: position and spread, or the most common labels; and whether the value is missing, if any is."""
    first, counts = layout.axes[j][0], layout.counts(j)
    indicators = np.eye(len(counts))
    others = [np.abs(first)] if layout.has_order(j) else indicators[layout.indicated(j)[1:-1][:2]]
    return np.array([first, *others, *indicators[-1:][: counts[-1]]], np.float32)


def _in_order(block: Block, rows: slice) -> bool:
    """Whether the column is monotone, or has a few labels that each fill one run."""
    values = block.values[rows, 0]
    values = values[values >= 0 if block.categorical else np.isfinite(values)]
    if not block.categorical:
        return bool((values[1:] >= values[:-1]).all() or (values[1:] <= values[:-1]).all())
    starts = values[np.diff(values, prepend=-1) != 0]
    return len(starts) <= _SORTING_LABELS and len(starts) == len(np.unique(starts))


def _is_clock(block: Block, rows: Sequence[slice]) -> bool:
    """Whether a column that is in order counts time: dates, or even steps."""
    steps = [np.diff(block.values[own, 0]) for own in rows]
    even = all(len(own) > 1 and own[0] != 0 and np.allclose(own, own[0], rtol=0.01, atol=0) for own in steps)
    return not block.categorical and (block.origin is not None or even)


def _correlation_time(stretches: Sequence[Array], columns: int, is_sorted: bool) -> float:
    """1 + 2 * the sum of the autocorrelations, for the feature with the longest; 1 if none stands out from chance.

    Each stretch is features by rows. A long one is looked at twice: its first rows, and the means of runs of rows.
    """
    time = _integrated([stretch[:, :_POINTS] for stretch in stretches], columns, is_sorted)
    step = max(stretch.shape[1] for stretch in stretches) // _POINTS
    if step < 2 or (is_sorted and time == 1):
        return time
    runs = [own[:, : own.shape[1] // step * step].reshape(len(own), -1, step) for own in stretches]
    slow = _integrated([own @ np.ones(step, own.dtype) for own in runs if own.shape[1] > 1], columns, False)
    return time if slow == 1 else max(time, slow * step)


def _integrated(stretches: Sequence[Array], columns: int, is_sorted: bool) -> float:
    from scipy.fft import irfft, next_fast_len, rfft
    from scipy.special import ndtri

    longest, n = max(own.shape[1] for own in stretches), sum(own.shape[1] for own in stretches)
    if (lags := longest // 3) < 2:
        return 1.0
    size = next_fast_len(longest + lags, real=True)
    spectra = (rfft(own - own.mean(axis=1, keepdims=True), size) for own in stretches)
    covariances = irfft(sum(each.real**2 + each.imag**2 for each in spectra), size)[:, : lags + 1]
    correlations = covariances[:, 1:] / np.maximum(covariances[:, :1], 1e-3)
    # A series nearly always shows in the first lag, so that gets most of the 1% of false alarms.
    chances = np.append(0.008, np.full(_NEAR_LAGS - 1, 0.0005 / _NEAR_LAGS))[:lags] / (columns * len(correlations))
    thresholds = -ndtri(chances) / np.sqrt(n)
    near = correlations[:, :_NEAR_LAGS]
    # Sorting by one column gives the others a smooth trend, whose autocorrelation hardly falls over a few rows.
    signs = (
        near[:, :1] - near[:, 3:9].mean(axis=1, keepdims=True) > 1.3 * thresholds[0]
        if is_sorted and lags > 3
        else near > thresholds
    )
    time = 1.0
    for own in correlations[signs.any(axis=1)]:
        # The sum ends with the last lag that stands out before a long gap, or where it next turns negative.
        clear = np.append(0, np.flatnonzero(own > 2.5 / np.sqrt(n)))
        last = clear[np.append(np.diff(clear) > _NEAR_LAGS, True).argmax()]
        last += np.append(own[last:] <= 0, True).argmax()
        summed = 1 + 2 * (kept := own[:last].clip(0)).sum()
        # The two agree for an autoregression. The second is larger where a weak or sparse memory reaches far.
        time = max(time, float(summed), float(4 * kept @ np.arange(1, last + 1) / summed))
    return time
