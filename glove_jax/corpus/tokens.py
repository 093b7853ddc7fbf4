"""A corpus as one array of word ids.

Text is split at whitespace by a compiled kernel. The costly Unicode rules then see each distinct
piece once, however often it occurs.
"""

import itertools
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numba
import numpy as np
import xxhash
from numpy.typing import NDArray

from glove_jax.checks import check_positive
from glove_jax.corpus import pieces, words
from glove_jax.corpus.settings import CorpusSettings
from glove_jax.corpus.sources import Corpus, open_corpus
from glove_jax.corpus.vocabulary import Vocabulary
from glove_jax.errors import GloveError
from glove_jax.files import PathLike, check_free
from glove_jax.options import refuse_unknown
from glove_jax.parallel import in_threads
from glove_jax.progress import log, progress

END = -1  # in place of an id, the end of a document
MOST_TOKENS = 2**32 - 2  # positions are 32-bit

Ints = NDArray[np.int32]


@dataclass(frozen=True)
class Tokens:
    """The ids of a corpus's in-vocabulary tokens, with END before, between and after its documents."""

    ids: Ints
    vocabulary: Vocabulary
    tokenize: str

    def fingerprint(self) -> str:
        digest = xxhash.xxh3_128(self.ids.data)
        digest.update("\n".join(self.vocabulary.words).encode())
        return digest.hexdigest()

    def documents(self, longest: int = MOST_TOKENS) -> Iterator[list[str]]:
        """The tokens that are counted, for another tool. A document over `longest` comes in pieces."""
        spellings = np.array(self.vocabulary.words, object)
        for before, after in itertools.pairwise(np.flatnonzero(self.ids == END)):
            for first in range(before + 1, after, longest):
                yield spellings[self.ids[first : min(first + longest, after)]].tolist()


class _Block(NamedTuple):
    sequence: Ints  # indices into `pieces`
    pieces: Ints  # the corpus-wide number of each distinct piece
    frequencies: NDArray[np.int64]


def read_tokens(corpus: Corpus, settings: CorpusSettings, skip: PathLike | None = None) -> Tokens:
    """Read a corpus once, choose its vocabulary, and drop the other words."""
    text = open_corpus(corpus, settings, skip)
    fixed = _fixed_words(settings.vocab, text.tokenize) if settings.vocab else None
    blocks, distinct = _scan(text.blocks, settings.workers)
    spellings, parts, starts = _words_of_pieces(distinct, text.tokenize)

    occurrences = np.zeros(len(distinct), np.int64)
    for block in blocks:
        occurrences[block.pieces] += block.frequencies
    frequencies = np.bincount(parts, np.repeat(occurrences, np.diff(starts)), len(spellings)).astype(np.int64)
    seen = dict(zip(spellings, frequencies.tolist(), strict=True))
    seen.pop("\n", None)
    vocabulary = _choose(seen, fixed, settings)

    rank = {word: k for k, word in enumerate(vocabulary.words)} | {"\n": END}
    dropped = len(vocabulary)
    parts = np.array([rank.get(word, dropped) for word in spellings], np.int32)[parts]
    starts = np.append(0, np.cumsum(parts != dropped))[starts]
    parts = parts[parts != dropped]

    def expand(block: _Block) -> Ints:
        first, last = starts[block.pieces], starts[block.pieces + 1]
        return _expand(block.sequence, first, last, parts, int(block.frequencies @ (last - first)))

    # Popped as they are used, so that the corpus is in memory twice at most.
    expanded = in_threads(expand, (blocks.pop(0) for _ in range(len(blocks))), settings.workers)
    ids = np.concatenate([np.array([END], np.int32), *expanded])
    _check_size(len(ids))
    return Tokens(_drop_empty_documents(ids), vocabulary, text.tokenize)


def vocab(corpus: Corpus, *, out: PathLike | None = None, force: bool = False, **options: Any) -> Vocabulary:
    """Count word frequencies alone, and write them to the file `out` if it is given.

    Takes the corpus and the tokenising and vocabulary options of `glove_jax.count`.
    """
    refuse_unknown(options, CorpusSettings)
    if out is not None:
        check_free(out, force)
    vocabulary = read_tokens(corpus, CorpusSettings(**options), skip=out).vocabulary
    if out is not None:
        vocabulary.save(out, force)
    return vocabulary


def documents(corpus: Corpus, *, longest: int = 1_000_000, **options: Any) -> Iterator[list[str]]:
    """The tokens that `count` would count, a document at a time. One over `longest` comes in pieces.

    >>> list(documents([["a", "rare", "a"], ["b", "b"]], min_count=2))
    [['a', 'a'], ['b', 'b']]
    """
    refuse_unknown(options, CorpusSettings)
    check_positive("longest", longest)
    return read_tokens(corpus, CorpusSettings(**options)).documents(longest)


def _numbering() -> defaultdict[Any, int]:
    """A dictionary that gives each new key the next number."""
    return defaultdict(itertools.count().__next__)


def _scan(text: Iterator[bytes], workers: int | None) -> tuple[list[_Block], list[bytes]]:
    numbers, blocks, total = _numbering(), [], 0
    with progress("reading", " tokens") as advance:
        for sequence, distinct, frequencies in in_threads(pieces.split, text, workers):
            known = np.fromiter(map(numbers.__getitem__, distinct), np.int32, len(distinct))
            blocks.append(_Block(sequence, known, frequencies))
            advance(len(sequence))
            total += len(sequence)
            _check_size(total)
    return blocks, list(numbers)


def _check_size(tokens: int) -> None:
    if tokens > MOST_TOKENS:
        raise GloveError(f"the corpus has over {MOST_TOKENS:,} tokens, the most that can be counted at once")


def _words_of_pieces(distinct: list[bytes], tokenize: str) -> tuple[list[str], Ints, NDArray[np.int64]]:
    """Return the distinct words, and piece k as the indices `parts[starts[k] : starts[k + 1]]` into them."""
    if tokenize == "whitespace":
        each = np.arange(len(distinct) + 1)
        return list(map(bytes.decode, distinct)), each[:-1].astype(np.int32), each
    numbers = _numbering()
    space = numbers[" "]  # it ends each piece, so that one call can split them all
    split = words.split_keeping_gaps(b" ".join([*distinct, b""]).decode())
    parts = np.fromiter(map(numbers.__getitem__, split), np.int32, len(split))
    ends = np.flatnonzero(parts == space)
    return list(numbers)[1:], parts[parts != space] - 1, np.append(0, ends - np.arange(len(ends)))


def _fixed_words(path: PathLike, tokenize: str) -> list[str]:
    listed = Vocabulary.load(path).words
    if tokenize == "whitespace":
        return listed
    try:
        return Vocabulary.from_words(map(words.normalize, listed)).words
    except GloveError as error:
        raise GloveError(f"{path}: in lower case, {error}; --tokenize whitespace keeps case") from None


def _choose(seen: dict[str, int], fixed: list[str] | None, settings: CorpusSettings) -> Vocabulary:
    if not seen:
        raise GloveError("the corpus is empty: it has no words")
    # Ties go by code point, also at the --max-vocab cut, where Stanford's tool follows its hash table.
    chosen = (
        fixed
        or sorted(
            sorted(word for word, n in seen.items() if n >= settings.min_count),
            key=seen.__getitem__,
            reverse=True,
        )[: settings.max_vocab]
    )
    if not chosen:
        raise GloveError(
            f"no word is left after --min-count {settings.min_count}: "
            f"the most frequent has a count of {max(seen.values())}"
        )
    if absent := [word for word in chosen if word not in seen]:
        log.info(f"{len(absent):,} of the {len(chosen):,} --vocab words never occur, such as {absent[0]!r}")
    return Vocabulary(chosen, np.array([seen.get(word, 0) for word in chosen], np.int64))


@numba.njit(nogil=True, cache=True)
def _expand(
    sequence: Ints, first: NDArray[np.int64], last: NDArray[np.int64], parts: Ints, size: int
) -> Ints:
    ids, at = np.empty(size, np.int32), 0
    for piece in sequence:
        for k in range(first[piece], last[piece]):
            ids[at] = parts[k]
            at += 1
    return ids


@numba.njit(nogil=True, cache=True)
def _drop_empty_documents(ids: Ints) -> Ints:
    """In place. Blank lines then leave no trace, even in the fingerprint."""
    kept = 1
    for word in ids[1:]:
        if word != END or ids[kept - 1] != END:
            ids[kept] = word
            kept += 1
    return ids[:kept]
