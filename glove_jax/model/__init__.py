"""The loss, the optimiser and the starting point: pure JAX, with no I/O."""
