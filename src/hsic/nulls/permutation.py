"""Exact calibration by pairing the rows in other ways."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from hsic.engine.exchange import Exchange
from hsic.engine.schemes import RestrictedShuffles, Scheme, Shuffles
from hsic.engine.search import Calibration
from hsic.engine.statistic import Statistic
from hsic.inputs.variables import Sample
from hsic.nulls.base import Resampling
from hsic.nulls.spectral import Spectral
from hsic.runtime.remedies import SPECTRAL, Message

_SUMS_ONLY = Message("Sums of features over partitions cannot be shuffled, so the p-value is that of ", SPECTRAL, ".")


@dataclass(frozen=True, eq=False)
class Permutation(Resampling):
    """Shuffle the rows `n_resamples` times, or in every possible way if there are no more ways than that.

    `strata` labels groups that rows are shuffled within. `clusters` labels groups that move whole, such as repeated
    measures of one subject. Each has one label (or one row of labels) per row of the data.

    With `estimate_tail`, a result at the floor also gets the p-value that `Spectral` estimates, if rows shuffle freely.
    """

    strata: Any = field(default=None, repr=False)
    clusters: Any = field(default=None, repr=False)
    estimate_tail: bool = False

    @property
    def method(self) -> str:
        restrictions = {"strata": "within strata", "clusters": "of clusters"}
        return " ".join(["permutation", *(restrictions[role] for role in self.design())])

    def design(self) -> dict[str, Any]:
        return {role: labels for role in ("strata", "clusters") if (labels := getattr(self, role)) is not None}

    def within(self, strata: Any) -> Self:
        return replace(self, strata=strata)

    def usable(self, sample: Sample) -> Sample:
        if self.clusters is None or (rows := Exchange.of(sample).evened()) is None:
            return sample
        return sample.take(
            rows,
            f"Clusters swap only with clusters of their own size, and too few sizes matched. {sample.n - len(rows)} "
            "rows were left out from the ends of the longer clusters, which keeps the test exact.",
        )

    def scheme(self, n: int, sample: Sample) -> Scheme:
        if self.free:
            return Shuffles(n)
        exchange = Exchange.of(sample)
        if exchange.count(1) == 1:
            raise ValueError(
                "No shuffle is possible: "
                + ("every stratum has a single row." if self.clusters is None else "no two clusters share a stratum.")
            )
        return RestrictedShuffles(exchange, self.method)

    def calibrate(self, statistic: Statistic, sample: Sample, rng: np.random.Generator) -> Calibration:
        if not statistic.has_rows:
            found = Spectral().calibrate(statistic)
            return replace(found, notes=found.notes or (_SUMS_ONLY,))
        return super().calibrate(statistic, sample, rng)

    def tail_estimate(self, statistic: Statistic) -> float | None:
        return Spectral().calibrate(statistic).log_pvalue if self.estimate_tail and self.free else None
