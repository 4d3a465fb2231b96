"""A comparison of samples in words."""

from collections.abc import Sequence

from hsic.engine.report import describe
from hsic.inference.comparing.result import ColumnChange, TwoSampleResult
from hsic.inference.result import out_of_reach
from hsic.inputs.files.table import counted
from hsic.presentation.words.common import (
    aligned,
    calibration_words,
    format_pvalue,
    noted,
    set_aside_words,
    undecided_words,
)
from hsic.runtime.remedies import joined

_ASPECTS = {"missing": "missing", "median": "median", "mean": "mean", "spread": "standard deviation"}


def verdict(result: TwoSampleResult) -> str:
    subject = " and ".join([", ".join(result.samples[:-1]), result.samples[-1]])
    subject = subject if len(result.samples) <= 4 else f"{len(result.samples)} samples"
    if result.undecided and result.doubt and result.shuffle_pvalue:
        return undecided_words(f"{subject} differ", result.shuffle_pvalue, result.doubt)
    if out_of_reach(result.pvalue, result.n_resamples, result.alpha):
        return f"Cannot tell at the level {result.alpha:g} whether {subject} differ."
    if not result.reject:
        return f"No evidence that {subject} differ."
    if len(result.columns) == 1:
        return f"{subject} differ."
    if result.changed:
        return f"{subject} differ, in {len(result.changed):,} of {counted(len(result.columns), 'column')}."
    if result.changed_pairs:
        return f"{subject} differ in how their columns go together."
    return f"{subject} differ, though no single column or pair of columns shows it."


def how(change: ColumnChange) -> str:
    """What changed most clearly, with its value in each sample."""
    if change.aspect is None:
        return ""
    if change.aspect == "shape":
        return "the shape of the distribution"
    if change.aspect not in ("label", "missing"):
        return f"{_ASPECTS[change.aspect]} {_steps(change.figures)}"
    shares = " → ".join(f"{100 * float(share):.3g}%" for share in change.figures)
    if change.aspect == "missing":
        return f"missing {shares}"
    return f"{'new label' if not change.figures[0] else 'label'} {change.label!r} {shares}"


def _steps(figures: Sequence[float | str]) -> str:
    """With as many digits as it takes to tell them apart."""
    for digits in range(3, 18):
        texts = [each if isinstance(each, str) else f"{float(f'{each:.{digits}g}'):z,.15g}" for each in figures]
        if len(set(texts)) == len(set(figures)):
            break
    return " → ".join(texts)


@describe.register
def describe_comparison(result: TwoSampleResult, top: int = 20) -> str:
    calibration = calibration_words(result.null, result.n_resamples)
    sizes = ", ".join(f"{size:,} in {name}" for name, size in zip(result.samples, result.sizes, strict=True))
    lines = [
        verdict(result),
        f"  p-value  {'at most ' * result.at_floor}{format_pvalue(result.log_pvalue)} ({calibration})",
        f"  rows     {sizes}",
    ]
    changes = result.columns[: min(len(result.changed), top)]
    rows = [(each.name, f"{each.pvalue:.3g}", f"{each.distance:.3f}", how(each)) for each in changes]
    for pair in result.changed_pairs:
        words = f"rank correlation {' → '.join(f'{r:z.2f}' for r in pair.correlations)}" if pair.correlations else ""
        rows.append((" with ".join(pair.names), f"{pair.pvalue:.3g}", "", words or "go together differently"))
    if rows:
        lines += aligned([("changed", "p-value", "distance", "how"), *rows], (0, 3))
    if len(result.changed) > top:
        lines.append(f"  and {counted(len(result.changed) - top, 'more column')}")
    return joined("\n", [*lines, *set_aside_words(result.set_aside, "  "), *noted(result.notes)])
