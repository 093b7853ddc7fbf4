"""An epoch with each of the manual's examples of a user's own part, against the built-in's.

    python -m experiments.own_parts wiki17m.txt.xz

That takes about two minutes on two idle cores; docs/speed.md has its results.
"""

import argparse
import statistics
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
import optax

import glove_jax
from glove_jax._support.tables import Table


class Saturating(glove_jax.Objective):
    half: float = 10.0

    def __call__(self, prediction: jax.Array, cell: glove_jax.Cell) -> jax.Array:
        return cell.count / (cell.count + self.half) * (prediction - jnp.log(cell.count)) ** 2 / 2


class Mapped(nn.Module):
    @nn.compact
    def __call__(self, init: glove_jax.Params) -> glove_jax.Params:
        word = self.param("word", lambda _: init.word)
        matrix = self.param("matrix", lambda _: jnp.eye(word.shape[1]))
        word_bias = self.param("word_bias", lambda _: init.word_bias)
        context_bias = self.param("context_bias", lambda _: init.context_bias)
        return glove_jax.Params(word, word @ matrix, word_bias, context_bias)


PARTS: dict[str, dict[str, Any]] = {
    "built in": {},
    "a weighting function": {"objective": Saturating()},
    "Adam": {"optimizer": optax.adam(0.01)},
    "a model": {"model": Mapped()},
    "tied": {"tied": True},
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpus")
    for flag, default in {"--window": 15, "--dim": 50, "--epochs": 6}.items():
        parser.add_argument(flag, type=int, default=default)
    args = parser.parse_args()
    counts, seconds, losses = glove_jax.count(args.corpus, window=args.window), {}, {}
    for name, part in PARTS.items():
        metrics = glove_jax.train(counts, dim=args.dim, epochs=args.epochs, **part).metrics
        seconds[name] = statistics.median(record["seconds"] for record in metrics[1:])  # the first compiles
        losses[name] = metrics[-1]["loss"]
    rows = [(n, f"{s:.2f}", f"{s / seconds['built in']:.2f}", f"{losses[n]:.4g}") for n, s in seconds.items()]
    print(Table(("", "an epoch, s", "ratio", "last loss"), rows))


if __name__ == "__main__":
    main()
