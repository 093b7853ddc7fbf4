"""Reading a sweep's folder, which other processes may be filling. Only small files are opened."""

import csv
import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from glove_jax._support.buckets import as_path
from glove_jax._support.errors import GloveError
from glove_jax._support.files import PathLike, is_hidden, open_text, staged
from glove_jax._support.manifests import RUN_MANIFEST, SWEEP_MANIFEST
from glove_jax.runs import Run
from glove_jax.sweeps.rows import Outcome, Score, setting_names

SCORES_FILE = "scores.json"  # in a point's folder
RESULTS_FILE = "results.csv"
READERS = 10  # threads, since in a bucket each file is a request
FORMAT_1_RESULTS_FILE = ".results-of-format-1.csv"  # its only record of coverage, and of scores added later


def read_outcomes(path: PathLike) -> list[Outcome]:
    """Every run, in the order of their settings."""
    folder = as_path(path)
    earlier = _format_1_scores(folder, SWEEP_MANIFEST.read(path)["version"])
    names = [run.name for run in folder.iterdir() if not is_hidden(run.name)]
    with ThreadPoolExecutor(READERS) as pool:
        outcomes = list(
            filter(None, pool.map(lambda name: read_outcome(folder, name, earlier), sorted(names)))
        )
    settings = setting_names(outcomes)

    def place(outcome: Outcome) -> list[tuple[int, Any]]:
        values = map(outcome.settings.get, settings)
        return [(0, 0) if v is None else (2, v) if isinstance(v, str) else (1, v) for v in values]

    return sorted(outcomes, key=place)


def read_outcome(
    folder: Path, name: str, earlier: dict[Any, dict[str, Score]] | None = None
) -> Outcome | None:
    """None if that point has not begun."""
    if not RUN_MANIFEST.marks(folder / name):
        return None
    run = Run.load(folder / name)
    if run.config["settings"]["method"] != "train":
        return None
    epochs = run.config["settings"]["epochs"]
    if not run.config["finished"]:
        return Outcome(name, "diverged" if run.config["diverged"] else "unfinished", run, {})
    at_the_end = run.metrics[-1].get("scores", {}) if run.metrics else {}
    scores = {benchmark: Score(value) for benchmark, value in at_the_end.items()}
    return Outcome(name, "finished", run, scores | (earlier or {}).get((name, epochs), {}) | read_scores(run))


def read_scores(run: Run) -> dict[str, Score]:
    """Those of the results that the run has now."""
    if run.path is None or not (path := run.path / SCORES_FILE).exists():
        return {}
    try:
        stored = json.loads(path.read_bytes())
        scores = {name: Score(**score) for name, score in stored["scores"].items()}
        return scores if stored["epochs"] == run.config["settings"]["epochs"] else {}
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise GloveError(f"{path} is damaged: remove it, and sweep again to score that run") from error


def add_scores(run: Run, scores: dict[str, Score]) -> None:
    if run.path and (merged := (before := read_scores(run)) | scores) != before:
        content = {
            "epochs": run.config["settings"]["epochs"],
            "scores": {n: s._asdict() for n, s in merged.items()},
        }
        with staged(run.path / SCORES_FILE, overwrite=True) as path:
            path.write_text(json.dumps(content, indent=2) + "\n")


def _format_1_scores(folder: Path, version: int) -> dict[Any, dict[str, Score]]:
    """By a run's name and epochs."""
    names = [FORMAT_1_RESULTS_FILE, RESULTS_FILE] if version == 1 else [FORMAT_1_RESULTS_FILE]
    if not (path := next((folder / name for name in names if (folder / name).exists()), None)):
        return {}
    try:
        with open_text(path, newline="") as file:
            rows = list(csv.DictReader(file))
        return {
            (row["run"], int(row["epochs"])): {
                name.removeprefix("'"): Score(float(row[name]), row[f"{name} covered"])
                for name in row
                if row[name] and f"{name} covered" in row
            }
            for row in rows
        }
    except (ValueError, KeyError, TypeError, csv.Error) as error:
        raise GloveError(
            f"{path} is not as it was written: move it away, and sweep again to score"
        ) from error
