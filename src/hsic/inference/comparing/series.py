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
from hsic.inference.rows.order import centred_within, column_pvalues, features_of, lagged_products
from hsic.inference.rows.sorting import Sorting, sorting
from hsic.inference.run import Trial
from hsic.inputs.files.table import listed
from hsic.inputs.levels import row_codes
from hsic.nulls.permutation import Permutation
from hsic.runtime.arrays import Array
from hsic.runtime.remedies import PERMUTATION, Message

_FEWEST_RUNS = 4
"""With four runs in each of two samples there are 35 ways to split them, so a p-value can just pass 0.05."""
_MEMORIES = 5
"""A run is this many correlation times long, which leaves out about a tenth of the variance of a sample's mean."""
_CLEAR, _SUGGESTIVE = 0.005, 0.25
"""The p-values of serial dependence that the samples must reach together, over all columns, and each alone.

A false alarm only costs power, so these are lenient; benchmarks/compare.py measures the level."""
_TELLING_ROWS = 50
_LONGEST_GAP = 24
_POINTS = 512
"""Only a memory that shows in the means of long runs can mislead a comparison, so so many of those will do."""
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
    samples = [[replace(block, values=block.values[own]) for block in pooled.blocks] for own in pooled.rows]
    kinds = np.array([[sorting(column) for column in sample] for sample in samples])
    lengths = np.ones(len(pooled.blocks), int)
    # The order of a table that is sorted by a measurement says nothing of time.
    if (kinds == Sorting.SAMPLE).all(axis=0).any():
        return lengths
    lengths[(kinds == Sorting.GRID).all(axis=0) & (len(lengths) > 1)] = pooled.layout.n
    keys, unsorted = (kinds == Sorting.GROUPS).all(axis=0), np.flatnonzero((kinds <= Sorting.CURVE).any(axis=0))
    if not len(unsorted):
        return lengths
    pvalues, groups = np.ones((len(samples), len(unsorted))), []
    for own, sample, rows in zip(pvalues, samples, pooled.rows, strict=True):
        groups.append(row_codes(pooled.codes[keys, rows].T) if keys.any() else None)
        own[:] = column_pvalues([sample[j] for j in unsorted], groups[-1], _POINTS)
    # Stretches of one series all have its memory. A sample that is long enough to show one, and does not, is none.
    telling = (np.bincount(pooled.labels)[:, None] >= _TELLING_ROWS) & (kinds[:, unsorted] <= Sorting.CURVE)
    serial = pvalues.clip(0, 1).prod(axis=0) < _CLEAR / len(unsorted)
    for j in unsorted[serial & ~(telling & (pvalues > _SUGGESTIVE)).any(axis=0)].tolist():
        stretches = [features_of(sample[j]) for sample in samples]
        stretches = [own if by is None else centred_within(own, by) for own, by in zip(stretches, groups, strict=True)]
        time = _correlation_time(stretches)
        lengths[j] = np.ceil(_MEMORIES * time) if time > 1 else 1
    return lengths


def _correlation_time(stretches: Sequence[Array]) -> float:
    """1 + 2 * the sum of the autocorrelations, for the feature with the longest. Each stretch is features by rows."""
    n, lags = sum(own.shape[1] for own in stretches), max(own.shape[1] for own in stretches) // 3
    covariances = np.zeros((len(stretches[0]), lags + 1))
    for stretch in stretches:
        products = lagged_products(stretch - stretch.mean(axis=1, keepdims=True, dtype=float))[:, : lags + 1]
        covariances[:, : products.shape[1]] += products
    time = 1.0
    for own in covariances[:, 1:] / np.maximum(covariances[:, :1], 1e-9):
        # The sum ends with the last lag that stands out before a long gap, or where it next turns negative.
        clear = np.append(0, np.flatnonzero(own > 2.5 / np.sqrt(n)))
        last = clear[np.append(np.diff(clear) > _LONGEST_GAP, True).argmax()]
        last += np.append(own[last:] <= 0, True).argmax()
        steps, kept = np.arange(1, last + 1), own[:last].clip(0)
        # A pattern that only repeats cancels in this sum (Bartlett's window), and makes a mean no less certain.
        if own[:last] @ (1 - steps / (last + 1)) > 0:
            summed = 1 + 2 * kept.sum()
            # The two agree for an autoregression. The second is larger where a weak or sparse memory reaches far.
            time = max(time, float(summed), float(4 * kept @ steps / summed))
    return time
