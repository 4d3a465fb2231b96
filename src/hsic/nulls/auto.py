"""The null that is used when none is given."""

from dataclasses import dataclass

from hsic.nulls.base import Null
from hsic.nulls.permutation import Permutation
from hsic.runtime.remedies import PERMUTATION, Message


@dataclass(frozen=True, eq=False)
class Auto(Permutation):
    """Look at the rows, and be right for what they are. This is what `null=None` means.

    Unordered rows are shuffled, as by `Permutation`, whose settings this takes. Rows that are copies count once. Where
    the rows may be a time series, "dependent" needs `Shift` to agree.
    """

    trusts_rows = False


def shuffles(null: Null | None, n_resamples: int) -> Permutation:
    """The null of a test that can only shuffle all rows, and has an `n_resamples` of its own."""
    null = Auto() if null is None else null
    if not (isinstance(null, Permutation) and null.free):
        raise ValueError(Message("This test shuffles all rows. Leave the null out, or use ", PERMUTATION, "."))
    return null if n_resamples == Permutation().n_resamples else null.with_resamples(n_resamples)
