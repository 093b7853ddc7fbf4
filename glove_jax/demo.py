"""A first run that needs no download: the docstrings of installed packages as a corpus."""

import re
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

from glove_jax import plots
from glove_jax._support.buckets import as_path
from glove_jax._support.files import PathLike
from glove_jax._support.progress import log
from glove_jax.runs import Run
from glove_jax.training.train import train

PACKAGES = (
    "scipy",
    "numpy",
    "matplotlib",
    "jax",
    "flax",
    "optax",
    "orbax",
    "numba",
    "requests",
    "asyncio",
    "email",
)
PROBES = ("red", "rows", "seconds", "float32", "gpu", "png", "sine", "adam")
PLOTTED = ("red", "seconds", "gpu", "sine")
ANALOGIES = (("row", "rows", "matrix"), ("left", "right", "top"), ("horizontal", "width", "vertical"))
# The recommended command of docs/best-vectors.md.
RECIPE: dict[str, Any] = {
    "objective": "ivlbl",
    "negatives": 100,
    "window": 20,
    "init": "spectral",
    "learning_rate": 0.25,
    "epochs": 6,
    "subwords": True,
}

_DOCSTRING = re.compile(r'(?::\s*\n\s*|\A)r?"""(.*?)"""', re.DOTALL)
_PARAGRAPH_END = re.compile(r"\n\s*\n")
_ROLE = re.compile(r":\w+:(?=`)")  # Sphinx's markup, as in :func:`name`
_WORD = re.compile(r"\b[a-z]+(?:\d\d?)?\b")


class Demo(NamedTuple):
    run: Run
    neighbours: dict[str, list[str]]
    analogies: list[tuple[str, str, str, str]]
    plot: Path

    def __str__(self) -> str:
        neighbours = "\n".join(f"{word:<9}{', '.join(near)}" for word, near in self.neighbours.items())
        analogies = "\n".join("{} is to {} as {} is to {}".format(*words) for words in self.analogies)
        return f"Nearest words:\n{neighbours}\n\nAnalogies:\n{analogies}\n\nSaved {self.plot}"


def documentation() -> Iterator[dict[str, str]]:
    """A row for each distinct paragraph of prose in PACKAGES: its `package`, and its words as `text`."""
    seen = set()
    for package in PACKAGES:
        for paragraph in _paragraphs(package):
            words = _WORD.findall(_ROLE.sub("", paragraph.lower()))
            text = " ".join(words)
            # Tables, formulae and code are mostly not words.
            prose = len(words) > 4 and len(text) > 0.7 * len(" ".join(paragraph.split()))
            if prose and ">>>" not in paragraph and text not in seen:
                seen.add(text)
                yield {"package": package, "text": text}


def _paragraphs(package: str) -> Iterator[str]:
    """Those of its docstrings, read without importing it."""
    for folder in find_spec(package).submodule_search_locations:  # type: ignore[union-attr]
        for path in sorted(Path(folder).rglob("*.py")):
            if "tests" not in path.relative_to(folder).parts:
                for docstring in _DOCSTRING.findall(path.read_text("utf-8", "replace")):
                    yield from _PARAGRAPH_END.split(docstring)


def demo(out: PathLike = "runs/demo") -> Demo:
    """Train on that text, ask for some neighbours and analogies, and draw a few groups of words."""
    log.info(f"reading the documentation of {', '.join(PACKAGES[:4])} and others")
    log.info("the recipe is the recommended one: ivLBL with subwords")
    run = train(documentation(), out=out, **RECIPE)
    vectors = run.vectors
    neighbours = {word: [near.word for near in vectors.nearest(word, 5)] for word in PROBES}
    analogies = [(a, b, c, vectors.analogy(a, b, c, top=1)[0].word) for a, b, c in ANALOGIES]
    plot = as_path(out) / "words.png"
    plots.save(plots.words(vectors, PLOTTED, neighbours=4), plot, force=True)
    return Demo(run, neighbours, analogies, plot)
