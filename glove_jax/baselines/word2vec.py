"""Skip-Gram, CBOW and fastText, trained by gensim on our tokens and vocabulary."""

import time
from collections.abc import Iterator
from typing import Any

import numpy as np

from glove_jax._support.errors import Diverged, GloveError
from glove_jax._support.host import cores
from glove_jax._support.progress import progress
from glove_jax.baselines.settings import Word2VecSettings
from glove_jax.corpus.tokens import Tokens
from glove_jax.counts.settings import CountSettings
from glove_jax.runs.metrics import Record
from glove_jax.vectors.subwords import Subwords, ngrams

LONGEST_SENTENCE = 10_000  # gensim silently drops the rest of a longer one


def require_gensim() -> Any:
    try:
        import gensim.models
    except ImportError:
        raise GloveError(
            "skip-gram, cbow and fasttext need gensim: install glove-jax with its [gensim] extra"
        ) from None
    return gensim.models


def train_word2vec(
    method: str, tokens: Tokens, counting: CountSettings, settings: Word2VecSettings
) -> tuple[Any, Subwords | None, list[Record]]:
    """Return the input vectors in vocabulary order, fastText's n-grams, and the time of each epoch.

    fastText's vectors are each the mean of a word's own vector and those of its n-grams.
    """
    models, vocabulary = require_gensim(), tokens.vocabulary
    model = (models.FastText if method == "fasttext" else models.Word2Vec)(
        vector_size=settings.dim,
        window=counting.window,
        min_count=0,
        sample=settings.sample,
        seed=settings.seed,
        workers=counting.workers or cores(),
        sg=method != "cbow",
        alpha=settings.learning_rate,
        negative=settings.negatives,
    )
    seen = vocabulary.frequencies > 0  # a --vocab file may list words that never occur
    words = [word for word, occurs in zip(vocabulary.words, seen, strict=True) if occurs]
    model.build_vocab_from_freq(dict(zip(words, vocabulary.frequencies[seen].tolist(), strict=True)))
    metrics: list[Record] = []

    class Timer(models.callbacks.CallbackAny2Vec):
        def on_epoch_begin(self, model: Any) -> None:
            self.started = time.perf_counter()

        def on_epoch_end(self, model: Any) -> None:
            metrics.append(
                {"epoch": len(metrics) + 1, "seconds": round(time.perf_counter() - self.started, 4)}
            )
            advance(1)

    with progress(method, " epochs", settings.epochs) as advance:
        total = int(vocabulary.frequencies.sum())
        model.train(_Sentences(tokens), total_words=total, epochs=settings.epochs, callbacks=[Timer()])
    vectors = np.zeros((len(vocabulary), settings.dim), np.float32)
    vectors[seen] = model.wv[words]
    if not np.isfinite(vectors).all():
        raise Diverged(f"{method} diverged: give a --learning-rate below {settings.learning_rate:g}")
    return vectors, _subwords(model.wv, words) if method == "fasttext" else None, metrics


def _subwords(keyed: Any, words: list[str]) -> Subwords:
    """The words' n-grams, each with the row that it is hashed to. No other n-gram was trained."""
    from gensim.models.fasttext import ft_hash_bytes

    lengths = range(keyed.min_n, keyed.max_n + 1)
    found = list(
        dict.fromkeys(ngram for word in words for length in lengths for ngram in ngrams(word, length))
    )
    rows = [ft_hash_bytes(ngram.encode()) % keyed.bucket for ngram in found]
    return Subwords(found, keyed.vectors_ngrams[rows])


class _Sentences:
    """The documents, afresh for each epoch."""

    def __init__(self, tokens: Tokens) -> None:
        self.tokens = tokens

    def __iter__(self) -> Iterator[list[str]]:
        return self.tokens.documents(LONGEST_SENTENCE)
