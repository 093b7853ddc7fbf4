"""`demo`."""

from argparse import Namespace

from glove_jax.cli.parser import Commands, add_command, show


def register(commands: Commands) -> None:
    parser = add_command(commands, "demo", demo)
    parser.add_argument("--out", default="runs/demo", metavar="RUN", help="(default: %(default)s)")


def demo(args: Namespace) -> None:
    """Train on English text that is already installed, show neighbours and analogies, and save a plot."""
    from glove_jax.demo import demo

    result = demo(args.out)
    found = {"neighbours": result.neighbours, "analogies": result.analogies, "plot": str(result.plot)}
    show(args, str(result), {"path": args.out} | found)
