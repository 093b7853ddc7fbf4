"""Saving and restoring the training state with Orbax."""

import contextlib
import errno
import logging
import os
import shutil
import threading
import time
from collections.abc import Generator
from pathlib import Path
from typing import Any

import jax
import numpy as np
import orbax.checkpoint as ocp
import tensorstore as ts
import xxhash

from glove_jax._support.errors import GloveError, first_line
from glove_jax._support.files import probe_write
from glove_jax._support.manifests import CHECKPOINTS_FOLDER
from glove_jax.model.params import Params
from glove_jax.sharding.arrays import to_mesh, trim
from glove_jax.sharding.counts import ShardedCounts
from glove_jax.training.state import State

CHECKSUM = "checksum"  # of the other arrays: without OCDBT, Orbax keeps none
LEAST_SECONDS_APART = 5
PATIENCE = 50  # train this many times as long as the last save took
BYTES_A_SECOND = 300e6  # a guess at saving, until one has been timed
_ORBAX = threading.Lock()  # it numbers its operations through the whole process


class Checkpoints:
    """Keeps the latest checkpoint and those in `kept`, by epoch. Words are in vocabulary order."""

    def __init__(
        self, run: Path, kept: list[int], every: int | None, counts: ShardedCounts, size: int
    ) -> None:
        self._folder, self._every, self._counts = run / CHECKPOINTS_FOLDER, every, counts
        self._rest_after(size / BYTES_A_SECOND)
        policies = ocp.checkpoint_managers
        writers = ocp.options.MultiprocessingOptions()
        handling: dict[str, Any] = {}
        if jax.process_count() > 1 and not counts.mesh.is_multi_process:  # each host has its own runs
            own = jax.process_index()
            writers = ocp.options.MultiprocessingOptions(primary_host=own, active_processes={own})
            registry = ocp.type_handlers.create_type_handler_registry((np.ndarray, _FromAnyProcess()))
            handling = {"type_handler_registry": registry}
        options = ocp.CheckpointManagerOptions(
            preservation_policy=policies.AnyPreservationPolicy(
                [policies.LatestN(1), policies.CustomSteps(kept)]
            ),
            enable_async_checkpointing=False,  # a full disk is then reported at once
            cleanup_tmp_directories=True,
            multiprocessing_options=writers,
            create=False,  # which Orbax would refuse to a process that writes alone
        )
        # Floats hardly compress, and an OCDBT checkpoint cannot be read back from a path with brackets.
        handler = ocp.PyTreeCheckpointHandler(
            use_compression=False, use_ocdbt=False, multiprocessing_options=writers, **handling
        )
        if "\\" in self._folder.absolute().as_posix():
            raise GloveError(f"Orbax cannot use a path with a backslash, as {run.absolute()} has")
        with self._orbax("open"):
            self._folder.mkdir(exist_ok=True)
            self._manager = ocp.CheckpointManager(
                self._folder.absolute(), options=options, item_handlers=handler
            )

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
        # Asked first because TensorStore, on a full disk, prints tracebacks from threads of its own.
        probe_write(self._folder, sum(array.nbytes for array in arrays.values()) + 100_000)
        arrays[CHECKSUM] = _checksum(arrays)
        if self._counts.mesh.is_multi_process:  # each writes its own words, perhaps with rows of zeros
            arrays = {name: leaf.array for name, leaf in to_mesh(arrays, self._counts.mesh).items()}
        try:
            with self._orbax("write"):
                self._manager.save(epoch, args=ocp.args.PyTreeSave(arrays), force=True)
        except GloveError:
            for partial in self._folder.glob(f"{epoch}.*"):
                shutil.rmtree(partial, ignore_errors=True)
            raise
        self._rest_after(time.monotonic() - started)

    def _rest_after(self, seconds: float) -> None:
        self._next_time = time.monotonic() + max(LEAST_SECONDS_APART, PATIENCE * seconds)

    def restore(self, epoch: int, shapes: State) -> State:
        wanted, path = _named(shapes), self._folder / str(epoch)
        is_checked = any(path.glob(f"*/{CHECKSUM}"))  # format 1 has no checksum
        names = [*wanted, CHECKSUM] if is_checked else list(wanted)
        on_host = dict.fromkeys(names, ocp.RestoreArgs(restore_type=np.ndarray))
        advice = f"remove {path}, and the same command trains those epochs again"
        try:
            with self._orbax("read"):
                stored = self._manager.restore(epoch, args=ocp.args.PyTreeRestore(restore_args=on_host))
                arrays = {name: trim(np.asarray(stored[name]), like.shape) for name, like in wanted.items()}
        except GloveError as error:
            raise GloveError(f"{error}; if it is damaged, {advice}") from error
        if is_checked and not np.array_equal(stored[CHECKSUM], _checksum(arrays)):
            raise GloveError(f"the checkpoint of epoch {epoch} is damaged: {advice}")
        leaves = [_from_bits(arrays[name], like) for name, like in wanted.items()]
        return self._counts.to_mesh(jax.tree.unflatten(jax.tree.structure(shapes), leaves))

    def close(self) -> None:
        self._manager.close()


class _FromAnyProcess(ocp.type_handlers.NumpyHandler):
    """Orbax's own handler writes only in process 0, as it takes a NumPy array to be the same in all."""

    async def serialize(self, values: Any, infos: Any, args: Any = None) -> list[Any]:
        for array, info in zip(values, infos, strict=True):
            place = {"driver": "file", "path": str(info.parent_dir / info.name)}
            spec = {
                "driver": "zarr",
                "kvstore": place,
                "metadata": {"compressor": None, "chunks": array.shape},
            }
            await (await ts.open(spec, create=True, dtype=array.dtype, shape=array.shape)).write(array)
        return []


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
