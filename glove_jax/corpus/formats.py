"""The rows of a corpus file that has them: JSONL, CSV, TSV, Parquet and wikiextractor's articles."""

import html
import json
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from glove_jax._support.errors import GloveError, first_line
from glove_jax._support.files import open_binary, size_text, unpacked
from glove_jax.corpus.blocks import Sizes
from glove_jax.corpus.columns import choose, field_of
from glove_jax.corpus.delimited import delimited_column
from glove_jax.corpus.listing import File

ARTICLE_START = re.compile(r'<doc id="[^"\n]*" (revid="[^"\n]*" )?url="[^"\n]*" title=".*">')
MOST_ROWS_IN_A_BATCH = 256
ROWS_IN_A_PAGE = 1024  # Arrow writes this many before it looks at a page's size


def text_rows(chunks: Iterable[str], format: str, field: str, name: str, sizes: Sizes) -> Iterator[Any]:
    """Arrow's own readers are not used for these: they refuse a row that is longer than their block."""
    lines = _lines(chunks, name, sizes.row)
    if format == "jsonl":
        return field_of(_json_values(lines, name), field, name)
    if format == "wikiextractor":
        return _articles(lines)
    return delimited_column(lines, format, field, name, sizes.row)


def _lines(chunks: Iterable[str], name: str, longest: int) -> Iterator[str]:
    """Each with its LF. `str.splitlines` would also cut at U+2028, which a JSON string may hold."""
    begun, held = [], 0
    for chunk in chunks:
        *whole, rest = chunk.split("\n")
        if whole:
            whole[0] = "".join([*begun, whole[0]])
            begun, held = [], 0
        begun.append(rest)
        if (held := held + len(rest)) > longest:
            raise GloveError(
                f"{name} has a row of over {longest:,} characters: a larger --memory allows more"
            )
        for line in whole:
            yield line + "\n"
    if held:
        yield "".join([*begun, "\n"])


def _json_values(lines: Iterable[str], name: str) -> Iterator[Any]:
    decode = json.JSONDecoder(strict=False).decode  # orjson refuses the NaN that Python writes
    for number, line in enumerate(lines, 1):
        if line.isspace():
            continue
        try:
            value = decode(line)
        except (ValueError, RecursionError) as error:
            cause = getattr(error, "msg", "too large a value")
            raise GloveError(
                f"{name}, line {number} is not JSON ({cause}): JSONL has one whole object on each line"
            ) from None
        if isinstance(value, list) and value and isinstance(value[0], dict):
            yield from value  # a JSON array of records, on one line
        else:
            yield value


def _articles(lines: Iterable[str]) -> Iterator[str]:
    article = []
    for line in lines:
        if line.strip() == "</doc>" or ARTICLE_START.match(line.lstrip()):
            yield html.unescape("".join(article))
            article = []
        else:
            article.append(line)
    yield html.unescape("".join(article))


def parquet_column(file: File, field: str, sizes: Sizes, spill: Path | None) -> Iterator[Any]:
    """Reads that column alone, a page at a time. `spill` is a folder for a copy, if one is needed."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    with ExitStack() as stack:
        source = stack.enter_context(open_binary(file.path, file.member))
        path = Path(file.path)
        if file.path == "-" or unpacked(path) != path or not source.seekable():  # its index is at its end
            packed, source = source, stack.enter_context(tempfile.TemporaryFile(dir=spill))
            shutil.copyfileobj(packed, source)
        try:
            table = pq.ParquetFile(source, buffer_size=1 << 20, pre_buffer=False)
            column = choose(field, table.schema_arrow.names, file.name)
            for k in range(table.num_row_groups):
                rows = _rows_in_a_batch(table.metadata.row_group(k), column, file.name, sizes)
                for batch in table.iter_batches(rows, [k], [column], use_threads=False):
                    yield from batch[column].to_pylist()
        except (pa.ArrowException, UnicodeError) as error:
            raise GloveError(f"cannot read {file.name} as Parquet: {first_line(error)}") from error
        finally:
            pa.default_memory_pool().release_unused()


def _rows_in_a_batch(group: Any, column: str, name: str, sizes: Sizes) -> int:
    """As many as fill a block. A group of rows so long that one page would not fit in memory is refused."""
    chunks = map(group.column, range(group.num_columns))
    size = sum(c.total_uncompressed_size for c in chunks if f"{c.path_in_schema}.".startswith(f"{column}."))
    row = max(1, size // max(1, group.num_rows))
    if (page := row * min(group.num_rows, ROWS_IN_A_PAGE)) > sizes.page:
        raise GloveError(
            f"{name} has rows so long that a page of them may take {size_text(page)}: "
            "give a larger --memory, or write it with smaller row groups"
        )
    return min(max(1, sizes.block // row), MOST_ROWS_IN_A_BATCH)
