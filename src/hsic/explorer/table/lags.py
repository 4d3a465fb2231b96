"""The evidence at each lag, for a time series."""

from hsic.explorer.session import Panel

PANELS: list[Panel] = []
