"""What the reader asks of a file, whatever its format."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from hsic.inputs.files.errors import ReadError
from hsic.inputs.files.profiles import Profile


@dataclass(frozen=True)
class Rows:
    """Some rows, as an Arrow table whose columns are not yet typed. `lines` gives the line that each row is on."""

    table: Any
    lines: Callable[[], Sequence[int]] | None = None
    comments: tuple[int, ...] = ()
    """The lines of comments that stood among the rows."""


class File(ABC):
    """An open file. `name` is what messages call it, and `facts` go into the description of what was read."""

    name: str
    names: list[str]
    facts: tuple[str, ...]
    notes: tuple[str, ...] = ()
    hidden: Mapping[str, str] = {}
    """The columns that are read only if asked for, each with a note that says so."""
    unnamed: Collection[str] = ()
    """The columns that are left out if they turn out to be empty."""
    problems: Mapping[str, ReadError] = {}
    stated_rows: int = 0
    """How many rows the file says that it has, if it says so."""
    delimiter: str | None = None
    """None unless the file is text, whose columns declare no types."""
    point: str = "."
    """The decimal mark of the numbers that `read` gives as such."""
    dates_as_text: bool = False
    """Whether the format has no type for dates."""

    def parts(self, width: int) -> Sequence[Any]:
        """The pieces of the file that can be read apart from each other, when `width` columns are read."""
        return [None]

    @abstractmethod
    def read(self, part: Any, columns: Sequence[int], as_text: Collection[int]) -> Iterator[Rows]:
        """Plainly spelled numbers and dates in a text file may come typed, except in the columns `as_text`."""

    def stated(self, column: int) -> Profile | None:
        """The profile of a column, if the file gives it without being read."""
        return None
