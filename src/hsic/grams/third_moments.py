"""The third-order summaries of a centred Gram matrix, which fix the skewness of its permutation null."""

import numpy as np

from hsic.runtime.arrays import Array, spans
from hsic.tails.moments import ThirdMoments


def factor_moments(features: Array, counts: Array) -> ThirdMoments:
    """From centred features, whose row i stands for counts[i] rows."""
    n = counts.sum()
    own = np.einsum("ij,ij->i", features, features)
    trace = counts @ own
    a, effects = own - trace / n, (trace / (2 * (n - 1)) - own) / (n - 2)
    # A is M less its diagonal h, where M = left @ swap @ left.T is the Gram matrix less row and column effects.
    left = np.vstack([features.T, effects, np.ones(len(own))]).T
    swap = np.eye(left.shape[1])
    swap[-2:, -2:] = [[0, -1], [-1, 0]]
    h, single = own - 2 * effects, (counts == 1).all()
    inner = swap @ (left.T @ (left if single else left * counts[:, None])) @ swap
    row_squares = np.einsum("ji,ij->i", inner @ left.T, left) - h * h
    along = (counts * a) @ left
    cycle = swap @ inner
    # Summing all cubes costs n squared. They matter only through a few large rows, so the rest are thinned.
    order = (-row_squares * counts).argsort()
    rest = order[96:] if single else order[96:][(-row_squares[order[96:]]).argsort()]
    starts = np.array([group.start for group in spans(len(rest), -(-len(rest) // 128))], np.intp)
    some = np.append(order[:96], rest[(starts + np.append(starts[1:], len(rest))[: len(starts)]) // 2])
    stands_for = np.append(counts[order[:96]], np.add.reduceat(counts[rest], starts))
    block = left[some] @ swap @ left[some].T
    block *= block * block
    # A thinned row stands for other rows, and its similarity to itself says nothing of theirs.
    selves = stands_for * (stands_for - np.append(counts[order[:96]], np.ones(len(starts))) + 1)
    return ThirdMoments(
        entries=stands_for @ block @ stands_for - selves @ block.diagonal(),
        triangles=np.vdot(cycle @ cycle, cycle.T) - counts @ (3 * h * row_squares + h**3),
        rows=counts @ (a * row_squares),
        edges=along @ swap @ along - counts @ (a * a * h),
        diagonal=counts @ a**3,
        effective_rows=effective_rows(row_squares, counts),
    )


def dense_moments(matrix: Array, unit: float, a: Array, triangles: float) -> ThirdMoments:
    """From the U-centred matrix in units of `unit`, and the trace of its cube in those units."""
    entries, edges, row_squares = 0.0, 0.0, np.empty(len(a))
    for span in spans(len(a), 128):
        panel = matrix[span].astype(float)
        squares = panel * panel
        entries += np.vdot(squares, panel)
        row_squares[span] = squares.sum(axis=1)
        edges += a[span] @ panel @ a
    sums = entries * unit**3, triangles * unit**3, a @ row_squares * unit**2, edges * unit, (a**3).sum()
    return ThirdMoments(*np.array([*sums, effective_rows(row_squares, np.ones(len(a)))]))


def effective_rows(sizes: Array, counts: Array) -> Array:
    return (counts @ sizes) ** 2 / (counts @ sizes**2 or 1.0)
