import matplotlib
import matplotlib.pyplot as plt
import numpy as np
import pytest

import hsic

matplotlib.use("agg")
NAME = r"cost $\nonsense$"
X, Y = hsic.datasets.parabola(50, rng=0)


@pytest.fixture
def ax():
    yield plt.subplots(figsize=(5, 4), dpi=40)[1]
    plt.close("all")


DRAWINGS = {
    "test": lambda x, y: hsic.independence_test(x, y).plot,
    "spectral": lambda x, y: hsic.independence_test(x, y, kernel=hsic.Gaussian(), null=hsic.Spectral()).plot,
    "gamma": lambda x, y: hsic.independence_test(x, y, kernel=hsic.Gaussian(), null=hsic.Gamma()).plot,
    "curve": lambda x, y: hsic.bandwidth_scan(x, y, grid=False).plot,
    "grid": lambda x, y: hsic.bandwidth_scan(x, y, grid=True).plot,
    "distances": lambda x, y: hsic.distance_summary(x, y, bandwidth=1).plot,
    "powers": lambda x, y: hsic.feature_correlations(x, y).plot,
    "tables": lambda x, y: hsic.agreement(x, y).plot,
    "where": lambda x, y: hsic.agreement(x, y).plot_scatter,
}


@pytest.mark.parametrize("x", [X, np.ones(50)], ids=["varying", "constant"])
@pytest.mark.parametrize("name", DRAWINGS)
def test_each_plot_draws_on_the_axes_and_shows_names_as_text(name, x, ax):
    assert DRAWINGS[name]({NAME: x}, {"depth": Y})(ax) is ax
    ax.figure.canvas.draw()
    words = " ".join(text.get_text() for text in ax.figure.findobj(matplotlib.text.Text))
    assert NAME.replace("$", r"\$") in words
    assert "depth" in words


def test_a_result_shows_every_resample_and_the_observed_value(ax):
    result = hsic.independence_test(X, Y, kernel=hsic.Gaussian())
    result.plot_null(ax)
    assert ax.patches[0].get_data().values.sum() == 999
    assert ax.lines[0].get_xdata()[0] == result.statistic < ax.get_xlim()[1]


@pytest.mark.parametrize("estimator", ["biased", "unbiased"])
def test_the_limit_law_lies_where_the_shuffles_do(estimator, ax):
    x, y = hsic.datasets.independent(400, rng=0)
    options = {"kernel": hsic.Gaussian(), "estimator": estimator, "rng": 0}
    hsic.independence_test(x, y, null=hsic.Spectral(), **options).plot_null(ax)
    chances, edges, _ = ax.patches[0].get_data()
    shuffled = hsic.independence_test(x, y, **options).null_distribution
    # The Dvoretzky-Kiefer-Wolfowitz bound for 999 draws, at a chance of 1e-4.
    assert np.abs(chances.cumsum() - (shuffled[:, None] <= edges[1:]).mean(axis=0)).max() < 0.071


def test_a_scan_keeps_evidence_and_magnitude_apart(ax):
    scan = hsic.bandwidth_scan(X, Y, grid=False, rng=0)
    lines = scan.plot(ax).lines
    np.testing.assert_array_equal(lines[0].get_ydata(), scan.scores)
    assert [line.get_ydata()[0] for line in lines if line.get_linestyle() == "--"] == [scan.linear.score]
    np.testing.assert_array_equal(scan.plot(show="magnitude").lines[0].get_ydata(), scan.hsic)


def test_the_tables_go_on_three_axes(ax):
    found, panels = hsic.agreement(X, Y), plt.subplots(1, 3)[1]
    np.testing.assert_array_equal(found.plot(panels).images[0].get_array(), found.product)
    with pytest.raises(ValueError, match="one axes or three"):
        found.plot(panels[:2])
