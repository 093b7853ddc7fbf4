"""Fitting a model: the recipe, the state, the update, the loop and its checkpoints."""
