"""Level and power beside the peers: the tables of docs/validation.md. About eight minutes on two cores.

Name some of the sections (power, level, nulls, large, tails) to run only those.
"""

import sys
from functools import partial
from multiprocessing import Pool

import numpy as np
import tails
from common import print_table
from relations import ONE_COLUMN, SEVERAL_COLUMNS
from scipy import signal, special
from threadpoolctl import threadpool_limits

import hsic
from hsic.engine import planner

GAUSSIAN = hsic.Gaussian()


def ours(x, y, seed, **options):
    return hsic.independence_test(x, y, rng=seed, **options).pvalue


def kci(x, y, seed):
    from causallearn.utils.KCI.KCI import KCI_UInd

    return KCI_UInd().compute_pvalue(x.reshape(len(x), -1), y.reshape(len(y), -1))[0]


def lingam(x, y, seed):
    """lingam's test, by the call that reproduces it."""
    kernel = tuple(hsic.Gaussian(GAUSSIAN.fit(v[:100]).bandwidth / 2**0.5) for v in (x, y))
    return ours(x, y, seed, kernel=kernel, null=hsic.Gamma("lingam"))


def rates(pool, trial, runs):
    """The p-values of `runs` trials, each given its seed."""
    return np.array(pool.map(trial, range(runs), chunksize=25))


POWER_TESTS = {
    "default": ours,
    "`Gaussian()`": partial(ours, kernel=GAUSSIAN),
    "distance covariance": partial(ours, kernel=hsic.Distance(), estimator="biased"),
    "lingam": lingam,
    "KCI": kci,
}


def power_trial(index, seed):
    x, y = SHAPES[index](np.random.default_rng([2027, seed]), 100)
    return [test(x, y, seed) for test in POWER_TESTS.values()]


def power(pool):
    table = np.array([(rates(pool, partial(power_trial, i), 400) <= 0.05).mean(axis=0) for i in range(len(SHAPES))])
    rows = [[shape.__name__, *(f"{p:.2f}" for p in row)] for shape, row in zip(SHAPES, table, strict=True)]
    print_table(["Shape", *POWER_TESTS], [*rows, ["**mean**", *(f"**{p:.3f}**" for p in table.mean(axis=0))]])


MARGINS = {
    "normal": lambda rng, n: rng.normal(size=n),
    "Cauchy": lambda rng, n: rng.standard_cauchy(n),
    "tied": lambda rng, n: rng.poisson(3, n),
    "categorical": lambda rng, n: rng.integers(6, size=n).astype(str),
    "50 columns": lambda rng, n: rng.normal(size=(n, 50)),
}
FEW = hsic.Permutation(199)
REPRESENTATIONS = {
    "default, n = 40": (40, {}),
    "dense, crossed, n = 40": (40, {"kernel": GAUSSIAN, "approximation": hsic.Exact("dense")}),
    "dense, shifts, n = 100": (100, {"kernel": GAUSSIAN, "approximation": hsic.Exact("dense")}),
    "Cholesky, n = 40": (40, {"kernel": GAUSSIAN, "approximation": hsic.Exact("cholesky")}),
    "Nyström rank 3, n = 40": (40, {"kernel": GAUSSIAN, "approximation": hsic.Nystrom(3)}),
    "Nyström rank 8, shifts, n = 450": (450, {"kernel": hsic.Gaussian(8), "approximation": hsic.Nystrom(8)}),
    "random features, n = 40": (40, {"kernel": GAUSSIAN, "approximation": hsic.RandomFeatures(10)}),
    "table, n = 12,000": (12_000, {"kernel": hsic.Gaussian(1), "approximation": hsic.Binned(2)}),
}


def level_trial(representation, margin, seed):
    n, options = REPRESENTATIONS[representation]
    if margin == "categorical" and options:
        kernel = hsic.Linear() if "random" in representation else hsic.Delta()
        options = {"kernel": kernel, "approximation": None if "table" in representation else options["approximation"]}
    rng = np.random.default_rng([1, seed])
    x, y = MARGINS[margin](rng, n), MARGINS[margin](rng, n)
    if options.get("kernel") == hsic.Linear():
        x, y = (v[:, None] == np.unique(v) for v in (x, y))
    return ours(x, y, seed, null=FEW, **options)


def level(pool):
    def cell(representation, margin):
        if "table" in representation and margin == "50 columns":
            return ""
        p = rates(pool, partial(level_trial, representation, margin), 2000)
        return f"{np.mean(p <= 0.05):.3f}, {np.mean(p <= 0.01):.3f}"

    print_table(["Representation", *MARGINS], ([name, *(cell(name, m) for m in MARGINS)] for name in REPRESENTATIONS))


def series(rng, effect):
    x, y = signal.lfilter([1], [1, -0.9], rng.normal(size=(2, 300)))[:, 100:]
    y = y + effect * x
    return x, y, ours(x, y, rng, null=hsic.Shift())


def clustered(rng, effect):
    subject = np.repeat(np.arange(30), rng.integers(2, 7, 30))
    x, y = rng.normal(size=(2, 30))[:, subject] + 0.5 * rng.normal(size=(2, len(subject)))
    y = y + 0.6 * effect * x
    return x, y, ours(x, y, rng, null=hsic.Permutation(199, clusters=subject))


def confounded(rng, effect):
    site = rng.integers(4, size=100)
    x, y = site + rng.normal(size=(2, 100))
    y = y + 0.4 * effect * x
    return x, y, ours(x, y, rng, null=hsic.Permutation(199, strata=site))


def regression(noise, rng, effect):
    x = rng.normal(size=100)
    y = 1 + x + noise(rng, 100) * np.exp(0.35 * effect * x)
    return x, y - np.polyval(np.polyfit(x, y, 1), x), hsic.residual_test(x, y, n_resamples=199, rng=rng).pvalue


def copula_scores(scales, x, y):
    return [special.ndtri(-np.expm1(-v / scale).clip(-1 + 1e-15)) for v, scale in zip((x, y), scales, strict=False)]


def copula_fit(x, y):
    scales = x.mean(), y.mean()
    return *scales, np.corrcoef(*copula_scores(scales, x, y))[0, 1]


def copula_draw(fitted, n, rng, bend=0.0):
    u, noise = rng.normal(size=(2, n))
    v = fitted[2] * u + np.sqrt(1 - fitted[2] ** 2) * (noise + bend * (u * u - 1)) / np.sqrt(1 + 2 * bend**2)
    return -fitted[0] * special.log_ndtr(-u), -fitted[1] * special.log_ndtr(-v)


def copula_transform(fitted, x, y):
    u, v = copula_scores(fitted, x, y)
    return u, v - fitted[2] * u


def copula(rng, effect):
    x, y = copula_draw((2, 5, 0.6), 50, rng, 0.45 * effect)
    model = {"fit": copula_fit, "simulate": copula_draw, "transform": copula_transform}
    result = hsic.bootstrap_test(x, y, **model, kernel=hsic.Gaussian(1), n_resamples=19, rng=rng)
    return *copula_transform(copula_fit(x, y), x, y), result.pvalue


DESIGNS = {
    "AR(1) series, coefficient 0.9, n = 200: `Shift()`": series,
    "30 clusters of 2 to 6 rows: `clusters`": clustered,
    "a confounding stratum, n = 100: `strata`": confounded,
    "normal errors, n = 100: `residual_test`": partial(regression, lambda rng, n: rng.normal(size=n)),
    "exponential errors, n = 100: `residual_test`": partial(regression, lambda rng, n: rng.exponential(size=n) - 1),
    "Poisson errors, n = 100: `residual_test`": partial(regression, lambda rng, n: rng.poisson(3, n) - 3),
    "Cauchy errors, n = 100: `residual_test`": partial(regression, lambda rng, n: rng.standard_cauchy(n)),
    "fitted margins and copula, n = 50: `bootstrap_test`": copula,
}


def design_trial(name, effect, seed):
    x, y, right = DESIGNS[name](np.random.default_rng([2, seed]), effect)
    return right, ours(x, y, seed, kernel=GAUSSIAN, null=FEW), kci(x, y, seed)


def nulls(pool):
    def row(name):
        null, effect = (
            (rates(pool, partial(design_trial, name, e), runs) <= 0.05) for e, runs in ((0, 2000), (1, 300))
        )
        shares = null[:, 0], effect[:, 0], null[:, 1], effect[:, 1], null[:, 2]
        return name, *(f"{share.mean():.3f}" for share in shares)

    header = ["Design and remedy", "Level", "Power", "Plain shuffles: level", "Plain shuffles: power", "KCI: level"]
    print_table(header, map(row, DESIGNS))


def diluted(shape, n, share, rng):
    """The shape, with all but a share of its rows paired at random."""
    x, y = shape(rng, n)
    y[int(share * n) :] = rng.permutation(y[int(share * n) :])
    return x, y


def large_trial(index, seed):
    rng, shape = np.random.default_rng([3, seed]), SHAPES[index]
    if np.ndim(shape(rng, 5)[0]) == 1:
        x, y = diluted(shape, 2000, 0.2, rng)
        return ours(x, y, seed, null=FEW), ours(x, y, seed, null=FEW, approximation=hsic.Binned())
    x, y = diluted(shape, 600, 0.4, rng)
    exact, limit = ours(x, y, seed, null=FEW), planner.DENSE_SEARCH_ROWS
    planner.DENSE_SEARCH_ROWS = 0
    approximate = ours(x, y, seed, null=FEW)
    planner.DENSE_SEARCH_ROWS = limit
    return exact, approximate


def large(pool):
    def row(label, indices):
        rejected = np.concatenate([rates(pool, partial(large_trial, i), 50) <= 0.05 for i in indices])
        return label, *(f"{share:.3f}" for share in rejected.mean(axis=0))

    one = [i for i, shape in enumerate(SHAPES) if np.ndim(shape(np.random.default_rng(0), 5)[0]) == 1]
    several = [i for i in range(len(SHAPES)) if i not in one]
    groups = {"one column, in bins (n = 2000)": one, "several columns, as features (n = 600)": several}
    print_table(["Shapes", "Exact", "Large-sample path"], (row(*group) for group in groups.items()))


SHAPES = ONE_COLUMN + SEVERAL_COLUMNS
SECTIONS = {"power": power, "level": level, "nulls": nulls, "large": large, "tails": lambda pool: tails.main()}

if __name__ == "__main__":
    with Pool(initializer=threadpool_limits, initargs=(1,)) as workers:
        for section in sys.argv[1:] or SECTIONS:
            SECTIONS[section](workers)
