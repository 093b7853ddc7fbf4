"""What a training run computes, and how it is carried out."""

import re
from dataclasses import dataclass

from glove_jax._support.errors import GloveError
from glove_jax._support.options import Options, option

DEFAULT_DIM = 100


@dataclass(frozen=True, kw_only=True)
class TrainSettings(Options):
    """The options of every objective. `Recipe` fills in those that are None."""

    sample: float | None = option(
        None,
        float,
        "thin out words above this frequency; 0 for none (default: 0 for glove, and 5e-05 for the others)",
        least=0,
        most=1,
    )
    dim: int | None = option(
        None,
        int,
        f"the vectors' length (default: {DEFAULT_DIM}, or that of --init-from)",
        least=1,
        most=65_536,
    )
    epochs: int = option(25, int, "passes over the counts; a larger number continues a run", least=0)
    learning_rate: float | None = option(
        None, float, "AdaGrad's rate (default: from --dim, --objective and --init)", least=0, most=1e30
    )
    seed: int = option(0, int, "decides the init and the order of minibatches", least=0)
    anchor: float = option(
        0.0, float, "how firmly to tie the result to --init-from", least=0, most=1e9, metavar="MU"
    )
    init: str | None = option(
        None,
        str,
        "fitted to the objective (default); the same, but from PMI for word2vec's objectives; "
        "or the paper's, which is the one for ablations",
        choices=("fitted", "spectral", "random"),
    )
    updates: int | None = option(None, int, "in an epoch (default: from the counts)", least=1, most=1024)
    weight_decay: float | None = option(
        None,
        float,
        "add this times |W|^2 + |W~|^2 to the loss (default: from the counts; 0 with --init random)",
        least=0,
        most=1e12,
    )
    tied: bool = option(False, bool, "make W and W~ one matrix")
    subwords: bool = option(
        False, bool, "then fit character n-grams, which improve rare words and give vectors to unseen ones"
    )


@dataclass(frozen=True, kw_only=True)
class Execution(Options):
    """These never change the vectors beyond rounding."""

    devices: int | None = option(
        None,
        int,
        "how many each process uses (default: every accelerator, or one to a core)",
        least=1,
        most=1024,
    )
    checkpoint_every: int | None = option(
        None, int, "(default: as often as costs under 2% of the time)", least=1, metavar="EPOCHS"
    )
    eval_every: int | None = option(
        None, int, "score the benchmarks this often (default: only at the end)", least=1, metavar="EPOCHS"
    )


@dataclass(frozen=True, kw_only=True)
class Launch(Options):
    """Training in several processes, each started with the same command."""

    coordinator: str | None = option(
        None, str, "HOST:PORT of process 0; or auto, on a TPU pod or under Slurm", metavar="ADDRESS"
    )
    processes: int | None = option(None, int, "how many there are, with an ADDRESS", least=1, most=65_536)
    process_id: int | None = option(None, int, "which this one is, from 0", least=0)

    def __post_init__(self) -> None:
        super().__post_init__()
        by_hand = self.coordinator not in (None, "auto")
        if (self.processes is not None, self.process_id is not None) != (by_hand, by_hand):
            raise GloveError("--coordinator HOST:PORT, --processes and --process-id go together")
        if by_hand and not re.fullmatch(r".+:\d{1,5}", self.coordinator or ""):
            raise GloveError(f"--coordinator must be HOST:PORT or auto, not {self.coordinator!r}")
        if by_hand and (self.process_id or 0) >= (self.processes or 0):
            raise GloveError(f"--process-id counts from 0, so it must be below --processes {self.processes}")
