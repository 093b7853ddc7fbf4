"""Variables and optimiser state on the mesh.

An array is split along its longest axis, which for vectors is the words'. Between programs JAX can only
split an axis evenly, so it is stored with zeros at the end. Inside a program it has its true shape, and that
is all that a model or an optimiser sees.
"""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from glove_jax._support.parallel import in_threads
from glove_jax.sharding.layout import Longs
from glove_jax.sharding.mesh import AXIS, WHOLE, place

SHORTEST_SPLIT = 64  # an array with no axis this long is whole on every device


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Padded:
    array: Any
    shape: tuple[int, ...] = field(metadata={"static": True})

    @property
    def trimmed(self) -> Any:
        return trim(self.array, self.shape)


def trim(array: Any, shape: tuple[int, ...]) -> Any:
    return array if array.shape == shape else array[tuple(map(slice, shape))]


def _split(shape: tuple[int, ...], mesh: Mesh) -> tuple[PartitionSpec, list[tuple[int, int]]]:
    """How an array is split, and the zeros that each axis needs for that."""
    if max(shape, default=0) < SHORTEST_SPLIT:
        return WHOLE, []
    axis = shape.index(max(shape))
    return PartitionSpec(*[None] * axis, AXIS), [
        (0, -n % mesh.size if k == axis else 0) for k, n in enumerate(shape)
    ]


def _is_padded(node: Any) -> bool:
    return isinstance(node, Padded)


def trimmed(tree: Any) -> Any:
    """Under `jit`: the arrays of a padded tree, with their true shapes."""
    return jax.tree.map(lambda leaf: leaf.trimmed, tree, is_leaf=_is_padded)


def sharded(tree: Any, mesh: Mesh) -> Any:
    """Under `jit`: keep arrays of their true shapes split, so that no device holds the whole of one."""

    def split(array: jax.Array) -> jax.Array:
        return jax.lax.with_sharding_constraint(array, NamedSharding(mesh, _split(array.shape, mesh)[0]))

    return jax.tree.map(split, tree)


def padded(tree: Any, mesh: Mesh) -> Any:
    """Under `jit`: a tree as it is kept between programs."""

    def pad(array: jax.Array) -> Padded:
        spec, zeros = _split(array.shape, mesh)
        even = jnp.pad(array, zeros) if np.any(zeros) else array
        return Padded(jax.lax.with_sharding_constraint(even, NamedSharding(mesh, spec)), array.shape)

    return jax.tree.map(pad, tree)


def padded_shapes(shapes: Any, mesh: Mesh) -> Any:
    """What `padded` gives for a tree of these shapes, without its numbers."""

    def pad(like: jax.ShapeDtypeStruct) -> Padded:
        spec, zeros = _split(like.shape, mesh)
        even = like.update(shape=_longer(like.shape, zeros), sharding=NamedSharding(mesh, spec))
        return Padded(even, like.shape)

    return jax.tree.map(pad, shapes)


def _longer(shape: tuple[int, ...], zeros: list[tuple[int, int]]) -> tuple[int, ...]:
    return tuple(n + after for n, (_, after) in zip(shape, zeros, strict=True)) if zeros else shape


class RowOrder(NamedTuple):
    """Row k on the mesh is row `ids[k]` on the host, and zeros follow to make `rows` in all."""

    ids: Longs
    rows: int


def to_mesh(tree: Any, mesh: Mesh, order: RowOrder | None = None) -> Any:
    """A padded tree from the host's arrays. Always a copy, since an epoch overwrites its state."""

    def pad(array: Any) -> Padded:
        shape = (order.rows, *array.shape[1:]) if order else array.shape
        zeros = _split(shape, mesh)[1]
        if not order:
            return Padded(np.pad(array, zeros) if zeros else array.copy(), shape)
        even = np.zeros(_longer(shape, zeros), array.dtype)
        np.take(array, order.ids, 0, trim(even, array.shape), mode="clip")  # "clip" writes in place
        return Padded(even, shape)

    def send(leaf: Padded) -> Padded:
        spec = _split(leaf.shape, mesh)[0]
        if spec == WHOLE and not order:
            return Padded(jax.device_put(leaf.array, NamedSharding(mesh, WHOLE)), leaf.shape)
        return Padded(place(leaf.array, mesh, spec), leaf.shape)

    leaves, structure = jax.tree.flatten(tree)
    # Only this thread sends, since every process must do so in the same order.
    return structure.unflatten([send(leaf) for leaf in in_threads(pad, leaves, 2, ahead=1)])


def to_host(tree: Any, order: RowOrder | None = None) -> Any:
    """A padded tree as NumPy's arrays, each copied once. Every process gets it all, and must ask for it.

    Leaves that are on the host already stay as they are.
    """

    def gather(leaf: Any) -> Any:
        if not isinstance(leaf, Padded) or leaf.array.is_fully_addressable:
            return leaf
        return Padded(jax.device_put(leaf.array, NamedSharding(leaf.array.sharding.mesh, WHOLE)), leaf.shape)

    def fetch(leaf: Any) -> Any:
        if not isinstance(leaf, Padded):
            return leaf
        array = leaf.array
        if array.is_fully_replicated and not order:
            return trim(jax.device_get(array), leaf.shape).copy()
        host, rows = np.empty(array.shape, array.dtype), np.arange(len(array))
        if order:
            rows[: len(order.ids)] = order.ids
        # A shard at a time, since the array would keep a joined copy.
        for shard in array.addressable_shards[: 1 if array.is_fully_replicated else None]:
            host[rows[shard.index[0]], *shard.index[1:]] = shard.data
        return np.ascontiguousarray(trim(host, (len(order.ids), *leaf.shape[1:]) if order else leaf.shape))

    leaves, structure = jax.tree.flatten(tree, _is_padded)
    return structure.unflatten(list(in_threads(fetch, map(gather, leaves), 2, ahead=1)))
