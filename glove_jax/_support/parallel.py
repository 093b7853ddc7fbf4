"""Using every core: threads for kernels that release the interpreter's lock, and JAX's CPU devices."""

import contextlib
import os
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from glove_jax._support.host import cores

Item = TypeVar("Item")
Result = TypeVar("Result")


def claim_cpu_devices(least: int = 0) -> None:
    """Give JAX a CPU device for each core. It works only before JAX starts, and a user's choice stands.

    Streaming calls back into Python on a CPU device, so one is kept behind JAX_PLATFORMS=cuda too.
    """
    import jax

    if (platforms := jax.config.values["jax_platforms"]) and "cpu" not in platforms.split(","):
        jax.config.update("jax_platforms", f"{platforms},cpu")
    flags = os.environ.get("XLA_FLAGS", "")
    if jax.config.values["jax_num_cpu_devices"] < 1 and "host_platform_device_count" not in flags:
        with contextlib.suppress(RuntimeError):
            jax.config.update("jax_num_cpu_devices", max(least, cores()))


@contextlib.contextmanager
def meanwhile(job: Callable[[], object]) -> Generator[None]:
    """Run `job` in a thread while the block runs, and then wait for it."""
    with ThreadPoolExecutor(1) as pool:
        done = pool.submit(job)
        yield
        done.result()


def in_threads(
    function: Callable[[Item], Result], items: Iterable[Item], workers: int | None = None, ahead: int = 2
) -> Generator[Result]:
    """`map`, in order. Unlike `Executor.map` it runs only `ahead` items a worker ahead, to bound memory."""
    workers = workers or cores()
    pending: deque[Future[Result]] = deque()
    pool = ThreadPoolExecutor(workers)
    try:
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > ahead * workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
