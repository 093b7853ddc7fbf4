"""The options of every command that reads vectors."""

import argparse
from typing import TYPE_CHECKING, Any

from glove_jax.cli.parser import Parser

if TYPE_CHECKING:
    from glove_jax.vectors.vectors import Vectors

VECTORS_HELP = "a run folder, a vectors file, or a name such as glove.6B.50d"


def add_reading(parser: Parser) -> None:
    group = parser.add_argument_group("reading vectors")
    group.add_argument("--limit", type=int, metavar="N", help="read only the first N words")
    group.add_argument(
        "--header",
        action=argparse.BooleanOptionalAction,
        help='whether a text file starts with "V d" (default: if it starts with two integers)',
    )
    group.add_argument(
        "--vocab", metavar="FILE", help="the words of Stanford's vectors.bin (default: vocab.txt beside it)"
    )
    group.add_argument(
        "--model",
        type=int,
        choices=range(4),
        default=2,
        help="of a run or a vectors.bin: 0 is w, b, w~, b~; 1 is w; 2 is w + w~ (default); 3 is w, w~",
    )


def reading(args: argparse.Namespace) -> dict[str, Any]:
    """The keywords for `load` and `export`."""
    return {name: getattr(args, name) for name in ("limit", "header", "vocab", "model")}


def read_vectors(args: argparse.Namespace) -> "Vectors":
    from glove_jax.runs.loading import load

    return load(args.vectors, **reading(args))


def add_method(parser: Parser) -> None:
    parser.add_argument(
        "--method", choices=("add", "mul"), default="add", help="3CosAdd (default) or 3CosMul"
    )
