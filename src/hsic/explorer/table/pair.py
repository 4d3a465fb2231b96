"""The open pair's verdict, strength and sentence."""

from hsic.explorer.advice import in_page_terms
from hsic.explorer.controls import PAIR, Controls
from hsic.explorer.markup import pieces
from hsic.explorer.session import Panel, Slots
from hsic.explorer.table.question import Question, result_of
from hsic.explorer.verdicts import headline, pvalue_text, state
from hsic.presentation.words.common import SCALE, strength_words
from hsic.presentation.words.result import facts, verdict


def _show(controls: Controls) -> Slots:
    question = Question.of(controls)
    if question is None or not (controls.x and controls.y):
        return {}
    if not question.has_pair(controls.x, controls.y):
        raise ValueError("Choose two different columns that are not held fixed, and do not group or order the rows.")
    result = result_of(question, controls.x, controls.y)
    title = headline(result) if result.undecided else f"{headline(result)}, {pvalue_text(result)}"
    interval = result.strength_interval
    rest = [fact for fact in facts(result) if fact[0] not in ("strength", "shape")]
    return {
        "verdict": pieces.verdict(title, state(result), in_page_terms(verdict(result))),
        "shape": result.shape if result.reject or result.undecided else "",
        "strength": pieces.strength(strength_words(result.strength, interval), SCALE, result.strength, interval),
        "facts": pieces.facts([(label, in_page_terms(text)) for label, text in rest]),
    }


PANELS = [Panel("pair", PAIR, _show)]
