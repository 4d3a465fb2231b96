"""Summaries of rows that add up, with `+`, to the summary of all the rows, however those were cut into parts."""
