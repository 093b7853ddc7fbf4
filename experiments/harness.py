"""What the benchmarks share: timing a process, running Stanford's C tool, and a cost that is fair to both."""

import math
import os
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

import numba
import numpy as np

import glove_jax
from glove_jax._support.host import cores
from glove_jax.counts.formats import RECORD

GLOVE_JAX = (sys.executable, "-m", "glove_jax")

# A child's peak memory starts at its parent's, so a small interpreter stands between and reports it.
METER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print("", time.perf_counter() - start, used.ru_maxrss, used.ru_utime + used.ru_stime, file=sys.stderr)
"""


class Usage(NamedTuple):
    seconds: float
    bytes: int
    cpu_seconds: float = math.nan  # user and system, over all threads


def measure(
    *command: object, cwd: Path, stdin: str | None = None, stdout: str = "stdout", cached: bool = False
) -> Usage:
    """A command's times and peak resident size. JAX compiles afresh, unless `cached`."""
    os.sync()  # or this command would pay for the last one's writes
    environment = os.environ | {"JAX_ENABLE_COMPILATION_CACHE": str(cached)}
    with ExitStack() as files:
        source = files.enter_context((cwd / stdin).open("rb")) if stdin else subprocess.DEVNULL
        sink, log = (files.enter_context((cwd / name).open("wb")) for name in (stdout, "stderr"))
        words = [sys.executable, "-c", METER, *map(str, command)]
        done = subprocess.run(words, cwd=cwd, env=environment, stdin=source, stdout=sink, stderr=log)
    said = (cwd / "stderr").read_text(errors="replace")
    if done.returncode:
        sys.exit(f"{command[0]} failed:\n{said[-2000:]}")
    seconds, peak, cpu_seconds = said.split()[-3:]
    return Usage(float(seconds), int(peak) * (1 if sys.platform == "darwin" else 1024), float(cpu_seconds))


def compile_kernels() -> None:
    """numba compiles once for each installation, which no benchmark should pay for."""
    with tempfile.TemporaryDirectory() as name:
        (Path(name) / "text").write_text("fill the cache of compiled kernels " * 5)
        for k, flags in enumerate([("--context", "left", "--subwords"), ("--sample", 0.1)]):
            measure(*GLOVE_JAX, "train", "text", *flags, "--epochs", 0, "--out", k, cwd=Path(name))


def write_tokens(corpus: Path | list[Path], path: Path) -> None:
    """Every token, rare ones too: choosing the vocabulary is part of a peer's job."""
    with path.open("w", encoding="utf-8") as file:
        for document in glove_jax.documents(corpus, min_count=1, longest=10**9):
            print(" ".join(document), file=file)


class Stanford(NamedTuple):
    """The C tool's four programs, from `work`/tokens.txt to vectors.bin, with a thread to a core."""

    binaries: Path
    work: Path

    def _run(self, tool: str, *flags: object, **streams: Any) -> Usage:
        return measure(self.binaries.resolve() / tool, "-verbose", 0, *flags, cwd=self.work, **streams)

    def vocab(self, min_count: int = 5, max_vocab: int = 0) -> Usage:
        flags = "-min-count", min_count, "-max-vocab", max_vocab
        return self._run("vocab_count", *flags, stdin="tokens.txt", stdout="vocab.txt")

    def cooccur(self, window: int, symmetric: bool = True) -> Usage:
        flags = "-memory", 4, "-window-size", window, "-symmetric", int(symmetric)
        return self._run("cooccur", *flags, stdin="tokens.txt", stdout="sorted.bin")

    def shuffle(self) -> Usage:
        return self._run(
            "shuffle", "-memory", 4, "-seed", 1, stdin="sorted.bin", stdout="cooccurrence.shuf.bin"
        )

    def glove(self, dim: int, epochs: int, x_max: float = 100, alpha: float = 0.75, seed: int = 1) -> Usage:
        flags = "-vector-size", dim, "-iter", epochs, "-x-max", x_max, "-alpha", alpha, "-threads", cores()
        return self._run("glove", *flags, "-binary", 2, "-seed", seed)

    def kept(self, window: int, dim: int, epochs: int, x_max: float, alpha: float, seed: int = 1) -> Path:
        """A vectors.bin with these settings, which stays in `work`, so that it is trained only once.

        Each corpus and window needs its own `work`.
        """
        path = self.work / f"dim={dim}_epochs={epochs}_x-max={x_max:g}_alpha={alpha:g}_seed={seed}.bin"
        if not any(self.work.glob("dim=*.bin")):
            self.vocab()
            self.cooccur(window)
            self.shuffle()
        if not path.exists():
            self.glove(dim, epochs, x_max, alpha, seed)
            (self.work / "vectors.bin").replace(path)
        return path

    def cost(self, source: Path, x_max: float = 100, among: Path | None = None) -> float:
        """Of our run or of vectors.bin, on the C tool's own counts, between the words of `among`."""
        vocabulary, params = glove_jax.load_params(source)
        if source.is_file():  # its words are our contexts
            params = glove_jax.Params(params.context, params.word, params.context_bias, params.word_bias)
        rank = {word: k for k, word in enumerate(vocabulary.words)}  # the tools order tied words differently
        shared = set(glove_jax.Vocabulary.of_folder(among).words) if among else rank
        ids = np.array(
            [rank[word] if word in shared else -1 for word in glove_jax.Vocabulary.of_folder(self.work).words]
        )
        records = np.asarray(np.memmap(self.work / "sorted.bin", RECORD, "r"))
        return mean_cost(records, ids, glove_jax.Params(*map(np.float64, params)), x_max)


@numba.njit(parallel=True, fastmath=True)
def mean_cost(records: Any, ids: Any, params: glove_jax.Params, x_max: float) -> float:
    """The mean of f(X) e^2 / 2 where both words have an id, a record at a time: it uses neither trainer."""
    total, cells = 0.0, 0
    for k in numba.prange(len(records)):
        i, j, count = ids[records[k].word - 1], ids[records[k].context - 1], records[k]["count"]
        if i >= 0 and j >= 0:
            error = params.word_bias[i] + params.context_bias[j] - np.log(count)
            for d in range(params.word.shape[1]):
                error += params.word[i, d] * params.context[j, d]
            total += min(1.0, count / x_max) ** 0.75 * error**2 / 2
            cells += 1
    return total / cells
