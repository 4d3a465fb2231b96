"""`lag_test`, `serial_test`, `hsic lags` and `--time`."""

import json

import numpy as np
import oracles
import pandas as pd
import pytest
from scipy.signal import lfilter

import hsic
from hsic.cli import main
from hsic.engine.planner import Job
from hsic.grams.choose import pair_of
from hsic.inference.lags.statistic import Lags
from hsic.inputs.variables import as_variable

X, NOISE = np.random.default_rng(0).normal(size=(2, 200))
Y = np.roll(X, 3) + NOISE


def test_the_lag_is_positive_when_x_comes_first():
    result = hsic.lag_test(X, Y, 5, rng=0)
    assert (result.lag, result.pvalue, result.lags[result.pvalues <= 0.05].tolist()) == (3, 0.001, [3])
    assert ((result.scores > result.threshold) == (result.pvalues <= 0.05)).all()
    assert str(result).startswith("x and y are dependent, most at lag 3: x comes first.")
    assert json.loads(json.dumps(result.to_dict()))["lags"] == list(range(-5, 6))
    assert hsic.lag_test(Y, X, 5, rng=0).lag == -3
    assert hsic.lag_test(X, np.roll(X, 2) ** 2 + NOISE, rng=0).lag == 2
    slow = lfilter([1], [1, -0.5], X)
    assert hsic.lag_test(slow, np.roll(slow, 4) / 2 + 1.5 * NOISE, 5, rng=0).lag == 4
    walks = hsic.lag_test(X.cumsum(), Y.cumsum(), 5, rng=0)
    assert (walks.lag, walks.reject, walks.series_view) == (3, True, "changes")


@pytest.mark.parametrize("values", [lambda v: v, np.sign], ids=["features", "table"])
def test_each_lag_is_the_plain_statistic_of_the_shifted_series(values):
    def pair(y):
        return pair_of(
            as_variable(values(X)), as_variable(values(y)), hsic.Adaptive(), None, "unbiased", 0, Job(200, 9)
        )

    lags = Lags(pair(Y), np.arange(200), np.arange(-2, 4), sums=False, guarded=False)
    expected = [pair(np.roll(Y, -lag)).scores.ravel() for lag in range(-2, 4)]
    np.testing.assert_allclose(lags.scores, expected, atol=0.01)


def test_the_level_holds_on_drifting_walks():
    pairs = (0.3 + np.random.default_rng(0).normal(size=(100, 2, 80))).cumsum(axis=2)
    rejections = sum(hsic.lag_test(*pair, 3, n_resamples=99, rng=i).reject for i, pair in enumerate(pairs))
    assert rejections <= oracles.most_rejections(100, 0.05)


def test_serial_test_finds_volatile_spells_and_holds_its_level_on_residuals():
    rng, rejections = np.random.default_rng(0), 0
    returns = np.exp(lfilter([1], [1, -0.97], rng.normal(size=400)) / 4) * rng.normal(size=400)
    assert str(hsic.serial_test(returns, rng=0)).startswith("x depends on its own past")
    for series in lfilter([1], [1, -0.7], rng.normal(size=(100, 120))):
        residuals = series[1:] - np.polyval(np.polyfit(series[:-1], series[1:], 1), series[:-1])
        rejections += hsic.serial_test(residuals, 5, n_resamples=99, rng=rng).reject
    assert rejections <= oracles.most_rejections(100, 0.05)


def test_long_series_get_an_analytic_tail():
    x, e = np.random.default_rng(0).normal(size=(2, 6000))
    result = hsic.lag_test(x, np.roll(x, 37) / 4 + e, 50)
    assert (result.lag, result.n_resamples, np.count_nonzero(result.pvalues < 0.01)) == (37, 0, 1)
    assert result.pvalue < 1e-20


@pytest.mark.parametrize(("frequency", "step"), [("D", "1 day"), ("B", "1 working day"), ("MS", "1 month")])
def test_time_orders_the_rows_and_gaps_stay_open(frequency, step):
    frame = pd.DataFrame({"x": X, "y": Y, "t": pd.date_range("2001-01-01", periods=200, freq=frequency)})
    frame = frame.sample(frac=0.7, random_state=0)
    result = hsic.lag_test(frame.x, frame.y, 5, time=frame.t, rng=0)
    assert (result.lag, result.step, np.count_nonzero(result.pvalues <= 0.05)) == (3, step, 1)
    assert "gaps" in result.notes[0]


def test_missing_values_leave_gaps():
    result = hsic.lag_test(np.where(np.arange(200) % 4 == 0, np.nan, X), Y, 5, nan_policy="omit", rng=0)
    assert (result.lag, result.n_dropped) == (3, 50)


def test_uneven_times_and_constants_are_named():
    assert "unevenly" in hsic.lag_test(X, Y, 2, time=np.exp(NOISE).cumsum()).notes[0]
    constant = hsic.lag_test(X, np.ones(200), 2)
    assert (constant.pvalue, "y is constant" in constant.notes[0]) == (1, True)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"time": np.arange(200) // 2}, "100 rows whose time another row has too, such as 0"),
        ({"time": ["a", "b"] * 100}, "dates or numbers"),
        ({"max_lag": 100}, "too long for 200 rows"),
        ({"max_lag": -1}, "at least 0"),
    ],
)
def test_bad_input_names_its_cause(options, message):
    with pytest.raises(ValueError, match=message):
        hsic.lag_test(X, Y, **options)


def test_the_commands_take_a_time(tmp_path, capsys):
    path, days = str(tmp_path / "walks.csv"), pd.date_range("2020-01-01", periods=200)
    table = pd.DataFrame({"day": days, "a": X.cumsum(), "b": Y.cumsum(), "c": NOISE[::-1].cumsum()})
    table.drop(index=[50, 51]).sample(frac=1, random_state=0).to_csv(path, index=False)

    def output(command, *flags):
        assert main([command, path, "--time", "day", *flags]) == 0
        return "".join(capsys.readouterr())

    assert "most at lag 3: a comes first" in output("lags", "-x", "a", "-y", "b", "--plot", str(tmp_path / "lags.png"))
    assert (tmp_path / "lags.png").stat().st_size > 5000
    assert "a depends on its own past" in output("lags", "-x", "a")
    tested = output("test", "-x", "a", "-y", "c")
    assert all(part in tested for part in ("Cannot tell", "--null permutation", "1 gap"))
    assert "undecided" in output("screen")
