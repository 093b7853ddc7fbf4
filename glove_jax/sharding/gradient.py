"""An objective and its gradient over minibatches, across the mesh.

Each device owns a slice of the words and a share of every minibatch's cells. It gathers all the parameters,
sums its share's gradient, and gets back the total for its own words. The kernels want words by rank, so
parameters in vocabulary order are reordered on the way in, and their gradient on the way out.
"""

from typing import Any

import jax
import jax.numpy as jnp
from jax import lax
from jax.sharding import Mesh
from jaxtyping import Array, Int

from glove_jax.model.objective import Objective
from glove_jax.model.params import Params
from glove_jax.sharding.kernels import Data, Scalar, add_minibatch, pack, unpack
from glove_jax.sharding.mesh import AXIS, SPLIT, WHOLE

DEALT_OUT = ("tiles", "segments", "shifts", "draws")  # the rest of Data is whole on every device
DATA_SHARDING = Data._make(SPLIT if name in DEALT_OUT else WHOLE for name in Data._fields)


def loss_and_gradient(
    params: Params, data: Data, objective: Objective, minibatches: Int[Array, " minibatches"], mesh: Mesh
) -> tuple[Scalar, Params]:
    """Under `jit`: the sum over the cells of these minibatches, and its gradient."""

    def on_device(
        mine: Params, data: Data, objective: Objective, minibatches: Array
    ) -> tuple[Scalar, Params]:
        table = _rows(lax.all_gather(pack(mine), AXIS, tiled=True), data.ids)
        zeros = jnp.zeros((), table.dtype), jnp.zeros_like(table)
        (loss, grads), _ = lax.scan(
            lambda sums, k: (add_minibatch(objective, table, data, k, sums), None), zeros, minibatches
        )
        return lax.psum(loss, AXIS), unpack(lax.psum_scatter(_rows(grads, data.ranks), AXIS, tiled=True))

    words = len(params.word)
    even = jax.tree.map(lambda x: jnp.pad(x, [(0, -words % mesh.size)] + [(0, 0)] * (x.ndim - 1)), params)
    # check_vma is off because the only sums across devices are the two written above.
    specs: Any = {"in_specs": (SPLIT, DATA_SHARDING, WHOLE, WHOLE), "out_specs": (WHOLE, SPLIT)}
    loss, grads = jax.shard_map(on_device, mesh=mesh, check_vma=False, **specs)(
        even, data, objective, minibatches
    )
    return loss, jax.tree.map(lambda x: x[:words], grads)


def _rows(table: Array, which: Array | None) -> Array:
    if which is None:
        return table
    flat = table.reshape(len(table), -1)  # which XLA gathers more quickly
    return flat.at[which].get(mode="promise_in_bounds").reshape(-1, *table.shape[1:])
