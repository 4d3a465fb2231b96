"""Rows that are not independent draws: copies, and time series."""
