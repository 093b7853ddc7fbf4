"""From a corpus to Counts."""

from typing import Any

import numpy as np

from glove_jax.corpus.sources import Corpus
from glove_jax.corpus.tokens import END, Tokens, read_tokens
from glove_jax.counts import store
from glove_jax.counts.matrix import Counts
from glove_jax.counts.rows import count_rows
from glove_jax.counts.settings import CountSettings
from glove_jax.errors import GloveError
from glove_jax.files import PathLike, check_free, staged
from glove_jax.options import refuse_unknown


def count(corpus: Corpus, *, out: PathLike | None = None, **options: Any) -> Counts:
    """Count the co-occurrences of words.

    >>> counts = count([["a", "b", "c", "b", "a"]], window=1, min_count=1)
    >>> counts.words, counts.row("b").tolist()
    (['a', 'b', 'c'], [2.0, 0.0, 2.0])

    Args:
        corpus: A file, a folder, a name such as "text8", or a list of those, in which a line is a
            document. Or an iterable of token lists, whose tokens are taken as they are.
        out: A new folder for the counts. Without it they stay in memory.
        **options: tokenize="words", encoding="utf-8", min_count=5, max_vocab=None, vocab=None,
            window=10, context="symmetric", weighting="harmonic", workers=None.
    """
    refuse_unknown(options, CountSettings)
    settings = CountSettings(**options)
    if out is not None:
        check_free(out)
    return count_tokens(read_tokens(corpus, settings), settings, out)


def origin_of(tokens: Tokens, settings: CountSettings) -> dict[str, Any]:
    """All that decides the counts: equal origins give equal counts."""
    limits = ("min_count", "max_vocab")
    return {
        "tokenize": tokens.tokenize,
        **{name: None if settings.vocab else getattr(settings, name) for name in limits},
        **{name: getattr(settings, name) for name in ("window", "context", "weighting")},
        "corpus": tokens.fingerprint(),
    }


def check_has_pairs(tokens: Tokens, settings: CountSettings) -> None:
    is_word = tokens.ids != END
    if not np.any(is_word[1:] & is_word[:-1]):
        limit = "--vocab" if settings.vocab else f"--min-count {settings.min_count}"
        raise GloveError(f"no pairs of words are left after {limit}: no line has two words of the vocabulary")


def count_tokens(tokens: Tokens, settings: CountSettings, out: PathLike | None) -> Counts:
    check_has_pairs(tokens, settings)
    blocks, origin = count_rows(tokens, settings), origin_of(tokens, settings)
    if out is None:
        return Counts(tokens.vocabulary, store.join(blocks), origin)
    with staged(out) as folder:
        store.write(folder, tokens.vocabulary, blocks, origin)
    return Counts.load(out)
