"""A sweep's results.csv and plots."""

import re
from pathlib import Path

from matplotlib.figure import Figure

from glove_jax import plots
from glove_jax._support.manifests import RUN_MANIFEST, SWEEP_MANIFEST
from glove_jax._support.progress import log
from glove_jax.sweeps.results import Sweep


def write_report(result: Sweep, folder: Path) -> None:
    """Replace results.csv and the plots of any earlier grid."""
    result.write_csv(folder / "results.csv")
    names = {row["run"] for row in result.rows}
    if others := [path for path in folder.iterdir() if path.name not in names and RUN_MANIFEST.marks(path)]:
        log.info(f"{len(others)} more runs in {folder} are outside this grid, and so not in its results")
    figures = _figures(result)
    for path in folder.glob("*.png"):
        if path.name in SWEEP_MANIFEST.read(folder).get("plots", ()):
            path.unlink()
    SWEEP_MANIFEST.write(folder, {"plots": list(figures)})
    for name, figure in figures.items():
        plots.save(figure, folder / name, force=True)


def _figures(result: Sweep) -> dict[str, Figure]:
    figures = {}
    for benchmark in result.benchmarks:
        stem = re.sub(r"[^\w.-]", "_", benchmark)
        figures[f"heat-map-{stem}.png"] = result.heat_map(benchmark)
        scored = {name: run for name, run in result.runs.items() if len(run.scores_by_epoch(benchmark)) > 1}
        if scored:
            figures[f"learning-{stem}.png"] = plots.learning(scored, benchmark)
    return figures
