"""The view for working on a table: its reading, its ranked pairs, and one pair in full."""
