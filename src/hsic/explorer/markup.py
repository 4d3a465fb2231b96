"""The page's templates. They escape what they are given, so users' text stays text."""

from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from hsic.presentation.words.common import shortened

TEMPLATES = Environment(
    loader=PackageLoader("hsic.explorer", "page"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
TEMPLATES.filters["shortened"] = shortened
pieces: Any = TEMPLATES.get_template("pieces.html").module
"""The macros that panels fill their slots with."""
