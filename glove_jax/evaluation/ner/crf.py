"""A linear-chain conditional random field (Lafferty, McCallum and Pereira 2001).

P(tags | words) is proportional to exp(sum_t emissions[t, tag_t] + transitions[tag_(t-1), tag_t]).
"""

from typing import NamedTuple

import jax.numpy as jnp
from flax import linen as nn
from jax import lax
from jaxtyping import Array, Float, Int

from glove_jax.evaluation.ner.features import Batch

IMPOSSIBLE = -1e4  # as a score; unlike minus infinity, it gives finite gradients


class Chain(NamedTuple):
    emissions: Float[Array, "rows length tags"]
    transitions: Float[Array, "tags tags"]

    def log_likelihood(self, tags: Int[Array, "rows length"]) -> Float[Array, " rows"]:
        """By the forward algorithm, with each step's log-sum-exp as a matrix product."""
        chosen = jnp.take_along_axis(self.emissions, tags[..., None], 2)
        emissions = (self.emissions - chosen).swapaxes(0, 1)  # relative, so that float32 sums stay small
        odds = jnp.exp(self.transitions)

        def forward(scores: Array, emitted: Array) -> tuple[Array, Array]:
            top = lax.stop_gradient(scores.max(1, keepdims=True))
            return jnp.log(jnp.matmul(jnp.exp(scores - top), odds, precision="highest")) + emitted, top

        last, tops = lax.scan(forward, emissions[0], emissions[1:])
        return (self.transitions[tags[:, :-1], tags[:, 1:]] - tops[..., 0].T).sum(1) - nn.logsumexp(last, 1)

    def decode(self) -> Int[Array, "rows length"]:
        """The most probable tags, by Viterbi's algorithm."""
        emissions = self.emissions.swapaxes(0, 1)

        def forward(best: Array, emitted: Array) -> tuple[Array, Array]:
            return (best[:, :, None] + self.transitions[None]).max(1) + emitted, best

        def backward(tag: Array, best: Array) -> tuple[Array, Array]:
            return (best + self.transitions.T[tag]).argmax(1), tag

        last, bests = lax.scan(forward, emissions[0], emissions[1:])
        first, later = lax.scan(backward, last.argmax(1), bests, reverse=True)
        return jnp.vstack([first, later]).T


class Tagger(nn.Module):
    """Emissions that are linear in a token's discrete features and in the vectors of its window.

    Tag 0 is forced at sentence boundaries and barred elsewhere. That makes the sentences of a row
    independent, and its transitions score how they start and end.
    """

    features: int
    tags: int

    @nn.compact
    def __call__(self, batch: Batch, vectors: Float[Array, "words dim"]) -> Chain:
        window, zeros = batch.windows.shape[-1], nn.initializers.zeros
        emissions = nn.Embed(self.features, self.tags, embedding_init=zeros)(batch.features).sum(2)
        # Each distinct word is multiplied once, for all its places in the window.
        by_place = nn.Dense(window * self.tags, kernel_init=zeros, precision="highest")(vectors)
        by_place = by_place.reshape(len(vectors), window, self.tags)
        emissions += sum(by_place[batch.windows[..., k], k] for k in range(window))
        allowed = (batch.tags == 0)[..., None] == (jnp.arange(self.tags) == 0)[None, None]
        transitions = self.param("transitions", zeros, (self.tags, self.tags))
        return Chain(jnp.where(allowed, emissions, IMPOSSIBLE), transitions)
