"""Progress on standard error: a bar on a terminal, a few plain lines anywhere else.

Set the "glove_jax" logger's level to WARNING to silence both.
"""

import functools
import logging
import sys
import threading
import time
from collections.abc import Callable, Generator
from contextlib import contextmanager
from typing import Any

SECONDS_BETWEEN_LINES = 10


@functools.cache
def _tqdm() -> Any:
    """With a plain lock. Its own is a semaphore, for which Python 3.14 and later start a watching process."""
    from tqdm import tqdm

    class Bar(tqdm):
        pass

    Bar.set_lock(threading.RLock())
    return Bar


class _Stderr(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        _tqdm().write(self.format(record), file=sys.stderr)  # above any bar


log = logging.getLogger("glove_jax")
log.addHandler(_Stderr())
log.propagate = False
if log.level == logging.NOTSET:
    log.setLevel(logging.INFO)


@contextmanager
def progress(
    label: str, unit: str, total: int | None = None, done: int = 0
) -> Generator[Callable[..., None]]:
    """Give a function `advance(amount, note="")` that reports work done, with its rate."""
    tqdm = _tqdm()
    drawn = sys.stderr.isatty() and log.isEnabledFor(logging.INFO)
    scaled = total is None or total > 9999
    start = last_line = time.monotonic()
    bar = tqdm(
        desc=label, total=total, initial=done, unit=unit, unit_scale=scaled, leave=False, disable=not drawn
    )
    count = done

    def advance(amount: int, note: str = "") -> None:
        nonlocal count, last_line
        count += amount
        bar.set_postfix_str(note, refresh=False)
        bar.update(amount)
        if not drawn and (now := time.monotonic()) - last_line >= SECONDS_BETWEEN_LINES:
            last_line = now
            log.info(
                tqdm.format_meter(
                    count,
                    total or 0,
                    now - start,
                    0,
                    label,
                    unit=unit,
                    unit_scale=scaled,
                    postfix=note,
                    initial=done,
                )
            )

    with bar:
        yield advance
