"""`vocab`, `count`, `merge` and `ratios`."""

from argparse import Namespace

from glove_jax._support.budget import Resources
from glove_jax.cli.flags import CORPUS_HELP, add_flags, given
from glove_jax.cli.parser import Commands, add_command, show
from glove_jax.corpus.settings import CorpusSettings
from glove_jax.counts.settings import CountSettings


def register(commands: Commands) -> None:
    parser = add_command(commands, "vocab", vocab)
    parser.add_argument("corpus", nargs="+", metavar="CORPUS", help=CORPUS_HELP)
    parser.add_argument("--out", required=True, metavar="FILE", help="gets a word and its count on each line")
    parser.add_argument("--force", action="store_true", help="replace FILE if it exists")
    add_flags(parser, "reading", CorpusSettings)

    parser = add_command(commands, "count", count)
    parser.add_argument("corpus", nargs="+", metavar="CORPUS", help=CORPUS_HELP)
    parser.add_argument("--out", required=True, metavar="COUNTS", help="a new folder")
    add_flags(parser, "counting", CountSettings)

    parser = add_command(commands, "merge", merge)
    parser.add_argument("counts", nargs="+", metavar="COUNTS", help="folders counted with one --vocab")
    parser.add_argument("--out", required=True, metavar="COUNTS", help="a new folder")
    add_flags(parser, "running", Resources)

    parser = add_command(commands, "ratios", ratios)
    parser.add_argument("counts", metavar="COUNTS", help="a counts folder, or a run trained from text")
    parser.add_argument("a", metavar="A")
    parser.add_argument("b", metavar="B")
    parser.add_argument("probes", nargs="*", default=[], metavar="PROBE", help="(default: the most telling)")
    parser.add_argument(
        "--top", type=int, default=10, metavar="N", help="telling probes for each (default: 10)"
    )


def vocab(args: Namespace) -> None:
    """Count word frequencies alone."""
    from glove_jax.corpus import tokens

    vocabulary = tokens.vocab(args.corpus, out=args.out, force=args.force, **given(args, CorpusSettings))
    sizes = {"words": len(vocabulary), "tokens": int(vocabulary.frequencies.sum())}
    show(args, vocabulary, {"path": args.out} | sizes)


def count(args: Namespace) -> None:
    """Count co-occurrences into a folder."""
    from glove_jax.counts import counting

    counts = counting.count(args.corpus, out=args.out, **given(args, CountSettings))
    show(args, counts, {"path": args.out} | counts.summary())


def merge(args: Namespace) -> None:
    """Sum counts that were made with the same vocabulary and settings."""
    from glove_jax.counts import merging

    counts = merging.merge(args.counts, out=args.out, **given(args, Resources))
    show(args, counts, {"path": args.out} | counts.summary())


def ratios(args: Namespace) -> None:
    """Show P(k | A), P(k | B) and their ratio for probe words k."""
    from glove_jax.counts.matrix import Counts

    result = Counts.load(args.counts).ratios(args.a, args.b, args.probes or None, args.top)
    show(args, result, result.to_json())
