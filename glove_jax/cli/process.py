"""The `glove-jax` program. It owns its process, so it makes settings that a library must leave alone."""

import gc
import os
import platform
import sys
import warnings
from typing import NoReturn

COMPILED_BYTES = 200_000_000  # past this, JAX drops the programs that were used least recently
YOUNG_OBJECTS = (
    200_000  # between collections; at Python's 700 to 2,000 they take a tenth of our imports' time
)


def _keep_compilations() -> None:
    """A user's own cache, or JAX_ENABLE_COMPILATION_CACHE=0, stands. A program suits only its own machine."""
    from platformdirs import user_cache_path

    if "JAX_COMPILATION_CACHE_DIR" not in os.environ:
        os.environ |= {
            "JAX_COMPILATION_CACHE_DIR": str(user_cache_path("glove-jax") / "compiled" / platform.node()),
            "JAX_COMPILATION_CACHE_MAX_SIZE": str(COMPILED_BYTES),
            "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0",
        }
        warnings.filterwarnings("ignore", "Error .* persistent compilation cache")  # it then just compiles


def run() -> NoReturn:
    gc.set_threshold(YOUNG_OBJECTS)
    _keep_compilations()
    from glove_jax.cli.main import main

    status = main()
    gc.freeze()  # or Python would search all of JAX's objects for cycles on its way out
    sys.exit(status)
