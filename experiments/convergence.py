"""Our recipes against Stanford's C tool, by benchmark scores alone.

    python -m experiments.convergence wiki17m.txt STANFORD_BIN --work runs/convergence

The C tool's vectors stay in --work, since they take most of the time. Nothing is timed, so the machine may be
busy. docs/recipes.md has the results.
"""

import argparse
import statistics
from itertools import product
from pathlib import Path
from typing import Any

import glove_jax
from experiments.harness import Stanford, write_tokens
from experiments.speed import SIMILARITY
from glove_jax._support.tables import Table
from glove_jax.evaluation.evaluate import read_benchmarks

RECIPES: dict[str, dict[str, Any]] = {
    "default": {},
    "no-decay": {"weight_decay": 0},
    "paper": {"init": "random"},
}
HEADER = ("", "x_max", "alpha", "analogies", "similarity", "W: analogies", "W: similarity")


def scores(source: Any, benchmarks: Any) -> list[float]:
    """Analogy accuracy and mean similarity, of W + W~ and then of W."""
    found = []
    for model in 2, 1:
        summary = glove_jax.evaluate(glove_jax.load(source, model=model), *benchmarks).summary()
        accuracy, *correlations = (100 * (score or 0) for score in summary.values())
        found += [accuracy, statistics.fmean(correlations)]
    return found


def spread(values: tuple[float, ...]) -> str:
    mean = f"{statistics.fmean(values):.1f}"
    return f"{mean} ± {statistics.stdev(values):.1f}" if len(values) > 1 else mean


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("stanford", type=Path, help="the folder with Stanford's binaries")
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--recipes", nargs="*", choices=RECIPES, default=["default"])
    parser.add_argument("--x-max", type=float, nargs="+", default=[10])
    parser.add_argument("--alpha", type=float, nargs="+", default=[0.75])
    parser.add_argument("--analogies", default="google")
    parser.add_argument("--similarity", nargs="+", default=SIMILARITY)
    for flag, default in {"--window": 10, "--dim": 100, "--epochs": 50, "--seeds": 3, "--c-seeds": 1}.items():
        parser.add_argument(flag, type=int, default=default)
    args = parser.parse_args()
    benchmarks = read_benchmarks(args.analogies, args.similarity)
    work = args.work / f"{args.corpus.name.partition('.')[0]}-window-{args.window}"
    work.mkdir(parents=True, exist_ok=True)
    if not (work / "tokens.txt").exists():
        write_tokens(args.corpus, work / "tokens.partial")
        (work / "tokens.partial").replace(work / "tokens.txt")
    counts = glove_jax.count(work / "tokens.txt", tokenize="whitespace", window=args.window)

    def trained(trainer: str, x_max: float, alpha: float, seed: int) -> Any:
        if trainer == "C tool":  # whose seed 0 is the clock
            return Stanford(args.stanford, work).kept(
                args.window, args.dim, args.epochs, x_max, alpha, seed + 1
            )
        size = {"dim": args.dim, "epochs": args.epochs}
        return glove_jax.train(counts, x_max=x_max, alpha=alpha, seed=seed, **size, **RECIPES[trainer])

    rows = []
    seeds = {"C tool": args.c_seeds} | dict.fromkeys(args.recipes, args.seeds)
    for trainer, x_max, alpha in product(filter(seeds.get, seeds), args.x_max, args.alpha):
        by_seed = [scores(trained(trainer, x_max, alpha, seed), benchmarks) for seed in range(seeds[trainer])]
        rows.append((trainer, f"{x_max:g}", f"{alpha:g}", *map(spread, zip(*by_seed, strict=True))))
    print(
        Table(HEADER, rows, f"{args.corpus.name}, window {args.window}, d {args.dim}, {args.epochs} epochs")
    )


if __name__ == "__main__":
    main()
