"""Writing .npy files in parts. Unlike `np.save`, a failed write says why it failed."""

from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from glove_jax._support.tape import stretches


def append(file: IO[bytes], array: NDArray[Any], total: int) -> None:
    """Extend a .npy file to `total` rows. NumPy pads its header to leave room for a longer shape."""
    header = {"descr": array.dtype.str, "fortran_order": False, "shape": (total, *array.shape[1:])}
    file.seek(0)
    np.lib.format.write_array_header_1_0(file, header)
    file.seek(0, 2)
    for _, part in stretches(array):
        file.write(part.data)
