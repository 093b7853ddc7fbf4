"""The command line: parsing, dispatch, and errors as one line.

Each command module has `register(commands)`, and imports the library only once a command runs.
"""

import _thread
import io
import os
import signal
import sys
import threading
import traceback
from argparse import Namespace
from collections.abc import Generator, Sequence
from contextlib import contextmanager
from types import FrameType
from typing import Any

from glove_jax._support.buckets import as_path
from glove_jax._support.errors import BucketError, GloveError, Interrupted
from glove_jax.cli import baseline, count, demo, diff, evaluate, export, plot, query, sweep, train
from glove_jax.cli.parser import Parser
from glove_jax.version import __version__

COMMAND_MODULES = (demo, count, train, sweep, baseline, evaluate, diff, query, plot, export)
# The arguments that name files. Others may look like URLs: a Dask scheduler's address, or a word.
INPUTS = ("corpus", "input", "counts", "source", "vectors", "runs", "vocab", "init_from")
PATHS = (*INPUTS, "analogies", "similarity", "ner", "out")


def _parser() -> Parser:
    parser = Parser(prog="glove-jax", description="Count, train, query and evaluate GloVe word vectors.")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for module in COMMAND_MODULES:
        module.register(commands)
    return parser


@contextmanager
def _stopping_at_signals() -> Generator[None]:
    """Turn Ctrl-C and SIGTERM into Interrupted, wherever they land."""

    def soon_again(number: int) -> None:
        threading.Timer(0.02, _thread.interrupt_main, [number]).start()

    def stop(number: int, frame: FrameType | None) -> None:
        callers = (caller.f_code.co_filename for caller, _ in traceback.walk_stack(frame))
        if not any(name.startswith("<frozen importlib") for name in callers):
            stopped.append(number)
            raise Interrupted("stopped; run the same command to continue", number)
        soon_again(number)  # an extension that is interrupted as it loads prints tracebacks of its own

    def retry(swallowed: Any) -> None:  # Python drops what is raised in a garbage collector's callback
        if isinstance(swallowed.exc_value, Interrupted):
            soon_again(swallowed.exc_value.signal)
        elif not stopped:  # afterwards, objects that were left half made complain as they go
            hook(swallowed)

    stopped: list[int] = []
    handlers = {number: signal.signal(number, stop) for number in (signal.SIGINT, signal.SIGTERM)}
    hook, sys.unraisablehook = sys.unraisablehook, retry
    try:
        yield
    finally:
        sys.unraisablehook = retry if stopped else hook
        for number, handler in handlers.items():
            signal.signal(number, handler)


def _check_paths(args: Namespace) -> None:
    """Refuse a URL that cannot work at once, where the library would only when it came to that path."""
    for value in (getattr(args, name, None) for name in PATHS):
        for path in value if isinstance(value, list) else [value]:
            if isinstance(path, str):
                as_path(path)


def _fail(message: object, status: int) -> int:
    print("glove-jax:", " ".join(str(message).splitlines()), file=sys.stderr)
    return status


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command, and return its exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a word that the locale lacks is no error
    try:
        with _stopping_at_signals():
            args = _parser().parse_args(argv)
            _check_paths(args)
            args.run(args)
            sys.stdout.flush()
    except Interrupted as stop:
        return _fail(stop, 128 + stop.signal)
    except BrokenPipeError:  # as after `| head`; Python would report it again when it flushes at exit
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except (GloveError, BucketError, OSError) as error:
        return _fail(f"error: {error}", 1)
    except MemoryError as error:
        return _fail(f"error: out of memory. {error}", 1)
    return 0
