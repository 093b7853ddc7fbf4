"""A sweep's results: a row for each run, and their means over seeds."""

import csv
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self

from matplotlib.figure import Figure

from glove_jax._support.checks import check_choice
from glove_jax._support.errors import GloveError
from glove_jax._support.files import PathLike, staged
from glove_jax._support.tables import Table, Tabular
from glove_jax.plots.curves import learning
from glove_jax.plots.grids import heat_map
from glove_jax.runs import Run
from glove_jax.sweeps.names import text
from glove_jax.sweeps.rows import Outcome, Row, axes_of, note_for, rows_of, setting_names
from glove_jax.sweeps.stored import read_outcomes


class Spread(NamedTuple):
    mean: float
    deviation: float | None  # the sample standard deviation, given two seeds

    def __str__(self) -> str:
        return f"{100 * self.mean:.1f}" + ("" if self.deviation is None else f" ± {100 * self.deviation:.1f}")


class Group(NamedTuple):
    """The runs that differ only in their seed."""

    settings: Row
    rows: list[Row]

    def spread(self, column: str) -> Spread | None:
        values = [row[column] for row in self.rows if row[column] is not None]
        if not values:
            return None
        return Spread(statistics.fmean(values), statistics.stdev(values) if len(values) > 1 else None)

    def score(self, benchmark: str) -> str:
        scored = sum(row[benchmark] is not None for row in self.rows)
        some = f" (of {scored})" if 0 < scored < self.count("finished") else ""
        return f"{self.spread(benchmark) or 'n/a'}{some}"

    def count(self, status: str) -> int:
        return sum(row["status"] == status for row in self.rows)

    @property
    def diverged(self) -> int:
        return self.count("diverged")

    @property
    def seeds(self) -> str:
        """Such as "2 (1 diverged)"."""
        others = ", ".join(
            f"{n} {status}" for status in ("diverged", "unfinished") if (n := self.count(status))
        )
        return f"{self.count('finished')} ({others})" if others else str(len(self.rows))


@dataclass(frozen=True, repr=False)
class Sweep(Tabular):
    """The runs of a grid or of a folder. `rows` are as in results.csv.

    Attributes:
        rows: For each point: `run`, its settings, `status`, `loss`, `seconds`, and each benchmark's
            score and coverage.
        runs: The finished runs, by the name in `run`.
        axes: The settings that vary, apart from the seed.
        benchmarks, settings: The names of the columns of scores, and of settings.
        note: What to bear in mind when comparing the rows.
    """

    rows: list[Row]
    runs: dict[str, Run]
    axes: list[str]
    benchmarks: list[str]
    settings: list[str]
    note: str = ""

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Every run in a sweep's folder, as it stands now. No vectors are read."""
        return cls.of(read_outcomes(path))

    @classmethod
    def of(
        cls, outcomes: list[Outcome], axes: list[str] | None = None, benchmarks: Sequence[str] = ()
    ) -> Self:
        """By default, the axes are found from the runs. `benchmarks` get columns even if none has a score."""
        rows, benchmarks = rows_of(outcomes, benchmarks)
        settings = setting_names(outcomes)
        axes = axes_of(rows, settings) if axes is None else axes
        runs = {outcome.name: outcome.run for outcome in outcomes if outcome.status == "finished"}
        return cls(rows, runs, axes, benchmarks, settings, note_for(axes, [row["init"] for row in rows]))

    def to_pandas(self) -> Any:
        """`rows` as a DataFrame, with coverage as two numbers, "NAME covered" of "NAME total"."""
        import pandas

        frame = pandas.DataFrame(self.rows)
        for name in self.benchmarks:
            frame[name] = frame[name].astype(float)
            both = frame[f"{name} covered"].astype("string").str.extract(r"(\d+) of (\d+)").astype("Int64")
            frame[f"{name} covered"], frame[f"{name} total"] = both[0], both[1]
        return frame

    def groups(self) -> list[Group]:
        """Best first, by their mean over the benchmarks that all have; in the rows' order if there are none.

        Never by loss: different weightings give losses that cannot be compared.
        """
        found, shared = self._by_settings(), self._shared_benchmarks()

        def rank(group: Group) -> tuple[bool, float]:
            means = [spread.mean for name in shared if (spread := group.spread(name))]
            return group.diverged > 0, -statistics.fmean(means or [-1])

        return sorted(found, key=rank) if shared else found

    def _by_settings(self) -> list[Group]:
        found: dict[tuple[Any, ...], Group] = {}
        for row in self.rows:
            settings = {axis: row[axis] for axis in self.axes}
            group = found.setdefault(tuple(settings.values()), Group(settings, []))
            if all(other["seed"] != row["seed"] for other in group.rows):  # two folders may hold one run
                group.rows.append(row)
        return list(found.values())

    def _shared_benchmarks(self) -> list[str]:
        scored = [group for group in self._by_settings() if any(map(group.spread, self.benchmarks))]
        return [name for name in self.benchmarks if all(group.spread(name) for group in scored)]

    def _covered(self, benchmark: str) -> str:
        """Points with the same vocabulary have the same coverage."""
        return (
            ", or ".join(dict.fromkeys(filter(None, (r[f"{benchmark} covered"] for r in self.rows))))
            or "none"
        )

    def table(self) -> Table:
        def cells(group: Group) -> list[str]:
            loss, seconds = group.spread("loss"), group.spread("seconds")
            return [
                *map(text, group.settings.values()),
                group.seeds,
                *map(group.score, self.benchmarks),
                f"{loss.mean:.4g}" if loss else "n/a",
                f"{seconds.mean:.1f}" if seconds else "n/a",
            ]

        ranked = "Best first, by mean score (x 100; ± is the standard deviation over seeds)."
        caption = ranked if self._shared_benchmarks() else "Not ranked: no benchmark has scored every point."
        coverage = [f"{name} covers {self._covered(name)}." for name in self.benchmarks]
        caption = "\n".join([f"{caption} Losses are not comparable.", *self.note.splitlines(), *coverage])
        header = (*self.axes, "seeds", *self.benchmarks, "loss", "seconds")
        return Table(header, list(map(cells, self.groups())), caption)

    def heat_map(self, benchmark: str) -> Figure:
        """A benchmark's mean score. The last axis runs across, and any others down."""
        check_choice("benchmark", benchmark, self.benchmarks)
        *down, across = self.axes or [""]
        cells = {}
        for group in self.groups():
            spread = group.spread(benchmark)
            shown = str(spread) if spread else "diverged" if group.diverged else "n/a"
            place = tuple(group.settings[axis] for axis in down), group.settings.get(across)
            cells[place] = (100 * spread.mean if spread else None, shown)
        rows = list(dict.fromkeys(tuple(row[axis] for axis in down) for row in self.rows))
        columns = list(dict.fromkeys(row.get(across) for row in self.rows))
        return heat_map(
            [[cells.get((row, column), (None, "")) for column in columns] for row in rows],
            (", ".join(down), [", ".join(text(value) or "-" for value in row) for row in rows]),
            (across, [text(value) or "-" for value in columns]),
            f"{benchmark} (x 100), {self._covered(benchmark)} covered",
        )

    def learning(self, benchmark: str) -> Figure:
        """A benchmark's score through training, with a curve for each group of seeds."""
        check_choice("benchmark", benchmark, self.benchmarks)
        if not (curves := self.curves(benchmark)):
            raise GloveError(f"no run has a curve for {benchmark}: sweep with --eval-every")
        return learning(curves, benchmark)

    def curves(self, benchmark: str) -> dict[str, list[Run]]:
        """The finished runs that were scored on the way, by their settings."""
        found = {}
        for group in self.groups():
            runs = [self.runs[row["run"]] for row in group.rows if row["run"] in self.runs]
            if runs := [run for run in runs if len(run.scores_by_epoch(benchmark)) > 1]:
                name = ", ".join(f"{axis} {text(value) or '-'}" for axis, value in group.settings.items())
                found[name or "every seed"] = runs
        return found

    def write_csv(self, path: Path) -> None:
        lines = [self.rows[0].keys(), *(row.values() for row in self.rows)]
        with staged(path, overwrite=True) as new, new.open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows(map(_as_text, line) for line in lines)


def _as_text(cell: Any) -> Any:
    """Users name benchmarks and parts, and a spreadsheet would run "=..." as a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(tuple("=+-@\t\r")) else cell
