"""What counts as a co-occurrence."""

from dataclasses import dataclass

from glove_jax._support.options import option
from glove_jax.corpus.settings import CorpusSettings

WINDOWING = ("window", "context", "weighting")  # these decide the counts of given tokens


@dataclass(frozen=True, kw_only=True)
class CountSettings(CorpusSettings):
    window: int = option(10, int, "context words on each side", least=1, most=10_000)
    context: str = option("symmetric", str, "which side is context", choices=("symmetric", "left"))
    weighting: str = option(
        "harmonic", str, "a pair at distance d adds 1/d, or 1 if flat", choices=("harmonic", "flat")
    )
    scheduler: str | None = option(None, str, "count on the Dask cluster at this address", metavar="ADDRESS")

    @property
    def sides(self) -> int:
        return 2 if self.context == "symmetric" else 1
