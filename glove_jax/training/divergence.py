"""Telling when a run has gone wrong: its loss stops being finite, or ends above where it started."""

from pathlib import Path
from typing import Any

from glove_jax._support.errors import Diverged, GloveError
from glove_jax._support.manifests import RUN_MANIFEST, checkpoint_epochs
from glove_jax._support.progress import log
from glove_jax.model.objective import Objective, sums_all_cells
from glove_jax.runs.metrics import Record

MARGIN = 0.01  # of the starting loss, for rounding
SAMPLED_MARGIN = 0.5  # with a sum over all cells, whose first epochs overshoot on counts with little to learn
HARMLESS_ERROR = 0.3  # in a prediction: an init may fit tiny counts exactly, and any update then does worse


def loss_limit(objective: Objective, loss: float, penalty: float, mean_weight: float) -> float:
    """The most that a cell's mean loss may end at, given its first. A smaller penalty may pay for a rise."""
    margin = SAMPLED_MARGIN if sums_all_cells(objective) else MARGIN
    limit = loss + margin * abs(loss) + penalty
    return max(limit, mean_weight * HARMLESS_ERROR**2 / 2) if loss >= 0 else limit


def is_above(start: dict[str, float] | None, loss: float) -> bool:
    return start is not None and loss > start["loss_limit"]  # format 1 recorded no start


def warn_of_a_jump(metrics: list[Record], record: Record) -> None:
    if metrics and record["loss"] > 10 * metrics[-1]["loss"] > 0:
        log.warning(
            f"warning: the loss rose over tenfold in epoch {record['epoch']}; try a lower --learning-rate"
        )


def recorded(
    folder: Path | None, epoch: int, saved: int | None, rise: tuple[float, float] | None = None
) -> Diverged:
    """Note a divergence in the run's config, and return its error. `rise` is the first and the last loss."""
    what = (
        rise
        and f"training diverged: the loss began at {rise[0]:.3g}, and was {rise[1]:.3g} after epoch {epoch}"
    )
    if folder:
        RUN_MANIFEST.write(folder, RUN_MANIFEST.read(folder) | {"diverged": epoch, "divergence": what})
    return _error(epoch, what, saved)


def _error(epoch: int, what: str | None, saved: int | None) -> Diverged:
    what = what or f"the loss stopped being finite in epoch {epoch}"
    kept = "" if saved is None else f"; the checkpoint of epoch {saved} stays"
    return Diverged(f"{what}: try a lower --learning-rate{kept}")


def check_reachable(folder: Path | None, config: dict[str, Any]) -> None:
    """Refuse, before any work, to train to an epoch that the run in `folder` has passed or cannot reach."""
    saved, epochs = checkpoint_epochs(folder) if folder else [], config["settings"]["epochs"]
    if config["finished"][-1:] == [epochs] and epochs in saved:
        return  # its results can be written again, though an extension has begun
    if (reached := max([0, *saved, *config["finished"]])) > epochs:
        raise GloveError(f"{folder} has reached epoch {reached}, so --epochs {epochs} needs another --out")
    epoch, what = config["diverged"], config["divergence"]
    if epoch and (epoch == epochs or (epoch < epochs and not what)):  # a finite loss may yet come down
        raise _error(epoch, what, max(saved, default=None))
