"""The default test's power beside five peers, on simulations that we did not write and on real pairs of columns.

    python benchmarks/power.py [hyppo] [real] [shapes]

The simulations are hyppo's own, called from the installed package. The last two sections need ../shared.
"""

import sys

import numpy as np
from common import print_table
from power_cases import REAL_ROWS, hyppo_cases, real_cases, shape_cases
from power_peers import PEERS, peer_power

import hsic

RUNS, REAL_RUNS = 400, 30


def default_power(case, runs):
    null = hsic.Permutation()
    return float(np.mean([hsic.independence_test(*case(seed), null=null, rng=seed).reject for seed in range(runs)]))


def hyppo():
    gaps, rows = {}, []
    for name, case in hyppo_cases().items():
        ours, peers = default_power(case, RUNS), peer_power(case, RUNS, 2)
        gaps[name] = max(peers.values()) - ours
        rows.append(
            [name, f"{ours:.2f}", *(f"{peers[p]:.2f}" if p in peers else "" for p in PEERS), f"{gaps[name]:.2f}"]
        )
    print_table(["Case", "default", *PEERS, "Gap to the best"], rows)
    worst = max(gaps, key=gaps.get)
    print(f"The worst gap is {gaps[worst]:.2f} ({worst}), and the mean gap {np.mean(list(gaps.values())):.2f}.\n")


def real():
    found = {}
    for (source, *_), case in real_cases().items():
        found.setdefault(source, []).append([default_power(case, REAL_RUNS), *peer_power(case, REAL_RUNS, 2).values()])
    found["all"] = [row for rows in found.values() for row in rows]
    rows = ([name, len(own), *(f"{each:.3f}" for each in np.mean(own, axis=0))] for name, own in found.items())
    print_table([f"{REAL_ROWS} rows at a time", "Pairs", "default", *PEERS], rows)


def shapes():
    found = {name: default_power(case, RUNS) for name, case in shape_cases().items()}
    found["mean"] = np.mean(list(found.values()))
    print_table(["Shape", "default"], ([name, f"{power:.3f}"] for name, power in found.items()))


if __name__ == "__main__":
    sections = {section.__name__: section for section in (hyppo, real, shapes)}
    for name in sys.argv[1:] or sections:
        sections[name]()
