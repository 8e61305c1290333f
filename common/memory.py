"""Using less memory, and knowing how much there is."""

import ctypes
import gc
import sys
from contextlib import suppress
from pathlib import Path

import pandas as pd
import pyarrow as pa

from fedspeak.common.errors import InputError

GIGABYTE = 2**30
ALWAYS_FITS = GIGABYTE // 4
REPEATED_ROWS = 2**14
CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def machine_memory() -> int:
    """The bytes of memory that this computer has, or that its container may use if that is less."""
    import psutil

    total = psutil.virtual_memory().total
    with suppress(OSError, ValueError):  # there is no container, or its limit is "max"
        return min(total, int(CONTAINER_LIMIT.read_text()))
    return total


def require_memory(more_bytes: float, work: str, fix: str) -> None:
    """Refuse `work` if it cannot fit beside what this process already holds. `fix` says what to do."""
    if more_bytes < ALWAYS_FITS:
        return
    import psutil

    release_freed()
    needed, total = psutil.Process().memory_info().rss + more_bytes, machine_memory()
    if needed > total:
        raise InputError(
            f"{work} needs about {needed / GIGABYTE:.1f} GB of memory, and this computer has"
            f" {total / GIGABYTE:.1f} GB. {fix}, or use a larger computer."
        )


def release_freed() -> None:
    """Arrow and glibc both keep what a thread has freed for that thread, where no other can use it."""
    pa.default_memory_pool().release_unused()
    if sys.platform == "linux" and hasattr(libc := ctypes.CDLL(None), "malloc_trim"):
        libc.malloc_trim(0)


def free_cycles() -> None:
    """Free the objects that only refer to each other, as the parts of a market do once it is let go."""
    gc.collect()
    release_freed()


def repeated(text: str | None, rows: int) -> pd.Series:
    """A column of one text. Its blocks are all the same one, so a long column takes next to no memory."""
    block = pa.repeat(pa.scalar(text, pa.large_string()), min(rows, REPEATED_ROWS))
    return pd.Series(pa.chunked_array([block] * (1 + rows // REPEATED_ROWS))[:rows], dtype="str")
