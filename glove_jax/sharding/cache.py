"""The layout on disk: for counts that do not fit in memory, and for processes that each read a share."""

import json
import os
import shutil
from pathlib import Path
from typing import Any

import numpy as np
from jax.sharding import Mesh

from glove_jax._support.files import stage_of, staged
from glove_jax._support.tape import advise
from glove_jax.corpus.vocabulary import VOCABULARY_FILE, Vocabulary
from glove_jax.sharding.layout import ArraySpec, Batching, Layout
from glove_jax.sharding.stream import Stream
from glove_jax.sharding.tiling import Tiling

LAYOUT_FOLDER = ".glove-jax-layout"
KEY_FILE, LAYOUT_FILE = "key.json", "layout.npz"


class LayoutCache:
    """One layout, in a hidden folder. `key` is all that decides it."""

    def __init__(self, parent: Path) -> None:
        self.folder = parent / LAYOUT_FOLDER

    def holds(self, key: Any) -> bool:
        try:
            if (self.folder / KEY_FILE).read_text() != json.dumps(key):
                return False
            pairs = (
                pair
                for kind in self.layout().specs
                for pair in zip(self._paths(self.folder, kind), kind, strict=True)
            )
            return all(path.stat().st_size == spec.nbytes for path, spec in pairs)
        except OSError:
            return False

    def write(self, key: Any, tiling: Tiling, vocabulary: Vocabulary, shared: bool) -> None:
        """Wait for the disk only if other hosts will read it."""
        layout = tiling.layout
        with staged(self.folder) as new:
            new.mkdir()
            paths = [self._paths(new, kind) for kind in layout.specs]
            tiles, segments = (map(_allocated, *pair) for pair in zip(paths, layout.specs, strict=True))
            tiling.fill(tiles, segments)
            for path in (path for kind in paths for path in kind if shared):
                with path.open("rb+") as file:
                    os.fsync(file.fileno())
            np.savez(new / LAYOUT_FILE, **layout._asdict())
            vocabulary.save(new / VOCABULARY_FILE)
            (new / KEY_FILE).write_text(json.dumps(key))

    def remove(self) -> None:
        for folder in self.folder, stage_of(self.folder):  # a kill may have left the second
            shutil.rmtree(folder, ignore_errors=True)

    def layout(self) -> Layout:
        with np.load(self.folder / LAYOUT_FILE) as file:
            fields: Any = {name: array if array.ndim else int(array) for name, array in file.items()}
        return Layout(**fields | {"batching": Batching(*fields["batching"].tolist())})

    def vocabulary(self) -> Vocabulary:
        return Vocabulary.of_folder(self.folder)

    def open(self, mesh: Mesh, streamed: bool) -> tuple[Layout, Any, Any]:
        """The layout, and its tiles and segments as streams or as mapped arrays."""
        layout = self.layout()

        def opened(kind: Any) -> Any:
            paths = self._paths(self.folder, kind)
            return Stream(paths, kind, mesh) if streamed else kind._make(map(_mapped, paths, kind))

        tiles, segments = map(opened, layout.specs)
        return layout, tiles, segments

    @staticmethod
    def _paths(folder: Path, kind: Any) -> list[Path]:
        return [folder / f"{type(kind).__name__.lower()}-{name}.bin" for name in kind._fields]


def _mapped(path: Path, spec: ArraySpec, mode: Any = "r") -> Any:
    return np.asarray(np.memmap(path, spec.dtype, mode, shape=spec.shape)) if spec.nbytes else np.zeros(*spec)


def _allocated(path: Path, spec: ArraySpec) -> Any:
    with path.open("wb") as file:
        file.truncate(spec.nbytes)
        if spec.nbytes and hasattr(os, "posix_fallocate"):  # a mapped write to a full disk would kill us
            os.posix_fallocate(file.fileno(), 0, spec.nbytes)
    array = _mapped(path, spec, "r+")
    advise("MADV_RANDOM", array)  # so that a write brings in one page, and not megabytes
    return array
