"""Training the CRF with L-BFGS, until its F1 on the dev sentences stops rising."""

from functools import partial
from typing import Any

import jax
import numpy as np
import optax
from numpy.typing import NDArray

from glove_jax._support.parallel import claim_cpu_devices
from glove_jax._support.progress import progress
from glove_jax.evaluation.ner.conll import EntitySet
from glove_jax.evaluation.ner.crf import Tagger
from glove_jax.evaluation.ner.entities import Tally, f1, tally
from glove_jax.evaluation.ner.features import Batch, Encoded

PENALTY = 0.1  # the loss gains PENALTY |weights|^2 / 2
PATIENCE = 25  # iterations without a better dev F1, as in the paper
MOST_ITERATIONS = 300

_OPTIMIZER = optax.lbfgs()


def train_and_tag(benchmark: EntitySet, encoded: Encoded, vectors: NDArray[Any]) -> tuple[float, Tally]:
    """The best dev F1, and that tagger's tally on the test sentences.

    `vectors` has a row for each of `encoded.words`. The loss is convex, so there is no seed.
    """
    claim_cpu_devices()
    tagger = Tagger(encoded.features, len(encoded.tags))
    train, dev, test, vectors = jax.device_put((encoded.train, encoded.dev, encoded.test, vectors))
    params, state = _start(tagger, train, vectors)

    def scored(params: Any, batch: Batch, sentences: Any) -> Tally:
        found = encoded.sentences(np.asarray(_decode(tagger, params, batch, vectors)))
        return tally(found, (sentence.tags for sentence in sentences))

    best, best_f1, waited = params, 0.0, 0
    with progress(f"tagging {benchmark.name}", " iterations") as advance:
        for _ in range(MOST_ITERATIONS):
            params, state = _improve(tagger, params, state, train, vectors)
            score = float(f1(scored(params, dev, benchmark.dev).sum(0)))
            advance(1, f"dev F1 {score:.3f}")
            if score > best_f1 or best_f1 == 0:
                best, best_f1, waited = params, score, 0
            elif (waited := waited + 1) == PATIENCE:
                break
    return best_f1, scored(best, test, benchmark.test)


@partial(jax.jit, static_argnums=0)
def _start(tagger: Tagger, batch: Batch, vectors: jax.Array) -> tuple[Any, Any]:
    params = tagger.init(jax.random.key(0), batch, vectors)
    return params, jax.tree.map(lambda x: x.astype(x.dtype), _OPTIMIZER.init(params))  # no weak types


@partial(jax.jit, static_argnums=0)
def _improve(tagger: Tagger, params: Any, state: Any, batch: Batch, vectors: jax.Array) -> tuple[Any, Any]:
    def loss(params: Any) -> jax.Array:
        chain: Any = tagger.apply(params, batch, vectors)
        return PENALTY * optax.tree.norm(params, squared=True) / 2 - chain.log_likelihood(batch.tags).sum()

    value, grads = optax.value_and_grad_from_state(loss)(params, state=state)
    updates, state = _OPTIMIZER.update(grads, state, params, value=value, grad=grads, value_fn=loss)
    return optax.apply_updates(params, updates), state


@partial(jax.jit, static_argnums=0)
def _decode(tagger: Tagger, params: Any, batch: Batch, vectors: jax.Array) -> jax.Array:
    chain: Any = tagger.apply(params, batch, vectors)
    return chain.decode()
