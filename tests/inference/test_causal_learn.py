"""The adapter for causal-learn."""

import numpy as np
import pytest

import hsic
from hsic.inference.causal.columns import ColumnTests
from hsic.inference.conditional import holding

a, b, e, f = np.random.default_rng(0).normal(size=(4, 400))
c = a**2 + np.sin(2 * b) + e / 2
DATA = np.column_stack([a, b, c, np.tanh(c - 1) + f / 3])


def test_pc_finds_a_nonlinear_collider():
    pc = pytest.importorskip("causallearn.search.ConstraintBased.PC").pc
    graph = pc(DATA, 0.01, hsic.register_causal_learn(), show_progress=False, null=hsic.Spectral()).G.graph
    assert np.argwhere((graph == -1) & (graph.T == 1)).tolist() == [[0, 2], [1, 2], [2, 3]]
    assert np.count_nonzero(graph) == 6


@pytest.mark.parametrize("kernel", [hsic.Adaptive(), hsic.Gaussian()], ids=repr)
def test_the_p_values_are_those_of_the_tests(kernel):
    options = {"kernel": kernel, "null": hsic.Spectral()}
    tests = ColumnTests(DATA, **options)
    assert tests(1, 0) == pytest.approx(hsic.independence_test(a, b, **options).pvalue)
    assert tests(3, 0, (2, 1)) == pytest.approx(hsic.conditional_test(a, DATA[:, 3], DATA[:, 1:3], **options).pvalue)


def test_answers_do_not_depend_on_the_order_of_questions_and_columns_are_fitted_once(monkeypatch):
    expected, fitted, regress = ColumnTests(DATA)(0, 3, [2]), [], holding.regress
    monkeypatch.setattr(holding, "regress", lambda *given: fitted.append(1) or regress(*given))
    tests = ColumnTests(DATA)
    tests(1, 3, [2])
    tests(0, 1, [2])
    assert tests(3, 0, np.array([2])) == expected
    assert len(fitted) == 3


def test_categories_and_missing_values():
    data = np.column_stack([a, b, np.arange(400) % 5])
    data[3, 2] = np.nan
    with pytest.raises(ValueError, match=r"column '2'.*row 3"):
        ColumnTests(data, categorical=[2])
    tests = ColumnTests(data, categorical=[2], nan_policy="omit", null=hsic.Spectral())
    rest = np.delete(data, 3, axis=0)
    expected = hsic.independence_test(rest[:, 0], rest[:, 2].astype(str), null=hsic.Spectral())
    assert tests(0, 2) == pytest.approx(expected.pvalue)
    assert tests(0, 1) == pytest.approx(hsic.independence_test(a, b, null=hsic.Spectral()).pvalue)
    with pytest.raises(ValueError, match="must differ"):
        tests(0, 1, [1])
