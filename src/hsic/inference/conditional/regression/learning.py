"""Which learners run, in what order, and which of their findings are kept.

Each variable is fitted alone. If x and y are independent given z, so are their residuals, whatever the learners choose,
and a false alarm can come only from a part of the trend that both fits miss.
"""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from hsic.inference.conditional.columns import Covariate, orthonormal, standardised, unless_rounding
from hsic.inference.conditional.regression.basis import Predictors
from hsic.inference.conditional.regression.cycles import Axis, strongest_cycle
from hsic.inference.conditional.regression.edges import Edges
from hsic.inference.conditional.regression.metric import WIDTH, learn_metric, radial_basis, refined, softened
from hsic.inference.conditional.regression.rules import Cuts, Pursuit, Rule, find_rules
from hsic.inference.conditional.regression.smoother import Smoother
from hsic.inference.conditional.regression.tables import find_table
from hsic.inference.regressors import predictions
from hsic.kernels.median import spread_rows
from hsic.runtime.arrays import Array

_MOST_CENTRES = 120
"""The time grows with the square of this. A fit that uses many of them gets twice as many more."""
_MOST_CYCLES = 4
_MOST_EDGES = 3
_FOLDS = 5


@dataclass(frozen=True)
class Findings:
    """What the learners add to the fixed basis."""

    blocks: tuple[Array, ...] = ()
    """Functions of z that the ridge may shrink, or leave out."""
    shapes: tuple[Array, ...] = ()
    """Rules and edges. They were chosen because they fit, so shrinking them would only leave a part behind."""


@dataclass(frozen=True)
class Trend:
    """A fit to the standardised `targets` of one variable."""

    smoother: Smoother
    targets: Array
    phases: tuple[Array, ...] = ()
    """Of the cycles that were found, on which rules may be set."""

    @cached_property
    def residuals(self) -> Array:
        return self.smoother.residuals(self.targets)

    @property
    def fitted(self) -> Array:
        # With no trend, this difference is rounding error, which gives the targets away.
        return unless_rounding(self.targets - self.residuals, self.targets)

    @property
    def exact(self) -> bool:
        return bool(self.residuals.var(axis=0).max() < 1e-9)

    @cached_property
    def common(self) -> Array:
        """The targets, less what each label has of its own."""
        ridge, groups = self.smoother.ridge, self.smoother.ridge.basis.groups
        if len(groups) == 1:
            return self.targets
        centred = groups.centred(self.targets)
        centred = centred - sum(self.smoother.parts(centred)[1:])
        # The means of the labels include those of the functions of z, which must be put back.
        return centred + (ridge.basis.means @ ridge.coefficients(centred))[groups.codes]


class Regression:
    """Fits any number of variables to one z. A `regressor` learns their trends in place of the learners here."""

    def __init__(self, z: list[Covariate], regressor: Any = None) -> None:
        self.z, self.regressor = Predictors(z), regressor
        n = self.z.n
        # Kernel ridge keeps its rate with about the root of n centres (Rudi et al. 2015). One column needs few, since
        # it has its cosines.
        self.centres = int(min(4 * n**0.5, _MOST_CENTRES, 24 * len(z) ** 2))
        self.axes = [Axis(column) for column in self.z.numeric[:32]]
        self.cuts = Cuts(self.z.points.T[:64])
        self.lines = orthonormal(np.column_stack([np.ones(n), self.z.points[:, : n // 10]]))

    def trend(self, targets: Array) -> Trend:
        """Learn the mean of `targets`."""
        targets = standardised(targets)
        trend = Trend(Smoother.tuned(self.z, self.z.basis, targets, targets[:, :0], None), targets)
        if self.regressor is not None:
            return self._retuned(trend, Findings(shapes=(self._cross_fitted(targets),)))
        trend = self._with_cycles(trend)
        metric = self._metric(trend.common)
        trend = self._retuned(trend, self._smooth(metric))
        trend = self._retuned(trend, self._rules(trend))
        # A fit that uses many of its centres may need more.
        if len(self.z.columns) > 1 and not trend.exact and trend.smoother.ridge.freedom > self.centres / 4:
            rows = self.z.rows(6000)
            finer = refined(self.z.points[rows], trend.common[rows], metric)
            trend = self._retuned(trend, Findings((self._radial(finer, 0.6, 2 * self.centres),)))
        if not trend.exact and self.z.numeric:
            table = find_table(self.cuts, trend.common[:, 0], trend.smoother, trend.residuals[:, 0])
            trend = trend if table is None else self._retuned(trend, Findings(shapes=(table,)))
        if len(self.z.numeric) > 1:
            trend = self._with_edges(trend, metric)
        if not trend.exact and self.z.alike_nearby(trend.residuals, trend.smoother.residuals):
            trend = self._retuned(trend, self._local())
        return trend

    def shape(self, trend: Trend, features: Array) -> Smoother:
        """A fit for the `features` of a variable, whose spread and shape may follow z as its mean does not."""
        features = standardised(features)
        # The first feature is the location, which the trend has covered, and the second is the spread.
        shape = replace(trend, targets=features[:, 1:2] if features.shape[1] > 1 else features)
        blocks, shapes = _links(trend.fitted[:, :2]), []
        if not trend.exact:
            if (cycle := strongest_cycle(self.axes, shape.residuals)) is not None:
                shape, blocks = replace(shape, phases=(*shape.phases, cycle.phase)), [*blocks, *cycle.blocks]
            rules = self._rules(shape)
            blocks, shapes = [*blocks, *rules.blocks], list(rules.shapes)
        if len(self.z.columns) > 1 and self.z.may_explain(features):
            blocks.append(
                self._radial(self._metric(self.z.groups.centred(features), waves=False), 1.0, self.centres // 2)
            )
        basis = shape.smoother.ridge.basis.extended(blocks).extended(shapes, free=True)
        # Among so many targets the trend would count for little, and get a stiffer fit than it had alone.
        floor = np.pad(trend.smoother.ridge.variances / 2, (0, len(basis.free) - len(trend.smoother.ridge.variances)))
        return Smoother.tuned(
            self.z, basis, np.hstack([trend.targets, features]), _indices(trend), trend.smoother, floor
        )

    def _retuned(self, trend: Trend, found: Findings) -> Trend:
        if not found.blocks and not found.shapes:
            return trend
        basis = trend.smoother.ridge.basis.extended(list(found.blocks)).extended(list(found.shapes), free=True)
        return replace(trend, smoother=Smoother.tuned(self.z, basis, trend.targets, _indices(trend), trend.smoother))

    def _cross_fitted(self, targets: Array) -> Array:
        """The regressor's prediction for each row, from the folds that do not hold it."""
        design, folds = self.z.design(), self.z.order.argsort() % _FOLDS
        predicted = np.empty_like(targets)
        for out in folds == np.arange(_FOLDS)[:, None]:
            for j, target in enumerate(targets.T):
                predicted[out, j] = predictions(self.regressor, design[~out], target[~out], design[out])
        return predicted

    def _with_cycles(self, trend: Trend) -> Trend:
        # The cosines of the basis take up a slow cycle without learning its shape, so it is also sought without them.
        left = _without(self.lines, trend.common[:, :2])
        for _ in range(_MOST_CYCLES):
            if trend.exact or (cycle := strongest_cycle(self.axes, np.hstack([left, trend.residuals[:, :2]]))) is None:
                break
            # The phase itself, with a rule on it, makes a sawtooth.
            trend = self._retuned(
                replace(trend, phases=(*trend.phases, cycle.phase)), Findings(cycle.blocks, (cycle.phase[:, None],))
            )
            left = _without(orthonormal(np.hstack(cycle.blocks)), left)
        return trend

    def _metric(self, targets: Array, *, waves: bool = True) -> Array:
        rows = self.z.rows(max(700, min(self.z.n // 8, 8000)))
        return learn_metric(self.z.points[rows], targets[rows], waves=waves)

    def _smooth(self, metric: Array) -> Findings:
        """Wide and narrow radial basis functions in `metric`, and some in a rounder one."""
        some = self.z.points[self.z.rows(4000)]
        # Along one direction, few centres go a long way.
        count = self.centres // (2 if len(metric) > 1 and (some @ metric[:, -1]).var() > 0.9 else 1)
        blocks = self._radial(metric, 1.0, count // 2), self._radial(metric, 0.25, count // 2)
        return Findings(blocks if len(metric) == 1 else (*blocks, self._radial(softened(some, metric), 0.6, count)))

    def _local(self) -> Findings:
        """Many narrow radial basis functions, for a trend that is rough in a few columns, as on a map."""
        count, width = min(self.z.n // 3, 600), self.z.points.shape[1]
        round_metric = np.eye(width) / np.sqrt(self.z.points.var(axis=0).sum())
        # About the gap between the centres.
        return Findings((self._radial(round_metric, min(4 * count ** (-1 / max(width, 2)), 0.5), count),))

    def _radial(self, metric: Array, width: float, count: int) -> Array:
        centres = spread_rows(self.z.points[self.z.rows(4000)] @ metric, count + 1)
        return radial_basis(self.z.points @ metric, centres, WIDTH * width)

    def _rules(self, trend: Trend) -> Findings:
        cuts, lines = self.cuts, self.lines
        if trend.phases:
            cuts, lines = (
                Cuts(np.vstack([self.z.points.T[:64], *trend.phases])),
                orthonormal(np.vstack([lines, *trend.phases]).T),
            )
        rules: list[Rule] = []
        for common, target in zip(trend.common.T, trend.targets.T, strict=True):
            plain, smooth = (
                Pursuit(cuts, common, partial(_without, lines)),
                Pursuit(cuts, target, trend.smoother.residuals),
            )
            rules += find_rules(plain, smooth)
        if not rules:
            return Findings()
        # A rule may change a slope as well as a level, and so may each of its conditions.
        switches = dict.fromkeys([*rules[:4], *((condition,) for rule in rules[:3] for condition in rule)])
        slopes = tuple(cuts.holds(rule)[:, None] * self.z.points[:, :12] for rule in switches)
        return Findings(slopes, (np.column_stack([cuts.holds(rule) for rule in dict.fromkeys(rules)]),))

    def _with_edges(self, trend: Trend, metric: Array) -> Trend:
        edges = Edges(self.z, metric)
        for _ in range(_MOST_EDGES):
            if trend.exact or (edge := edges.next(trend.smoother, trend.common[:, 0], trend.residuals[:, 0])) is None:
                break
            trend = self._retuned(trend, Findings(shapes=(edge,)))
        return trend


def _without(directions: Array, values: Array) -> Array:
    """`values` less their projection on some orthonormal rows."""
    return values - directions.T @ (directions @ values)


def _indices(trend: Trend) -> Array:
    """A slope on the fitted mean for each label lets their effects multiply, as those on a count do."""
    return standardised(trend.fitted[:, :2])


def _links(fitted: Array) -> list[Array]:
    """Linear splines in each fitted mean. The law of a count or a label, and often a spread, is a function of that."""
    blocks = []
    for each in standardised(fitted).T:
        knots = np.quantile(each, np.linspace(0.01, 0.99, 12))
        blocks += [np.abs(each[:, None] - knots[[0, 3, 8]]), np.abs(each[:, None] - knots)]
    return blocks
