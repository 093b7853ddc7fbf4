"""A corpus as one array of word ids."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numba
import numpy as np
import xxhash
from numpy.typing import NDArray

from glove_jax._support.budget import LEAST_SPARE, Budget
from glove_jax._support.checks import check_positive
from glove_jax._support.errors import GloveError
from glove_jax._support.files import PathLike, check_vacant
from glove_jax._support.options import refuse_unknown
from glove_jax._support.parallel import in_threads
from glove_jax._support.progress import log
from glove_jax._support.tape import Tape, release, stretches
from glove_jax.corpus import choice, lexicon, pieces
from glove_jax.corpus.settings import CorpusSettings, TokenRules
from glove_jax.corpus.sources import Corpus, open_corpus
from glove_jax.corpus.vocabulary import Vocabulary

END = -1  # in place of an id, the end of a document
DROPPED = -2
WORDS_SHOWN = 20
SHARE_IN_MEMORY = 10  # a tape of tokens moves to disk at this fraction of the spare memory

Ints = NDArray[np.int32]


@dataclass(frozen=True)
class Tokens:
    """The ids of a corpus's in-vocabulary tokens, with END before, between and after its documents.

    `ids` may be mapped from a file that is larger than memory.
    """

    ids: Ints
    vocabulary: Vocabulary
    rules: TokenRules

    @cached_property
    def fingerprint(self) -> str:
        digest = xxhash.xxh3_128()
        for _, part in stretches(self.ids):
            digest.update(part.data)
        digest.update("\n".join(self.vocabulary.words).encode())
        return digest.hexdigest()

    @property
    def mean_length(self) -> float:
        """Of a document, in words. Over 1 if there is any pair to count."""
        words = int(self.vocabulary.frequencies.sum())
        return words / max(1, len(self.ids) - words - 1)

    def documents(self, longest: int) -> Iterator[list[str]]:
        """The tokens that are counted, for another tool. A document over `longest` comes in pieces."""
        spellings, first = np.array(self.vocabulary.words, object), 1
        for offset, part in stretches(self.ids):
            for end in (offset + np.flatnonzero(part == END)).tolist():
                for at in range(first, end, longest):
                    yield spellings[self.ids[at : min(at + longest, end)]].tolist()
                    if at > first:
                        release(self.ids)
                first = end + 1


def _read(
    corpus: Corpus, settings: CorpusSettings, out: PathLike | None, keep: bool
) -> tuple[Vocabulary, TokenRules, list[lexicon.Section], Tape]:
    budget = Budget(settings, out)
    pieces.split(b"")  # numba takes its own memory at its first call
    budget.require(LEAST_SPARE, "reading a corpus")
    text = open_corpus(corpus, settings, budget, out)
    fixed = choice.fixed_words(settings.vocab, text.rules) if settings.vocab else None
    numbers = Tape(budget.spare() // SHARE_IN_MEMORY, budget.folder, np.int32)
    least = 0 if fixed else settings.min_count
    sections = lexicon.scan(text.blocks, text.rules, budget, numbers if keep else None, least)
    if not any(page.words for section in sections for page in section.pages):
        raise GloveError("the corpus is empty: it has no words")
    totals = lexicon.totals(sections)
    vocabulary = (
        choice.with_frequencies(fixed, totals) if fixed else choice.most_frequent(totals, settings, budget)
    )
    log.info(_commonest(vocabulary))
    return vocabulary, text.rules, sections, numbers


def _commonest(vocabulary: Vocabulary) -> str:
    """A line in which markup, field names or a wrong encoding show at once."""
    order = np.argsort(-vocabulary.frequencies, kind="stable")[:WORDS_SHOWN]
    words = [vocabulary.words[k][:30] for k in order if vocabulary.frequencies[k]]
    shown = " ".join(word if word.isprintable() else repr(word) for word in words)
    return (
        f"read {vocabulary.frequencies.sum():,} tokens of {len(vocabulary):,} words; the commonest: {shown}"
    )


def read_tokens(corpus: Corpus, settings: CorpusSettings, out: PathLike | None = None) -> Tokens:
    """Read a corpus once, choose its vocabulary, and drop the other words. `out` is no part of the corpus."""
    vocabulary, rules, sections, tape = _read(corpus, settings, out, keep=True)
    budget, numbers, last = Budget(settings, out), tape.array(), END
    rank = {word: k for k, word in enumerate(vocabulary.words)}
    ids = Tape(budget.spare() // SHARE_IN_MEMORY, budget.folder)
    ids.append(np.array([END], np.int32))
    workers = min(budget.workers, lexicon.MOST_READERS)
    for section in sections:
        table = np.full(section.size, DROPPED, np.int32)
        table[lexicon.LINE_END] = END
        for page in section.pages:
            table[page.numbers] = [rank.get(word, DROPPED) for word in page.words]
        parts = (part for _, part in stretches(numbers[section.tokens]))
        for kept in in_threads(partial(_renumbered, table), parts, workers, ahead=1):
            if len(kept):
                ids.append(kept[int(kept[0] == last == END) :])
                last = kept[-1]
    return Tokens(ids.array(), vocabulary, rules)


def vocab(
    corpus: Corpus,
    *,
    out: PathLike | None = None,
    force: bool = False,
    text_field: str = "text",
    corpus_format: str | None = None,
    document: str = "line",
    tokenize: str = "words",
    keep_case: bool = False,
    encoding: str = "utf-8",
    min_count: int = 5,
    max_vocab: int | None = None,
    vocab: PathLike | None = None,
    memory: str | None = None,
    workers: int | None = None,
    **unknown: Any,
) -> Vocabulary:
    """Count word frequencies alone, and write them to the file `out` if it is given.

    Takes the corpus and the tokenising and vocabulary options of `glove_jax.count`.
    """
    refuse_unknown(unknown, CorpusSettings)
    settings = CorpusSettings.take(locals())
    if out is not None:
        check_vacant(out, force, is_file=True)
    vocabulary = _read(corpus, settings, out, keep=False)[0]
    if out is not None:
        vocabulary.save(out, force)
    return vocabulary


def documents(
    corpus: Corpus,
    *,
    longest: int = 1_000_000,
    text_field: str = "text",
    corpus_format: str | None = None,
    document: str = "line",
    tokenize: str = "words",
    keep_case: bool = False,
    encoding: str = "utf-8",
    min_count: int = 5,
    max_vocab: int | None = None,
    vocab: PathLike | None = None,
    memory: str | None = None,
    workers: int | None = None,
    **unknown: Any,
) -> Iterator[list[str]]:
    """The tokens that `count` would count, a document at a time. One over `longest` comes in pieces.

    >>> list(documents([["a", "rare", "a"], ["b", "b"]], min_count=2))
    [['a', 'a'], ['b', 'b']]
    """
    refuse_unknown(unknown, CorpusSettings)
    settings = CorpusSettings.take(locals())
    check_positive("longest", longest)
    return read_tokens(corpus, settings).documents(longest)


@numba.njit(nogil=True, cache=True)
def _renumbered(table: Ints, numbers: Ints) -> Ints:
    """Empty documents go, so that blank lines change no fingerprint."""
    ids, kept, last = np.empty(len(numbers), np.int32), 0, DROPPED
    for number in numbers:
        word = table[np.uint32(number)]
        if word != DROPPED and (word != END or last != END):
            ids[kept] = last = word
            kept += 1
    return ids[:kept]
