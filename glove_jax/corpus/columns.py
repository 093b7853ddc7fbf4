"""The text column of a table: choosing it, and taking it from the tables that Python holds."""

import itertools
import sys
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Protocol

from glove_jax._support.errors import GloveError

ROWS_TO_FIND_A_FIELD = 10_000  # some writers leave out a null, so the first record need not have it
ROWS_IN_A_BATCH = 100


class Columns(Protocol):
    """A DataFrame, an Arrow table, a Hugging Face dataset or a dict."""

    def __getitem__(self, name: str, /) -> Any: ...


@dataclass(frozen=True, repr=False)
class Texts:
    """A corpus of raw strings, each read as a file's text would be. None and NaN are skipped.

    >>> from glove_jax import documents
    >>> list(documents(Texts(["Ice is cold.", "Steam isn't."]), min_count=1))
    [['ice', 'is', 'cold', '.'], ['steam', "isn't", '.']]
    """

    strings: Iterable[str | None]


def matching(field: str, columns: Iterable[Any]) -> list[Any]:
    """The columns with this name, or else those that differ from it only in case or spacing."""
    near = [column for column in columns if str(column).strip().casefold() == field.casefold()]
    return [column for column in near if column == field] or near


def choose(field: str, columns: Iterable[Any], name: str, advice: str = "") -> Any:
    columns = list(columns)
    found = matching(field, columns)
    if len(found) > 1:
        raise GloveError(f"{name} has {len(found)} columns named {field!r}: rename all but one")
    if not found:
        listed = ", ".join(repr(str(column)[:40]) for column in columns[:40]) or "none"
        raise GloveError(
            f"{name} has no column {field!r}: it has {listed}; choose one with text_field (--text-field)"
            + advice
        )
    return found[0]


def is_null(value: Any) -> bool:
    """None, NaN, or pandas's NA."""
    if isinstance(value, float):
        return value != value
    return value is None or value is getattr(sys.modules.get("pandas"), "NA", None)


def field_of(records: Iterable[Any], field: str, name: str) -> Iterator[Any]:
    """The field's value in each dict, or None. Anything that is not a dict is a value already."""
    seen: dict[Any, None] = {}
    found = False
    for number, record in enumerate(records, 1):
        if not isinstance(record, dict | Mapping):
            yield record
        elif field in record or matching(field, record):
            found = True
            yield record[field if field in record else choose(field, record, name)]
        else:
            if not found:
                seen |= dict.fromkeys(record)
                if number >= ROWS_TO_FIND_A_FIELD:
                    break
            yield None
    if seen and not found:
        choose(field, seen, name)


def is_table(given: Any) -> bool:
    """Whether it is a table of pandas, polars, Arrow or Hugging Face, none of which need be installed."""
    return hasattr(type(given), "column_names") or hasattr(type(given), "columns")


def column_of(table: Any, field: str) -> Iterable[Any]:
    """The values in a column of a table, or of a dict of columns."""
    name = f"the {type(table).__name__}"
    if isinstance(table, Mapping):
        if splits := [split for split, part in table.items() if is_table(part)]:
            raise GloveError(
                f"{name} has the splits {', '.join(map(repr, splits))}: "
                f"give one, as in dataset[{splits[0]!r}], or a list of them"
            )
        column = table[choose(field, table, name)]
        return [column] if isinstance(column, str) else column
    if hasattr(type(table), "collect"):
        raise GloveError(f"{name} is lazy: collect it, or give its files")
    columns = table.column_names if hasattr(type(table), "column_names") else table.columns
    is_transformed = hasattr(type(table), "format") and table.format["type"] == "custom"
    if columns is None or is_transformed:  # Hugging Face makes these rows only as they are asked for
        return field_of(table, field, name)
    chosen = choose(field, columns, name)
    if hasattr(type(table), "select_columns"):  # Hugging Face would decode the images and audio of the others
        batches = table.select_columns([chosen]).with_format(None).iter(ROWS_IN_A_BATCH)
        return itertools.chain.from_iterable(batch[chosen] for batch in batches)
    return table[chosen]
