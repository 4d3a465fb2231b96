"""Values computed by kernR, dHSIC, energy and the formulas of Kornblith et al."""

import pytest

import hsic


def gaussians(record):
    return tuple(hsic.Delta() if width is None else hsic.Gaussian(width) for width in record["bandwidths"])


@pytest.mark.parametrize(
    ("kind", "measure", "kernel", "estimator", "power"),
    [
        ("hsic_biased", hsic.statistic, None, "biased", 1),
        ("hsic_biased_delta", hsic.statistic, None, "biased", 1),
        ("hsic_unbiased", hsic.statistic, None, "unbiased", 1),
        ("dcov2_biased", hsic.statistic, hsic.Distance(), "biased", 1),
        ("dcov2_unbiased", hsic.statistic, hsic.Distance(), "unbiased", 1),
        ("dcor_biased", hsic.cka, hsic.Distance(), "biased", 2),
        ("dcor2_unbiased", hsic.cka, hsic.Distance(), "unbiased", 1),
        ("cka_linear_biased", hsic.cka, hsic.Linear(), "biased", 1),
        ("cka_linear_debiased", hsic.cka, hsic.Linear(), "unbiased", 1),
        ("cka_rbf_biased", hsic.cka, None, "biased", 1),
        ("cka_rbf_debiased", hsic.cka, None, "unbiased", 1),
    ],
)
def test_statistics(reference, kind, measure, kernel, estimator, power):
    for record, (x, y) in reference(kind):
        value = measure(x, y, kernel or gaussians(record), estimator)
        assert value == pytest.approx(record["value"] ** power, rel=1e-10)


def test_median_bandwidths(reference):
    for record, (x,) in reference("median_bandwidth_kernr"):
        assert hsic.Gaussian().fit(x).bandwidth == pytest.approx(record["also"]["plain_median_of_pdist"], rel=1e-12)


def test_nystrom_is_as_close_as_kernr(reference):
    for record, (x, y) in reference("hsic_nystrom"):
        value = hsic.statistic(x, y, gaussians(record), "biased", approximation=hsic.Nystrom(80), rng=0)
        assert value == pytest.approx(0.02112824425332592, rel=3e-3)


@pytest.mark.parametrize("estimator", ["biased", "unbiased"])
def test_gamma_pvalues(reference, estimator):
    for record, variables in reference("dhsic_gamma_p"):
        if len(variables) == 2:
            result = hsic.independence_test(
                *variables, kernel=gaussians(record), estimator=estimator, null=hsic.Gamma()
            )
            assert result.pvalue == pytest.approx(record["value"], rel=1e-8)


def test_causal_learn_statistic(reference):
    for record, (x, y) in reference("kci_unconditional_statistic"):
        value = hsic.statistic(x / x.std(), y / y.std(), hsic.Gaussian(1), "biased")
        assert value * len(x) ** 2 == pytest.approx(record["value"], rel=1e-10)
