"""The same test at many bandwidths."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from hsic.diagnostics.common import numbers_of
from hsic.diagnostics.sweep import gaussian_family, grid_multiples
from hsic.engine.family import Family
from hsic.engine.report import Report, draw
from hsic.engine.statistic import Doubt, Estimator
from hsic.grams.approximations import ApproximationChoice
from hsic.inference.independence import hsic_of
from hsic.inference.result import out_of_reach
from hsic.inference.run import Trial, run_test
from hsic.inputs.variables import NanPolicy, Sample, as_sample
from hsic.kernels.adaptive import Adaptive
from hsic.kernels.median import median_distance
from hsic.kernels.simple import Linear
from hsic.nulls.base import Null, as_null
from hsic.runtime.arrays import Array
from hsic.runtime.limits import TooLargeError, require_level, require_memory, require_positive
from hsic.runtime.randomness import Seed, split
from hsic.runtime.remedies import Message, Remedy
from hsic.runtime.threads import own_threads

if TYPE_CHECKING:
    from matplotlib.axes import Axes

DIAGONAL = 10.0 ** (np.arange(-12, 13) / 4)
MAX_PAIRS = 2500


@dataclass(frozen=True)
class LinearLimit:
    """The linear kernel's answer, which a Gaussian's approaches as it widens. Its `pvalue` is of that one test."""

    hsic: float
    cka: float
    score: float
    pvalue: float


@dataclass(frozen=True, eq=False, kw_only=True)
class Scan(Report):
    """Magnitude and evidence at each pair of bandwidths: one axis along a diagonal, x's by y's for a grid."""

    pvalue: float
    """For dependence at any of the bandwidths, allowing for the search."""
    log_pvalue: float
    reject: bool
    undecided: bool
    shuffle_pvalue: float | None
    doubt: Doubt | None
    """These three are as in `Result`."""
    alpha: float
    bandwidths_x: Array
    bandwidths_y: Array
    median_x: float
    median_y: float
    hsic: Array
    """Magnitude. Values at different bandwidths are on different scales, so their order means nothing."""
    cka: Array
    scores: Array
    """Evidence: how many null standard deviations HSIC lies above its null mean."""
    pvalues: Array
    """Each allows for the whole search, and the smallest is `pvalue`."""
    threshold: float | None
    """The score above which a p-value is at most `alpha`, where resamples give one."""
    collapsed: Array
    """Where every pairing of the rows gives the same HSIC. There the score is 0 and the p-value 1."""
    exact: Array
    """Where neither Gram matrix was approximated."""
    best: tuple[int, ...]
    """The index of the strongest evidence."""
    linear: LinearLimit
    names: tuple[str, str]
    n: int
    n_dropped: int
    estimator: str
    null: str
    n_resamples: int
    at_floor: bool
    notes: tuple[str, ...]

    @property
    def grid(self) -> bool:
        return self.scores.ndim == 2

    @property
    def best_bandwidths(self) -> tuple[float, float]:
        return float(self.bandwidths_x[self.best[0]]), float(self.bandwidths_y[self.best[-1]])

    @property
    def multiples_x(self) -> Array:
        """The bandwidths of x in medians."""
        return self.bandwidths_x / self.median_x

    @property
    def multiples_y(self) -> Array:
        return self.bandwidths_y / self.median_y

    def plot(self, ax: "Axes | None" = None, *, show: str = "evidence") -> "Axes":
        """Draw the "evidence" or the "magnitude", as a curve or a grid."""
        return draw(self, ax, show)


@own_threads()
def bandwidth_scan(
    x: Any,
    y: Any,
    *,
    grid: bool | None = None,
    multiples: Sequence[float] | Array | None = None,
    bandwidths: Any = None,
    estimator: Estimator = "unbiased",
    approximation: ApproximationChoice = None,
    null: Null | None = None,
    alpha: float = 0.05,
    nan_policy: NanPolicy = "raise",
    rng: Seed = None,
) -> Scan:
    """Test x against y with Gaussian kernels of many bandwidths, all under the same resamples.

    Args:
        x: One value or row of numbers per observation.
        y: The same for the other variable.
        grid: Whether to try every bandwidth of x with every bandwidth of y, or to move the two in step. Left out,
            it is a grid unless you give the bandwidths.
        multiples: The bandwidths, as multiples of each variable's median distance. By default a grid reaches from
            a few rows' spacing to 8, and bandwidths in step are 25 from 1/1000 to 1000.
        bandwidths: The bandwidths in the data's units instead: one list, or a list for x and a list for y.

    The other arguments are those of `independence_test`.
    """
    require_level("alpha", alpha)
    null = as_null(null)
    sample = as_sample({"x": x, "y": y, **null.design()}, nan_policy)
    x, y = sample["x"], sample["y"]
    medians = [median_distance(numbers_of(each, "bandwidth")) for each in (x, y)]
    chosen = multiples is not None or bandwidths is not None
    grid = not chosen if grid is None else grid
    if grid and not chosen:
        steps = grid_multiples(x.width, y.width, approximation, null.job(sample.n))
        xs, ys = steps[0] * medians[0], steps[1] * medians[1]
    else:
        xs, ys = _bandwidths(multiples, bandwidths, medians, grid)
    shape = (len(xs), len(ys)) if grid else (len(xs),)
    _require_room(math.prod(shape), null.job(sample.n).resamples)
    scan_rng, linear_rng, default_rng = split(rng, 3)
    trial = run_test(sample, partial(gaussian_family, xs, ys, grid, approximation, estimator), null, scan_rng)
    family, whole = cast(Family, trial.statistic), trial.calibration
    collapsed = ~family.live | np.isneginf(whole.evidence)
    exact = np.array([all(held.exact for held in each.representations) for each in family.summaries])
    notes = [*_notes(sample, collapsed, exact), *trial.notes, *out_of_reach(whole.pvalue, whole.n_resamples, alpha)]
    if not chosen and whole.plain.pvalue > alpha and null.far_tail:
        default = run_test(trial.sample, hsic_of(Adaptive(), None, estimator), null, default_rng)
        notes += _elsewhere(default.calibration.pvalue, alpha)
    return Scan(
        pvalue=whole.pvalue,
        log_pvalue=whole.log_pvalue,
        reject=bool(whole.pvalue <= alpha),
        undecided=whole.undecided(alpha),
        shuffle_pvalue=None if null.ordered else whole.plain.pvalue,
        doubt=whole.doubt,
        alpha=alpha,
        bandwidths_x=xs,
        bandwidths_y=ys,
        median_x=medians[0],
        median_y=medians[1],
        hsic=np.reshape([each.value for each in family.summaries], shape),
        cka=np.reshape([each.candidate.cka for each in family.summaries], shape),
        scores=np.where(collapsed, 0.0, whole.evidence).reshape(shape),
        pvalues=np.where(collapsed, 1.0, whole.pvalues()).reshape(shape),
        threshold=None if collapsed.all() or whole.undecided(alpha) else whole.threshold(alpha),
        collapsed=collapsed.reshape(shape),
        exact=exact.reshape(shape),
        best=tuple(map(int, np.unravel_index(whole.best, shape))),
        linear=_linear_limit(run_test(trial.sample, hsic_of(Linear(), None, estimator), null, linear_rng)),
        names=(x.name, y.name),
        n=family.n,
        n_dropped=trial.sample.n_dropped,
        estimator=estimator,
        null=whole.method,
        n_resamples=whole.n_resamples,
        at_floor=whole.at_floor,
        notes=(*trial.sample.notes, *notes),
    )


def _bandwidths(multiples: Any, bandwidths: Any, medians: list[float], grid: bool) -> tuple[Array, Array]:
    if bandwidths is None:
        steps = DIAGONAL if multiples is None else _positive("multiples", multiples)
        return steps * medians[0], steps * medians[1]
    if multiples is not None:
        raise ValueError("Pass multiples or bandwidths, not both.")
    given = list(bandwidths) if np.iterable(bandwidths) else [bandwidths]
    lists = given if len(given) == 2 and all(map(np.iterable, given)) else [given, given]
    xs, ys = (_positive("bandwidths", each) for each in lists)
    if not grid and len(xs) != len(ys):
        raise ValueError(
            Message(
                f"x has {len(xs)} bandwidths and y has {len(ys)}. Give as many for each, or pass ",
                Remedy("grid", True),
                ".",
            )
        )
    return xs, ys


def _positive(name: str, values: Any) -> Array:
    if not np.iterable(values) or not len(values := list(values)):
        raise ValueError(f"{name} must be a list of at least one number, not {values!r}.")
    for value in values:
        require_positive(f"Each of {name}", value)
    return np.array(values, dtype=float)


def _require_room(pairs: int, resamples: int) -> None:
    if pairs > MAX_PAIRS:
        raise TooLargeError(f"That is {pairs:,} pairs of bandwidths, and the limit is {MAX_PAIRS:,}. Scan fewer.")
    require_memory(24.0 * pairs * resamples, f"{resamples:,} resamples at {pairs:,} bandwidths", "Use fewer of either.")


def _linear_limit(trial: Trial) -> LinearLimit:
    statistic, found = trial.statistic, trial.calibration
    score = float(statistic.scores.flat[0])
    hsic = float(statistic.value(0, np.asarray(score)))
    if not trial.null.free and found.resampled is not None:
        # As the other scores are, it is measured against this null's own resamples.
        score = (score - found.resampled.mean()) / (found.resampled.std() or math.inf)
    return LinearLimit(hsic, statistic.candidate(0).cka, float(score), found.pvalue)


def _elsewhere(pvalue: float, alpha: float) -> list[str]:
    """A note if the default test, with this p-value, finds what a scan has not."""
    note = (
        f"The default test does find dependence (p = {pvalue:.3g}). It also looks at spreads, ranks and single "
        "columns, whatever their units. Go by that test for a verdict."
    )
    return [note] if pvalue <= alpha else []


def _notes(sample: Sample, collapsed: Array, exact: Array) -> list[str]:
    x, y = sample["x"], sample["y"]
    notes = [f"{each.name} is constant, so it is independent of everything." for each in (x, y) if each.constant]
    if collapsed.any() and not notes:
        notes.append(
            f"At {collapsed.sum()} of the bandwidths (-) every pairing of the rows gives the same HSIC, "
            "which is no evidence."
        )
    if not exact.all():
        notes.append(
            f"At {(~exact).sum()} of the bandwidths (~) a Gram matrix was approximated. That understates HSIC and can "
            "cost power, but does not add false alarms."
        )
    return notes
