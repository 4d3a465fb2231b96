"""The choice between gathering partitioned variables, counting their table, and summing their features."""

import math
from collections.abc import Iterable, Sequence
from functools import partial

import numpy as np

from hsic.engine import planner
from hsic.engine.statistic import Estimator, PairStatistic
from hsic.grams.approximations import Approximation, ApproximationChoice, Binned, Exact, as_approximation
from hsic.grams.factorise import not_one_column
from hsic.grams.neighbour_pair import searches_neighbours, with_neighbours
from hsic.grams.pair import GramPair
from hsic.grams.summaries.feature_maps import FeatureMap, fixed_map, level_map, search_map
from hsic.grams.summaries.margins import margins_of, table_pair
from hsic.grams.summaries.products import SummedPair, cross_products
from hsic.grams.summaries.samples import RowSample
from hsic.grams.summaries.survey import Each, FloatColumns, Survey
from hsic.inputs.partitions.source import Batch, first_rows
from hsic.inputs.partitions.variables import Partitioned, too_many_rows
from hsic.inputs.variables import MIN_ROWS, NanPolicy, Sample, Variable, as_sample, dropped_note, missing_error
from hsic.kernels.base import Kernel
from hsic.kernels.custom import KernelChoice, as_kernel, one_each
from hsic.runtime.arrays import Array
from hsic.runtime.limits import TooLargeError, require_choice, require_memory
from hsic.runtime.randomness import Seed, split
from hsic.runtime.remedies import ADAPTIVE, EXACT, GAUSSIAN, LINEAR, Message

_SAMPLE_ROWS = 2000
_MOST_LABELS = 1000


class PartitionPlan:
    """How x and y of `data` are to be summarised. `obstacle` is a reason why the caller needs the rows themselves."""

    def __init__(
        self, data: Partitioned, kernel: KernelChoice, approximation: ApproximationChoice, obstacle: str | None = None
    ) -> None:
        self.data = data
        self.kernels = [as_kernel(each) for each in one_each(kernel, "kernel")]
        self.approximations = [as_approximation(each) for each in one_each(approximation, "approximation")]
        sides = list(zip("xy", self.kernels, self.approximations, strict=True))
        self.by_levels = [_by_levels(role, len(data.roles[role]), *choices) for role, *choices in sides]  # type: ignore[arg-type]
        self.obstacle = obstacle or _obstacle(*sides[0][1:]) or _obstacle(*sides[1][1:])
        self._choices = kernel, approximation
        self.pilot: Sequence[Batch] = ()
        self.spread_rows: Sample | None = None
        """Once features have been summed: rows from all parts, chosen by their values, if hardly any recur."""
        self.some_rows: Sequence[Variable] = ()
        """Likewise, x and y in a larger random sample, from which a result finds its strength."""
        self._head: Sequence[Batch] = ()

    @property
    def most_rows(self) -> int:
        """Up to this many rows are gathered."""
        width = len(self.data.wheres)
        if self.obstacle:
            return planner.WHOLE_CELLS // width
        if all(self.by_levels) and all(kernel.searches for kernel in self.kernels):
            return planner.TABLE_ROWS
        # With more columns than rows, the rows are smaller than their cross-products.
        return max(
            min(planner.FEATURE_ROWS, planner.FEATURE_CELLS // width), min(width, 4 * planner.WHOLE_CELLS // width)
        )

    def gather(self, nan_policy: NanPolicy) -> Sample | None:
        """All the rows, if they are few enough. Otherwise some become the `pilot`."""
        require_choice("nan_policy", nan_policy, ("raise", "omit"))
        self.pilot, whole = self.data.source.head(self.most_rows)
        if whole:
            return as_sample(self.data.gather(self.pilot), nan_policy)
        if self.obstacle:
            raise too_many_rows(self.most_rows, self.obstacle)
        self._head = self.pilot if all(self.by_levels) else ()
        self.pilot = first_rows(self.pilot)
        return None

    def reading(self) -> FloatColumns:
        return _few_labels(FloatColumns.of(self.pilot, self.data.wheres))

    def first_rows(self) -> Sample:
        """The complete rows of the pilot."""
        reading = self.reading()
        return self._sample(reading.complete(self.pilot), reading)

    def _sample(self, columns: Iterable[Array], reading: FloatColumns) -> Sample:
        named = zip(reading.codings, reading.positions, columns, strict=True)
        return Sample(self.data.variables([coding.block(each, self.data.source.names[i]) for coding, i, each in named]))

    def described(self, survey: Survey, nan_policy: NanPolicy) -> Sample:
        """Apply `nan_policy`. The sample has the rows if few are left, and otherwise only names and notes."""
        for coding, gaps in zip(_few_labels(survey.reading).codings, survey.gaps, strict=True):
            if gaps.count and nan_policy == "raise":
                raise missing_error(coding.where, gaps.count, gaps.first, gaps.infinite)
        dropped = survey.gaps[0].rows - survey.n
        variables = self._sample(np.zeros((len(survey.gaps), 0)), survey.reading).variables
        notes = (dropped_note(dropped, any(gaps.infinite for gaps in survey.gaps)),) if dropped else ()
        if survey.n <= self.most_rows:
            rows = np.concatenate(survey.summarise(_rows, "Reading") or [np.zeros((0, len(survey.gaps)))])
            variables = dict(as_sample(self._sample(rows.T, survey.reading).variables).variables)
        return Sample(variables, dropped, notes)

    def pair(self, estimator: Estimator, nan_policy: NanPolicy, rng: Seed) -> tuple[Sample, GramPair | None]:
        """The sample with its rows and no pair, or the pair from passes over the rows and a sample without them."""
        require_choice("estimator", estimator, ("unbiased", "biased"))
        if (sample := self.gather(nan_policy)) is not None:
            return sample, None
        survey = Survey.with_histograms(self.data.source, self.reading(), self.pilot)
        if (sample := self.described(survey, nan_policy)).n:
            return sample, None
        places = [self.data.places(role) for role in "xy"]
        binnings = [each if isinstance(each, Binned) else Binned() for each in self.approximations]
        if all(self.by_levels) and (places[0] != places[1] or binnings[0] == binnings[1]):
            return sample, table_pair(survey, self.kernels, binnings, estimator, [places[0][0], places[1][0]])
        maps = self._maps(survey, places, binnings, rng)
        width = sum(sum(each.weights.shape) for each in maps)
        require_memory(100.0 * width**2, f"The cross-products of {width:,} features", "Choose a smaller rank.")
        return sample, SummedPair(maps, survey.summarise(partial(cross_products, maps, places), "Summing"), estimator)

    def statistic(self, pair: GramPair) -> PairStatistic:
        """All the candidates of `pair`'s kernels. A table holds no neighbours, so those are of the rows read first."""
        if not (pair.draws_tables and searches_neighbours(*self._choices)):
            return pair
        reading = FloatColumns.of(self._head, self.data.wheres)
        some = self._sample(reading.complete(self._head), reading)
        return with_neighbours(pair, some["x"], some["y"]) if some.n >= MIN_ROWS else pair

    def _maps(self, survey: Survey, places: list[list[int]], binnings: list[Binned], rng: Seed) -> list[FeatureMap]:
        bins = {
            i: binning.bins
            for own, binning, levels, kernel in zip(places, binnings, self.by_levels, self.kernels, strict=True)
            for i in own
            if levels or kernel.searches
        }
        margins = margins_of(survey, bins) if bins else {}
        sizes = [max(_SAMPLE_ROWS, getattr(each, "rank", 0) + 1) for each in self.approximations]
        every = list(range(len(survey.gaps)))
        share = planner.kept_rows(len(every)) / survey.n
        *samples, joint, some = survey.summarise(
            partial(_samples, [*sizes, planner.DENSE_TEST_ROWS], [*places, every], share), "Sampling"
        )
        self.some_rows = list(self._sample(np.concatenate(some).T, survey.reading).variables.values())
        # Where rows recur, the distinct ones are no fair sample: which occur at all depends on x and y together.
        if joint.counts.mean() < 1.01:
            self.spread_rows = self._sample(joint.rows.T, survey.reading)
        maps = []
        for side, (role, own, generator) in enumerate(zip("xy", places, split(rng, 2), strict=True)):
            kernel, approximation, sample = self.kernels[side], self.approximations[side], samples[side]
            if kernel.pointwise and not self.by_levels[side]:
                maps.append(
                    fixed_map(kernel, approximation, sample, [survey.labels(i) > 0 for i in own], role, generator)
                )
                continue
            # As in memory, a constant column changes nothing.
            varying = [k for k, i in enumerate(own) if len(margins[i].counts) > 1] or [0]
            if len(varying) == 1:
                places[side] = [own[varying[0]]]
                maps.append(level_map(kernel, margins[own[varying[0]]], role))
            else:
                maps.append(search_map([margins[i] for i in own], approximation, sample, survey.n, generator))
        return maps


def _few_labels(reading: FloatColumns) -> FloatColumns:
    for coding in reading.codings:
        if coding.crowded or len(coding.labels) > _MOST_LABELS:
            raise TooLargeError(
                f"{coding.where} has more than {_MOST_LABELS:,} different labels, the limit for data that are read in "
                "parts. Merge the rare ones, or convert the column if it holds numbers as text."
            )
    return reading


def _by_levels(role: str, width: int, kernel: Kernel, approximation: Approximation) -> bool:
    if isinstance(approximation, Binned) and width > 1:
        raise not_one_column(role)
    # The linear kernel has exact features, and bins would misplace its outliers.
    return width == 1 and (isinstance(approximation, Binned) or not (approximation or kernel.linear))


def _obstacle(kernel: Kernel, approximation: Approximation) -> str | None:
    if not kernel.takes_rows:
        return f"{kernel!r} needs the whole matrix. Pass the variables and a kernel."
    if not (kernel.pointwise or kernel.searches):
        return Message(f"{kernel!r} is defined by all the rows. Use ", ADAPTIVE, " or a kernel such as ", GAUSSIAN, ".")
    if isinstance(approximation, Exact) and not kernel.linear:
        return Message(EXACT, " needs all the rows at once, except with ", LINEAR, ". Leave the approximation out.")
    return None


def _rows(columns: list[Array]) -> list[Array]:
    return [np.column_stack(columns)]


def _samples(sizes: Sequence[int], places: Sequence[Sequence[int]], share: float, columns: list[Array]) -> Each:
    """Distinct rows of the columns at each of `places`, and then a random `share` of all the rows."""
    n = len(columns[0])
    rows = np.random.default_rng(n).choice(n, min(math.ceil(share * n), n), replace=False)
    distinct = [RowSample.of(size, [columns[i] for i in own]) for size, own in zip(sizes, places, strict=True)]
    return Each((*distinct, _rows([column[rows] for column in columns])))
