"""A trained model, and the run folder that holds it."""

from glove_jax.runs.run import Run

__all__ = ["Run"]
