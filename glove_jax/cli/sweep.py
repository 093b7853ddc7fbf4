"""`sweep` and `results`."""

from argparse import Namespace

from glove_jax.cli.flags import add_flags, given
from glove_jax.cli.parser import Commands, add_command, show
from glove_jax.cli.train import add_training, training
from glove_jax.sweeps.settings import SweepSettings
from glove_jax.training.settings import Launch


def register(commands: Commands) -> None:
    parser = add_command(commands, "sweep", sweep)
    parser.add_argument("--out", required=True, metavar="DIR", help="gets the runs, results.csv and plots")
    add_training(parser, as_lists=True)
    add_flags(parser, "sweeping", SweepSettings)
    add_flags(parser, "on several hosts", Launch)

    parser = add_command(commands, "results", results)
    parser.add_argument("source", metavar="DIR", help="a sweep's folder, which may still be filling")


def sweep(args: Namespace) -> None:
    """Train at every point of a grid of comma-separated values."""
    from glove_jax.sweeps.sweep import sweep

    result = sweep(args.input, **training(args), **given(args, SweepSettings, Launch))
    show(args, result, result.rows)


def results(args: Namespace) -> None:
    """Show every run of a sweep's folder, and bring its results.csv and plots up to date."""
    from glove_jax.sweeps.report import refreshed

    result = refreshed(args.source)
    show(args, result, result.rows)
