"""A result in words that need no statistics to read."""

import html
import math

from hsic.engine.report import describe, describe_html
from hsic.inference.result import Result, out_of_reach
from hsic.kernels.adaptive import Scale
from hsic.kernels.base import Kernel
from hsic.presentation.words.common import (
    SCALE,
    SERIES_VIEWS,
    calibration_words,
    format_pvalue,
    strength_words,
    undecided_words,
)
from hsic.runtime.remedies import joined


def verdict(result: Result) -> str:
    subject = result.question.format(*result.names)
    if result.undecided and result.doubt and result.shuffle_pvalue:
        return undecided_words(f"{subject} are dependent", result.shuffle_pvalue, result.doubt)
    if out_of_reach(result.pvalue, result.n_resamples, result.alpha):
        return f"Cannot tell at the level {result.alpha:g} whether {subject} are dependent."
    return f"{subject} are dependent." if result.reject else f"No evidence that {subject} are dependent."


def facts(result: Result) -> list[tuple[str, str]]:
    """Labelled lines, the most important first."""
    how = calibration_words(result.null, result.n_resamples)
    if result.doubt:
        how = result.doubt.case or "no smaller value is sure to hold"
    if result.mc_error and not result.at_floor:
        how += f", Monte Carlo error {result.mc_error:.1g}"
    lines = [("p-value", f"{'at most ' * result.at_floor}{format_pvalue(result.log_pvalue)} ({how})")]
    if result.doubt and result.shuffle_pvalue:
        plain = calibration_words(result.null, result.n_resamples)
        floor = "at most " * (result.shuffle_pvalue <= 1 / (result.n_resamples + 1) < 1)
        lines.append(("otherwise", f"{floor}{result.shuffle_pvalue:.3g} ({plain})"))
    if result.tail_log_pvalue is not None:
        rows = "" if result.shift_pvalue is None else ", if the rows are independent"
        lines.append(("far tail", f"about {format_pvalue(result.tail_log_pvalue)} (spectral, approximate{rows})"))
    if result.shift_pvalue is not None:
        lines.append(
            ("as time series", f"{format_pvalue(math.log(result.shift_pvalue))} (of their {result.series_view})")
        )
    elif result.series_view:
        lines.append(("tested", SERIES_VIEWS[result.series_view]))
    lines.append(("strength", f"{strength_words(result.strength, result.strength_interval)}; {SCALE}"))
    if result.reject or result.undecided:
        lines.append(("shape", result.shape))
    lines.append(("rows used", f"{result.n:,}" + (f" ({result.n_dropped:,} dropped)" if result.n_dropped else "")))
    kernels = (result.kernel_x, result.kernel_y, *result.other_kernels)
    if not result.searched:
        lines.append(("HSIC", f"{result.statistic:.6g} ({result.estimator})"))
        lines.append(("kernels", "; ".join(map(_kernel, result.names, kernels))))
    return lines + [("note", note) for note in result.notes]


def _kernel(name: str, kernel: Kernel) -> str:
    if isinstance(kernel, Scale):
        return f"{name}: {kernel}"
    kind, *settings = kernel.to_dict().items()
    return ", ".join([f"{name}: {kind[1]}", *(f"{key} {value:.4g}" for key, value in settings)])


@describe.register
def describe_result(result: Result) -> str:
    lines = facts(result)
    width = max(len(label) for label, _ in lines)
    return joined("\n", [verdict(result), *(f"  {label:{width}}  " + text for label, text in lines)])


@describe_html.register
def result_html(result: Result) -> str:
    cell = '<{0} style="text-align:left">{1}</{0}>'.format
    rows = "".join(f"<tr>{cell('th', label)}{cell('td', html.escape(text))}</tr>" for label, text in facts(result))
    return f"<p><strong>{html.escape(verdict(result))}</strong></p><table>{rows}</table>"
