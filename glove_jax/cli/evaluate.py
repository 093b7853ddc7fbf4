"""`evaluate`."""

from argparse import Action, Namespace
from dataclasses import fields
from typing import Any

from glove_jax._support import datasets
from glove_jax.cli.parser import Commands, Parser, add_command, show
from glove_jax.cli.vector_options import VECTORS_HELP, add_method, add_reading, reading


class _AddBenchmark(Action):
    def __call__(self, parser: Any, namespace: Namespace, values: Any, option_string: Any = None) -> None:
        setattr(namespace, self.dest, [*getattr(namespace, self.dest), values])
        namespace.latest_benchmark = self.dest


class _PickColumns(Action):
    """Replace the benchmark that was named last by the set that these columns of it hold."""

    def __call__(self, parser: Any, namespace: Namespace, values: Any, option_string: Any = None) -> None:
        from glove_jax.evaluation.benchmarks import AnalogySet, SimilaritySet
        from glove_jax.evaluation.ner.conll import EntitySet

        if not (kind := vars(namespace).pop("latest_benchmark", None)):
            parser.error("put --columns after the benchmark that it is for, once for each")
        reader = {"analogies": AnalogySet, "similarity": SimilaritySet, "ner": EntitySet}[kind]
        sets = getattr(namespace, kind)
        sets[-1] = reader.load(sets[-1], columns=values)


def add_benchmarks(parser: Parser, *more: datasets.Kind) -> None:
    """Add --analogies, --similarity and any more kinds, each of which gathers a list, and --columns."""
    kinds: list[datasets.Kind] = ["analogies", "similarity", *more]
    for kind in kinds:
        about = f"a file, or one of {', '.join(datasets.names(kind))}; may be repeated"
        parser.add_argument(f"--{kind}", action=_AddBenchmark, default=[], metavar="SET", help=about)
    parser.add_argument(
        "--columns",
        action=_PickColumns,
        metavar="N,...",
        help="of the SET just before: its words, then any score or tag, by numbers from 1 or by names",
    )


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
    parser.add_argument(
        "--no-subwords",
        dest="subwords",
        action="store_false",
        help="treat unseen words as missing, even for a run that was trained with --subwords",
    )
    add_method(parser)
    add_reading(parser)


def evaluate(args: Namespace) -> None:
    """Score vectors on analogies, similarity and named entities; several give one comparison table."""
    from glove_jax.evaluation.evaluate import compare
    from glove_jax.evaluation.policy import Policy
    from glove_jax.runs.loading import load

    policy = {field.name: getattr(args, field.name) for field in fields(Policy)}
    named = ((source, load(source, **reading(args))) for source in args.vectors)
    comparison = compare(named, args.analogies, args.similarity, ner=args.ner, **policy)
    result = comparison if len(args.vectors) > 1 else comparison.scores[args.vectors[0]]
    show(args, result, result.to_json())
