"""Part 5: what CKA ignores and what it notices."""

import numpy as np

from hsic import datasets
from hsic.explorer.charts import Chart, Ruler
from hsic.explorer.controls import DISTORTIONS, Controls
from hsic.explorer.markup import pieces
from hsic.explorer.session import Panel, Slots
from hsic.explorer.table.question import SEED
from hsic.kernels.radial import Gaussian
from hsic.kernels.simple import Linear
from hsic.runtime.arrays import Array
from hsic.similarity.measures import cka

_REACH = 1.75
_HUES = 10
"""The style sheet has a colour for each, and inputs that lie side by side share one."""


def _show(controls: Controls) -> Slots:
    cloud = datasets.cloud(rng=SEED)
    changed = datasets.distort(
        cloud,
        squash=(controls.squash_long, controls.squash_short),
        warp=controls.warp,
        noise=controls.jitter,
        rotate=controls.rotate,
        scale=controls.scale,
        shuffle=controls.unpaired,
        rng=SEED + 1,
    )
    reach = max(_REACH, 1.05 * float(np.abs(changed).max()))
    slots = {"original": _cloud("The first cloud", cloud, reach), "changed": _cloud("The second cloud", changed, reach)}
    for kind, kernel in (("linear", Linear()), ("gaussian", Gaussian())):
        for estimator in ("biased", "unbiased"):
            value = cka(cloud, changed, kernel, estimator)
            slots[f"cka-{kind}-{estimator}"] = pieces.meter(f"{value:z.3f}", max(value, 0.0))
    return slots


def _cloud(about: str, points: Array, reach: float) -> str:
    axis = Ruler("", -reach, reach)
    chart = Chart(about, axis, axis, "square bare")
    for hue, part in enumerate(np.array_split(points, _HUES)):
        chart.dots(part[:, 0], part[:, 1], f"input hue-{hue}", 4)
    return chart.html()


PANELS = [Panel("similarity", DISTORTIONS, _show)]
