"""A benchmark's file as rows of fields, and the columns that a user picks among them."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from glove_jax._support.errors import GloveError
from glove_jax._support.files import PathLike, open_text
from glove_jax.vectors.damage import KEEP_BYTES, escape_bad_bytes
from glove_jax.vectors.fields import Line, choose_delimiter, skip_heading, split

Columns = str | Sequence[int | str]  # numbers from 1, or names in the header; "2,3,4" is (2, 3, 4)
MOST_HEADINGS = 3
LINES_IN_A_SAMPLE = 200


class Row(NamedTuple):
    line: int
    fields: list[str]
    comment: bool  # it starts with "# ", as the row of a CoNLL file's token "#" may too


class Need(NamedTuple):
    """What a kind of benchmark takes from each row."""

    size: int
    what: str
    reader: str


def read_rows(path: PathLike, fits: Callable[[Sequence[str]], bool]) -> list[Row]:
    """Every line, blank ones too, split at the delimiter that makes the first lines fit."""
    with open_text(path, errors=KEEP_BYTES) as file:
        lines: list[Line] = list(enumerate(escape_bad_bytes(path, list(file)), 1))
    sample = [line for line in lines if line[1].strip() and not line[1].startswith("# ")]
    delimiter = choose_delimiter(sample[:LINES_IN_A_SAMPLE], fits, "\t;, ")
    return [Row(n, split(line, delimiter), line.startswith("# ")) for n, line in lines]


def usual_width(rows: Iterable[Row]) -> int:
    """The commonest number of fields, or 0. A tie goes to the later, as the earlier may be a title's."""
    widths = Counter(len(row.fields) for row in rows)
    return max(reversed(widths), key=widths.__getitem__, default=0)


def skip_headings(path: PathLike, rows: list[Row], is_data: Callable[[Row], bool]) -> int:
    """Count the rows above the first that is data, and say that each is skipped."""
    for count, row in enumerate(rows[:MOST_HEADINGS]):
        if is_data(row):
            return count
        skip_heading(path, row.line, row.fields)
    return MOST_HEADINGS


def picked(path: PathLike, rows: list[Row], columns: Columns, need: Need) -> tuple[list[int], Row | None]:
    """The user's columns as indices from 0, and the header in which any names were found."""
    wanted = [str(c).strip().lower() for c in (columns.split(",") if isinstance(columns, str) else columns)]
    names = {name for name in wanted if not name.isdecimal()}
    header, known = None, []
    if names:
        top = rows[: MOST_HEADINGS + 1]
        header = next((row for row in top if names <= set(map(str.lower, row.fields))), None)
        if header is None:
            raise GloveError(f"{path} has no header with {' and '.join(map(repr, sorted(names)))}")
        known = [field.lower() for field in header.fields]
    indices = [known.index(name) if name in names else int(name) - 1 for name in wanted]
    width = max(len(row.fields) for row in rows)
    if not len(indices) == len(set(indices)) == need.size or not all(0 <= i < width for i in indices):
        raise GloveError(
            f"{path}: columns (--columns) must be {need.size} different names, or numbers from 1 to {width}, "
            f"for {need.what}, not {columns!r}"
        )
    return indices, header


def ambiguous(path: PathLike, example: Sequence[str], need: Need) -> GloveError:
    """Every command that takes a benchmark has --columns, and every function takes a set already read."""
    numbered = ", ".join(f"{k} {field[:20]!r}" for k, field in enumerate(example[:8], 1))
    return GloveError(
        f"{path}: cannot tell which columns ({numbered}) are {need.what}: put --columns "
        f"{','.join('N' * need.size)} after its name, or in Python pass {need.reader}.load(path, columns=...)"
    )
