"""The page's controls, with the values that they start at and may take."""

from dataclasses import dataclass, field
from typing import Any

from hsic.datasets import SHAPES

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
DATA = (*SHAPES, "drawn", "table")
DEFINE_DATA = ("data", "n", "noise", "seed", "points", "x", "y")


@dataclass
class Controls:
    data: str = "parabola"
    n: int = 200
    noise: float = 0.1
    seed: int = 1
    points: list[tuple[float, float]] = field(default_factory=list)
    x: str = ""
    y: str = ""
    degree: int = 1
    shuffles: int = 0
    bandwidth: float = 0.0
    """In powers of ten of the median."""
    rotate: int = 0
    scale: float = 1.0
    squash_long: float = 0.0
    squash_short: float = 0.0
    warp: float = 0.0
    jitter: float = 0.0
    unpaired: bool = False

    def slide(self, name: str, value: Any) -> None:
        least, most, _ = RANGES[name]
        setattr(self, name, type(getattr(self, name))(min(max(float(value), least), most)))

    def readings(self) -> dict[str, str]:
        """Each slider's value in words."""
        return {name: f"{getattr(self, name):g}" for name in RANGES} | {
            "bandwidth": f"{float(f'{10**self.bandwidth:.3g}'):g} \N{MULTIPLICATION SIGN} median",
            "rotate": f"{self.rotate}°",
            "squash_long": f"{self.squash_long:.0%}",
            "squash_short": f"{self.squash_short:.0%}",
        }
