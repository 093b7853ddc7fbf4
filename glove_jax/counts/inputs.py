"""Counts from whatever a command is given: a corpus, a counts folder or another tool's file."""

import itertools
import os
from collections.abc import Generator, Mapping
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

from glove_jax._support.buckets import as_path
from glove_jax._support.budget import Budget, Resources
from glove_jax._support.errors import Busy, GloveError
from glove_jax._support.files import PathLike, writing
from glove_jax._support.manifests import COUNTS_FOLDER, COUNTS_MANIFEST, RUN_MANIFEST, has_saved
from glove_jax._support.options import differences, flag
from glove_jax._support.progress import log
from glove_jax._support.transfers import is_whole, move
from glove_jax.corpus.settings import IMPLIED
from glove_jax.corpus.sources import Corpus
from glove_jax.corpus.tokens import Tokens, read_tokens
from glove_jax.counts.counting import check_cluster, count_tokens, origin_of
from glove_jax.counts.formats import import_counts, is_counts_file
from glove_jax.counts.matrix import Counts
from glove_jax.counts.settings import CountSettings

Input = Counts | Corpus


class CountsSource:
    """An input with its counting options. A corpus is read once, however many ways it is counted."""

    def __init__(self, given: Input, options: Mapping[str, Any], out: PathLike | None = None) -> None:
        self.given: Any = given[0] if isinstance(given, list | tuple) and _is_one_path(given) else given
        if hasattr(given, "tocsr"):
            raise GloveError("a matrix needs its words: pass Counts.from_scipy(matrix, words)")
        self.options, self._out = CountSettings.among(options), out
        self.settings = CountSettings(**self.options)

    @property
    def is_corpus(self) -> bool:
        if isinstance(self.given, str | os.PathLike):
            return not (COUNTS_MANIFEST.marks(self.given) or is_counts_file(self.given))
        return not isinstance(self.given, Counts)

    @cached_property
    def tokens(self) -> Tokens:
        if not (self._out and any(as_path(self._out).glob(f"{COUNTS_FOLDER}*"))):  # or it may not be needed
            check_cluster(self.settings)
        return read_tokens(self.given, self.settings, self._out)

    @property
    def words(self) -> int:
        """The vocabulary's size, which is known before any counting."""
        return len((self.tokens if self.is_corpus else self._loaded).vocabulary)

    def counts(self, keep: Path | None = None, **changes: Any) -> Counts:
        """`keep` is a folder for a corpus's counts. Any already there are checked and reused."""
        if not self.is_corpus:
            return self._ready_made(changes)
        settings = CountSettings(**self.options | changes)
        if keep is None or not is_whole(keep):
            try:
                counts = count_tokens(self.tokens, settings, keep)
                log.info(f"counted {counts.cells:,} non-zero cells of {len(counts.words):,} words")
                return counts
            except Busy:  # in a bucket, two parts of a sweep may both think that it is their turn
                if keep is None or not is_whole(keep):
                    raise
        before, now = COUNTS_MANIFEST.read(keep)["origin"], origin_of(self.tokens, settings)
        if before != now:
            before, now = IMPLIED | before, IMPLIED | now
            changed = differences(before, now, ignoring="corpus") or "another corpus or vocabulary"
            raise GloveError(f"{keep} was counted with {changed}: give the same, or choose another --out")
        return Counts.load(keep)

    @contextmanager
    def counts_for_run(self, folder: Path | None) -> Generator[Counts]:
        """Counts for the run in `folder`, which keeps those of a corpus whatever becomes of the run.

        Its counts folder holds only what it is trained on. Any others are moved aside and never deleted,
        since their corpus may have come through a pipe.
        """
        if folder is None:
            yield self._last_counts(None)
            return
        keep, trained_on = folder / COUNTS_FOLDER, _trained_on(folder)
        if not trained_on and COUNTS_MANIFEST.marks(keep) and not self._gives(COUNTS_MANIFEST.read(keep)):
            log.info(f"the counts of an earlier attempt have moved to {_move_aside(keep)}")
        is_new = self.is_corpus and not is_whole(keep)
        counts = self._last_counts(keep)
        if is_new and trained_on not in (None, counts.fingerprint):  # the run is about to refuse them
            keep = _move_aside(keep)
        try:
            yield counts
        except BaseException:
            if is_new:
                log.info(f"the counts stay in {keep}: to use them, give that folder in place of the corpus")
            raise

    def _last_counts(self, keep: Path | None) -> Counts:
        counts = self.counts(keep)
        self.__dict__.pop("tokens", None)  # free their memory
        return counts

    def _gives(self, manifest: dict[str, Any]) -> bool:
        """Whether stored counts are the ones that this input comes to."""
        if self.is_corpus:
            return manifest["origin"] == origin_of(self.tokens, self.settings)
        return manifest["fingerprint"] == self._loaded.fingerprint

    @cached_property
    def _loaded(self) -> Counts:
        if isinstance(self.given, Counts):
            return self.given
        if COUNTS_MANIFEST.marks(self.given):
            return Counts.load(self.given)
        return import_counts(self.given, self.settings.vocab, Budget(self.settings, self._out))

    def _ready_made(self, changes: dict[str, Any]) -> Counts:
        counts, options = self._loaded, self.options | changes
        is_file = isinstance(self.given, str | os.PathLike) and is_counts_file(self.given)
        for name, value in options.items():
            if name not in (*Resources.names(), *["vocab"] * is_file) and value not in (
                None,
                (IMPLIED | counts.origin).get(name),
            ):
                raise GloveError(
                    f"{flag(name)} {value} applies to a corpus, but the input is counted already"
                )
        return counts


def _trained_on(run: Path) -> str | None:
    """The fingerprint of the counts from which a run has a checkpoint or results, if it has any."""
    if not RUN_MANIFEST.marks(run) or not has_saved(run, config := RUN_MANIFEST.read(run)):
        return None
    return config["fingerprints"].get("counts", "none, but a corpus")


def _move_aside(counts: Path) -> Path:
    names = (counts.with_name(f"unused-counts-{number}") for number in itertools.count(1))
    with writing(counts):
        move(counts, target := next(name for name in names if not is_whole(name)))
    return target


def _is_one_path(given: Any) -> bool:
    return len(given) == 1 and isinstance(given[0], str | os.PathLike)
