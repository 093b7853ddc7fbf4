"""Letting an epoch finish before Ctrl-C or SIGTERM takes effect."""

import signal
import threading
import time
from collections.abc import Generator
from contextlib import contextmanager

from glove_jax._support.errors import Interrupted

ECHO_SECONDS = 0.5  # `timeout` and schedulers may signal both a process and its group


@contextmanager
def deferred_signals(enabled: bool, received: list[int] | None = None) -> Generator[list[int]]:
    """Give a list that gains the number of a first signal. A second one interrupts at once."""
    received = [] if received is None else received
    first = 0.0

    def note(number: int, frame: object) -> None:
        nonlocal first
        if not received:
            received.append(number)
            first = time.monotonic()
        elif time.monotonic() - first > ECHO_SECONDS:
            raise Interrupted("stopped; run the same command to resume from the last checkpoint", number)

    can_listen = enabled and threading.current_thread() is threading.main_thread()
    previous = {n: signal.signal(n, note) for n in (signal.SIGINT, signal.SIGTERM) if can_listen}
    try:
        yield received
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
