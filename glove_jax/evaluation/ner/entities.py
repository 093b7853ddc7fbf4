"""From tags to entities, and their F1, by the rules of CoNLL's own scorer."""

from collections.abc import Iterable, Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

RESAMPLES = 1000

Tally = NDArray[np.int64]  # [..., 3]: entities that are right, that were found, and that are there


def as_bio(tags: Sequence[str]) -> list[str]:
    """Mark every entity's start with B, and the rest of it with I.

    IOB1 marks a start only between two entities of one type. BIOES, BMES and BILOU also mark an entity's
    middle (M), its end (E or L), and one of a single token (S or U).

    >>> as_bio(["I-PER", "I-PER", "B-PER", "I-LOC", "O"])
    ['B-PER', 'I-PER', 'B-PER', 'B-LOC', 'O']
    >>> as_bio(["B-PER", "M-PER", "E-PER", "S-PER"])
    ['B-PER', 'I-PER', 'I-PER', 'B-PER']
    """

    def marked(before: str, tag: str) -> str:
        goes_on = before[0] in "BIM" and tag[0] in "IMEL" and tag[1:] == before[1:]
        return tag if tag == "O" else ("I" if goes_on else "B") + tag[1:]

    return list(map(marked, ["O", *tags], tags))


def entities(tags: Sequence[str]) -> set[tuple[str, int, int]]:
    """Each entity's type, first token and end."""
    tags = as_bio(tags)
    cuts = [k for k, tag in enumerate([*tags, "O"]) if tag[0] != "I"]
    return {(tags[first][2:], first, end) for first, end in pairwise(cuts) if tags[first] != "O"}


def tally(found: Iterable[Sequence[str]], true: Iterable[Sequence[str]]) -> Tally:
    """A row for each sentence. An entity is right only if its type and both its ends are."""
    pairs = zip(map(entities, found), map(entities, true), strict=True)
    return np.array([(len(a & b), len(a), len(b)) for a, b in pairs], np.int64)


def f1(totals: Tally) -> NDArray[np.float64]:
    return 2 * totals[..., 0] / np.maximum(totals[..., 1] + totals[..., 2], 1)


def resampled(sentences: Tally) -> NDArray[np.float64]:
    """F1 on bootstrap samples of the sentences. The samples are always the same, so two taggers pair up."""
    rng, size = np.random.default_rng(0), len(sentences)
    return f1(
        np.array(
            [np.bincount(rng.integers(size, size=size), minlength=size) @ sentences for _ in range(RESAMPLES)]
        )
    )
