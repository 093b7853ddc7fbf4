"""X on a mesh of devices, and the gradient of an objective over it."""
