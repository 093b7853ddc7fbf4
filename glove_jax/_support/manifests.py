"""The files that mark our folders, and the versions of their formats."""

import json
from pathlib import Path
from typing import Any

from glove_jax._support.errors import GloveError
from glove_jax._support.files import PathLike, staged


class Manifest:
    """The JSON file that marks a folder as ours and stamps it with a format version."""

    def __init__(self, name: str, kind: str, version: int) -> None:
        self.name, self.kind, self.version = name, kind, version
        self.format = f"glove-jax {kind}"

    def _content(self, folder: PathLike) -> dict[str, Any] | None:
        try:
            content = json.loads((Path(folder) / self.name).read_bytes())
        except (OSError, ValueError):
            return None
        return content if isinstance(content, dict) and content.get("format") == self.format else None

    def marks(self, folder: PathLike) -> bool:
        return self._content(folder) is not None

    def read(self, folder: PathLike) -> dict[str, Any]:
        content = self._content(folder)
        if content is None:
            raise GloveError(f"{folder} is not a {self.kind} folder: it has no readable {self.name} of ours")
        if content.get("version") not in range(1, self.version + 1):
            raise GloveError(
                f"{folder} has {self.kind} format {content.get('version')}, "
                f"and this release reads up to format {self.version}: upgrade glove-jax"
            )
        return content

    def write(self, folder: PathLike, content: dict[str, Any]) -> None:
        """Content that was read keeps its own version."""
        stamped = {"format": self.format, "version": self.version} | content
        with staged(Path(folder) / self.name, overwrite=True) as path:
            path.write_text(json.dumps(stamped, indent=2) + "\n")


COUNTS_MANIFEST = Manifest("counts.json", "counts", version=1)
RUN_MANIFEST = Manifest("config.json", "run", version=2)
SWEEP_MANIFEST = Manifest("sweep.json", "sweep", version=1)
COUNTS_FOLDER = "counts"  # inside a run trained from text
