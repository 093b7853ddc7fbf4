"""Object servers on 127.0.0.1, and settings under which their clients can ask no other host for anything."""

import contextlib
import itertools
import json
import os
import shutil
import socket
import subprocess
import sys
import threading
import time

import fsspec
import pytest

from glove_jax._support.buckets import BucketPath

HOST, BUCKET = "127.0.0.1", "tests"
WEED = shutil.which(os.environ.get("WEED", "weed"))  # SeaweedFS
USERS = {"admin": ["Admin"], "writer": ["Read", "List", "Write"], "reader": ["Read", "List"]}
on_both = pytest.mark.parametrize("bucket", ["s3", "gs"], indirect=True)
on_s3 = pytest.mark.parametrize("bucket", ["s3"], indirect=True)  # the emulator has no users, and is slow
_numbers = itertools.count()


def free_ports(count):
    with contextlib.ExitStack() as stack:
        return [stack.enter_context(socket.create_server((HOST, 0))).getsockname()[1] for _ in range(count)]


def aim(patch, port, user="writer", attempts=5):
    """Point both clients, in this process and its children, at one port."""
    for name in list(os.environ):
        if name.upper().startswith(("AWS_", "FSSPEC_", "GOOGLE_", "GCE_")) or name.lower().endswith("_proxy"):
            patch.delenv(name)
    endpoint = f"http://{HOST}:{port}"
    options = {
        "s3": {"endpoint_url": endpoint, "key": user, "secret": f"{user}-secret"},
        "gs": {"endpoint_url": endpoint, "token": "anon", "project": "tests"},
    }
    variables = {
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "AWS_MAX_ATTEMPTS": str(attempts),
        "NO_GCE_CHECK": "true",
        "GCSFS_NO_TELEMETRY": "true",  # which asks a metadata server what kind of machine this is
        "GCSFS_EXPERIMENTAL_ZB_HNS_SUPPORT": "false",  # which opens connections of its own
        "STORAGE_EMULATOR_HOST": endpoint,
        "FSSPEC_CONFIG_DIR": os.devnull,
        **{f"FSSPEC_{scheme.upper()}": json.dumps(own) for scheme, own in options.items()},
    }
    for name, value in variables.items():
        patch.setenv(name, value)
    patch.setattr(fsspec.config, "conf", options)


@contextlib.contextmanager
def _running(command, folder, port, scheme):
    """Give the port once an object can be written there."""
    with (
        (folder / "log").open("w") as log,
        subprocess.Popen(list(map(str, command)), cwd=folder, stdout=log, stderr=log) as server,
    ):
        try:
            with pytest.MonkeyPatch.context() as patch:
                aim(patch, port, "admin")
                deadline = time.monotonic() + 120
                while not _is_ready(port, scheme):
                    assert server.poll() is None and time.monotonic() < deadline, (folder / "log").read_text()
                    time.sleep(0.2)
            yield port
        finally:
            server.kill()


def _is_ready(port, scheme):
    try:
        socket.create_connection((HOST, port)).close()
        client = fsspec.filesystem(scheme)
        if scheme == "s3":
            with contextlib.suppress(FileExistsError):
                client.mkdir(BUCKET)
        client.pipe_file(f"{BUCKET}/ready", b"yes")
    except OSError:
        return False
    return True


def seaweed(folder):
    identities = [
        {"name": user, "credentials": [{"accessKey": user, "secretKey": f"{user}-secret"}], "actions": may}
        for user, may in USERS.items()
    ]
    (folder / "users.json").write_text(json.dumps({"identities": identities}))
    names = [f"{part}.port{kind}" for part in ("s3", "master", "volume", "filer") for kind in ("", ".grpc")]
    ports = dict(zip(names, free_ports(len(names)), strict=True))
    flags = ports | {
        "ip": HOST,
        "ip.bind": HOST,
        "s3.ip.bind": HOST,
        "s3.port.iceberg": 0,
        "master.telemetry": "false",
        "master.peers": "none",
        "master.volumeSizeLimitMB": 1000,
        "volume.max": 100,
        "volume.minFreeSpace": 0,
        "dir": folder,
        "s3.config": "users.json",
        "s3.localSocket": "s3.sock",
        "filer.localSocket": "filer.sock",
    }
    command = [WEED, "server", "-s3", *(f"-{name}={value}" for name, value in flags.items())]
    return _running(command, folder, ports["s3.port"], "s3")


def google_emulator(folder):
    (port,) = free_ports(1)
    flags = f"start --host {HOST} --port {port} --in-memory --default-bucket {BUCKET} --quiet"
    return _running([sys.executable, "-m", "gcp_storage_emulator", *flags.split()], folder, port, "gs")


@contextlib.contextmanager
def dropping(port, most):
    """Give the port of a relay to `port`, which drops a connection that has carried `most` bytes one way."""

    def carry(source, sink):
        left = most
        with contextlib.suppress(OSError):
            while (data := source.recv(1 << 16)) and (left := left - len(data)) > 0:
                sink.sendall(data)
        for end in source, sink:
            with contextlib.suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)
        source.close()

    def accept():
        with contextlib.suppress(OSError):
            while True:
                ends = listener.accept()[0], socket.create_connection((HOST, port))
                for pair in ends, ends[::-1]:
                    threading.Thread(target=carry, args=pair, daemon=True).start()

    with socket.create_server((HOST, 0)) as listener:
        threading.Thread(target=accept, daemon=True).start()
        yield listener.getsockname()[1]
        listener.shutdown(socket.SHUT_RDWR)


class Bucket:
    """A new folder on a server, seen through the client alone."""

    def __init__(self, scheme, port):
        self.scheme, self.port = scheme, port
        self._key = f"{BUCKET}/{next(_numbers)}"
        self.url = f"{scheme}://{self._key}"
        self._client = fsspec.filesystem(scheme, use_listings_cache=False)

    def fill(self, objects):
        if objects:
            self._client.pipe({f"{self._key}/{name}": data for name, data in objects.items()})
        return self

    def another(self, objects):
        return Bucket(self.scheme, self.port).fill(objects)

    def names(self):
        return [key.removeprefix(f"{self._key}/") for key in self._client.find(self._key)]

    def objects(self):
        return {name: self._client.cat_file(f"{self._key}/{name}") for name in self.names()}

    @contextlib.contextmanager
    def recording(self):
        """Give a list that gains what the folder holds after each change: all that a kill could leave."""
        moments, held, lock = [], self.objects(), threading.Lock()

        def noting(change):
            def noted(path, *args, **options):
                with lock:
                    result, name = change(path, *args, **options), str(path).removeprefix(f"{self.url}/")
                    if change.__name__ == "unlink":
                        held.pop(name, None)
                    elif not name.endswith(".lock"):
                        held[name] = path.read_bytes()
                    if [held] != moments[-1:]:
                        moments.append(dict(held))
                return result

            return noted

        with pytest.MonkeyPatch.context() as patch:
            for name in "put", "write_bytes", "unlink":
                patch.setattr(BucketPath, name, noting(getattr(BucketPath, name)))
            yield moments
        assert held == self.objects()
