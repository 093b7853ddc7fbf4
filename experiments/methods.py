"""Every method on one corpus, in one table: its time from text to vectors, and its scores.

    python -m experiments.methods wiki17m.txt.xz --out runs/methods

That takes about 20 minutes on two cores, and needs the gensim extra. docs/methods.md has its results.
Each method runs as its own command with its defaults, so its time includes start-up and counting.
"""

import argparse
import statistics
from pathlib import Path

import glove_jax
from experiments.harness import GLOVE_JAX, compile_kernels, measure
from experiments.speed import SIMILARITY
from glove_jax._support.tables import Table
from glove_jax.baselines.settings import FACTORIZATIONS, WORD2VEC
from glove_jax.evaluation.evaluate import read_benchmarks
from glove_jax.model.objectives import OBJECTIVES


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--out", type=Path, required=True, help="a new folder")
    parser.add_argument("--dim", default="100")
    parser.add_argument("--methods", nargs="+", default=[*OBJECTIVES, *FACTORIZATIONS, *WORD2VEC])
    parser.add_argument("--analogies", default="google")
    parser.add_argument("--similarity", nargs="+", default=SIMILARITY)
    args = parser.parse_args()
    if args.out.exists():
        parser.error(f"{args.out} exists, and resumed runs would give false times")
    questions, pairs = read_benchmarks(args.analogies, args.similarity)

    args.out.mkdir(parents=True)
    compile_kernels()
    rows = []
    for method in args.methods:
        command = ["train", "--objective", method] if method in OBJECTIVES else ["baseline", method]
        command += [args.corpus.resolve(), "--dim", args.dim, "--out", method]
        seconds = measure(*GLOVE_JAX, *command, cwd=args.out).seconds
        scores = glove_jax.evaluate(args.out / method, questions, pairs).summary()
        accuracy, *correlations = (float("nan") if x is None else 100 * x for x in scores.values())
        figures = accuracy, *correlations, statistics.fmean(correlations)
        rows.append((method, f"{seconds:.0f}", *(f"{figure:.1f}" for figure in figures)))
    print(Table(("method", "seconds", *(b.name for b in (*questions, *pairs)), "mean similarity"), rows))


if __name__ == "__main__":
    main()
