"""Variables and optimiser state on the mesh.

An array is split along its longest axis, which for vectors is the words'. Between programs JAX can only
split an axis evenly, so it is stored with zeros at the end. Inside a program it has its true shape, and that
is all that a model or an optimiser sees.
"""

from dataclasses import dataclass, field
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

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


def map_padded(function: Any, tree: Any) -> Any:
    return jax.tree.map(function, tree, is_leaf=lambda node: isinstance(node, Padded))


def trimmed(tree: Any) -> Any:
    """Under `jit`: the arrays of a padded tree, with their true shapes."""
    return map_padded(lambda leaf: leaf.trimmed, tree)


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


def to_mesh(tree: Any, mesh: Mesh) -> Any:
    """A padded tree from the host's arrays. Always a copy, since an epoch overwrites its state."""

    def send(array: Any) -> Padded:
        spec, zeros = _split(array.shape, mesh)
        if spec == WHOLE:
            return Padded(jax.device_put(array.copy(), NamedSharding(mesh, WHOLE)), array.shape)
        return Padded(place(np.pad(array, zeros), mesh, spec), array.shape)

    return jax.tree.map(send, tree)


def to_host(tree: Any) -> Any:
    """A padded tree as NumPy's arrays. Every process gets the whole of it, and must ask for it."""

    def fetch(leaf: Padded) -> Any:
        array = leaf.array
        if not array.is_fully_addressable:
            array = jax.device_put(array, NamedSharding(array.sharding.mesh, WHOLE))
        if array.is_fully_replicated:
            return trim(jax.device_get(array), leaf.shape).copy()
        host = np.empty(array.shape, array.dtype)
        for shard in array.addressable_shards:  # one at a time: the array would keep a joined copy
            host[shard.index] = shard.data
        return trim(host, leaf.shape)

    return map_padded(fetch, tree)
