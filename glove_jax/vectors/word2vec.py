"""word2vec's binary format: a line "V d", then each word, a space and d little-endian float32."""

import re
from itertools import pairwise
from pathlib import Path

import numpy as np

from glove_jax._support.errors import GloveError
from glove_jax._support.files import PathLike, open_binary
from glove_jax.corpus.vocabulary import Vocabulary
from glove_jax.vectors.damage import KEEP_BYTES
from glove_jax.vectors.geometry import Floats
from glove_jax.vectors.records import from_records
from glove_jax.vectors.vectors import Vectors

HEADER = re.compile(rb"([0-9]{1,18}) ([1-9][0-9]{0,8})[ \r]*\n")
BYTES_IN_A_BLOCK = 1 << 20
_NOT_TEXT = re.compile("[\0-\x1f\udc80-\udcff]")  # a control character, or a byte that is not UTF-8


def write_binary(path: PathLike, vectors: Vectors) -> None:
    """End each record with a line feed, as the original tool does. gensim does not, and reads both."""
    words = Vocabulary.from_words(vectors.words).words
    with Path(path).open("wb") as file:
        file.write(b"%d %d\n" % vectors.matrix.shape)
        for word, row in zip(words, vectors.matrix.astype("<f4", copy=False), strict=True):
            file.write(b"%b %b\n" % (word.encode(), row.tobytes()))


def read_binary(path: PathLike, limit: int | None = None) -> Vectors:
    words: list[str] = []
    numbers = bytearray()
    with open_binary(path) as file:
        if not (header := HEADER.fullmatch(file.readline(100))):
            raise GloveError(
                f"{path} does not start with word2vec's header, the numbers of words and dimensions"
            )
        promised, dim = map(int, header.groups())
        wanted = min(promised, limit or promised)
        block, at = b"", 0
        while len(words) < wanted:
            space = block.find(b" ", at)
            end = space + 1 + 4 * dim
            if space < 0 or end > len(block):
                if not (more := file.read(BYTES_IN_A_BLOCK)):
                    raise GloveError(f"{path} is cut short in record {len(words) + 1:,} of {promised:,}")
                block, at = block[at:] + more, 0
                continue
            words.append(block[at:space].lstrip(b"\n").decode(errors=KEEP_BYTES))
            numbers += block[space + 1 : end]
            at = end
        if wanted == promised and (block[at:] + file.read(100)).strip():
            raise GloveError(f"{path} has more than the {promised:,} records in its header")
    matrix = np.frombuffer(numbers, "<f4").reshape(-1, dim)
    _check_no_phrases(path, words, matrix)
    return from_records(path, words, matrix)


def _check_no_phrases(path: PathLike, words: list[str], matrix: Floats) -> None:
    """The rest of a word with a space is read as numbers, and the last of its numbers as the next word."""
    if not _NOT_TEXT.search("".join(words)):
        return
    for row, (word, following) in enumerate(pairwise(words)):
        if _NOT_TEXT.search(following):
            rest, space, _ = matrix[row].tobytes().decode(errors=KEEP_BYTES).partition(" ")
            if space and rest and not _NOT_TEXT.search(rest):
                raise GloveError(
                    f"{path}, record {row + 1:,}: {f'{word} {rest}'!r} has a space, "
                    "which ends a word in this format: save the vectors as text"
                )
