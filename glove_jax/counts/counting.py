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


def count(
    corpus: Corpus,
    *,
    out: PathLike | None = None,
    text_field: str = "text",
    corpus_format: str | None = None,
    document: str = "line",
    tokenize: str = "words",
    keep_case: bool = False,
    encoding: str = "utf-8",
    min_count: int = 5,
    max_vocab: int | None = None,
    vocab: PathLike | None = None,
    window: int = 10,
    context: str = "symmetric",
    weighting: str = "harmonic",
    scheduler: str | None = None,
    memory: str | None = None,
    workers: int | None = None,
    **unknown: Any,
) -> Counts:
    """Count the co-occurrences of words.

    >>> counts = count([["a", "b", "c", "b", "a"]], window=1, min_count=1)
    >>> counts.words, counts.row("b").tolist()
    (['a', 'b', 'c'], [2.0, 0.0, 2.0])

    Args:
        corpus: A file, a folder, a name such as "text8", or a list of those. Or a DataFrame, an Arrow
            table, a Hugging Face dataset or an iterable of dicts. Or `Texts(strings)`. Or an iterable of
            token lists, whose tokens are taken as they are.
        out: A new folder for the counts. The same call continues a count that was stopped.
        text_field: The column that holds a table's text, or its token lists.
        corpus_format: "text", "jsonl", "csv", "tsv", "parquet" or "wikiextractor", whatever the suffix.
        document: No window crosses the end of a "line", a "paragraph", or a "file" or row.
        tokenize: "words" lower-cases and splits off punctuation; "whitespace" does neither.
        keep_case: Keep capitals under "words".
        encoding: Of the corpus's files.
        min_count, max_vocab: Keep the words that are at least this frequent, and at most this many.
        vocab: A file of exactly the words to count, in place of those two.
        window: Context words on each side.
        context: "symmetric", or "left" for only the words before.
        weighting: A pair at distance d adds 1/d if "harmonic", or 1 if "flat".
        scheduler: The address of a Dask cluster to count on.
        memory, workers: The most to keep resident, such as "4GB", and the number of threads.
        **unknown: Refused, with the nearest name.
    """
    refuse_unknown(unknown, CountSettings)
    settings = CountSettings.take(locals())
    if out is not None:
        check_vacant(out)
    check_cluster(settings)
    return count_tokens(read_tokens(corpus, settings, out), settings, out)


def origin_of(tokens: Tokens, settings: CountSettings) -> dict[str, Any]:
    """All that decides the counts: equal origins give equal counts."""
    limits = ("min_count", "max_vocab")
    return {
        **tokens.rules.recorded(),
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
