"""Analytic tails: the chance that a score, or the largest of many, reaches a value."""
