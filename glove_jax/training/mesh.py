"""The devices, and the one axis along which everything is sharded."""

import contextlib
from collections.abc import Generator
from typing import Any

import jax
import numpy as np
import psutil
from jax.sharding import AxisType, Mesh, NamedSharding, PartitionSpec

from glove_jax.errors import GloveError
from glove_jax.parallel import claim_cpu_devices
from glove_jax.training.layout import Batching

AXIS = "devices"
SPLIT = PartitionSpec(AXIS)  # by words for parameters and optimiser state, by shares for counts
WHOLE = PartitionSpec()


def mesh_of(devices: Any) -> Mesh:
    return Mesh(np.ravel(devices), (AXIS,), axis_types=(AxisType.Auto,))


def default_mesh(devices: int | None, bytes_per_device: int) -> Mesh:
    """Every accelerator, or a device for each core that fits in memory; or the first `devices`."""
    claim_cpu_devices(devices or 0)
    if devices and devices > jax.device_count():
        raise GloveError(f"--devices is {devices}, but JAX has started with {jax.device_count()}")
    if not devices and jax.default_backend() == "cpu":
        devices = max(1, psutil.virtual_memory().total // 2 // bytes_per_device)
    return mesh_of(jax.devices()[:devices])


def batching_for(mesh: Mesh) -> Batching:
    """A CPU wants batches that stay in its cache; an accelerator wants few, large launches."""
    on_cpu = mesh.devices.flat[0].platform == "cpu"
    return Batching(mesh.size, 1, 16, 1) if on_cpu else Batching(mesh.size, 128, 8192, 256)


def place(tree: Any, mesh: Mesh, spec: PartitionSpec) -> Any:
    return jax.device_put(tree, NamedSharding(mesh, spec))


@contextlib.contextmanager
def reporting_memory() -> Generator[None]:
    """Turn a device's running out of memory into one line."""
    try:
        yield
    except (jax.errors.JaxRuntimeError, ValueError) as error:
        if not str(error).startswith("RESOURCE_EXHAUSTED"):
            raise
        cause = str(error).partition("\n")[0]
        raise GloveError(f"a device ran out of memory: lower --dim or --max-vocab ({cause})") from error
