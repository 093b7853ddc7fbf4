"""A corpus, whatever form it comes in, as blocks of UTF-8 that end between tokens."""

import io
import itertools
import os
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from glove_jax._support import datasets
from glove_jax._support.errors import GloveError
from glove_jax._support.files import Member, PathLike, is_hidden, open_text, unpacked, zip_members
from glove_jax._support.manifests import COUNTS_MANIFEST, RUN_MANIFEST, SWEEP_MANIFEST
from glove_jax._support.parallel import in_threads
from glove_jax._support.progress import log
from glove_jax.corpus.settings import CorpusSettings
from glove_jax.corpus.vocabulary import VOCABULARY_FILE

Corpus = PathLike | Iterable[PathLike] | Iterable[Sequence[str]]

BLOCK = 4_000_000  # characters
LEAST_READ_AHEAD = 1_000_000  # bytes of a compressed file
LONGEST_TOKEN = 40_000_000  # characters
BYTES_PER_CHARACTER = 1000  # of a block, at worst, for all the blocks in hand to take a third of the memory


@dataclass(frozen=True)
class Text:
    """Blocks of documents, which end at LF, and the rule that splits them into tokens."""

    blocks: Iterator[bytes]
    tokenize: str


def open_corpus(corpus: Corpus, settings: CorpusSettings, spare: int, skip: PathLike | None = None) -> Text:
    """Open paths or token lists, in blocks that suit `spare` bytes. `skip` may lie inside a corpus folder."""
    if isinstance(corpus, io.IOBase):
        raise GloveError("a corpus is a path or an iterable of token lists, not an open file")
    items: Iterator[Any] = iter([corpus] if isinstance(corpus, str | os.PathLike) else corpus)
    size = min(BLOCK, spare // BYTES_PER_CHARACTER)
    head = list(itertools.islice(items, 1))
    items = itertools.chain(head, items)
    if not head or not isinstance(head[0], str | os.PathLike):
        return Text(_token_blocks(items, size), "whitespace")  # the caller has tokenised already
    skipped = {Path(path).resolve() for path in (skip, settings.vocab) if path}
    # Listed before any is read, so that a missing file is reported at once.
    files = [file for path in items for file in _files(path, skipped)]
    blocks = (
        block
        for path in files
        for member in _members(path)
        for block in _file_blocks(path, member, settings, size)
    )
    return Text(blocks, settings.tokenize)


def _files(name: PathLike, skipped: set[Path]) -> Iterator[PathLike]:
    if name == "-":
        yield name
        return
    path = datasets.resolve(name, "corpus")
    if not os.path.exists(path):  # noqa: PTH110 - Path.exists raises if given a long text for a name
        raise GloveError(f"cannot read {str(name)[:200]}: no such file or folder")
    if _is_output(path):
        raise GloveError(f"{name} is a folder of counts or runs, not a corpus")
    yield from _walk(path, skipped) if path.is_dir() else [path]


def _members(path: PathLike) -> Iterable[Member]:
    return zip_members(path) if Path(path).suffix.lower() == ".zip" else [None]


def _is_output(path: Path) -> bool:
    return any(manifest.marks(path) for manifest in (COUNTS_MANIFEST, RUN_MANIFEST, SWEEP_MANIFEST))


def _walk(folder: Path, skipped: set[Path]) -> Iterator[Path]:
    skipped = skipped | {folder.resolve()}  # a link back to a folder above would never end
    for path in sorted(folder.iterdir()):
        if is_hidden(path.name) or path.resolve() in skipped:
            continue
        if path.name == VOCABULARY_FILE:
            log.info(f"skipping {path}, as a vocabulary; name it as a corpus to count it")
        elif not path.is_dir():
            yield path
        elif not _is_output(path):
            yield from _walk(path, skipped)


def _file_blocks(path: PathLike, member: Member, settings: CorpusSettings, size: int) -> Iterator[bytes]:
    advice = "name its encoding with --encoding"
    like_stanford = settings.tokenize == "whitespace"  # CR is dropped rather than read as a line end
    longest = LONGEST_TOKEN if size == BLOCK else 10 * size
    newline = "" if like_stanford else None
    with (
        open_text(path, member, encoding=settings.encoding, newline=newline, advice=advice) as file,
        closing(_reads(file, size, ahead=_is_worth_a_thread(Path(path)))) as reads,
    ):
        rest = ""
        for number, block in enumerate(itertools.takewhile(bool, reads)):
            if number == 0 and "\0" in block[:1024]:
                raise GloveError(f"{path} has NUL characters, so it is binary or UTF-16; if text, {advice}")
            block = rest + (block.replace("\r", "") if like_stanford else block)
            cut = max(map(block.rfind, " \t\n")) + 1
            rest = block[cut:]
            if len(rest) > longest:
                hint = "; a larger --memory allows more" * (longest < LONGEST_TOKEN)
                raise GloveError(f"{path} has over {longest:,} characters with no space or line end{hint}")
            if cut:
                yield block[:cut].encode()
        yield f"{rest}\n".encode()


def _is_worth_a_thread(path: Path) -> bool:
    """Unpacking a large file is. A pipe has no size, and waiting on one in a thread would outlast Ctrl-C."""
    return unpacked(path) != path and path.stat().st_size > LEAST_READ_AHEAD


def _reads(file: IO[str], size: int, ahead: bool) -> Generator[str]:
    sizes = itertools.repeat(size)
    yield from in_threads(file.read, sizes, 1) if ahead else map(file.read, sizes)


def _token_blocks(documents: Iterable[Iterable[str]], size: int) -> Iterator[bytes]:
    parts, held = [], 0
    for number, document in enumerate(documents, 1):
        for part in _parts(document, number, max(1, size // 8)):
            parts.append(part)
            held += len(part)
            if held >= size:
                yield b"".join(parts)
                parts, held = [], 0
    yield b"".join(parts)


def _parts(document: Iterable[str], number: int, most: int) -> Iterator[bytes]:
    """A document's line, `most` tokens at a time."""
    try:
        if isinstance(document, str):
            raise TypeError
        remaining = iter(document)
        while tokens := list(itertools.islice(remaining, most)):
            text = " ".join(tokens).encode()
            if sum(map(text.count, (b" ", b"\t", b"\r", b"\n"))) >= len(tokens):
                token = next(token for token in tokens if set(token) & set(" \t\r\n"))
                raise GloveError(
                    f"document {number}: the token {token!r} holds a space or line end; join it with _"
                )
            yield text + b" "
    except (TypeError, UnicodeError):
        raise GloveError(f"document {number} is not a list of strings") from None
    yield b"\n"
