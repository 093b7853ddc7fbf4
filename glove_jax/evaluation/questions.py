"""Analogy questions, read from a file."""

import re
from collections.abc import Sequence

from glove_jax._support.errors import GloveError
from glove_jax._support.files import PathLike
from glove_jax.evaluation.columns import (
    MOST_HEADINGS,
    Columns,
    Need,
    Row,
    ambiguous,
    picked,
    read_rows,
    skip_headings,
    usual_width,
)
from glove_jax.vectors.fields import line_error

NEED = Need(4, "the four words", "AnalogySet")

# What a header calls a question's first three words, less any "word" in front, and what it calls the answer.
_GIVEN = ("0", "1", "2"), ("1", "2", "3"), ("a", "a*", "b"), ("a", "b", "c")
_ANSWER = "3", "4", "b*", "d", "target", "answer"


def read_questions(path: PathLike, columns: Columns | None = None) -> dict[str, list[Sequence[str]]]:
    """By section. Each row has just four words, unless a header or `columns` picks them."""
    rows = [row for row in read_rows(path, lambda fields: len(fields) >= 4) if row.fields and not row.comment]
    if not (width := usual_width(row for row in rows if len(row.fields) >= 4 and not _is_section(row))):
        raise GloveError(f"{path} holds no analogies: expected 4 words on each line")
    places, header = picked(path, rows, columns, NEED) if columns is not None else (None, None)
    header = header or _header(rows)
    if header:
        rows.remove(header)
        places, width = places or _named(header.fields), len(header.fields)
    if not places and width != 4:
        raise ambiguous(path, (header or next(row for row in rows if len(row.fields) == width)).fields, NEED)
    places = places or [0, 1, 2, 3]

    def is_data(row: Row) -> bool:
        below = next((other for other in rows if other.line > row.line), row)
        title = len(row.fields) != width or (_is_section(below) and row.fields[0][:1].isupper())
        return _is_section(row) or not title or (header is not None and row.line > header.line)

    sections: dict[str, list[Sequence[str]]] = {}
    section = "all"
    for row in rows[skip_headings(path, rows, is_data) :]:
        fields = row.fields
        if _is_section(row):
            section = " ".join(fields)[1:].strip()
        elif max(places) < len(fields) <= width and all(words := [fields[i] for i in places]):
            sections.setdefault(section, []).append(words)
        else:
            wanted = "4 words" if width == 4 else f"{width} fields"
            raise line_error(path, row.line, f"expected {wanted}, found {sum(map(bool, fields))}")
    if not sections:
        raise GloveError(f"{path} holds no analogies: expected 4 words on each line")
    return sections


def _is_section(row: Row) -> bool:
    return row.fields[0] == ":" or (row.fields[0].startswith(":") and len(row.fields) != 4)


def _bare(name: str) -> str:
    return re.sub(r"^(word|term|w)[ _]?", "", name.lower())


def _named(header: Sequence[str]) -> list[int] | None:
    """The four columns, if these are names such as "a b c d" or "word1 word2 word3 target"."""
    names = list(map(_bare, header))
    for given in _GIVEN:
        if set(given) <= set(names):
            others = [i for i, name in enumerate(names) if name not in given]
            answers = others if len(others) == 1 else [i for i in others if names[i] in _ANSWER]
            return [*map(names.index, given), *answers] if len(answers) == 1 else None
    return None


def _header(rows: list[Row]) -> Row | None:
    """A row at the top that names the columns. If the row below is like it, both are toy questions."""
    for row, below in zip(rows[:MOST_HEADINGS], [*rows[1 : MOST_HEADINGS + 1], rows[-1]], strict=False):
        toy = all(re.fullmatch(r"[a-z]\*?|[0-9]+", _bare(field)) for field in below.fields)
        if _is_section(row):
            break
        if _named(row.fields) and not toy:
            return row
    return None
