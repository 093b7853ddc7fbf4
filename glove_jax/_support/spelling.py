"""The error for a word that has no vector."""

from collections.abc import Mapping
from itertools import islice

from glove_jax._support.errors import UnknownWordError, suggestion

COMMON_WORDS = 20_000


def unknown_word(word: object, ids: Mapping[str, int]) -> UnknownWordError:
    """Name `word` and its nearest spellings in `ids`, which lists the most frequent words first."""
    hint = _hint(word, ids) if isinstance(word, str) else ""
    return UnknownWordError(f"{word!r} is not in the vocabulary{hint}")


def _hint(word: str, ids: Mapping[str, int]) -> str:
    """Try the cheap explanations first: comparing with every word of 400,000 would take seconds."""
    for form in word.lower(), word.capitalize(), word.upper(), word.strip():
        if form in ids:
            return suggestion(form, [form])
    common = list(islice(ids, COMMON_WORDS))
    letters = set(word.lower()).union(*common[:1000])
    slips = sorted(filter(ids.__contains__, _one_edit_away(word.lower()[:50], letters)), key=ids.__getitem__)
    if hint := suggestion(word.lower(), slips[:3]):
        return hint
    alike = (rare for rare in islice(ids, COMMON_WORDS, None) if rare[:4] == word[:4])
    return suggestion(word, [*common, *islice(alike, COMMON_WORDS)])


def _one_edit_away(word: str, letters: set[str]) -> set[str]:
    edits = set()
    for at in range(len(word) + 1):
        head, tail = word[:at], word[at:]
        edits |= {head + tail[1:], head + tail[:2][::-1] + tail[2:]}
        edits |= {head + letter + rest for letter in letters for rest in (tail, tail[1:])}
    return edits
