"""`Recipe`: everything that decides a run's result, apart from the counts."""

import math
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import optax

from glove_jax._support.errors import GloveError, suggestion
from glove_jax._support.options import flag
from glove_jax.model import constants, probes
from glove_jax.model.contrastive import Contrastive
from glove_jax.model.models import PLAIN, TIED, Model, Variables, params_shapes
from glove_jax.model.objective import CellLoss, Function, Objective, fields_of
from glove_jax.model.objectives import OBJECTIVES
from glove_jax.model.optimizer import Adagrad, Optimizer
from glove_jax.sharding.capacity import Footprint
from glove_jax.sharding.layout import minibatches_for
from glove_jax.training.pretrained import Pretrained
from glove_jax.training.settings import DEFAULT_DIM, TrainSettings
from glove_jax.vectors import subword_fit

ObjectiveLike = str | Objective | CellLoss


def as_objective(given: ObjectiveLike) -> Objective:
    if isinstance(given, Objective):
        return given
    if isinstance(given, str):
        if given not in OBJECTIVES:
            hint = suggestion(given.lower(), OBJECTIVES)
            raise GloveError(
                f"objective (--objective) must be {' or '.join(OBJECTIVES)}, not {given!r}{hint}"
            )
        return OBJECTIVES[given]()
    if isinstance(given, type):
        raise GloveError(f"objective must be an instance, such as {given.__name__}(), and not its class")
    if not callable(given):
        raise GloveError(f"objective must be a name, an Objective or a function, not {given!r:.60}")
    return Function(given if isinstance(given, Hashable) else partial(given))


def name_of(objective: Objective) -> str:
    if isinstance(objective, Function):
        name = getattr(objective.function, "__name__", "")
        return name if name.isidentifier() and name not in OBJECTIVES else "custom"
    built_in = [name for name, kind in OBJECTIVES.items() if type(objective) is kind]
    return built_in[0] if built_in else type(objective).__name__


def options_of(objective: Objective) -> dict[str, Any]:
    """The fields that `train` and `sweep` can set."""
    return {} if isinstance(objective, Function) else fields_of(objective)


def with_options(objective: Objective, options: Mapping[str, Any]) -> Objective:
    for name in options:
        if name not in options_of(objective):
            raise GloveError(f"{name} ({flag(name)}) does not apply to --objective {name_of(objective)}")
    return objective.replace(**options)


@dataclass(frozen=True)
class Recipe:
    """`settings` are as the user gave them, and the properties fill in their defaults."""

    settings: TrainSettings
    objective: Objective
    own_optimizer: optax.GradientTransformationExtraArgs | None = None
    own_model: Model = PLAIN
    pretrained: Pretrained | None = None
    names: Mapping[str, str] = field(default_factory=dict)  # that a sweep has given to any of those parts

    def __post_init__(self) -> None:
        given = self.settings
        if self.pretrained and self.pretrained.vectors.dim != self.dim:
            raise GloveError(
                f"--dim is {self.dim}, but the vectors of --init-from "
                f"have {self.pretrained.vectors.dim} dimensions"
            )
        if given.anchor and not self.pretrained:
            raise GloveError("--anchor ties the result to --init-from, which is missing")
        if self.own_optimizer is not None and given.learning_rate is not None:
            raise GloveError("learning_rate is for the default optimiser: give your own its rate directly")
        if given.tied and self.own_model is not PLAIN:
            raise GloveError("tied is a model too: give either it or model")
        if not self.model.takes_init and (self.pretrained or given.init in ("fitted", "spectral")):
            option = "init_from" if self.pretrained else f'init="{given.init}"'
            raise GloveError(
                f"{option} cannot reach this model: give its __call__ an argument for the first Params"
            )

    @property
    def model(self) -> Model:
        return TIED if self.settings.tied else self.own_model

    @cached_property
    def dim(self) -> int:
        if self.settings.dim:
            return self.settings.dim
        if self.pretrained:
            return self.pretrained.vectors.dim
        return DEFAULT_DIM if self.model.takes_init else self.model.shapes(None)[2].word.shape[-1]

    @cached_property
    def trace_hash(self) -> str:
        return probes.trace_hash(self.objective)

    @property
    def sample(self) -> float:
        return self.objective.default_sample if self.settings.sample is None else self.settings.sample

    @cached_property
    def init(self) -> str:
        """Fitted, wherever that can be done."""
        if self.settings.init:
            return self.settings.init
        can_fit = isinstance(self.objective, Contrastive) or probes.has_minimum(self.objective)
        return "fitted" if can_fit and self.model.takes_init else "random"

    @property
    def learning_rate(self) -> float | None:
        if self.own_optimizer is not None or self.settings.learning_rate is not None:
            return self.settings.learning_rate
        return (
            constants.PAPER_RATE if self.init == "random" else self.objective.default_rate
        ) / self.dim**0.5

    @property
    def decays(self) -> bool:
        """Whether there will be weight decay. By default its size comes from the init."""
        if self.settings.weight_decay is not None:
            return self.settings.weight_decay > 0
        return not (self.init == "random" or self.pretrained or isinstance(self.objective, Contrastive))

    def optimizer(self, accumulator: float = 1.0) -> Optimizer:
        """`accumulator` matters only to the default's `init`."""
        if self.own_optimizer is not None:
            return self.own_optimizer
        if not 1e-37 < accumulator < 1e30:  # past float32's range, AdaGrad would silently stand still
            raise GloveError("the gradients are too large or small for float32: scale the counts or loss")
        rate = self.learning_rate or 0.0
        if self.init == "random":
            bias_rate = constants.PAPER_BIAS_RATE * rate / (constants.PAPER_RATE / self.dim**0.5)
            return Adagrad(rate, accumulator, bias_rate, constants.PAPER_BIAS_ACCUMULATOR)
        return Adagrad(rate, accumulator, constants.BIAS_RATE * rate, accumulator)

    def updates(self, words: int, cells: int) -> int:
        """In an epoch. Each visits every parameter, so by default as few as need no more epochs."""
        if self.settings.updates:
            return self.settings.updates
        together = constants.MINIBATCHES_IN_AN_UPDATE
        if self.init == "random":
            together = 1
        elif isinstance(self.objective, Contrastive):
            together = 2 if self.dim >= constants.CONTRASTIVE_WIDE_DIM else 1
        return minibatches_for(words, cells) // together

    def minibatches(self, words: int, cells: int) -> int:
        return minibatches_for(words, cells, self.updates(words, cells))

    def variable_shapes(self, words: int) -> tuple[Variables, Variables]:
        """Of the model's trained and fixed variables."""
        return self.model.shapes(params_shapes(words, self.dim))[:2]

    def footprint(self, words: int) -> Footprint:
        """With a guess at the copies of the parameters that each of a user's parts adds."""
        parts = self.own_optimizer is not None, self.pretrained is not None, self.own_model is not PLAIN
        tables = 2 * sum(parts) + self.settings.tied
        if self.settings.subwords:  # their vectors take the room of an update's gradient and copies
            tables += math.ceil(subword_fit.BYTES_PER_WORD / Footprint(1, self.dim).table)
        return Footprint(words, self.dim, tables)
