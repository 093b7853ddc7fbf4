"""GloVe word vectors in JAX.

__init__.pyi lists the public names. Each is imported on first use, so that importing the package starts
neither JAX nor numba.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
