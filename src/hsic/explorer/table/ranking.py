"""Every pair of columns, as a ranked list and as a heatmap."""

from dataclasses import dataclass, replace

import numpy as np

from hsic.explorer.advice import in_page_terms
from hsic.explorer.controls import QUESTION, START, Controls
from hsic.explorer.markup import pieces
from hsic.explorer.session import Panel, Slots
from hsic.explorer.table.question import Question, ranking_of, result_of
from hsic.explorer.verdicts import HEADLINES, pvalue_text, state_of
from hsic.inference.screening.result import ScreenResult
from hsic.inputs.files.table import name_key
from hsic.presentation.plots.screen import Grid
from hsic.presentation.words.screen import held_fixed, method, verdict
from hsic.runtime.arrays import Array

_HEATMAP_COLUMNS = 40


@dataclass(frozen=True)
class _Ranked:
    place: int
    x: str
    y: str
    strength: float
    state: str
    outcome: str


def _ranked(result: ScreenResult, places: Array) -> list[_Ranked]:
    """The pairs at these places. Strengths are found for those alone."""
    names = ("x", "y", "strength", "adjusted_pvalue", "reject", "undecided")
    fields = [result.pairs.at(name, places).tolist() for name in names]
    found = []
    for place, x, y, strength, pvalue, reject, undecided in zip(places.tolist(), *fields, strict=True):
        state = state_of(reject, undecided)
        outcome = f"{HEADLINES[state].lower()}, p {'< 0.001' if pvalue < 0.001 else f'= {pvalue:.2g}'}"
        found.append(_Ranked(place + 1, x, y, strength, state, outcome))
    return found


def _overview(controls: Controls) -> Slots:
    if (question := Question.of(controls)) is None:
        return {}
    result = ranking_of(question)
    grid = Grid.of(result, _HEATMAP_COLUMNS)
    pairs = {pair.place - 1: pair for pair in _ranked(result, np.unique(grid.places[grid.places >= 0]))}
    cells = [[pairs.get(place) for place in row] for row in grid.places.tolist()]
    # The reader's questions stand above, with their answers to click.
    others = {name: why for name, why in result.set_aside.items() if name not in question.table.set_aside}
    readable = replace(result, set_aside=others)
    ordering = [note for note in question.table.notes if note not in question.source.table.notes]
    return {
        "summary": in_page_terms(verdict(result)),
        "heatmap": pieces.heatmap(grid.rows, cells),
        "heatmap-key": f"A dot marks a dependent pair, and a ring one that cannot be told.{grid.scope(result)}",
        "remarks": pieces.lines(map(in_page_terms, [*held_fixed(result), *method(readable, len(result))])),
        "doubts": pieces.lines(map(in_page_terms, [*ordering, *result.notes])),
    }


def _list(controls: Controls) -> Slots:
    if (question := Question.of(controls)) is None:
        return {}
    result = ranking_of(question)
    names = [name for name in result.columns if name_key(controls.search) in name_key(name)]
    found = np.flatnonzero(_among(result, "x", names) | _among(result, "y", names))
    more = controls.listed + START["listed"] if len(found) > controls.listed else None
    return {"ranking": pieces.ranking(_ranked(result, found[: controls.listed]), more)}


def _standing(controls: Controls) -> Slots:
    """The open pair as one of many. Its own test does not allow for the others, so the two verdicts can differ."""
    if (question := Question.of(controls)) is None or len(result := ranking_of(question)) == 1:
        return {}
    names = [controls.x, controls.y]
    if not len(found := np.flatnonzero(_among(result, "x", names) & _among(result, "y", names))):
        return {}
    (pair,) = _ranked(result, found)
    among = f"Allowing for all {len(result):,} pairs: {pair.outcome}."
    alone = result_of(question, *names)
    if alone.reject and pair.state != "dependent":
        title = f"Dependent alone, but could be luck among {len(result):,} pairs"
        detail = f"If you meant to test this pair before you saw the ranking, {pvalue_text(alone)}. {among}"
        return {"overruled": pieces.verdict(title, "undecided", detail)}
    if alone.undecided and pair.state == "dependent":
        detail = f"These two columns alone leave a doubt about the rows, which the whole table settles. {among}"
        return {"overruled": pieces.verdict(HEADLINES["dependent"], "dependent", detail)}
    return {"standing": f"That is for this pair alone. {among}"}


def _among(result: ScreenResult, side: str, names: list[str]) -> Array:
    return np.fromiter(map(set(names).__contains__, result.pairs[side]), bool, len(result))


PANELS = [
    Panel("list", QUESTION, _list, ("search", "listed")),
    Panel("ranking", QUESTION, _overview),
    Panel("standing", QUESTION, _standing, ("x", "y")),
]
