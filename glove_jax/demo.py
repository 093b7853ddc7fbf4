"""A first run that needs no download: the docstrings of installed packages as a corpus."""

import re
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from glove_jax import plots
from glove_jax._support.buckets import as_path
from glove_jax._support.files import PathLike
from glove_jax._support.progress import log
from glove_jax._support.tables import Table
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
PROBES = ("rows", "left", "gpu", "float32", "minimum", "file", "horizontal", "error")

_DOCSTRING = re.compile(r'(?::\s*\n\s*|\A)r?"""(.*?)"""', re.DOTALL)
_PARAGRAPH_END = re.compile(r"\n\s*\n")
_WORD = re.compile(r"\b[a-z]+(?:\d\d?)?\b")


class Demo(NamedTuple):
    run: Run
    neighbours: dict[str, list[str]]
    plot: Path

    def table(self) -> Table:
        return Table((), [(word, *near) for word, near in self.neighbours.items()], "Nearest words:")


def documentation() -> Iterator[list[str]]:
    """The distinct paragraphs of prose in the docstrings of PACKAGES, as lists of words."""
    seen = set()
    folders = [folder for name in PACKAGES for folder in find_spec(name).submodule_search_locations]  # type: ignore[union-attr]
    for path in (path for folder in folders for path in sorted(Path(folder).rglob("*.py"))):
        for docstring in (
            _DOCSTRING.findall(path.read_text("utf-8", "replace")) if "tests" not in path.parts[-4:] else ()
        ):
            for paragraph in _PARAGRAPH_END.split(docstring):
                words = _WORD.findall(paragraph.lower())
                if len(words) > 4 and ">>>" not in paragraph and (key := " ".join(words)) not in seen:
                    seen.add(key)
                    yield words


def demo(out: PathLike = "runs/demo") -> Demo:
    """Train on that text, find some neighbours, and plot them."""
    log.info(f"reading the documentation of {', '.join(PACKAGES[:4])} and others")
    run = train(documentation(), out=out, window=5, dim=50, x_max=10, epochs=20)
    probes = [word for word in PROBES if word in run.vectors]
    neighbours = {word: [near.word for near in run.vectors.nearest(word, 5)] for word in probes}
    plot = as_path(out) / "words.png"
    plots.save(plots.words(run.vectors, probes[:6], neighbours=4), plot, force=True)
    return Demo(run, neighbours, plot)
