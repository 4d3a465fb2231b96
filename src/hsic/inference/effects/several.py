"""The maximal correlation between two sets of columns, within strata or beyond what other columns explain.

Each side has a dictionary of terms: functions of one column, and products for two. The most significant pair of terms
starts alternating conditional expectations (Breiman and Friedman 1985), in which each side takes on the terms that
predict the other side's function better than the best of so many would by chance.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from hsic.inference.effects.bases import Basis
from hsic.inference.effects.estimate import estimate, hidden, normal_score
from hsic.inference.effects.levelled import Levelled
from hsic.inputs.columns import Block
from hsic.runtime.arrays import Array

_FEATURES = 500
"""About how many functions of single columns a side has, and how many products."""
_LABELS = 64
_COMPONENTS = 8
_FEW = 4
_LEVEL = 0.02
"""The chance that noise starts a fit, or adds a term to one."""
_SIZES = (1, 2, 4, 8, 16, 32)


@dataclass(frozen=True)
class Side:
    """`score` is the fitted function of each row. `carriers` are the columns that it needs, the most needed first."""

    score: Array
    carriers: tuple[int, ...]


@dataclass(frozen=True)
class Fit:
    strength: Array
    """With the two ends of its interval."""
    x: Side
    y: Side


@dataclass(frozen=True)
class Terms:
    """Standardised `features`; which of them each term has, and which each column is in; and each term's rivals."""

    features: Array
    members: Array
    columns: Array
    rivals: Array
    """Term 0 is the simplest that has every column."""


def fit_columns(
    x: Sequence[Block], y: Sequence[Block], strata: Array | None, given: Sequence[Block], effect: float
) -> Fit:
    """Every block is one column. Features are centred in each stratum, and freed of smooth functions of `given`.

    `effect` rows count as one independent row.
    """
    fit = _fit(x, y, strata, given, effect)
    # A few columns can afford finer functions and products than all of them could.
    sides = [(x, fit.x), (y, fit.y)]
    few = [side.carriers if 0 < len(side.carriers) <= _FEW else range(len(blocks)) for blocks, side in sides]
    if len(few[0]) + len(few[1]) == len(x) + len(y):
        return fit
    finer = _fit([x[j] for j in few[0]], [y[j] for j in few[1]], strata, given, effect)
    if finer.strength[0] <= fit.strength[0]:
        return fit
    found = [
        Side(side.score, tuple(own[j] for j in side.carriers))
        for side, own in zip((finer.x, finer.y), few, strict=True)
    ]
    return Fit(finer.strength, *found)


def _fit(x: Sequence[Block], y: Sequence[Block], strata: Array | None, given: Sequence[Block], effect: float) -> Fit:
    n = len(x[0].values)
    strata = np.zeros(n, np.intp) if strata is None else strata
    held = _orthonormal(_centred(np.hstack([np.zeros((n, 0)), *_nuisance(given, n)]), strata))
    rows = round((n - np.count_nonzero(np.bincount(strata)) - held.shape[1] + 1) / effect)
    sides = [_terms(own, other, strata, held) for own, other in ((x, y), (y, x))]
    nothing = Side(np.zeros(n), ())
    if rows < 4 or not all(side.members[0].any() for side in sides):
        return Fit(np.array([0.0, 0.0, 1.0]), nothing, nothing)
    grams = [(side.features.T @ side.features).astype(float) / n for side in sides]
    cross = (sides[0].features.T @ sides[1].features).astype(float) / n
    used, clear, evident = _start(sides, cross, rows)
    for _ in range(3 * clear):
        _, u, v, _ = _canonical(grams, cross, used)
        targets = sides[1].features @ v.astype(np.float32), sides[0].features @ u.astype(np.float32)
        used, before = [_forward(*each, rows) for each in zip(sides, grams, targets, used, strict=True)], used
        if all(map(np.array_equal, used, before)):
            break
    r, u, v, ranks = _canonical(grams, cross, used)
    f, g = sides[0].features @ u, sides[1].features @ v
    influence = np.mean((f * g - r * (f**2 + g**2) / 2) ** 2)
    free = [max(rank - 1, 0) for rank in ranks]
    found = estimate(np.asarray(r), np.asarray(influence), rows, *free)
    found[:2] *= evident
    found[2] = max(found[2], hidden(rows, *free))
    carriers = [_carriers(*each, effect) if clear else () for each in zip(sides, grams, (g, f), used, strict=True)]
    return Fit(found, Side(f, carriers[0]), Side(g, carriers[1]))


def _functions(block: Block, most: int) -> tuple[Array, bool]:
    """Up to `most` functions of a column in each row, or its labels' indicators; and whether they go by smoothness."""
    column, codes = Levelled.of(block, _LABELS)
    if len(column) < 2:
        return np.zeros((len(codes), 0), np.float32), True
    if not column.ordered:
        return (codes[:, None] == np.arange(len(column))).astype(np.float32), False
    basis = Basis.of_numbers(column.counts[None].astype(float), most)
    assert basis.functions is not None
    return np.pad(basis.functions[0], ((0, 1), (0, 0))).astype(np.float32)[codes], True


def first_score(block: Block) -> Array:
    """Each row's normal score, or whether it has the first label; 0 for a constant."""
    return np.pad(_functions(block, 1)[0], ((0, 0), (0, 1)))[:, 0]


def _nuisance(given: Sequence[Block], n: int) -> list[Array]:
    """Few enough functions of the columns held fixed to leave most of the rows free."""
    most = min(n // (10 * len(given)), 8) if given else 0
    found = [_functions(block, most)[0] for block in given if most]
    return found if sum(each.shape[1] for each in found) < n // 4 else []


def _centred(features: Array, strata: Array) -> Array:
    from scipy.sparse import csr_array

    shares = csr_array((1 / np.bincount(strata)[strata], (strata, np.arange(len(strata)))))
    return np.asarray(features - (shares @ features).astype(features.dtype)[strata])


def _orthonormal(features: Array) -> Array:
    vectors, values, _ = np.linalg.svd(features, full_matrices=False)
    return np.asarray(vectors[:, values > 1e-4 * values.max(initial=0)], np.float32)


def _leading_scores(blocks: Sequence[Block]) -> tuple[Array, Array]:
    """Each column's normal score, and their first principal components."""
    n, scores = len(blocks[0].values), np.column_stack([first_score(block) for block in blocks])
    scores -= scores.mean(axis=0)
    if len(blocks) <= _COMPONENTS:
        return scores, scores
    # Subspace iteration, since a full decomposition of wide data would cost more than the test did.
    found = np.random.default_rng(0).standard_normal((len(blocks), min(2 * _COMPONENTS, n)), np.float32)
    for _ in range(4):
        found = np.linalg.qr(scores.T @ (scores @ found))[0]
    return scores, np.linalg.svd(scores @ found, full_matrices=False)[0][:, :_COMPONENTS]


def _terms(blocks: Sequence[Block], others: Sequence[Block], strata: Array, held: Array) -> Terms:
    n, width = len(strata), len(blocks)
    owners, wide = list(range(width)), width > min(n // 4, _FEATURES)
    components: list[Block] = []
    if wide or width > 2 * _COMPONENTS:
        scores, leading = _leading_scores(blocks)
        components = [Block(component[:, None]) for component in leading.T]
        if width > _FEATURES:
            alike = np.abs(scores.T @ _leading_scores(others)[1]).max(axis=1)
            owners = np.sort((-alike).argsort()[:_FEATURES]).tolist()
    most = int(np.clip(_FEATURES // len(owners), 2, _SIZES[-1]))
    found = [_functions(block, most) for block in (*(blocks[j] for j in owners), *components)]
    pieces: list[Array] = []
    owned: list[tuple[int, ...]] = []
    terms: list[tuple[list[int], float]] = []

    def add(features: Array, columns: tuple[int, ...]) -> Array:
        pieces.append(features)
        owned.extend([columns] * features.shape[1])
        return np.arange(len(owned) - features.shape[1], len(owned))

    simplest: list[int] = []
    squares: list[int] = []
    for j, (features, smooth) in enumerate(found):
        places = add(features, tuple(owners[j : j + 1])).tolist()
        sizes = sorted({min(size, len(places)) for size in _SIZES}) if smooth else [len(places)]
        terms += [(places[:size], (width + len(components)) * rank**2) for rank, size in enumerate(sizes, 1)]
        # Where the columns are too many to fit together, their components stand for them.
        if (j >= len(owners)) == wide:
            simplest += places[:1] if smooth else places
            squares += places[1:2] if smooth else []
    pairs = list(combinations(range(width), 2)) if width * (width - 1) // 2 <= 2 * _FEATURES else []
    order = max((size for size in _SIZES[:4] if len(pairs) * size**2 <= _FEATURES and 4 * size**2 < n), default=1)
    for i, j in pairs:
        left, right = found[i][0][:, :order], found[j][0][:, :order]
        grid = add((left[:, :, None] * right[:, None, :]).reshape(n, -1), (i, j)).reshape(left.shape[1], right.shape[1])
        for rank, size in enumerate(_SIZES[: _SIZES.index(order) + 1], 1):
            terms.append((grid[:size, :size].ravel().tolist(), 2 * len(pairs) * rank**2))
    terms = [(simplest, 1), *([(squares, 4)] if width > 1 else []), *terms]

    features = _centred(np.hstack(pieces), strata)
    before = np.square(np.hstack(pieces)).mean(axis=0)
    features -= held @ (held.T @ features)
    variances = np.square(features).mean(axis=0, dtype=float)
    live = variances > 1e-8 * before
    features *= np.divide(1, np.sqrt(variances), out=np.zeros(len(live)), where=live).astype(np.float32)
    members, columns = np.zeros((len(terms), len(live)), bool), np.zeros((width, len(live)), bool)
    for row, (places, _) in zip(members, terms, strict=True):
        row[places] = True
    for place, each in enumerate(owned):
        columns[list(each), place] = True
    return Terms(features, members & live, columns, np.array([rivals for _, rivals in terms], float))


def _log_tail(chi_square: Array, freedom: Array) -> Array:
    from scipy.special import log_ndtr

    return np.asarray(log_ndtr(-normal_score(chi_square, freedom)))


def _start(sides: Sequence[Terms], cross: Array, rows: int) -> tuple[list[Array], bool, bool]:
    """The features of the best pair of terms, or of the simplest; and whether they are clear, or at least evident."""
    x, y = sides
    # Products of products have heavy tails, so each correlation is scaled by its own variance where that is larger.
    variances = np.maximum(np.square(x.features).T @ np.square(y.features) / len(x.features) - cross**2, 1)
    chi_squares = x.members @ (rows * cross**2 / variances) @ y.members.T
    freedom = np.outer(x.members.sum(axis=1), y.members.sum(axis=1))
    logs = np.where(freedom > 0, _log_tail(chi_squares, freedom), 0)
    corrected = logs + np.log(np.outer(x.rivals, y.rivals))
    clear = bool(corrected.min() < np.log(_LEVEL / 4))
    i, j = np.unravel_index(corrected.argmin() * clear, corrected.shape)
    return [x.members[i], y.members[j]], clear, bool(clear or freedom[0, 0] == 1 or logs[0, 0] < np.log(0.05))


def _whitening(gram: Array, used: Array) -> Array:
    """Coefficients of orthonormal functions that span the `used` features."""
    values, vectors = np.linalg.eigh(gram[np.ix_(used, used)])
    kept = values > 1e-4
    found = np.zeros((len(gram), np.count_nonzero(kept)))
    found[used] = vectors[:, kept] / np.sqrt(values[kept])
    return found


def _canonical(grams: Sequence[Array], cross: Array, used: Sequence[Array]) -> tuple[float, Array, Array, list[int]]:
    """The first canonical correlation, each side's coefficients, and each side's rank."""
    left, right = map(_whitening, grams, used)
    u, values, v = np.linalg.svd(left.T @ cross @ right, full_matrices=False)
    return min(float(values[0]), 1.0), left @ u[:, 0], right @ v[0], [left.shape[1], right.shape[1]]


def _regression(side: Terms, gram: Array, target: Array, used: Array) -> tuple[Array, Array]:
    """Each row's weights in the coefficients of the `used` features, and what those leave of `target`."""
    whitening = _whitening(gram, used)[used]
    orthonormal = side.features[:, used] @ whitening / np.sqrt(len(target))
    return orthonormal @ whitening.T, target - orthonormal @ (target @ orthonormal)


def _forward(side: Terms, gram: Array, target: Array, before: Array, rows: int) -> Array:
    """Forward selection of terms, while one gains more than the best of its rivals would by chance."""
    used, errors, squares = np.zeros(len(gram), bool), target, np.square(side.features)
    for _ in range(40):
        new, left = side.members & ~used, max(float(np.mean(errors**2)), 1e-4)
        count, free = new.sum(axis=1), rows - np.count_nonzero(used)
        # A feature that is large where the errors are would gain more by chance.
        variances = np.maximum(np.square(errors, dtype=np.float32) @ squares / len(errors), left)
        slopes = (errors.astype(np.float32) @ side.features / len(errors)) ** 2
        logs = _log_tail(free * (new @ (slopes / variances)), count) + np.log(side.rivals)
        logs[(count == 0) | (count > free - rows / 2)] = np.inf
        best = int(logs.argmin())
        if logs[best] > np.log(_LEVEL):
            break
        # The gains above take the new features to be uncorrelated, so the best is fitted to see what it really gains.
        remaining = _regression(side, gram, target, used | new[best])[1]
        gain = (free - count[best] / 2) * np.log(left / max(float(np.mean(remaining**2)), 1e-4))
        if _log_tail(gain, count[best]) + np.log(side.rivals[best]) > np.log(_LEVEL):
            break
        used, errors = used | new[best], remaining
    return used if used.any() else before


def _carriers(side: Terms, gram: Array, target: Array, used: Array, effect: float) -> tuple[int, ...]:
    """The columns without which the fit is worse, by a Wald test that allows for unequal errors (White 1980)."""
    weights, errors = _regression(side, gram, target, used)
    coefficients, left = target @ weights, max(float(np.mean(errors**2)), 1e-4)
    losses = {}
    for column in np.flatnonzero((side.columns & used).any(axis=1)).tolist():
        own = side.columns[column][used]
        loss, robust = (
            coefficients[own] @ np.linalg.pinv(each.T @ each, 1e-8, hermitian=True) @ coefficients[own]
            for each in (weights[:, own], weights[:, own] * errors[:, None])
        )
        significant = _log_tail(min(robust, loss / left) / effect, own.sum()) + np.log(len(side.columns)) < np.log(
            _LEVEL / 10
        )
        # A smaller loss is the roughness of the other columns' functions, however significant.
        if significant and loss / len(target) > 0.02 * (1 - left) / np.sqrt(len(side.columns)):
            losses[column] = loss
    return tuple(sorted(losses, key=losses.__getitem__, reverse=True))
