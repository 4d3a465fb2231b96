"""One `rng` argument, split by purpose."""

from typing import TypeAlias

import numpy as np

Seed: TypeAlias = int | np.random.Generator | np.random.SeedSequence | None


def split(rng: Seed, count: int) -> list[np.random.Generator]:
    """Independent generators, none of which repeats the stream that may have made the user's data."""
    try:
        parent = np.random.default_rng(rng)
    except (TypeError, ValueError) as error:
        raise type(error)(f"rng must be a non-negative integer, a NumPy Generator or None, not {rng!r}.") from None
    return [np.random.default_rng(seed) for seed in parent.integers(2**63, size=count).tolist()]
