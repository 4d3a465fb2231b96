"""How the file was read, and the choices that the reader leaves to its owner."""

from collections.abc import Iterator, Mapping
from typing import Any

from markupsafe import Markup

from hsic.explorer.advice import REFUSALS, chosen, in_page_terms, setting
from hsic.explorer.controls import Controls
from hsic.explorer.markup import pieces
from hsic.explorer.session import Panel, Slots
from hsic.inputs.files import ReadOptions
from hsic.inputs.files.table import counted, listed
from hsic.runtime.remedies import Message, Remedy, message_of

_MOST_QUESTIONS = 5
"""An answer often settles others, and the rest come up as these are answered."""


def _show(controls: Controls) -> Slots:
    if controls.source is None:
        return {}
    options = controls.source.options
    slots = {"choices": pieces.chips(_chips(options))} if chosen(options) else {}
    try:
        table = controls.source.table
    except REFUSALS as refusal:
        return slots | {"description": "The file has not been read.", "refusal": _question(refusal, options)}
    return slots | {
        "description": table.description,
        "note-count": f" ({counted(len(table.notes), 'note')})" if table.notes else "",
        "reading-notes": pieces.lines(in_page_terms(note, options) for note in table.notes),
        "set-aside": _questions(table.set_aside, options),
    }


def _choices(refusal: Exception) -> list[Remedy]:
    return [remedy for remedy in message_of(refusal).remedies if remedy.label]


def _questions(set_aside: Mapping[str, Exception], options: ReadOptions) -> str:
    """One question for all the columns that the same answers would settle."""
    groups: dict[object, list[str]] = {}
    for name, refusal in set_aside.items():
        groups.setdefault(tuple((each.option, each.value) for each in _choices(refusal)) or name, []).append(name)
    asked = list(groups.values())[:_MOST_QUESTIONS]
    questions = [_question(set_aside[names[0]], options, f"Left out for now: {listed(names)}.") for names in asked]
    if rest := [name for names in list(groups.values())[_MOST_QUESTIONS:] for name in names]:
        questions.append(pieces.question(f"Also left out: {listed(rest)}.", "", []))
    return Markup().join(questions)


def _question(refusal: Exception, options: ReadOptions, title: str = "") -> str:
    """The reader ends on a sentence that lists the choices. Buttons take its place."""
    message, choices = message_of(refusal), _choices(refusal)
    if choices:
        message = Message(*message.pieces[: message.pieces.index(choices[0])])
    buttons = [(each.label, {"options": chosen(options.choosing(each))}) for each in choices]
    return pieces.question(title, Markup(in_page_terms(message, options).removesuffix(" Pass ")), buttons)


def _chips(options: ReadOptions) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each option that is set, with the controls that take it back."""
    settings = chosen(options)
    for name, value in settings.items():
        yield setting(name, value), {"options": {other: each for other, each in settings.items() if other != name}}


PANELS = [Panel("reading", ("source",), _show)]
