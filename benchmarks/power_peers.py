"""The power of other tests, each against a null distribution that is simulated once for a case."""

import warnings

import numpy as np
from scipy import stats
from scipy.spatial.distance import cdist


def distance_covariance(x, y):
    """dcor's and energy's test statistic, over a scale that no shuffle changes."""
    a, b = (cdist(v, v) for v in (x, y))
    a, b = (d - d.mean(axis=0) - d.mean(axis=1, keepdims=True) + d.mean() for d in (a, b))
    # A null that is shared by samples needs each sample's own permutation mean taken off.
    return (np.vdot(a, b) - a.trace() * b.trace() / (len(x) - 1)) / (np.linalg.norm(a) * np.linalg.norm(b) or 1)


def mgc(x, y):
    from hyppo.independence import MGC

    return MGC().statistic(x, y)


def hhg(x, y):
    from hyppo.independence import HHG

    return HHG().statistic(x, y)


def xi(x, y):
    return stats.chatterjeexi(x[:, 0], y[:, 0]).statistic


def spearman(x, y):
    return abs(np.corrcoef(stats.rankdata(x), stats.rankdata(y))[0, 1])


PEERS = {"distance covariance": distance_covariance, "MGC": mgc, "HHG": hhg, "xi": xi, "Spearman": spearman}
ONE_COLUMN = ("xi", "Spearman")


def peer_power(case, runs, shuffles):
    """Each peer's power at 0.05 on `runs` samples. The null is of `shuffles` more pairings of each of those."""
    rng = np.random.default_rng(0)
    samples = [[np.reshape(v, (len(v), -1)).astype(float) for v in case(seed)] for seed in range(runs)]
    shuffled = [(x, rng.permutation(y)) for x, y in samples for _ in range(shuffles)]
    wide = max(v.shape[1] for v in samples[0]) > 1
    found = {}
    with warnings.catch_warnings(action="ignore"):
        for name, statistic in PEERS.items():
            if not (wide and name in ONE_COLUMN):
                values, null = (np.nan_to_num([statistic(*pair) for pair in pairs]) for pairs in (samples, shuffled))
                found[name] = float(np.mean(values > np.quantile(null, 0.95, method="weibull")))
    return found
