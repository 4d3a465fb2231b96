"""The flags for kernels, approximations and nulls, and the library values that they stand for."""

from dataclasses import dataclass, fields
from typing import Annotated, Any, Literal, TypeAlias

from cyclopts import Group, Parameter

import hsic
from hsic.nulls.base import Null

KernelName: TypeAlias = Literal[
    "adaptive", "gaussian", "laplace", "matern", "linear", "polynomial", "distance", "delta"
]
Columns: TypeAlias = Annotated[list[str], Parameter(negative="", show_default=False)]
Names: TypeAlias = Annotated[tuple[str, ...], Parameter(negative="", show_default=False)]
Switch: TypeAlias = Annotated[bool, Parameter(negative="", show_default=False)]

_APPROXIMATIONS = {
    "exact": hsic.Exact,
    "nystrom": hsic.Nystrom,
    "random-features": hsic.RandomFeatures,
    "binned": hsic.Binned,
}


def _build(kinds: list[Any], settings: list[dict[str, Any]]) -> list[Any]:
    """One value of each kind, with those of its settings that it has. A setting that none takes is an error."""
    taken = [{field.name for field in fields(kind)} if kind else set() for kind in kinds]
    given = [{name: value for name, value in each.items() if value is not None} for each in settings]
    for name in set().union(*given):
        if not any(name in each and name in names for each, names in zip(given, taken, strict=True)):
            chosen = " or ".join(
                dict.fromkeys(kind.__name__ if kind else "the automatic approximation" for kind in kinds)
            )
            raise ValueError(f"--{name.replace('_', '-')} does not apply to {chosen}.")
    return [
        kind and kind(**{name: value for name, value in each.items() if name in names})
        for kind, each, names in zip(kinds, given, taken, strict=True)
    ]


def _first(*values: Any) -> Any:
    return next((value for value in values if value is not None), None)


@Parameter(name="*", group=Group("What is measured"), negative="", show_default=False)
@dataclass(frozen=True, kw_only=True)
class KernelFlags:
    """
    Parameters
    ----------
    kernel
        The kernel of every variable. The default is adaptive (linear for cka), or gaussian with a bandwidth.
    kernel_x
        The kernel of x alone.
    kernel_y
        The kernel of y alone.
    bandwidth
        The bandwidth of every variable, in its own units. The default is its median pair distance.
    bandwidth_x
        The bandwidth of x alone.
    bandwidth_y
        The bandwidth of y alone.
    degree
        The degree of the polynomial kernel.
    nu
        The smoothness of the matern kernel: 0.5, 1.5 or 2.5.
    estimator
        The estimator of HSIC. The default is unbiased.
    """

    kernel: KernelName | None = None
    kernel_x: KernelName | None = None
    kernel_y: KernelName | None = None
    bandwidth: float | None = None
    bandwidth_x: float | None = None
    bandwidth_y: float | None = None
    degree: int | None = None
    nu: float | None = None
    estimator: Literal["unbiased", "biased"] = "unbiased"

    def kernels(self, count: int = 2, default: str = "adaptive") -> tuple[hsic.Kernel, ...]:
        """A kernel for x, for y and for each further variable."""
        own = [(self.kernel_x, self.bandwidth_x), (self.kernel_y, self.bandwidth_y), *[(None, None)] * (count - 2)]
        if any(bandwidth is not None for bandwidth in (self.bandwidth, self.bandwidth_x, self.bandwidth_y)):
            default = "gaussian"
        kinds = [getattr(hsic, (name or self.kernel or default).capitalize()) for name, _ in own]
        shared = {"degree": self.degree, "nu": self.nu}
        return tuple(_build(kinds, [{"bandwidth": _first(width, self.bandwidth), **shared} for _, width in own]))


@Parameter(name="*", group=Group("How it is computed"), negative="", show_default=False)
@dataclass(frozen=True, kw_only=True)
class ApproximationFlags:
    """
    Parameters
    ----------
    approximation
        Chosen by cost when left out.
    rank
        The rank of nystrom or random-features.
    rank_x
        The rank for x alone.
    rank_y
        The rank for y alone.
    ridge
        The ridge of nystrom.
    bins
        The number of bins of binned.
    """

    approximation: Literal["exact", "nystrom", "random-features", "binned"] | None = None
    rank: int | None = None
    rank_x: int | None = None
    rank_y: int | None = None
    ridge: float | None = None
    bins: int | None = None

    def approximations(self, count: int = 2) -> tuple[Any, ...]:
        ranks = [self.rank_x, self.rank_y, *[None] * (count - 2)]
        settings = [{"rank": _first(rank, self.rank), "ridge": self.ridge, "bins": self.bins} for rank in ranks]
        return tuple(_build([_APPROXIMATIONS.get(self.approximation or "")] * count, settings))


@Parameter(name="*", group=Group("How it is calibrated"), negative="", show_default=False)
@dataclass(frozen=True, kw_only=True)
class NullFlags:
    """
    Parameters
    ----------
    null
        The default, auto, allows for time series and copied rows. Use permutation if the rows are independent draws,
        shift if they are a time series, and spectral for very small p-values.
    n_resamples
        The number of shuffles or shifts. The default is 999.
    strata
        A column of groups that rows are shuffled within. Repeat for more.
    clusters
        A column of groups that move whole, such as the subject of repeated measures.
    """

    null: Literal["auto", "permutation", "shift", "spectral", "gamma"] | None = None
    n_resamples: Annotated[int | None, Parameter(alias="--permutations")] = None
    strata: tuple[str, ...] = ()
    clusters: tuple[str, ...] = ()

    @property
    def columns(self) -> list[str]:
        """The columns that must be read for this null."""
        return [*self.strata, *self.clusters]

    def chosen(self, table: Any) -> Null | None:
        """The null that the flags ask for, or None if none of them was given."""
        if self == NullFlags():
            return None
        groups = {role: table.select(names) for role in ("strata", "clusters") if (names := getattr(self, role))}
        if groups and self.null not in (None, "auto", "permutation"):
            raise ValueError(
                f"--{next(iter(groups))} restricts which rows are shuffled, and --null {self.null} does not shuffle "
                "rows, so it cannot respect the groups. Leave one of them out."
            )
        kind = getattr(hsic, (self.null or "auto").capitalize())
        return _build([kind], [{"n_resamples": self.n_resamples, **groups}])[0]
