"""What a test returns."""

import math
from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, Any

import numpy as np

from hsic.grams.gram import Representation
from hsic.grams.pair import Pair
from hsic.inputs.variables import Sample
from hsic.kernels.base import Kernel
from hsic.kernels.simple import Delta
from hsic.nulls.base import Calibration, resampling_pvalue
from hsic.runtime.arrays import Array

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
class Result:
    """The outcome of a test. `print` it for a plain reading."""

    statistic: float
    """HSIC. For a search such as `Adaptive`, the best pair of scales' HSIC in weighted null standard deviations."""
    pvalue: float
    log_pvalue: float
    """The natural logarithm of the p-value, which can rank findings that are too strong for a float."""
    reject: bool
    """Whether `pvalue` is at most `alpha`."""
    alpha: float
    cka: float
    """The effect size: HSIC scaled to 1 for identical variables. A search gives it at the pair of scales that is best
    under plain shuffling, so it is the same under every null."""
    n: int
    n_dropped: int = 0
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
    notes: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for array in (self.null_distribution, self.weights):
            if array is not None:
                array.flags.writeable = False
        more = out_of_reach(self.pvalue, self.n_resamples, self.alpha)
        object.__setattr__(self, "notes", tuple(dict.fromkeys([*self.notes, *more])))

    @property
    def ranks(self) -> tuple[int | None, ...]:
        """The rank of each variable's factor or table; None for a dense matrix."""
        return tuple(representation.rank for representation in self.approximation)

    @property
    def n_resamples(self) -> int:
        return 0 if self.null_distribution is None else len(self.null_distribution)

    def to_dict(self) -> dict[str, Any]:
        """Every field as plain values, ready for JSON."""
        names = [f.name for f in fields(self) if f.name != "question"] + ["ranks", "n_resamples"]
        return {name: plain(getattr(self, name)) for name in names}

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the null distribution with the observed value."""
        from hsic.plots.result import plot_result

        return plot_result(self, ax)

    def __str__(self) -> str:
        from hsic.inference.wording import describe

        return describe(self)

    def _repr_html_(self) -> str:
        from hsic.inference.wording import describe_html

        return describe_html(self)


def out_of_reach(pvalue: float, resamples: int, alpha: float) -> list[str]:
    """A note if the data beat every resample, and even that is not enough to reject."""
    if not resamples or not alpha < pvalue <= 1 / (resamples + 1):
        return []
    return [
        f"With {resamples:,} resamples no p-value is below {pvalue:.3g}, so none can reach the level {alpha:g}. "
        f"Ask for n_resamples={math.ceil(10 / alpha) - 1} if the rows can be paired in that many ways, or use "
        "Spectral() if they are independent draws."
    ]


def plain(value: Any) -> Any:
    """`value` as lists, dictionaries, text and finite numbers."""
    if hasattr(value, "to_dict"):
        return plain(value.to_dict())
    if hasattr(value, "__dataclass_fields__"):
        return {f.name: plain(getattr(value, f.name)) for f in fields(value)}
    if isinstance(value, dict):
        return {key: plain(each) for key, each in value.items()}
    if isinstance(value, np.ndarray | np.generic):
        return plain(value.tolist())
    if isinstance(value, list | tuple):
        return [plain(each) for each in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def result_of(
    pair: Pair, calibration: Calibration, sample: Sample, alpha: float, *, notes: tuple[str, ...] = (), **more: Any
) -> Result:
    """Report the calibration of `pair`, whose variables are the first two of `sample` unless `names` is given."""
    best, resampled, cka = calibration.best, calibration.resampled, pair.cka()
    statistic, reject = float(calibration.evidence[best]), bool(calibration.pvalue <= alpha)
    if not pair.searching:
        observed = statistic
        statistic = float(pair.hsic()[best])
        if resampled is not None:
            resampled = np.where(resampled == observed, statistic, pair.hsic(resampled)[0])
    x, y, *_ = sample.variables.values()
    return Result(
        statistic=statistic,
        pvalue=calibration.pvalue,
        log_pvalue=calibration.log_pvalue,
        reject=reject,
        alpha=alpha,
        cka=float(cka.ravel()[pair.evidence().argmax()]),
        n=pair.n,
        n_dropped=sample.n_dropped,
        estimator=pair.estimator,
        kernel_x=pair.x.kernels[best[0]],
        kernel_y=pair.y.kernels[best[1]],
        searched=pair.searching,
        scales=_findings(pair, calibration, cka, alpha) if pair.searching and reject else (),
        approximation=(pair.x.representation, pair.y.representation),
        null=calibration.method,
        null_distribution=resampled,
        mc_error=calibration.mc_error,
        at_floor=calibration.at_floor,
        weights=calibration.weights,
        tail_log_pvalue=calibration.tail_log_pvalue,
        notes=(*sample.notes, *_representation_notes(pair, (x.name, y.name)), *calibration.notes, *notes),
        **{"names": (x.name, y.name), **more},
    )


def _findings(pair: Pair, calibration: Calibration, cka: Array, alpha: float) -> tuple[Finding, ...]:
    evidence, resampled = calibration.evidence, calibration.resampled
    top = (-evidence).argsort(axis=None, kind="stable")[:5]
    # An analytic null calibrates the best pair only.
    pvalues = (
        [calibration.pvalue] if resampled is None else resampling_pvalue(evidence.ravel()[top], resampled).tolist()
    )
    return tuple(
        Finding(pair.x.kernels[i], pair.y.kernels[j], float(evidence[i, j]), float(cka[i, j]), pvalue)
        for i, j, pvalue in zip(*np.unravel_index(top, evidence.shape), pvalues, strict=False)
        if pvalue <= alpha
    )


def _representation_notes(pair: Pair, names: tuple[str, str]) -> list[str]:
    notes = []
    for gram, name in zip((pair.x, pair.y), names, strict=True):
        if not gram.trace.any():
            notes.append(f"{name} is constant, so it is independent of everything.")
        elif not gram.u_norm2.any() and not pair.deviation.any():
            advice = " If it holds numbers or dates as text, convert them." if Delta() in gram.kernels else ""
            notes.append(
                f"To its kernel, all pairs of rows of {name} look alike (all values differ, or all but one are equal), "
                f"so no dependence can show.{advice}"
            )
    if approximated := [
        f"{name} ({gram.representation})"
        for gram, name in zip((pair.x, pair.y), names, strict=True)
        if not gram.representation.exact
    ]:
        notes.append(
            f"The statistic uses an approximation for {' and '.join(approximated)}. That can cost power, "
            "but does not add false alarms."
        )
    return notes
