"""Part 1: a linear kernel, a Gaussian kernel and the default test on the same points."""

import math

from hsic.diagnostics.features import feature_correlations
from hsic.explorer.advice import in_page_terms
from hsic.explorer.controls import LESSON_DATA, Controls
from hsic.explorer.lesson.data import DRAWN_ROWS, SHUFFLES, Data, data_of
from hsic.explorer.markup import pieces
from hsic.explorer.session import Panel, Slots
from hsic.explorer.verdicts import pvalue_text
from hsic.inference.result import Result
from hsic.inputs.files.table import counted
from hsic.inputs.variables import MIN_ROWS

_FOUND_BY = {
    (True, True, True): "All three tests find dependence.",
    (False, True, True): "The linear kernel misses it. The other two find dependence.",
    (True, False, True): "The linear kernel and the default test find dependence. The median bandwidth misses it.",
    (False, False, True): "The default test finds dependence. The two fixed kernels miss it.",
    (
        True,
        True,
        False,
    ): "The two fixed kernels find dependence. The default test, which pays for its search, does not.",
    (True, False, False): "Only the linear kernel finds dependence.",
    (False, True, False): "Only the Gaussian kernel finds dependence.",
    (False, False, False): "None of the tests finds dependence.",
}
"""By whether the linear, the Gaussian and the default test reject."""


def _bar_length(pvalue: float) -> float:
    """On a logarithmic scale, which the smallest p-value of the fixed kernels fills."""
    return -math.log(max(pvalue, 1 / (SHUFFLES + 1))) / math.log(SHUFFLES + 1)


def _points(controls: Controls) -> Slots:
    data = data_of(controls)
    x, y = data.some()
    sampled = f"{DRAWN_ROWS:,} of {data.n:,} rows are drawn. The tests use them all."
    return {
        "scatter": data.frame("The points", x, y).dots(x, y).html(),
        "rows": sampled if data.n > DRAWN_ROWS else counted(data.n, "point"),
    }


def _evidence(controls: Controls) -> Slots:
    data = data_of(controls)
    if not data.enough:
        too_few = f"A test needs at least {MIN_ROWS} points, and there {'is' if data.n == 1 else 'are'} {data.n}."
        advice = ["Click in the chart to add some."] if controls.data == "drawn" else data.notes
        return {"contrast": " ".join([too_few, *advice])}
    notes = [*data.notes, *(data.adaptive.notes if data.from_table else ())]
    return {
        "linear": _meter(data.linear, valid=not data.doubted),
        "gaussian": _meter(data.median, valid=not data.doubted),
        "adaptive": _meter(data.adaptive, valid=True),
        "pearson": f"r = {feature_correlations(data.x, data.y, 1).table[0, 0]:z.2f}",
        "contrast": _contrast(data),
        "notes": pieces.lines(map(in_page_terms, notes)),
    }


def _meter(result: Result, valid: bool) -> str:
    return pieces.meter(pvalue_text(result), _bar_length(result.pvalue), valid and result.reject, _bar_length(0.05))


def _contrast(data: Data) -> str:
    if data.doubted:
        found = (
            "allows for that, and finds dependence"
            if data.adaptive.reject
            else "allows for that, and finds none for sure"
        )
        return f"These rows may not be independent, and then shuffles prove nothing. The default test {found}."
    return _FOUND_BY[data.linear.reject, data.median.reject, data.adaptive.reject]


PANELS = [Panel("points", LESSON_DATA, _points), Panel("evidence", LESSON_DATA, _evidence)]
