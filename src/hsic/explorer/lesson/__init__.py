"""The five parts of the lesson."""
