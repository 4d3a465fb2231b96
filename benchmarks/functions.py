"""The functions that have no benchmark of their own, on small and large heavy-tailed data. About two minutes.

Each stands beside a peer where there is one, and otherwise beside the few lines that a user would write.
"""

import sys
from functools import partial

import dcor
import numpy as np
from common import best_time, duration, numpy_cka, print_table
from hyppo.independence import Hsic
from scipy import integrate
from scipy.spatial.distance import pdist, squareform
from sklearn.feature_selection import mutual_info_regression

import hsic


def data(n, columns):
    x, noise = np.random.default_rng([n, columns]).standard_t(3, (2, n, columns))
    return x, np.abs(x) + noise


def centred_gram(v):
    distances = pdist(v)
    gram = np.exp(-0.5 * (squareform(distances) / np.median(distances)) ** 2)
    gram -= gram.mean(axis=0)
    return gram - gram.mean(axis=1, keepdims=True)


def plain_hsic(x, y):
    return np.vdot(centred_gram(x), centred_gram(y))


def refits(x, y, count=10):
    """Least squares and HSIC of the residuals, `count` times."""
    design = np.column_stack([x, np.ones(len(x))])
    gram = centred_gram(x)
    return [np.vdot(gram, centred_gram(y - design @ np.linalg.lstsq(design, y)[0])) for _ in range(count)]


def bootstrap(x, y):
    def simulate(_, n, rng):
        return rng.standard_t(3, (2, n, x.shape[1]))

    return hsic.bootstrap_test(x, y, fit=lambda x, y: None, simulate=simulate, n_resamples=99, rng=0)


def accumulated(x, y):
    accumulator = hsic.CKAAccumulator()
    for start in range(0, len(x), 128):
        accumulator.update([x[start : start + 128]], [y[start : start + 128]])
    return accumulator.result()


def imhof(q, weights):
    def integrand(u):
        angle = np.arctan(weights * u).sum() / 2 - q * u / 2
        return np.sin(angle) / u * np.exp(-np.log1p((weights * u) ** 2).sum() / 4)

    return 0.5 + integrate.quad(integrand, 0, np.inf, limit=200)[0] / np.pi


def tail(function, x, _):
    weights = np.abs(x[:, 0]) / np.arange(1, len(x) + 1) ** 0.5
    return function(2 * weights.sum(), weights)


def powers(x, y):
    return np.corrcoef(np.hstack([v ** np.arange(1, 5) for v in (x, y)]).T)


# Ours, the sizes, the baseline's name, the baseline, and how many times the baseline must be run to do the same job.
JOBS = {
    "`statistic`": (hsic.statistic, [(100, 1), (3000, 1), (3000, 20)], "NumPy", plain_hsic, 1),
    "`cka`, `Gaussian()`": (
        partial(hsic.cka, kernel=hsic.Gaussian()),
        [(100, 1), (3000, 5)],
        "hyppo",
        Hsic().statistic,
        1,
    ),
    "`statistic`, `Distance()`": (
        partial(hsic.statistic, kernel=hsic.Distance()),
        [(100, 1), (1000, 1), (10_000, 1), (1_000_000, 1), (100, 20), (3000, 20)],
        "dcor",
        dcor.u_distance_covariance_sqr,
        1,
    ),
    "`cka`": (hsic.cka, [(100, 10), (5000, 256)], "NumPy, biased", numpy_cka, 1),
    "`CKAAccumulator`": (accumulated, [(5000, 256)], "NumPy, biased, in one batch", numpy_cka, 1),
    "`cka_test`": (hsic.cka_test, [(100, 10), (2000, 256)], "NumPy, 1,000 times", numpy_cka, 1000),
    "`factor`": (
        lambda x, y: hsic.factor(x),
        [(100, 1), (2000, 1)],
        "`eigh`",
        lambda x, y: np.linalg.eigh(centred_gram(x)),
        1,
    ),
    "`residual_test`": (
        lambda x, y: hsic.residual_test(x, y[:, 0]),
        [(100, 1), (2000, 5)],
        "NumPy, 1,000 refits",
        lambda x, y: refits(x, y[:, :1]),
        100,
    ),
    "`bootstrap_test`, 99 samples": (bootstrap, [(100, 1), (2000, 1)], "NumPy, one kernel", plain_hsic, 100),
    "`feature_scores`": (
        lambda x, y: hsic.feature_scores(x, y[:, 0]),
        [(100, 10), (2000, 200)],
        "`mutual_info_regression`",
        lambda x, y: mutual_info_regression(x, y[:, 0]),
        1,
    ),
    "`distance_summary`": (
        hsic.distance_summary,
        [(100, 1), (3000, 5)],
        "`pdist` and quantiles",
        lambda *both: [np.quantile(pdist(v), [0.1, 0.5, 0.9]) for v in both],
        1,
    ),
    "`feature_correlations`": (hsic.feature_correlations, [(100, 1), (1_000_000, 1)], "`corrcoef`", powers, 1),
    "`agreement`": (lambda x, y: hsic.agreement(x, y, hsic.Gaussian()), [(100, 1), (3000, 1)], "NumPy", plain_hsic, 1),
    "`weighted_chi2_sf`": (
        partial(tail, hsic.weighted_chi2_sf),
        [(20, 1), (5000, 1)],
        "Imhof's integral by `quad`",
        partial(tail, imhof),
        1,
    ),
}


def row(name, size, ours, baseline, theirs):
    return name, "{:,} × {}".format(*size), duration(ours), f"{baseline}, {duration(theirs)}", f"{theirs / ours:,.1f}"


def functions(wanted):
    for name, (function, sizes, baseline, other, repeats) in JOBS.items():
        for size in sizes if wanted in name else ():
            ours, theirs = (best_time(partial(each, *data(*size)), budget=0.5, most=200) for each in (function, other))
            yield row(name, size, ours, baseline, repeats * theirs)


if __name__ == "__main__":
    part = sys.argv[1] if len(sys.argv) > 1 else ""
    Hsic().statistic(*data(20, 1))  # compile its code first
    print_table(["Function", "Size", "hsic", "Baseline", "Ratio"], functions(part))
