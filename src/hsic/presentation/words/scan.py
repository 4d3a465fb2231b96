"""A scan as a table of scores."""

from typing import Any

from hsic.diagnostics.scan import Scan
from hsic.engine.report import describe
from hsic.inference.result import out_of_reach
from hsic.presentation.words.common import aligned, calibration_words, format_pvalue, noted, undecided_words
from hsic.runtime.remedies import joined


@describe.register
def describe_scan(scan: Scan) -> str:
    subject = "{} and {} are dependent".format(*scan.names)
    how = scan.doubt.case if scan.doubt else calibration_words(scan.null, scan.n_resamples)
    doubt = "Cannot tell whether" if out_of_reach(scan.pvalue, scan.n_resamples, scan.alpha) else "No evidence that"
    lines = [
        f"{subject}." if scan.reject else f"{doubt} {subject} at these bandwidths.",
        f"  p-value {'at most ' * scan.at_floor}{format_pvalue(scan.log_pvalue)} ({how}), {scan.n:,} rows",
    ]
    if scan.undecided and scan.doubt and scan.shuffle_pvalue:
        lines[0] = undecided_words(subject, scan.shuffle_pvalue, scan.doubt)
    if scan.reject:
        x, y = scan.best_bandwidths
        lines.append(f"  seen best at bandwidth {x:.3g} for {scan.names[0]} and {y:.3g} for {scan.names[1]}")
    lines.append(f"  wide limit (linear kernel): score {scan.linear.score:z.1f}, p-value {scan.linear.pvalue:.3g}")
    table = _grid_lines(scan) if scan.grid else _diagonal_lines(scan)
    key = f"  A score is in null standard deviations. * marks p <= {scan.alpha:g}, allowing for the search."
    return joined("\n", [*lines, "", *table, "", key, *noted(scan.notes)])


def _score(scan: Scan, index: Any) -> str:
    mark = "*" if scan.pvalues[index] <= scan.alpha else " "
    return "- " if scan.collapsed[index] else f"{'' if scan.exact[index] else '~'}{scan.scores[index]:z.1f}{mark}"


def _diagonal_lines(scan: Scan) -> list[str]:
    numbers = zip(scan.multiples_x, scan.bandwidths_x, scan.bandwidths_y, scan.hsic, strict=True)
    rows = [
        [*(f"{value:.4g}" for value in row), _score(scan, i), f"{scan.pvalues[i]:.3g}"] for i, row in enumerate(numbers)
    ]
    return aligned([["medians", "bandwidth x", "bandwidth y", "HSIC", "score ", "p-value"], *rows])


def _grid_lines(scan: Scan) -> list[str]:
    columns = range(len(scan.bandwidths_y))
    rows = [[f"{x:.3g}", *(_score(scan, (i, j)) for j in columns)] for i, x in enumerate(scan.bandwidths_x)]
    title = "  Scores by the bandwidth of {} (down) and of {} (across):".format(*scan.names)
    return [title, *aligned([["", *(f"{y:.3g} " for y in scan.bandwidths_y)], *rows])]
