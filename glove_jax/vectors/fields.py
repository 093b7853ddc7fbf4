"""Lines of words and numbers, as programs and spreadsheets save them."""

import csv
import re
from collections.abc import Callable, Iterable, Sequence

from glove_jax._support.errors import GloveError
from glove_jax._support.files import PathLike
from glove_jax._support.progress import log

Line = tuple[int, str]  # with its number in the file
_BLANKS = re.compile(r"[ \t]+")  # not \s: a word may hold U+00A0, U+0085 or U+2028


def split(line: str, delimiter: str) -> list[str]:
    """The fields of a line, less any empty ones at its end. The delimiter " " is any run of blanks."""
    line = line.rstrip("\n")
    if delimiter == " ":
        fields = _BLANKS.split(line.strip(" \t"))
    elif delimiter == "\t":
        fields = [unquoted(field.strip(" ")) for field in line.split("\t")]
    else:
        try:
            fields = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
        except csv.Error:  # a field past the module's limit: not a row of this layout
            fields = [line]
        fields = [field.strip(" \t") for field in fields]
    while fields and not fields[-1]:
        fields.pop()
    return fields


def unquoted(field: str) -> str:
    """A quotation mark inside quotes is doubled, or as R writes it, escaped. A lone one is part of a word."""
    if re.fullmatch(r'"([^"]|"")+"', field):
        return field[1:-1].replace('""', '"')
    if re.fullmatch(r'"([^"]|(?<=\\)")+"', field):
        return field[1:-1].replace('\\"', '"')
    return field


def choose_delimiter(lines: Iterable[Line], fits: Callable[[Sequence[str]], bool], order: str) -> str:
    """The first delimiter in `order` that suits the lines. A title or a bad row may suit a later one too."""
    texts = [text for _, text in lines]
    suited = {delimiter: sum(fits(split(text, delimiter)) for text in texts) for delimiter in order}
    return next(delimiter for delimiter in order if 2 * suited[delimiter] >= max(suited.values()))


def number(field: str) -> float | None:
    """The value of a field, which may have a decimal comma or a typeset minus, or None for text."""
    if field.endswith(","):  # a delimiter, not a decimal point
        return None
    try:
        return float(field.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        return None


def skip_heading(path: PathLike, line_number: int, fields: Sequence[str]) -> None:
    """Say that a line was passed over, since a damaged first row can look like a title."""
    log.info(f"{path}, line {line_number}: skipped as a heading: {' '.join(fields)[:60]!r}")


def line_error(path: PathLike, line_number: int, problem: str) -> GloveError:
    return GloveError(f"{path}, line {line_number}: {problem}")
