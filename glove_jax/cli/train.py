"""`train`."""

import atexit
import os
from argparse import Namespace
from typing import Any

from glove_jax._support.budget import Resources
from glove_jax._support.errors import PeerLost
from glove_jax._support.options import Rule
from glove_jax.cli.evaluate import add_benchmarks
from glove_jax.cli.flags import INPUT_HELP, add_flag, add_flags, given
from glove_jax.cli.parser import Commands, Parser, add_command, show
from glove_jax.cli.vector_options import VECTORS_HELP
from glove_jax.counts.settings import WINDOWING, CountSettings
from glove_jax.training.settings import Execution, Launch, TrainSettings


def add_training(parser: Parser, as_lists: bool = False) -> None:
    """In a sweep, whatever decides a result takes a list."""
    lists = [*WINDOWING, *TrainSettings.names()] if as_lists else []
    parser.add_argument("input", nargs="+", metavar="INPUT", help=INPUT_HELP)
    objectives = parser.add_argument_group("objectives")
    parser.add_later = lambda: _add_objectives(objectives, as_lists)
    section = add_flags(parser, "training", TrainSettings, lists)
    section.add_argument("--init-from", metavar="VECTORS", help=f"start from {VECTORS_HELP}")
    add_flags(parser, "counting, if INPUT is a corpus", CountSettings, lists, apart_from=Resources)
    add_flags(parser, "resources", Resources)
    add_flags(parser, "running", Execution)
    add_benchmarks(parser)


def _add_objectives(section: Any, as_lists: bool) -> None:
    """A flag for each field of the built-in objectives."""
    from glove_jax.model.objectives import OBJECTIVES, built_in_fields

    add_flag(
        section, "objective", Rule(str, "what to minimise", tuple(OBJECTIVES)), " (default: glove)", as_lists
    )
    for name, by_objective in built_in_fields().items():
        field = next(iter(by_objective.values()))
        defaults = ", ".join(f"{own.default} for {objective}" for objective, own in by_objective.items())
        rule = field.metadata.get("rule", Rule(type(field.default), ""))
        add_flag(section, name, rule, f" (default: {defaults})", as_lists)


def training(args: Namespace) -> dict[str, Any]:
    """The keywords for `train` and `sweep`."""
    from glove_jax.model.objectives import built_in_fields

    names = "out", "init_from", "analogies", "similarity", "objective", *built_in_fields()
    others = {name: getattr(args, name) for name in names if name in args}
    return given(args, TrainSettings, CountSettings, Execution) | others


def show_run(args: Namespace, run: Any) -> None:
    scores = run.scores.to_json() if run.scores else None
    show(args, f"{run}\n\n{run.scores}" if scores else run, run.summary() | {"scores": scores})


def register(commands: Commands) -> None:
    parser = add_command(commands, "train", train)
    parser.add_argument("--out", required=True, metavar="RUN", help="a folder; the same command resumes it")
    parser.add_argument("--tensorboard", action="store_true", help="log the curves and settings in RUN")
    add_training(parser)
    add_flags(parser, "on several hosts", Launch)


def train(args: Namespace) -> None:
    """Train word vectors from a corpus or from counts."""
    from glove_jax.training.train import train

    try:
        show_run(
            args, train(args.input, tensorboard=args.tensorboard, **training(args), **given(args, Launch))
        )
    except PeerLost:
        if "coordinator" in args:
            atexit.register(os._exit, 1)  # before JAX's own exit, which would wait for the lost process
        raise
