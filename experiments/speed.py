"""Time glove-jax against Stanford's C tool on one corpus, and score both from their vectors.bin.

    python experiments/speed.py wiki17m.txt.xz STANFORD_BIN --analogies google \
        --window 15 --dim 50 --x-max 10 --epochs 15

STANFORD_BIN holds vocab_count, cooccur, shuffle and glove. Use an idle machine. That command takes
about 9 minutes on two cores; docs/speed.md has its results.

Both tools get the same tokens and one thread to a core. The C tool is handed them already unpacked
and tokenised, untimed, while our times include that work, start-up and JAX's compilation. numba's
kernels are compiled once for each installation, so a tiny untimed run comes first. Neither tool's log
is read: an epoch's time is a whole run's, less that of a run of no epochs, over the number of epochs.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple, cast

import numba
import numpy as np

import glove_jax
from glove_jax.counts.formats import RECORD
from glove_jax.parallel import cores
from glove_jax.tables import Table

GLOVE_JAX = (sys.executable, "-m", "glove_jax")

# A child's peak memory starts at its parent's, so a small interpreter stands between and reports it.
METER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True)
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
print("", time.perf_counter() - start, peak, file=sys.stderr)
"""

# What the C tool's shuffle is to its training, our layout is to ours.
COUNT_AND_LAY_OUT = """
import sys, glove_jax
from glove_jax.budget import Budget
from glove_jax.training.tiling import Batching, Tiling
counts = glove_jax.count(sys.argv[1], window=int(sys.argv[2]), out="counts")
Tiling(counts, Batching(int(sys.argv[3]), 1, 16, 1), Budget()).in_memory()
"""


class Usage(NamedTuple):
    seconds: float
    bytes: int


def measure(*command: object, cwd: Path, stdin: str | None = None, stdout: str | None = None) -> Usage:
    """Run a command, and return its wall time and peak resident size."""
    os.sync()  # or this command would pay for the last one's writes
    with ExitStack() as files:
        source = files.enter_context((cwd / stdin).open("rb")) if stdin else subprocess.DEVNULL
        sink = files.enter_context((cwd / (stdout or "stdout")).open("wb"))
        log = files.enter_context((cwd / "stderr").open("wb"))
        words = [sys.executable, "-c", METER, *map(str, command)]
        status = subprocess.run(words, cwd=cwd, stdin=source, stdout=sink, stderr=log).returncode
    said = (cwd / "stderr").read_text(errors="replace")
    if status:
        sys.exit(f"{command[0]} failed:\n{said[-2000:]}")
    seconds, peak = said.split()[-2:]
    return Usage(float(seconds), int(peak) * (1 if sys.platform == "darwin" else 1024))


def write_tokens(corpus: Path | list[Path], path: Path) -> None:
    """Every token, rare ones too: choosing the vocabulary is part of the C tool's job."""
    with path.open("w", encoding="utf-8") as file:
        for document in glove_jax.documents(corpus, min_count=1, longest=10**9):
            print(" ".join(document), file=file)


def run_stanford(args: argparse.Namespace, work: Path, *limits: object) -> dict[str, Usage]:
    def run(tool: str, *flags: object, **streams: str) -> Usage:
        return measure(args.stanford.resolve() / tool, "-verbose", 0, *flags, cwd=work, **streams)

    usage = {
        "vocab": run("vocab_count", *limits or ("-min-count", 5), stdin="tokens.txt", stdout="vocab.txt"),
        "cooccur": run(
            "cooccur", "-memory", 4, "-window-size", args.window, stdin="tokens.txt", stdout="sorted.bin"
        ),
        "shuffle": run(
            "shuffle", "-memory", 4, "-seed", 1, stdin="sorted.bin", stdout="cooccurrence.shuf.bin"
        ),
    }
    flags = "-vector-size", args.dim, "-x-max", args.x_max, "-threads", cores(), "-binary", 2, "-seed", 1
    usage["start"] = run("glove", *flags, "-iter", 0, "-save-file", "untrained")  # all but the epochs
    usage["train"] = run("glove", *flags, "-iter", args.epochs)
    return usage


def run_ours(args: argparse.Namespace, work: Path, target: str) -> dict[str, Usage]:
    corpus, counting = args.corpus.resolve(), ("--window", args.window)
    training = *counting, "--dim", args.dim, "--x-max", args.x_max, "--target", target, "--epochs"
    work.mkdir()
    usage = {
        "count": measure(sys.executable, "-c", COUNT_AND_LAY_OUT, corpus, args.window, cores(), cwd=work),
        "start": measure(*GLOVE_JAX, "train", corpus, "--out", "untrained", *training, 0, cwd=work),
        "train": measure(*GLOVE_JAX, "train", corpus, "--out", "run", *training, args.epochs, cwd=work),
    }
    glove_jax.export(work / "run", "stanford-bin", work / "vectors.bin")
    return usage


@numba.njit(parallel=True)
def mean_cost(records: Any, params: glove_jax.Params, x_max: float, shift: float) -> float:
    """The mean of f(X) e^2 / 2, one record at a time in float64: it shares nothing with either trainer."""
    total = 0.0
    for k in numba.prange(len(records)):
        i, j, count = records[k].word - 1, records[k].context - 1, records[k]["count"]
        error = params.word_bias[i] + params.context_bias[j] - np.log(shift + count)
        for d in range(params.word.shape[1]):
            error += params.word[i, d] * params.context[j, d]
        total += min(1.0, count / x_max) ** 0.75 * error**2 / 2
    return total / len(records)


def quality(vectors_bin: Path, work: Path, args: argparse.Namespace, target: str = "log") -> list[str]:
    """Cost on the C tool's own counts, and analogy accuracy."""
    vocabulary, params = glove_jax.load_params(vectors_bin)
    vectors = glove_jax.Vectors(vocabulary.words, params.summed)
    ids = vectors.ids(glove_jax.Vocabulary.of_folder(work).words)  # the tools order tied words differently
    records = np.asarray(np.memmap(work / "sorted.bin", RECORD, "r"))
    cost = mean_cost(
        records, glove_jax.Params(*(a[ids] for a in params)), args.x_max, float(target == "log1p")
    )
    accuracy = args.analogies and glove_jax.evaluate(vectors, args.analogies).analogies[0].accuracy
    return [f"{cost:.5f}", "n/a" if accuracy is None else f"{100 * accuracy:.1f}"]


def compare_counts(work: Path) -> str:
    ours, theirs = (
        glove_jax.Counts.load(work / "log" / "counts"),
        glove_jax.read_counts(work / "sorted.bin", work / "vocab.txt"),
    )
    ids = list(map(theirs.index, ours.words))
    a, b = ours.to_scipy(), cast(Any, theirs.to_scipy())[ids][:, ids]
    b.sort_indices()
    if not (np.array_equal(a.indptr, b.indptr) and np.array_equal(a.indices, b.indices)):
        return f"The counts differ: we have {ours.cells:,} non-zero cells, and the C tool {theirs.cells:,}."
    error = np.abs(a.data / b.data - 1).max()
    return f"Both have the same {ours.cells:,} non-zero cells. The largest relative difference: {error:.1e}"


def report(theirs: dict[str, Usage], ours: dict[str, Usage], epochs: int) -> Table:
    counting = sum(theirs[stage].seconds for stage in ("vocab", "cooccur", "shuffle"))
    per_epoch = [(usage["train"].seconds - usage["start"].seconds) / epochs for usage in (theirs, ours)]
    times = {
        "text to counts ready to train, s": (counting, ours["count"].seconds),
        "an epoch, s": per_epoch,
        "the whole job, s": (counting + theirs["train"].seconds, ours["train"].seconds),
    }
    rows = [
        (f"{stage}, s", f"{theirs[stage].seconds:.2f}", "", "") for stage in ("vocab", "cooccur", "shuffle")
    ]
    rows += [(name, f"{a:.2f}", f"{b:.2f}", f"{a / b:.1f}") for name, (a, b) in times.items()]
    peaks = [max(stage.bytes for stage in usage.values()) / 1e9 for usage in (theirs, ours)]
    rows.append(("peak memory, GB", f"{peaks[0]:.2f}", f"{peaks[1]:.2f}", ""))
    return Table(("", "C tool", "glove-jax", "ratio"), rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("stanford", type=Path, help="the folder with Stanford's binaries")
    parser.add_argument("--analogies", metavar="SET")
    parser.add_argument("--log1p", action="store_true", help="also score glove-jax with --target log1p")
    for flag, default in {"--window": 10, "--dim": 100, "--x-max": 100.0, "--epochs": 25}.items():
        parser.add_argument(flag, type=type(default), default=default)
    args = parser.parse_args()

    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        write_tokens(args.corpus, work / "tokens.txt")
        (work / "warm.txt").write_text("fill the cache of compiled kernels " * 5)
        measure(*GLOVE_JAX, "train", "warm.txt", "--out", "warm", "--epochs", 1, cwd=work)
        ours, theirs = run_ours(args, work / "log", "log"), run_stanford(args, work)
        print(f"{args.corpus.name} on {cores()} cores\n{report(theirs, ours, args.epochs)}\n", flush=True)
        print(compare_counts(work), end="\n\n")
        scores = [
            ("C tool", *quality(work / "vectors.bin", work, args)),
            ("glove-jax", *quality(work / "log" / "vectors.bin", work, args)),
        ]
        if args.log1p:
            run_ours(args, work / "log1p", "log1p")
            scores.append(("glove-jax, log1p", *quality(work / "log1p" / "vectors.bin", work, args, "log1p")))
        print(Table(("", "cost", "analogies, %"), scores))


if __name__ == "__main__":
    main()
