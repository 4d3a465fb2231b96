"""The library's messages, with each choice that they name turned into the flag that makes it."""

import re

_ARGUMENTS = {
    r"Permutation\((strata|clusters)=\.\.\.\)": r"--\1",
    r"\bn_resamples=": "--n-resamples ",
    r'\bcorrection="([\w-]+)"': r"--correction \1",
    r"^rng must be .*, not ": "--seed must be 0 or more, not ",
}
_CHOICE = (
    r"\b(?:(?:kernel|approximation|null)=)?(?:hsic\.)?"
    r"(?:(?P<kernel>Adaptive|Gaussian|Laplace|Matern|Linear|Polynomial|Distance|Delta)"
    r"|(?P<approximation>Exact|Nystrom|RandomFeatures|Binned)|(?P<null>Permutation|Shift|Spectral|Gamma))"
    r"\((?:\w+=[^()]*)?\)"
)


def in_flags(text: str) -> str:
    for pattern, flag in _ARGUMENTS.items():
        text = re.sub(pattern, flag, text)
    return re.sub(_CHOICE, _flag, text)


def _flag(match: re.Match[str]) -> str:
    name = re.sub(r"\B(?=[A-Z])", "-", match[match.lastgroup or 0])
    return f"--{match.lastgroup} {name.lower()}"
