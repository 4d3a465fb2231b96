"""What is measured: similarities between rows. Kernels know nothing of how their matrices are stored."""
