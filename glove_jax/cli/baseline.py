"""`baseline`."""

from argparse import Namespace

from glove_jax.baselines.settings import (
    BY_GENSIM,
    FACTORIZATIONS,
    BaselineSettings,
    FactorSettings,
    Word2VecSettings,
)
from glove_jax.cli.evaluate import add_benchmarks
from glove_jax.cli.flags import INPUT_HELP, add_flags, given
from glove_jax.cli.parser import Commands, add_command
from glove_jax.cli.train import show_run
from glove_jax.counts.settings import CountSettings


def register(commands: Commands) -> None:
    parser = add_command(commands, "baseline", baseline)
    parser.add_argument("method", metavar="METHOD", help=", ".join(FACTORIZATIONS + BY_GENSIM))
    parser.add_argument("input", nargs="+", metavar="INPUT", help=INPUT_HELP)
    parser.add_argument("--out", required=True, metavar="RUN", help="a folder")
    add_flags(parser, "every method", BaselineSettings)
    add_flags(parser, ", ".join(FACTORIZATIONS), FactorSettings, apart_from=BaselineSettings)
    add_flags(parser, ", ".join(BY_GENSIM), Word2VecSettings, apart_from=BaselineSettings)
    add_flags(parser, "counting, if INPUT is a corpus", CountSettings)
    add_benchmarks(parser)


def baseline(args: Namespace) -> None:
    """Make vectors by SVD, Hellinger PCA, Skip-Gram, CBOW or fastText, for comparison."""
    from glove_jax.baselines.baseline import baseline

    options = given(args, FactorSettings, Word2VecSettings, CountSettings)
    benchmarks = {"analogies": args.analogies, "similarity": args.similarity}
    show_run(args, baseline(args.method, args.input, out=args.out, **benchmarks, **options))
