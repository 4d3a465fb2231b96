"""The HSIC Lasso (Yamada et al. 2014): the target's normalised Gram matrix as a sparse sum of the features'.

It minimises |L - sum of w[j] K[j]|**2 / 2 + penalty * sum of w, for w of at least 0. Every inner product in that is a
CKA, and least-angle regression (Efron et al. 2004) needs those between features only for the ones that it takes.
"""

from collections.abc import Callable

import numpy as np

from hsic.runtime.arrays import Array

NEAR_COPY = 0.5
"""The CKA from which two features count as near-copies. For normal columns that is a correlation of about 0.88."""


def lasso_path(
    relevance: Array, similarity: Callable[[int], Array], eligible: Array, count: int, near_copy: float = NEAR_COPY
) -> dict[int, float]:
    """The features in the order of their entry, with their weights at the last penalty that leaves only `count`.

    There are fewer if the path ends first. The plain Lasso would share a weight among near-copies, so those of a
    feature that has entered are barred.
    """
    eligible, left = eligible & (relevance > 0), relevance.copy()
    active: list[int] = []
    weights, entering = np.zeros(0), int(np.where(eligible, relevance, -np.inf).argmax()) if eligible.any() else None
    # A path takes about one step for each feature. The limit only guards against a cycle from rounding.
    for _ in range(10 * count * eligible.any()):
        if entering is not None:
            if len(active) == count:
                break
            active.append(entering)
            weights = np.append(weights, 0)
            eligible &= similarity(entering) < near_copy
            eligible[entering] = False
        gram, penalty = np.array([similarity(j) for j in active]), left[active].max()
        direction = np.linalg.lstsq(gram[:, active], left[active] / penalty)[0]
        rates = direction @ gram
        joining = np.divide(penalty - left, 1 - rates, out=np.full(len(left), np.inf), where=eligible & (rates < 1))
        leaving = np.divide(-weights, direction, out=np.full(len(active), np.inf), where=direction < 0)
        step = max(min(joining.min(), leaving.min(), penalty), 0)
        weights, left, entering = weights + step * direction, left - step * rates, None
        if step == penalty:
            break
        if leaving.min() < joining.min():
            eligible[active.pop(int(leaving.argmin()))] = True
            weights = np.delete(weights, leaving.argmin())
        else:
            entering = int(joining.argmin())
    return dict(zip(active, weights.tolist(), strict=True))
