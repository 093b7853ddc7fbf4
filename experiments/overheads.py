"""What lies outside the epochs, which on an accelerator is nearly the whole job.

    python -m experiments.overheads wiki17m.txt wiki-raw.txt

The first corpus is trained on, and cut into small texts. The second is counted. Use an idle machine.
That takes about a minute on two cores; docs/speed.md has its results.
"""

import argparse
import itertools
import os
import shutil
import statistics
import tempfile
from collections.abc import Iterator
from pathlib import Path

import glove_jax
from experiments.harness import GLOVE_JAX, Usage, compile_kernels, measure
from glove_jax._support.tables import Table

SMALL = 100_000  # tokens


def fresh(work: Path, *command: object, cached: bool = False) -> Usage:
    shutil.rmtree(work / "out", ignore_errors=True)
    return measure(*GLOVE_JAX, *command, "--out", "out", cwd=work, cached=cached)


def outside_the_epochs(args: argparse.Namespace, work: Path) -> Iterator[tuple[float, Usage]]:
    flags = "--dim", args.dim, "--epochs", 1, "--analogies", args.analogies
    for _ in range(args.repeats):
        usage = fresh(work, "train", args.corpus.resolve(), *flags)
        yield usage.seconds - glove_jax.Run.load(work / "out").summary()["seconds"], usage


def counting(args: argparse.Namespace, work: Path) -> Iterator[tuple[float, Usage]]:
    for _ in range(args.repeats):
        usage = fresh(work, "count", args.raw.resolve())
        yield usage.seconds, usage


def small_texts(args: argparse.Namespace, work: Path) -> Iterator[tuple[float, Usage]]:
    """Each text is new. JAX's cache starts empty, and the first text, which is not counted, fills it."""
    for k, text in enumerate(itertools.islice(_slices(args.corpus), 1 + args.repeats)):
        (work / "small.txt").write_text(" ".join(text), "utf-8")
        usage = fresh(work, "train", "small.txt", cached=True)
        if k:
            yield usage.seconds, usage


def _slices(corpus: Path) -> Iterator[list[str]]:
    tokens = itertools.chain.from_iterable(glove_jax.documents(corpus, min_count=1))
    while text := list(itertools.islice(tokens, SMALL)):
        yield text


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("raw", type=Path)
    parser.add_argument("--analogies", default="google")
    parser.add_argument("--dim", type=int, default=300)
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    jobs = {
        f"text to scored vectors at d {args.dim}, less the epoch": outside_the_epochs,
        f"counting {args.raw.name}": counting,
        f"{SMALL:,} new tokens, with no options": small_texts,
    }
    rows = []
    compile_kernels()
    with tempfile.TemporaryDirectory() as name:
        os.environ["XDG_CACHE_HOME"] = name
        for title, job in jobs.items():
            seconds, usages = zip(*job(args, Path(name)), strict=True)
            busy = statistics.median(usage.cpu_seconds / usage.seconds for usage in usages)
            figures = statistics.median(seconds), min(seconds), max(seconds), busy
            rows.append((title, *(f"{figure:.2f}" for figure in figures)))
    print(Table(("", "median seconds", "least", "most", "cores busy"), rows))


if __name__ == "__main__":
    main()
