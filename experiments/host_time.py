"""The host's CPU time for one run outside its epochs, which is what can keep an accelerator waiting.

    OPENBLAS_NUM_THREADS=1 python -m experiments.host_time wiki17m.txt.xz

It trains twice, for one epoch, and times the second run, when all is compiled. Devices work in other threads,
so the stages that use them are timed by the calling thread's clock. It takes a minute on two idle cores;
docs/accelerators.md has its results.
"""

import argparse
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any
from unittest import mock

import jax
import numpy as np

import glove_jax
from experiments.h100 import Corpus, expected_layout
from glove_jax._support.tables import Table
from glove_jax.sharding import noise
from glove_jax.sharding.mesh import available_devices, batching_for, mesh_of
from glove_jax.training import loop, monitor
from glove_jax.training.checkpoints import Checkpoints

STAGES: dict[str, tuple[Any, str, Callable[[], float]]] = {
    "the fitted init": (loop, "init_for", time.thread_time),
    "sending it to the devices": (loop, "first_state", time.thread_time),
    "fetching the vectors, twice": (loop, "_result", time.thread_time),
    "analogies": (monitor, "evaluate", time.thread_time),
    "the checkpoint": (Checkpoints, "save", time.process_time),
    "the results": (glove_jax.Run, "finish", time.process_time),
}


def stage_seconds(counts: glove_jax.Counts, **options: Any) -> Counter[str]:
    seconds: Any = Counter()

    def timed(stage: str, function: Callable[..., Any], clock: Callable[[], float]) -> Callable[..., Any]:
        def call(*args: Any, **keywords: Any) -> Any:
            started = clock()
            result = function(*args, **keywords | ({"with_jax": True} if stage == "analogies" else {}))
            seconds[stage] += clock() - started
            return result

        return call

    with ExitStack() as stack, tempfile.TemporaryDirectory() as folder:
        for stage, (owner, name, clock) in STAGES.items():
            stack.enter_context(mock.patch.object(owner, name, timed(stage, getattr(owner, name), clock)))
        glove_jax.train(counts, epochs=1, out=Path(folder, "run"), **options)
    return seconds


def noise_seconds(corpus: Corpus) -> float:
    """Before each epoch of a contrastive objective. The first time compiles."""
    mesh, times = mesh_of(available_devices(None)), []
    layout = expected_layout(corpus, batching_for(mesh))
    for seed in range(2):
        weights, started = jax.numpy.ones((2, layout.rows)), time.thread_time()
        jax.block_until_ready(noise.draw(layout, weights, np.random.default_rng(seed), mesh))
        times.append(time.thread_time() - started)
    return times[-1]


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpus")
    parser.add_argument("--dim", type=int, default=300)
    parser.add_argument("--analogies", default="google")
    parser.add_argument("--noise-words", type=int, default=400_000)
    args = parser.parse_args(argv)
    counts = glove_jax.count(args.corpus, window=15)
    _, seconds = (stage_seconds(counts, dim=args.dim, analogies=args.analogies) for _ in range(2))
    rows = [(stage, f"{seconds[stage]:.2f}") for stage in STAGES]
    print(Table(("", "CPU seconds"), [*rows, ("in all", f"{sum(seconds.values()):.2f}")]))
    noise_time = noise_seconds(Corpus(args.noise_words, 430 * args.noise_words))  # as in experiments.scale
    print(f"An epoch's noise at {args.noise_words:,} words: {noise_time:.3f}")


if __name__ == "__main__":
    main()
