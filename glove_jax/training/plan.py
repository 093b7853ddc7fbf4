"""Everything that decides a run's result, apart from the counts."""

from dataclasses import asdict, dataclass, replace
from typing import Any

import jax
import jax.numpy as jnp
import optax
import xxhash
from jax.tree_util import Partial

from glove_jax._support.errors import GloveError
from glove_jax.model.contrastive import IvLBL, SkipGram, Softmax
from glove_jax.model.objectives import Cell, CellLoss, Custom, Glove, Objective
from glove_jax.model.optimizer import BIAS_RATE, Adagrad
from glove_jax.model.params import Params
from glove_jax.runs.folder import versions
from glove_jax.sharding.gradient import PRECISION
from glove_jax.sharding.layout import GROUPS
from glove_jax.sharding.noise import SAMPLES
from glove_jax.sharding.tiling import CELLS_PER_WORD_AND_STEP, DENSITY, FEWEST_STEPS
from glove_jax.training.pretrained import Pretrained
from glove_jax.training.settings import DEFAULT_DIM, TrainSettings

OBJECTIVES = {"glove": Glove, "softmax": Softmax, "sgns": SkipGram, "ivlbl": IvLBL}

# Our own parts are fingerprinted by their constants: a trace would change with each version of JAX.
DEFAULT_OPTIMIZER = f"adagrad, biases at {BIAS_RATE}"
STEPS = (
    f"at least {FEWEST_STEPS}, {CELLS_PER_WORD_AND_STEP} cells a word, density {DENSITY}, "
    f"{GROUPS} groups, {SAMPLES} samples"
)


def users_function(objective: Any) -> CellLoss | None:
    """In a new wrapper, or jit would reuse a trace made before the function's globals changed."""
    return Partial(objective) if callable(objective) else None


@dataclass(frozen=True)
class Plan:
    """Settings with their defaults filled in, and any function, optimiser and vectors of the user's."""

    settings: TrainSettings
    function: CellLoss | None = None
    transformation: optax.GradientTransformation | None = None
    pretrained: Pretrained | None = None

    def __post_init__(self) -> None:
        given, old = self.settings, self.pretrained
        dim = given.dim or (old.vectors.dim if old else DEFAULT_DIM)
        if old and old.vectors.dim != dim:
            raise GloveError(
                f"--dim is {dim}, but the vectors of --init-from have {old.vectors.dim} dimensions"
            )
        if given.anchor and not old:
            raise GloveError("--anchor ties the result to --init-from, which is missing")
        rate = given.learning_rate
        if self.transformation is None:
            rate = OBJECTIVES[given.objective].rate / dim**0.5 if rate is None else rate
        elif not isinstance(self.transformation, optax.GradientTransformation):
            raise GloveError("optimizer must be an optax transformation, such as optax.adam(0.01)")
        elif rate is not None:
            raise GloveError("learning_rate is for the default optimiser: give your own its rate directly")
        object.__setattr__(self, "settings", replace(given, dim=dim, learning_rate=rate))

    @property
    def dim(self) -> int:
        return self.settings.dim or DEFAULT_DIM

    @property
    def recorded(self) -> dict[str, Any]:
        """The settings, as a run or a sweep shows them."""
        return asdict(self.settings) | ({"objective": "custom"} if self.function else {})

    @property
    def extra_tables(self) -> int:
        """A guess at the copies of the parameters that a user's parts add, such as Adam's moments."""
        return 2 * (self.transformation is not None) + 2 * (self.pretrained is not None)

    def objective(self, total: float) -> Objective:
        """`total` is the sum of the counts."""
        if self.function:
            return Custom(**self._fields_of(Glove), function=self.function)
        kind = OBJECTIVES[self.settings.objective]
        return kind(total=total) if kind is Softmax else kind(**self._fields_of(kind))

    def _fields_of(self, kind: Any) -> dict[str, Any]:
        return {
            name: getattr(self.settings, name)
            for name in kind.__dataclass_fields__
            if name in vars(self.settings)
        }

    def optimizer(self, accumulator: float = 1.0) -> Any:
        """A pytree with optax's `init` and `update`. `accumulator` matters only to the default's `init`."""
        if self.transformation is None:
            if not 1e-37 < accumulator < 1e30:  # past float32's range, AdaGrad would silently stand still
                raise GloveError("the gradients are too large or small for float32: scale the counts or loss")
            return Adagrad(self.settings.learning_rate, accumulator)  # type: ignore[arg-type]
        return optax.GradientTransformation(*map(Partial, self.transformation))

    def config(self, counts: dict[str, Any], fingerprint: str) -> dict[str, Any]:
        """Given the summary and the fingerprint of the counts."""
        fingerprints = {
            "counts": fingerprint,
            "starting_vectors": self.pretrained and self.pretrained.fingerprint,
            "objective": self._traced_objective() if self.function else self.settings.objective,
            "optimizer": self._traced_optimizer() if self.transformation else DEFAULT_OPTIMIZER,
            "steps": f"{STEPS}, {self.objective(1.0).steps_in_an_update(self.dim)} to an update",
        }
        return {
            "settings": {"method": "train", **self.recorded, "precision": PRECISION},
            "counts": counts,
            "fingerprints": fingerprints,
            "versions": versions("jax", "jaxlib", "optax", "flax", "orbax-checkpoint"),
        }

    def _traced_objective(self) -> str:
        block, objective = jnp.ones((2, 3, 4), jnp.float32), self.objective(1.0)
        return _traced(
            jax.value_and_grad(lambda s, cell: objective(s, cell).sum()), block, Cell(*[block] * 3)
        )

    def _traced_optimizer(self) -> str:
        optimizer = self.optimizer()
        params = Params(*(jnp.ones(shape, jnp.float32) for shape in ((3, 2), (3, 2), (3,), (3,))))
        return _traced(
            lambda p, s: (optimizer.init(p), optimizer.update(p, s, p)), params, optimizer.init(params)
        )


def _traced(function: Any, *example: Any) -> str:
    """A hash of what a function computes. It sees constants and helpers, and not names or comments."""
    program = jax.jit(lambda *args: function(*args)).lower(*example).as_text()
    return xxhash.xxh3_128_hexdigest(program.encode())
