"""Several processes training as one. Process 0 leads: it counts, lays out, and writes the results."""

import json
import os
import platform
import threading
from collections.abc import Callable, Generator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import jax
import numpy as np
import psutil
from jax._src.distributed import global_state  # JAX has no public way to its store; Orbax uses this too
from jax.experimental import multihost_utils

from glove_jax._support import host
from glove_jax._support.errors import GloveError, PeerLost, first_line
from glove_jax.training.settings import Launch

SECONDS_OF_SILENCE = 30  # after which a process counts as dead
SECONDS_TO_JOIN = 300
WAIT, READY = 0, 1  # whether the leader has its message


def join(launch: Launch) -> None:
    """Meet the other processes, if there is a coordinator, and take this one's share of the host's GPUs.

    Call it before anything starts JAX. If the user has started `jax.distributed`, all that is theirs to do.
    """
    if jax.distributed.is_initialized():
        return
    is_chosen = "JAX_LOCAL_DEVICE_IDS" in os.environ or jax.config.read("jax_cuda_visible_devices") != "all"
    if launch.coordinator is not None:
        _initialize(launch)
    # Left alone, each process takes every GPU. Under srun or mpirun, `initialize` picks the one with the
    # task's number instead, which wastes the rest or, with --gpus-per-task, does not exist.
    if not is_chosen and (gpus := host.own_gpus()) and (launch.coordinator or host.local_rank().size > 1):
        jax.config.update("jax_cuda_visible_devices", ",".join(map(str, gpus)))
        if host.visible_gpus() < host.local_rank("gpus").size:  # or the first would fill a GPU
            os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")


def _initialize(launch: Launch) -> None:
    jax.config.update("jax_enable_preemption_service", False)  # it would take SIGTERM from us
    by_hand: dict[str, Any] = {
        "coordinator_address": launch.coordinator,
        "coordinator_bind_address": _bind_address(launch.coordinator or ""),
        "num_processes": launch.processes,
        "process_id": launch.process_id,
        "cluster_detection_method": "deactivate",
    }
    try:
        jax.distributed.initialize(
            initialization_timeout=SECONDS_TO_JOIN,
            heartbeat_timeout_seconds=SECONDS_OF_SILENCE,
            shutdown_timeout_seconds=SECONDS_OF_SILENCE,
            **{} if launch.coordinator == "auto" else by_hand,
        )
        _find_neighbours()
    except (RuntimeError, ValueError) as error:
        cause = first_line(error)
        raise GloveError(
            f"cannot join the processes at --coordinator {launch.coordinator}: {cause}"
        ) from error


def _bind_address(coordinator: str) -> str | None:
    """The coordinator's address, if this host has it. A name or NAT's address may lead to any interface.

    Given None, JAX listens on JAX_COORDINATOR_BIND_ADDRESS, or else on them all.
    """
    name = coordinator.rpartition(":")[0].strip("[]")
    own = {entry.address for entries in psutil.net_if_addrs().values() for entry in entries}
    is_own = name in own or name == "localhost" or name.startswith("127.")
    return coordinator if is_own and "JAX_COORDINATOR_BIND_ADDRESS" not in os.environ else None


def _find_neighbours() -> None:
    """Learn who shares this host and its GPUs. A collective would start JAX, so this uses the coordinator."""
    store: Any = global_state.client
    own = [platform.node(), os.environ.get("CUDA_VISIBLE_DEVICES")]
    store.key_value_set(
        f"glove-jax/hosts/{global_state.process_id}", json.dumps([global_state.process_id, *own])
    )
    store.wait_at_barrier("glove-jax/hosts", 1000 * SECONDS_TO_JOIN)
    everyone = sorted(json.loads(value) for _, value in store.key_value_dir_get("glove-jax/hosts"))
    hosts, gpus = [entry[1] for entry in everyone], [entry[1:] for entry in everyone]
    host.record_neighbours(*(host.LocalRank.among(keys, global_state.process_id) for keys in (hosts, gpus)))


def several() -> bool:
    return jax.distributed.is_initialized() and jax.process_count() > 1


def is_leader() -> bool:
    return not several() or jax.process_index() == 0


def agreed_max(*numbers: int) -> list[int]:
    """Each number's maximum over the processes, so that all of them take the same turn."""
    mine = np.array(numbers, np.int32)
    return (multihost_utils.process_allgather(mine).max(0) if several() else mine).tolist()


def _from_leader(message: Any = None) -> Any:
    """The leader's JSON value, in every process."""
    text = json.dumps(message).encode()
    size = int(multihost_utils.broadcast_one_to_all(np.int32(len(text))))
    codes = np.frombuffer(text[:size].ljust(size), np.uint8).astype(np.int32)
    return json.loads(np.asarray(multihost_utils.broadcast_one_to_all(codes), np.uint8).tobytes())


@contextmanager
def leading() -> Generator[Callable[[Any], None]]:
    """Give a function that ends the others' `announcement` with a message. An earlier error ends it too.

    Until then a thread tells them every second to go on waiting, since a collective would time out.
    """
    if not several():
        yield lambda message: None
        return
    announced = threading.Event()

    def stall() -> None:
        agreed_max(WAIT)
        while not announced.wait(1):
            agreed_max(WAIT)

    def announce(message: Any) -> None:
        announced.set()
        stalling.result()
        agreed_max(READY)
        _from_leader(message)

    with ThreadPoolExecutor(1) as pool:
        stalling = pool.submit(stall)
        try:
            yield announce
        except BaseException as error:
            if not announced.is_set():
                announce({"error": str(error) or type(error).__name__})
            raise


def announcement() -> dict[str, Any]:
    """Wait for the leader's message."""
    while not agreed_max(WAIT)[0]:
        pass
    if "error" in (message := _from_leader()):
        raise GloveError(f"process 0 stopped: {message['error']}")
    return message


@contextmanager
def reporting_lost_peers() -> Generator[None]:
    """Turn a collective's failure to reach another process into one line."""
    try:
        yield
    except (jax.errors.JaxRuntimeError, ValueError) as error:
        cause = first_line(error.__cause__ or error)
        if not several() or not any(
            sign in cause.lower() for sign in ("gloo", "nccl", "barrier", "unavailable")
        ):
            raise
        raise PeerLost(f"lost another process: launch them all again to resume ({cause[:160]})") from error
