"""Check, tune and time the trainer on whatever devices JAX finds. It needs no data and no network.

    python -m experiments.accelerator

It checks the gradient against NumPy's, tries batch sizes, and times an epoch of every objective, resident and
streamed, on generated Zipfian text. It prints Markdown for docs/speed.md, and the sizes for `batching_for` in
sharding/mesh.py. On a CPU, give smaller `--words`.
"""

import argparse
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

import jax
import numpy as np
from jax.sharding import Mesh

import glove_jax
from experiments.epoch import epoch_seconds
from experiments.scale import write_zipfian
from glove_jax import Counts, Objective, Params
from glove_jax._support.budget import Budget
from glove_jax.counts.subsampling import subsample
from glove_jax.model.objectives import OBJECTIVES, Glove, SkipGram
from glove_jax.sharding.cache import LayoutCache
from glove_jax.sharding.counts import ShardedCounts
from glove_jax.sharding.layout import Batching, minibatches_for
from glove_jax.sharding.mesh import available_devices, batching_for, mesh_of
from glove_jax.sharding.tiling import Tiling

TOKENS_A_WORD = 100
CHECKED_WORDS = 3000
HEADER = "| Words | Non-zero cells | Objective | An epoch, s | Streamed, s |\n|--:|--:|---|--:|--:|"
LARGEST_ERROR = 1e-4  # of the largest gradient


def generated_counts(words: int, work: Path) -> Counts:
    write_zipfian(work / "text", tokens=TOKENS_A_WORD * words, words=words)
    return glove_jax.count(work / "text", tokenize="whitespace", min_count=1)


def laid_out(
    counts: Counts, mesh: Mesh, batching: Batching, stream_from: Path | None = None
) -> ShardedCounts:
    tiling = Tiling(counts, minibatches_for(len(counts.words), counts.cells), batching, Budget())
    if stream_from is None:
        return ShardedCounts(mesh, counts.vocabulary, tiling.layout, *tiling.in_memory())
    (cache := LayoutCache(stream_from)).remove()
    cache.write(None, tiling, counts.vocabulary, shared=False)
    return ShardedCounts(mesh, counts.vocabulary, *cache.open(mesh, streamed=True))


def gradient_error(counts: Counts, sharded: ShardedCounts, dim: int) -> float:
    """The worst difference from equation 8's gradient in float64, as a share of the largest entry."""
    x, rng = counts.to_scipy().toarray(), np.random.default_rng(0)  # type: ignore[attr-defined]
    shapes = (len(x), dim), (len(x), dim), len(x), len(x)
    params = Params(*(rng.normal(0, dim**-0.5, shape).astype(np.float32) for shape in shapes))
    word, context, word_bias, context_bias = (array.astype(np.float64) for array in params)
    errors = word @ context.T + word_bias[:, None] + context_bias - np.log(np.where(x > 0, x, 1))
    slopes = np.minimum(x / 100, 1) ** 0.75 * errors
    expected = slopes @ context, slopes.T @ word, slopes.sum(1), slopes.sum(0)
    found = sharded.gradient(params, Glove())[1]
    return max(np.abs(a - b).max() / np.abs(b).max() for a, b in zip(found, expected, strict=True))


def tuned(counts: Counts, mesh: Mesh, dim: int, factors: Sequence[float]) -> Batching:
    """Each size in turn is tried at these multiples of its default, and keeps the quickest."""
    best = batching_for(mesh)
    objectives: dict[str, Objective] = {"tiles": Glove(), "segments": Glove(), "draws": SkipGram()}
    for name, objective in objectives.items():
        sizes = sorted({max(1, round(factor * getattr(best, name))) for factor in factors})
        tried = [best._replace(**{name: size}) for size in sizes]
        seconds = {b: epoch_seconds(laid_out(counts, mesh, b), dim, 2, objective) for b in tried}
        print(
            f"- {name}:",
            ", ".join(f"{getattr(b, name)} in {s:.3g} s" for b, s in seconds.items()),
            flush=True,
        )
        best = min(seconds, key=seconds.__getitem__)
    return best


def print_rows(counts: Counts, mesh: Mesh, batching: Batching, args: argparse.Namespace, work: Path) -> None:
    for name in args.objectives:
        objective = OBJECTIVES[name]()
        thinned = subsample(counts, objective.default_sample, Budget())
        resident, streamed = (
            epoch_seconds(laid_out(thinned, mesh, batching, folder), args.dim, 2, objective)
            for folder in (None, work)
        )
        sizes = f"{len(counts.words):,} | {counts.cells / 1e6:.1f}M"
        print(f"| {sizes} | `{name}` | {resident:.3g} | {streamed:.3g} |", flush=True)


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument(
        "--words", type=int, nargs="+", default=[68_000, 400_000], help="the first is tuned on"
    )
    parser.add_argument("--dim", type=int, default=300)
    parser.add_argument("--objectives", nargs="+", choices=OBJECTIVES, default=list(OBJECTIVES))
    parser.add_argument(
        "--factors", type=float, nargs="*", default=[0.25, 1, 4], help="none skips the tuning"
    )
    parser.add_argument("--devices", type=int)
    args = parser.parse_args(argv)
    mesh = mesh_of(available_devices(args.devices))
    print(f"{mesh.size} x {mesh.devices[0].device_kind}, JAX {jax.__version__}, d {args.dim}\n")

    with tempfile.TemporaryDirectory() as name:
        work, batching = Path(name), batching_for(mesh)
        small = generated_counts(min(CHECKED_WORDS, *args.words), work)
        error = max(gradient_error(small, laid_out(small, mesh, batching, f), args.dim) for f in (None, work))
        print(
            f"The gradient is within {error:.1e} of NumPy's in float64, resident and streamed.\n", flush=True
        )
        if not error < LARGEST_ERROR:
            sys.exit(f"That is over {LARGEST_ERROR}, so nothing is timed.")

        for number, words in enumerate(args.words):
            counts = generated_counts(words, work)
            if number == 0:
                batching = tuned(counts, mesh, args.dim, args.factors) if args.factors else batching
                print(f"\nWith {batching}:\n")
                print(HEADER)
            print_rows(counts, mesh, batching, args, work)


if __name__ == "__main__":
    main()
