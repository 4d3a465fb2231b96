"""Exact p-values for chosen pairs, from the same nulls that a single test uses."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from hsic.engine.exchange import Exchange
from hsic.engine.search import Calibration
from hsic.engine.statistic import Representation
from hsic.grams.choose import Side, join
from hsic.grams.factor import Factor
from hsic.grams.neighbour_pair import with_neighbours
from hsic.inference.screening.columns import MISSING, BinnedColumn
from hsic.inference.screening.corrections import adjust, max_t
from hsic.inference.screening.overlaps import on_shared_rows
from hsic.inputs.columns import Block
from hsic.inputs.variables import Sample, Variable, as_variable
from hsic.nulls.base import Null
from hsic.nulls.permutation import Permutation
from hsic.runtime.arrays import Array, spans
from hsic.runtime.limits import TooLargeError, require_memory
from hsic.runtime.remedies import HOLM, Message
from hsic.runtime.threads import parallel

# Budgets are in estimated seconds, not measured ones, so that results do not depend on the machine.
_CHECK_SECONDS = 2.0
_DEEPEN_SECONDS = 60.0
_MOST_SECONDS = 4 * 3600.0
_FEW_HITS = 5
"""With fewer resamples than this at or above the data, a p-value is mostly noise."""


@dataclass(frozen=True)
class Resampler:
    """`codes` has each column's level in each row, and `design` each row's stratum and cluster.

    The `narrow` pairs of positions are binned again from `blocks`.
    """

    columns: Sequence[BinnedColumn]
    codes: Array
    design: Sample
    seed: int
    blocks: Sequence[Block]
    narrow: Collection[frozenset[int]]

    def sides(self, record: np.void) -> tuple[list[BinnedColumn], Array]:
        """The two columns of a PAIR record, and their levels."""
        pair = [int(record["x"]), int(record["y"])]
        columns, codes = [self.columns[i] for i in pair], self.codes[pair]
        if frozenset(pair) in self.narrow:
            return on_shared_rows(columns, [self.blocks[i] for i in pair], codes)
        return columns, codes

    def calibrate(self, record: np.void, null: Null, *, shared: bool = False) -> Calibration | None:
        """Test one PAIR record and update it. With `shared`, pairs on the same rows get the same resamples."""
        columns, (x, y) = self.sides(record)
        rows = np.flatnonzero((x != MISSING) & (y != MISSING))
        variables = [Variable((self.blocks[record[side]],)) for side in "xy"]
        if null.free:
            # In a fixed order, so that a sorted table gives the same p-value as a shuffled one.
            rows = rows[np.lexsort([each.values[rows, 0] for each in variables])]
        record["log_pvalue"] = 0
        # Exactly 0 where too few rows are shared, or where one side does not vary in them.
        if record["cka"] == 0:
            return None
        groups = {role: self.design[role].take(rows) for role in null.design() if role in self.design.variables}
        sample = null.usable(Sample({"rows": as_variable(rows), **groups}))
        if groups and Exchange.of(sample).count(1) == 1:
            return None
        rows = next(sample["rows"].numeric_columns())
        sides = (Side(None, _factor(column, codes[rows])) for column, codes in zip(columns, (x, y), strict=True))
        smooth = join(next(sides), next(sides), "unbiased", null.job(len(rows)))
        pair = with_neighbours(smooth, *(each.take(rows) for each in variables))
        own = [] if shared else [int(record["x"]), int(record["y"])]
        found = null.calibrate(pair, sample, np.random.default_rng([self.seed, int(null.n_resamples), *own]))
        record["n"], record["log_pvalue"] = len(rows), found.log_pvalue
        record["score"] = found.evidence.max()
        return found

    def _run(self, pairs: Array, chosen: Array, nulls: Sequence[Null]) -> None:
        def work(part: slice) -> None:
            for i, null in zip(chosen[part], nulls[part], strict=True):
                self.calibrate(pairs[i], null)

        parallel(work, spans(len(chosen), 8), seconds=1e-3 * len(chosen), step="Resampling")

    def check(self, pairs: Array) -> int:
        """Replace analytic p-values by permutation ones, the smallest first, as far as a small budget goes.

        Returns how many were replaced.
        """
        analytic = np.exp(pairs["log_pvalue"])
        chosen = np.flatnonzero((analytic > 3e-4) & (pairs["cka"] != 0))
        chosen = chosen[analytic[chosen].argsort(kind="stable")]
        counts = np.ceil(0.02 / analytic[chosen]).clip(1, 20).astype(int) * 1000 - 1
        affordable = int(_seconds(pairs["n"][chosen], counts).cumsum().searchsorted(_CHECK_SECONDS))
        if affordable < len(chosen) and analytic[chosen[affordable]] < 0.005:
            return 0
        if affordable < len(chosen):
            # Among this many pairs, only the smallest p-values can survive a correction.
            affordable = min(affordable, int(analytic[chosen].searchsorted(0.005)))
        chosen, counts = chosen[:affordable], counts[:affordable]
        exact = pairs[chosen]
        self._run(exact, np.arange(len(chosen)), [Permutation(count) for count in counts.tolist()])
        resolved = np.log((_FEW_HITS + 0.5) / (counts + 1))
        kept = np.minimum(pairs["log_pvalue"][chosen], resolved)
        pairs["log_pvalue"][chosen] = np.where(exact["log_pvalue"] > resolved, exact["log_pvalue"], kept)
        return int(np.count_nonzero(exact["log_pvalue"] > resolved))

    def test(self, pairs: Array, null: Null, correction: str, alpha: float) -> float:
        """Test every pair under `null`, with more shuffles where it is clear that they matter.

        Returns the smallest p-value that the resamples allowed.
        """
        chosen, count = np.arange(len(pairs)), int(null.n_resamples)
        if not null.ordered and len(pairs) > 200 and count > 500:
            _require_time(pairs, 99)
            self._run(pairs, chosen, [null.with_resamples(99)] * len(chosen))
            chosen = np.flatnonzero(pairs["log_pvalue"] < np.log(0.155))
        _require_time(pairs[chosen], count)
        self._run(pairs, chosen, [null] * len(chosen))
        if null.ordered:
            return 1 / min(int(pairs["n"].max(initial=1)), 2 * count)
        while count + 1 < _FEW_HITS * len(pairs) / alpha and count < 10**6:
            order = pairs["log_pvalue"].argsort()
            pvalues = np.exp(pairs["log_pvalue"][order])
            unresolved = pvalues < (_FEW_HITS + 0.5) / (count + 1)
            chosen, more = order[unresolved], 10 * count + 9
            settled = (adjust(pvalues, correction)[unresolved] <= alpha).all()
            if settled or _seconds(pairs["n"][chosen], more).sum() > _DEEPEN_SECONDS:
                break
            self._run(pairs, chosen, [null.with_resamples(count := more)] * len(chosen))
        return 1 / (count + 1)

    def max_t(self, pairs: Array, null: Null) -> Array:
        """Test every pair with the same resamples, and return the step-down adjusted p-values."""
        strata = as_variable(np.zeros(self.codes.shape[1]))
        if null.free and (restricted := null.within(strata)):
            # One stratum makes every pair shuffle its rows in the same way.
            return replace(self, design=Sample({"strata": strata})).max_t(pairs, restricted)
        count, rows = null.n_resamples, self.codes.shape[1]
        width = min(rows - 1, 2 * count) if null.ordered else count
        _require_time(pairs, count)
        require_memory(4.0 * len(pairs) * width, f"max-T over {len(pairs):,} pairs", Message("Use ", HOLM, "."))
        resampled, sizes = np.full((len(pairs), width), -np.inf, np.float32), np.zeros(len(pairs), int)

        def work(part: slice) -> None:
            for i in range(part.start, part.stop):
                found = self.calibrate(pairs[i], null, shared=True)
                if found is not None and found.resampled is not None and found.resampled.any():
                    resampled[i], sizes[i] = np.resize(found.resampled, width), len(found.resampled)

        parallel(work, spans(len(pairs), 8), seconds=1e-3 * len(pairs), step="Resampling")
        adjusted = max_t(np.where(sizes > 0, pairs["score"], -1e30), resampled[:, : min(sizes.max(initial=1), width)])
        return np.maximum(adjusted, np.exp(pairs["log_pvalue"]))


def _factor(column: BinnedColumn, codes: Array) -> Factor:
    counts = np.bincount(codes, minlength=len(column))
    used, features = counts > 0, column.features
    kernel_set = replace(column.kernel_set, counts=counts[used], codes=(used.cumsum() - 1)[codes])
    return Factor(
        kernel_set, features.values[used], features.weights, Representation("features", features.values.shape[1])
    )


def _seconds(rows: Array, resamples: Array | int) -> Array:
    return np.asarray(1e-3 + rows * 2e-6 + resamples * (1e-6 + np.minimum(rows, 500) * 1e-8))


def _require_time(pairs: Array, resamples: int) -> None:
    if (seconds := _seconds(pairs["n"], resamples).sum()) > _MOST_SECONDS:
        raise TooLargeError(
            f"Resampling {len(pairs):,} pairs {resamples:,} times would take about {seconds / 3600:,.0f} hours; the "
            f"limit is {_MOST_SECONDS / 3600:.0f}. Choose a target or fewer columns, or leave the null out and use "
            + Message(HOLM, " in place of max-T.")
        )
