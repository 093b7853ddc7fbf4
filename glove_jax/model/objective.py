"""`Objective`: what the trainer minimises."""

import abc
import dataclasses
import numbers
from collections.abc import Callable
from functools import partial, wraps
from typing import Any, ClassVar, NamedTuple, Self, dataclass_transform

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from glove_jax._support.errors import GloveError
from glove_jax._support.options import flag

Totals = Float[np.ndarray, "2 words"]  # the sums of X's rows, and of its columns

OBJECTIVES: dict[str, type["Objective"]] = {}  # the built-in ones, by their names for --objective


class Cell(NamedTuple):
    """What is known of a block of cells. Each array is positive, and broadcasts against their predictions."""

    count: Any  # X_ij
    word_total: Any  # the sum of row i
    context_total: Any  # the sum of column j
    total: Any = None  # the sum of X


CellLoss = Callable[[Array, Cell], Array]


@dataclass_transform(frozen_default=True)
class Objective(abc.ABC):
    """The base of every objective. With s_ij = w_i . w~_j + b_i + b~_j, the trainer minimises

        sum over X_ij > 0 of self(s_ij, cell)  +  sum over all i, j of u_i v_j self.all_cells(s_ij, cell)

    A subclass declares its fields and implements `__call__`. The second sum is optional.

    >>> import optax
    >>> class Huber(Objective):
    ...     delta: float = 1.0
    ...
    ...     def __call__(self, prediction, cell):
    ...         return optax.huber_loss(prediction - jnp.log(cell.count), delta=self.delta)
    >>> float(Huber(delta=0.5)(jnp.array(2.0), Cell(count=1.0, word_total=9.0, context_total=9.0)))
    0.875

    Subclasses become frozen dataclasses and pytrees, with no decorator. Each annotated field is an option
    of `train` and an axis of `sweep`. Floats and arrays are traced, so a new value compiles nothing. Any
    other field is static: Python may branch on it, and each value is compiled apart.
    """

    default_rate: ClassVar[float] = 1.5  # AdaGrad's, times sqrt(dim)
    default_sample: ClassVar[float] = 0.0  # of the `sample` option
    _traced: ClassVar[tuple[str, ...]]  # each instance's fields that are leaves

    @abc.abstractmethod
    def __call__(self, prediction: Float[Array, "*cells"], cell: Cell) -> Float[Array, "*cells"]:
        """The loss of each non-zero cell. It must be elementwise and pure.

        Args:
            prediction: s_ij for a block of cells.
            cell: Their counts and totals. The trainer masks empty cells, so logarithms are safe.
        """

    def all_cells(self, prediction: Float[Array, "*cells"], cell: Cell) -> Float[Array, "*cells"]:
        """Optional: a loss that every cell has, empty or not. Among rare words its sum is sampled.

        Args:
            prediction: s_ij for a block of cells.
            cell: Their totals. Its `count` is None: if empty cells alone should have this loss, subtract
                it again in `__call__`.
        """
        raise NotImplementedError

    def all_cells_weights(self, totals: Totals) -> Totals:
        """u and v, stacked. Words are sampled in proportion to them, so none may be negative.

        Args:
            totals: The sums of X's rows and of its columns, as a NumPy array of any number of words.
        """
        return (totals > 0).astype(np.float32)

    def __init_subclass__(cls, name: str | None = None) -> None:
        """`name` enters a built-in objective in the registry."""
        if "__init__" in vars(cls):
            raise GloveError(
                f"{cls.__name__} must declare fields, as in `delta: float = 1.0`, and no __init__"
            )
        dataclasses.dataclass(frozen=True)(cls)
        cls.__init__ = _checking_fields(cls.__init__)
        jax.tree_util.register_pytree_node(cls, _flatten, partial(_unflatten, cls))
        if name:
            OBJECTIVES[name] = cls

    def replace(self, **changes: Any) -> Self:
        """A copy with other values in some fields."""
        return dataclasses.replace(self, **changes)  # type: ignore[type-var]


def _checking_fields(init: Callable[..., None]) -> Callable[..., None]:
    """Wraps `__init__`, which leaves `__post_init__` to the subclass."""

    @wraps(init)
    def checked_init(self: Objective, *args: Any, **kwargs: Any) -> None:
        init(self, *args, **kwargs)
        fields = dataclasses.fields(self)  # type: ignore[arg-type]
        values = {field.name: _checked(field, getattr(self, field.name)) for field in fields}
        vars(self).update(values, _traced=tuple(name for name in values if _is_traced(values[name])))

    return checked_init


def _is_traced(value: Any) -> bool:
    return isinstance(value, float | np.ndarray | jax.Array | Objective)


def _checked(field: dataclasses.Field[Any], value: Any) -> Any:
    if isinstance(value, np.ndarray | jax.Array):
        return value
    if rule := field.metadata.get("rule"):
        return rule.check(field.name, value)
    value = value.item() if isinstance(value, np.generic) else value
    if field.type in (float, "float") and value is not None:  # so that delta=[1, 2] is traced too
        if not isinstance(value, numbers.Real):
            raise GloveError(f"{field.name} ({flag(field.name)}) must be a number, not {value!r}")
        return float(value)
    if type(value).__hash__ is None:
        raise GloveError(
            f"the field {field.name} holds a {type(value).__name__}: make it an array or a tuple"
        )
    return value


def _flatten(objective: Objective) -> tuple[list[Any], Any]:
    static = fields_of(objective)
    return [static.pop(name) for name in objective._traced], (objective._traced, tuple(static.items()))


def _unflatten(cls: type[Objective], structure: Any, leaves: Any) -> Objective:
    """Without `__init__`, whose checks JAX's placeholders would fail."""
    objective, (traced, static) = object.__new__(cls), structure
    vars(objective).update([*static, *zip(traced, leaves, strict=True)], _traced=traced)
    return objective


def fields_of(objective: Objective) -> dict[str, Any]:
    return {field.name: getattr(objective, field.name) for field in dataclasses.fields(objective)}  # type: ignore[arg-type]


def sums_all_cells(objective: Objective) -> bool:
    return type(objective).all_cells is not Objective.all_cells


def _elementwise(loss: CellLoss, prediction: Array, cell: Cell) -> Array:
    """Zeros in `cell` become ones first: masking ln 0 afterwards would still leave NaN gradients."""
    losses = loss(prediction, jax.tree.map(lambda x: jnp.where(x > 0, x, 1), cell))
    if jnp.shape(losses) != prediction.shape:
        raise GloveError("an objective must return one loss for each prediction: do not sum them")
    return losses.astype(prediction.dtype)


def nonzero_losses(objective: Objective, prediction: Array, cell: Cell) -> Array:
    """The terms of the first sum, for a block that may have empty cells."""
    return jnp.where(cell.count > 0, _elementwise(objective, prediction, cell), 0)


def all_cell_losses(objective: Objective, prediction: Array, cell: Cell) -> Array:
    """The terms of the second sum, before their weights."""
    return _elementwise(objective.all_cells, prediction, cell._replace(count=None))


def weights_of(objective: Objective, totals: Totals) -> Totals:
    """u and v of the second sum."""
    weights = np.asarray(objective.all_cells_weights(totals), np.float32)
    if weights.shape != totals.shape or not (np.isfinite(weights) & (weights >= 0)).all():
        raise GloveError("all_cells_weights must return the shape of totals, finite and with none negative")
    return weights


def slopes(objective: Objective, prediction: Array, cell: Cell) -> Array:
    """The derivative of each of `nonzero_losses` by its prediction."""
    return jax.grad(lambda s: nonzero_losses(objective, s, cell).sum())(prediction)


class Function(Objective):
    """A plain function `(prediction, cell)`, as an objective."""

    function: CellLoss

    def __call__(self, prediction: Array, cell: Cell) -> Array:
        return self.function(prediction, cell)
