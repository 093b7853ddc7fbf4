"""Which code and which machine a result comes from."""

import hashlib
import platform
import re
import shutil
import subprocess
from datetime import UTC, datetime
from importlib import metadata
from pathlib import Path
from typing import NamedTuple

import glove_jax
from glove_jax._support.host import cores
from glove_jax.sharding.mesh import available_devices

PACKAGE, CPU_INFO = Path(glove_jax.__file__).parent, Path("/proc/cpuinfo")
LIBRARIES = ("jax", "optax", "numpy")
STORING = ("lab", "swivel", "c_tool", "race", "tuning", "bands")  # the other scripts only present results


class Sitting(NamedTuple):
    """One run of the command."""

    began: str
    source: str  # a hash of all that decides a stored result, so an edit to a page or a plot leaves it alone
    code: str
    hardware: str

    @classmethod
    def now(cls) -> "Sitting":
        libraries = ", ".join(f"{name} {metadata.version(name)}" for name in LIBRARIES)
        files = *sorted(PACKAGE.rglob("*.py")), *(Path(__file__).with_stem(name) for name in STORING)
        source = hashlib.sha256(b"".join([libraries.encode(), *map(Path.read_bytes, files)])).hexdigest()[:12]
        code = f"glove-jax {glove_jax.__version__} ({_commit()}source {source}) with {libraries}"
        return cls(f"{datetime.now(UTC):%Y-%m-%d %H:%M:%S} UTC", source, code, _hardware())


def _commit() -> str:
    """With "-dirty" if files have been edited since."""
    if not ((PACKAGE.parent / ".git").exists() and shutil.which("git")):
        return ""
    command = "git", "describe", "--always", "--dirty", "--abbrev=12", "--exclude=*"
    found = subprocess.run(command, cwd=PACKAGE, capture_output=True, text=True).stdout.strip()
    return f"commit {found}, " if found else ""


def _hardware() -> str:
    named = CPU_INFO.exists() and re.search(r"^model name\s*: (.+)", CPU_INFO.read_text(), re.MULTILINE)
    host, devices = f"{cores()} cores of {named[1] if named else platform.machine()}", available_devices(None)
    return host if devices[0].platform == "cpu" else f"{len(devices)} x {devices[0].device_kind} and {host}"
