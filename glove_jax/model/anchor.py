"""The penalty that ties fine-tuned vectors to pretrained ones, as in Mittens (Dingwall and Potts 2018)."""

from typing import NamedTuple

from jaxtyping import Array, Float

from glove_jax.model.params import Params


class Anchor(NamedTuple):
    vectors: Float[Array, "words dim"]
    mu: Float[Array, " words"]  # 0 for a word with no pretrained vector

    def penalty(self, params: Params) -> Float[Array, ""]:
        """mu |w + w~ - pretrained|^2, halved as J is."""
        return (self.mu * ((params.summed - self.vectors) ** 2).sum(-1)).sum() / 2
