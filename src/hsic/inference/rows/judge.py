"""What the order of its rows means for one test. Every test that has its rows at hand asks here."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from hsic.engine.search import Calibration
from hsic.engine.statistic import Doubt, Statistic
from hsic.inference.rows.copies import copied_rows, copies_note
from hsic.inference.rows.correlations import pooled
from hsic.inference.rows.series import CASE, SETTLE, SeriesTest, are_series, series_test
from hsic.inputs.levels import row_codes
from hsic.inputs.variables import Sample, Variable
from hsic.nulls.base import Null
from hsic.runtime.arrays import Array
from hsic.runtime.remedies import AUTO, CLUSTERS, PERMUTATION, Message

_LEVELS_SHARE = 0.2
"""Of a search's level, what goes to the circular shifts of its own statistic, which see shapes of any kind."""
SERIES_NOTE = Message(
    "Neighbouring rows are alike. If they are a time series, this null calls too much dependent: use ", AUTO, "."
)
_NO_FORM = Doubt(
    Message(
        "Both depend on earlier rows, and this test has no form for time series. Add lagged values to the regression, "
        "or test changes. If the order of the rows means nothing, use ",
        PERMUTATION,
        ".",
    ),
    case=CASE,
)


def compared(sample: Sample) -> list[Variable]:
    """The variables whose independence is in question."""
    return [each for role, each in sample.variables.items() if role not in ("strata", "clusters", "weights", "z")]


def inspectable(statistic: Statistic, null: Null) -> bool:
    """Whether the variables hold the rows' own values, and the p-value takes those rows to be independent."""
    kernels = statistic.candidate(0).kernels
    return statistic.assumes_independent_rows and "clusters" not in null.design() and all(k.takes_rows for k in kernels)


def as_series(
    statistic: Statistic, sample: Sample, shifted: Callable[[], Calibration], *, declared: bool = False
) -> SeriesTest | Doubt | None:
    """The series test, if the rows may be a time series; a doubt, if they may and the statistic has no such test.

    `shifted` calibrates the statistic by circular shifts. `declared` says that the rows are known to be in time order.
    """
    variables, given = compared(sample), sample.variables.get("z")
    groups = row_codes(sample["strata"].values) if "strata" in sample.variables else None
    left = list(statistic.residuals)
    if not are_series(left or variables, groups, keys=() if declared else variables):
        return None
    if given is None and groups is None:
        return _NO_FORM if left else _with_levels(series_test(variables), statistic.searching, shifted)
    if groups is not None:
        return series_test(variables, groups)
    # A fit to unrelated walks ties the residuals together, and a curved trend in z ties the raw changes together.
    # Each test holds where the other fails, so both must agree.
    tests = [series_test(variables, given=given), series_test(left or variables, given=given)]
    return max(tests, key=lambda test: test.log_pvalue)


def _with_levels(changes: SeriesTest, searching: bool, shifted: Callable[[], Calibration]) -> SeriesTest:
    if not changes.stationary:
        return changes
    levels = shifted().log_pvalue
    if not searching:
        return replace(changes, log_pvalue=levels, view="levels")
    both = pooled([(np.array(levels), _LEVELS_SHARE), (np.array(changes.log_pvalue), 1 - _LEVELS_SHARE)])
    return replace(changes, log_pvalue=float(both), view="levels and changes")


def judged(
    calibration: Calibration, found: SeriesTest | Doubt | None, null: Null, variables: Sequence[Variable]
) -> Calibration:
    """The calibration that holds for rows such as `found`. A null that the user chose keeps its p-value, with notes."""
    doubt = found.doubt if isinstance(found, SeriesTest) else found
    if not null.trusts_rows:
        return calibration.doubting(doubt)
    notes = list(calibration.notes)
    # Plain shuffles are how a user says that the order means nothing.
    if doubt and calibration.pvalue <= 0.05 < doubt.pvalue and not (null.free and null.n_resamples):
        notes.append(SERIES_NOTE)
    if (copies := copied_rows(variables)) is not None:
        notes.append(kept_copies_note(int(copies.sum())))
    return replace(calibration, notes=tuple(notes))


def kept_copies_note(count: int) -> str:
    return Message(
        f"{copies_note(count)}. Such repeats make p-values too small. Count each once with ",
        AUTO,
        ", or label them with ",
        CLUSTERS,
        ".",
    )


def in_parts(
    first_rows: Sequence[Variable], distinct: Callable[[Array], float] | None
) -> tuple[Doubt | None, SeriesTest | None]:
    """The doubt about rows that were summed in parts, from the first of them.

    `distinct` gives the p-value of those of the first rows that it is passed. Without it, copies are kept.
    """
    doubts, series = [], None
    if distinct and (copies := copied_rows(first_rows)) is not None:
        reason = f"Of the first {len(copies):,} rows, {copies_note(int(copies.sum()))}. Remove the copies. "
        reason += Message("If they are separate observations, use ", PERMUTATION, ".")
        doubts.append(Doubt(reason, distinct(rows := np.flatnonzero(~copies)), "by the first distinct rows alone"))
        first_rows = [variable.take(rows) for variable in first_rows]
    if are_series(first_rows):
        series = series_test(first_rows)
        doubts.append(replace(series.doubt, reason=f"That is by the first {first_rows[0].n:,} rows. " + SETTLE))
    return max(doubts, key=lambda doubt: doubt.pvalue, default=None), series
