"""The user's choices of how a Gram matrix is computed."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

from hsic.runtime.limits import require_choice, require_count, require_positive


@dataclass(frozen=True)
class Exact:
    """Never approximate. `method` forces dense tiles, or a pivoted Cholesky factor; by default cost decides."""

    method: Literal["dense", "cholesky"] | None = None

    def __post_init__(self) -> None:
        require_choice("method", self.method, (None, "dense", "cholesky"))


@dataclass(frozen=True)
class Nystrom:
    """Project on random rows, the landmarks, to get `rank` features.

    `ridge` is added to the diagonal of the landmarks' Gram matrix, relative to the mean of that diagonal.
    """

    rank: int = 100
    ridge: float = 1e-6

    def __post_init__(self) -> None:
        require_count("rank", self.rank)
        require_positive("ridge", self.ridge, or_zero=True)


@dataclass(frozen=True)
class RandomFeatures:
    """`rank` random Fourier features. A kernel that has explicit features gets `rank` random mixtures of those."""

    rank: int = 100

    def __post_init__(self) -> None:
        require_count("rank", self.rank)


@dataclass(frozen=True)
class Binned:
    """Put one numeric column into `bins` bins of equal counts, and two more in each tail."""

    bins: int = 40

    def __post_init__(self) -> None:
        require_count("bins", self.bins, 2)


Approximation: TypeAlias = Exact | Nystrom | RandomFeatures | Binned | None
ApproximationChoice: TypeAlias = Approximation | tuple[Approximation, Approximation]
"""One value for both variables, or a pair: for x, for y. None leaves the choice to the cost model."""


def as_approximation(approximation: object) -> Approximation:
    if approximation is None or isinstance(approximation, Exact | Nystrom | RandomFeatures | Binned):
        return approximation
    raise TypeError(
        f"approximation must be Exact(), Nystrom(), RandomFeatures(), Binned() or None, not {approximation!r}."
    )
