"""Part 5: what CKA ignores and what it notices."""

import numpy as np
from bokeh.models import ColumnDataSource, DataRange1d
from bokeh.palettes import viridis

from hsic import datasets
from hsic.explorer.controls import Controls
from hsic.explorer.data import SEED, Data
from hsic.explorer.figures import chart
from hsic.explorer.view import View
from hsic.kernels.radial import Gaussian
from hsic.kernels.simple import Linear
from hsic.similarity.measures import cka

_REACH = 1.65


class Similarity:
    reads: tuple[str, ...] = ("rotate", "scale", "squash_long", "squash_short", "warp", "jitter", "unpaired")

    def __init__(self) -> None:
        self.cloud = datasets.cloud(rng=SEED)
        self.colours = list(viridis(len(self.cloud) + 6)[: len(self.cloud)])
        self.sources, self.plots = [ColumnDataSource(self._columns(self.cloud)) for _ in range(2)], []
        for name, source in zip(("original", "changed"), self.sources, strict=True):
            plot = chart(name, bare=True, x_range=DataRange1d(), y_range=DataRange1d(), match_aspect=True)
            plot.scatter("x", "y", source=source, size=8, fill_color="colour", line_color="white", line_width=0.7)
            # Unseen corners hold both clouds to one scale, unless a point goes further.
            plot.scatter([-_REACH, _REACH], [-_REACH, _REACH], size=0, color=None)
            self.plots.append(plot)

    def _columns(self, points: np.ndarray) -> dict:
        return {"x": points[:, 0], "y": points[:, 1], "colour": self.colours}

    def show(self, data: Data, controls: Controls, view: View) -> None:
        changed = datasets.distort(
            self.cloud,
            squash=(controls.squash_long, controls.squash_short),
            warp=controls.warp,
            noise=controls.jitter,
            rotate=controls.rotate,
            scale=controls.scale,
            shuffle=controls.unpaired,
            rng=SEED + 1,
        )
        self.sources[1].data = self._columns(changed)
        for kind, kernel in (("linear", Linear()), ("gaussian", Gaussian())):
            for estimator in ("biased", "unbiased"):
                value, name = cka(self.cloud, changed, kernel, estimator), f"cka-{kind}-{estimator}"
                view.texts[name], view.bars[name] = f"{value:z.3f}", max(value, 0.0)
