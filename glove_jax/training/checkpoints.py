"""Saving and restoring the training state with Orbax."""

import asyncio
import contextlib
import errno
import logging
import os
import shutil
import threading
import time
from collections.abc import Callable, Generator
from pathlib import Path
from typing import Any

import jax
import numpy as np
import orbax.checkpoint as ocp
import tensorstore as ts
import xxhash

from glove_jax._support import logs
from glove_jax._support.buckets import BucketPath
from glove_jax._support.errors import GloveError, first_line
from glove_jax._support.files import probe_write
from glove_jax._support.manifests import CHECKPOINTS_FOLDER
from glove_jax._support.scratch import temporary
from glove_jax._support.transfers import fetched_folder, remove, unfinished, upload
from glove_jax.model.params import Params
from glove_jax.sharding.arrays import to_mesh, trim
from glove_jax.sharding.counts import ShardedCounts
from glove_jax.training.state import State
from glove_jax.training.waiting import together

CHECKSUM = "checksum"  # of the other arrays: without OCDBT, Orbax keeps none
LEAST_SECONDS_APART = 5
PATIENCE = 50  # train this many times as long as the last save took
BYTES_A_SECOND = 300e6  # a guess at saving, until one has been timed
_ORBAX = threading.Lock()  # it numbers its operations through the whole process


class Checkpoints:
    """Keeps the latest checkpoint and those in `kept`, by epoch. Words are in vocabulary order."""

    def __new__(cls, run: Path, *_: Any) -> "Checkpoints":
        return object.__new__(BucketCheckpoints if isinstance(run, BucketPath) else Checkpoints)

    def __init__(
        self, run: Path, kept: list[int], every: int | None, counts: ShardedCounts, size: int
    ) -> None:
        self._folder, self._kept, self._every, self._counts = run / CHECKPOINTS_FOLDER, kept, every, counts
        self._rest_after(size / BYTES_A_SECOND)
        self._open()

    def _open(self) -> None:
        for path in self._folder.glob("[0-9]*"):
            if unfinished(path):  # in a copy from a bucket. Orbax would take it for a checkpoint
                remove(path)
        self._manager = self._manager_of(self._folder, is_shared=self._counts.mesh.is_multi_process)

    def _manager_of(self, folder: Path, is_shared: bool) -> Any:
        policies = ocp.checkpoint_managers
        writers = ocp.options.MultiprocessingOptions()
        handling: dict[str, Any] = {}
        if not is_shared:
            registry = ocp.type_handlers.create_type_handler_registry((np.ndarray, _FromAnyProcess()))
            handling = {"type_handler_registry": registry}
        if not is_shared and jax.process_count() > 1:  # each host has its own runs, or its own disk
            own = jax.process_index()
            writers = ocp.options.MultiprocessingOptions(primary_host=own, active_processes={own})
        options = ocp.CheckpointManagerOptions(
            preservation_policy=policies.AnyPreservationPolicy(
                [policies.LatestN(1), policies.CustomSteps(self._kept)]
            ),
            enable_async_checkpointing=False,  # a full disk is then reported at once
            cleanup_tmp_directories=True,
            multiprocessing_options=writers,
            create=False,  # which Orbax would refuse to a process that writes alone
        )
        if "\\" in folder.absolute().as_posix():
            raise GloveError(f"Orbax cannot use a path with a backslash, as {folder.parent.absolute()} has")
        with self._orbax("open"):
            # Floats hardly compress, and an OCDBT checkpoint cannot be read back from a path with brackets.
            handler = ocp.PyTreeCheckpointHandler(
                use_compression=False, use_ocdbt=False, multiprocessing_options=writers, **handling
            )
            folder.mkdir(exist_ok=True)
            return ocp.CheckpointManager(folder.absolute(), options=options, item_handlers=handler)

    @contextlib.contextmanager
    def _orbax(self, action: str) -> Generator[None]:
        """Quieten Orbax, and turn its pages of error into a line."""
        logger = logging.getLogger("absl")
        _ORBAX.acquire()
        was_disabled, logger.disabled = logger.disabled, True
        try:
            yield
        except Exception as error:  # TensorStore's failures arrive as ValueError or as plain Exception
            story = f"{error} {error.__cause__}"
            known = [
                text for text in map(os.strerror, (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)) if text in story
            ]
            cause = known[0] if known else first_line(error)[:200]
            raise GloveError(f"cannot {action} {self._folder}: {cause}") from error
        finally:
            logger.disabled = was_disabled
            _ORBAX.release()

    def due(self, epoch: int) -> bool:
        return epoch % self._every == 0 if self._every else time.monotonic() >= self._next_time

    def save(self, epoch: int, state: State) -> None:
        started, on_host = time.monotonic(), self._counts.to_host(state)
        arrays = {name: _as_bits(leaf) for name, leaf in _named(on_host).items()}
        self._store(epoch, arrays | {CHECKSUM: _checksum(arrays)})
        self._rest_after(time.monotonic() - started)

    def _store(self, epoch: int, arrays: dict[str, Any]) -> None:
        _check_room(self._folder, arrays)
        mesh = self._counts.mesh
        if mesh.is_multi_process:  # each writes its own words, and an even split may add rows of zeros
            arrays = {name: leaf.array for name, leaf in to_mesh(arrays, mesh).items()}
        try:
            self._write(self._manager, epoch, arrays)
        except GloveError:
            for partial in self._folder.glob(f"{epoch}.*"):
                shutil.rmtree(partial, ignore_errors=True)
            raise

    def _write(self, manager: Any, epoch: int, arrays: dict[str, Any]) -> None:
        with self._orbax("write"):
            manager.save(epoch, args=ocp.args.PyTreeSave(arrays), force=True)

    def _rest_after(self, seconds: float) -> None:
        self._next_time = time.monotonic() + max(LEAST_SECONDS_APART, PATIENCE * seconds)

    def restore(self, epoch: int, shapes: State) -> State:
        wanted = _named(shapes)
        arrays = self._load(epoch, wanted)
        leaves = [_from_bits(arrays[name], like) for name, like in wanted.items()]
        return self._counts.to_mesh(jax.tree.unflatten(jax.tree.structure(shapes), leaves))

    def _load(self, epoch: int, wanted: dict[str, Any]) -> dict[str, Any]:
        return self._read(self._manager, epoch, wanted)

    def _read(self, manager: Any, epoch: int, wanted: dict[str, Any]) -> dict[str, Any]:
        path = self._folder / str(epoch)
        is_checked = any(path.glob(f"*/{CHECKSUM}"))  # format 1 has no checksum
        names = [*wanted, CHECKSUM] if is_checked else list(wanted)
        on_host = dict.fromkeys(names, ocp.RestoreArgs(restore_type=np.ndarray))
        advice = f"remove {path}, and the same command trains those epochs again"
        try:
            with self._orbax("read"):
                stored = manager.restore(epoch, args=ocp.args.PyTreeRestore(restore_args=on_host))
                arrays = {name: trim(np.asarray(stored[name]), like.shape) for name, like in wanted.items()}
        except GloveError as error:
            raise GloveError(f"{error}; if it is damaged, {advice}") from error
        if is_checked and not np.array_equal(stored[CHECKSUM], _checksum(arrays)):
            raise GloveError(f"the checkpoint of epoch {epoch} is damaged: {advice}")
        return arrays

    def close(self) -> None:
        self._manager.close()


class BucketCheckpoints(Checkpoints):
    """The same files, by way of the local disk. Every process has the whole state, so one uploads it."""

    def _open(self) -> None:
        """Each transfer has a manager of its own."""

    def _store(self, epoch: int, arrays: dict[str, Any]) -> None:
        def send() -> None:
            with temporary() as local, contextlib.closing(self._manager_of(local, is_shared=False)) as own:
                _check_room(local, arrays)
                self._write(own, epoch, arrays)
                logs.flush(self._folder.parent)  # the records of its epochs must be there before it
                upload(local / str(epoch), self._folder / str(epoch))
            for other in self._folder.iterdir():
                if other.name.isdecimal() and int(other.name) not in (epoch, *self._kept):
                    remove(other)

        is_writer = not self._counts.mesh.is_multi_process or jax.process_index() == 0
        self._in_step(send if is_writer else lambda: None)

    def _load(self, epoch: int, wanted: dict[str, Any]) -> dict[str, Any]:
        def fetch() -> dict[str, Any]:
            with (
                fetched_folder(self._folder / str(epoch)) as local,
                contextlib.closing(self._manager_of(local.parent, is_shared=False)) as own,
            ):
                return self._read(own, epoch, wanted)

        return self._in_step(fetch)

    def _in_step(self, transfer: Callable[[], Any]) -> Any:
        return together(transfer) if self._counts.mesh.is_multi_process else transfer()

    def close(self) -> None:
        logs.flush(self._folder.parent)


class _FromAnyProcess(ocp.type_handlers.NumpyHandler):
    """Orbax's own handler copies each array first, and writes only in process 0, as if all had the same."""

    async def serialize(self, values: Any, infos: Any, args: Any = None) -> list[Any]:
        async def write(array: Any, info: Any) -> None:
            place = {
                "driver": "file",
                "path": os.path.realpath(info.parent_dir / info.name),
            }  # it refuses ".."
            spec = {
                "driver": "zarr",
                "kvstore": place,
                "metadata": {"compressor": None, "chunks": array.shape},
            }
            store = await ts.open(spec, create=True, dtype=array.dtype, shape=array.shape)
            await store.write(array, can_reference_source_data_indefinitely=True)

        for outcome in await asyncio.gather(*map(write, values, infos), return_exceptions=True):
            if outcome:  # only now, when no other write is still going
                raise outcome
        return []


def _check_room(folder: Path, arrays: dict[str, Any]) -> None:
    """Asked first because TensorStore, on a full disk, prints tracebacks from threads of its own."""
    probe_write(folder, sum(array.nbytes for array in arrays.values()) + 100_000)


def _named(state: State) -> dict[str, Any]:
    """Its leaves, in order. Numbers do not depend on the names of optax's classes."""
    named = (
        state.trained._asdict() if isinstance(state.trained, Params) else _numbered("model", state.trained)
    )
    return named | _numbered("fixed", state.fixed) | _numbered("optimizer", state.optimizer)


def _numbered(prefix: str, tree: Any) -> dict[str, Any]:
    return {f"{prefix}_{k}": leaf for k, leaf in enumerate(jax.tree.leaves(tree))}


def _checksum(arrays: dict[str, np.ndarray]) -> np.ndarray:
    digest = xxhash.xxh3_128()
    for array in arrays.values():
        digest.update(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)
    return np.frombuffer(digest.digest(), np.uint8)


def _is_key(leaf: Any) -> bool:
    """An optimiser that adds noise has a random key in its state, which is stored as its bits."""
    return jax.dtypes.issubdtype(leaf.dtype, jax.dtypes.prng_key)


def _as_bits(leaf: Any) -> np.ndarray:
    return np.asarray(jax.random.key_data(leaf) if _is_key(leaf) else leaf)


def _from_bits(array: Any, like: Any) -> Any:
    return jax.random.wrap_key_data(array, dtype=like.dtype) if _is_key(like) else array
