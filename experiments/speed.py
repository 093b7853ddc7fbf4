"""The main job, from text to vectors, beside Stanford's C tool.

    python -m experiments.speed wiki17m.txt.xz STANFORD_BIN --sooner 8 --seeds 5

STANFORD_BIN holds vocab_count, cooccur, shuffle and glove. Use an idle machine. That command takes
about 10 minutes on two cores; docs/speed.md has its results and method.
"""

import argparse
import statistics
import tempfile
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

import glove_jax
from experiments.harness import GLOVE_JAX, Stanford, Usage, compile_kernels, measure, write_tokens
from glove_jax._support.host import cores
from glove_jax._support.tables import Table

SIMILARITY = ["wordsim353", "men", "rw", "simlex999"]
HEADER = ("", "epochs", "seconds", "ratio", "an epoch", "peak GB", "cost", "analogies", "similarity")
GRID = "--x-max", "10,100,1000", "--alpha", "0.5,0.75,1"
SWEEPS = (), ("--parallel", "1")


def compare_counts(work: Path, run: Path) -> str:
    ours, theirs = glove_jax.Counts.load(run), glove_jax.read_counts(work / "sorted.bin", work / "vocab.txt")
    ids, matrix = list(map(theirs.index, ours.words)), theirs.to_scipy()
    a: Any = ours.to_scipy()
    b: Any = matrix[ids][:, ids]  # type: ignore[index]
    b.sort_indices()
    if not (np.array_equal(a.indptr, b.indptr) and np.array_equal(a.indices, b.indices)):
        return f"The counts differ: we have {ours.cells:,} non-zero cells, and the C tool {theirs.cells:,}."
    error = np.abs(a.data / b.data - 1).max()
    return f"Both have the same {ours.cells:,} non-zero cells. The largest relative difference: {error:.1e}"


def compare(args: argparse.Namespace, work: Path) -> None:
    peer, rows = Stanford(args.stanford, work), []
    stages = [peer.vocab(), peer.cooccur(args.window), peer.shuffle()]
    untrained, trained = (peer.glove(args.dim, epochs, args.x_max) for epochs in (0, args.epochs))
    counting = sum(stage.seconds for stage in stages)
    theirs = Usage(counting + trained.seconds, max(stage.bytes for stage in (*stages, trained)))

    def report(name: str, epochs: int, usage: Usage, epoch: float, vectors: Path) -> None:
        scores = glove_jax.evaluate(vectors, args.analogies, args.similarity).summary().values()
        accuracy, *correlations = (100 * (score or 0) for score in scores)
        times = usage.seconds, theirs.seconds / usage.seconds, epoch, usage.bytes / 1e9
        quality = f"{peer.cost(vectors, args.x_max):.5f}", f"{accuracy:.1f}", f"{np.mean(correlations):.1f}"
        rows.append((name, str(epochs), *(f"{x:.2f}" for x in times), *quality))

    report(
        "C tool",
        args.epochs,
        theirs,
        (trained.seconds - untrained.seconds) / args.epochs,
        work / "vectors.bin",
    )
    flags = args.corpus.resolve(), "--window", args.window, "--dim", args.dim, "--x-max", args.x_max
    if args.weight_decay is not None:
        flags += "--weight-decay", args.weight_decay
    for epochs, seed in dict.fromkeys([(args.epochs, 0), *product(args.sooner, range(args.seeds))]):
        run = work / f"{epochs}-{seed}"
        usage = measure(
            *GLOVE_JAX, "train", *flags, "--epochs", epochs, "--seed", seed, "--out", run, cwd=work
        )
        epoch = statistics.median(record["seconds"] for record in glove_jax.Run.load(run).metrics)
        report(f"glove-jax, seed {seed}", epochs, usage, epoch, run)
    for extra in SWEEPS if args.sweep else ():
        grid = *flags[:5], "--epochs", args.epochs, *GRID, "--analogies", args.analogies, *extra
        grid += tuple(word for name in args.similarity for word in ("--similarity", name))
        usage = measure(
            *GLOVE_JAX,
            "sweep",
            *grid,
            "--out",
            args.sweep.resolve() / "-".join(["grid", *extra[1:]]),
            cwd=work,
        )
        share, peak = usage.seconds / theirs.seconds, usage.bytes / 1e9
        print(
            "Nine points",
            *extra,
            f"took {usage.seconds:.1f} s, {share:.2f} of the C tool's one, and {peak:.1f} GB",
        )
    print(Table(HEADER, rows, f"{args.corpus.name} on {cores()} cores"))
    print("The C tool's vocab_count, cooccur and shuffle:", *(f"{stage.seconds:.1f} s" for stage in stages))
    print(compare_counts(work, work / f"{args.epochs}-0"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("stanford", type=Path, help="the folder with Stanford's binaries")
    parser.add_argument("--analogies", default="google")
    parser.add_argument("--similarity", nargs="+", default=SIMILARITY)
    parser.add_argument("--sooner", type=int, nargs="+", default=[], help="also stop ours at these epochs")
    for flag, default in {"--window": 15, "--dim": 50, "--x-max": 10.0, "--epochs": 15, "--seeds": 1}.items():
        parser.add_argument(flag, type=type(default), default=default)
    parser.add_argument("--weight-decay", type=float, help="ours; with 0, both tools minimise the same cost")
    parser.add_argument("--sweep", type=Path, metavar="NEW_FOLDER", help="also time a sweep of nine points")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        write_tokens(args.corpus, Path(name) / "tokens.txt")
        compile_kernels()
        compare(args, Path(name))


if __name__ == "__main__":
    main()
