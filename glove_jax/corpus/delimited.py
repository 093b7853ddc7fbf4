"""The text column of a CSV or TSV file."""

import csv
import itertools
import re
from collections.abc import Iterator
from typing import NamedTuple

from glove_jax._support.errors import GloveError
from glove_jax.corpus.columns import choose, matching

DELIMITERS = ",;\t|"
LINES_TO_FIND_THE_HEADER = 10
SAMPLE = 200_000  # characters, from the first quote on, that show whether fields are quoted

_QUOTED = r'"(?:[^"]++|"")*+'  # up to its closing quote
_QUOTED_TSV = re.compile(rf'(?:(?:{_QUOTED}"|[^"\t\n]*+)[\t\n])*+(?P<open>{_QUOTED})?')
_PRINTED_LIST = re.compile(r"""\[(['"])[^ ]+\1,? ['"].*['"]\]""", re.DOTALL)


class Header(NamedTuple):
    line: int  # from 0
    delimiter: str
    columns: list[str]


def split(line: str, delimiter: str) -> list[str]:
    return next(csv.reader([line[:100_000]], delimiter=delimiter, skipinitialspace=True), [])


def headers(lines: list[str], field: str) -> list[Header]:
    """Each way to read one of the first lines as a header that names `field`, the widest first."""
    found = []
    for delimiter in DELIMITERS:
        for number, line in enumerate(lines[:LINES_TO_FIND_THE_HEADER]):
            columns = split(line, delimiter)
            if matching(field, columns):
                found.append(Header(number, delimiter, columns))
    return sorted((h for h in found if not _is_a_row(h, lines)), key=lambda header: -len(header.columns))


def _is_a_row(header: Header, lines: list[str]) -> bool:
    """Whether a line above is as full as this one, and so is the header rather than a title."""
    above = (line for line in lines[: header.line] if not re.search("[,;] ", line))
    widths = (len([*filter(None, split(line, header.delimiter))]) for line in above)
    return any(width >= max(2, len([*filter(None, header.columns)])) for width in widths)


def delimited_column(lines: Iterator[str], format: str, field: str, name: str, longest: int) -> Iterator[str]:
    """`field` is a column's name, or its number from 1 in a file that has no header."""
    top = list(itertools.islice(lines, LINES_TO_FIND_THE_HEADER))
    if not any(map(str.strip, top)):
        top = list(itertools.islice(filter(str.strip, lines), LINES_TO_FIND_THE_HEADER))
    if not top:
        return
    header, index = _layout(top, format, field, name)
    first, width = header.line + 1, len(header.columns)
    lines = itertools.chain(top[first:], lines)
    is_first_text = True
    limit = csv.field_size_limit(longest)
    try:
        for number, row in _rows(lines, header, first, name):
            if len(row) != width and (any(row[width:]) if len(row) > width else "".join(row).strip()):
                raise GloveError(
                    f"{name}, line {number}: expected {width} fields, not {len(row)}; "
                    f"a field that holds {header.delimiter!r} or a line break must be in quotes"
                )
            is_header = first and width > 1 and row == header.columns  # as in shards that `cat` has joined
            if len(row) < width or is_header:
                continue
            if is_first_text and _PRINTED_LIST.fullmatch(row[index]):
                raise GloveError(
                    f"{name}, line {number}: {row[index][:40]}... is a list, printed; "
                    "join its tokens with spaces, or save the table as JSONL or Parquet"
                )
            is_first_text = is_first_text and not row[index]
            yield row[index]
    finally:
        csv.field_size_limit(limit)


def _layout(top: list[str], format: str, field: str, name: str) -> tuple[Header, int]:
    """The header, on line -1 if there is none, and the index of the text's column."""
    if not field.isdecimal() and (found := headers(top, field)):
        header = found[0]
        return header, header.columns.index(choose(field, header.columns, name))
    line = next(filter(str.strip, top))
    usual = "\t" if format == "tsv" else ","
    delimiter = "\t" if "\t" in line else max(usual + DELIMITERS, key=lambda each: len(split(line, each)))
    columns = line.rstrip("\n").split("\t") if delimiter == "\t" else split(line, delimiter)
    if not field.isdecimal():
        choose(field, columns, name, ", by its number if there is no header, or give --corpus-format text")
    if not 1 <= int(field) <= len(columns):
        raise GloveError(f"{name} has no column {field}: --text-field counts them from 1 to {len(columns)}")
    return Header(-1, delimiter, columns), int(field) - 1


def _rows(lines: Iterator[str], header: Header, done: int, name: str) -> Iterator[tuple[int, list[str]]]:
    """Each row, after the number of its first line. `done` lines came before."""
    is_one_column = len(header.columns) == 1  # whose commas its writer may have had no cause to quote
    delimiter = "\t" if is_one_column else header.delimiter
    quoting = csv.QUOTE_MINIMAL
    if delimiter == "\t":
        for line in lines:
            if '"' in line:
                sample = _sample(line, lines)
                quoting = csv.QUOTE_MINIMAL if _is_quoted(sample, len(header.columns)) else csv.QUOTE_NONE
                lines = itertools.chain(sample, lines)
                break
            done += 1
            yield done, [line[:-1]] if is_one_column else line[:-1].split("\t")
    reader = csv.reader(lines, delimiter=delimiter, quoting=quoting, strict=True, skipinitialspace=True)
    number = done + 1
    try:
        for row in reader:
            yield number, ["\t".join(row)] if is_one_column else row
            number = done + reader.line_num + 1
    except csv.Error as error:
        advice = "; a larger --memory allows more" if "limit" in str(error) else ""
        raise GloveError(
            f'{name}, line {number}: {error}; a quoted field must be closed, and write " as ""{advice}'
        ) from None


def _sample(first: str, lines: Iterator[str]) -> list[str]:
    sample, held = [first], 0
    while held < SAMPLE and (line := next(lines, "")):
        sample.append(line)
        held += len(line)
    return sample


def _is_quoted(sample: list[str], width: int) -> bool:
    """Whether quotes wrap a TSV's fields, as pandas and Excel write them, rather than belong to its text.

    Those writers leave no quote outside a quoted field. And where every line has all the columns, a quote
    that one line opens and a later one closes is speech, not a field with a line break.
    """
    match = _QUOTED_TSV.fullmatch("".join(sample))
    if not match or (match["open"] and sum(map(len, sample)) < SAMPLE):
        return False
    are_whole_rows = width > 1 and all(line.count("\t") == width - 1 for line in sample if line.strip())
    return not (are_whole_rows and any(line.count('"') % 2 for line in sample))
