"""A test for tigramite's searches of time series, which put lagged values in z."""

from typing import Any

from tigramite.independence_tests.independence_tests_base import CondIndTest

from hsic.inference.causal.columns import Answer, answer_of, as_labels, settings_of
from hsic.inputs.columns import Block
from hsic.inputs.variables import Variable
from hsic.runtime.arrays import Array


class TigramiteTest(CondIndTest):
    measure = "hsic"
    two_sided = residual_based = False

    def __init__(self, *, mask_type: str | None = None, verbosity: int = 0, **options: Any) -> None:
        settings_of(**{name: value for name, value in options.items() if name != "nan_policy"})
        self.options = options
        self._last: tuple[Array, Answer] | None = None
        # Only this kind of significance is handed the data.
        super().__init__(mask_type=mask_type, significance="shuffle_test", verbosity=verbosity)

    def get_dependence_measure(self, array: Array, xyz: Array, data_type: Array | None = None) -> float:
        """`array` has a row for each column, `xyz` its role, and `data_type` is 1 where it holds categories."""
        blocks = [Block(row[:, None]) for row in array]
        if data_type is not None:
            blocks = [
                as_labels(block) if kinds.all() else block for block, kinds in zip(blocks, data_type, strict=True)
            ]
        roles = [tuple(block for block, own in zip(blocks, xyz, strict=True) if own == role) for role in range(3)]
        self._last = array, answer_of(*(Variable(each) for each in roles if each), **self.options)
        return self._last[1].cka

    def get_shuffle_significance(self, array: Array, xyz: Array, value: float, data_type: Array | None = None) -> float:
        # tigramite asks for the value and then for its p-value, and one test gives both.
        if self._last is None or self._last[0] is not array:
            self.get_dependence_measure(array, xyz, data_type)
        assert self._last is not None
        return self._last[1].pvalue
