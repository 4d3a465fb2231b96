import numpy as np
import pytest

import hsic
from hsic.engine.family import Family, Member
from hsic.engine.schemes import Shuffles
from hsic.engine.search import resampling_pvalue, search
from hsic.grams.choose import pair_of
from hsic.inputs.variables import as_variable

N = 40


def family(shares, seed=0):
    """One skewed candidate in the first group, and many in the second."""
    x, y, *others = map(as_variable, np.random.default_rng(seed).normal(size=(5, N)))
    job = hsic.Permutation().job(N)

    def member(column, kernel, group):
        return Member(lambda: pair_of(column, y, kernel, None, "unbiased", 0, job), None, group)

    members = [member(x, hsic.Linear(), 0), *(member(each, hsic.Adaptive(), 1) for each in others)]
    return Family(members, N, "unbiased", whole_shifts=True, shares=shares)


@pytest.mark.parametrize("share", [0.2, 0.8])
def test_each_group_gets_about_its_share_of_the_level(share):
    statistic = family([share, 1 - share])
    resamples = statistic.resample(Shuffles(N), 9999, np.random.default_rng(0))
    found = search(statistic, resamples)
    rejected = found.resampled > found.threshold(0.05)
    lone = resamples.scores[1:, 0]
    assert np.mean(lone[rejected] >= lone[~rejected].max()) == pytest.approx(share, abs=0.12)
    assert found.within_groups[0] == resampling_pvalue(resamples.scores[0, 0], lone)
    assert (found.within_groups <= found.pvalues()).all()
