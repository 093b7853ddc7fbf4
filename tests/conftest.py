import os

# Before JAX starts: simulated devices, and strict rules that expose accidental broadcasting.
os.environ.setdefault("JAX_NUM_CPU_DEVICES", "8")
os.environ.setdefault("JAX_NUMPY_RANK_PROMOTION", "raise")
os.environ.setdefault("MPLBACKEND", "agg")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its idle threads spin, on cores that other tests need

import gc
import socket
import subprocess
import sys
import tempfile
from typing import NamedTuple

import corpora
import hypothesis
import jax
import object_servers
import pytest

import glove_jax
from glove_jax._support import leases
from glove_jax.cli.main import main
from glove_jax.cli.process import YOUNG_OBJECTS

hypothesis.settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=60
)
hypothesis.settings.load_profile("seeded")


def pytest_configure(config):
    """Most of the tests' time is compiling, so their processes share one new cache."""
    gc.set_threshold(YOUNG_OBJECTS)
    if not hasattr(config, "workerinput"):
        folder = tempfile.TemporaryDirectory(prefix="compiled-")
        config.add_cleanup(folder.cleanup)
        os.environ["TESTS_COMPILED"] = folder.name
    jax.config.update("jax_compilation_cache_dir", os.environ["TESTS_COMPILED"])
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)


def pytest_runtest_setup(item):
    if item.get_closest_marker("gensim") and sys.version_info >= (3, 14):
        pytest.importorskip("gensim")


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def cli(capsys):
    """Run the command line in this process."""

    def run(*args):
        capsys.readouterr()
        try:
            status = main(list(map(str, args)))
        except SystemExit as stop:
            status = stop.code
        return Outcome(status, *capsys.readouterr())

    return run


@pytest.fixture
def saved(tmp_path):
    """Write text or bytes to a file, exactly, and return its path."""

    def save(content, name="set.txt"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


@pytest.fixture
def refused(cli):
    """Run a command that must fail with one line of error and no output, and return that line."""

    def run(*args):
        status, out, err = cli(*args)
        errors = [line for line in err.splitlines() if "error:" in line]
        assert status != 0 and out == ""
        assert errors == err.splitlines()[-1:] and errors
        return errors[0]

    return run


@pytest.fixture(scope="session")
def corpus(tmp_path_factory):
    path = tmp_path_factory.mktemp("corpus") / "topics.txt"
    path.write_text(corpora.as_text(corpora.topical()))
    return path


@pytest.fixture(scope="session")
def counts(corpus):
    return glove_jax.count(corpus, window=4)


@pytest.fixture(scope="session")
def pairs(tmp_path_factory):
    """A similarity benchmark for that corpus: words of one topic are alike."""
    path = tmp_path_factory.mktemp("benchmarks") / "pairs.txt"
    path.write_text(
        "".join(f"a{k} {topic}{k + 1} {int(topic == 'a')}\n" for k in range(12) for topic in "ab")
    )
    return path


@pytest.fixture(scope="session")
def spawn():
    """Start the command line as a real process, and end it with the tests at the latest."""
    started = []

    def start(*args, **options):
        environment = os.environ | {
            "JAX_COMPILATION_CACHE_DIR": os.environ["TESTS_COMPILED"],
            "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0",
        }
        del environment["JAX_NUM_CPU_DEVICES"]
        command = [sys.executable, "-m", "glove_jax", *map(str, args)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        started.append(subprocess.Popen(command, env=environment, **pipes | options))
        return started[-1]

    yield start
    for process in started:
        with process:  # closes its pipes, and waits
            process.kill()


@pytest.fixture
def compilations(caplog):
    """Give a function that counts how often an epoch has been compiled in this test."""
    jax.config.update("jax_log_compiles", True)  # in every thread
    yield lambda: sum("Compiling jit(epoch)" in message for message in caplog.messages)
    jax.config.update("jax_log_compiles", False)


@pytest.fixture(scope="session", autouse=True)
def no_cloud():
    """A test that names a bucket by mistake finds a closed local port."""
    with pytest.MonkeyPatch.context() as patch:
        object_servers.aim(patch, *object_servers.free_ports(1), attempts=1)
        yield


@pytest.fixture(scope="session")
def s3_port(tmp_path_factory):
    if not object_servers.WEED:
        pytest.skip("s3:// is tested on SeaweedFS: put its weed on the PATH, or name it in $WEED")
    with object_servers.seaweed(tmp_path_factory.mktemp("seaweed")) as port:
        yield port


@pytest.fixture(scope="session")
def gs_port(tmp_path_factory):
    with object_servers.google_emulator(tmp_path_factory.mktemp("emulator")) as port:
        yield port


@pytest.fixture
def bucket(request, monkeypatch):
    """An empty folder in a bucket: on SeaweedFS if it is installed, or else on the emulator for gs://."""
    scheme = getattr(request, "param", "s3" if object_servers.WEED else "gs")
    object_servers.aim(monkeypatch, port := request.getfixturevalue(f"{scheme}_port"))
    monkeypatch.setattr(leases, "PAUSE", 0)
    monkeypatch.setattr(leases, "LOOK", 0.05)
    return object_servers.Bucket(scheme, port)


@pytest.fixture
def free_port():
    def find():
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            return probe.getsockname()[1]

    return find
