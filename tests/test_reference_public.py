"""Figures that R's dHSIC and kernR gave on public data sets. These tests skip without those files."""

import json

import numpy as np
import pandas as pd
import pytest

import hsic


def records(folder, kind):
    """Each record of this kind, with its variables and kernels."""
    chosen = [record for record in json.loads((folder / "reference.json").read_text()) if record["what"] == kind]
    assert chosen
    for record in chosen:
        frame = pd.read_csv(folder / record["data"])
        for column, value in record.get("filter", {}).items():
            frame = frame[frame[column] == value]
        groups = [record[role] for role in "xyz" if role in record]
        frame = frame.dropna(subset=[column for group in groups for column in group])
        variables = [np.log(frame[group]) if "transform" in record else frame[group] for group in groups]
        kernel = tuple(hsic.Delta() if width is None else hsic.Gaussian(width) for width in record["bandwidths"])
        yield record["value"], variables, kernel


@pytest.mark.parametrize(
    ("kind", "estimator"), [("hsic_biased", "biased"), ("hsic_biased_delta", "biased"), ("hsic_unbiased", "unbiased")]
)
def test_statistics(shared_data, kind, estimator):
    for value, (x, y), kernel in records(shared_data, kind):
        assert hsic.statistic(x, y, kernel, estimator) == pytest.approx(value, rel=1e-10)


def test_nystrom_is_as_close_as_kernr(shared_data):
    for _, (x, y), kernel in records(shared_data, "hsic_nystrom"):
        value = hsic.statistic(x, y, kernel, "biased", approximation=hsic.Nystrom(80), rng=0)
        assert value == pytest.approx(0.02112824425332592, rel=3e-3)


@pytest.mark.parametrize(
    ("kind", "field", "estimator"),
    [("dhsic", "statistic", "biased"), ("dhsic_gamma_p", "pvalue", "biased"), ("dhsic_gamma_p", "pvalue", "unbiased")],
)
def test_dhsic(shared_data, kind, field, estimator):
    for value, variables, kernel in records(shared_data, kind):
        result = hsic.joint_test(*variables, kernel=kernel, estimator=estimator, null=hsic.Gamma())
        assert getattr(result, field) == pytest.approx(value, rel=1e-8, abs=0)
