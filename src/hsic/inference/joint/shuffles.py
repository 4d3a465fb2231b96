"""Many joint shuffles from a few orders of each variable.

Each variable gets q orders of its rows, the first being the data's, where q is prime. Cell (a, b) of a q by q table
takes order b of the first variable and order a + (j - 1) * b, modulo q, of variable j. No two cells share the orders
of two variables, and under independence, moving the table by any (a, b) leaves its law unchanged. So the data's cell
is as likely to be the largest as any other, and the p-value is exact.
"""

import math
from dataclasses import dataclass
from itertools import count as counting

import numpy as np

from hsic.grams.pair import random_orders
from hsic.inputs.variables import Sample
from hsic.nulls.permutation import Permutation
from hsic.nulls.shift import Shift
from hsic.runtime.arrays import Array
from hsic.runtime.limits import require_memory


@dataclass(frozen=True)
class Shuffles:
    orders: list[Array]
    """For each variable, q orders by rows."""
    steps: Array
    """The values of b that are evaluated, 0 first."""
    cells: Array
    """The cells that count, the data's first, as flat positions in a table of steps by a."""
    method: str = "permutation"

    @classmethod
    def none(cls, n: int, d: int) -> "Shuffles":
        """The data alone."""
        return cls([np.arange(n)[None]] * d, np.zeros(1, np.intp), np.zeros(1, np.intp))

    @classmethod
    def of(cls, null: Permutation | Shift, sample: Sample, d: int, rng: np.random.Generator) -> "Shuffles":
        n, count, design = sample.n, int(null.n_resamples), null.design()
        q = next(p for p in counting(max(math.isqrt(count) + 1, d)) if all(p % k for k in range(2, math.isqrt(p) + 1)))
        require_memory(8.0 * d * q * n, f"Shuffling {n:,} rows", "Ask for fewer resamples, or use Gamma().")
        if isinstance(null, Shift):
            shifts = np.pad(rng.integers(n, size=(d, q - 1, 1)), ((0, 0), (1, 0), (0, 0)))
            orders, method = list((np.arange(n) + shifts) % n), "circular shift"
        else:
            exchange = null.exchange(sample) if design else None
            orders = [exchange.draw(q, rng) if exchange else random_orders(q, n, rng) for _ in range(d)]
            method = "permutation" + " within strata" * ("strata" in design) + " of clusters" * ("clusters" in design)
        steps = np.append(0, 1 + rng.choice(q - 1, -(-(count + 1) // q) - 1, replace=False))
        return cls(orders, steps, np.append(0, 1 + rng.choice(len(steps) * q - 1, count, replace=False)), method)

    @property
    def q(self) -> int:
        return len(self.orders[0])

    def picks(self, j: int) -> Array:
        """Which order of variable j each counted cell takes."""
        b, a = self.steps[self.cells // self.q], self.cells % self.q
        return (a + (j - 1) * b) % self.q if j else b

    def summed_products(self, stacks: list[Array]) -> Array:
        """For each counted cell, the sum of the product of the variables' entries. Each stack is orders by entries."""
        table, product = np.empty((len(self.steps), self.q)), np.empty_like(stacks[1])
        for row, b in zip(table, self.steps.tolist(), strict=True):
            so_far = stacks[1]
            for j, stack in enumerate(stacks[2:], 1):
                shift = j * b % self.q
                np.multiply(so_far[: self.q - shift], stack[shift:], out=product[: self.q - shift])
                np.multiply(so_far[self.q - shift :], stack[:shift], out=product[self.q - shift :])
                so_far = product
            np.matmul(so_far, stacks[0][b], out=row)
        return table.ravel()[self.cells]
