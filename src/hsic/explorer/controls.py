"""The page's controls, with the values that they start at and may take."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

from hsic.explorer.files import Files, Source
from hsic.inputs.files import ReadOptions

RANGES: dict[str, tuple[float, float, float]] = {
    "n": (10, 500, 1),
    "noise": (0, 1, 0.01),
    "degree": (1, 8, 1),
    "bandwidth": (-3, 3, 0.25),
    "rotate": (0, 360, 1),
    "scale": (0.2, 1.6, 0.05),
    "squash_long": (0, 0.95, 0.05),
    "squash_short": (0, 0.95, 0.05),
    "warp": (0, 0.8, 0.02),
    "jitter": (0, 1, 0.02),
}
"""The least, the most and the step of each slider."""

EXAMPLE = ("data", "n", "noise", "seed")
DISTORTIONS = ("rotate", "scale", "squash_long", "squash_short", "warp", "jitter", "unpaired")
QUESTION = ("source", "given", "rows", "group", "time")
"""What the ranking depends on."""
PAIR = (*QUESTION, "x", "y")
LESSON_DATA = (*EXAMPLE, "points", *PAIR)

RESETS: dict[str, tuple[str, ...]] = {
    **dict.fromkeys((*EXAMPLE, "points"), ("shuffles", "cell", "powers")),
    "degree": ("powers",),
    "file": ("options", "x", "y", "given", "rows", "group", "time", "max_lag", "search", "listed"),
    "x": ("x_scale", "zoom"),
    "y": ("y_scale", "zoom"),
    **dict.fromkeys(("x_scale", "y_scale", "options"), ("zoom",)),
}
"""The controls that go back to their start when another changes, because they were about what it showed."""


@dataclass(frozen=True)
class Controls:
    # Parts 1 to 4 of the lesson.
    data: str = "parabola"
    """The name of an example, "drawn", or "table" for the pair that is open."""
    n: int = 200
    noise: float = 0.1
    seed: int = 1
    points: tuple[tuple[float, float], ...] = ()
    """Drawn points, as shares of the chart's width and height."""
    degree: int = 1
    powers: tuple[int, ...] = ()
    """The powers of x and y that part 2 draws. By default, the strongest."""
    shuffles: int = 0
    cell: tuple[int, ...] = ()
    """The two points that part 3 marks."""
    bandwidth: float = 0.0
    """In powers of ten of the median."""

    # Part 5.
    rotate: int = 0
    scale: float = 1.0
    squash_long: float = 0.0
    squash_short: float = 0.0
    warp: float = 0.0
    jitter: float = 0.0
    unpaired: bool = False

    # The table.
    source: Source | None = None
    """The page has this as two controls: the key of a `file`, and the `options` to read it by."""
    given: tuple[str, ...] = ()
    rows: str = "unknown"
    """How the rows came about: one of `advice.ROWS`."""
    group: str = ""
    time: str = ""
    max_lag: int = 0
    """0 leaves it to the test."""
    search: str = ""
    listed: int = 50
    x: str = ""
    y: str = ""
    x_scale: str = "auto"
    y_scale: str = "auto"
    zoom: tuple[float, float, float, float] = (0.0, 1.0, 0.0, 1.0)
    """The left, right, bottom and top of what the picture shows, as shares of the whole."""

    @classmethod
    def of(cls, state: Mapping[str, Any], files: Files) -> "Controls":
        """From the page's JSON."""
        values = {name: type(start)(_frozen(state.get(name, start))) for name, start in _STARTS.items()}
        for name, (least, most, _) in RANGES.items():
            values[name] = type(_STARTS[name])(min(max(values[name], least), most))
        file = files.get(state.get("file", ""))
        return cls(source=Source(file, ReadOptions(**state.get("options", {}))) if file else None, **values)

    def readings(self) -> dict[str, str]:
        """Each slider's value in words."""
        return {name: f"{getattr(self, name):g}" for name in RANGES} | {
            "bandwidth": f"{float(f'{10**self.bandwidth:.3g}'):g} \N{MULTIPLICATION SIGN} median",
            "rotate": f"{self.rotate}°",
            "squash_long": f"{self.squash_long:.0%}",
            "squash_short": f"{self.squash_short:.0%}",
        }


_STARTS: dict[str, Any] = {field.name: field.default for field in fields(Controls) if field.name != "source"}
START: dict[str, Any] = _STARTS | {"file": "", "options": {}}
"""The page's state before anything is touched."""


def _frozen(value: Any) -> Any:
    return tuple(map(_frozen, value)) if isinstance(value, list) else value
