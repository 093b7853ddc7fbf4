"""Time loading vectors and scoring analogies, beside gensim and Stanford's evaluate.py.

    python -m experiments.vectors_speed glove.6B.50d.txt questions-words.txt --stanford GloVe

Each tool runs in a fresh process, one after another, and searches the whole vocabulary. On two
cores this takes about two minutes, nearly all of it the peers'. The results
are in docs/evaluation.md.
"""

import argparse
import contextlib
import io
import multiprocessing
import re
import resource
import runpy
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

from glove_jax._support.tables import Table


class Measured(NamedTuple):
    load_seconds: float
    load_bytes: float  # growth of the peak resident size while loading
    score_seconds: float
    accuracy: float


def peak_bytes() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def measure(load: Callable[[], Any], score: Callable[[Any], float]) -> Measured:
    before, start = peak_bytes(), time.perf_counter()
    vectors = load()
    grown, loaded = peak_bytes() - before, time.perf_counter()
    accuracy = score(vectors)
    return Measured(loaded - start, grown, time.perf_counter() - loaded, accuracy)


def ours(args: argparse.Namespace) -> Measured:
    from glove_jax.evaluation.evaluate import evaluate
    from glove_jax.runs.loading import load

    return measure(
        lambda: load(args.vectors),
        lambda vectors: evaluate(vectors, analogies=args.questions).analogies[0].accuracy or 0,
    )


def gensim(args: argparse.Namespace) -> Measured:
    from gensim.models import KeyedVectors

    return measure(
        lambda: KeyedVectors.load_word2vec_format(args.vectors, no_header=True),
        lambda vectors: vectors.evaluate_word_analogies(args.questions, restrict_vocab=len(vectors))[0],
    )


def stanford(args: argparse.Namespace) -> Measured:
    """Run the script's own loader and scorer apart. It reads its own copy of Google's questions."""
    main = runpy.run_path(str(args.stanford / "eval/python/evaluate.py"))["main"]
    evaluate_vectors = main.__globals__["evaluate_vectors"]
    loaded: list[Any] = []
    main.__globals__["evaluate_vectors"] = lambda *matrix_and_ids: loaded.extend(matrix_and_ids)

    def score(_: None) -> float:
        with contextlib.chdir(args.stanford), contextlib.redirect_stdout(io.StringIO()) as printed:
            evaluate_vectors(*loaded)
        correct, covered = re.findall(r"Total accuracy.*\((\d+)/(\d+)\)", printed.getvalue())[0]
        return int(correct) / int(covered)

    with tempfile.TemporaryDirectory() as folder, args.vectors.open("rb") as lines:
        vocabulary = Path(folder) / "vocab.txt"
        vocabulary.write_bytes(b"".join(line.partition(b" ")[0] + b" 1\n" for line in lines))
        sys.argv[1:] = ["--vocab_file", str(vocabulary), "--vectors_file", str(args.vectors)]
        return measure(main, score)


TOOLS = {"glove-jax": ours, "gensim": gensim, "stanford": stanford}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("vectors", type=Path, help="GloVe text, unpacked, with no header")
    parser.add_argument("questions", type=Path, help="Google's questions-words.txt")
    parser.add_argument("--stanford", type=Path, help="a checkout of stanfordnlp/GloVe")
    parser.add_argument("--tools", nargs="+", choices=TOOLS, help="default: every one that is at hand")
    args = parser.parse_args()
    tools = args.tools or [name for name in TOOLS if name != "stanford" or args.stanford]
    if "stanford" in tools and not args.stanford:
        parser.error("timing Stanford's script needs --stanford")
    rows = []
    for name in tools:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            load, grown, score, accuracy = process.submit(TOOLS[name], args).result()
        rows.append((name, f"{load:.2f}", f"{grown / 1e6:.0f}", f"{score:.2f}", f"{100 * accuracy:.2f}"))
    print(Table(("tool", "load (s)", "load (MB)", "analogies (s)", "accuracy (%)"), rows))


if __name__ == "__main__":
    main()
