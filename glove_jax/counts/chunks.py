"""Counting a corpus in chunks, each spilled to disk, and adding up the spills.

A chunk is a span of positions. It counts the windows centred on them, which reach into its
neighbours, so it may end anywhere, even inside a line.
"""

import functools
import json
import re
import shutil
import tempfile
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from glove_jax._support import npy
from glove_jax._support.buckets import BucketPath, as_path
from glove_jax._support.budget import Budget, Sharing, resident
from glove_jax._support.files import PathLike, check_space, nearest_folder, scratch_for, size_text, staged
from glove_jax._support.progress import log, progress
from glove_jax.corpus.tokens import Tokens
from glove_jax.counts import store
from glove_jax.counts.blocks import BYTES_PER_CELL, Rows, add_up
from glove_jax.counts.cluster import Cluster
from glove_jax.counts.forecast import expected_cells
from glove_jax.counts.rows import count_rows, longest_span
from glove_jax.counts.settings import CountSettings

BYTES_PER_ID = 4  # of a token, and of its position in the index
MOST_PASSES = 8  # over a chunk, each to index a range of its words
MOST_TOKENS = 1 << 28  # in a chunk, and so the most work that a crash can undo
MOST_TOKENS_ON_A_CLUSTER = 1 << 26  # for each thread of a worker
TOKENS_FILE, ORIGIN_FILE, DIGEST_FILE = "tokens.npy", "origin.json", "digest"


@contextmanager
def counted(
    tokens: Tokens,
    settings: CountSettings,
    origin: dict[str, Any],
    out: PathLike | None,
    cluster: Cluster | None,
) -> Generator[Iterator[Rows]]:
    """Give all the rows of X, in blocks. Any spills last as long as the context."""
    budget, words, total = Budget(settings, out), len(tokens.vocabulary), len(tokens.ids)
    budget.require_rows(words)
    sharing = budget.sharing(words)
    fifths = 2 if out is None else 3  # of the memory, for a chunk's tokens and index; X itself may need some
    room = max(2 * sharing.cells, budget.spare() * fifths // 5 // BYTES_PER_ID)
    commonest = int(tokens.vocabulary.frequencies.max())  # a range of words may run one word over
    size = max(room // 2, (room - commonest) * MOST_PASSES // (MOST_PASSES + 1))
    size = min(size, longest_span(settings), 2**31 if out is None else MOST_TOKENS)  # positions have 32 bits
    if cluster:
        size = min(size, MOST_TOKENS_ON_A_CLUSTER, -(-total // (2 * cluster.threads)))
    size = -(-total // -(-total // size))  # equal chunks
    indexed = size + 1 if 2 * size <= room else room - size - commonest
    with _workplace(out, origin) as folder:
        finished = _finished(folder)
        missing = _gaps(finished, total, size)
        spills = bool(cluster or finished or len(missing) > 1)
        _announce(tokens, settings, budget, missing if spills else [], min(2 * size, room))
        if not spills:
            yield _count_at_once(tokens, settings, sharing, indexed)
            return
        if finished:
            log.info(f"continuing from {len(finished)} finished chunk{'s' * (len(finished) > 1)}")
        folder.mkdir(exist_ok=True)
        (folder / ORIGIN_FILE).write_text(json.dumps(origin))
        if cluster:
            cluster.check_sees(folder)
        with (folder / TOKENS_FILE).open("wb") as file:
            npy.append(file, tokens.ids, total)
        with progress("counting", " tokens", total, sum(map(len, finished))) as advance:
            job = functools.partial(count_chunk, folder, words, settings, indexed)
            if cluster:
                for span in cluster.map(functools.partial(job, sharing._replace(workers=1)), missing):
                    advance(len(span))
            else:
                for span in missing:
                    job(sharing, span, advance)
        (folder / TOKENS_FILE).unlink()
        yield add_up(
            [functools.partial(store.open_rows, _spill(folder, s)) for s in finished + missing], budget
        )


def count_chunk(
    folder: Path,
    words: int,
    settings: CountSettings,
    indexed: int,
    sharing: Sharing,
    span: range,
    advance: Callable[[int], None] = lambda tokens: None,
) -> range:
    """Count one span of the folder's tokens into a spill. This is what a Dask worker runs."""
    spill = _spill(folder, span)
    if not spill.exists():  # a worker may have died between writing it and saying so
        ids = np.load(folder / TOKENS_FILE, mmap_mode="r")
        with staged(spill) as new:
            digest = store.write_rows(new, count_rows(ids, span, words, settings, sharing, indexed, advance))
            (new / DIGEST_FILE).write_text(digest.fingerprint())
    return span


def _count_at_once(tokens: Tokens, settings: CountSettings, sharing: Sharing, indexed: int) -> Iterator[Rows]:
    with progress("counting", " tokens", len(tokens.ids)) as advance:
        yield from count_rows(
            tokens.ids, range(len(tokens.ids)), len(tokens.vocabulary), settings, sharing, indexed, advance
        )


def _announce(tokens: Tokens, settings: CountSettings, budget: Budget, spills: list[range], ids: int) -> None:
    """Say what the job needs, and refuse it if the disk lacks that. `ids` will be in memory at once."""
    total = len(tokens.ids)
    cells = expected_cells(tokens, settings)
    spilled = sum(expected_cells(tokens, settings, len(span) / total) for span in spills)
    disk = BYTES_PER_CELL * (cells + spilled) + 4 * total * bool(spills)
    memory = resident() + BYTES_PER_ID * ids + budget.working_bytes(len(tokens.vocabulary), cells)
    needs = f"about {size_text(memory)} of memory"
    if budget.folder or spills:
        # The forecast is high for text that repeats itself, so only a clear lack of space is refused.
        check_space(budget.folder or Path(tempfile.gettempdir()), disk, least=disk // 2)
        needs += f" and {size_text(disk)} of disk"
    log.info(
        f"counting {tokens.vocabulary.frequencies.sum():,} tokens"
        + f" in {len(spills)} chunks" * (len(spills) > 1)
        + f" needs {needs}"
    )


@contextmanager
def _workplace(out: PathLike | None, origin: dict[str, Any]) -> Generator[Path]:
    """A folder for spills, not yet made. Only finished chunks beside a local `out` outlast a failure."""
    if out is None or isinstance(as_path(out), BucketPath):
        with tempfile.TemporaryDirectory(prefix="glove-jax-", dir=out and nearest_folder(out)) as name:
            yield Path(name) / "chunks"
        return
    folder = scratch_for(out, "chunks")
    if not (folder / ORIGIN_FILE).exists() or (folder / ORIGIN_FILE).read_text() != json.dumps(origin):
        shutil.rmtree(folder, ignore_errors=True)
    try:
        yield folder
    except BaseException:
        if any(folder.glob("*-*/" + DIGEST_FILE)):
            (folder / TOKENS_FILE).unlink(missing_ok=True)
            log.info(f"the finished chunks stay in {folder}, for the same command to continue from")
        else:
            shutil.rmtree(folder, ignore_errors=True)
        raise
    shutil.rmtree(folder, ignore_errors=True)


def _spill(folder: Path, span: range) -> Path:
    return folder / f"{span.start}-{span.stop}"


def _finished(folder: Path) -> list[range]:
    """The spans that an earlier attempt spilled whole, in order and with no overlap. The rest go."""
    names = (re.fullmatch(r"(\d+)-(\d+)", path.name) for path in folder.glob("*"))
    kept: list[range] = []
    for first, last in sorted((int(name[1]), int(name[2])) for name in names if name):
        if (not kept or first >= kept[-1].stop) and _is_whole(_spill(folder, range(first, last))):
            kept.append(range(first, last))
        else:
            shutil.rmtree(_spill(folder, range(first, last)))
    return kept


def _is_whole(spill: Path) -> bool:
    """A power cut can leave a file that was renamed but never reached the disk."""
    try:
        return store.Digest(store.open_rows(spill)).fingerprint() == (spill / DIGEST_FILE).read_text()
    except (OSError, ValueError, EOFError):
        return False


def _gaps(finished: list[range], total: int, size: int) -> list[range]:
    """Spans of `size` at most that cover what `finished` does not.

    >>> _gaps([range(2, 5)], 10, 3)
    [range(0, 2), range(5, 8), range(8, 10)]
    """
    ends = zip(
        [0, *(span.stop for span in finished)], [*(span.start for span in finished), total], strict=True
    )
    return [range(at, min(at + size, last)) for first, last in ends for at in range(first, last, size)]
