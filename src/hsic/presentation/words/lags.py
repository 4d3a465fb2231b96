"""A test over lags in words."""

import numpy as np

from hsic.engine.report import describe
from hsic.inference.lags import LagResult
from hsic.inference.result import out_of_reach
from hsic.presentation.words.common import SERIES_VIEWS, aligned, calibration_words, format_pvalue, noted
from hsic.runtime.remedies import joined

_SHOWN = 10


def verdict(result: LagResult) -> str:
    x, y = result.names[0], result.names[-1]
    claim = f"{x} depends on its own past" if len(result.names) == 1 else f"{x} and {y} are dependent"
    if not result.reject:
        unsure = out_of_reach(result.pvalue, result.n_resamples, result.alpha)
        opening = "Cannot tell whether" if unsure else "No evidence that"
        return f"{opening} {claim}, at lags from {result.lags[0]} to {result.lags[-1]}."
    if result.pvalues.min() > result.alpha:
        return f"{claim}, a little at each of several lags, and most at {result.lag}."
    first = "" if len(result.names) == 1 or not result.lag else f": {x if result.lag > 0 else y} comes first"
    return f"{claim}, most at lag {result.lag}{first}."


@describe.register
def describe_lags(result: LagResult) -> str:
    pvalue = "at most " * result.at_floor + format_pvalue(result.log_pvalue)
    facts = [
        ("p-value", f"{pvalue} for all lags together ({calibration_words(result.null, result.n_resamples)})"),
        *([("tested", SERIES_VIEWS[result.series_view])] if len(result.names) == 2 else []),
        ("one lag", result.step),
        ("rows used", f"{result.n:,}" + (f" ({result.n_dropped:,} dropped)" if result.n_dropped else "")),
    ]
    strongest = np.sort(np.argsort(-result.scores)[:_SHOWN])
    rows = [
        [f"{lag}", f"{score:z.1f}", f"{p:.3g}", "*" if p <= result.alpha else ""]
        for lag, score, p in zip(
            *(each[strongest] for each in (result.lags, result.scores, result.pvalues)), strict=True
        )
    ]
    key = f"  A score is in null standard deviations. * marks p <= {result.alpha:g}, allowing for the search."
    if len(result.lags) > _SHOWN:
        key += f" These are the {_SHOWN} strongest of {len(result.lags)} lags."
    table = aligned([["lag", "score", "p-value", ""], *rows])
    return joined("\n", [verdict(result), *aligned(facts, (0, 1)), "", *table, "", key, *noted(result.notes)])
