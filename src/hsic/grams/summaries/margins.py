"""One partitioned column as bins or labels, and two of them as a table of counts."""

from dataclasses import dataclass, replace

import numpy as np

from hsic.engine.statistic import Estimator, Representation
from hsic.grams.approximations import Binned
from hsic.grams.factor import Factor
from hsic.grams.factorise import levels_factor
from hsic.grams.summaries.survey import Survey
from hsic.grams.summaries.tallies import Tally
from hsic.grams.table_pair import TablePair, count_table
from hsic.inputs.columns import Block
from hsic.inputs.levels import Bins, Levels, Quantiles
from hsic.inputs.variables import Variable
from hsic.kernels.base import Kernel
from hsic.runtime.arrays import Array
from hsic.runtime.threads import parallel

_STAND_INS = 2000


@dataclass(frozen=True)
class Margin:
    """The levels of a column: quantile `bins` for numbers that vary, and otherwise the distinct `values` in use."""

    counts: Array
    bins: Bins | None = None
    values: Array | None = None
    quantiles: Quantiles | None = None
    """None for labels."""

    @classmethod
    def of(cls, tally: Tally, place: int, quantiles: Quantiles | None) -> tuple["Margin", Array]:
        """The margin of the tally's column at `place`, and the level of each of the tally's rows."""
        values = tally.rows[place]
        if quantiles is None or quantiles.values[0] == quantiles.values[-1]:
            margin = cls(np.zeros(0), None, np.unique(values), quantiles)
        else:
            margin = cls(np.zeros(0), quantiles.bins, None, quantiles)
        codes = margin.codes(values)
        counts = np.bincount(codes, tally.rows[-1], len(margin.bins or ())).astype(np.int64)
        return replace(margin, counts=counts), codes

    def codes(self, column: Array) -> Array:
        return self.bins.codes(column) if self.bins else np.searchsorted(np.asarray(self.values), column)

    def stand_ins(self) -> Array:
        """A few values with about the column's distribution, by interpolation between its quantiles."""
        assert self.quantiles is not None
        ranks = self.quantiles.ranks
        spread = np.interp(np.linspace(0, ranks[-1], _STAND_INS), ranks, self.quantiles.values / 2)
        return 2 * spread

    def factor(self, kernel: Kernel, role: str) -> Factor:
        """The factor that the whole column would get in memory, but for a bandwidth that is fitted to `stand_ins`."""
        if self.bins:
            fitted = kernel.fitted(Variable((Block(self.stand_ins()[:, None]),), role))
            return levels_factor(fitted, self.bins.levels(self.counts))
        assert self.values is not None
        kernel = kernel.for_labels()
        if not kernel.takes_labels:
            Variable((Block(self.values[:, None], categorical=self.quantiles is None),), role).numbers(kernel)
        factor = levels_factor(kernel, Levels(self.values, self.counts))
        factor.representation = Representation("table", len(self.values))
        return factor


def margins_of(survey: Survey, bins: dict[int, int]) -> dict[int, Margin]:
    """Of each column in `bins`, which gives its number of bins. Takes one pass."""
    tallies, quantiles = survey.tally([(i,) for i in bins], bins)
    return {i: Margin.of(tally, 0, quantiles.get(i))[0] for i, tally in zip(bins, tallies, strict=True)}


def table_pair(
    survey: Survey, kernels: list[Kernel], binnings: list[Binned], estimator: Estimator, columns: list[int]
) -> TablePair:
    """Two columns in one more pass, which finds their exact bins and counts their table together."""
    bins = {i: binning.bins for i, binning in zip(columns, binnings, strict=True)}
    (tally,), quantiles = survey.tally([tuple(columns)], bins)
    sides = [(k, quantiles.get(i)) for k, i in enumerate(columns)]
    seconds = len(tally.rows[0]) * 5e-8
    (x, x_codes), (y, y_codes) = parallel(lambda side: Margin.of(tally, *side), sides, seconds=seconds, step="Counting")
    table = count_table(x_codes, y_codes, (len(x.counts), len(y.counts)), tally.rows[-1])
    return TablePair(x.factor(kernels[0], "x"), y.factor(kernels[1], "y"), estimator, table)
