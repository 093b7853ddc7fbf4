"""Check, tune and time the trainer on whatever devices JAX finds. It needs no data and no network.

    python -m experiments.accelerator

On generated Zipfian text, it checks gradients against NumPy's, tries batch sizes, times an epoch of every
objective, resident and streamed, and then a whole job. It prints Markdown for docs/accelerators.md, with the
batch sizes that it found. It needs about 16 GB of memory and 10 GB in $TMPDIR. On a CPU, lower `--words`.
"""

import argparse
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

import jax
import numpy as np
from jax.sharding import Mesh
from scipy.special import expit

import glove_jax
from experiments.epoch import epoch_seconds
from experiments.scale import write_zipfian
from glove_jax import Counts, Objective, Params
from glove_jax._support.budget import Budget
from glove_jax._support.host import cores
from glove_jax.evaluation.benchmarks import AnalogySet
from glove_jax.model.objectives import OBJECTIVES, Glove, SkipGram
from glove_jax.sharding.cache import LayoutCache
from glove_jax.sharding.counts import ShardedCounts
from glove_jax.sharding.layout import Batching, Layout, minibatches_for
from glove_jax.sharding.mesh import BATCHES_VARIABLE, available_devices, batching_for, mesh_of
from glove_jax.sharding.noise import dealt_blocks
from glove_jax.sharding.tiling import Tiling

TOKENS_A_WORD = 250  # as in wiki17m
CHECKED_WORDS, CHECKED_TOKENS_A_WORD = 3000, 20  # sparse enough to have segments beside its tiles
LARGEST_ERROR = 1e-4  # of the largest gradient
SAMPLINGS = 25  # whose mean error should be a fifth of one's
TUNING_SECONDS = 150  # after which no further size is tried
COUNTING = {"tokenize": "whitespace", "min_count": 1}
HEADER = "| Words | Non-zero cells | Objective | An epoch, s | Streamed, s |\n|--:|--:|---|--:|--:|"


def generated_text(words: int, tokens_a_word: int, work: Path) -> Path:
    """With every word at least once."""
    (text := work / "text").write_text(" ".join(f"w{k}" for k in range(words)) + "\n")
    write_zipfian(text, tokens=tokens_a_word * words, words=words)
    return text


def tiling_of(counts: Counts, batching: Batching) -> Tiling:
    return Tiling(counts, minibatches_for(len(counts.words), counts.cells), batching, Budget())


def laid_out(counts: Counts, tiling: Tiling, mesh: Mesh, stream_from: Path | None = None) -> ShardedCounts:
    if stream_from is None:
        return ShardedCounts(mesh, counts.vocabulary, tiling.layout, *tiling.in_memory())
    (cache := LayoutCache(stream_from)).remove()
    cache.write(None, tiling, counts.vocabulary, shared=False)
    return ShardedCounts(mesh, counts.vocabulary, *cache.open(mesh, streamed=True))


def random_params(words: int, dim: int) -> Params:
    rng, shapes = np.random.default_rng(0), [(words, dim), (words, dim), words, words]
    return Params(*(rng.normal(0, dim**-0.5, shape).astype(np.float32) for shape in shapes))


def gradient_error(counts: Counts, sharded: ShardedCounts, params: Params) -> float:
    """The worst difference from GloVe's and Skip-Gram's gradients in float64, over the largest entry."""
    x = counts.to_scipy().toarray()  # type: ignore[attr-defined]
    word, context, word_bias, context_bias = (array.astype(np.float64) for array in params)
    s = word @ context.T + word_bias[:, None] + context_bias
    negatives = 5 * np.outer(x.sum(1), x.sum(0) ** 0.75 / (x.sum(0) ** 0.75).sum())
    errors = []
    for objective, slopes in [
        (Glove(), np.minimum(x / 100, 1) ** 0.75 * (s - np.log(np.where(x > 0, x, 1)))),
        (SkipGram(), negatives * expit(s) - x * expit(-s)),
    ]:
        expected = slopes @ context, slopes.T @ word, slopes.sum(1), slopes.sum(0)
        found = sharded.gradient(params, objective)[1]
        errors += [np.abs(a - b).max() / np.abs(b).max() for a, b in zip(found, expected, strict=True)]
    return float(np.max(errors))


def noise_bias(sharded: ShardedCounts, params: Params) -> float:
    """The error of the mean of sampled gradients, over the error of one."""
    rng, exact = np.random.default_rng(0), sharded.gradient(params, SkipGram())[1].word
    errors = [sharded.gradient(params, SkipGram(), rng)[1].word - exact for _ in range(SAMPLINGS)]
    return float(np.linalg.norm(np.mean(errors, 0)) / np.linalg.norm(errors[0]))


def check(mesh: Mesh, words: int, dim: int, work: Path) -> None:
    counts = glove_jax.count(generated_text(words, CHECKED_TOKENS_A_WORD, work), **COUNTING)
    tiling, params = tiling_of(counts, batching_for(mesh)), random_params(words, dim)
    resident, streamed = (laid_out(counts, tiling, mesh, folder) for folder in (None, work))
    error = np.max([gradient_error(counts, sharded, params) for sharded in (resident, streamed)])
    bias = noise_bias(resident, params)
    print(f"- Gradients are within {error:.1e} of NumPy's in float64, resident and streamed.")
    print(f"- The mean of {SAMPLINGS} samples of noise has {bias:.2f} of the error of one.", flush=True)
    if not (error < LARGEST_ERROR and bias < 2 / SAMPLINGS**0.5):
        sys.exit("That is too much, so nothing is timed.")


def tuned(counts: Counts, mesh: Mesh, dim: int, factors: Sequence[float]) -> Batching:
    """Each size in turn is tried at these multiples of its default, and keeps the quickest."""
    best, deadline = batching_for(mesh), time.monotonic() + TUNING_SECONDS
    layout, known = tiling_of(counts, best).layout, {}

    def seconds(objective: Objective, batching: Batching) -> float:
        own: Layout = layout._replace(batching=batching)  # a batch larger than a minibatch changes nothing
        program = objective, own.shapes, isinstance(objective, SkipGram) and dealt_blocks(own).shape
        if program not in known and time.monotonic() < deadline:
            sharded = laid_out(counts, tiling_of(counts, batching), mesh)
            known[program] = epoch_seconds(sharded, dim, 2, objective)
        return known.get(program, np.inf)

    for name, objective in {"tiles": Glove(), "segments": Glove(), "draws": SkipGram()}.items():
        sizes = [max(1, round(factor * getattr(best, name))) for factor in (1, *factors)]
        times = {size: seconds(objective, best._replace(**{name: size})) for size in sizes}
        said = [f"{size} in {times[size]:.3g} s" for size in sorted(times) if times[size] < np.inf]
        print(f"- Batches of {name}: {', '.join(said) or 'no time was left to try them'}.", flush=True)
        best = best._replace(**{name: min(times, key=times.__getitem__)})
    return best


def print_rows(counts: Counts, mesh: Mesh, batching: Batching, args: argparse.Namespace, work: Path) -> None:
    """One layout serves every objective: `--sample` would change the counts, but not which are zero."""
    tiling = tiling_of(counts, batching)
    both = [laid_out(counts, tiling, mesh, folder) for folder in (None, work)]
    for name in args.objectives:
        resident, streamed = (epoch_seconds(sharded, args.dim, 2, OBJECTIVES[name]()) for sharded in both)
        sizes = f"{len(counts.words):,} | {counts.cells / 1e6:.1f}M"
        print(f"| {sizes} | `{name}` | {resident:.3g} | {streamed:.3g} |", flush=True)


def print_job(mesh: Mesh, words: int, dim: int, work: Path) -> None:
    """From text to saved vectors, with the default batches; and analogies on the device."""
    text, started = generated_text(words, TOKENS_A_WORD, work), time.perf_counter()
    run = glove_jax.train(text, dim=dim, mesh=mesh, out=work / "run", **COUNTING)
    seconds, epochs = time.perf_counter() - started, run.summary()["seconds"]
    print(
        f"\nFrom the text of {words:,} words to saved vectors: {seconds:.1f} s, {epochs:.1f} of it in epochs."
    )
    given = np.random.default_rng(0).choice(run.vectors.words, (100, 3)).tolist()
    asked = AnalogySet("own", {"all": [[*abc, run.vectors.analogy(*abc)[0].word] for abc in given]})
    same = glove_jax.evaluate(run.vectors, asked, with_jax=True).analogies[0].correct
    print(f"The device answers {same} of {len(given)} analogies as the host does.")


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--words", type=int, nargs="+", default=[68_000, 400_000], help="tuned on the most")
    parser.add_argument("--dim", type=int, default=300)
    parser.add_argument("--objectives", nargs="+", choices=OBJECTIVES, default=list(OBJECTIVES))
    parser.add_argument("--factors", type=float, nargs="*", default=[0.25, 4], help="none skips the tuning")
    parser.add_argument("--devices", type=int)
    args = parser.parse_args(argv)
    mesh = mesh_of(available_devices(args.devices))
    devices, batching = f"{mesh.size} x {mesh.devices[0].device_kind}", batching_for(mesh)
    print(f"{devices}, {cores()} cores, JAX {jax.__version__}, d {args.dim}\n")

    with tempfile.TemporaryDirectory() as name:
        work, sizes = Path(name), sorted(args.words, reverse=True)
        check(mesh, min(CHECKED_WORDS, *sizes), args.dim, work)
        for words in sizes:
            counts = glove_jax.count(generated_text(words, TOKENS_A_WORD, work), **COUNTING)
            if words == sizes[0]:
                batching = tuned(counts, mesh, args.dim, args.factors) if args.factors else batching
                print(f"\nWith `export {BATCHES_VARIABLE}={','.join(map(str, batching[1:]))}`:\n\n{HEADER}")
            print_rows(counts, mesh, batching, args, work)
        print_job(mesh, sizes[-1], args.dim, work)


if __name__ == "__main__":
    main()
