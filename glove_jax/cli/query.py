"""`nearest`, `analogy` and `similarity`."""

from argparse import Namespace
from typing import TYPE_CHECKING

from glove_jax.cli.parser import Commands, add_command, show
from glove_jax.cli.vector_options import VECTORS_HELP, add_method, add_reading, read_vectors

if TYPE_CHECKING:
    from glove_jax.vectors.vectors import Neighbours


def register(commands: Commands) -> None:
    for run, words in (nearest, ["word"]), (analogy, ["a", "b", "c"]), (similarity, ["a", "b"]):
        parser = add_command(commands, run.__name__, run)
        parser.add_argument("vectors", metavar="VECTORS", help=VECTORS_HELP)
        for word in words:
            parser.add_argument(word, metavar=word.upper())
        if run is not similarity:
            parser.add_argument("--top", type=int, default=10, metavar="N", help="answers (default: 10)")
        if run is analogy:
            add_method(parser)
        add_reading(parser)


def nearest(args: Namespace) -> None:
    """List the words with the highest cosine to WORD."""
    _show_neighbours(args, read_vectors(args).nearest(args.word, args.top))


def analogy(args: Namespace) -> None:
    """Complete "A is to B as C is to ?", as in: man king woman."""
    _show_neighbours(args, read_vectors(args).analogy(args.a, args.b, args.c, args.top, args.method))


def similarity(args: Namespace) -> None:
    """Give the cosine between two words."""
    cosine = read_vectors(args).similarity(args.a, args.b)
    show(args, f"{cosine:.4f}", {"cosine": cosine})


def _show_neighbours(args: Namespace, neighbours: "Neighbours") -> None:
    show(args, neighbours, [neighbour._asdict() for neighbour in neighbours])
