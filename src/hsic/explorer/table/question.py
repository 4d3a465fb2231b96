"""What is asked of a table, as calls to the library."""

from collections.abc import Sequence
from dataclasses import dataclass

import hsic
from hsic.explorer.advice import chosen
from hsic.explorer.controls import Controls
from hsic.explorer.files import Source
from hsic.explorer.memo import remembered
from hsic.explorer.table.calls import Term, call

SEED = 0


@dataclass(frozen=True)
class Question:
    """A table that could be read, the columns that are held fixed, and what its rows are declared to be."""

    source: Source
    given: tuple[str, ...]
    rows: str
    group: str
    time: str

    @classmethod
    def of(cls, controls: Controls) -> "Question | None":
        """None without a table. Columns that another way of reading has taken away are forgotten."""
        if controls.source is None or not controls.source.readable:
            return None
        names = controls.source.table.columns
        group = controls.group if controls.rows in ("strata", "clusters") and controls.group in names else ""
        time = controls.time if controls.rows == "series" and controls.time in names else ""
        given = tuple(name for name in controls.given if name in names and name != group)
        return cls(controls.source, given, controls.rows, group, time)

    @property
    def table(self) -> hsic.Table:
        return _in_order(self.source, self.time) if self.time else self.source.table

    @property
    def free(self) -> list[str]:
        """The columns that are left to pair."""
        return [name for name in self.source.table if name not in (*self.given, self.group, self.time)]

    def has_pair(self, x: str, y: str) -> bool:
        return x != y and {x, y} <= set(self.free)

    def reading_code(self) -> str:
        settings = chosen(self.source.options)
        options = call(hsic.ReadOptions, **settings) if settings else None
        set_aside = True if self.source.table.set_aside else None
        read = call(hsic.read_table, self.source.file.path, options=options, set_aside=set_aside)
        return f"table = {read.code}" + (f"\ntable = hsic.in_time_order(table, {self.time!r})" if self.time else "")

    def ranking(self) -> Term:
        names = [name for name in self.source.table if name in self.given or name in self.free]
        table = self._select(names) if self.group or self.time else Term("table", lambda: self.table)
        return call(hsic.screen, table, given=list(self.given) or None, null=self._null(), rng=SEED)

    def test(self, x: str, y: str) -> Term:
        options = {"null": self._null(), "nan_policy": "omit", "rng": SEED}
        if self.given:
            return call(hsic.conditional_test, self._column(x), self._column(y), self._select(self.given), **options)
        return call(hsic.independence_test, self._column(x), self._column(y), **options)

    def lags(self, x: str, y: str, max_lag: int) -> Term:
        options = {"time": self._column(self.time) if self.time else None, "nan_policy": "omit", "rng": SEED}
        return call(hsic.lag_test, self._column(x), self._column(y), max_lag=max_lag or None, **options)

    def _null(self) -> Term | None:
        if self.rows in ("strata", "clusters"):
            if not self.group:
                raise ValueError("Choose the column that names the groups, under “Grouped by”.")
            return call(hsic.Permutation, **{self.rows: self._column(self.group)})
        return {"independent": call(hsic.Permutation), "series": call(hsic.Shift)}.get(self.rows)

    def _column(self, name: str) -> Term:
        return Term(f"table[{name!r}]", lambda: self.table[name])

    def _select(self, names: Sequence[str]) -> Term:
        return Term(f"table.select({list(names)!r})", lambda: self.table.select(names))


@remembered(1)
def _in_order(source: Source, time: str) -> hsic.Table:
    return hsic.in_time_order(source.table, time)


@remembered(4)
def ranking_of(question: Question) -> hsic.ScreenResult:
    return question.ranking().value()


@remembered(16)
def result_of(question: Question, x: str, y: str) -> hsic.Result:
    return question.test(x, y).value()
