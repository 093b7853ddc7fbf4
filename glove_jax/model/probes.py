"""What an objective, a model or an optimiser computes on fixed inputs.

A resume compares these numbers with the stored ones. They change when any code or constant behind them
does, and not with names, comments or the version of JAX.
"""

import re
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
import xxhash
from jaxtyping import Array

from glove_jax._support.errors import GloveError, first_line
from glove_jax.model.models import Model, Variables
from glove_jax.model.objective import (
    Cell,
    Objective,
    all_cell_losses,
    fields_of,
    nonzero_losses,
    slopes,
    sums_all_cells,
    weights_of,
)
from glove_jax.model.quadratic import bracket_minimum

PROBES = 64
UPDATE_NUMBERS = (0, *(2**k for k in range(15)))  # at which a schedule is probed


def _scattered(least: float, most: float, stride: int) -> np.ndarray:
    """Evenly spaced in logarithm. Each odd stride gives another order."""
    return np.geomspace(least, most, PROBES, dtype=np.float32)[np.arange(PROBES) * stride % PROBES]


_COUNTS = _scattered(0.02, 2e7, 1)
CELL = Cell(_COUNTS, _COUNTS * _scattered(1, 1e4, 27), _COUNTS * _scattered(1, 1e4, 39), np.float32(3e11))
TOTALS = np.stack([CELL.word_total, CELL.context_total])[:, ::8]
# Near ln X for small counts, but never so large that a logistic loss is lost in rounding.
PREDICTION = np.log(_COUNTS).clip(-3, 3) + _scattered(0.15, 2.5, 23) * np.resize(
    np.array([1, -1], np.float32), PROBES
)


def _evaluate(objective: Objective) -> tuple[list[Array], Array]:
    """Losses and slopes at the probes; and slopes at four points around ln X."""
    prediction, cell = jax.tree.map(jnp.asarray, (PREDICTION, CELL))
    found = [nonzero_losses(objective, prediction, cell), slopes(objective, prediction, cell)]
    if sums_all_cells(objective):
        losses, pull_back = jax.vjp(lambda s: all_cell_losses(objective, s, cell), prediction)
        found += [losses, *pull_back(jnp.ones_like(losses))]
    around = np.log(_COUNTS) + np.outer([-12, -0.05, 0.05, 12], np.ones(PROBES)).astype(np.float32)
    return found, slopes(
        objective, jnp.asarray(around), jax.tree.map(lambda x: x * np.ones_like(around), CELL)
    )


def trace_hash(objective: Objective) -> str:
    """A hash of the objective's trace, the same for any value of its traced fields.

    `jit` knows an objective only by its class. With this as a static argument, it also compiles again when
    a notebook has changed a function or a global that the objective calls.
    """
    traced = jax.make_jaxpr(lambda objective: _evaluate(objective))(objective)
    digest = xxhash.xxh3_128(re.sub(r"0x[0-9a-f]+", "", str(traced)).encode())
    for constant in traced.consts:
        digest.update(np.asarray(constant).tobytes())
    return digest.hexdigest()


@jax.jit(static_argnames="trace")
def _evaluated(objective: Objective, trace: str) -> tuple[list[Array], Array]:
    return _evaluate(objective)


@jax.jit(static_argnames="trace")
def _bracketed(objective: Objective, trace: str) -> tuple[Array, Array, Array]:
    return bracket_minimum(objective, jax.tree.map(jnp.asarray, CELL), (PROBES,))


def is_parabola(objective: Objective) -> bool:
    """Whether each cell's loss is weight (s - target)^2 / 2, for some weight and target."""
    far_left, left, right, far_right = np.asarray(_evaluated(objective, trace_hash(objective))[1], np.float64)
    weight = (far_right - far_left) / 24
    off_line = np.abs([left - (far_left + 11.95 * weight), right - (far_left + 12.05 * weight)])
    return bool((off_line <= 1e-3 * weight).all() and (left[weight == 0] == 0).all())


def has_minimum(objective: Objective) -> bool:
    """Whether a cell's loss is least at some finite prediction."""
    if is_parabola(objective):
        return True
    _, at_low, at_high = map(np.asarray, _bracketed(objective, trace_hash(objective)))
    return bool(((at_low <= 0) & (at_high > 0)).any())


def fields_read(objective: Objective) -> set[str]:
    """The fields that its methods look at."""
    read, kind = set(), type(objective)

    def spying(self: Objective, name: str) -> Any:
        read.add(name)
        return object.__getattribute__(self, name)

    spy: Any = object.__new__(type(kind.__name__, (kind,), {"__getattribute__": spying}))
    vars(spy).update(vars(objective))
    jax.eval_shape(lambda: _evaluate(spy))
    weights_of(spy, TOTALS)
    return read & set(fields_of(objective))


def of_objective(objective: Objective) -> str:
    found = list(_evaluated(objective, trace_hash(objective))[0])
    if sums_all_cells(objective):
        found.append(weights_of(objective, TOTALS))
    return _text(found)


def of_model(model: Model, trained: Variables, fixed: Variables) -> str:
    """`trained` and `fixed` are shapes."""

    def compute() -> list[Array]:
        return [_summary(array) for array in model.apply(*_pattern((trained, fixed), 0))]

    return _text([*jax.jit(compute)(), [array.size for array in jax.tree.leaves(trained)]])


def of_optimizer(optimizer: Any, trained: Variables) -> str:
    """Its updates as it chases a moving target, with its counters set to each of UPDATE_NUMBERS in turn."""

    def distance(variables: Variables, number: Array) -> Array:
        offsets = jax.tree.map(jnp.subtract, variables, _pattern(trained, number + 1))
        scale = (number + 1.0) ** 3.5 / 1e8  # up to about 1e7, so that an epsilon and a clip both show
        return scale.astype(jnp.float32) * optax.tree.norm(offsets, squared=True) / 2

    def update(carry: tuple[Variables, Any], number: Array) -> tuple[tuple[Variables, Any], Array]:
        variables, state = carry
        state = optax.tree.set(state, count=number) if optax.tree.get_all_with_path(state, "count") else state
        value_fn = partial(distance, number=number)
        value, grad = jax.value_and_grad(value_fn)(variables)
        updates, state = optimizer.update(grad, state, variables, value=value, grad=grad, value_fn=value_fn)
        moved = jax.tree.map(lambda x: jnp.clip(x, -1, 1), optax.apply_updates(variables, updates))
        return (moved, state), sum(map(_summary, jax.tree.leaves(updates)))  # type: ignore[return-value]

    def compute() -> Array:
        variables = _pattern(trained, 0)
        return jax.lax.scan(
            update, (variables, optimizer.init(variables)), jnp.array(UPDATE_NUMBERS, jnp.int32)
        )[1]

    try:
        return _text([jax.jit(compute)()])
    except (TypeError, ValueError, AttributeError) as error:
        raise GloveError(
            "the trainer cannot run this optimizer, to which it gives the gradient, the variables, "
            f"value, grad and value_fn: {type(error).__name__}: {first_line(error)}"
        ) from error


def _pattern(shapes: Variables, number: Any) -> Variables:
    """Arrays of numbers within 0.5 of 0. They come from integers, and so are the same everywhere."""

    def fill(k: int, like: Any) -> Array:
        bits = jnp.arange(like.size, dtype=jnp.uint32) + jnp.uint32(number * 7919 + k * 104729)
        bits *= np.uint32(2654435761)
        bits = (bits ^ bits >> 15) * np.uint32(2246822519)
        return ((bits >> 8).astype(jnp.float32) / 2**24 - 0.5).astype(like.dtype).reshape(like.shape)

    leaves, structure = jax.tree.flatten(shapes)
    return structure.unflatten([fill(k, like) for k, like in enumerate(leaves)])


def _summary(array: Array) -> Array:
    """Its length, plus a projection that shows a change in any few rows."""
    return 2 * jnp.linalg.norm(array.ravel()) + jnp.sum(array * _pattern(array, 99))


def _text(arrays: list[Any]) -> str:
    return " ".join(f"{number:.6g}" for array in arrays for number in np.ravel(array).tolist())
