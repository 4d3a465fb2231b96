"""What the server tells the page, apart from the figures."""

from dataclasses import dataclass, field
from typing import Any

from hsic.inference.result import Result
from hsic.presentation.words.common import format_pvalue


@dataclass
class View:
    """Changes to the page, by the names in page.html. The page sets words as text, so none can become markup."""

    texts: dict[str, str] = field(default_factory=dict)
    bars: dict[str, float] = field(default_factory=dict)
    """Lengths from 0 to 1."""
    flags: dict[str, str | bool] = field(default_factory=dict)
    """States that the style sheet shows."""
    choices: dict[str, list[str]] = field(default_factory=dict)
    values: dict[str, Any] = field(default_factory=dict)
    more: bool = False
    """Whether parts that were out of view are still to be shown."""

    def clear(self, *names: str) -> None:
        for name in names:
            self.texts[name], self.bars[name], self.flags[name] = "", 0.0, False


def pvalue_text(result: Result) -> str:
    return f"p {'≤' if result.at_floor else '='} {format_pvalue(result.log_pvalue)}"
