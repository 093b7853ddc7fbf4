"""How long a sweep's devices wait for the host, for each point.

    python -m experiments.overlap wiki17m.txt

Some of its sweeps have epochs that only sleep, for as long as an accelerator's might take. It needs about
three minutes on two idle cores; docs/accelerators.md has its results.
"""

import argparse
import tempfile
import time
from pathlib import Path
from typing import Any
from unittest import mock

import jax

import glove_jax
from glove_jax._support.tables import Table
from glove_jax.sharding import counts as sharded
from glove_jax.sweeps import shares
from glove_jax.training import loop
from glove_jax.training.update import train_epoch


def waiting(counts: glove_jax.Counts, points: int, sleep: float, **options: Any) -> tuple[float, float]:
    """Seconds a point between the first epoch and the last: with no epoch, and with no init's pass either."""
    spans, passes, gradient = [], [], sharded._gradient

    def init_pass(*args: Any) -> Any:
        start, result = time.perf_counter(), jax.block_until_ready(gradient(*args))
        passes.append((start, time.perf_counter()))
        return result

    def epoch(state: Any, *rest: Any) -> tuple[Any, float]:
        start = time.perf_counter()
        time.sleep(sleep)
        result = (state, 0.0) if sleep else train_epoch(state, *rest)
        spans.append((start, time.perf_counter()))
        return result

    with (
        tempfile.TemporaryDirectory() as out,
        mock.patch.object(loop, "train_epoch", epoch),
        mock.patch.object(sharded, "_gradient", init_pass),
    ):
        glove_jax.sweep(counts, seed=range(points), parallel=1, out=out, **options)
    between = spans[-1][1] - spans[0][0] - sum(end - start for start, end in spans)
    idle = between - sum(end - start for start, end in passes if start > spans[0][0])
    return between / (points - 1), idle / (points - 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--analogies", default="google")
    for flag, default in {"--window": 15, "--dim": 300, "--sleep": 0.05}.items():
        parser.add_argument(flag, type=type(default), default=default)
    args = parser.parse_args()
    counts = glove_jax.count(args.corpus, window=args.window)
    usual = {"dim": args.dim, "analogies": args.analogies}

    glove_jax.train(counts, epochs=1, **usual)  # which compiles
    with mock.patch.object(shares, "IN_HAND", 1), mock.patch.object(shares, "MOST_IN_HAND", 1):
        rows = [("1 real epoch, with no overlap", waiting(counts, 3, 0, epochs=1, **usual))]
    rows.append(("2 real epochs", waiting(counts, 7, 0, epochs=2, **usual)))
    for keep in "all", "scores":
        seconds = waiting(counts, 12, args.sleep, epochs=25, keep=keep, **usual)
        rows.append((f"25 epochs that sleep {args.sleep:g} s, --keep {keep}", seconds))
    cells = [(name, *(f"{value:.2f}" for value in both)) for name, both in rows]
    print(Table(("each point has", "between epochs", "devices idle"), cells, "Seconds a point"))


if __name__ == "__main__":
    main()
