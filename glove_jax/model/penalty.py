"""Terms on the vectors themselves, which are added to any objective."""

from typing import Any, NamedTuple

from jaxtyping import Array, Float

from glove_jax.model.params import Params


class Anchor(NamedTuple):
    """Ties fine-tuned vectors to pretrained ones, as in Mittens (Dingwall and Potts 2018)."""

    vectors: Float[Array, "words dim"]
    mu: Float[Array, " words"]  # 0 for a word with no pretrained vector


class Penalty(NamedTuple):
    """weight_decay (|W|^2 + |W~|^2) + sum_i mu_i |w_i + w~_i - pretrained_i|^2, halved as J is.

    A term that is None costs no time.
    """

    weight_decay: float | None = None
    anchor: Anchor | None = None

    def __call__(self, params: Params) -> Float[Array, ""]:
        total: Any = 0.0
        if self.weight_decay is not None:
            total += self.weight_decay * ((params.word**2).sum() + (params.context**2).sum())
        if self.anchor is not None:
            total += (self.anchor.mu * ((params.summed - self.anchor.vectors) ** 2).sum(-1)).sum()
        return total / 2
