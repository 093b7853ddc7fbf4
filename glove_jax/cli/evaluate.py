"""`evaluate`."""

from argparse import Namespace

from glove_jax._support import datasets
from glove_jax.cli.parser import Commands, Parser, add_command, show
from glove_jax.cli.vector_options import VECTORS_HELP, add_method, add_reading, reading


def add_benchmarks(parser: Parser, *more: datasets.Kind) -> None:
    """Add --analogies, --similarity and any more kinds, each of which gathers a list."""
    kinds: list[datasets.Kind] = ["analogies", "similarity", *more]
    for kind in kinds:
        about = f"a file, or one of {', '.join(datasets.names(kind))}; may be repeated"
        parser.add_argument(f"--{kind}", action="append", default=[], metavar="SET", help=about)


def register(commands: Commands) -> None:
    parser = add_command(commands, "evaluate", evaluate)
    parser.add_argument("vectors", nargs="+", metavar="VECTORS", help=VECTORS_HELP)
    add_benchmarks(parser, "ner")
    parser.add_argument(
        "--case", choices=("fold", "keep"), default="fold", help="match any letter case (default), or exactly"
    )
    parser.add_argument(
        "--missing",
        choices=("skip", "fail"),
        default="skip",
        help="leave out items with an unknown word (default), or count a wrong answer and a cosine of 0",
    )
    parser.add_argument(
        "--normalize-columns",
        action="store_true",
        help="first scale each dimension to length 1, as the paper does for similarity",
    )
    add_method(parser)
    add_reading(parser)


def evaluate(args: Namespace) -> None:
    """Score vectors on analogies, similarity and named entities; several give one comparison table."""
    from glove_jax.evaluation.evaluate import compare
    from glove_jax.runs.loading import load

    policy = {name: getattr(args, name) for name in ("case", "missing", "normalize_columns", "method")}
    named = ((source, load(source, **reading(args))) for source in args.vectors)
    comparison = compare(named, args.analogies, args.similarity, ner=args.ner, **policy)
    result = comparison if len(args.vectors) > 1 else comparison.scores[args.vectors[0]]
    show(args, result, result.to_json())
