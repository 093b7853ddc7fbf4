"""From a corpus to Counts."""

from typing import Any

from glove_jax._support.budget import Budget
from glove_jax._support.errors import GloveError
from glove_jax._support.files import PathLike, check_vacant
from glove_jax._support.options import refuse_unknown
from glove_jax.corpus.sources import Corpus
from glove_jax.corpus.tokens import Tokens, read_tokens
from glove_jax.counts.chunks import counted
from glove_jax.counts.cluster import connected
from glove_jax.counts.matrix import Counts
from glove_jax.counts.settings import WINDOWING, CountSettings


def count(corpus: Corpus, *, out: PathLike | None = None, **options: Any) -> Counts:
    """Count the co-occurrences of words.

    >>> counts = count([["a", "b", "c", "b", "a"]], window=1, min_count=1)
    >>> counts.words, counts.row("b").tolist()
    (['a', 'b', 'c'], [2.0, 0.0, 2.0])

    Args:
        corpus: A file, a folder, a name such as "text8", or a list of those, in which a line is a
            document. Or an iterable of token lists, whose tokens are taken as they are.
        out: A new folder for the counts. The same call continues a count that was stopped.
        **options: tokenize="words", encoding="utf-8", min_count=5, max_vocab=None, vocab=None,
            window=10, context="symmetric", weighting="harmonic", memory=None,
            workers=None, scheduler=None.
    """
    refuse_unknown(options, CountSettings)
    settings = CountSettings(**options)
    if out is not None:
        check_vacant(out)
    check_cluster(settings)
    return count_tokens(read_tokens(corpus, settings, out), settings, out)


def origin_of(tokens: Tokens, settings: CountSettings) -> dict[str, Any]:
    """All that decides the counts: equal origins give equal counts."""
    limits = ("min_count", "max_vocab")
    return {
        "tokenize": tokens.tokenize,
        **{name: None if settings.vocab else getattr(settings, name) for name in limits},
        **{name: getattr(settings, name) for name in WINDOWING},
        "corpus": tokens.fingerprint,
    }


def check_cluster(settings: CountSettings) -> None:
    """Find a wrong address before the corpus is read."""
    with connected(settings.scheduler):
        pass


def check_has_pairs(tokens: Tokens, settings: CountSettings) -> None:
    if tokens.mean_length <= 1:
        limit = "--vocab" if settings.vocab else f"--min-count {settings.min_count}"
        raise GloveError(f"no pairs of words are left after {limit}: no line has two words of the vocabulary")


def count_tokens(tokens: Tokens, settings: CountSettings, out: PathLike | None) -> Counts:
    check_has_pairs(tokens, settings)
    origin = origin_of(tokens, settings)
    with (
        connected(settings.scheduler) as cluster,
        Counts.made(out) as make,
        counted(tokens, settings, origin, out, cluster) as blocks,
    ):
        return make(tokens.vocabulary, blocks, origin, Budget(settings, out))
