"""How strong a dependence is, what shape it has, and where it lies. Start with `relation.py`."""
