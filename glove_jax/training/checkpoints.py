"""Saving and restoring the training state with Orbax."""

import contextlib
import errno
import logging
import os
import shutil
import time
from collections.abc import Callable, Generator
from pathlib import Path
from typing import Any

import jax
import numpy as np
import orbax.checkpoint as ocp
from jax.sharding import Mesh

from glove_jax._support.errors import GloveError, first_line
from glove_jax._support.files import probe_write
from glove_jax.model.params import Params
from glove_jax.runs.folder import CHECKPOINTS_FOLDER
from glove_jax.sharding.mesh import SPLIT, WHOLE, place
from glove_jax.training.step import State

LEAST_SECONDS_APART = 5
PATIENCE = 50  # train this many times as long as the last save took
BYTES_A_SECOND = 300e6  # a guess at saving, until one has been timed


class Checkpoints:
    """Keeps the latest checkpoint and those in `kept`, by epoch.

    They hold arrays in vocabulary order, so they open on any mesh. The optimiser's state is stored as
    numbered leaves, which do not depend on the names of optax's classes.
    """

    def __init__(self, run: Path, kept: list[int], every: int | None, mesh: Mesh, size: int) -> None:
        self._folder, self._every, self._mesh = run / CHECKPOINTS_FOLDER, every, mesh
        self._rest_after(size / BYTES_A_SECOND)
        policies = ocp.checkpoint_managers
        options = ocp.CheckpointManagerOptions(
            preservation_policy=policies.AnyPreservationPolicy(
                [policies.LatestN(1), policies.CustomSteps(kept)]
            ),
            enable_async_checkpointing=False,  # a full disk is then reported at once
            cleanup_tmp_directories=True,
        )
        # Floats hardly compress, and an OCDBT checkpoint cannot be read back from a path with brackets.
        handler = ocp.PyTreeCheckpointHandler(use_compression=False, use_ocdbt=False)
        if "\\" in self._folder.absolute().as_posix():
            raise GloveError(f"Orbax cannot use a path with a backslash, as {run.absolute()} has")
        with self._orbax("open"):
            self._manager = ocp.CheckpointManager(
                self._folder.absolute(), options=options, item_handlers=handler
            )

    @contextlib.contextmanager
    def _orbax(self, action: str) -> Generator[None]:
        """Quieten Orbax, and turn its pages of error into a line."""
        logger = logging.getLogger("absl")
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

    def due(self, epoch: int) -> bool:
        return epoch % self._every == 0 if self._every else time.monotonic() >= self._next_time

    def save(self, epoch: int, fetch: Callable[[], State]) -> None:
        started, state = time.monotonic(), fetch()  # fetching is part of the cost
        # Asked first because TensorStore, on a full disk, prints tracebacks from threads of its own.
        probe_write(self._folder, sum(array.nbytes for array in jax.tree.leaves(state)) + 100_000)
        stored = _stored(state) if jax.process_count() == 1 else self._spread(_stored(state))
        try:
            with self._orbax("write"):
                self._manager.save(epoch, args=ocp.args.PyTreeSave(stored), force=True)
        except GloveError:
            for partial in self._folder.glob(f"{epoch}.*"):
                shutil.rmtree(partial, ignore_errors=True)
            raise
        self._rest_after(time.monotonic() - started)

    def _rest_after(self, seconds: float) -> None:
        self._next_time = time.monotonic() + max(LEAST_SECONDS_APART, PATIENCE * seconds)

    def _spread(self, stored: dict[str, Any]) -> dict[str, Any]:
        """Give each process its own words to write. An equal split may add rows of zeros at the end."""
        words = len(stored["word"])

        def spread(array: Any) -> jax.Array:
            if array.shape[:1] != (words,):
                return place(array, self._mesh, WHOLE)
            padding = [(0, -words % self._mesh.size)] + [(0, 0)] * (array.ndim - 1)
            return place(np.pad(array, padding), self._mesh, SPLIT)

        return jax.tree.map(spread, stored)

    def restore(self, epoch: int, optimizer: Any, words: int, dim: int) -> State:
        like = Params(*(jax.ShapeDtypeStruct(s, np.float32) for s in [(words, dim)] * 2 + [(words,)] * 2))
        shapes, structure = jax.tree.flatten(jax.eval_shape(lambda p: optimizer.init(p), like))
        wanted = like._asdict() | {f"optimizer_{k}": shape for k, shape in enumerate(shapes)}
        on_host = dict.fromkeys(wanted, ocp.RestoreArgs(restore_type=np.ndarray))
        with self._orbax("read"):
            stored = self._manager.restore(epoch, args=ocp.args.PyTreeRestore(restore_args=on_host))
            arrays: Any = [
                np.asarray(stored[name][:words] if x.shape[:1] == (words,) else stored[name])
                for name, x in wanted.items()
            ]
            params, leaves = Params(*arrays[:4]), arrays[4:]
            leaves = [
                jax.random.wrap_key_data(leaf, dtype=like.dtype) if _is_key(like) else leaf
                for leaf, like in zip(leaves, shapes, strict=True)
            ]
            return State(params, structure.unflatten(leaves))

    def close(self) -> None:
        self._manager.close()


def _is_key(leaf: Any) -> bool:
    """An optimiser that adds noise has a random key in its state, which is stored as its bits."""
    return jax.dtypes.issubdtype(leaf.dtype, jax.dtypes.prng_key)


def _stored(state: State) -> dict[str, Any]:
    leaves = {
        f"optimizer_{k}": np.asarray(jax.random.key_data(leaf) if _is_key(leaf) else leaf)
        for k, leaf in enumerate(jax.tree.leaves(state.optimizer))
    }
    return state.params._asdict() | leaves
