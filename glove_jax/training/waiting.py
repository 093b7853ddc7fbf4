"""Transfers that take each process its own time, while a collective would wait only so long."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import TypeVar

from glove_jax._support.errors import GloveError
from glove_jax.training.processes import agreed_max

Result = TypeVar("Result")


def together(work: Callable[[], Result]) -> Result:
    """Return once every process has done its `work`, which has no collectives. One's error stops them all."""
    with ThreadPoolExecutor(1) as pool:
        own, is_busy, has_failed = pool.submit(work), True, False
        while is_busy:
            is_done = bool(wait([own], timeout=1).done)
            is_busy, has_failed = agreed_max(not is_done, is_done and own.exception() is not None)
    result = own.result()
    if has_failed:
        raise GloveError("another process failed to use the bucket, and says why: launch them all again")
    return result
