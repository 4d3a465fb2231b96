"""Every size at which the way of computing changes, and the choices that follow from them.

Other modules read these as `planner.NAME` at the time of the call, so a test can move a threshold and compare the two
sides. benchmarks/thresholds.py does that for power.
"""

from dataclasses import dataclass

import numpy as np

DENSE_SEARCH_ROWS = 2500
"""Past this, a search over several columns is faster on features than on dense matrices."""
DENSE_TEST_ROWS = 8000
"""Past this, a test stores no dense matrices unless it is asked to be exact."""
DENSE_STATISTIC_ROWS = 200_000
"""Past this, even one pass over all pairs of rows is refused."""
BINNED_ROWS = 200_000
"""From here on, random tables are faster than shuffling the rows of one column."""
TABLE_CELLS = 2**14
"""The most cells of a table that is always drawn at random from `BINNED_ROWS` on."""
FACTOR_ROWS = 200
"""Below this, dense matrices cost less than finding a factor."""
CYCLED_ROWS = 300
"""From here on, dense matrices are shuffled within strata, or by clusters, faster with circular shifts."""
SORTING_ROWS = 300
"""From here on, the distance covariance of two columns is faster by sorting."""
FEW_VALUES = 400
"""A factor of this many distinct rows takes no memory to speak of, however often they recur."""

BLOCK_MARGIN = 3.0
"""An exact block of rows is added until the features should have this many times its evidence for an interaction."""

TABLE_ROWS = 1_000_000
"""Up to here even a job that gives the same result in parts is gathered, which takes one pass and not two."""
FEATURE_ROWS = 2_000_000
FEATURE_CELLS = 2**25
"""Up to both of these, a job that would be approximated differently in parts is gathered."""
WHOLE_CELLS = 2**26
"""Up to here, a job that cannot be done in parts is gathered."""

JOINT_SHUFFLED_ROWS = 1500
"""Past this, a joint test that shuffles uses products of features."""
JOINT_DENSE_ROWS = 10_000
"""Past this, so does one that only needs the statistic."""
JOINT_EXACT_ROWS = 50_000
"""Past this, an exact joint test is refused."""
LINGAM_ROWS = 30_000
"""Past this, lingam's moments, which visit all pairs of rows, are refused."""

SINGLE_BASIS_ROWS = 10_000
"""Past this, the basis of a regression on z is kept in single precision, to save memory."""

SCAN_DIAGONAL_ROWS = 120
"""Up to here, a scan whose bandwidths move in step is faster as all their pairs at once."""
SCAN_FEATURE_CELLS = 3e8
"""A scan keeps the factors of one variable for reuse if their rows times `Job.width` come to no more than this."""
SCAN_CELLS = 8e7
"""How many entries of dense Gram matrices a scan may hold at once."""

BATCH = 200, 5e5, 1e8
"""The most rows of Gram matrices, cells of data and multiplications for which a statistic is faster in one piece."""
GRADIENT_BATCH = 2048, 2e7, 1e10
"""The same where a gradient is wanted, for which torch would otherwise keep every tile."""
UNCOPIED_COLUMNS = 4096
"""Past this many in two layers, the products of their features are large enough for their memory to be checked."""
BATCH_SORTED_ROWS = 20_000
"""Past this, distance covariance by sorting is worth sharing among threads."""
SERIAL_BLAS_WORK = 3e5
"""Below this many multiplications, BLAS starts no threads and so need not be held."""
COUNTED_CUTS_ROWS = 3000
"""From here on, counting the cuts below each value, which has no branches, is faster than a binary search."""
COMPARED_BLOCKS = 128
"""Samples are compared by blocks of rows once the smallest can have this many. Fewer would cost power."""
MOST_COMPARED_BLOCKS = 16_384
"""Past this many blocks, a sample is so much larger than another that more of its rows would tell nothing."""
MOST_BLOCKS_IN_PARTS = 2048
"""The same for files in parts, where every batch has sums for every block."""
ANOVA_PAIRS = 2**26
"""About how many pairs of rows, times inputs, the HSIC-ANOVA indices visit.

Past that they take the pairs within random blocks of rows.
"""
ORDER_ROWS = 4096
"""Past this, serial dependence is looked for in so many first rows, and in so many means of blocks of all rows."""
FILTER_ROWS = 20_000
"""A series' filter is fitted to at most this many rows."""
COPY_ROWS = 20_000
"""Past this, all rows are compared only if a sample of them shows copies."""

SINGLE_WORK = 5e8
"""Multiplications from which single-precision layers are multiplied in single precision. Below, double is free."""
MOMENT_BYTES = 2**31
"""Past this, linear CKA works in Gram space even where that is slower."""
RESCUE_ROWS = 30_000
"""Up to here, linear CKA moves to Gram space if an outlier has cost feature space its digits."""


def needs_block(n: int, dense_rows: int, columns: int, rank: int) -> bool:
    """Whether `rank` features of n rows may show less of an interaction than dense matrices of `dense_rows` would.

    The features hold the columns themselves first, and then a share of their products. A score grows with the rows,
    and with the root of that share.
    """
    share = max(rank - columns, 0) / (columns * (columns + 1) / 2)
    return columns > 1 and n > dense_rows and n * share**0.5 < BLOCK_MARGIN * dense_rows


def whole_weight(growth: float) -> float:
    """The search weight of features on `growth` times the rows of the block beside them.

    With hardly more rows they can add nothing, and at full weight would double the search.
    """
    return min(0.5 + 1.2 * (growth - 1), 1.0)


def whole_share(growth: float) -> float:
    """The same for an analytic null, as their share of the level."""
    return float(np.clip(growth - 1, 0.1, 0.5))


CURVED_PAIRS = 20_000
"""Past this, a screen fits no curve for the strength of a pair in which its test saw nothing."""
COPIED_CELLS = 2**25
"""Up to here, a screen keeps a copy of its table, from which the strengths are found when they are asked for."""


def resamples_lags(n: int, lags: int, count: int) -> bool:
    """Whether a test over lags is resampled. Otherwise it has so many rows or lags that an analytic tail serves."""
    return n <= 2000 and lags * count <= 300_000


def series_rows(width: int) -> int:
    """Past this many rows of so many columns, the series test takes the first so many, and so many evenly spaced."""
    return int(np.clip(10**6 // width, 8000, 100_000))


def kept_rows(width: int) -> int:
    """How many rows of so many columns a result keeps for its strength. Several columns get up to 1,500 features."""
    return 2 * BINNED_ROWS if width <= 2 else int(np.clip(2**22 // width, 1000, 30_000))


def neighbour_rows(n: int, *, counted: bool = False) -> int:
    """How many of n rows the kernels on neighbouring ranks visit, which keeps them to a small part of a test's time.

    Beside a `counted` table they are not shuffled, so they cost less, and must clear a higher bar.
    """
    return max(500, n // 6, 150_000 * counted)


@dataclass(frozen=True)
class Job:
    """What the Gram matrices are for."""

    n: int
    resamples: int = 0
    """How many other pairings will be scored; 0 when only the statistic is wanted."""
    test: bool = False
    """A test may approximate at large n, and stores its dense matrices. A statistic does neither."""
    restricted: bool = False
    """Whether each shuffle must be made row by row, which makes wide factors costly."""
    analytic: bool = False
    """Whether the null needs a law for each candidate, and no resamples."""
    searching: bool = False
    dense: bool = True
    """False where only factors will do."""
    rank: int | None = None
    """About how many features each kernel should have, where the caller multiplies those of several variables."""

    most_exact_rank: int | None = None
    """Where so many factors are needed that none should be wider than an approximation would be."""

    @property
    def dense_rows(self) -> int:
        """The most rows that get dense matrices."""
        return DENSE_SEARCH_ROWS if self.searching else DENSE_TEST_ROWS if self.test else DENSE_STATISTIC_ROWS

    @property
    def dense_allowed(self) -> bool:
        return self.dense and self.n <= self.dense_rows

    @property
    def may_approximate(self) -> bool:
        return (self.test or self.searching) and not self.dense_allowed

    @property
    def width(self) -> int:
        """How many features an approximation chosen here may have: at most 460 MB of them in float32."""
        return 4 * self.rank if self.rank else int(np.clip(1.15e8 / self.n, 48, 128 if self.restricted else 320))

    @property
    def max_rank(self) -> int:
        """The rank past which an exact factor is no cheaper than the alternative, or takes too much memory."""
        if self.rank:
            return max(2 * self.rank, 64)
        if self.most_exact_rank:
            return self.most_exact_rank
        by_memory = int((6e7 if self.test else 3e8) / self.n)
        return max(min(self.n // 8, by_memory, 400 if self.test else 3000), 40)

    @property
    def most_labels(self) -> int:
        """Where only a factor will do, labels past this many share features. 33 labels span 32 axes."""
        return 33 if self.rank else self.max_rank

    def landmarks(self, formulas: int, features: int) -> int:
        """The Nyström rank of each of so many `formulas`, beside so many explicit `features`."""
        room = self.width - features
        return self.rank or max(room // max(formulas, 1) if self.searching else min(room // 2, 200), 8)
