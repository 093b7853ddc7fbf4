"""`glove_jax.baseline`."""

import time
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from glove_jax._support.errors import GloveError, suggestion
from glove_jax._support.files import PathLike
from glove_jax._support.manifests import RUN_MANIFEST
from glove_jax._support.options import flag, refuse_unknown
from glove_jax.baselines.factorization import factorize
from glove_jax.baselines.settings import (
    BY_GENSIM,
    FACTORIZATIONS,
    FASTTEXT_DEFAULTS,
    FactorSettings,
    Word2VecSettings,
)
from glove_jax.baselines.word2vec import require_gensim, train_word2vec
from glove_jax.corpus.vocabulary import Vocabulary
from glove_jax.counts.counting import check_has_pairs
from glove_jax.counts.inputs import CountsSource, Input
from glove_jax.counts.settings import CountSettings
from glove_jax.evaluation.benchmarks import AnalogySet, SimilaritySet
from glove_jax.evaluation.evaluate import Sets, evaluate, read_benchmarks
from glove_jax.model.params import Params
from glove_jax.runs import Run
from glove_jax.runs.folder import carried_over, claimed, is_complete, versions
from glove_jax.runs.metrics import Record, write_metrics
from glove_jax.runs.run import provenance_of
from glove_jax.vectors.subwords import Subwords
from glove_jax.vectors.vectors import Vectors


def baseline(
    method: str,
    source: Input,
    *,
    out: PathLike | None = None,
    analogies: Sets[AnalogySet] = None,
    similarity: Sets[SimilaritySet] = None,
    **options: Any,
) -> Run:
    """Make word vectors by another method. They are the run's W; its W~ and biases are zero.

    Args:
        method: "svd", "svd-s", "svd-l" or "hpca", from counts or a corpus; or "skip-gram", "cbow" or
            "fasttext", from a corpus, by gensim.
        out, analogies, similarity: As for `train`.
        **options: dim=100, seed=0, and for a corpus the options of `glove_jax.count`. For the first four,
            contexts=10000 and power=0. For the rest, epochs=5, negatives=5, sample=1e-3 and
            learning_rate=0.025, which for fasttext are 1e-4 and 0.05.
    """
    if method not in (methods := FACTORIZATIONS + BY_GENSIM):
        raise GloveError(
            f"the method must be one of {', '.join(methods)}{suggestion(method.lower(), methods)}"
        )
    refuse_unknown(options, FactorSettings, Word2VecSettings, CountSettings)
    own, other = (
        (Word2VecSettings, FactorSettings) if method in BY_GENSIM else (FactorSettings, Word2VecSettings)
    )
    foreign = [name for name in other.names() if name not in own.names()]
    foreign += ["context", "weighting", "scheduler"] * (method in BY_GENSIM)
    for name in foreign:
        if name in options:
            raise GloveError(f"{flag(name)} does not apply to {method}")
    benchmarks = read_benchmarks(analogies, similarity)
    with claimed(out) as folder:
        make = _word2vec if method in BY_GENSIM else _factorization
        run = make(method, CountsSource(source, options, out), options, folder)
    if any(benchmarks):
        run.scores = evaluate(run.vectors, *benchmarks)
    return run


def _factorization(method: str, source: CountsSource, options: dict[str, Any], folder: Path | None) -> Run:
    settings = FactorSettings.take(options)

    def compute() -> tuple[Any, None, list[Record]]:
        started = time.perf_counter()
        vectors = factorize(method, counts, settings, source.settings.workers)
        return vectors, None, [{"epoch": 1, "seconds": round(time.perf_counter() - started, 4)}]

    with source.counts_for_run(folder) as counts:
        config = {
            "settings": {"method": method, **asdict(settings)},
            "counts": counts.summary(),
            "fingerprints": {"counts": counts.fingerprint},
            "versions": versions("scipy"),
        }
        return _run(config, counts.vocabulary, compute, folder)


def _word2vec(method: str, source: CountsSource, options: dict[str, Any], folder: Path | None) -> Run:
    settings = Word2VecSettings.take(FASTTEXT_DEFAULTS | options if method == "fasttext" else options)
    if not source.is_corpus:
        raise GloveError(f"{method} trains on the text itself: give a corpus, not counts")
    require_gensim()
    tokens, counting = source.tokens, source.settings
    check_has_pairs(tokens, counting)
    config = {
        "settings": {
            "method": method,
            **asdict(settings),
            "window": counting.window,
            **tokens.rules.recorded(),
            **({"subwords": True} if method == "fasttext" else {}),
        },
        "fingerprints": {"corpus": tokens.fingerprint},
        "versions": versions("gensim"),
    }
    return _run(config, tokens.vocabulary, lambda: train_word2vec(method, tokens, counting, settings), folder)


def _stored(folder: Path | None) -> dict[str, Any] | None:
    """The config of a run in `folder`. One of word2vec in format 1 has gensim's rate, and does not say so."""
    config = RUN_MANIFEST.read(folder) if folder and RUN_MANIFEST.marks(folder) else None
    if config and config["settings"].get("method") in BY_GENSIM:
        config["settings"].setdefault("learning_rate", Word2VecSettings.learning_rate)
    return config


def _run(
    config: dict[str, Any],
    vocabulary: Vocabulary,
    compute: Callable[[], tuple[Any, Subwords | None, list[Record]]],
    folder: Path | None,
) -> Run:
    config = carried_over(folder, config, may_extend=False, before=_stored(folder))
    if folder and is_complete(folder, config):
        return Run.load(folder)
    if folder:
        RUN_MANIFEST.write(folder, config)
    matrix, subwords, metrics = compute()
    if folder:
        write_metrics(folder, metrics)
    params = Params(matrix, np.zeros_like(matrix), *np.zeros((2, len(matrix)), np.float32))
    vectors = Vectors(
        vocabulary.words, matrix, provenance=provenance_of(config, vocabulary), subwords=subwords
    )
    return Run.finish(config, vocabulary, params, metrics, folder, vectors=vectors)
