"""One `rng` argument, split by purpose."""

from typing import TypeAlias

import numpy as np

from hsic.runtime.remedies import Message, Remedy

Seed: TypeAlias = int | np.random.Generator | np.random.SeedSequence | None


def split(rng: Seed, count: int) -> list[np.random.Generator]:
    """Independent generators, none of which repeats the stream that may have made the user's data."""
    try:
        parent = np.random.default_rng(rng)
    except (TypeError, ValueError) as error:
        rule = (
            f" must be {'0 or more' if isinstance(rng, int) else 'an integer, a NumPy Generator or None'}, not {rng!r}."
        )
        raise type(error)(Message(Remedy("rng"), rule)) from None
    return [np.random.default_rng(seed) for seed in parent.integers(2**63, size=count).tolist()]
