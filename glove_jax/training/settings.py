"""What a training run computes, and how it is carried out."""

import re
from dataclasses import dataclass

from glove_jax._support.errors import GloveError
from glove_jax._support.options import Options, flag, option

DEFAULT_DIM = 100

# The options that only some objectives have, with their defaults.
OBJECTIVE_OPTIONS: dict[str, dict[str, float | str]] = {
    "glove": {"x_max": 100.0, "alpha": 0.75, "target": "log", "sample": 0.0},
    "softmax": {"sample": 5e-5},
    "sgns": {"sample": 5e-5, "negatives": 5.0, "smoothing": 0.75},
    "ivlbl": {"sample": 5e-5, "negatives": 5.0, "smoothing": 0.75},
}


def _per_objective(name: str) -> str:
    defaults = [f"{own[name]} for {objective}" for objective, own in OBJECTIVE_OPTIONS.items() if name in own]
    return f" (default: {', '.join(defaults)})"


def foreign_options(objective: str) -> list[str]:
    """The options that mean nothing to an objective."""
    every = dict.fromkeys(name for own in OBJECTIVE_OPTIONS.values() for name in own)
    return [name for name in every if name not in OBJECTIVE_OPTIONS[objective]]


@dataclass(frozen=True, kw_only=True)
class TrainSettings(Options):
    dim: int | None = option(
        None,
        int,
        f"the vectors' length (default: {DEFAULT_DIM}, or that of --init-from)",
        least=1,
        most=65_536,
    )
    epochs: int = option(25, int, "passes over the counts; a larger number continues a run", least=0)
    objective: str = option("glove", str, "what to minimise", choices=tuple(OBJECTIVE_OPTIONS))
    x_max: float | None = option(
        None, float, "the count from which the weight is 1" + _per_objective("x_max"), least=1e-6, most=1e12
    )
    alpha: float | None = option(
        None, float, "the weight's exponent" + _per_objective("alpha"), least=0, most=10
    )
    target: str | None = option(
        None, str, "fit ln X or ln(1 + X)" + _per_objective("target"), choices=("log", "log1p")
    )
    sample: float | None = option(
        None,
        float,
        "thin out words above this frequency; 0 for none" + _per_objective("sample"),
        least=0,
        most=1,
    )
    negatives: float | None = option(
        None, float, "noise pairs to a real pair" + _per_objective("negatives"), least=0.01, most=10_000
    )
    smoothing: float | None = option(
        None, float, "noise follows frequency to this power" + _per_objective("smoothing"), least=0, most=2
    )
    learning_rate: float | None = option(
        None, float, "AdaGrad's rate (default: from --dim and --objective)", least=0, most=1e30
    )
    seed: int = option(0, int, "decides the start and the order of steps", least=0)
    anchor: float = option(
        0.0, float, "how firmly to tie the result to --init-from", least=0, most=1e9, metavar="MU"
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in foreign_options(self.objective):
            if getattr(self, name) is not None:
                raise GloveError(f"{flag(name)} does not apply to --objective {self.objective}")
        for name, default in OBJECTIVE_OPTIONS[self.objective].items():
            if getattr(self, name) is None:
                object.__setattr__(self, name, default)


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
