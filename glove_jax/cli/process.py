"""The `glove-jax` program. It owns its process, so it makes settings that a library must leave alone."""

import gc
import os
import platform
import shutil
import sys
import warnings
from collections.abc import Generator
from contextlib import contextmanager, suppress
from typing import Any, NoReturn

from platformdirs import user_cache_path

COMPILED_BYTES = 200_000_000  # some hundreds of programs
YOUNG_OBJECTS = 200_000  # between collections; Python's own few make JAX's import much slower


@contextmanager
def _keeping_compilations() -> Generator[None]:
    """Give JAX a cache, unless the user has. One that is damaged or too large is emptied afterwards.

    Processes that join get none. Only process 0 would write it, and at the next launch the other hosts would
    compile without it, and wait a day for its share of their GPUs' autotuning.
    """
    joins = any(argument.partition("=")[0] == "--coordinator" for argument in sys.argv)
    folder, faults, show = None, [], warnings.showwarning
    with suppress(RuntimeError):  # there may be no home folder
        folder = user_cache_path("glove-jax") / "compiled"
    if folder is None or joins or "JAX_COMPILATION_CACHE_DIR" in os.environ:
        yield
        return

    def note(message: Any, *rest: Any) -> None:  # after a fault in its cache, JAX just compiles
        faults.append(message) if "persistent compilation cache" in str(message) else show(message, *rest)

    warnings.showwarning = note  # type: ignore[assignment]
    os.environ["JAX_COMPILATION_CACHE_DIR"] = str(folder / platform.node())  # a program suits one processor
    os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")
    yield
    with suppress(OSError):
        files = folder.glob("*/*") if "jax" in sys.modules else ()
        if faults or sum(file.stat().st_size for file in files) > COMPILED_BYTES:
            shutil.rmtree(folder)


def run() -> NoReturn:
    gc.set_threshold(YOUNG_OBJECTS)
    from glove_jax.cli.main import main

    with _keeping_compilations():
        status = main()
    gc.freeze()  # or Python would search all of JAX's objects for cycles on its way out
    sys.exit(status)
