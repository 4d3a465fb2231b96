"""The diagnostics as short reports."""

import numpy as np

from hsic.diagnostics.distances import DistanceSummary
from hsic.diagnostics.features import FeatureCorrelations
from hsic.diagnostics.tables import Agreement
from hsic.engine.report import describe
from hsic.presentation.words.common import aligned, noted
from hsic.runtime.remedies import joined


@describe.register
def describe_summary(summary: DistanceSummary) -> str:
    table = [["", *(f"{share:.0%}" for share in summary.x.quantiles), "ties"]]
    table += [[v.name, *(f"{q:.3g}" for q in v.quantiles.values()), f"{v.ties:.1%}"] for v in summary.variables]
    verdicts = [f"  Bandwidth {v.bandwidth:.3g} is {v.verdict} for {v.name}." for v in summary.variables if v.verdict]
    return joined("\n", [f"Distances between {summary.n:,} rows", *aligned(table), *verdicts, *noted(summary.notes)])


@describe.register
def describe_correlations(correlations: FeatureCorrelations) -> str:
    rows = [
        [name, *(f"{r:z.2f}" for r in row)]
        for name, row in zip(correlations.labels("x"), correlations.table, strict=True)
    ]
    title = "Correlations between powers of {} (down) and of {} (across)".format(*correlations.names)
    total = f"  sum of squares {correlations.sum_of_squares:.3g}"
    return joined("\n", [title, *aligned([["", *correlations.labels("y")], *rows]), total, *noted(correlations.notes)])


@describe.register
def describe_agreement(agreement: Agreement) -> str:
    agreeing = np.count_nonzero(np.triu(agreement.product, 1) > 0) / (agreement.n * (agreement.n - 1) / 2)
    x, y = agreement.names
    title = f"{x} and {y} agree about {agreeing:.0%} of the pairs of {agreement.n:,} rows."
    return joined("\n", [title, f"  HSIC {agreement.statistic:.6g} (biased)", *noted(agreement.notes)])
