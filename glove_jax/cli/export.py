"""`export`."""

from argparse import BooleanOptionalAction, Namespace

from glove_jax.cli.parser import Commands, add_command, show
from glove_jax.cli.vector_options import VECTORS_HELP, add_reading, reading


def register(commands: Commands) -> None:
    parser = add_command(commands, "export", export)
    parser.add_argument("source", metavar="SOURCE", help=f"a counts folder, {VECTORS_HELP}")
    parser.add_argument(
        "--format",
        required=True,
        metavar="F",
        help="for vectors: glove, word2vec, word2vec-binary, stanford-bin, npz, and the folders projector "
        "and model2vec; for counts: stanford, npz",
    )
    parser.add_argument("--out", required=True, metavar="FILE", help="a suffix such as .gz compresses it")
    parser.add_argument("--force", action="store_true", help="replace FILE if it exists")
    parser.add_argument("--counts", action="store_true", help="take a run's counts, not its vectors")
    tokenizer = parser.add_argument_group("model2vec's tokeniser (default: the run's own, or else words)")
    tokenizer.add_argument("--tokenize", metavar="words|whitespace", help="as for count")
    tokenizer.add_argument("--keep-case", action=BooleanOptionalAction, help="as for count")
    add_reading(parser)


def export(args: Namespace) -> None:
    """Write vectors or counts in another tool's format."""
    from glove_jax.runs import exporting

    options = {name: getattr(args, name) for name in ("force", "counts", "tokenize", "keep_case")}
    paths = exporting.export(args.source, args.format, args.out, **options, **reading(args))
    show(args, "\n".join(map(str, paths)), {"format": args.format, "files": list(map(str, paths))})
