"""`plot`, with a command under it for each kind of figure."""

from argparse import Namespace
from typing import TYPE_CHECKING

from glove_jax._support.errors import GloveError
from glove_jax.cli.parser import Commands, add_command, show
from glove_jax.cli.vector_options import VECTORS_HELP, add_reading, read_vectors

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def register(commands: Commands) -> None:
    about = "Draw words, pair offsets, loss or learning curves, or the weighting function."
    kinds = commands.add_parser("plot", help=about, description=about).add_subparsers(
        title="figures", metavar="FIGURE", required=True
    )
    parsers = {
        run: add_command(kinds, run.__name__, run) for run in (words, pairs, loss, learning, weighting)
    }
    for run in words, pairs:
        parsers[run].add_argument("vectors", metavar="VECTORS", help=VECTORS_HELP)
        add_reading(parsers[run])
    parsers[words].add_argument("words", nargs="*", metavar="WORD", help="default: the 50 most frequent")
    parsers[words].add_argument(
        "--neighbours", type=int, default=0, metavar="N", help="add each word's N nearest, in its colour"
    )
    parsers[pairs].add_argument("words", nargs="+", metavar="A B", help="words, taken two at a time")
    for run in loss, learning:
        parsers[run].add_argument("runs", nargs="+", metavar="RUN", help="a run folder, finished or not")
    parsers[learning].add_argument("--benchmark", metavar="NAME", help="default: the first that was scored")
    parsers[weighting].add_argument("--x-max", type=float, nargs="+", default=[100], help="default: 100")
    parsers[weighting].add_argument("--alpha", type=float, nargs="+", default=[0.75], help="default: 0.75")
    for parser in parsers.values():
        parser.add_argument("--out", required=True, metavar="FILE", help="a .png, .svg or .pdf")
        parser.add_argument("--force", action="store_true", help="replace FILE if it exists")


def words(args: Namespace) -> None:
    """Draw words on their first two principal components."""
    from glove_jax import plots

    _save(args, plots.words(read_vectors(args), args.words or None, neighbours=args.neighbours))


def pairs(args: Namespace) -> None:
    """Draw an arrow for each pair of words, as in: man woman king queen."""
    from glove_jax import plots

    if len(args.words) % 2:
        raise GloveError(f"words are taken two at a time, and {args.words[-1]!r} has no partner")
    _save(args, plots.pairs(read_vectors(args), zip(args.words[::2], args.words[1::2], strict=True)))


def loss(args: Namespace) -> None:
    """Draw the loss of each run, by epoch."""
    from glove_jax import plots

    _save(args, plots.loss(args.runs))


def learning(args: Namespace) -> None:
    """Draw a benchmark's score against epochs and time, for runs trained with --eval-every."""
    from glove_jax import plots

    _save(args, plots.learning(args.runs, args.benchmark))


def weighting(args: Namespace) -> None:
    """Draw the weighting function f, for each x_max and alpha."""
    from glove_jax import plots

    _save(args, plots.weighting(args.x_max, args.alpha))


def _save(args: Namespace, figure: "Figure") -> None:
    from glove_jax import plots

    plots.save(figure, args.out, force=args.force)
    show(args, args.out, {"files": [args.out]})
