"""Text and token lists as blocks of UTF-8 that end between tokens, with an LF after each document."""

import itertools
import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from glove_jax._support.errors import GloveError

_BLANK_LINES = re.compile(r"\n\s*\n")


class Sizes(NamedTuple):
    """In characters."""

    block: int
    token: int  # the longest
    row: int  # the longest, since a table's row is in memory whole
    page: int  # the largest of a Parquet file, in bytes


def slices(text: str, size: int) -> Iterator[str]:
    return (text[at : at + size] for at in range(0, len(text), size))


def text_blocks(chunks: Iterable[str], document: str, name: str, sizes: Sizes) -> Iterator[bytes]:
    """`chunks` are one text, cut anywhere, whose lines end in LF. `document` is the option's value."""
    blocks = _cut_between_tokens(chunks, name, sizes.token)
    if document == "paragraph":
        blocks = _paragraphs_as_lines(blocks)
    elif document == "file":
        blocks = (block.replace("\n", " ") for block in blocks)
    held = b""  # so that a short file is one block, with its end
    for block in blocks:
        if len(held) > sizes.block // 2:
            yield held
            held = b""
        held += _encoded(block)
    yield held + b"\n"


def row_blocks(rows: Iterable[str], document: str, name: str, sizes: Sizes) -> Iterator[bytes]:
    """Each row is read as a file would be. They are joined first, as a row is often only a few words."""
    if document == "file":
        rows, document = (row.replace("\r", " ").replace("\n", " ") for row in rows), "line"
    chunks = _joined(rows, "\n\n" if document == "paragraph" else "\n", sizes.block)
    return text_blocks(chunks, document, name, sizes)


def _joined(rows: Iterable[str], end: str, size: int) -> Iterator[str]:
    def chunks(batch: list[str]) -> Iterator[str]:
        text = end.join([*batch, ""])
        if "\r" in text:
            text = "".join(row.replace("\r\n", "\n").replace("\r", "\n") + end for row in batch)
        return slices(text, size)

    batch, held = [], 0
    for row in rows:
        if held + len(row) >= size:
            yield from chunks(batch)
            batch, held = [], 0
        batch.append(row)
        held += len(row) + len(end)
    yield from chunks(batch)


def _cut_between_tokens(chunks: Iterable[str], name: str, longest: int) -> Iterator[str]:
    rest = ""
    for chunk in chunks:
        text = rest + chunk
        cut = max(map(text.rfind, " \t\n")) + 1
        rest = text[cut:]
        if len(rest) > longest:
            raise GloveError(f"{name} has over {longest:,} characters with no space or line end")
        yield text[:cut]
    yield rest


def _paragraphs_as_lines(blocks: Iterable[str]) -> Iterator[str]:
    line_end = ""  # one that ended the last block, and may be the first of a blank line's two
    for block in blocks:
        text = line_end + block
        line_end = "\n" if "\n" in text[len(text.rstrip()) :] else ""
        yield "\n".join(paragraph.replace("\n", " ") for paragraph in _BLANK_LINES.split(text))


def _encoded(text: str) -> bytes:
    try:
        return text.encode()
    except UnicodeEncodeError:  # JSON can hold half of an emoji, as cut tweets do: it becomes U+FFFD
        return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace").encode()


def token_blocks(documents: Iterable[tuple[int, Any]], label: str, size: int) -> Iterator[bytes]:
    """`documents` are token lists, each after its number. An error puts `label` before that number."""
    parts, held = [], 0
    for number, document in documents:
        for part in _parts(document, f"{label} {number}", max(1, size // 8)):
            parts.append(part)
            held += len(part)
            if held >= size:
                yield b"".join(parts)
                parts, held = [], 0
    yield b"".join(parts)


def _parts(document: Iterable[str], name: str, most: int) -> Iterator[bytes]:
    """A document's line, `most` tokens at a time."""
    try:
        if isinstance(document, str | dict):
            raise TypeError
        remaining = iter(document)
        while tokens := list(itertools.islice(remaining, most)):
            text = " ".join(tokens).encode()
            if sum(map(text.count, (b" ", b"\t", b"\r", b"\n"))) >= len(tokens):
                token = next(token for token in tokens if set(token) & set(" \t\r\n"))
                raise GloveError(
                    f"{name}: the token {token[:60]!r} holds a space or line end; join it with _"
                )
            yield text + b" "
    except (TypeError, UnicodeError):
        raise GloveError(f"{name} is not a list of strings: it is {document!r:.60}") from None
    yield b"\n"
