"""`train`."""

import atexit
import os
from argparse import Namespace
from collections.abc import Collection
from typing import Any

from glove_jax._support.budget import Resources
from glove_jax._support.errors import PeerLost
from glove_jax.cli.evaluate import add_benchmarks
from glove_jax.cli.flags import INPUT_HELP, add_flags, given
from glove_jax.cli.parser import Commands, Parser, add_command, show
from glove_jax.cli.vector_options import VECTORS_HELP
from glove_jax.counts.settings import CountSettings
from glove_jax.training.settings import Execution, Launch, TrainSettings


def add_training(parser: Parser, lists: Collection[str] = ()) -> None:
    parser.add_argument("input", nargs="+", metavar="INPUT", help=INPUT_HELP)
    section = add_flags(parser, "training", TrainSettings, lists)
    section.add_argument("--init-from", metavar="VECTORS", help=f"start from {VECTORS_HELP}")
    add_flags(parser, "counting, if INPUT is a corpus", CountSettings, lists, apart_from=Resources)
    add_flags(parser, "resources", Resources)
    add_flags(parser, "running", Execution)
    add_benchmarks(parser)


def training(args: Namespace) -> dict[str, Any]:
    """The keywords for `train` and `sweep`."""
    others = {name: getattr(args, name) for name in ("out", "init_from", "analogies", "similarity")}
    return given(args, TrainSettings, CountSettings, Execution) | others


def show_run(args: Namespace, run: Any) -> None:
    scores = run.scores.to_json() if run.scores else None
    show(args, f"{run}\n\n{run.scores}" if scores else run, run.summary() | {"scores": scores})


def register(commands: Commands) -> None:
    parser = add_command(commands, "train", train)
    parser.add_argument("--out", required=True, metavar="RUN", help="a folder; the same command resumes it")
    add_training(parser)
    add_flags(parser, "on several hosts", Launch)


def train(args: Namespace) -> None:
    """Train word vectors from a corpus or from counts."""
    from glove_jax.training.train import train

    try:
        show_run(args, train(args.input, **training(args), **given(args, Launch)))
    except PeerLost:
        if "coordinator" in args:
            atexit.register(os._exit, 1)  # before JAX's own exit, which would wait for the lost process
        raise
