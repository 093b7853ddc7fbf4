"""Word pairs and their scores, read from a file."""

import math
import re
from collections.abc import Sequence

from glove_jax._support.errors import GloveError
from glove_jax._support.files import PathLike
from glove_jax.evaluation.columns import (
    Columns,
    Need,
    Row,
    ambiguous,
    picked,
    read_rows,
    skip_headings,
    usual_width,
)
from glove_jax.vectors.fields import line_error, number

NEED = Need(3, "the two words and the score", "SimilaritySet")

_WORD_COLUMN = re.compile(r"\b(?:word|w|term)[ _]?([12ab])\b", re.IGNORECASE)
_SCORE_COLUMN = re.compile(
    r".*(score|similarity|relatedness|mean|gold).*|sim|rating|sim.?lex.?999", re.IGNORECASE
)
_BAD_SCORE = re.compile(r"n/?a|#.*|.*\d[.,．]\d.*", re.IGNORECASE)  # no column has such a name
_PARTS_OF_SPEECH = {"n", "v", "a", "j", "r", "noun", "verb", "adj", "adv"}

# The layouts that need no names, in the letters of `_kind`. The groups are the two words and the score.
_LAYOUTS = (
    r"([^f])([^f])([kif])",  # the words may be the ids of items
    r"k*(w)p?(w)p?([kif]).*",  # RW has its raters' marks after their mean
    r"k(w)p(w)pww([kif])[kif]*",  # SCWS, with a context for each word
)


def read_pairs(path: PathLike, columns: Columns | None = None) -> list[tuple[str, str, float]]:
    """The columns are those of `columns`, of the header's names, or of a known layout. Others are refused."""
    rows = [row for row in read_rows(path, _is_pair) if row.fields and not row.comment]
    if not (width := usual_width(row for row in rows if _is_pair(row.fields))):
        raise GloveError(f"{path} holds no word pairs: expected two words and a score on each line")
    places, header = picked(path, rows, columns, NEED) if columns is not None else (None, None)
    start = rows.index(header) + 1 if header else _first_pair(path, rows, width)
    names, rows = rows[start - 1].fields if start else [], rows[start:]
    if not places:
        kinds = "".join(_kind([row.fields[i] for row in rows if i < len(row.fields)]) for i in range(width))
        if not (places := _columns(kinds, names)):
            raise ambiguous(path, names if len(names) == width or not rows else rows[0].fields, NEED)
    first, second, score = places
    # Rows may vary in their raters' marks, but a field after a final score is a stray delimiter.
    most = width if score == width - 1 else math.inf
    pairs = []
    for line, fields, _ in rows:
        if not max(places) < len(fields) <= most or not (fields[first] and fields[second]):
            raise line_error(path, line, f"expected {width} fields, found {sum(map(bool, fields))}")
        if (value := number(fields[score])) is None or not math.isfinite(value):
            raise line_error(path, line, f"the score {fields[score][:40]!r} is not a finite number")
        pairs.append((fields[first], fields[second], value))
    return pairs


def _is_header(fields: Sequence[str]) -> bool:
    """Whether a row names its two word columns. "w1 w2 0.5" does not: it is a pair."""
    scored = number(fields[-1]) is None or any(map(_SCORE_COLUMN.fullmatch, fields))
    return scored and len(_WORD_COLUMN.findall(" ".join(fields))) >= 2


def _is_pair(fields: Sequence[str]) -> bool:
    return len(fields) >= 3 and any(number(value) is not None for value in fields) and not _is_header(fields)


def _first_pair(path: PathLike, rows: list[Row], width: int) -> int:
    """How many rows at the top are titles or a header. Every row below a header is data."""

    def is_no_title(row: Row) -> bool:
        fields = row.fields
        if _is_header(fields) or (len(fields) == width and _BAD_SCORE.fullmatch(fields[-1])):
            return True
        return _is_pair(fields) and (len(fields) == width or number(fields[2]) is not None)

    start = skip_headings(path, rows, is_no_title)
    top, below = (rows[min(k, len(rows) - 1)].fields for k in (start, start + 1))
    numbered = [name for name in top if name] == ["0", "1", "2"] and None in map(number, below)  # by pandas
    return start + 1 if numbered or _is_header(top) else start


def _kind(column: Sequence[str]) -> str:
    """k: distinct integers, as ids are. i: other integers. f: other numbers. p: parts of speech. w: words."""
    if all(map(str.isdecimal, column)):
        return "k" if len(set(column)) == len(column) else "i"
    if 2 * sum(number(value) is not None for value in column) > len(column):
        return "f"
    return "p" if set(map(str.lower, column)) <= _PARTS_OF_SPEECH else "w"


def _columns(kinds: str, header: list[str]) -> list[int] | None:
    """The two words and the score, if the kinds of the columns and any names leave just one choice."""
    layout = next(filter(None, (re.fullmatch(pattern, kinds) for pattern in _LAYOUTS)), None)
    usual = [layout.start(group) for group in (1, 2, 3)] if layout else []
    if len(header) < len(kinds):
        return usual or None
    names = header[: len(kinds)]
    named = sorted((m[1].lower(), i) for i, name in enumerate(names) if (m := _WORD_COLUMN.fullmatch(name)))
    unnamed = usual[:2] or [i for i, kind in enumerate(kinds) if kind == "w"]
    words = [i for _, i in named] if len(named) > 1 else unnamed
    numbers = [i for i, kind in enumerate(kinds) if kind in "kif"]
    scores = (
        [i for i, name in enumerate(names) if name.lower() == "score"]
        or [i for i in numbers if _SCORE_COLUMN.fullmatch(names[i])]
        or [i for i in numbers if i not in words and (kinds[i] != "k" or i > min(words, default=0))]
    )
    return [*words, *scores] if len(words) == 2 and len(scores) == 1 and scores[0] not in words else None
