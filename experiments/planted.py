"""Small data that is not text, with a known right answer: both tools at their defaults.

    python -m experiments.planted STANFORD_BIN

The score is the share of each item's four nearest neighbours that are right. That takes about three minutes;
docs/recipes.md has the results.
"""

import argparse
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

import glove_jax
from experiments.harness import Stanford
from glove_jax._support.tables import Table

WINDOW, DIM, EPOCHS = 10, 100, 25


class Planted(NamedTuple):
    """Every item is named by two numbers, such as "3_17"."""

    documents: list[list[str]]
    are_near: Callable[[np.ndarray, np.ndarray], np.ndarray]  # given those numbers for two arrays of items

    def score(self, vectors: glove_jax.Vectors) -> float:
        def numbers(items: list[str]) -> np.ndarray:
            return np.array([item.split("_") for item in items], int)

        nearest = [found.word for item in vectors for found in vectors.nearest(item, 4)]
        return float(self.are_near(numbers(vectors.words).repeat(4, 0), numbers(nearest)).mean())


def _named(first: np.ndarray, second: np.ndarray) -> list[list[str]]:
    return np.char.add(np.char.add(first.astype(str), "_"), second.astype(str)).tolist()


def baskets(number: int, size: int, shelves: int, goods: int, loyalty: float, seed: int = 1) -> Planted:
    """Each basket has a home shelf, and strays from it with probability 1 - loyalty. Goods are Zipfian."""
    rng, chances = np.random.default_rng(seed), 1 / np.arange(1, goods + 1)
    shelf = rng.integers(shelves, size=(number, size))
    shelf = np.where(rng.random(shelf.shape) < loyalty, rng.integers(shelves, size=(number, 1)), shelf)
    good = rng.choice(goods, shelf.shape, p=chances / chances.sum())
    return Planted(_named(shelf, good), lambda a, b: a[:, 0] == b[:, 0])


def walks(side: int, number: int, length: int, seed: int = 1) -> Planted:
    """Random walks on a grid whose edges wrap around. A node within two moves is right."""
    rng = np.random.default_rng(seed)
    moves = np.array([(0, 1), (1, 0), (0, -1), (-1, 0)])[rng.integers(4, size=(number, length))]
    nodes = (rng.integers(side, size=(number, 1, 2)) + moves.cumsum(1)) % side
    return Planted(
        _named(nodes[..., 0], nodes[..., 1]),
        lambda a, b: np.minimum((a - b) % side, (b - a) % side).sum(1) <= 2,
    )


DATA: dict[str, Callable[[], Planted]] = {
    "Long baskets, 5,000 goods": lambda: baskets(20_000, 20, 50, 100, 0.7),
    "Mostly noise, 2,000 goods": lambda: baskets(10_000, 12, 20, 100, 0.45),
    "Short baskets, 300 shelves": lambda: baskets(15_000, 4, 300, 10, 0.7),
    "4,000 tokens in all": lambda: baskets(500, 8, 10, 20, 0.6),
    "Many walks on a 40 x 40 grid": lambda: walks(40, 16_000, 40),
    "Few walks on a 30 x 30 grid": lambda: walks(30, 500, 30),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("stanford", type=Path, help="the folder with Stanford's binaries")
    args, rows = parser.parse_args(), []
    for name, make in DATA.items():
        data = make()
        with tempfile.TemporaryDirectory() as work:
            Path(work, "tokens.txt").write_text("".join(" ".join(line) + "\n" for line in data.documents))
            theirs = glove_jax.load(Stanford(args.stanford, Path(work)).kept(WINDOW, DIM, EPOCHS, 100, 0.75))
        counts = glove_jax.count(data.documents, window=WINDOW)
        variants = {}, {"epochs": 4 * EPOCHS}, {"weight_decay": 0}
        ours = [glove_jax.train(counts, **variant).vectors for variant in variants]  # type: ignore[arg-type]
        rows.append((name, *(f"{data.score(vectors):.2f}" for vectors in (theirs, *ours))))
    print(Table(("", "C tool", "glove-jax", f"after {4 * EPOCHS} epochs", "without weight decay"), rows))


if __name__ == "__main__":
    main()
