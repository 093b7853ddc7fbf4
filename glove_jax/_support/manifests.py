"""The files that mark our folders, the versions of their formats, and the folders inside a run."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from glove_jax._support.buckets import as_path
from glove_jax._support.errors import BucketError, GloveError
from glove_jax._support.files import PathLike, staged
from glove_jax._support.transfers import check_uploaded, is_whole, unfinished

COUNTS_FOLDER = "counts"  # inside a run trained from text
CHECKPOINTS_FOLDER = "checkpoints"


@dataclass(frozen=True)
class Manifest:
    """The JSON file that marks a folder as ours and stamps it with a format version.

    Attributes:
        version: The one that is written, and the newest that is read.
        entries: Those that every version has.
        companions: Patterns of names, any of which shows that an unreadable manifest beside it was ours.
        proof: Names that together show a folder to be ours even if its manifest is gone.
        remedy: For a damaged manifest.
    """

    name: str
    kind: str
    version: int
    entries: tuple[str, ...]
    companions: tuple[str, ...]
    proof: tuple[str, ...]
    remedy: str

    @property
    def format(self) -> str:
        return f"glove-jax {self.kind}"

    def _content(self, folder: PathLike) -> dict[str, Any] | None:
        """None if the folder is not ours, and nothing if it is but the manifest is lost."""
        folder = as_path(folder)
        try:
            content = json.loads((folder / self.name).read_bytes())
        except FileNotFoundError:
            is_ours = self.proof and all((folder / name).exists() for name in self.proof)
            return {} if is_ours and not unfinished(folder) else None
        except ValueError:
            return {} if any(any(folder.glob(pattern)) for pattern in self.companions) else None
        except OSError:
            return None
        except BucketError as error:  # one who may read a file but not list is denied what is below it
            if isinstance(error.__cause__, PermissionError) and folder.is_file():
                return None
            raise
        return content if isinstance(content, dict) and content.get("format") == self.format else None

    def marks(self, folder: PathLike) -> bool:
        """Whether this is a folder of our kind, even a damaged one."""
        return self._content(folder) is not None

    def read(self, folder: PathLike) -> dict[str, Any]:
        content = self._content(folder)
        if content is None:
            check_uploaded(as_path(folder))
            raise GloveError(f"{folder} is not a {self.kind} folder: it has no readable {self.name} of ours")
        if isinstance(version := content.get("version"), int) and version > self.version:
            raise GloveError(
                f"{folder} has {self.kind} format {version}, "
                f"and this release reads up to format {self.version}: upgrade glove-jax"
            )
        if not isinstance(version, int) or not all(entry in content for entry in self.entries):
            raise GloveError(f"{as_path(folder) / self.name} is missing or damaged: {self.remedy}")
        return content

    def write(self, folder: PathLike, content: dict[str, Any]) -> None:
        """Content that was read keeps its own version."""
        stamped = {"format": self.format, "version": self.version} | content
        with staged(as_path(folder) / self.name, overwrite=True) as path:
            path.write_text(json.dumps(stamped, indent=2) + "\n")


COUNTS_MANIFEST = Manifest(
    "counts.json",
    "counts",
    version=1,
    entries=("fingerprint", "origin"),
    companions=("starts.npy", "columns.npy", "values.npy"),
    proof=("starts.npy", "columns.npy", "values.npy", "vocab.txt"),
    remedy="restore it from a copy, or remove its folder and count again",
)
RUN_MANIFEST = Manifest(
    "config.json",
    "run",
    version=2,
    entries=("settings", "fingerprints", "finished", "diverged"),
    companions=("metrics.jsonl", "params.npz", f"{COUNTS_FOLDER}/counts.json"),
    proof=("metrics.jsonl", "params.npz", "vectors.npy", "vocab.txt"),
    remedy="restore it from a copy, or train with another --out; a vectors.txt beside it opens by itself",
)
SWEEP_MANIFEST = Manifest(
    "sweep.json",
    "sweep",
    version=2,
    entries=(),
    companions=("*/config.json", "*/counts.json"),
    proof=(),
    remedy='put {"format": "glove-jax sweep", "version": 1} in it, and nothing is lost',
)


def checkpoint_epochs(folder: Path) -> list[int]:
    """Orbax names a checkpoint by its number only once it is whole, but an upload may have been stopped."""
    found = (folder / CHECKPOINTS_FOLDER).glob("*")
    return sorted(int(path.name) for path in found if path.name.isdecimal() and is_whole(path))


def has_saved(folder: Path, config: dict[str, Any]) -> bool:
    """Whether a run has results or a checkpoint to lose."""
    return bool(config["finished"] or checkpoint_epochs(folder))
