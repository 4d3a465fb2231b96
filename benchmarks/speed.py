"""The main test beside the fastest peers, with 999 permutations, in one run. About two minutes."""

import dcor
import numpy as np
from common import best_time, duration, print_table

import hsic


def data(n, columns):
    x, noise = np.random.default_rng(n).normal(size=(2, n, columns))
    return x, x**2 + 0.5 * noise


def distance_covariance(x, y):
    dcor.independence.distance_covariance_test(x, y, num_resamples=999, random_state=0)


def nystrom_loop(x, y, rank=80):
    rng = np.random.default_rng(0)

    def features(v):
        width = np.median(np.abs(v[:300] - v[:300].T))
        landmarks = v[rng.choice(len(v), rank, replace=False)]
        across, among = (np.exp(-0.5 * ((a - landmarks.T) / width) ** 2) for a in (v, landmarks))
        f = np.linalg.solve(np.linalg.cholesky(among + 1e-6 * np.eye(rank)), across.T).T
        return np.ascontiguousarray(f - f.mean(axis=0))

    f, g = features(x), features(y)
    return [np.sum((f.T @ g[rng.permutation(len(g))]) ** 2) for _ in range(1000)]


PEERS = {
    "dcor": distance_covariance,
    "NumPy loop": nystrom_loop,
}
GAUSSIAN = {"kernel": hsic.Gaussian()}
JOBS = [
    ("default", 100, 1, {}, "dcor"),
    ("`Gaussian()`", 1500, 1, GAUSSIAN, "dcor"),
    ("default", 1500, 1, {}, "dcor"),
    ("`Distance()`", 1500, 1, {"kernel": hsic.Distance()}, "dcor"),
    ("`Gaussian()`", 2000, 20, GAUSSIAN, "dcor"),
    ("default", 2000, 20, {}, "dcor"),
    ("`Gaussian()`, `Nystrom(rank=80)`", 1500, 1, {**GAUSSIAN, "approximation": hsic.Nystrom(80)}, "NumPy loop"),
]


def rows():
    theirs = {}
    for label, n, columns, options, peer in JOBS:
        x, y = data(n, columns)
        ours = best_time(lambda: hsic.independence_test(x, y, rng=0, **options))
        if (peer, n) not in theirs:
            theirs[peer, n] = best_time(lambda: PEERS[peer](x, y))
        other = theirs[peer, n]
        yield label, f"{n:,}", columns, duration(ours), f"{peer}, {duration(other)}", f"{other / ours:,.1f}"


if __name__ == "__main__":
    distance_covariance(*data(10, 1))  # compile its code first
    print_table(["Test", "Rows", "Columns", "hsic", "Peer", "Ratio"], rows())
