"""`sweep`."""

from argparse import Namespace

from glove_jax.cli.parser import Commands, add_command, show
from glove_jax.cli.train import add_training, training


def register(commands: Commands) -> None:
    parser = add_command(commands, "sweep", sweep)
    parser.add_argument("--out", required=True, metavar="DIR", help="gets the runs, results.csv and plots")
    add_training(parser, as_lists=True)


def sweep(args: Namespace) -> None:
    """Train at every point of a grid of comma-separated values."""
    from glove_jax.sweeps.sweep import sweep

    result = sweep(args.input, **training(args))
    show(args, result, result.rows)
