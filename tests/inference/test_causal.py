"""The adapters, each inside the package that it is for."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest

import hsic
from hsic.inference.causal.columns import ColumnTests
from hsic.inference.conditional import holding

a, b, e, f = np.random.default_rng(0).normal(size=(4, 400))
c = a**2 + np.sin(2 * b) + e / 2
DATA = np.column_stack([a, b, c, np.tanh(c - 1) + 0.6 * f[::-1]])
FRAME = pd.DataFrame(DATA, columns=list("abcd"))


def test_pc_finds_a_nonlinear_collider_at_a_level_below_the_floor_of_resampling_and_pickles():
    pc = pytest.importorskip("causallearn.search.ConstraintBased.PC").pc
    found = pickle.loads(pickle.dumps(pc(DATA, 0.0005, hsic.register_causal_learn(), show_progress=False)))
    graph = found.G.graph
    assert np.argwhere((graph == -1) & (graph.T == 1)).tolist() == [[0, 2], [1, 2], [2, 3]]
    assert np.count_nonzero(graph) == 6
    assert found.ci_test(0, 2, ()) < 1e-10


def test_causal_learn_keeps_and_reads_its_cache(tmp_path):
    cit = pytest.importorskip("causallearn.utils.cit").CIT
    name, path = hsic.register_causal_learn(), tmp_path / "cache.json"
    first = cit(DATA, name, cache_path=str(path))
    first.SAVE_CACHE_CYCLE_SECONDS = -1
    pvalue = first(0, 1)
    first(0, 2)
    saved = json.loads(path.read_text())
    assert saved["0;1"] == pvalue
    path.write_text(json.dumps(saved | {"0;1": 0.123}))
    assert cit(DATA, name, cache_path=str(path))(1, 0) == 0.123
    with pytest.raises(ValueError, match="other options"):
        cit(DATA, name, cache_path=str(path), kernel=hsic.Gaussian())


def test_pgmpy_finds_the_collider():
    discovery = pytest.importorskip("pgmpy.causal_discovery")
    test = pickle.loads(pickle.dumps(hsic.pgmpy_test(FRAME)))
    search = discovery.PC(ci_test=test, significance_level=0.0005, variant="stable", show_progress=False)
    assert set(search.fit(FRAME).causal_graph_.edges()) == {("a", "c"), ("b", "c"), ("c", "d")}


def test_dowhy_accepts_the_true_graph_and_refutes_a_false_one():
    gcm, networkx = pytest.importorskip("dowhy.gcm"), pytest.importorskip("networkx")
    test = pickle.loads(pickle.dumps(hsic.dowhy_test()))
    table = FRAME.assign(b=np.where(np.sin(2 * b) > 0, "high", "low"))

    def verdict(*edges):
        found = gcm.refute_causal_structure(networkx.DiGraph(edges), table, test, test, significance_level=0.01)
        return found[0].name

    assert verdict(("a", "c"), ("b", "c"), ("c", "d")) == "NOT_REJECTED"
    assert verdict(("a", "c"), ("a", "d")) == "REJECTED"


def test_tigramite_finds_a_lagged_parabola():
    pcmci, data = pytest.importorskip("tigramite.pcmci"), pytest.importorskip("tigramite.data_processing")
    series = np.column_stack([a, np.roll(a, 1) ** 2 + e / 2])
    test = pickle.loads(pickle.dumps(hsic.tigramite_test()))
    found = pcmci.PCMCI(data.DataFrame(series), test).run_pcmci(tau_max=1, tau_min=1, pc_alpha=0.01, alpha_level=0.0005)
    assert np.argwhere(found["graph"] == "-->").tolist() == [[0, 1, 1]]
    assert found["val_matrix"][0, 1, 1] > 0.3
    labels = np.arange(400.0)[:, None] % 150
    effects = np.random.default_rng(1).normal(size=150)[labels.astype(int)]
    assert test.run_test_raw(effects + a[:, None], effects + b[:, None], labels, z_type=np.ones((400, 1)))[1] > 0.01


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
