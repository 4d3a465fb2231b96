"""From a calibrated comparison to its result."""

from collections.abc import Sequence

import numpy as np

from hsic.engine.search import Calibration
from hsic.inference.comparing.changes import column_change, correlations, explained
from hsic.inference.comparing.pooled import Pooled
from hsic.inference.comparing.result import PairChange, TwoSampleResult
from hsic.inference.comparing.statistic import Comparison
from hsic.inference.comparing.views import COLUMNS, PAIRS
from hsic.inference.result import out_of_reach
from hsic.inference.run import Trial
from hsic.runtime.arrays import Array

_MOST_PAIRS = 10


def own_pvalues(statistic: Comparison, calibration: Calibration, group: int) -> dict[tuple[int, ...], float]:
    """The p-value of each column, or of each pair, allowing for the search over all columns or all pairs."""
    found: dict[tuple[int, ...], float] = {}
    within = np.ones(len(statistic.subjects)) if calibration.within_groups is None else calibration.within_groups
    for subject, summary, pvalue in zip(statistic.subjects, statistic.summaries, within.tolist(), strict=True):
        if summary.group == group:
            found[subject] = min(found.get(subject, 1.0), pvalue)
    return found


def result_of(
    trial: Trial,
    pooled: Pooled,
    tables: Sequence[Array],
    samples: Sequence[str],
    set_aside: dict[str, str],
    alpha: float,
    floors: Array,
) -> TwoSampleResult:
    """`floors` has two p-values for each column, below which its own and those of its pairs may not go.

    Columns are named only once the whole test has rejected, so their own search may use the whole level.
    """
    statistic, calibration, layout, rows = trial.statistic, trial.calibration, pooled.layout, pooled.rows
    assert isinstance(statistic, Comparison)
    columns, strength = [], np.full(len(tables), -np.inf)
    for subject, summary in zip(statistic.subjects, statistic.summaries, strict=True):
        if summary.group == COLUMNS:
            strength[subject] = max(strength[subject], summary.score)
    for (j,), own in own_pvalues(statistic, calibration, COLUMNS).items():
        pvalue = max(own, calibration.pvalue, float(floors[0, j]))
        change = column_change(pooled, j, tables[j], pvalue)
        columns.append(explained(change, layout, j, pooled.blocks[j], rows) if pvalue <= alpha else change)
    pairs: list[PairChange] = []
    for pair, own in sorted(own_pvalues(statistic, calibration, PAIRS).items(), key=lambda item: item[1]):
        pvalue = max(own, calibration.pvalue, float(floors[1, list(pair)].max()))
        # A product of two columns moves when either does.
        if pvalue <= alpha and len(pairs) < _MOST_PAIRS and all(columns[j].pvalue > alpha for j in pair):
            names = columns[pair[0]].name, columns[pair[1]].name
            pairs.append(PairChange(names, pvalue, correlations([pooled.blocks[j] for j in pair], rows)))
    columns = [columns[j] for j in np.lexsort((-strength, np.array([column.pvalue for column in columns])))]
    plain = calibration.plain
    return TwoSampleResult(
        pvalue=calibration.pvalue,
        reject=calibration.pvalue <= alpha,
        changed=tuple(column.name for column in columns if column.pvalue <= alpha),
        changed_pairs=tuple(pairs),
        columns=tuple(columns),
        statistic=float(calibration.evidence.flat[calibration.best]),
        log_pvalue=calibration.log_pvalue,
        undecided=calibration.undecided(alpha),
        shuffle_pvalue=None if trial.null.ordered else plain.pvalue,
        doubt=calibration.doubt,
        alpha=alpha,
        samples=tuple(samples),
        sizes=tuple(tables[0].sum(axis=1).tolist()),
        n_dropped=trial.sample.n_dropped,
        n_copies=trial.sample.n_copies,
        set_aside=set_aside,
        null=calibration.method,
        n_resamples=calibration.n_resamples,
        at_floor=calibration.at_floor,
        notes=(*trial.sample.notes, *trial.notes, *out_of_reach(plain.pvalue, plain.n_resamples, alpha)),
    )
