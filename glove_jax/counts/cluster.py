"""Counting on a Dask cluster."""

import logging
import time
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from glove_jax._support.errors import GloveError, PeerLost
from glove_jax._support.progress import log
from glove_jax._support.scratch import is_scratch
from glove_jax.version import __version__

SECONDS_TO_CONNECT = 10
SECONDS_BETWEEN_LOOKS = 0.1


class Cluster:
    def __init__(self, client: Any) -> None:
        self._client = client

    @property
    def threads(self) -> int:
        return max(1, sum(self._client.nthreads().values()))

    def check_sees(self, path: Path) -> None:
        """Workers read tokens and write counts there, with the same code as ours."""

        def look(path: str) -> tuple[bool, Any]:  # local, so that it travels without our package
            import importlib.util
            import os

            version = (
                importlib.util.find_spec("glove_jax") and importlib.import_module("glove_jax").__version__
            )
            return os.access(path, os.W_OK), version

        if not self._client.nthreads():
            log.info("waiting for a Dask worker to join")
            self._client.wait_for_workers(1)
        for worker, (sees, version) in self._client.run(look, str(path)).items():
            if version != __version__:
                raise GloveError(f"the Dask worker {worker} needs glove-jax {__version__}, and has {version}")
            if not sees:
                what = "$TMPDIR" if is_scratch(path) else "--out"
                raise GloveError(f"the Dask worker {worker} cannot write {path}: put {what} on a shared disk")

    def map(self, function: Callable[[Any], Any], items: list[Any]) -> Iterator[Any]:
        """Results as they finish. Dask gives a lost worker's items to another."""
        from distributed import KilledWorker
        from distributed.comm import CommClosedError

        try:
            yield from (future.result() for future in self._finishing(function, items))
        except (CancelledError, CommClosedError, KilledWorker) as error:
            cause = (
                "one chunk has killed several workers" if isinstance(error, KilledWorker) else "it is gone"
            )
            raise PeerLost(
                f"the Dask cluster failed, as {cause}: run the same command to continue"
            ) from error

    def _finishing(self, function: Callable[[Any], Any], items: list[Any]) -> Iterator[Any]:
        """Futures as they finish. With no workers left, wait aloud: a batch system may yet send more."""
        from distributed import as_completed

        futures = as_completed(self._client.map(function, items, pure=False), loop=self._client.loop)
        had_workers = True
        while not futures.is_empty():
            yield from futures.next_batch(block=False)
            time.sleep(SECONDS_BETWEEN_LOOKS)
            try:
                has_workers = bool(self._client.nthreads())
            except OSError as error:
                raise CancelledError from error
            if had_workers and not has_workers and not futures.is_empty():
                log.warning(
                    "warning: every Dask worker is gone; waiting for another to join. "
                    "If you stop, the same command continues from the finished chunks"
                )
            had_workers = has_workers


@contextmanager
def connected(address: str | None) -> Generator[Cluster | None]:
    if address is None:
        yield None
        return
    try:
        import distributed
    except ImportError:
        raise GloveError("--scheduler needs Dask: install glove-jax with its [dask] extra") from None

    with ExitStack() as stack:
        for logger in map(logging.getLogger, ("distributed", "distributed.client")):
            stack.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.CRITICAL)  # or it would add tracebacks to our one line
        try:
            client = distributed.Client(address, timeout=SECONDS_TO_CONNECT, set_as_default=False)
        except (OSError, ValueError) as error:
            cause = str(error) or "it did not answer in time"
            raise GloveError(f"cannot reach a Dask scheduler at {address}: {cause}") from error
        with client:
            yield Cluster(client)
