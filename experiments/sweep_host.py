"""What the host does for a sweep's point beside its epochs, and how much of that keeps the devices waiting.

    python -m experiments.sweep_host wiki17m.txt

That takes about three minutes on two idle cores; docs/sweeps.md has its results. One sweep has a single
point in hand, so that each stage can be timed alone. The others overlap as usual, and the last two have
epochs that only sleep, for as long as an accelerator's might take.
"""

import argparse
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any
from unittest import mock

import glove_jax
from glove_jax._support.tables import Table
from glove_jax.runs import Run
from glove_jax.sharding.counts import ShardedCounts
from glove_jax.sweeps import shares
from glove_jax.training import checkpoints, loop
from glove_jax.training.monitor import Monitor

EPOCHS = "epochs"
PASSES = "  of which passes over the counts, on the devices"
STAGES = {
    "the init": (loop, "init_for"),
    PASSES: (ShardedCounts, "gradient"),
    "sending the state": (loop, "first_state"),
    "scoring": (Monitor, "after_epoch"),
    "the checkpoint": (checkpoints.Checkpoints, "save"),
    "the results": (Run, "finish"),
    EPOCHS: (loop, "train_epoch"),
}
Spans = dict[str, list[tuple[float, float]]]


def spans_of(sweep: Callable[[], object], epoch_seconds: float | None = None) -> Spans:
    """When each stage began and ended."""
    spans: Spans = defaultdict(list)

    def sleeping(state: Any, *_: Any) -> tuple[Any, float]:
        time.sleep(epoch_seconds or 0)
        return state, 0.0

    def timed(stage: str, function: Any) -> Any:
        def call(*args: Any, **options: Any) -> Any:
            start, result = time.perf_counter(), function(*args, **options)
            spans[stage].append((start, time.perf_counter()))
            return result

        return call

    with ExitStack() as stack:
        for stage, (owner, name) in STAGES.items():
            function = sleeping if stage == EPOCHS and epoch_seconds else getattr(owner, name)
            stack.enter_context(mock.patch.object(owner, name, timed(stage, function)))
        sweep()
    return spans


def total(spans: list[tuple[float, float]]) -> float:
    return sum(end - start for start, end in spans)


def waiting(spans: Spans, points: int) -> float:
    """Seconds a point in which no epoch runs, from the first epoch's start to the last one's end."""
    epochs = spans[EPOCHS]
    return (epochs[-1][1] - epochs[0][0] - total(epochs)) / (points - 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--analogies", default="google")
    for flag, default in {
        "--window": 15,
        "--dim": 300,
        "--epochs": 3,
        "--points": 4,
        "--sleep": 0.05,
    }.items():
        parser.add_argument(flag, type=type(default), default=default)
    args = parser.parse_args()
    counts = glove_jax.count(args.corpus, window=args.window)

    def sweep(points: int = args.points, epochs: int = args.epochs, keep: str = "all") -> None:
        options = {"dim": args.dim, "analogies": args.analogies, "checkpoint_every": epochs, "keep": keep}
        with tempfile.TemporaryDirectory() as out:
            glove_jax.sweep(counts, seed=range(points), epochs=epochs, parallel=1, out=out, **options)

    sweep(1, 1)  # which compiles
    with mock.patch.object(shares, "IN_HAND", 1), mock.patch.object(shares, "MOST_IN_HAND", 1):
        alone = spans_of(lambda: sweep(3, 1))
    rows = [(stage, total(alone[stage]) / 3) for stage in STAGES if stage != EPOCHS]
    rows.append(("the devices wait, with no overlap", waiting(alone, 3)))
    rows.append(("the devices wait", waiting(spans_of(sweep), args.points)))
    for keep in "all", "scores":
        slept = spans_of(lambda: sweep(12, 25, keep), args.sleep)  # noqa: B023
        rows.append((f"with 25 epochs that sleep {args.sleep:g} s, --keep {keep}", waiting(slept, 12)))
    print(Table(("", "seconds a point"), [(name, f"{seconds:.2f}") for name, seconds in rows]))


if __name__ == "__main__":
    main()
