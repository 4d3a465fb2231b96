import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import load_breast_cancer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import hsic
from hsic.inference.lasso.alignments import Alignments
from hsic.inference.lasso.path import lasso_path
from hsic.inference.screening.columns import named_blocks
from hsic.inference.screening.in_memory import encode_all
from hsic.kernels.adaptive import positions


def signals_with_copies(seed, columns=100):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(1000, columns))
    x[:, 3:9] = np.tile(x[:, :3], 2) + 0.2 * x[:, 3:9]
    return x, -2 * np.sin(2 * x[:, 0]) + x[:, 1] ** 2 + np.abs(x[:, 2]) + rng.normal(size=1000)


@parametrize_with_checks([hsic.HSICLasso(1)])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_importing_the_package_does_not_import_scikit_learn():
    code = """
import sys, hsic
assert "sklearn" not in sys.modules
sys.modules["sklearn"] = None
from hsic import *
HSICLasso(3)
"""
    error = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr
    assert "This needs sklearn" in error.splitlines()[-1]


@given(st.integers(0, 999), st.integers(1, 8))
def test_the_path_meets_the_lasso_conditions(seed, count):
    rng = np.random.default_rng(seed)
    vectors = rng.normal(size=(13, 15)) + rng.normal(size=15)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    gram, relevance = vectors[1:] @ vectors[1:].T, vectors[1:] @ vectors[0]
    found = lasso_path(relevance, gram.__getitem__, np.ones(12, bool), count, near_copy=2)
    active, weights = list(found), np.array(list(found.values()))
    left = relevance - weights @ gram[active]
    assert (weights >= 0).all()
    np.testing.assert_allclose(left[active], left[relevance > 0].max(), atol=1e-9)
    assert len(active) == count or left[active].max() < 1e-9


def test_alignments_are_the_cka_of_dense_matrices():
    rng = np.random.default_rng(0)
    table = {"y": rng.normal(size=90), "u": rng.normal(size=90), "label": rng.choice(list("abc"), 90)}
    table["u"][:9] = np.nan
    columns, codes, _ = encode_all(named_blocks(table), ())
    place = np.append(positions(columns[1].levels)[0], np.nan)[np.minimum(codes[1], len(columns[1]))]
    waves = np.arange(1, 11)
    features = np.cos(np.pi * place[:, None] * waves) * np.exp(-((np.pi * waves / 8) ** 2) / 4)
    features = np.nan_to_num(features - np.nanmean(features, axis=0))
    expected = hsic.cka(features, table["label"], kernel=(hsic.Linear(), hsic.Delta()))
    assert Alignments(columns, codes).with_feature(0) == pytest.approx([1, expected])


@pytest.mark.parametrize("classes", [False, True])
def test_one_of_each_signal_is_chosen(classes):
    def hit(seed):
        x, y = signals_with_copies(seed)
        order = hsic.HSICLasso(3).fit(x, np.digitize(y, [0, 1.5, 3]) if classes else y).order_
        return sorted(j % 3 for j in order if j < 9) == [0, 1, 2]

    assert sum(map(hit, range(10))) >= 9


def test_near_copies_come_only_after_every_signal():
    x, y = signals_with_copies(0, columns=9)
    selector = hsic.HSICLasso(5).fit(x, y)
    assert sorted(selector.order_[:3] % 3) == [0, 1, 2]
    assert selector.get_support().sum() == 5
    assert "near-copies of earlier features" in str(selector.selection_)


def test_breast_cancer_features_are_not_redundant_and_predict():
    x, y = load_breast_cancer(return_X_y=True, as_frame=True)
    model = make_pipeline(hsic.HSICLasso(5), LogisticRegression(max_iter=2000)).fit(x, y)
    chosen = x[model[0].get_feature_names_out()]
    assert np.triu(chosen.corr().abs(), 1).max() < 0.9
    assert model.score(x, y) > 0.94
    assert [tick.get_text() for tick in model[0].plot().get_yticklabels()] == list(x.columns[model[0].order_])


def test_mixed_tables_with_gaps_and_too_few_columns():
    birds = pd.DataFrame(hsic.datasets.birds()).assign(id=np.arange(340), site="one")
    x, y = birds.drop(columns="sex"), birds.sex
    with pytest.raises(ValueError, match="missing values"):
        hsic.HSICLasso(2).fit(x, y)
    with pytest.warns(UserWarning, match="8 features were asked for, and there are only 6"):
        selector = hsic.HSICLasso(8, nan_policy="omit").fit(x, y)
    assert selector.selection_.set_aside == {"id": "identifier", "site": "constant"}
    assert selector.selection_.n == y.notna().sum()
    assert list(selector.set_output(transform="pandas").transform(x)) == list(x.columns[:6])
    assert "chance alone" in str(selector.selection_)
