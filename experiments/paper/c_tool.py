"""Stanford's C tool, on our tokens. It has no tokeniser, and is not charged for ours."""

import os
from pathlib import Path
from typing import Any

import glove_jax
from experiments.harness import Stanford, write_tokens
from experiments.paper.lab import Lab

PROGRAMS = ("vocab_count", "cooccur", "shuffle", "glove")
COUNTED = "counted"  # marks whole counts


def check(binaries: Path) -> None:
    for program in PROGRAMS:
        if not os.access(binaries / program, os.X_OK):
            raise glove_jax.GloveError(
                f"--stanford must be the C tool's build folder: {binaries} lacks {program}"
            )


def _tool(lab: Lab) -> Stanford:
    assert lab.stanford is not None
    (work := lab.folder / "c-tool").mkdir(exist_ok=True)
    return Stanford(lab.stanford, work)


def count(lab: Lab) -> float:
    """Count and shuffle afresh, and return the seconds."""
    tool, counting = _tool(lab), lab.size.counting
    corpus: Any = lab.corpus
    (tool.work / COUNTED).unlink(missing_ok=True)
    write_tokens(corpus, tool.work / "tokens.txt")
    stages = (
        tool.vocab(max_vocab=counting.get("max_vocab", 0)),
        tool.cooccur(counting["window"]),
        tool.shuffle(),
    )
    (tool.work / COUNTED).touch()
    return sum(stage.seconds for stage in stages)


def _path(lab: Lab, dim: int, epochs: int) -> Path:
    return _tool(lab).work / f"c-tool_dim={dim}_epochs={epochs}.bin"


def train(lab: Lab, dim: int, epochs: int) -> tuple[Path, float]:
    """Train afresh, with the paper's x_max and alpha. Return the vectors and the seconds."""
    tool = _tool(lab)
    if not (tool.work / COUNTED).exists():
        count(lab)
    seconds = tool.glove(dim, epochs).seconds
    return (tool.work / "vectors.bin").replace(_path(lab, dim, epochs)), seconds


def small(lab: Lab) -> Path:
    """Its one run at the settings of `Lab.small`."""
    path = _path(lab, **lab.size.small)
    return path if path.exists() else train(lab, **lab.size.small)[0]
