"""What each step of --subwords gives; and n-grams that are fitted after training against during it.

    python -m experiments.subwords steps runs/best --ner wikigold
    python -m experiments.subwords during wiki2m.txt
    python -m experiments.subwords memory --words 400000 --dim 300 --memory 8GB

`steps` fits a run's W and W~ again, each time with one step left out. Each part takes one or two minutes of
one core. docs/best-vectors.md has the results.
"""

import argparse
import tempfile
import time
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import Any
from unittest.mock import patch

import flax.linen as nn
import jax
import numpy as np
from scipy import sparse

import glove_jax
from experiments.harness import GLOVE_JAX, measure
from experiments.speed import SIMILARITY
from glove_jax import AnalogySet, Params, Run, Vectors
from glove_jax._support.files import size_text
from glove_jax._support.tables import Table
from glove_jax.demo import RECIPE
from glove_jax.model import constants
from glove_jax.vectors.subword_fit import fit_subwords, shared_ngrams
from glove_jax.vectors.subwords import Subwords

RECOMMENDED = {name: value for name, value in RECIPE.items() if name not in ("window", "subwords")}
LEFT_OUT = {
    "--subwords": {},
    "without the frequency axis": {"FREQUENCY_SCALE": 0},
    "without shortening the strong axes": {"STRONGEST_AXIS": 1e9},
    "without the stress on prefixes": {"PREFIX_VARIANCE": 1, "LONGEST_PREFIX": constants.LONGEST_NGRAM},
    "without n-grams": {"SHORTEST_NGRAM": constants.LONGEST_PREFIX + 1},
}


def scores(vectors: Vectors, ner: list[str]) -> dict[str, str]:
    """The command was chosen on Google's even sections, so its odd ones are given apart."""
    google = AnalogySet.load("google")
    found = glove_jax.evaluate(vectors, [google, "msr"], SIMILARITY, subwords=False)
    figures = found.summary()
    for name, first in ("odd sections", 0), ("even sections", 1):
        half = found.analogies[0].sections[first::2]
        figures[name] = sum(part.correct for part in half) / sum(part.covered for part in half)
    figures["rw, every pair"] = glove_jax.evaluate(vectors, similarity="rw", missing="fail").summary()["rw"]
    if ner:
        figures |= glove_jax.evaluate(vectors, ner=ner).summary()
    return {name: f"{100 * (figure or 0):.1f}" for name, figure in figures.items()}


def refitted(run: Run, params: Params, **changes: Any) -> Vectors:
    with patch.multiple(constants, **changes) if changes else nullcontext():
        matrix, subwords = fit_subwords(run.vocabulary, params)
    return Vectors(run.vocabulary.words, matrix, subwords=subwords)


def steps(args: argparse.Namespace) -> Iterator[dict[str, str]]:
    run = Run.load(args.run)
    summed = run.params.summed
    yield {"vectors": "W + W~"} | scores(Vectors(run.vocabulary.words, summed), args.ner)
    for name, changes in LEFT_OUT.items():
        yield {"vectors": name} | scores(refitted(run, run.params, **changes), [] if changes else args.ner)
    unturned = run.params._replace(word=summed, context=summed)
    yield {"vectors": "without turning W~"} | scores(refitted(run, unturned), [])


def composing(words: list[str], dim: int, own_scale: float) -> nn.Module:
    """fastText's model: w is a share of the word's own vector, plus the mean of its n-grams'."""
    ngrams = shared_ngrams(words)
    owned = list(map(Subwords(ngrams, np.zeros((len(ngrams), 0), np.float32)).ids, words))
    sizes = np.array(list(map(len, owned)))
    rows, columns = np.repeat(np.arange(len(words)), sizes), np.concatenate(owned).astype(np.int32)
    scales = np.maximum(1, sizes, dtype=np.float32)[:, None] ** -1

    class Composing(nn.Module):
        @nn.compact
        def __call__(self, init: Params) -> Params:
            own = Params(*(self.param(name, lambda _, x=x: x) for name, x in init._asdict().items()))
            table = self.param("ngrams", nn.initializers.zeros, (len(ngrams), dim))
            shared = jax.ops.segment_sum(table[columns], rows, len(words), indices_are_sorted=True)
            return own._replace(word=own_scale * own.word + scales * shared)

    return Composing()


def during(args: argparse.Namespace) -> Iterator[dict[str, str]]:
    counts = glove_jax.count(args.corpus, window=RECIPE["window"])
    for own_scale in None, 1.0, 0.25:
        started = time.process_time()
        options: Any = {"model": composing(counts.words, 100, own_scale)} if own_scale else {"subwords": True}
        run = glove_jax.train(counts, devices=1, **RECOMMENDED, **options)
        seconds = {"CPU seconds": f"{time.process_time() - started:.0f}"}
        if own_scale:
            name, alone = (
                f"during, own share {own_scale}",
                refitted(run, run.params, **LEFT_OUT["without n-grams"]),
            )
            yield {"n-grams": f"{name}: W"} | seconds | scores(glove_jax.load(run, model=1), [])
            yield {"n-grams": f"{name}: with the other steps"} | seconds | scores(alone, [])
        else:
            yield {"n-grams": "after"} | seconds | scores(run.vectors, [])


def memory(args: argparse.Namespace) -> Iterator[dict[str, str]]:
    """Random words of 4 to 14 letters share very many n-grams, which makes them a hard case."""
    rng = np.random.default_rng(0)
    letters = rng.choice(list("etaoinshrdlucm"), (2 * args.words, 14))
    spelt = (
        "".join(row[:size]) for row, size in zip(letters, rng.integers(4, 15, len(letters)), strict=True)
    )
    words = list(dict.fromkeys(spelt))[: args.words]
    matrix = sparse.random_array((len(words), len(words)), density=5 / len(words), rng=rng)
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        glove_jax.Counts.from_scipy(100 * matrix, words).save(work / "counts")
        (work / "pairs.txt").write_text("".join(f"{words[k]} {words[k + 1]} {k}\n" for k in range(9)))
        flags = "--dim", args.dim, "--epochs", 1, "--updates", 1, "--devices", 1, "--memory", args.memory
        scored = "--similarity", "pairs.txt"  # so that subwords are also fitted beside the optimiser's state
        usage = measure(
            *GLOVE_JAX, "train", "counts", "--subwords", *flags, *scored, "--out", "run", cwd=work
        )
        stored = (work / "run" / "subwords.npz").stat().st_size
    yield {"--memory": args.memory, "peak": size_text(usage.bytes), "subwords.npz": size_text(stored)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    commands = parser.add_subparsers(required=True)
    parsers = {part: commands.add_parser(part.__name__) for part in (steps, during, memory)}
    for part, own in parsers.items():
        own.set_defaults(part=part)
    parsers[steps].add_argument("run", type=Path)
    parsers[steps].add_argument("--ner", nargs="*", default=[], help="for the first two rows")
    parsers[during].add_argument("corpus", type=Path)
    parsers[memory].add_argument("--words", type=int, default=400_000)
    parsers[memory].add_argument("--dim", type=int, default=300)
    parsers[memory].add_argument("--memory", default="8GB")
    args = parser.parse_args()
    rows = list(args.part(args))
    print(Table(tuple(rows[0]), [tuple(row.get(name, "") for name in rows[0]) for row in rows]))


if __name__ == "__main__":
    main()
