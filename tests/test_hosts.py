"""A process's share of its host, in a container, under Slurm, and beside others that it has joined."""

import json
import os
import subprocess
import sys
from types import SimpleNamespace
from unittest import mock

import jax
import pytest

from glove_jax import GloveError
from glove_jax._support import host
from glove_jax._support.budget import Budget, Resources
from glove_jax.training import processes
from glove_jax.training.settings import Launch


@pytest.fixture
def machine(tmp_path, monkeypatch):
    """Give a function that sets the environment and the files of a machine with 96 cores and no limits."""
    monkeypatch.setattr(os, "cpu_count", lambda: 96)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(96), raising=False)
    monkeypatch.setattr(os, "environ", {})
    for name, path in {
        "CGROUPS": tmp_path,
        "OWN_CGROUPS": tmp_path / "own",
        "DEVICE_FILES": tmp_path,
    }.items():
        monkeypatch.setattr(host, name, path)

    def set_up(files=None, **environment):
        os.environ.update({name: str(value) for name, value in environment.items()})
        for name, text in (files or {}).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)

    return set_up


@pytest.mark.parametrize(
    "line, file", [("0::/job/step", "job/memory.max"), ("4:memory:/a", "memory/a/memory.limit_in_bytes")]
)
def test_a_containers_limit_is_the_machines_memory(machine, line, file):
    machine({"own": line, file: "12345\n", "memory.max": "max\n"})
    assert host.machine_memory() == 12345


@pytest.mark.parametrize(
    "files, cores",
    [
        ({"own": "0::/", "cpu.max": "400000 100000\n"}, 4),
        ({"own": "0::/pod/one", "pod/one/cpu.max": "max 100000\n", "pod/cpu.max": "150000 100000\n"}, 2),
        ({"own": "0::/", "cpu.max": "max 100000\n"}, 96),
        ({"own": "3:cpu:/docker/a", "cpu/cpu.cfs_quota_us": "5000\n", "cpu/cpu.cfs_period_us": "10000\n"}, 1),
        ({"own": "3:cpu:/", "cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, 96),
    ],
)
def test_a_quota_limits_the_cores(machine, files, cores):
    machine(files)
    assert Budget().workers == cores


def test_the_tasks_of_a_step_share_its_memory_and_cores_but_a_batch_script_has_them_all(machine):
    limit = {"own": "0::/job/step/task", "job/memory.max": "1000000000"}
    machine(limit, SLURM_TASKS_PER_NODE="2(x3),4", SLURM_NODEID=3, SLURM_LOCALID=0, SLURM_CPUS_ON_NODE=24)
    assert (Budget().limit, Budget().workers) == (900_000_000, 24)
    machine(SLURM_STEP_TASKS_PER_NODE="2(x3),4")
    assert (Budget().limit, Budget().workers) == (225_000_000, 6)
    assert Budget(Resources(memory="500MB")).limit == 500_000_000
    with pytest.raises(GloveError, match="225 MB to each of its 4 processes"):
        Budget().require(10**9, "training")


def step(tasks, task, visible, **others):
    return {
        "SLURM_STEP_TASKS_PER_NODE": tasks,
        "SLURM_LOCALID": task,
        "CUDA_VISIBLE_DEVICES": visible,
    } | others


@pytest.fixture
def joined(monkeypatch):
    """Give a function that joins, with JAX's cluster detection mocked, and returns the GPUs it takes."""

    def initialize(**options):
        if "SLURM_LOCALID" in os.environ:  # as JAX's detection does
            jax.config.update("jax_cuda_visible_devices", os.environ["SLURM_LOCALID"])

    def join(**launch):
        processes.join(Launch(**launch))
        return jax.config.read("jax_cuda_visible_devices")

    monkeypatch.setattr(jax.distributed, "initialize", mock.Mock(side_effect=initialize))
    monkeypatch.setattr(processes, "_find_neighbours", lambda: None)
    yield join
    jax.config.update("jax_cuda_visible_devices", "all")


@pytest.mark.parametrize("coordinator", [None, "auto"])
@pytest.mark.parametrize(
    "environment, gpus",
    [
        (step(4, 3, "0,1,2,3"), "3"),
        (step(2, 1, "4,5,6,7"), "2,3"),
        (step(3, 2, "0,1,2,3"), "2"),
        (step(8, 5, "0", SLURM_GPUS_PER_TASK=1), "0"),
        (step(2, 1, "0,1", SLURM_GPUS_PER_TASK="h100:2"), "0,1"),
        (step(2, 1, "0,1,2,3", SLURM_GPUS_PER_TASK=2), "2,3"),  # with --gpu-bind=none
        (step(4, 3, "0,1"), "1"),
        ({"OMPI_COMM_WORLD_LOCAL_SIZE": 2, "OMPI_COMM_WORLD_LOCAL_RANK": 1}, "1"),
    ],
)
def test_each_task_takes_its_share_of_the_gpus(machine, joined, coordinator, environment, gpus):
    machine(dict.fromkeys(["nvidia0", "nvidia1", "nvidiactl"], ""), **environment)
    assert joined(coordinator=coordinator) == gpus


def test_a_lone_task_takes_every_gpu(machine, joined):
    machine(**step(1, 0, "0,1,2"))
    assert (joined(), joined(coordinator="auto")) == ("all", "0,1,2")


def test_tasks_on_one_gpu_do_not_reserve_it_and_a_users_choice_stands(machine, joined):
    machine(**step(4, 3, "0,1"))
    assert joined() == "1" and os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] == "false"
    jax.config.update("jax_cuda_visible_devices", "0")
    assert joined() == "0"


@pytest.mark.parametrize(
    "name, environment, is_bound",
    [
        ("127.0.0.1", {}, True),
        ("192.0.2.1", {}, True),
        ("192.0.2.2", {}, False),
        ("leader.service.invalid", {}, False),
        ("192.0.2.1", {"JAX_COORDINATOR_BIND_ADDRESS": "127.0.0.1:1"}, False),
    ],
)
def test_the_coordinator_binds_to_its_address_only_if_the_host_has_it(
    machine, joined, name, environment, is_bound
):
    machine(**environment)
    with mock.patch("psutil.net_if_addrs", return_value={"eth0": [SimpleNamespace(address="192.0.2.1")]}):
        joined(coordinator=f"{name}:1", processes=2, process_id=0)
    bound = jax.distributed.initialize.call_args.kwargs["coordinator_bind_address"]
    assert bound == (f"{name}:1" if is_bound else None)


JOINING = """
import json, sys, jax
from glove_jax._support.budget import Budget
from glove_jax.training import processes, settings
alone, budget = Budget().limit, Budget()
processes.join(settings.Launch(coordinator=sys.argv[1], processes=3, process_id=int(sys.argv[2])))
print(json.dumps([jax.config.read("jax_cuda_visible_devices"), round(alone / budget.limit)]))
"""


def test_processes_started_by_hand_find_that_they_share_a_host(free_port):
    address = f"127.0.0.1:{free_port()}"
    started = [
        subprocess.Popen(
            [sys.executable, "-c", JOINING, address, str(k)],
            env=os.environ | {"CUDA_VISIBLE_DEVICES": visible},
            stdout=subprocess.PIPE,
        )
        for k, visible in enumerate(["0,1,2,3", "4,5", "0,1,2,3"])
    ]
    said = [json.loads(process.communicate(timeout=200)[0]) for process in started]
    assert said == [["0,1", 3], ["0,1", 3], ["2,3", 3]]


BEHIND_A_PLATFORM = """
import jax
from jax._src import xla_bridge
xla_bridge.register_backend_factory("other", xla_bridge.make_cpu_client)
from glove_jax._support.parallel import claim_cpu_devices
claim_cpu_devices()
print(jax.jit(lambda x: jax.experimental.io_callback(lambda x: x + 1, x, x))(jax.numpy.int32(1)))
"""


def test_the_host_can_be_called_back_when_jax_platforms_leaves_out_the_cpu():
    environment = os.environ | {"JAX_PLATFORMS": "other"}
    done = subprocess.run([sys.executable, "-c", BEHIND_A_PLATFORM], env=environment, capture_output=True)
    assert done.stdout.strip() == b"2", done.stderr


def test_a_missing_gpu_is_one_error_and_never_a_run_on_the_cpu(tmp_path, monkeypatch, refused, corpus):
    monkeypatch.setenv("JAX_PLATFORMS", "cuda")
    monkeypatch.setattr(jax, "default_backend", lambda: "cpu")
    assert "finds no such device" in refused("train", corpus, "--out", tmp_path / "run")
