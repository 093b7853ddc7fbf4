"""Sentences as arrays: discrete features, and windows of words."""

import itertools
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import regex

from glove_jax.evaluation.ner.conll import EntitySet, Sentence

REACH = 2  # words on each side: the paper's window of five
SHORTEST_ROW = 64
BOUNDARY = ""  # the word and the tag, both numbered 0, that stand between sentences and pad rows

_SHAPES = [
    (regex.compile(pattern), mark) for pattern, mark in ((r"\p{Lu}+", "X"), (r"\p{Ll}+", "x"), (r"\d+", "d"))
]


class Batch(NamedTuple):
    """Sentences end to end in rows, which wastes less than padding each to the longest."""

    features: Any  # [rows, length, templates]; 0 for one that training saw at most once
    windows: Any  # [rows, length, 5]: indices of words
    tags: Any  # [rows, length]; 0 at a boundary


def _shape(word: str) -> str:
    for pattern, mark in _SHAPES:
        word = pattern.sub(mark, word)
    return word


def discrete_features(words: Sequence[str]) -> list[list[tuple[Any, ...]]]:
    """For each token: the words and shapes around it, pairs of those, and its prefixes and suffixes."""
    padded = [BOUNDARY] * REACH + list(words) + [BOUNDARY] * REACH
    lower, shapes = [word.lower() for word in padded], list(map(_shape, padded))

    def of(k: int) -> list[tuple[Any, ...]]:
        around = slice(k - REACH, k + REACH + 1)
        values = [
            padded[k],
            *lower[around],
            *shapes[around],
            *((row[k + a], row[k + a + 1]) for row in (lower, shapes) for a in (-1, 0)),
            tuple(shapes[k - 1 : k + 2]),
            *(part for size in (1, 2, 3, 4) for part in (lower[k][:size], lower[k][-size:])),
        ]
        return list(enumerate(values))

    return [of(k) for k in range(REACH, REACH + len(words))]


class Encoded:
    """A set's three parts as batches, with the lists that number their words and tags."""

    def __init__(self, benchmark: EntitySet) -> None:
        parts = benchmark.train, benchmark.dev, benchmark.test
        self.words = list(dict.fromkeys([BOUNDARY, *(w for part in parts for s in part for w in s.words)]))
        self.tags = sorted({BOUNDARY, "O", *(tag for sentence in benchmark.train for tag in sentence.tags)})
        seen = Counter(f for s in benchmark.train for token in discrete_features(s.words) for f in token)
        self._features = {f: k for k, f in enumerate((f for f, n in seen.items() if n > 1), 1)}
        self.features = len(self._features) + 1
        self.train, self.dev, self.test = map(self._batch, parts)

    def _batch(self, sentences: list[Sentence]) -> Batch:
        length = max(SHORTEST_ROW, *(len(sentence.words) + 2 for sentence in sentences))
        places, at = [], 1
        for size in (len(sentence.words) for sentence in sentences):
            if at % length + size >= length or at % length == 0:  # a row starts and ends with a boundary
                at += -at % length + 1
            places.extend(range(at, at + size))
            at += size + 1

        def laid(values: list[Any]) -> Any:
            array = np.zeros((at + -at % length, *np.shape(values[0])), np.int32)
            array[places] = values
            return array.reshape(-1, length, *array.shape[1:])

        word, tag = ({item: k for k, item in enumerate(items)} for items in (self.words, self.tags))
        padded = [[0] * REACH + [word[w] for w in s.words] + [0] * REACH for s in sentences]
        tokens = (token for sentence in sentences for token in discrete_features(sentence.words))
        return Batch(
            laid([[self._features.get(feature, 0) for feature in token] for token in tokens]),
            laid([ids[k : k + 2 * REACH + 1] for ids in padded for k in range(len(ids) - 2 * REACH)]),
            laid([tag.get(t, tag["O"]) for sentence in sentences for t in sentence.tags]),
        )

    def sentences(self, tags: Any) -> list[list[str]]:
        """A batch's tags, or predictions for them, by sentence."""
        runs: Any = itertools.groupby(np.ravel(tags).tolist(), bool)
        return [[self.tags[k] for k in run] for is_sentence, run in runs if is_sentence]
