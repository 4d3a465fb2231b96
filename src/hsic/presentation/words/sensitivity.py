"""A sensitivity analysis in words."""

from hsic.engine.report import describe
from hsic.inference.result import out_of_reach
from hsic.inference.sensitivity.result import SensitivityResult
from hsic.inputs.files.table import counted
from hsic.presentation.words.common import aligned, calibration_words, noted, undecided_words
from hsic.runtime.remedies import joined

_SUBJECTS = {"global": "{}", "target": "whether {} reaches the region", "conditional": "{} within the region"}


def verdict(result: SensitivityResult) -> str:
    subject, found = _SUBJECTS[result.kind].format(result.output), len(result.influential)
    if result.undecided and result.doubt and result.shuffle_pvalue:
        return undecided_words(f"any input matters to {subject}", result.shuffle_pvalue, result.doubt)
    if out_of_reach(result.pvalue, result.n_resamples, result.alpha):
        return f"Cannot tell at the level {result.alpha:g} whether any input matters to {subject}."
    if not found:
        return f"No evidence that any input matters to {subject}."
    return f"{found:,} of {counted(len(result.names), 'input')} matter{'s' * (found == 1)} to {subject}."


def ranked(result: SensitivityResult) -> list[int]:
    """The inputs' positions: the influential ones first, and then by index."""
    return sorted(
        range(len(result.names)), key=lambda j: (result.adjusted_pvalues[j] > result.alpha, -result.indices[j])
    )


@describe.register
def describe_sensitivity(result: SensitivityResult, top: int = 20) -> str:
    shares = {"first order": result.first_order, "total": result.total}
    shown = {name: values for name, values in shares.items() if values is not None}
    rows = [
        [
            result.names[j],
            f"{result.indices[j]:z.3f}",
            "{:z.3f} to {:z.3f}".format(*result.intervals[j]),
            *(f"{values[j]:z.3f}" for values in shown.values()),
            f"{result.pvalues[j]:.3g}",
            f"{result.adjusted_pvalues[j]:.3g}",
        ]
        for j in ranked(result)[:top]
    ]
    lines = [verdict(result), *aligned([["input", "index", "95% interval", *shown, "p-value", "adjusted"], *rows], [0])]
    if len(result.names) > top:
        lines.append(f"  and {counted(len(result.names) - top, 'more input')}")
    lines.append(f"  {counted(result.n, 'run')}; p-values by {calibration_words(result.null, result.n_resamples)}.")
    return joined("\n", [*lines, *noted(result.notes)])
