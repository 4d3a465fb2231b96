"""Matplotlib pictures of results. They hold no statistics, and import matplotlib only when drawn."""
