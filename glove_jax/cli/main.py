"""The `glove-jax` entry point: parsing, dispatch, and errors as one line.

Each command module has `register(commands)`, and imports the library only once a command runs.
"""

import io
import os
import signal
import sys
from collections.abc import Sequence

from glove_jax.cli import baseline, count, demo, evaluate, export, plot, query, sweep, train
from glove_jax.cli.parser import Parser
from glove_jax.errors import GloveError, Interrupted
from glove_jax.version import __version__

COMMAND_MODULES = (demo, count, train, sweep, baseline, evaluate, query, plot, export)


def _parser() -> Parser:
    parser = Parser(prog="glove-jax", description="Count, train, query and evaluate GloVe word vectors.")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for module in COMMAND_MODULES:
        module.register(commands)
    return parser


def _terminate(number: int, frame: object) -> None:
    raise Interrupted("stopped; run the same command to continue", number)


def _fail(message: object, status: int) -> int:
    print("glove-jax:", " ".join(str(message).splitlines()), file=sys.stderr)
    return status


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command, and return its exit status."""
    args = _parser().parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a word that the locale lacks is no error
    previous = {number: signal.signal(number, _terminate) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        args.run(args)
        sys.stdout.flush()
    except Interrupted as stop:
        return _fail(stop, 128 + stop.signal)
    except BrokenPipeError:  # as after `| head`; Python would report it again when it flushes at exit
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except (GloveError, OSError) as error:
        return _fail(f"error: {error}", 1)
    except MemoryError as error:
        return _fail(f"error: out of memory. {error}", 1)
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
    return 0
