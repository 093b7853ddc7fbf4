"""metrics.jsonl: a line of JSON for each epoch."""

import json
from pathlib import Path
from typing import Any

from glove_jax._support import logs
from glove_jax._support.errors import GloveError
from glove_jax._support.files import staged

METRICS_FILE = "metrics.jsonl"

Record = dict[str, Any]


def read_metrics(folder: Path) -> list[Record]:
    """The whole lines: a killed run may have left part of one more."""
    path = folder / METRICS_FILE
    try:
        return [json.loads(line) for line in path.read_bytes().split(b"\n")[:-1] if line.strip()]
    except FileNotFoundError:
        return []
    except ValueError as error:
        raise GloveError(f"{path} is damaged: {error}") from error


def write_metrics(folder: Path, records: list[Record]) -> None:
    with staged(folder / METRICS_FILE, overwrite=True) as path:
        path.write_text("".join(json.dumps(record) + "\n" for record in records))


def append_metrics(folder: Path, record: Record) -> None:
    logs.append(folder / METRICS_FILE, (json.dumps(record) + "\n").encode())


def as_stored(record: Record) -> Record:
    """A record as the file will give it back, with NumPy's and JAX's numbers as Python's."""

    def plain(value: Any) -> Any:
        if not hasattr(value, "tolist"):
            raise TypeError(f"a {type(value).__name__} is none of these")
        return value.tolist()

    try:
        return json.loads(json.dumps(record, default=plain))
    except (TypeError, ValueError) as error:
        raise GloveError(f"on_epoch may record numbers, arrays, text, lists and dicts: {error}") from error
