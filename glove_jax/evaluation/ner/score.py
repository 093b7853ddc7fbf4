"""What a set of vectors adds to a named-entity tagger."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from glove_jax.evaluation.ner.conll import EntitySet
from glove_jax.evaluation.ner.entities import Tally, f1, resampled
from glove_jax.evaluation.ner.features import Encoded
from glove_jax.evaluation.policy import Prepared
from glove_jax.vectors.geometry import unit

LENGTH = 1.5  # of every vector, so that no method gains from its scale


@dataclass(frozen=True)
class EntityScore:
    """Entity F1 on the test sentences, `covered` of whose `total` tokens have a vector.

    `discrete` is the F1 without vectors. The intervals are at 95%, from a bootstrap over sentences:
    `interval` for `f1`, and `gain_interval` for `f1 - discrete`.
    """

    name: str
    f1: float
    interval: tuple[float, float]
    discrete: float
    gain_interval: tuple[float, float]
    dev_f1: float
    covered: int
    total: int


def score_entities(vectors: Prepared, benchmark: EntitySet) -> EntityScore:
    from glove_jax.evaluation.ner.tagging import train_and_tag

    encoded, plain = _without_vectors(benchmark)
    dev_f1, found = train_and_tag(benchmark, encoded, LENGTH * unit(vectors.embed(encoded.words)[0]))
    tokens = [word for sentence in benchmark.test for word in sentence.words]
    known = vectors.embed(tokens)[1].tolist()
    if all(vectors.id(token) < 0 for token in tokens):
        vectors.warn_uncovered(benchmark.name, tokens, composed=any(known))
    samples = resampled(found)
    return EntityScore(
        name=benchmark.name,
        f1=float(f1(found.sum(0))),
        interval=_middle(samples),
        discrete=float(f1(plain.sum(0))),
        gain_interval=_middle(samples - resampled(plain)),
        dev_f1=dev_f1,
        covered=sum(known),
        total=len(known),
    )


@lru_cache(maxsize=4)
def _without_vectors(benchmark: EntitySet) -> tuple[Encoded, Tally]:
    from glove_jax.evaluation.ner.tagging import train_and_tag

    encoded = Encoded(benchmark)
    return encoded, train_and_tag(benchmark, encoded, np.zeros((len(encoded.words), 1), np.float32))[1]


def _middle(samples: Any) -> tuple[float, float]:
    low, high = np.quantile(samples, [0.025, 0.975]).tolist()
    return low, high
