"""Results in words that need no statistics to read."""
