"""How numba kernels are compiled: cached on disk, and free of the GIL so that threads share the cores."""

from collections.abc import Callable
from typing import Any

from numba import njit


def compiled(**options: Any) -> Callable[[Any], Any]:
    """`_nrt=False` drops reference counting, for kernels that allocate nothing and pass arrays to helpers."""
    return njit(cache=True, nogil=True, error_model="numpy", **options)
