"""From the records of a file to Vectors."""

from glove_jax._support.errors import GloveError
from glove_jax._support.files import PathLike
from glove_jax._support.progress import log
from glove_jax.vectors.damage import escape_bad_bytes
from glove_jax.vectors.geometry import Floats
from glove_jax.vectors.vectors import Vectors, has_repeats


def from_records(path: PathLike, words: list[str], matrix: Floats) -> Vectors:
    """Errors name the file. A word that comes twice keeps its first vector, as in gensim."""
    if not words:
        raise GloveError(f"{path} holds no vectors")
    words = escape_bad_bytes(path, words)
    if len(words) == len(matrix) and has_repeats(words):
        first: dict[str, int] = {}
        repeats = [word for row, word in enumerate(words) if first.setdefault(word, row) != row]
        log.warning(f"{path}: left out {len(repeats):,} later rows of repeated words, such as {repeats[0]!r}")
        words, matrix = list(first), matrix[list(first.values())]
    try:
        return Vectors(words, matrix)
    except GloveError as error:
        raise GloveError(f"{path}: {error}") from None
