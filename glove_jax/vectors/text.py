"""Vectors as text: a word and its numbers on each line. word2vec's layout adds a first line, "V d"."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from glove_jax._support.errors import GloveError
from glove_jax._support.files import PathLike, open_text
from glove_jax.corpus.vocabulary import Vocabulary
from glove_jax.vectors.damage import KEEP_BYTES, check_encoding
from glove_jax.vectors.fields import Line, choose_delimiter, line_error, number, skip_heading, split, unquoted
from glove_jax.vectors.records import from_records
from glove_jax.vectors.vectors import Vectors, first_not_finite

LINES_IN_A_SAMPLE = 20
NUMBERS_IN_A_BLOCK = 1 << 13
_NO_HEADER = "if that line is a vector, pass --no-header"


class _Layout(NamedTuple):
    delimiter: str
    dim: int
    first_line: int
    promised: int | None  # the number of words, if a header gives it


def write_text(path: PathLike, vectors: Vectors, header: bool = False) -> None:
    """Write Stanford's layout to 6 significant digits, or with `header`, word2vec's."""
    from glove_jax.vectors.decimals import lines

    words = Vocabulary.from_words(vectors.words).words
    with Path(path).open("wb", buffering=1 << 20) as file:
        if header:
            file.write(b"%d %d\n" % vectors.matrix.shape)
        elif vectors.words[0].startswith("\ufeff"):  # a reader drops one byte order mark
            file.write("\ufeff".encode())
        file.writelines(map(b" ".join, zip(map(str.encode, words), lines(vectors.matrix), strict=True)))


def read_text(
    path: PathLike, limit: int | None = None, header: bool | None = None, member: str | None = None
) -> Vectors:
    """Read either layout. Unless `header` says otherwise, a first line of two integers is a header."""
    words: list[str] = []
    numbers = bytearray()  # grows in place, where joining blocks would need the memory twice
    with open_text(path, member, errors=KEEP_BYTES) as file:
        lines = ((n, line) for n, line in enumerate(file, 1) if line.strip(" \t\n"))
        sample = list(islice(lines, LINES_IN_A_SAMPLE))
        layout = _layout(path, sample, header)
        rows = chain((line for line in sample if line[0] >= layout.first_line), lines)
        step = max(1, NUMBERS_IN_A_BLOCK // layout.dim)
        while block := list(islice(rows, min(step, limit - len(words)) if limit else step)):
            new_words, values = _plain_block(block, layout) or _any_block(path, block, layout)
            words += new_words
            numbers += values.tobytes()
    if layout.delimiter == " " and all(" " in word or unquoted(word) != word for word in words):  # as in R
        words = list(map(unquoted, words))
    if layout.promised is not None:
        _check_length(path, words, layout.promised, stopped=len(words) == limit)
    matrix = np.frombuffer(numbers, np.float32).reshape(-1, layout.dim)
    if len(words) > 2 and words[-1].lower() == "total" and np.allclose(matrix[:-1].sum(0), matrix[-1], 1e-3):
        raise GloveError(f"{path} ends with a row of totals, which is not a vector: remove it")
    return from_records(path, words, matrix)


def _layout(path: PathLike, sample: list[Line], header: bool | None) -> _Layout:
    delimiter = choose_delimiter(sample, _is_vector, "\t ;,")
    rows = [(n, fields) for n, line in sample if (fields := split(line, delimiter))]
    widths = Counter(len(fields) - 1 for _, fields in rows if _is_vector(fields) and not _sizes(fields))
    if not widths:
        check_encoding(path, "".join(line for _, line in sample))
    dim = widths.most_common(1)[0][0] if widths else 1
    if delimiter == " " and dim > 1:  # with one dimension, a title such as "My run 2" would be a phrase
        rows = [(n, _with_phrase(fields, dim)) for n, fields in rows]
    firsts = [fields[0] for _, fields in rows[1:]]
    if len(firsts) > 3 and None not in map(number, firsts) and 2 * "".join(firsts).count(".") > len(firsts):
        raise GloveError(f"{path} holds numbers but no words: each line must start with its word")
    promised = None
    for n, fields in rows:
        if header is not False and promised is None and (sizes := _sizes(fields)):
            promised, stated = sizes
            if dim not in (stated, 2 * stated + 2):  # the C tool states d for its -model 0 too
                found = f"the rows have {dim}" if widths else "no such row follows"
                raise line_error(
                    path, n, f"the header says {stated} numbers a word, but {found}; {_NO_HEADER}"
                )
        elif _is_heading(fields, dim):
            skip_heading(path, n, fields)
        elif header and promised is None:
            raise line_error(path, n, "expected a header: the numbers of words and of dimensions")
        else:
            return _Layout(delimiter, dim, n, promised)
    raise GloveError(f"{path} holds no vectors: expected a word, then nothing but its numbers, on each line")


def _is_vector(fields: Sequence[str]) -> bool:
    return len(fields) > 1 and all(number(field) is not None for field in fields[1:])


def _with_phrase(fields: list[str], dim: int) -> list[str]:
    """Join the parts of a word such as "ice cream". If one is a number, the row may just be too long."""
    parts = fields[:-dim]
    if len(parts) < 2 or any(number(part) is not None for part in parts[1:]):
        return fields
    return [unquoted(" ".join(parts)), *fields[-dim:]]


def _sizes(fields: Sequence[str]) -> tuple[int, int] | None:
    found = re.fullmatch(r"([0-9]{1,18}) ([0-9]{1,18})", " ".join(fields))
    return (int(found[1]), int(found[2])) if found else None


def _is_heading(fields: Sequence[str], dim: int) -> bool:
    """Whether a line above the vectors is a title or names columns, rather than being a damaged row."""
    first, *rest = fields
    numbered = dim > 1 and rest in ([str(n) for n in range(dim)], [str(n + 1) for n in range(dim)])
    if numbered and first.lower() in ("", "word", "words", "token"):  # as pandas names its columns
        return True
    numbers = sum(number(field) is not None for field in rest)
    return 2 * numbers < len(rest) + (len(rest) != dim)


def _plain_block(block: list[Line], layout: _Layout) -> tuple[Sequence[str], NDArray[np.float32]] | None:
    """Parse faultless lines in one call. Anything else is left to `_any_block`, which can explain it.

    The numbers are handed to orjson as a list of lists: it reads them faster than numpy.loadtxt does.
    """
    import orjson

    delimiter = "\t" if layout.delimiter == " " and "\t" in block[0][1] else layout.delimiter
    words, _, rows = zip(*[line.rstrip(" \n").partition(delimiter) for _, line in block], strict=True)
    numbers, joined = "\n".join(rows).encode(errors=KEEP_BYTES), "".join(words)
    marked = any(mark in joined for mark in (" \t" if layout.delimiter == " " else ' \t"'))
    if marked or not all(words) or numbers.translate(None, b"0123456789+-.eE\n" + delimiter.encode()):
        return None
    try:
        lists = orjson.loads(b"[[%b]]" % numbers.replace(delimiter.encode(), b",").replace(b"\n", b"],["))
        with np.errstate(over="ignore"):
            values = np.array(lists, np.float32)
    except ValueError:
        return None
    return (words, values) if values.shape[1] == layout.dim and np.isfinite(values).all() else None


def _any_block(path: PathLike, block: list[Line], layout: _Layout) -> tuple[list[str], NDArray[np.float32]]:
    rows = [(n, fields) for n, line in block if (fields := split(line, layout.delimiter))]
    if layout.delimiter == " ":
        rows = [(n, _with_phrase(fields, layout.dim)) for n, fields in rows]
    for n, fields in rows:
        if not fields[0]:
            raise line_error(path, n, "the word is missing")
    values = parse_numbers(path, [(n, fields[1:]) for n, fields in rows], layout.dim)
    return [fields[0] for _, fields in rows], values


def parse_numbers(path: PathLike, rows: Sequence[tuple[int, Sequence[str]]], dim: int) -> NDArray[np.float32]:
    """Turn numbered rows of `dim` fields into a matrix, or name the line at fault."""
    matrix = np.empty((len(rows), dim), np.float32)
    with np.errstate(over="ignore"):
        for row, (n, fields) in enumerate(rows):
            values = list(map(number, fields))
            if None in values:
                raise line_error(path, n, f"{fields[values.index(None)][:40]!r} is not a number")
            if len(values) != dim:
                raise line_error(path, n, f"expected {dim} numbers, found {len(values)}")
            matrix[row] = values
    if (bad := first_not_finite(matrix)) is not None:
        raise line_error(path, rows[bad][0], "a number is not finite, or too large for float32")
    return matrix


def _check_length(path: PathLike, words: list[str], promised: int, stopped: bool) -> None:
    extra = len(words) - promised
    if extra < 0 and not stopped:
        raise GloveError(f"{path} is cut short: it ends after record {len(words):,} of {promised:,}")
    if extra > (words[-1:] == ["<unk>"]):  # the C tool's header leaves out the row that it adds
        raise GloveError(f"{path} has more than the {promised:,} records in its header; {_NO_HEADER}")
