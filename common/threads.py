"""Ways through long columns: side by side on threads, and in blocks that fit the processor's cache."""

import operator
import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import pairwise
from typing import TypeVar

import numpy as np
import pandas as pd

Item = TypeVar("Item")
Value = TypeVar("Value")
Rows = slice | np.ndarray  # a slice where that will do, since it takes no copy
BLOCK_ROWS = 2**17
NAMES_AT_ONCE = 2**18
_JOBS = ContextVar("jobs", default=-1)


@contextmanager
def limited_to(jobs: int) -> Iterator[None]:
    """Within the block, `on_threads` follows this value of `--jobs`: -1 is every core, and -2 all but one."""
    before = _JOBS.set(jobs)
    try:
        yield
    finally:
        _JOBS.reset(before)


def on_threads(function: Callable[[Item], Value], items: Iterable[Item], rows: int) -> list[Value]:
    """Results come in order, and so the error raised is that of the first item to have one."""
    threads = _JOBS.get()
    if threads < 0:
        threads += (os.cpu_count() or 1) + 1
    if rows < BLOCK_ROWS or threads < 2:
        return list(map(function, items))
    # The threads already fill the cores, so the work that they do starts none of its own.
    with ThreadPoolExecutor(threads, initializer=_JOBS.set, initargs=(1,)) as pool:
        return list(pool.map(function, items))


def together(jobs: dict[str, Callable[[], Value]], rows: int) -> dict[str, Value]:
    return dict(zip(jobs, on_threads(operator.call, jobs.values(), rows), strict=True))


def blocks(rows: int) -> list[slice]:
    return [slice(start, start + BLOCK_ROWS) for start in range(0, rows, BLOCK_ROWS)]


def by_blocks(function: Callable[..., np.ndarray], *columns: np.ndarray) -> np.ndarray:
    """`function(*columns)`, for one that treats each row alone. Its steps then make no long arrays."""
    first = function(*(column[:BLOCK_ROWS] for column in columns))
    answer = np.empty(len(columns[0]), first.dtype)
    answer[:BLOCK_ROWS] = first

    def fill(rows: slice) -> None:
        answer[rows] = function(*(column[rows] for column in columns))

    # What the function computes on first use is ready by now, so the threads do not each compute it.
    on_threads(fill, blocks(len(answer))[1:], len(answer))
    return answer


def places_in(index: pd.Index, names: pd.Series) -> np.ndarray:
    """`index.get_indexer(names)` in 32 bits. It is quick where a long column repeats a few names."""
    places = np.empty(len(names), np.int32)

    def fill(start: int) -> None:
        codes, distinct = pd.factorize(names.iloc[start : start + NAMES_AT_ONCE], use_na_sentinel=False)
        places[start : start + NAMES_AT_ONCE] = index.get_indexer(distinct).astype(np.int32)[codes]

    # pandas builds the index's table on first use, which is not safe on two threads at once.
    fill(0)
    on_threads(fill, range(NAMES_AT_ONCE, len(names), NAMES_AT_ONCE), len(names))
    return places


def whole_groups(groups: np.ndarray) -> list[Rows]:
    """Blocks of rows, in order of their value in `groups`. Rows with the same value are never parted."""
    if groups.dtype.kind == "M":  # whole numbers are compared several times faster
        groups = groups.view(np.int64)
    order = None if (groups[1:] >= groups[:-1]).all() else groups.argsort(kind="stable")
    firsts = groups[::BLOCK_ROWS] if order is None else groups[order[::BLOCK_ROWS]]
    starts = np.unique(groups.searchsorted(firsts, sorter=order)).tolist()
    stretches = [slice(start, stop) for start, stop in pairwise([*starts, len(groups)])]
    return [rows if order is None else order[rows] for rows in stretches]


def rows_where(chosen: np.ndarray) -> Rows:
    """What picks the rows that the flags `chosen` mark from an array, with no copy if they lie together."""
    if chosen.dtype != bool:
        raise TypeError("rows_where takes a flag for each row, and not the rows' numbers.")
    start, count = int(chosen.argmax()) if len(chosen) else 0, int(np.count_nonzero(chosen))
    return slice(start, start + count) if chosen[start : start + count].all() else chosen
