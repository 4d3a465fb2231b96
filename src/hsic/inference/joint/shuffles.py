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

    def product(self, stacks: list[Array], first: int, b: int, out: Array) -> Array:
        """For each a, the product of what cell (a, b) takes from the `stacks` of the variables from `first` >= 1 on.

        Each stack has orders on its leading axis. `out` may be used for the result.
        """
        q, shifts = self.q, [(j - 1) * b % self.q for j in range(first, first + len(stacks))]
        so_far = np.roll(stacks[0], -shifts[0], axis=0) if shifts[0] else stacks[0]
        for stack, shift in zip(stacks[1:], shifts[1:], strict=True):
            np.multiply(so_far[: q - shift], stack[shift:], out=out[: q - shift])
            np.multiply(so_far[q - shift :], stack[:shift], out=out[q - shift :])
            so_far = out
        return so_far

    def summed_products(self, stacks: list[Array]) -> Array:
        """For each counted cell, the sum of the product of the variables' entries. Each stack is orders by entries."""
        table, scratch = np.empty((len(self.steps), self.q)), np.empty_like(stacks[1])
        for row, b in zip(table, self.steps.tolist(), strict=True):
            np.matmul(self.product(stacks[1:], 1, b, scratch), stacks[0][b], out=row)
        return table.ravel()[self.cells]
