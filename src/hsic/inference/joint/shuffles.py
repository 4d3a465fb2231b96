"""Many joint shuffles from a few orders of each variable, laid out as an orthogonal array of strength 2.

Each variable gets q orders of its rows, the first being the data's, where q is prime. Cell (a, b) of a q by q table
takes order b of the first variable and order a + (j - 1) * b, modulo q, of variable j. No two cells share the orders
of two variables, and under independence, moving the table by any (a, b) leaves its law unchanged. So the data's cell
is as likely to be the largest as any other, and the p-value is exact.
"""

import math
from dataclasses import dataclass
from itertools import count as counting

import numpy as np

from hsic.engine.schemes import Scheme
from hsic.runtime.arrays import Array
from hsic.runtime.limits import require_memory


@dataclass(frozen=True)
class OrthogonalArray:
    orders: list[Array]
    """For each variable, q orders by rows."""
    steps: Array
    """The values of b that are evaluated, 0 first."""
    cells: Array
    """The cells that count, the data's first, as flat positions in a table of steps by a."""

    @classmethod
    def none(cls, n: int, d: int) -> "OrthogonalArray":
        """The data alone."""
        return cls([np.arange(n)[None]] * d, np.zeros(1, np.intp), np.zeros(1, np.intp))

    @classmethod
    def of(cls, scheme: Scheme, count: int, d: int, rng: np.random.Generator) -> "OrthogonalArray":
        q = next(p for p in counting(max(math.isqrt(count) + 1, d)) if all(p % k for k in range(2, math.isqrt(p) + 1)))
        require_memory(8.0 * d * q * scheme.n, f"Shuffling {scheme.n:,} rows", "Ask for fewer resamples.")
        orders = [scheme.orders(q, rng) for _ in range(d)]
        steps = np.append(0, 1 + rng.choice(q - 1, -(-(count + 1) // q) - 1, replace=False))
        return cls(orders, steps, np.append(0, 1 + rng.choice(len(steps) * q - 1, count, replace=False)))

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
