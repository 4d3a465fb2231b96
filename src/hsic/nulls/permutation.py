"""Exact calibration by pairing the rows in other ways."""

import math
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from hsic.grams.choose import Job
from hsic.grams.pair import Pair, choose_cells, crossing
from hsic.inputs.variables import Sample
from hsic.nulls.base import Calibration, Null, from_scores
from hsic.nulls.exchange import Exchange
from hsic.nulls.spectral import Spectral
from hsic.runtime.limits import TooLargeError, require_count

MAX_RESAMPLES = 10_000_000


def require_resamples(n_resamples: int) -> None:
    require_count("n_resamples", n_resamples)
    if n_resamples > MAX_RESAMPLES:
        raise TooLargeError(
            f"n_resamples={n_resamples:,} would keep {n_resamples * 4e-7:,.0f} GB of scores; the limit is "
            f"{MAX_RESAMPLES:,}. For very small p-values use null=hsic.Spectral()."
        )


@dataclass(frozen=True, eq=False)
class Permutation(Null):
    """Shuffle the rows `n_resamples` times, or in every possible way if there are no more ways than that.

    `strata` labels groups that rows are shuffled within. `clusters` labels groups that move whole, such as repeated
    measures of one subject. Each has one label (or one row of labels) per row of the data.

    With `estimate_tail`, a result at the floor also gets the p-value that `Spectral` estimates, if rows shuffle freely.
    """

    n_resamples: int = 999
    strata: Any = field(default=None, repr=False)
    clusters: Any = field(default=None, repr=False)
    estimate_tail: bool = False

    def __post_init__(self) -> None:
        require_resamples(self.n_resamples)

    def design(self) -> dict[str, Any]:
        return {role: labels for role in ("strata", "clusters") if (labels := getattr(self, role)) is not None}

    def usable(self, sample: Sample) -> Sample:
        if self.clusters is None or (rows := Exchange.of(sample).evened()) is None:
            return sample
        return sample.take(
            rows,
            f"Clusters swap only with clusters of their own size, and too few sizes matched. {sample.n - len(rows)} "
            "rows were left out from the ends of the longer clusters, which keeps the test exact.",
        )

    def job(self, n: int) -> Job:
        return Job(n, self.n_resamples, test=True, restricted=bool(self.design()))

    def exchange(self, sample: Sample) -> Exchange:
        """The shuffles that this null allows."""
        exchange = Exchange.of(sample)
        if exchange.count(1) == 1:
            raise ValueError(
                "No shuffle is possible: "
                + ("every stratum has a single row." if self.clusters is None else "no two clusters share a stratum.")
            )
        return exchange

    def calibrate(self, pair: Pair, sample: Sample, rng: np.random.Generator) -> Calibration:
        count, design = int(self.n_resamples), self.design()
        method = "permutation" + " within strata" * ("strata" in design) + " of clusters" * ("clusters" in design)
        if not design and math.factorial(min(pair.n, 21)) > count + 1:
            calibration = from_scores(method, pair, pair.shuffled(count, rng), uniform=True)
            if self.estimate_tail and calibration.at_floor:
                return replace(calibration, tail_log_pvalue=Spectral().calibrate(pair).log_pvalue)
            return calibration
        exchange = self.exchange(sample)
        if exchange.count(count + 1) <= count + 1:
            scores = pair.crossed(np.arange(pair.n)[None], exchange.everything())[0]
            return from_scores(method, pair, scores, uniform=not design, complete=True)
        if pair.period(count + 1) < pair.n and (cycles := exchange.cycles(min(count + 1, 1000), rng)):
            order, period, still = cycles
            table = pair.rotated(exchange.draw(-(-(count + 1) // period), rng)[:, order], order, period, still)
        else:
            table = pair.crossed(*(exchange.draw(size, rng) for size in crossing(count + 1)))
        return from_scores(method, pair, choose_cells(table, count, rng), uniform=False)
