"""Choosing the vocabulary from the frequencies of all the words."""

from collections.abc import Iterator
from operator import itemgetter

import numpy as np

from glove_jax._support.budget import Budget
from glove_jax._support.errors import GloveError
from glove_jax._support.files import PathLike
from glove_jax._support.progress import log
from glove_jax.corpus import words
from glove_jax.corpus.settings import CorpusSettings, TokenRules
from glove_jax.corpus.vocabulary import Vocabulary

MOST_WORDS = 100_000_000
BYTES_PER_WORD = 400  # while the words are sorted and looked up


def fixed_words(path: PathLike, rules: TokenRules) -> list[str]:
    listed = Vocabulary.load(path).words
    if rules.tokenize == "whitespace":
        return listed
    try:
        return Vocabulary.from_words(words.normalize(word, rules.keep_case) for word in listed).words
    except GloveError as error:
        if rules.keep_case:
            raise GloveError(f"{path}: with accents and apostrophes spelt one way, {error}") from None
        raise GloveError(f"{path}: in lower case, {error}; --keep-case keeps capitals") from None


def with_frequencies(fixed: list[str], totals: Iterator[tuple[str, int]]) -> Vocabulary:
    found = dict.fromkeys(fixed, 0)
    found.update(entry for entry in totals if entry[0] in found)
    if absent := [word for word, frequency in found.items() if not frequency]:
        log.info(f"{len(absent):,} of the {len(fixed):,} --vocab words never occur, such as {absent[0]!r}")
    return Vocabulary(fixed, np.fromiter(found.values(), np.int64))


def most_frequent(totals: Iterator[tuple[str, int]], settings: CorpusSettings, budget: Budget) -> Vocabulary:
    """Ties go by code point, also at the --max-vocab cut, where Stanford's tool follows its hash table."""
    kept: list[tuple[str, int]] = []
    room, held, highest, most = budget.room(), 0, 0, settings.max_vocab or MOST_WORDS

    def cut() -> None:
        kept.sort(key=itemgetter(0))
        kept.sort(key=itemgetter(1), reverse=True)
        del kept[settings.max_vocab or len(kept) :]

    for entry in totals:
        highest = entry[1] if entry[1] > highest else highest
        if entry[1] < settings.min_count:
            continue
        kept.append(entry)
        held += _bytes(entry)
        if held > room or len(kept) > min(2 * most, MOST_WORDS):
            cut()
            held = sum(map(_bytes, kept))
            if held > 0.8 * room or len(kept) > MOST_WORDS:  # with less slack, it would sort at every word
                size = len(kept) + sum(frequency >= settings.min_count for _, frequency in totals)
                size = min(size, settings.max_vocab or size)
                _refuse(size, round(held / len(kept) * size / 0.8) - room, budget)
    if not kept:
        raise GloveError(
            f"no word is left after --min-count {settings.min_count}: "
            f"the most frequent has a count of {highest}"
        )
    cut()
    return Vocabulary([word for word, _ in kept], np.array([frequency for _, frequency in kept], np.int64))


def _bytes(entry: tuple[str, int]) -> int:
    return BYTES_PER_WORD + 4 * len(entry[0])


def _refuse(size: int, lacking: int, budget: Budget) -> None:
    subject, advice = f"a vocabulary of {size:,} words", "raise --min-count or set --max-vocab"
    if size > MOST_WORDS:
        raise GloveError(f"{subject} is past the limit of {MOST_WORDS:,}: {advice}")
    raise budget.refusal(budget.limit + lacking, subject, advice)
