"""The tests: thin compositions of kernels, Gram representations and nulls."""
