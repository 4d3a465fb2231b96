"""The median of the non-zero distances between pairs of rows."""

import numpy as np

from hsic.inputs.levels import projection
from hsic.kernels.distances import centred, squared_distances
from hsic.runtime.arrays import Array, spans
from hsic.runtime.threads import parallel

EXACT_ROWS = 20_000
"""With several columns and more rows than this, the median is that of `SAMPLE_ROWS` evenly spread rows."""
SAMPLE_ROWS = 4000


def median_distance(points: Array) -> float:
    """The median non-zero Euclidean distance between rows, or 1 if all rows are equal."""
    points, unit = centred(np.asarray(points, dtype=float))
    points = points[:, (points != points[0]).any(axis=0)]
    if points.shape[1] == 0:
        return 1.0
    if points.shape[1] == 1:
        return unit * _median_on_line(points[:, 0])
    if len(points) > EXACT_ROWS:
        points = spread_rows(points, SAMPLE_ROWS)
    return unit * _median_in_space(points)


def middle_squares(squares: Array) -> list[float]:
    """The two middle non-zero entries of a whole matrix of squared distances, whose roots average to the median."""
    upper = squares.size - int(np.count_nonzero(squares > 0)) // 2
    return _order_statistics(squares.flatten(), np.array([upper - 1, upper])).tolist()


def spread_rows(points: Array, count: int) -> Array:
    """About `count` rows that stand for all of them, whatever their order. The two extremes are among them."""
    return points[projection(points).argsort()[np.linspace(0, len(points) - 1, count).astype(np.intp)]]


def _median_on_line(column: Array) -> float:
    """Narrow a bracket by counting pairs in the sorted values, then list the few pairs that are left in it."""
    ordered = np.sort(column)
    some = ordered if len(ordered) <= 250 else ordered[len(ordered) // 128 :: len(ordered) // 64]
    gaps = (some[:, None] - some).ravel()
    gaps = gaps[gaps > 0]
    if some is ordered:
        return _mean_at(gaps, np.array([len(gaps) - 1, len(gaps)]) // 2)
    gaps.sort()
    ends = np.append(np.flatnonzero(ordered[1:] != ordered[:-1]) + 1, len(ordered))
    values, counts = ordered[ends - 1], np.diff(ends, prepend=0)

    def within(distance: float) -> tuple[Array, int]:
        stops = values.searchsorted(values + distance, side="right")
        return stops, int(counts @ (ends[stops - 1] - ends))

    total = int(counts @ (len(ordered) - ends))
    middle = np.array([(total + 1) // 2, total // 2 + 1])
    low, high = 0.0, 2 * float(values[-1] - values[0])
    starts, below = np.arange(1, len(values) + 1), 0
    stops = np.full(len(values), len(values))
    guesses = [float(gaps[int(share * len(gaps))]) for share in (0.47, 0.51)] if len(gaps) else []
    # Then aim by interpolation, to either side of the middle in turn, before falling back on halving.
    above, aims = total, [middle[0] + side * len(values) for side in (1, -1, 1, -1)]
    while (stops - starts).sum() > 4 * len(values) + 4000:
        if guesses:
            distance = guesses.pop()
        elif aims:
            distance = low + (high - low) * ((aims.pop() - below) / (above - below))
        else:
            distance = (low + high) / 2
        if not low < distance < high:
            if distance == (low + high) / 2:
                break
            continue
        reached, count = within(distance)
        if count < middle[0]:
            low, starts, below = distance, reached, count
        else:
            high, stops, above = distance, reached, count
    # One more pair from each value, since the upper of the two middle distances may lie just past the bracket.
    lengths = np.minimum(stops + 1, len(values)) - starts
    left = np.repeat(np.arange(len(values)), lengths)
    right = np.arange(len(left)) + np.repeat(starts - lengths.cumsum() + lengths, lengths)
    listed = values[right] - values[left]
    if len(values) == len(ordered):
        return _mean_at(listed, middle - below - 1)
    order = listed.argsort()
    reached = below + (counts[left] * counts[right])[order].cumsum()
    return float(listed[order[reached.searchsorted(middle)]].mean())


def _mean_at(values: Array, positions: Array) -> float:
    return float(_order_statistics(values, positions).sum() / 2)


def _order_statistics(values: Array, positions: Array) -> Array:
    """The sorted values at two equal or neighbouring positions. Partitioning at one is several times faster."""
    values.partition(positions[1])
    return np.array([values[: positions[0] + 1].max(), values[positions[1]]])


def _median_in_space(points: Array) -> float:
    """Count the pairs below a bracket from a sample, keep those inside it, and widen it if it missed."""
    brackets = [(0.0, np.inf)]
    if len(points) > 600:
        sample = _collect(spread_rows(points, len(points) // 8), 0, np.inf)[2]
        margins = np.array([[-8, 8], [-1, 1]]) / np.sqrt(len(points))
        brackets += np.quantile(sample, (0.5 + margins).clip(0, 1)).tolist()
    while True:
        total, below, inside = _collect(points, *brackets.pop())
        positions = np.array([(total - 1) // 2, total // 2]) - below
        if positions[0] >= 0 and positions[1] < len(inside):
            return float(np.sqrt(_order_statistics(inside, positions)).mean())


def _collect(points: Array, low: float, high: float) -> tuple[int, int, Array]:
    """Of the non-zero squared distances: how many there are, how many are below `low`, and those up to `high`."""
    n = len(points)

    def panel(rows: slice) -> tuple[int, int, Array]:
        total, below, inside = 0, 0, []
        for columns in spans(n, 512, rows.start):
            squares = squared_distances(points[rows], points[columns])
            if columns.start == rows.start:
                squares = np.triu(squares, 1)
            apart = int(np.count_nonzero(squares))
            reaching = squares >= low if low > 0 else squares > 0
            total, below = total + apart, below + apart - int(np.count_nonzero(reaching))
            inside.append(np.extract(reaching & (squares <= high), squares))
        return total, below, np.concatenate(inside)

    seconds = n * n * (2 + points.shape[1] / 80) * 1e-9
    totals, belows, insides = zip(*parallel(panel, spans(n, 192), seconds=seconds, step="Distances"), strict=True)
    return sum(totals), sum(belows), np.concatenate(insides)
