"""`diff` and `align`."""

import argparse
from argparse import Namespace
from typing import Any

from glove_jax.cli.parser import Commands, add_command, show
from glove_jax.cli.vector_options import VECTORS_HELP, add_reading, reading

COUNT: dict[str, Any] = {"type": int, "metavar": "N", "default": argparse.SUPPRESS}


def register(commands: Commands) -> None:
    parser = add_command(commands, "diff", diff)
    parser.add_argument("vectors", nargs=2, metavar="VECTORS", help=VECTORS_HELP)
    parser.add_argument("--neighbours", **COUNT, help="to compare for each word (default: 10)")
    parser.add_argument(
        "--frequent",
        **COUNT,
        help="the most frequent shared words, which are aligned, searched and listed (default: 10000)",
    )
    listed = parser.add_mutually_exclusive_group()
    listed.add_argument("--top", **COUNT, help="list the N that moved most (default: 20)")
    listed.add_argument("--words", nargs="+", metavar="WORD", help="list these instead")
    add_reading(parser)

    parser = add_command(commands, "align", align)
    parser.add_argument("source", metavar="VECTORS", help=VECTORS_HELP)
    parser.add_argument("vectors", metavar="REFERENCE", help="the vectors to face")
    parser.add_argument("--out", required=True, metavar="FILE", help="for the rotated vectors")
    parser.add_argument("--format", default="glove", metavar="F", help="as for export (default: glove)")
    parser.add_argument("--force", action="store_true", help="replace FILE if it exists")
    parser.add_argument("--frequent", **COUNT, help="the most frequent shared words to fit (default: 10000)")
    add_reading(parser)


def diff(args: Namespace) -> None:
    """Compare two sets of vectors by their neighbours, and list the words that moved most."""
    from glove_jax.evaluation.difference import diff
    from glove_jax.runs.loading import load

    first, second = (load(source, **reading(args)) for source in args.vectors)
    found = diff(first, second, **_given(args, "neighbours", "frequent", "top", "words"))
    show(args, found, found.to_json())


def align(args: Namespace) -> None:
    """Rotate VECTORS to face REFERENCE, by orthogonal Procrustes."""
    from glove_jax.evaluation.alignment import align
    from glove_jax.runs.exporting import export
    from glove_jax.runs.loading import load

    vectors, reference = (load(source, **reading(args)) for source in (args.source, args.vectors))
    aligned = align(vectors, reference, **_given(args, "frequent"))
    paths = list(map(str, export(aligned, args.format, args.out, force=args.force)))
    show(args, "\n".join(paths), {"format": args.format, "files": paths})


def _given(args: Namespace, *names: str) -> dict[str, Any]:
    return {name: getattr(args, name) for name in names if name in args}
