"""Jumps and if-then rules: boxes in a few columns, added one at a time, as in RuleFit (Friedman and Popescu 2008).

A tree fixes each threshold for good, from the rows of one branch, and a few rows on the wrong side of a jump are enough
for a false alarm. Here every threshold is placed again, on all rows, whenever a rule is added.
"""

from collections.abc import Callable
from functools import cached_property
from itertools import combinations
from typing import NamedTuple, TypeAlias

import numpy as np

from hsic.inference.conditional.columns import support
from hsic.runtime.arrays import Array

MAX_RULES = 24
_PATIENCE = 2
"""Rules can mimic a smooth trend without end. The search stops once it holds this many that do no more than that."""
_BINS = 12
_PAIRED = 12
"""Pairs of conditions are searched among this many columns."""


class Condition(NamedTuple):
    column: int
    cut: int
    """How many rows, in the column's order, lie below the threshold."""
    above: bool


Rule: TypeAlias = tuple[Condition, ...]


class Fit(NamedTuple):
    gain: float
    """The fall in the penalised sum of squares."""
    heights: Array
    own_gains: Array
    """How much of that would be lost without each rule."""
    residuals: Array

    @property
    def noise(self) -> float:
        return float(np.square(self.residuals).mean())


class Cuts:
    """Columns in their sorted orders, from which the best threshold of each is one cumulative sum away."""

    def __init__(self, columns: Array) -> None:
        """`columns` has a column of the data in each of its rows."""
        self.n, self.orders = columns.shape[1], columns.argsort(axis=1, kind="stable")
        self.ranks = np.empty_like(self.orders)
        np.put_along_axis(self.ranks, self.orders, np.arange(self.n), axis=1)
        self.between = np.diff(np.take_along_axis(columns, self.orders, axis=1)) > 0
        """Where a threshold can lie: tied rows stay together."""

    @cached_property
    def grid(self) -> tuple[Array, Array]:
        """A few cuts for each column, and each row's bin among them."""
        wanted = np.arange(1, _BINS) * self.n // _BINS
        allowed = [np.append(np.flatnonzero(row) + 1, self.n) for row in self.between]
        cuts = np.array([each[np.minimum(each.searchsorted(wanted), max(len(each) - 2, 0))] for each in allowed])
        return cuts, np.array(
            [row.searchsorted(ranks, side="right") for row, ranks in zip(cuts, self.ranks, strict=True)]
        )

    def holds(self, rule: Rule) -> Array:
        inside = np.ones(self.n, bool)
        for column, cut, above in rule:
            inside &= (self.ranks[column] >= cut) == above
        return inside

    def _sums(self, values: Array, columns: slice = slice(None)) -> Array:
        """Below and above, by columns, by cuts from 1 to n - 1: the sums of `values` on that side."""
        below = values.take(self.orders[columns]).cumsum(axis=1)
        return np.stack([below[:, :-1], below[:, -1:] - below[:, :-1]])

    def gains(self, rule: Rule, residuals: Array) -> Array:
        """The fall in the sum of squares, if each condition were added to `rule` and its rows got their own mean."""
        inside = self.holds(rule)
        return _gain(self._sums(residuals * inside), self._sums(inside.astype(float)), self.n) * self.between

    def steepest(self, residuals: Array) -> Rule:
        """The cut with the largest sum of residuals on one side, which is where a smooth fit has rounded off a jump."""
        return (_best(np.abs(self._sums(residuals)[:1]) * self.between),)

    def best_rule(self, residuals: Array, price: float) -> Rule:
        """Up to four conditions, of which each must lower the sum of squares by `price`."""
        gains = self.gains((), residuals)
        # One condition has the same gain as its opposite, and rounding must not choose between them.
        rule: Rule = (_best(gains[:1]),)
        gain = gains.max()
        # Either of two conditions may show nothing alone, so all pairs are tried (Lou et al. 2013).
        pair, paired = self._best_pair(residuals, np.argsort(-gains.max(axis=(0, 2)))[:_PAIRED])
        if paired > gain + price:
            rule, gain = pair, paired
        while len(rule) < 4:
            # A second condition may need either side of the first.
            starts = [rule, (rule[0]._replace(above=not rule[0].above),)] if len(rule) == 1 else [rule]
            gains, start = max(((self.gains(each, residuals), each) for each in starts), key=lambda each: each[0].max())
            if gains.max() <= gain + price:
                break
            rule, gain = (*start, _best(gains)), gains.max()
        return rule

    def _best_pair(self, residuals: Array, columns: Array) -> tuple[Rule, float]:
        pairs, (cuts, bins) = list(combinations(columns.tolist(), 2)), self.grid
        if not pairs:
            return (), 0.0
        cells = [bins[i] * _BINS + bins[j] for i, j in pairs]
        tables = np.array([[np.bincount(each, w, _BINS**2) for each in cells] for w in (residuals, None)], float)
        below = tables.reshape(2, -1, _BINS, _BINS).cumsum(axis=2).cumsum(axis=3)
        both, first, second, total = (
            below[..., :-1, :-1],
            below[..., :-1, -1:],
            below[..., -1:, :-1],
            below[..., -1:, -1:],
        )
        sums, counts = np.stack([both, first - both, second - both, total - first - second + both], axis=1)
        gains = _gain(sums, counts, self.n)
        corner, pair, a, b = map(int, np.unravel_index(gains.argmax(), gains.shape))
        i, j = pairs[pair]
        return (Condition(i, int(cuts[i, a]), corner >= 2), Condition(j, int(cuts[j, b]), corner % 2 == 1)), gains.max()

    def polished(self, rule: Rule, profits: Array) -> Rule:
        """`rule` with each threshold in turn moved, or dropped, so that its rows have the largest sum of `profits`."""
        for condition in rule:
            others = tuple(each for each in rule if each is not condition)
            column, within = condition.column, profits * self.holds(others)
            sums = self._sums(within, slice(column, column + 1))[int(condition.above), 0]
            cut = int(np.where(self.between[column], sums, -np.inf).argmax())
            rule = others if others and within.sum() >= sums[cut] else (*others, condition._replace(cut=cut + 1))
        return rule


def _gain(sums: Array, counts: Array, n: int) -> Array:
    return np.square(sums) / np.maximum(counts * (1 - counts / n), 1)


def _best(gains: Array) -> Condition:
    above, column, cut = np.unravel_index(gains.argmax(), gains.shape)
    return Condition(int(column), int(cut) + 1, bool(above))


class Pursuit:
    """Rules for one target, fitted jointly with a smoother, whose residuals `remove` gives."""

    def __init__(self, cuts: Cuts, target: Array, remove: Callable[[Array], Array]) -> None:
        self.cuts, self.target, self.remove = cuts, target, remove
        self.known: dict[Rule, tuple[Array, Array]] = {}
        self.cost = np.log(cuts.n * len(cuts.orders))
        """What a condition must gain, in variances of the noise: about what the best of all cuts gains by chance."""

    @cached_property
    def left(self) -> Array:
        return self.remove(self.target[:, None])[:, 0]

    def indicators(self, rules: list[Rule]) -> tuple[Array, Array]:
        """Rules by rows, and what the smoother leaves of that."""
        if new := [rule for rule in rules if rule not in self.known]:
            inside = np.array([self.cuts.holds(rule) for rule in new], float)
            self.known.update(zip(new, zip(inside, self.remove(inside.T).T, strict=True), strict=True))
        found = np.array([self.known[rule] for rule in rules]).reshape(len(rules), 2, self.cuts.n)
        return found[:, 0], found[:, 1]

    def fit(self, rules: list[Rule]) -> Fit:
        inside, left = self.indicators(rules)
        cross, inverse = inside @ self.left, np.linalg.inv(inside @ left.T + 1e-9 * np.eye(len(rules)))
        heights = inverse @ cross
        return Fit(float(heights @ cross), heights, np.square(heights) / inverse.diagonal(), self.left - heights @ left)

    def polished(self, rules: list[Rule], first: int = 0) -> list[Rule]:
        """With the thresholds placed again, from the rule at `first` on."""
        fit, rules = self.fit(rules), list(rules)
        residuals = fit.residuals
        for k, height in list(enumerate(fit.heights))[first:]:
            # A row that joins a rule of height h changes its square from r**2 to (r - h)**2.
            partial = residuals + height * self.cuts.holds(rules[k])
            rules[k] = self.cuts.polished(rules[k], height * (2 * partial - height))
            residuals = partial - height * self.cuts.holds(rules[k])
        return rules

    def extended(self, rules: list[Rule]) -> list[Rule] | None:
        """With one more rule, if any explains more than the best of so many would in noise."""
        before = self.fit(rules)
        if before.noise < 1e-12:
            return None
        price = self.cost * before.noise
        proposals = [self.cuts.best_rule(before.residuals, price), self.cuts.steepest(before.residuals)]
        self.indicators(proposals)
        best = max(proposals, key=lambda rule: self.fit([*rules, rule]).gain - price * len(rule))
        # Polishing seldom doubles a gain.
        if self.fit([*rules, best]).gain < before.gain + price * len(best) / 2:
            return None
        rules = self.polished([*rules, best], len(rules))
        self.known = {rule: self.known[rule] for rule in rules if rule in self.known}
        return rules if self.fit(rules).gain > before.gain + price * (len(rules[-1]) + 0.5) else None

    def needed(self, rules: list[Rule]) -> list[Rule]:
        """Those that stay significant beside the smoother and each other, by backward elimination."""
        rules = list(dict.fromkeys(rules))
        while rules:
            fit, left = self.fit(rules), self.indicators(rules)[1]
            sizes = np.array([len(rule) for rule in rules]) / 3
            margins = fit.own_gains - self.cost * fit.noise * (1 + sizes)
            if margins.min() > 1e-9:
                # Or rules would wall in the few rows of a rare outcome, and leave nothing of it to test.
                margins = support(left, fit.residuals + fit.heights[:, None] * left) - self.cost * (0.5 + sizes)
            if margins.min() > 1e-9:
                break
            del rules[margins.argmin()]
        return rules


def find_rules(plain: Pursuit, smooth: Pursuit) -> list[Rule]:
    """The rules that a target needs.

    A smooth fit takes up most of a rule and hides the rest, so rules are first sought beside lines alone, in `plain`.
    That goes on while they add to the `smooth` fit. Then they are sought in what both leave.
    """
    rules: list[Rule] = []
    kept: list[Rule] = []
    while len(rules) < min(len(kept) + _PATIENCE, MAX_RULES) and (more := plain.extended(rules)):
        rules, kept = more, smooth.needed(more)
    if not rules:
        return []
    if kept:
        kept = smooth.needed(smooth.polished(plain.polished(rules)))
    while len(kept) < MAX_RULES and (more := smooth.extended(kept)):
        if len(needed := smooth.needed(smooth.polished(more))) <= len(kept):
            break
        kept = needed
    return kept
