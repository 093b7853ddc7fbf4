"""The built-in objectives, to pass to `train` or to subclass. Their code is in model/objectives/."""

from glove_jax.model.objectives import Glove, IvLBL, SkipGram, Softmax

__all__ = ["Glove", "IvLBL", "SkipGram", "Softmax"]
