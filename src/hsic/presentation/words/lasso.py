"""A choice of features in words."""

from hsic.engine.report import describe
from hsic.inference.lasso.choice import Selection
from hsic.inputs.files.table import counted, listed
from hsic.presentation.words.common import aligned, noted, set_aside_words
from hsic.runtime.remedies import joined


def verdict(result: Selection) -> str:
    return f"Chose {len(result.names):,} of {counted(result.n_candidates, 'feature')} for {result.target}."


@describe.register
def describe_selection(result: Selection) -> str:
    figures = zip(result.names, result.relevance, result.redundancy, result.weights, strict=True)
    rows = [(name, *(f"{each:z.3f}" for each in own), listed(result.near_copies[name], 3)) for name, *own in figures]
    table = aligned([("feature", "relevance", "redundancy", "weight", "near-copies passed over"), *rows], (0, 4))
    return joined("\n", [verdict(result), *table, *set_aside_words(result.set_aside, "  "), *noted(result.notes)])
