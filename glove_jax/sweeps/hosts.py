"""The processes of `sweep --coordinator`. They agree on their parts, work apart, and leave together."""

import itertools
import time
from collections.abc import Sequence
from typing import Any

import jax
import xxhash
from jax._src.distributed import global_state

from glove_jax._support.errors import GloveError
from glove_jax.training import processes

SECONDS_BETWEEN_LOOKS = 0.2
_MEETINGS = itertools.count()


def own_points(grid: Sequence[object]) -> slice:
    """`grid` has something with the same `repr` in every process for each point."""
    if len(meet(xxhash.xxh3_64_hexdigest(repr(grid).encode()))) > 1:
        raise GloveError("the processes have different grids: give every one the same command")
    return slice(jax.process_index(), None, jax.process_count())


def meet(message: str = "here") -> set[str]:
    """Every process's message. Unlike a collective, this waits for as long as they are all alive."""
    if not processes.several():
        return {message}
    store: Any = global_state.client
    place = f"glove-jax/meetings/{next(_MEETINGS)}"
    store.key_value_set(f"{place}/{jax.process_index()}", message)
    while len(present := store.key_value_dir_get(place)) < jax.process_count():
        time.sleep(SECONDS_BETWEEN_LOOKS)
    return {message for _, message in present}
