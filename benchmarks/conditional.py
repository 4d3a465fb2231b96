"""The conditional test beside causal-learn's KCI and RCIT and tigramite's CMIknn.

    python benchmarks/conditional.py TABLE... [--runs 4] [--rows 400 1000] [--columns 1 3 5] [--only WORD...]

The tables are speed, screen, power, peers and constants, and one for each set of designs: ordinary, further,
real, smooth and stress. Those take `--runs` draws of z, and on each `--copies` draws of x and y. The x and y of one
copy are linked and those of two are not, so 8 copies give 8 tests of the power and 56 of the level for 16 fits.
"""

import argparse
import time
import zlib
from functools import partial
from itertools import combinations, product
from unittest.mock import patch

import confounding
import numpy as np
from common import duration, print_table
from confounding import DEPENDENT, FURTHER, ORDINARY, REAL, SMOOTH, STRESS, with_columns

import hsic
from hsic.inference.causal.columns import settings_of
from hsic.inference.conditional import misfit, products, residuals
from hsic.inference.conditional.many import PairsGiven
from hsic.inference.conditional.regression import ridge
from hsic.inputs.variables import as_sample, as_variable


def draw(design, n, d, seed):
    rng = np.random.default_rng([seed, n, d])
    z = rng.normal(size=(n, d))
    return *design(z, z.sum(axis=1) / d**0.5, *rng.normal(size=(2, n))), z


def ours(x, y, z):
    return hsic.conditional_test(x, y, z, rng=0).pvalue


def numbers(x, y, z):
    """Columns of floats, with an indicator for each label, which is how the peers must be given them."""
    import pandas as pd

    return np.float64(x)[:, None], np.float64(y)[:, None], pd.get_dummies(pd.DataFrame(z)).to_numpy(float)


def kci(x, y, z):
    from causallearn.utils.KCI.KCI import KCI_CInd

    return KCI_CInd().compute_pvalue(*numbers(x, y, z))[0]


def rcit(x, y, z):
    from causallearn.utils.RCIT.RCIT import RCIT

    return RCIT().compute_pvalue(*numbers(x, y, z))[0]


def cmiknn(x, y, z):
    """With 39 shuffles in place of its 500, which is enough for level 0.05."""
    from tigramite.independence_tests.cmiknn import CMIknn

    return CMIknn(sig_samples=39, workers=1).run_test_raw(*numbers(x, y, z))[1]


def processor_time(work, repeats=1):
    times = []
    for _ in range(repeats):
        began = time.process_time()
        work()
        times.append(time.process_time() - began)
    return min(times)


def speed_rows():
    for test in (ours, kci, rcit):
        test(*draw(SMOOTH["linear"], 200, 2, 0))  # imports are not timed
    for n, d in [(400, 1), (400, 5), (2000, 1), (2000, 5), (100_000, 1), (100_000, 5)]:
        data, repeats = draw(SMOOTH["tanh and quadratic"], n, d, 0), 3 if n <= 2000 else 1
        own = processor_time(partial(ours, *data), repeats)
        peers = (
            processor_time(partial(kci, *data)) if n <= 2000 else None,
            processor_time(partial(rcit, *data), repeats),
        )
        yield f"{n:,}", d, duration(own), *(f"{duration(t)} ({t / own:,.1f} x)" if t else "too large" for t in peers)


def screen_rows():
    """50 columns that follow 5 others, of which ten pairs are linked. The loop is scaled from 10 of its 1,225 tests."""
    rng = np.random.default_rng(0)
    z, noise = rng.normal(size=(2000, 5)), rng.normal(size=(2000, 50))
    noise[:, :10] += noise[:, 10:20] / 4
    table = np.hstack([z, np.tanh(z @ rng.normal(size=(5, 50)) / 2) + noise / 2])
    some = list(combinations(range(5, 55), 2))[::123]
    loop = processor_time(lambda: [ours(table[:, i], table[:, j], z) for i, j in some]) * 1225 / len(some)
    own = processor_time(lambda: hsic.screen(table, given=range(5), rng=0))
    yield duration(own), duration(loop), f"{loop / own:.0f} x"


def shared_fits(variables, z, pairs):
    """For these pairs of variables, whether the test rejects and whether it is undecided. Each is fitted once."""
    tests = PairsGiven(list(map(as_variable, variables)), as_sample({"z": z}), settings_of())
    found = (tests.trial(i, j, (i, j)).calibration for i, j in pairs)
    return np.array([(each.pvalue <= 0.05, each.undecided(0.05)) for each in found])


def rates(name, design, n, options):
    """The level, the share of true nulls left undecided, and the power for a link that is 0.15 at 1,000 rows."""
    copies, link, found = options.copies, 0.15 * (1000 / n) ** 0.5, []
    for run in range(options.runs):
        seed = zlib.crc32(f"{name} {run}".encode())
        xs, ys, zs = zip(*(confounding.draw(design, n, seed, link, copy) for copy in range(copies)), strict=True)
        found.append(shared_fits(xs + ys, zs[0], product(range(copies), range(copies, 2 * copies))))
    linked = np.tile(np.eye(copies, dtype=bool).ravel(), options.runs)
    (level, undecided), (power, _) = (np.vstack(found)[which].mean(axis=0) for which in (~linked, linked))
    return f"{level:.3f}", f"{undecided:.2f}", f"{power:.2f}"


def design_table(designs, options):
    chosen = {name: each for name, each in designs.items() if any(word in name for word in options.only)}
    header = [f"{what}, {n:,} rows" for n in options.rows for what in ("level", "undecided", "power")]
    rows = (
        [name, *(cell for n in options.rows for cell in rates(name, each, n, options))] for name, each in chosen.items()
    )
    print_table(["x and y share", *header], rows)


def power_rows(options):
    """50 samples of 400 rows for each run."""
    columns = []
    for d in options.columns[:2]:
        own, peer = [], []
        for seed in range(50 * options.runs):
            x, ys, z = draw(
                lambda z, s, e, f: (np.tanh(s) + e, [s / 2 + add(z, e, f) for add in DEPENDENT.values()]), 400, d, seed
            )
            own.append(shared_fits([x, *ys], z, [(0, 1 + j) for j in range(len(ys))])[:, 0])
            peer.append([np.nan if options.alone else kci(x, y, z) <= 0.05 for y in ys])
        columns += [np.mean(own, axis=0), np.mean(peer, axis=0)]
    return ([name, *(f"{column[j]:.3f}" for column in columns)] for j, name in enumerate(DEPENDENT))


def constant_rows(options):
    """The level on a hard trend, and the power for a weak line, with each constant switched off."""
    switches = {
        "none": (misfit, "UNSEEN", misfit.UNSEEN),
        "undersmoothing": (residuals, "UNDERSMOOTHING", 2.0),
        "the check": (misfit, "UNSEEN", 0.0),
        "elimination": (ridge, "WORTH_KEEPING", -np.inf),
        "the widest kernels' weight": (products, "_WIDEST_WEIGHT", 1.0),
    }
    for name, switch in switches.items():
        with patch.object(*switch):
            hard = rates("hard", FURTHER["a staircase"], 400, options)[0]
            samples = (
                draw(lambda z, s, e, f: (s + e, s + f + 0.15 * e), 400, 1, seed) for seed in range(25 * options.runs)
            )
            yield name, hard, f"{np.mean([ours(*sample) <= 0.05 for sample in samples]):.2f}"


def peer_rows(options):
    """Level and power at 400 rows, from `--runs` independent samples each, and the mean time of a test."""
    for test in (ours, kci, rcit, cmiknn):
        test(*draw(SMOOTH["linear"], 100, 2, 0))
        cells, began = [], time.process_time()
        for link in (0, 0.15 * 2.5**0.5):
            designs = [each for name, each in ORDINARY.items() if name != "bands of age"]
            samples = (
                confounding.draw(each, 400, 100 * i + run, link)
                for i, each in enumerate(designs)
                for run in range(options.runs)
            )
            cells.append(f"{np.mean([test(*sample) <= 0.05 for sample in samples]):.2f}")
        yield test.__name__, *cells, duration((time.process_time() - began) / (2 * len(designs) * options.runs))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", default=["speed", "ordinary", "power"])
    parser.add_argument("--runs", type=int, default=4)
    parser.add_argument("--copies", type=int, default=8)
    parser.add_argument("--rows", type=int, nargs="+", default=[400, 1000, 4000])
    parser.add_argument("--columns", type=int, nargs="+", default=[1, 3, 5])
    parser.add_argument("--only", nargs="+", default=[""], help="keep the designs whose name has one of these words")
    parser.add_argument("--alone", action="store_true", help="leave KCI out of the power table")
    options = parser.parse_args()
    sets = {"ordinary": ORDINARY, "further": FURTHER, "real": REAL}
    for label, designs in ("smooth", SMOOTH), ("stress", STRESS):
        sets[label] = {
            f"{name}, {d} in z": with_columns(each, d) for name, each in designs.items() for d in options.columns
        }
    for table in options.tables:
        if table == "speed":
            print_table(["rows", "columns of z", "hsic", "KCI", "RCIT"], speed_rows())
        elif table == "screen":
            print_table(["screen", "loop", "ratio"], screen_rows())
        elif table == "constants":
            print_table(["switched off", "level on a staircase", "power for a line"], constant_rows(options))
        elif table == "peers":
            print_table(["test", "level", "power", "time"], peer_rows(options))
        elif table == "power":
            header = [f"{name}, {d} in z" for d in options.columns[:2] for name in ("hsic", "KCI")]
            print_table(["dependence", *header], power_rows(options))
        else:
            design_table(sets[table], options)
