"""Numbering and counting a corpus's distinct words, however many there are.

A Lexicon numbers words as they come. When it outgrows its memory it is sorted onto a tape and a new
one begins, so the corpus falls into sections, each with its own numbers.
"""

import heapq
import itertools
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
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
BYTES_PER_ENTRY = 250  # of a Python dictionary, with its key and value, while it grows or is sorted
BYTES_PER_LETTER = 10  # in a piece and in its words, which may be a letter each
BYTES_IN_A_PAGE = 100_000
MOST_READERS = 4  # threads; one more does the numbering, and cannot keep up with more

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


class Lexicon:
    """The costly Unicode rules see each distinct piece once, however often it occurs."""

    def __init__(self, rules: TokenRules) -> None:
        self._rules, self._letters = rules, 0
        self._pieces = pieces.Numbering()
        self._words = defaultdict(itertools.count(2).__next__, {"\n": LINE_END, " ": GAP})
        self._parts, self._starts = array("i"), array("q", [0])  # piece k is parts[starts[k] : starts[k + 1]]
        self._frequencies = array("q")

    @property
    def bytes(self) -> int:
        return BYTES_PER_ENTRY * (self._pieces.size + len(self._words)) + BYTES_PER_LETTER * self._letters

    def numbers(self, block: pieces.Pieces) -> Ints:
        """Count a block's words, and return their numbers."""
        known, new = self._pieces.add(block.distinct)
        self._learn(new.tobytes().decode())
        parts, starts, frequencies = map(np.asarray, (self._parts, self._starts, self._frequencies))
        return _expand(
            block.sequence, block.frequencies, starts[known], starts[known + 1], parts, frequencies
        )

    def _learn(self, text: str) -> None:
        """A gap ends each new piece, so that one call can split them all."""
        if self._rules.tokenize == "words":
            split = words.split_keeping_gaps(text, self._rules.keep_case)
        else:
            split = [" "] * (2 * text.count(" "))
            split[::2] = text.split(" ")[:-1]
        parts = np.fromiter(map(self._words.__getitem__, split), np.int32, len(split))
        ends = np.flatnonzero(parts == GAP)
        self._starts.frombytes((len(self._parts) + ends - np.arange(len(ends))).tobytes())
        self._parts.frombytes(parts[parts != GAP].tobytes())
        self._frequencies.frombytes(bytes(8 * (len(self._words) - len(self._frequencies))))
        self._letters += len(text)

    def page(self) -> Page:
        return Page(list(self._words)[2:], self._frequencies[2:], np.arange(2, len(self._words)))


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


def scan(blocks: Iterator[bytes], rules: TokenRules, budget: Budget, tape: Tape | None) -> list[Section]:
    """Number the words of a text onto `tape`, if there is one."""
    room, shelf, lexicon = budget.spare() // 3, _Shelf(budget), Lexicon(rules)
    first = done = 0
    with progress("reading", " tokens") as advance:
        for block in in_threads(pieces.split, blocks, min(budget.workers, MOST_READERS)):
            if lexicon.bytes > room:
                shelf.add(slice(first, done), lexicon.page())
                first, lexicon = done, Lexicon(rules)
            numbers = lexicon.numbers(block)
            if tape is not None:
                tape.append(numbers)
            done += len(numbers)
            advance(len(numbers))
    page = lexicon.page()
    if not shelf:
        return [Section(slice(done), len(page.words) + 2, [page])]
    shelf.add(slice(first, done), page)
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
def _expand(sequence: Ints, times: Longs, first: Longs, last: Longs, parts: Ints, frequencies: Longs) -> Ints:
    """Replace each piece by its words, `parts[first[piece] : last[piece]]`, and add to their frequencies."""
    lone, size = np.full(len(first), -1, np.int32), 0  # most pieces are one word, and this stays in the cache
    for piece in range(len(first)):
        for k in range(first[piece], last[piece]):
            frequencies[parts[k]] += times[piece]
            size += times[piece]
        if last[piece] == first[piece] + 1:
            lone[piece] = parts[first[piece]]
    numbers, at = np.empty(size, np.int32), 0
    for piece in sequence:
        if lone[piece] >= 0:
            numbers[at] = lone[piece]
            at += 1
            continue
        for k in range(first[piece], last[piece]):
            numbers[at] = parts[k]
            at += 1
    return numbers
