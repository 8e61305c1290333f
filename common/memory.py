"""Return freed memory to the system between stages of work."""

import ctypes
import sys

import pyarrow as pa


def release_freed() -> None:
    """Arrow and glibc both keep what a thread has freed for that thread, where no other can use it."""
    pa.default_memory_pool().release_unused()
    if sys.platform == "linux" and hasattr(libc := ctypes.CDLL(None), "malloc_trim"):
        libc.malloc_trim(0)
