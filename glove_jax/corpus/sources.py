"""A corpus, whatever form it comes in, as blocks of UTF-8 that end between tokens."""

import io
import itertools
import os
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, NamedTuple

from glove_jax._support.buckets import BucketPath, as_path
from glove_jax._support.budget import Budget
from glove_jax._support.errors import GloveError
from glove_jax._support.files import PathLike, open_text, unpacked
from glove_jax._support.parallel import in_threads
from glove_jax._support.progress import log
from glove_jax.corpus import columns, diagnosis, formats
from glove_jax.corpus.blocks import Sizes, row_blocks, slices, text_blocks, token_blocks
from glove_jax.corpus.columns import Columns, Texts
from glove_jax.corpus.listing import File, files_of
from glove_jax.corpus.settings import CorpusSettings, TokenRules

Corpus = PathLike | Texts | Columns | Iterable[PathLike | Columns | Sequence[str]]

BLOCK = 4_000_000  # characters
LEAST_READ_AHEAD = 1_000_000  # bytes of a compressed file
LONGEST_TOKEN = 40_000_000  # characters
BYTES_PER_CHARACTER = 1000  # of a block, at worst, for all the blocks in hand to take a third of the memory
BYTES_PER_ROW_CHARACTER = 32  # a row is held as a line, a value and a text, at up to 4 bytes a character
BYTES_PER_PAGE_BYTE = 5  # Arrow holds a page of Parquet three times over, beside our blocks

ADVICE = "name its encoding with --encoding, or, if it is Parquet, give --corpus-format parquet"


@dataclass(frozen=True)
class Text:
    """Blocks of documents, which end at LF, and the rules that apply to them."""

    blocks: Iterator[bytes]
    rules: TokenRules


class Block(NamedTuple):
    text: bytes
    is_tokenized: bool  # it came as token lists


def open_corpus(corpus: Corpus, settings: CorpusSettings, budget: Budget, skip: PathLike | None) -> Text:
    """Open a corpus, in blocks that suit the spare memory. `skip` may lie inside a corpus folder."""
    spare = budget.spare()
    size = min(BLOCK, spare // BYTES_PER_CHARACTER)
    token = LONGEST_TOKEN if size == BLOCK else 10 * size
    sizes = Sizes(size, token, spare // BYTES_PER_ROW_CHARACTER, spare // BYTES_PER_PAGE_BYTE)
    first, blocks = _peek(_Reader(settings, sizes, budget.folder, skip).corpus(corpus))
    if first and first.is_tokenized:
        return Text(_all_alike(blocks, True), TokenRules("whitespace"))
    keep_case = settings.keep_case and settings.tokenize == "words"  # whitespace keeps it anyway
    texts = diagnosis.refusing_unsegmented(_all_alike(blocks, False), settings.tokenize)
    if settings.document == "line":
        texts = diagnosis.warning_if_wrapped(texts)
    return Text(texts, TokenRules(settings.tokenize, keep_case, settings.document))


def _peek(items: Iterable[Any]) -> tuple[Any, Iterator[Any]]:
    """The first item, or None, and then all of them."""
    items = iter(items)
    head = list(itertools.islice(items, 1))
    return head[0] if head else None, itertools.chain(head, items)


def _all_alike(blocks: Iterator[Block], is_tokenized: bool) -> Iterator[bytes]:
    for block in blocks:
        if block.is_tokenized != is_tokenized:
            raise GloveError("part of the corpus is text and part is token lists: count them apart")
        yield block.text


@dataclass
class _Reader:
    settings: CorpusSettings
    sizes: Sizes
    spill: Path | None
    skip: PathLike | None
    nulls: int = 0

    def corpus(self, corpus: Corpus) -> Iterator[Block]:
        field = self.settings.text_field
        if isinstance(corpus, io.IOBase):
            raise GloveError("a corpus is not an open file: give its path, or glove_jax.Texts(file)")
        if isinstance(corpus, Texts):
            strings = corpus.strings
            if isinstance(strings, Mapping) or columns.is_table(strings) or not isinstance(strings, Iterable):
                raise GloveError(
                    f"Texts takes strings, not a {type(strings).__name__}; a table needs no Texts"
                )
            yield from self.rows([strings] if isinstance(strings, str) else strings, "Texts")
        elif isinstance(corpus, Mapping) or columns.is_table(corpus):
            yield from self.rows(columns.column_of(corpus, field), f"the {type(corpus).__name__}")
        else:
            yield from self.items([corpus] if isinstance(corpus, str | os.PathLike) else corpus)
        if self.nulls:
            log.info(f"rows skipped, as their text is null or missing: {self.nulls:,}")

    def items(self, given: Any) -> Iterator[Block]:
        """Paths, tables, dicts or token lists, as the first shows."""
        if not isinstance(given, Iterable) and not hasattr(given, "__getitem__"):
            raise GloveError(
                f"a corpus is paths, a table, Texts or token lists, not a {type(given).__name__}"
            )
        first, items = _peek(given)
        field = self.settings.text_field
        if isinstance(first, str | os.PathLike):
            for file in files_of(items, self.settings, self.skip):
                yield from self.file(file)
        elif columns.is_table(first):
            values = itertools.chain.from_iterable(columns.column_of(table, field) for table in items)
            yield from self.rows(values, "the tables")
        elif isinstance(first, Mapping):
            yield from self.rows(columns.field_of(items, field, "the corpus"), "the corpus")
        else:
            first, documents = _peek(self.numbered(items))
            if first and isinstance(first[1], str):
                raise GloveError("raw strings are given as glove_jax.Texts(strings)")
            yield from (Block(text, True) for text in token_blocks(documents, "document", self.sizes.block))

    def file(self, file: File) -> Iterator[Block]:
        field, sizes = self.settings.text_field, self.sizes
        if file.format == "parquet":
            yield from self.rows(formats.parquet_column(file, field, sizes, self.spill), file.name)
            return
        with (
            open_text(file.path, file.member, encoding=self.settings.encoding, advice=ADVICE) as text,
            closing(_reads(text, sizes.block, ahead=_is_worth_a_thread(as_path(file.path)))) as reads,
        ):
            head = text.read(diagnosis.HEAD)
            if "\0" in head[:1024]:
                raise GloveError(f"{file.name} has NUL characters, so it is binary or UTF-16: {ADVICE}")
            format = file.format or diagnosis.format_of(head, field, file.name)
            if not file.format and field != CorpusSettings.text_field:
                raise GloveError(
                    f"--text-field names a column, but {file.name} is read as text: give --corpus-format"
                )
            chunks = itertools.chain(slices(head, sizes.block), itertools.takewhile(bool, reads))
            if format == "text":
                for block in text_blocks(chunks, self.settings.document, file.name, sizes):
                    yield Block(block, False)
            else:
                yield from self.rows(formats.text_rows(chunks, format, field, file.name, sizes), file.name)

    def rows(self, values: Iterable[Any], name: str) -> Iterator[Block]:
        """A column of texts or of token lists, as its first value shows."""
        first, rows = _peek(self.numbered(values))
        if first is None:
            return
        if isinstance(first[1], Iterable) and not isinstance(first[1], str | Mapping):
            yield from (Block(text, True) for text in token_blocks(rows, f"{name}, row", self.sizes.block))
        else:
            blocks = row_blocks(_strings(rows, name), self.settings.document, name, self.sizes)
            yield from (Block(text, False) for text in blocks)

    def numbered(self, values: Iterable[Any]) -> Iterator[tuple[int, Any]]:
        """The values that are not null, each after the number of its row."""
        for number, value in enumerate(values, 1):
            if not isinstance(value, str):
                value = value.as_py() if hasattr(value, "as_py") else value  # one of Arrow's scalars
                if columns.is_null(value):
                    self.nulls += 1
                    continue
                if isinstance(value, bytes):  # older writers of Parquet do not mark strings as such
                    value = self.decoded(value, number)
            yield number, value

    def decoded(self, value: bytes, number: int) -> str:
        try:
            return value.decode(self.settings.encoding)
        except UnicodeError:
            raise GloveError(f"row {number} is not {self.settings.encoding} text: give --encoding") from None


def _strings(rows: Iterable[tuple[int, Any]], name: str) -> Iterator[str]:
    for number, value in rows:
        if not isinstance(value, str):
            raise GloveError(f"{name}, row {number}: expected text, not {value!r:.60}")
        yield value


def _is_worth_a_thread(path: Path) -> bool:
    """Unpacking or fetching a large file is. A pipe has no size, and a thread on one would outlast Ctrl-C."""
    return (unpacked(path) != path or isinstance(path, BucketPath)) and path.stat().st_size > LEAST_READ_AHEAD


def _reads(file: IO[str], size: int, ahead: bool) -> Generator[str]:
    sizes = itertools.repeat(size)
    yield from in_threads(file.read, sizes, 1) if ahead else map(file.read, sizes)
