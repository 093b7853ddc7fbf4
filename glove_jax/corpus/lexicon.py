"""Numbering and counting a corpus's distinct words, however many there are.

A Lexicon numbers words as they come. When it outgrows its memory it is sorted onto a tape and a new
one begins, so the corpus falls into sections, each with its own numbers.
"""

import heapq
import itertools
from array import array
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from operator import itemgetter
from typing import Any, NamedTuple

import numba
import numpy as np
from numpy.typing import NDArray

from glove_jax._support.budget import Budget
from glove_jax._support.parallel import in_threads
from glove_jax._support.progress import progress
from glove_jax._support.tape import Tape, release, spans
from glove_jax.corpus import pieces, words
from glove_jax.corpus.settings import TokenRules

LINE_END, GAP = 0, 1  # the numbers before those of words
GAP_MARK = b"\xff"  # which is in no UTF-8
BYTES_PER_ENTRY = 250  # with a Python string for it, while the tables grow or the words are sorted
BYTES_PER_LETTER = 10  # in a piece and in its words, which may be a letter each
BYTES_IN_A_PAGE = 100_000
MOST_READERS = 8  # threads that split: reading and numbering have one each, and cannot keep up with more

Ints = NDArray[np.int32]
Longs = NDArray[np.int64]


class Page(NamedTuple):
    words: Sequence[str]
    frequencies: Sequence[int]
    numbers: Any


class Section(NamedTuple):
    tokens: slice  # where it is on the tape of numbers
    size: int  # its numbers are below this
    pages: Iterable[Page]


class Expansion(NamedTuple):
    """A block whose piece k is the words `parts[starts[k] : starts[k + 1]]`."""

    sequence: Ints
    starts: Longs
    parts: Ints
    size: int  # in words

    def numbers(self) -> Ints:
        return _expand(*self)


class Lexicon:
    """The costly Unicode rules see each distinct piece once, however often it occurs."""

    def __init__(self, rules: TokenRules) -> None:
        self._rules, self._letters = rules, 0
        self._pieces, self._words = pieces.Numbering(), pieces.Numbering()
        self._words.add(pieces.spaced(b"\n" + GAP_MARK))
        self._parts, self._starts = array("i"), array("q", [0])  # piece k is parts[starts[k] : starts[k + 1]]
        self._frequencies = array("q")

    @property
    def bytes(self) -> int:
        return BYTES_PER_ENTRY * (self._pieces.size + self._words.size) + BYTES_PER_LETTER * self._letters

    def add(self, block: pieces.Pieces) -> Expansion:
        """Count a block's words."""
        known, new = self._pieces.add(block.distinct)
        self._learn(new.tobytes().decode())
        arrays = map(np.asarray, (self._starts, self._parts, self._frequencies))
        return Expansion(block.sequence, *_look_up(known, block.frequencies, *arrays))

    def _learn(self, text: str) -> None:
        """A gap ends each new piece, so that one call can split them all."""
        if self._rules.tokenize == "words":
            split = "\t".join(words.split_keeping_gaps(text, self._rules.keep_case))
        else:
            split = text.replace(" ", "\t \t")
        parts, _ = self._words.add(pieces.spaced(split.encode().replace(b" ", GAP_MARK)))
        ends = np.flatnonzero(parts == GAP)
        self._starts.frombytes((len(self._parts) + ends - np.arange(len(ends))).tobytes())
        self._parts.frombytes(parts[parts != GAP].tobytes())
        self._frequencies.frombytes(bytes(8 * (self._words.size - len(self._frequencies))))
        self._letters += len(text)

    def page(self, least: int = 0) -> Page:
        """The words that occur at least so often; or if none does, the commonest."""
        spellings = self._words.spellings.tobytes().split(b" ", 2)[2].decode().split(" ")
        frequencies = np.array(self._frequencies[2:], np.int64)
        kept = np.flatnonzero(frequencies >= min(least, frequencies.max(initial=0)))
        return Page([spellings[k] for k in kept.tolist()], frequencies[kept].tolist(), kept + 2)

    @property
    def size(self) -> int:
        """Its numbers are below this."""
        return self._words.size


class _Shelf:
    """Full lexicons, each sorted by word and written in pages."""

    def __init__(self, budget: Budget) -> None:
        self._tape = Tape(0, budget.folder)
        self._sections: list[tuple[slice, int, list[slice]]] = []

    def __bool__(self) -> bool:
        return bool(self._sections)

    def add(self, tokens: slice, page: Page) -> None:
        order, places = sorted(range(len(page.words)), key=page.words.__getitem__), []
        sizes = np.fromiter(map(len, page.words), np.int64)[order] + BYTES_PER_ENTRY
        for span in spans(sizes, BYTES_IN_A_PAGE) if order else ():
            entries = (f"{page.words[k]} {page.frequencies[k]} {k + 2}" for k in order[span])
            places.append(self._tape.append(np.frombuffer(" ".join(entries).encode(), np.uint8)))
        self._sections.append((tokens, len(order) + 2, places))

    def sections(self) -> list[Section]:
        text = self._tape.array()
        return [Section(tokens, size, _Pages(text, places)) for tokens, size, places in self._sections]


class _Pages:
    def __init__(self, text: NDArray[np.uint8], places: list[slice]) -> None:
        self._text, self._places = text, places

    def __iter__(self) -> Iterator[Page]:
        for place in self._places:
            fields = self._text[place].tobytes().decode().split(" ")
            release(self._text)
            yield Page(fields[::3], list(map(int, fields[1::3])), list(map(int, fields[2::3])))


def scan(
    blocks: Iterator[bytes], rules: TokenRules, budget: Budget, tape: Tape | None, least: int
) -> list[Section]:
    """Number the words of a text onto `tape`, if there is one. Those rarer than `least` may be in no page.

    The blocks pass through four stages at once. This thread reads them, many split them into pieces, one
    finds the words of the distinct pieces, and many spell the blocks out in those.
    """
    room, shelf, lexicon = budget.spare() // 3, _Shelf(budget), Lexicon(rules)
    workers, first, done = min(budget.workers, MOST_READERS), 0, 0

    def add(block: pieces.Pieces) -> Expansion:
        nonlocal lexicon, first, done
        if lexicon.bytes > room:
            shelf.add(slice(first, done), lexicon.page())
            first, lexicon = done, Lexicon(rules)
        expansion = lexicon.add(block)
        done += expansion.size
        return expansion

    with (
        progress("reading", " tokens") as advance,
        closing(in_threads(pieces.split, blocks, workers, ahead=1)) as split,
        closing(in_threads(add, split, 1)) as expansions,
    ):
        for numbers in in_threads(Expansion.numbers, expansions, -(-workers // 4), ahead=1):
            if tape is not None:
                tape.append(numbers)
            advance(len(numbers))
    if not shelf:
        return [Section(slice(done), lexicon.size, [lexicon.page(least)])]
    shelf.add(slice(first, done), lexicon.page())
    return shelf.sections()


def totals(sections: list[Section]) -> Iterator[tuple[str, int]]:
    """Each distinct word with its frequency."""

    def entries(section: Section) -> Iterator[tuple[str, int]]:
        return itertools.chain.from_iterable(zip(p.words, p.frequencies, strict=True) for p in section.pages)

    if len(sections) == 1:
        return entries(sections[0])
    merged = itertools.groupby(heapq.merge(*map(entries, sections)), itemgetter(0))
    return ((word, sum(map(itemgetter(1), group))) for word, group in merged)


@numba.njit(nogil=True, cache=True)
def _look_up(
    known: Ints, times: Longs, starts: Longs, parts: Ints, frequencies: Longs
) -> tuple[Longs, Ints, int]:
    """The `starts` and `parts` of these pieces alone, and their words in all. Adds to the `frequencies`."""
    own_starts, size = np.zeros(len(known) + 1, np.int64), 0
    for k, piece in enumerate(known):
        own_starts[k + 1] = own_starts[k] + starts[piece + 1] - starts[piece]
    own_parts = np.empty(own_starts[-1], np.int32)
    for k, piece in enumerate(known):
        for at in range(own_starts[k + 1] - own_starts[k]):
            own_parts[own_starts[k] + at] = word = parts[starts[piece] + at]
            frequencies[word] += times[k]
            size += times[k]
    return own_starts, own_parts, size


@numba.njit(nogil=True, cache=True)
def _expand(sequence: Ints, starts: Longs, parts: Ints, size: int) -> Ints:
    lone = np.full(len(starts) - 1, -1, np.int32)  # most pieces are one word, and this stays in the cache
    for piece in range(len(lone)):
        if starts[piece + 1] == starts[piece] + 1:
            lone[piece] = parts[starts[piece]]
    numbers, at = np.empty(size, np.int32), 0
    for piece in sequence:
        if lone[piece] >= 0:
            numbers[at] = lone[piece]
            at += 1
            continue
        for k in range(starts[piece], starts[piece + 1]):
            numbers[at] = parts[k]
            at += 1
    return numbers
