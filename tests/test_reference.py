"""Figures that other tools gave on seeded inputs, and the manual's recipes for reproducing them."""

import numpy as np
import pytest
from manual import ROOT, run_examples
from scipy.spatial.distance import cdist

import hsic


def columns(table, *names):
    return np.column_stack([table[name] for name in names])


GEYSER, PATHWAY = hsic.datasets.geyser(), hsic.datasets.pathway(400)
SAMPLES = {
    "tied": (columns(GEYSER, "eruption"), columns(GEYSER, "waiting")),
    "weak": tuple(values[:, None] for values in hsic.datasets.parabola(150, noise=2, rng=0)),
    "wide": (columns(PATHWAY, "ligand", "inhibitor", "kinase"), columns(PATHWAY, "factor", "product")),
}


@pytest.fixture(scope="module")
def recipes():
    return run_examples(ROOT / "docs" / "migrating.md")


@pytest.mark.parametrize(
    ("sample", "expected"),
    [
        ("tied", [2.5470705433127, 6.4765687152866, 0.8996160874597, 0.8079945714701]),
        ("weak", [0.16192163452367, 0.01530388823555, 0.20537257194060, 0.02477325604251]),
        ("wide", [0.2816449020427, 0.0672098129550, 0.3143876640930, 0.0847085571335]),
    ],
)
def test_distance_covariance(sample, expected):
    """dcov, dcovU, dcor and bcdcor of R's energy 1.7.12. dcor 0.7 gives the same."""
    found = []
    for measure in (hsic.statistic, hsic.cka):
        found += [
            measure(*SAMPLES[sample], hsic.Distance(), "biased") ** 0.5,
            measure(*SAMPLES[sample], hsic.Distance()),
        ]
    assert found == pytest.approx(expected, rel=1e-10)


@pytest.mark.parametrize(
    ("sample", "name", "estimator", "expected"),
    [
        ("tied", "linear", "biased", 0.8073941241295565),
        ("weak", "linear", "unbiased", -0.0023185569465478516),
        ("wide", "linear", "biased", 0.008369264561506988),
        ("wide", "linear", "unbiased", 0.0016913001255498784),
        ("tied", "rbf", "unbiased", 0.7612309763707379),
        ("wide", "rbf", "biased", 0.09837795810497404),
        ("wide", "rbf", "unbiased", 0.08896291755649009),
    ],
)
def test_cka_on_every_path(sample, name, estimator, expected):
    """cka_base of ckatorch 1.0.3, whose bandwidth is the lower median of the whole matrix of distances."""
    x, y = SAMPLES[sample]
    gaussians = tuple(hsic.Gaussian(np.quantile(cdist(v, v), 0.5, method="lower")) for v in (x, y))
    kernel = hsic.Linear() if name == "linear" else gaussians
    accumulator = hsic.CKAAccumulator(kernel, estimator)
    accumulator.update(x, y)
    found = [
        hsic.cka(x, y, kernel, estimator),
        hsic.cka_matrix([x], [y], kernel, estimator)[0, 0],
        hsic.cka_test(x, y, kernel, estimator, rng=0).cka,
        accumulator.result()[0, 0],
    ]
    assert found == pytest.approx([expected] * 4, rel=1e-9)


@pytest.mark.parametrize(
    ("sample", "expected"), [("tied", 0.19788835818370495), ("weak", 0.02007764107783523), ("wide", 0.1000946324147764)]
)
def test_hyppo(recipes, sample, expected):
    """Hsic().statistic of hyppo 0.5.2."""
    assert recipes["hyppo_hsic"](*SAMPLES[sample]) == pytest.approx(expected, rel=1e-10)


@pytest.mark.parametrize(
    ("sample", "expected"), [("tied", 6004.643842345293), ("weak", 105.668659817384), ("wide", 1470.11344171237)]
)
def test_causal_learn(recipes, sample, expected):
    """KCI_UInd of causal-learn 0.1.4.8, with manual widths of 1."""
    assert recipes["kci_statistic"](*SAMPLES[sample]) == pytest.approx(expected, rel=1e-10)


@pytest.mark.parametrize(
    ("sample", "statistic", "pvalue"),
    [
        ("tied", 22.851774118690482, 1.8543591096016654e-56),
        ("weak", 1.063953614783861, 0.0005151520772067562),
        ("wide", 3.0185764313308194, 1.0772838798081903e-28),
    ],
)
def test_lingam(recipes, sample, statistic, pvalue):
    """hsic_test_gamma of lingam 1.13.0."""
    result = recipes["lingam_test"](*SAMPLES[sample])
    assert result.n * result.statistic == pytest.approx(statistic, rel=1e-6)
    assert result.pvalue == pytest.approx(pvalue, rel=1e-4, abs=0)


def test_three_variables():
    """dHsic(gamma=0.5).statistic of hyppo 0.5.2, on columns in units of their bandwidths."""
    stations, bandwidths = hsic.datasets.stations(), {"altitude": 250, "temperature": 1, "sunshine": 100}
    kernel = tuple(map(hsic.Gaussian, bandwidths.values()))
    result = hsic.joint_test(*map(stations.get, bandwidths), kernel=kernel, estimator="biased", null=hsic.Gamma())
    assert result.statistic == pytest.approx(0.05426864594440067, rel=1e-10)
