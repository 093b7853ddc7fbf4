"""`glove_jax.merge`."""

import os
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import xxhash

from glove_jax._support.budget import Budget, Resources, resident
from glove_jax._support.errors import GloveError
from glove_jax._support.files import PathLike, check_space, check_vacant, size_text
from glove_jax._support.options import flag, refuse_unknown
from glove_jax._support.progress import log
from glove_jax.corpus.settings import IMPLIED, TokenRules
from glove_jax.corpus.vocabulary import Vocabulary
from glove_jax.counts import store
from glove_jax.counts.blocks import BYTES_PER_CELL, Rows, add_up
from glove_jax.counts.matrix import Counts
from glove_jax.counts.settings import WINDOWING

DECIDING = (*TokenRules._fields, *WINDOWING)  # with the words, these decide what a count means


def merge(counts: Iterable[Counts | PathLike], *, out: PathLike | None = None, **options: Any) -> Counts:
    """Sum counts that were made with the same vocabulary and counting settings.

    >>> from glove_jax import count
    >>> half = count([["a", "b"]], min_count=1)
    >>> merge([half, count([["b", "a"]], min_count=1)]).row("a").tolist()
    [0.0, 2.0]

    Args:
        counts: Counts or counts folders. Count each part of a corpus with one `vocab` file.
        out: A new folder for the sum.
        **options: memory=None, workers=None.
    """
    refuse_unknown(options, Resources)
    budget = Budget(Resources(**options), out)
    sources = [counts] if isinstance(counts, str | os.PathLike | Counts) else list(counts)
    if not sources:
        raise GloveError("there are no counts to merge")
    if out is not None:
        check_vacant(out)
    names = [f"counts {k}" if isinstance(s, Counts) else str(s) for k, s in enumerate(sources, 1)]
    with ExitStack() as stack:
        local = [
            s if isinstance(s, Counts) else stack.enter_context(store.on_disk(Counts.folder_of(s)))
            for s in sources
        ]
        return _merged(local, names, out, budget)


def _merged(sources: list[Counts | Path], names: list[str], out: PathLike | None, budget: Budget) -> Counts:
    first = _opened(sources[0])
    budget.require_rows(len(first.words))
    parts, cells, frequencies, prints = [], [], np.zeros(len(first.words), np.int64), []
    for name, source in zip(names, sources, strict=True):
        part = _opened(source) if parts else first
        if difference := _difference(first, part):
            raise GloveError(f"{names[0]} and {name} cannot be merged: {difference}")
        if part.fingerprint in prints:
            log.warning(f"warning: {name} repeats an earlier input, and is counted again")
        parts.append(_opener(source, part))
        cells.append(part.cells)
        prints.append(part.fingerprint)
        frequencies = frequencies + part.vocabulary.frequencies
    if budget.folder:
        disk = BYTES_PER_CELL * sum(cells)  # if no two share a cell
        check_space(budget.folder, disk, least=BYTES_PER_CELL * max(cells))
        memory = resident() + budget.working_bytes(len(first.words), sum(cells))
        log.info(f"merging needs about {size_text(memory)} of memory and up to {size_text(disk)} of disk")
    origin = first.origin
    if "corpus" in origin:
        corpus = xxhash.xxh3_128_hexdigest(" ".join(sorted(prints)).encode())
        origin = origin | {"min_count": None, "max_vocab": None, "corpus": corpus}
    with Counts.made(out) as make:
        return make(Vocabulary(first.words, frequencies), add_up(parts, budget), origin, budget)


def _opened(source: Counts | PathLike) -> Counts:
    return source if isinstance(source, Counts) else Counts.load(source)


def _opener(source: Counts | Path, counts: Counts) -> Callable[[], Rows]:
    """A folder is mapped only while it is read, so a thousand take neither memory nor open files."""
    if isinstance(source, Counts):
        return lambda: counts.rows
    return partial(store.open_rows, source)


def _difference(a: Counts, b: Counts) -> str:
    if a.unit != b.unit:
        return "only one of them was imported from another tool"
    one, other = IMPLIED | a.origin, IMPLIED | b.origin
    for name in DECIDING:
        if one.get(name) != other.get(name):
            return f"they have {flag(name)} {one.get(name)} and {other.get(name)}"
    if a.words == b.words:
        return ""
    pairs = enumerate(zip(a.words, b.words, strict=False), 1)
    lengths = f"they have {len(a.words):,} and {len(b.words):,} words"
    detail = next((f"word {k:,} is {x!r} and {y!r}" for k, (x, y) in pairs if x != y), lengths)
    return f"their vocabularies differ ({detail}); count each with one --vocab"
