"""A sweep's results.csv and plots."""

import re

from matplotlib.figure import Figure

from glove_jax import plots
from glove_jax._support.buckets import as_path
from glove_jax._support.errors import BucketError, GloveError
from glove_jax._support.files import PathLike, staged
from glove_jax._support.manifests import SWEEP_MANIFEST
from glove_jax._support.progress import log
from glove_jax.sweeps.folder import in_turn
from glove_jax.sweeps.results import Sweep
from glove_jax.sweeps.stored import FORMAT_1_RESULTS_FILE, RESULTS_FILE


def refreshed(path: PathLike) -> Sweep:
    """Every run in the folder. Its report is written too, unless the folder is someone else's to write."""
    SWEEP_MANIFEST.read(path)  # make no lock in a folder that is not a sweep's
    try:
        return write_report(path)
    except (GloveError, BucketError) as error:
        result = Sweep.load(path)  # a fault in reading is still an error
        log.warning(f"warning: results.csv and the plots stay as they were: {error}")
        return result


def write_report(path: PathLike) -> Sweep:
    """Bring results.csv and the plots up to date with every run in the folder."""
    with in_turn(folder := as_path(path), "report"):  # so that the last to write has seen the most
        manifest, result = SWEEP_MANIFEST.read(folder), Sweep.load(folder)
        if not result.rows:
            return result
        table, former = folder / RESULTS_FILE, folder / FORMAT_1_RESULTS_FILE
        if manifest["version"] == 1 and table.exists() and not former.exists():
            with staged(former) as new:
                new.write_bytes(table.read_bytes())
        figures = _figures(result)
        for plot in folder.glob("*.png"):
            if plot.name in manifest.get("plots", ()) and plot.name not in figures:
                plot.unlink()
        SWEEP_MANIFEST.write(folder, {"plots": list(figures)})
        result.write_csv(table)
        for name, figure in figures.items():
            plots.save(figure, folder / name, force=True)
    return result


def _figures(result: Sweep) -> dict[str, Figure]:
    figures = {}
    for benchmark in result.benchmarks:
        stem = re.sub(r"[^\w.-]", "_", benchmark)
        figures[f"heat-map-{stem}.png"] = result.heat_map(benchmark)
        if result.curves(benchmark):
            figures[f"learning-{stem}.png"] = result.learning(benchmark)
    return figures
