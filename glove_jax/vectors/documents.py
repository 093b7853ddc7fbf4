"""A vector for each text: the mean of its words' vectors."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from glove_jax._support.errors import GloveError
from glove_jax.corpus import columns, pieces
from glove_jax.corpus.blocks import Sizes, row_blocks
from glove_jax.corpus.lexicon import GAP, LINE_END, Lexicon
from glove_jax.corpus.settings import TokenRules
from glove_jax.vectors.rules import token_rules
from glove_jax.vectors.vectors import Vectors

BATCH = 8_000_000  # characters, whose distinct words are tokenised and looked up once


def embed_text(
    vectors: Vectors, texts: str | Iterable[str], tokenize: str | None, keep_case: bool | None
) -> NDArray[np.float32]:
    """See `Vectors.embed_text`."""
    if isinstance(texts, str):
        return embed_text(vectors, [texts], tokenize, keep_case)[0]
    if isinstance(texts, Mapping | bytes) or columns.is_table(texts) or not isinstance(texts, Iterable):
        raise GloveError(f"embed_text takes a string or a column of strings, not a {type(texts).__name__}")
    rules = token_rules(vectors, tokenize, keep_case)
    return np.concatenate([_means(vectors, batch, rules) for batch in _batches(texts)])


def _batches(texts: Iterable[Any]) -> Iterator[list[str]]:
    """A null is an empty text, so that each row of a table keeps its place."""
    batch, held = [], 0
    for number, text in enumerate(texts, 1):
        if not isinstance(text, str):
            text = text.as_py() if hasattr(text, "as_py") else text  # one of Arrow's scalars
            text = "" if columns.is_null(text) else text
        if not isinstance(text, str):
            raise GloveError(f"text {number} is not a string: it is {text!r:.60}")
        batch.append(text)
        held += len(text) + 1
        if held >= BATCH:
            yield batch
            batch, held = [], 0
    yield batch


def _means(vectors: Vectors, texts: list[str], rules: TokenRules) -> NDArray[np.float32]:
    """(texts x words, how often each occurs) @ (words x dimensions), over each text's words with a vector."""
    lexicon = Lexicon(rules)  # the code that read the corpus, so the tokens are the same
    whole = Sizes(*[max(BATCH, *map(len, texts), 0) + 1] * 4)
    numbers = lexicon.add(pieces.split(b"".join(row_blocks(texts, "file", "a text", whole)))).numbers()
    ends = np.flatnonzero(numbers == LINE_END)[: len(texts)]
    table = np.vstack([np.zeros((GAP + 1, vectors.dim)), _rows(vectors, list(lexicon.page().words))])
    occurrences = sparse.csr_array(
        (np.ones(len(numbers)), numbers, np.append(0, ends)), shape=(len(texts), len(table))
    )
    found = occurrences @ table.any(1)
    return (occurrences @ table / np.maximum(found, 1)[:, None]).astype(np.float32)


def _rows(vectors: Vectors, words: list[str]) -> NDArray[np.float32]:
    """Zero for a word with no vector."""
    if vectors.has_subwords:
        return vectors.embed(words)
    ids = vectors.ids(words, unknown="extra")
    return np.where((ids < len(vectors))[:, None], vectors.matrix.take(ids, 0, mode="clip"), 0)
