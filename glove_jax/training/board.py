"""A run's curves and settings, as an event file for TensorBoard."""

import io
import time
from collections.abc import Iterator, Mapping
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from glove_jax._support import logs
from glove_jax._support.errors import GloveError
from glove_jax._support.files import PathLike, writing
from glove_jax.runs.metrics import Record

EVENTS = "events.out.tfevents"  # TensorBoard reads any file with this in its name


def check_usable(out: PathLike | None) -> None:
    if out is None:
        raise GloveError("tensorboard needs an out folder")
    if not find_spec("tensorboard"):
        raise GloveError('--tensorboard needs the tensorboard extra: pip install ".[tensorboard]"')


class Board:
    """A new file that begins with the `earlier` epochs. An older one may hold unsaved epochs, and goes."""

    def __init__(self, folder: Path, config: dict[str, Any], earlier: list[Record]) -> None:
        from tensorboard.plugins.hparams.summary_v2 import hparams_pb

        self._path = folder / f"{EVENTS}.{time.time_ns()}.glove-jax"
        settings = {name: v for name, v in (config["counts"] | config["settings"]).items() if v is not None}
        with writing(self._path):
            for path in folder.glob(f"{EVENTS}.*.glove-jax"):
                path.unlink()
        self._append(file_version="brain.Event:2")
        self._append(summary=hparams_pb(settings, trial_id=folder.name))
        for record in earlier:
            self.add(record)

    def add(self, record: Record) -> None:
        values = [{"tag": tag, "simple_value": value} for tag, value in _numbers(record) if tag != "epoch"]
        self._append(step=record["epoch"], summary={"value": values})

    def _append(self, **fields: Any) -> None:
        from tensorboard.compat.proto.event_pb2 import Event  # type: ignore[attr-defined]
        from tensorboard.summary.writer.record_writer import RecordWriter

        RecordWriter(record := io.BytesIO()).write(Event(wall_time=time.time(), **fields).SerializeToString())
        logs.append(self._path, record.getvalue())


def _numbers(record: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, float]]:
    for name, value in record.items():
        if isinstance(value, Mapping):
            yield from _numbers(value, f"{prefix}{name}/")
        elif isinstance(value, int | float):
            yield prefix + name, value
