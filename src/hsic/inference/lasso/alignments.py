"""CKA between binned columns at one scale, a column against all the others at a time."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hsic.grams.moments import CrossMoments, extended
from hsic.inference.screening.columns import MAX_LEVELS, BinnedColumn
from hsic.inference.screening.counting import counter_of_codes
from hsic.kernels.adaptive import cosines, damping, positions
from hsic.runtime.arrays import Array, spans
from hsic.runtime.threads import parallel

_FEATURE_WIDTH, _TARGET_WIDTH = 1 / 8, 1 / 4
"""As shares of the range. A feature's kernel must follow every turn of its effect. The target's may be wider, since
one feature among several mostly moves its mean or its spread."""
_COSINES = 10
"""The next would weigh less than 1e-4."""
_CLASSES = 20
_PANEL = 32


@dataclass(frozen=True)
class _Panel:
    """Columns by levels by `extended` features. The last level, for a missing value, is at the features' mean."""

    members: Array
    features: Array

    @classmethod
    def of(cls, columns: Sequence[BinnedColumn], members: Array, width: float = _FEATURE_WIDTH) -> "_Panel":
        """The members are all categorical, or all numeric."""
        counts, places = np.zeros((2, len(members), MAX_LEVELS + 1))
        for row, column in enumerate(columns[i] for i in members):
            counts[row, : len(column)] = column.levels.counts
            if not column.categorical:
                places[row, : len(column)] = positions(column.levels)[0]
        if columns[members[0]].categorical:
            features = np.tile(np.eye(MAX_LEVELS + 1, max(len(columns[i]) for i in members)), (len(members), 1, 1))
        else:
            features = np.stack(list(cosines(places, _COSINES)), axis=2) * damping(np.array([width]), _COSINES) ** 0.5
        features -= (counts / counts.sum(axis=1, keepdims=True))[:, None] @ features
        features[:, -1] = 0
        return cls(members, extended(features))


def _u_inner(sums: Array) -> Array:
    return np.asarray(CrossMoments(sums).inner().u_centred[..., 0, 0])


class Alignments:
    """Column 0 is the target. `codes` has the level of each column in each row."""

    def __init__(self, columns: Sequence[BinnedColumn], codes: Array) -> None:
        self.columns, self.n, self._count = columns, codes.shape[1], counter_of_codes(codes)
        kinds = np.array([column.categorical for column in columns[1:]])
        groups = (1 + np.flatnonzero(kinds == kind) for kind in (False, True))
        self._panels = [_Panel.of(columns, group[part]) for group in groups for part in spans(len(group), _PANEL)]
        self._norms = np.zeros(len(columns))
        for panel in self._panels:
            self._norms[panel.members] = self._norms_of(panel)

    def _norms_of(self, panel: _Panel) -> Array:
        counts = np.zeros(panel.features.shape[:2])
        for row, column in zip(counts, (self.columns[i] for i in panel.members), strict=True):
            row[: len(column)], row[-1] = column.levels.counts, self.n - column.levels.counts.sum()
        sums = (panel.features * counts[..., None]).swapaxes(1, 2) @ panel.features
        squares = CrossMoments(sums).inner().norms(1e-10)[0][:, 0]
        return np.sqrt(np.where(squares > 0, squares, np.inf))

    def _with(self, own: _Panel) -> Array:
        def inner(panel: _Panel) -> Array:
            tables = self._count(int(own.members[0]), panel.members, MAX_LEVELS, MAX_LEVELS)
            half = own.features[0].T @ tables.reshape(len(tables), -1).astype(float)
            return _u_inner(half.reshape(len(half), len(panel.members), -1).swapaxes(0, 1) @ panel.features)

        found, seconds = np.zeros(len(self.columns)), len(self.columns) * (1e-5 + self.n * 2e-9)
        for panel, values in zip(self._panels, parallel(inner, self._panels, seconds=seconds), strict=True):
            found[panel.members] = values / self._norms[panel.members]
        return found[1:] / self._norms_of(own)

    def with_feature(self, j: int) -> Array:
        """CKA of feature `j`, counted from 0, with every feature."""
        return self._with(_Panel.of(self.columns, np.array([j + 1])))

    def with_target(self) -> Array:
        """A few whole numbers may be classes or counts, so they get the mean of the alignments as either."""
        target, first = self.columns[0], np.zeros(1, int)
        found = self._with(_Panel.of([target], first, _TARGET_WIDTH))
        if target.categorical or not 2 < len(target) <= _CLASSES or (target.levels.values % 1).any():
            return found
        return (found + self._with(_Panel.of([BinnedColumn(target.name, target.levels, True)], first))) / 2
