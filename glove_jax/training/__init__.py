"""Fitting the model: tiles, the mesh, the step, the loop and its checkpoints."""
