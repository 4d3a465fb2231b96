"""First-order and total indices by the HSIC-ANOVA decomposition (da Veiga 2021).

Give each of the independent inputs a kernel 1 + k, where k has mean 0 in either argument, and give all inputs together
the product of these. HSIC of that product with the output is then a sum over the subsets of the inputs. The first-order
index is HSIC(input) / HSIC(all), and the total index is 1 - HSIC(all but the input) / HSIC(all).

A number has the Sobolev kernel of order 1 on its ranks, k(u, v) = 1/3 + (u**2 + v**2) / 2 - max(u, v).
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hsic.engine import planner
from hsic.grams.gram import row_effects
from hsic.inputs.columns import Block
from hsic.inputs.levels import Levels, levels_of
from hsic.runtime.arrays import Array, spans
from hsic.runtime.threads import parallel

_TILE = 2**15
_LEAST_BLOCK = 256
_NORMAL_95 = 1.96
_CLEAR_CORRELATION = 0.15


@dataclass(frozen=True)
class _Input:
    """The kernel 1 + k is effects[a] + effects[b], less the larger of two ranks, or less a third if labels differ."""

    places: Array
    effects: Array
    categorical: bool

    @classmethod
    def of(cls, block: Block) -> "_Input":
        levels: Levels = levels_of(block.values[:, 0])
        shares = levels.counts / len(block.values)
        if block.categorical:
            # A third gives two equally common labels about the variance of a number.
            places, means = np.arange(len(shares)), (1 - shares) / 3
        else:
            places = shares.cumsum() - shares / 2
            moments = (shares * places).cumsum()
            means = places * shares.cumsum() + moments[-1] - moments
        # Centring by the sample's own means gives the Sobolev kernel, and holds for ties too.
        effects = means - shares @ means / 2 + 1 / 2
        return cls(places.astype(np.float32)[levels.codes], effects.astype(np.float32)[levels.codes], block.categorical)

    def take(self, rows: Array) -> "_Input":
        return _Input(self.places[rows], self.effects[rows], self.categorical)

    def tile(self, rows: slice, out: Array) -> None:
        """Of these rows with themselves and all later ones."""
        own, later = self.places[rows, None], self.places[rows.start :]
        if self.categorical:
            np.divide(own != later, 3, out=out, casting="same_kind")
        else:
            np.maximum(own, later, out=out)
        np.subtract(self.effects[rows.start :], out, out=out)
        out += self.effects[rows, None]


def anova(inputs: Sequence[Block], output: Array) -> tuple[Array, Array] | None:
    """The indices, first-order and then total, and their 95% intervals; from the `output`'s centred features.

    None if the inputs together show no dependence to divide.
    """
    n, count = len(output), len(inputs)
    sides = [_Input.of(block) for block in inputs]
    output = (output / (np.abs(output).max() or 1)).astype(np.float32)
    order = np.random.default_rng(0).permutation(n)
    blocks = [order[part] for part in spans(n, max(planner.ANOVA_PAIRS // (n * count), _LEAST_BLOCK))]
    seconds = n * len(blocks[0]) * count * 2e-9
    found = parallel(lambda rows: _row_sums([s.take(rows) for s in sides], output[rows]), blocks, seconds=seconds)
    whole, own, others = np.split(np.concatenate(found, axis=1), [1, 1 + count])
    if whole.sum() <= 0:
        return None
    parts = np.array([own, whole - others])
    indices = parts.sum(axis=2) / whole.sum()
    # The delta method for a ratio of U-statistics, in which each row counts in two places.
    errors = 2 * np.linalg.norm(parts - indices[..., None] * whole, axis=2) / whole.sum()
    return indices, indices[..., None] + _NORMAL_95 * errors[..., None] * np.array([-1, 1])


def _row_sums(sides: Sequence[_Input], output: Array) -> Array:
    """Each row's inner products with the output's U-centred matrix: of all inputs, of each, and of all but each."""
    n, count = len(output), len(sides)
    sums = output @ output.sum(axis=0) - np.vecdot(output, output)
    effects = row_effects(sums, sums.sum(), n)
    found, ones = np.zeros((1 + 2 * count, n)), np.ones(n, np.float32)
    parts = spans(n, max(_TILE // n, 4))
    scratch = np.empty(len(found) * -(-n // len(parts)) * n, np.float32)
    for rows in parts:
        later, size = slice(rows.start, n), rows.stop - rows.start
        centred = output[rows] @ output[later].T
        centred -= effects[later]
        centred -= effects[rows, None]
        np.fill_diagonal(centred, 0)
        terms = scratch[: len(found) * centred.size].reshape(-1, *centred.shape)
        whole, own, others = terms[0], terms[1 : 1 + count], terms[1 + count :]
        for side, tile in zip(sides, own, strict=True):
            side.tile(rows, tile)
        # A row's similarity to itself counts for nothing, and with many inputs its product would overflow.
        own[:, np.arange(size), np.arange(size)] = 1
        np.multiply(own.prod(axis=0), centred, out=whole)
        np.divide(whole, own, out=others)
        own *= centred
        found[:, rows] += terms @ ones[later]
        # What is right of the square on the diagonal stands for its mirror image too.
        found[:, rows.stop :] += ones[:size] @ terms[:, :, size:]
    return found


def correlated(inputs: Sequence[Block]) -> tuple[int, int] | None:
    """The two numeric inputs whose ranks are most correlated, if that is both clear and large enough to matter."""
    numeric = [j for j, block in enumerate(inputs) if not block.categorical]
    if len(numeric) < 2:
        return None
    rows = slice(None, None, len(inputs[0].values) // 5000 + 1)
    ranks = np.array([_Input.of(Block(inputs[j].values[rows])).places for j in numeric])
    ranks -= ranks.mean(axis=1, keepdims=True)
    ranks /= np.linalg.norm(ranks, axis=1, keepdims=True) + 1e-6
    sizes = np.abs(np.triu(ranks @ ranks.T, 1))
    i, j = divmod(int(sizes.argmax()), len(numeric))
    return (numeric[i], numeric[j]) if sizes[i, j] > max(_CLEAR_CORRELATION, 5 / ranks.shape[1] ** 0.5) else None
