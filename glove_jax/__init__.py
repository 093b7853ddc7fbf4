"""GloVe word vectors in JAX.

The names in `__all__` are the public interface. Each is imported on first use, so that importing
the package starts neither JAX nor numba.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from glove_jax.version import __version__

if TYPE_CHECKING:
    from glove_jax.errors import GloveError

_HOMES = {
    "GloveError": "errors",
}

__all__ = ["GloveError", "__version__"]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
