"""The page, and the panels that fill it."""

from typing import Any

from hsic.datasets import SHAPES
from hsic.explorer.advice import READING, ROWS
from hsic.explorer.controls import DISTORTIONS, EXAMPLE, RANGES, RESETS, START, Controls
from hsic.explorer.files import UPLOAD_BYTES
from hsic.explorer.lesson import bandwidth, correlation, features, similarity, tables
from hsic.explorer.lesson.data import SHUFFLES
from hsic.explorer.markup import TEMPLATES
from hsic.explorer.session import Panel, Slots
from hsic.explorer.table import lags, pair, picture, ranking, reading, saving, settings


def _labels(controls: Controls) -> Slots:
    readings = {f"{name}-value": text for name, text in controls.readings().items()}
    return readings | {"file": controls.source.file.name if controls.source else ""}


LANES = (
    [Panel("labels", (*RANGES, "source"), _labels)],
    [*correlation.PANELS, *features.PANELS, *tables.PANELS, *bandwidth.PANELS, *similarity.PANELS],
    [*reading.PANELS, *settings.PANELS, *saving.PANELS],
    ranking.PANELS,
    [*pair.PANELS, *picture.PANELS],
    lags.PANELS,
)
"""A panel waits only for those of its own lane."""


def page(opening: dict[str, Any]) -> str:
    """`opening` names this run of the command, and the file and options that it was given."""
    return TEMPLATES.get_template("page.html").render(
        setup={"start": START, "resets": RESETS, "opening": opening, "uploadBytes": UPLOAD_BYTES},
        example_start={name: START[name] for name in (*EXAMPLE, "shuffles", "cell", "powers")},
        cloud_start={name: START[name] for name in DISTORTIONS},
        shapes=list(SHAPES),
        ranges=RANGES,
        shuffles=SHUFFLES,
        rows=ROWS,
        reading=READING,
    )
