"""What a test returns."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, Any

import numpy as np

from hsic.engine.report import Report, describe, draw, plain
from hsic.engine.search import Calibration
from hsic.engine.statistic import Doubt, Representation, Statistic
from hsic.inference.effects.keeping import relation_of
from hsic.inference.effects.picture import Picture
from hsic.inference.effects.relation import POINTS, Relation, Shape
from hsic.inference.run import Trial
from hsic.kernels.base import Kernel
from hsic.runtime.arrays import Array
from hsic.runtime.remedies import SPECTRAL, Message, Remedy

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True)
class Finding:
    """A pair of scales at which a search saw dependence. `pvalue` allows for the whole search."""

    kernel_x: Kernel
    kernel_y: Kernel
    score: float
    cka: float
    pvalue: float | None


@dataclass(frozen=True, eq=False, kw_only=True)
class Result(Report):
    """The outcome of a test. `print` it for a plain reading."""

    statistic: float
    """HSIC. For a search such as `Adaptive`, the best pair of scales' HSIC in weighted null standard deviations."""
    pvalue: float
    log_pvalue: float
    """The natural logarithm of the p-value, which can rank findings that are too strong for a float."""
    reject: bool
    """Whether `pvalue` is at most `alpha`."""
    undecided: bool = False
    """Whether `shuffle_pvalue` is at most `alpha` while `pvalue` is not. `doubt` says why."""
    shuffle_pvalue: float | None = None
    """The p-value for independent rows, with no doubt allowed for. None under `Shift`."""
    doubt: Doubt | None = None
    """Why `pvalue` is above `shuffle_pvalue`, where it is."""
    alpha: float
    cka: float
    """HSIC scaled to 1 for identical variables. A search gives it at the pair of scales that is best
    under plain shuffling, so it is the same under every null."""
    n: int
    n_dropped: int = 0
    n_copies: int = 0
    """How many rows were left out as exact copies of others."""
    names: tuple[str, ...]
    """The variables, by their column names where they have any."""
    question: str = "{0} and {1}"
    """What is or is not dependent, as a template for `names`."""
    estimator: str
    kernel_x: Kernel
    kernel_y: Kernel
    other_kernels: tuple[Kernel, ...] = ()
    """In a joint test, the kernels of the third and later variables."""
    searched: bool = False
    """Whether `statistic` is a search's best score, not HSIC."""
    scales: tuple[Finding, ...] = ()
    """For a search that rejects, up to five pairs of scales that show the dependence, strongest first."""
    approximation: tuple[Representation, ...]
    """How each variable's Gram matrix was held."""
    null: str
    null_distribution: Array | None = field(default=None, repr=False)
    """The statistic of each resample."""
    mc_error: float | None = None
    """The standard error of `pvalue` that comes from using only some of the resamples."""
    at_floor: bool = False
    """Whether no resample reached the data, so that the true p-value may be far below `pvalue`."""
    weights: Array | None = field(default=None, repr=False)
    """Under `Spectral`, the weights of the chi-squared terms in the limit law of n times HSIC."""
    tail_log_pvalue: float | None = None
    """At the floor, the logarithm of the p-value that `Spectral` estimates, where that was asked for."""
    shift_pvalue: float | None = None
    """The p-value under `Shift`, given when both variables are serially dependent."""
    series_view: str | None = None
    """What `Shift` compared: "levels", "changes", or "levels and changes"."""
    notes: tuple[str, ...] = ()
    relation: Relation = field(repr=False)
    """What is kept of the data, from which the strength, the shape and the picture come when they are asked for."""

    def __post_init__(self) -> None:
        super().__post_init__()
        more = out_of_reach(self.pvalue, self.n_resamples, self.alpha)
        object.__setattr__(self, "notes", tuple(dict.fromkeys([*self.notes, *more])))

    @property
    def strength(self) -> float:
        """From 0 for unrelated variables to 1 where one fixes the other: the best correlation of functions of them."""
        return self.relation.strength[0]

    @property
    def strength_interval(self) -> tuple[float, float]:
        """A 95% interval for `strength`. It starts at 0 where the test cannot tell whether there is any dependence."""
        _, low, high = self.relation.strength
        return 0.0 if self.undecided else low, high

    @property
    def shape(self) -> str:
        """One sentence on what the dependence looks like."""
        return describe(self.relation.shape if self.reject or self.undecided else Shape())

    def picture(self, points: int = POINTS) -> Picture:
        """What `plot` draws, as plain data. Regions are marked only where the test rejects."""
        return self.relation.picture(self.alpha if self.reject else None, points)

    @property
    def ranks(self) -> tuple[int | None, ...]:
        """The rank of each variable's factor or table; None for a dense matrix."""
        return tuple(representation.rank for representation in self.approximation)

    @property
    def n_resamples(self) -> int:
        return 0 if self.null_distribution is None else len(self.null_distribution)

    def to_dict(self) -> dict[str, Any]:
        """Every field as plain values, ready for JSON."""
        names = [f.name for f in fields(self) if f.name not in ("question", "relation")]
        names += ["strength", "strength_interval", "shape", "ranks", "n_resamples"]
        return {name: plain(getattr(self, name)) for name in names}

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the data, with the regions that hold significantly more or fewer rows than independence would."""
        return draw(self, ax)

    def plot_null(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the null distribution with the observed value."""
        return draw(self, ax, null=True)


def out_of_reach(pvalue: float, resamples: int, alpha: float) -> list[str]:
    """A note if the data beat every resample, and even that is not enough to reject."""
    if not resamples or not alpha < pvalue <= 1 / (resamples + 1):
        return []
    problem = f"With {resamples:,} resamples no p-value is below {pvalue:.3g}, so none can reach the level {alpha:g}. "
    more = Message("Ask for ", Remedy("n_resamples", math.ceil(10 / alpha) - 1), " if the rows can be paired in")
    return [Message(problem, more, " that many ways, or use ", SPECTRAL, " if they are independent draws.")]


def result_of(trial: Trial, alpha: float, *, names: Sequence[str] | None = None, **more: Any) -> Result:
    """Report a trial. Left out, `names` are those of its variables; `more` sets other fields."""
    statistic, calibration = trial.statistic, trial.calibration
    names = tuple(names or (variable.name for variable in trial.variables))
    best, reject = statistic.candidate(calibration.best), bool(calibration.pvalue <= alpha)
    value, resampled = calibration.evidence.flat[calibration.best], calibration.resampled
    if not statistic.searching:
        weight = statistic.search_weights.flat[calibration.best]
        own = statistic.scores.flat[calibration.best]
        if resampled is not None:
            resampled = statistic.value(calibration.best, own + (resampled - value) / weight)
        value = statistic.value(calibration.best, np.asarray(own))
    return Result(
        statistic=float(value),
        pvalue=calibration.pvalue,
        log_pvalue=calibration.log_pvalue,
        reject=reject,
        undecided=calibration.undecided(alpha),
        shuffle_pvalue=None if trial.null.ordered else calibration.plain.pvalue,
        doubt=calibration.doubt,
        alpha=alpha,
        cka=statistic.candidate(int(statistic.evidence().argmax())).cka,
        n=statistic.n,
        n_dropped=trial.sample.n_dropped,
        n_copies=trial.sample.n_copies,
        names=names,
        estimator=statistic.estimator,
        kernel_x=best.kernels[0],
        kernel_y=best.kernels[1],
        other_kernels=best.kernels[2:],
        searched=statistic.searching,
        scales=_findings(statistic, calibration, alpha) if statistic.searching and reject else (),
        approximation=statistic.representations,
        null=calibration.method,
        null_distribution=resampled,
        mc_error=calibration.mc_error,
        at_floor=calibration.at_floor,
        weights=calibration.weights,
        tail_log_pvalue=trial.null.tail_estimate(statistic) if calibration.plain.at_floor else None,
        shift_pvalue=trial.series.pvalue if trial.series and not trial.null.ordered else None,
        series_view=trial.series.view if trial.series else "levels" if trial.null.ordered else None,
        notes=(*trial.sample.notes, *statistic.notes(names), *(best.remarks if reject else ()), *trial.notes),
        relation=more.pop("relation", None) or relation_of(trial),
        **more,
    )


def _findings(statistic: Statistic, calibration: Calibration, alpha: float) -> tuple[Finding, ...]:
    evidence, pvalues = calibration.evidence.ravel(), calibration.pvalues().ravel()
    found: dict[tuple[int, ...], Finding] = {}
    for index in np.lexsort((-evidence, pvalues)).tolist():
        if pvalues[index] > alpha or len(found) == 5:
            break
        candidate = statistic.candidate(index)
        if len(candidate.kernels) == 2:
            finding = Finding(
                candidate.kernels[0], candidate.kernels[1], float(evidence[index]), candidate.cka, float(pvalues[index])
            )
            found.setdefault(tuple(map(id, candidate.kernels)), finding)
    return tuple(found.values())
