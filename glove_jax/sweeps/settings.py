"""How a sweep is carried out."""

import re
from dataclasses import dataclass

from glove_jax._support.errors import GloveError
from glove_jax._support.options import Options, option


@dataclass(frozen=True, kw_only=True)
class SweepSettings(Options):
    """These never change a point's vectors beyond rounding."""

    parallel: int | None = option(
        None,
        int,
        "points to train at once, each on its own devices (default: from the memory)",
        least=1,
        most=1024,
    )
    part: str | None = option(
        None, str, "train every Nth point, from point K; K counts from 0", metavar="K/N"
    )
    keep: str = option("all", str, "what each point leaves on disk", choices=("all", "vectors", "scores"))
    tensorboard: bool = option(False, bool, "log each point's curves and settings for TensorBoard")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.part is not None and not re.fullmatch(r"\d{1,9}/\d{1,9}", self.part):
            raise GloveError(f"part (--part) must be K/N, such as 0/4, not {self.part!r}")
        if (own := self.own_points).start >= own.step:
            raise GloveError(f"--part K/N counts from 0, so K must be below N, and {self.part} has no points")

    @property
    def own_points(self) -> slice:
        first, step = map(int, (self.part or "0/1").split("/"))
        return slice(first, None, step)
