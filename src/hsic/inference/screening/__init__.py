"""Screening whole tables. Every column becomes a few levels, and every pair a table of counts."""

from hsic.inference.screening.columns import BINS, MISSING, BinnedColumn, label_levels, reason_to_set_aside
from hsic.inference.screening.counting import pair_tables
from hsic.inference.screening.from_counts import screen_counts
from hsic.inference.screening.in_memory import screen
from hsic.inference.screening.result import ScreenResult
from hsic.inference.screening.selection import feature_scores

__all__ = [
    "BINS",
    "MISSING",
    "BinnedColumn",
    "ScreenResult",
    "feature_scores",
    "label_levels",
    "pair_tables",
    "reason_to_set_aside",
    "screen",
    "screen_counts",
]
