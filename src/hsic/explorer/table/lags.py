"""The evidence at each lag, for a time series."""

from hsic.explorer.advice import in_page_terms
from hsic.explorer.charts import Chart, Ruler
from hsic.explorer.controls import PAIR, Controls
from hsic.explorer.markup import pieces
from hsic.explorer.session import Panel, Slots
from hsic.explorer.table.question import Question
from hsic.explorer.verdicts import HEADLINES, pvalue_text, state_of
from hsic.inference.lags import LagResult
from hsic.presentation.words.lags import verdict

_HALF_BAR = 0.35


def _show(controls: Controls) -> Slots:
    question = Question.of(controls)
    if question is None or question.rows != "series" or not question.has_pair(controls.x, controls.y):
        return {}
    result: LagResult = question.lags(controls.x, controls.y, controls.max_lag).value()
    state = state_of(result.reject, False)
    notes = [*result.notes, *(["The lags are tested with nothing held fixed."] if question.given else [])]
    return {
        "lag-verdict": pieces.verdict(f"{HEADLINES[state]}, {pvalue_text(result)}", state, verdict(result)),
        "lags": _chart(result).html(),
        "lag-key": pieces.legend(
            "", {"found": f"p ≤ {result.alpha:g}, allowing for all lags", "column-bar": "could be luck"}
        ),
        "lag-notes": pieces.lines(map(in_page_terms, notes)),
    }


def _chart(result: LagResult) -> Chart:
    name = f"Lag, in steps of {result.step}; positive where {result.names[0]} comes first"
    across = Ruler.between(name, result.lags[0] - 0.5, result.lags[-1] + 0.5)
    chart = Chart("The evidence at each lag", across, Ruler.around("Standard deviations", result.scores, 0, 4))
    found = result.pvalues <= result.alpha
    for where, look in ((found, "found"), (~found, "column-bar")):
        lags, scores = result.lags[where], result.scores[where]
        chart.boxes(lags - _HALF_BAR, lags + _HALF_BAR, scores.clip(max=0), scores.clip(min=0), look)
    return chart


PANELS = [Panel("lags", (*PAIR, "max_lag"), _show)]
