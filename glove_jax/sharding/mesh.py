"""The devices, and the one axis along which everything is sharded."""

import contextlib
import os
import re
from collections.abc import Generator
from typing import Any

import jax
import numpy as np
from jax.sharding import AxisType, Mesh, NamedSharding, PartitionSpec

from glove_jax._support.errors import GloveError, first_line
from glove_jax._support.parallel import claim_cpu_devices
from glove_jax.sharding.layout import Batching

AXIS = "devices"
SPLIT = PartitionSpec(AXIS)  # by words for parameters and optimiser state, by shares for counts
WHOLE = PartitionSpec()
BATCHES_VARIABLE = "GLOVE_JAX_BATCHES"  # for the sizes that experiments/accelerator.py finds


def mesh_of(devices: Any) -> Mesh:
    return Mesh(np.ravel(devices), (AXIS,), axis_types=(AxisType.Auto,))


def available_devices(number: int | None) -> list[Any]:
    """Every accelerator, or a CPU device to a core; or the first `number` of each process."""
    claim_cpu_devices(number or 0)
    asked = os.environ.get("JAX_PLATFORMS", "")
    try:
        backend = jax.default_backend()
    except RuntimeError as error:
        raise GloveError(f"JAX cannot start: {first_line(error)}") from error
    if asked and backend == "cpu" and "cpu" not in asked.split(","):  # the CPU is only there for streaming
        raise GloveError(f"JAX_PLATFORMS is {asked}, but JAX finds no such device")
    if number and number > jax.local_device_count():
        raise GloveError(f"--devices is {number}, but JAX has started with {jax.local_device_count()}")
    return [device for k in range(jax.process_count()) for device in jax.local_devices(k)[:number]]


def on_cpu(mesh: Mesh) -> bool:
    return mesh.devices.flat[0].platform == "cpu"


def batch_sizes(cpu: bool) -> tuple[int, ...]:
    """Of tiles, segments and draws. A CPU's should stay in its cache; an accelerator wants few launches."""
    if not (given := os.environ.get(BATCHES_VARIABLE)):
        return (1, 16, 1) if cpu else (128, 8192, 256)
    if not re.fullmatch(r"([1-9][0-9]{0,8},){3}", f"{given},"):
        raise GloveError(f"{BATCHES_VARIABLE} must be three sizes, such as 128,8192,256, not {given!r}")
    return tuple(map(int, given.split(",")))


def batching_for(mesh: Mesh) -> Batching:
    return Batching(mesh.size, *batch_sizes(on_cpu(mesh)))


def place(tree: Any, mesh: Mesh, spec: PartitionSpec) -> Any:
    """Each process reads only its own devices' parts of the arrays."""
    sharding = NamedSharding(mesh, spec)
    return jax.tree.map(
        lambda x: jax.make_array_from_callback(x.shape, sharding, x.__getitem__, x.dtype), tree
    )


@contextlib.contextmanager
def reporting_memory() -> Generator[None]:
    """Turn a device's running out of memory into one line."""
    try:
        yield
    except (jax.errors.JaxRuntimeError, ValueError) as error:
        if not str(error).startswith("RESOURCE_EXHAUSTED"):
            raise
        cause = first_line(error)
        raise GloveError(f"a device ran out of memory: lower --dim or --max-vocab ({cause})") from error
