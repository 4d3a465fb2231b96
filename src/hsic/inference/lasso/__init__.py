"""Choosing a few features that are relevant and not redundant. Only `estimator.py` imports scikit-learn."""
