"""Benchmarks, read from their published files or from a user's own."""

import math
import os
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from glove_jax._support import datasets
from glove_jax._support.errors import GloveError
from glove_jax._support.files import PathLike, open_text, unpacked
from glove_jax.vectors.fields import choose_delimiter, line_error, number, skip_heading, split

Row = tuple[int, list[str]]  # fields, with their line's number
MOST_HEADINGS = 3

_WORD_COLUMN = re.compile(r"\b(?:word|w|term)[ _]?[12ab]\b", re.IGNORECASE)
_SCORE_COLUMN = re.compile(
    r".*(score|similarity|relatedness|mean|gold).*|sim|rating|sim.?lex.?999", re.IGNORECASE
)
_LETTER_OR_NUMBERED = re.compile(r"[a-z]\*?|(word|w|term)[ _]?([0-9]+|[a-d])", re.IGNORECASE)
_PARTS_OF_SPEECH = {"n", "v", "a", "j", "r", "noun", "verb", "adj", "adv"}


@dataclass(frozen=True)
class AnalogySet:
    """Questions (a, b, c, d), read as "a is to b as c is to d", by section."""

    name: str
    sections: dict[str, list[Sequence[str]]] = field(repr=False)

    @classmethod
    def load(cls, source: PathLike | Self) -> Self:
        """Read four words to a line, with optional ": section" lines; or a name such as "google"."""
        if not isinstance(source, str | os.PathLike):
            return source
        name, path, rows = _read(source, "analogies", lambda fields: len(fields) == 4)
        sections: dict[str, list[Sequence[str]]] = {}
        section = "all"
        for n, fields in rows[_analogy_headings(path, rows) :]:
            if _is_section(fields):
                section = " ".join(fields)[1:].strip()
            elif len(fields) == 4 and all(fields):
                sections.setdefault(section, []).append(fields)
            else:
                raise line_error(path, n, f"expected 4 words, found {sum(map(bool, fields))}")
        if not sections:
            raise GloveError(f"{path} holds no analogies: expected 4 words on each line")
        return cls(name, sections)


@dataclass(frozen=True)
class SimilaritySet:
    """Pairs of words, each with the similarity that people gave it."""

    name: str
    pairs: list[tuple[str, str, float]] = field(repr=False)

    @classmethod
    def load(cls, source: PathLike | Self) -> Self:
        """Read two words and a score to a line, among any other columns; or a name such as "rw"."""
        if not isinstance(source, str | os.PathLike):
            return source
        name, path, rows = _read(source, "similarity", _is_pair)
        if not (widths := Counter(len(fields) for _, fields in rows if _is_pair(fields))):
            raise GloveError(f"{path} holds no word pairs: expected two words and a score on each line")
        width = max(reversed(widths), key=widths.__getitem__)
        start = _pair_headings(path, rows, width)
        header, rows = rows[start - 1][1] if start else [], rows[start:]
        first, second, score = columns = _pair_columns(path, rows, header, width)
        # Rows may vary in their raters' marks, but a field after a final score is a stray delimiter.
        most = width if score == width - 1 else math.inf
        pairs = []
        for n, fields in rows:
            if not max(columns) < len(fields) <= most or not (fields[first] and fields[second]):
                raise line_error(path, n, f"expected {width} fields, found {sum(map(bool, fields))}")
            if (value := number(fields[score])) is None or not math.isfinite(value):
                raise line_error(path, n, f"the score {fields[score][:40]!r} is not a finite number")
            pairs.append((fields[first], fields[second], value))
        return cls(name, pairs)


def _read(
    source: PathLike, kind: datasets.Kind, fits: Callable[[Sequence[str]], bool]
) -> tuple[str, Path, list[Row]]:
    """A benchmark's name, its file, and its rows other than blank ones and "# " comments."""
    path = datasets.resolve(source, kind)
    with open_text(path) as file:
        lines = [(n, line) for n, line in enumerate(file, 1) if not line.startswith("# ")]
    delimiter = choose_delimiter(lines[:100], fits, "\t;, ")
    rows = [(n, fields) for n, line in lines if (fields := split(line, delimiter))]
    return str(source) if datasets.find(source, kind) else unpacked(path).stem, path, rows


def _is_section(fields: Sequence[str]) -> bool:
    return fields[0] == ":" or (fields[0].startswith(":") and len(fields) != 4)


def _analogy_headings(path: Path, rows: list[Row]) -> int:
    """How many rows at the top are titles or name the columns. Either may have four words."""
    for count, (n, fields) in enumerate(rows[:MOST_HEADINGS]):
        below = rows[count + 1][1] if count + 1 < len(rows) else fields
        columns = _names_columns(fields) and not any(map(_LETTER_OR_NUMBERED.fullmatch, below))
        title = len(fields) != 4 or (_is_section(below) and fields[0][:1].isupper())
        if _is_section(fields) or not (columns or title):
            return count
        skip_heading(path, n, fields)
    return MOST_HEADINGS


def _names_columns(fields: Sequence[str]) -> bool:
    """Whether a row is like "a b c d" or "word1 word2 word3 answer", as a toy question may be too."""
    return all(map(_LETTER_OR_NUMBERED.fullmatch, fields[:3]))


def _is_header(fields: Sequence[str]) -> bool:
    """Whether a row names its two word columns. "w1 w2 0.5" does not: it is a pair."""
    scored = number(fields[-1]) is None or any(map(_SCORE_COLUMN.fullmatch, fields))
    return scored and len(_WORD_COLUMN.findall(" ".join(fields))) >= 2


def _is_pair(fields: Sequence[str]) -> bool:
    return len(fields) >= 3 and any(number(value) is not None for value in fields) and not _is_header(fields)


def _pair_headings(path: Path, rows: list[Row], width: int) -> int:
    """How many rows at the top are titles or a header. Every row below a header is data."""
    for count, (n, fields) in enumerate(rows[:MOST_HEADINGS]):
        if _is_header(fields):
            return count + 1
        if _is_pair(fields) and (len(fields) == width or number(fields[2]) is not None):
            return count
        skip_heading(path, n, fields)
    return MOST_HEADINGS


def _pair_columns(path: Path, rows: list[Row], header: list[str], width: int) -> tuple[int, int, int]:
    """The columns of the two words and the score: by their names, or else by what they hold."""
    table = [[fields[i] for _, fields in rows if len(fields) == width] for i in range(width)]
    names = header if len(header) >= width else []
    numeric = [
        i for i, column in enumerate(table) if 2 * sum(number(x) is not None for x in column) > len(column)
    ]
    text = [i for i in range(width) if i not in numeric]
    untagged = [i for i in text if not {value.lower() for value in table[i]} <= _PARTS_OF_SPEECH]
    named = [i for i, name in enumerate(names[:width]) if _WORD_COLUMN.fullmatch(name)]
    words = next((found[:2] for found in (named, untagged, text) if len(found) >= 2), [0, 1])
    numeric = [i for i in numeric if i not in words]
    scores = [i for i in numeric if names and _SCORE_COLUMN.fullmatch(names[i])]
    if not scores:
        scores = [i for i in numeric if i > words[1]] or numeric or [2]
        if names and len(scores) > 1:
            choices = " or ".join(repr(names[i]) for i in scores[:3])
            raise GloveError(f"{path}: the score could be {choices}: name its column 'score'")
    return words[0], words[1], scores[0]
