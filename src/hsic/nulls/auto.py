"""The null that is used when none is given."""

from dataclasses import dataclass

from hsic.nulls.permutation import Permutation


@dataclass(frozen=True, eq=False)
class Auto(Permutation):
    """Look at the rows, and be right for what they are. This is what `null=None` means.

    Unordered rows are shuffled, as by `Permutation`, whose settings this takes. Rows that are copies count once. Where
    the rows may be a time series, "dependent" needs `Shift` to agree.
    """

    trusts_rows = False
