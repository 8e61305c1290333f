"""Work on long columns whose neighbours repeat, such as the dates of a table with a row for each asset."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np

from fedspeak.common.threads import Rows

FEWEST_ROWS = 4096  # in a shorter column, finding the repeats takes longer than it saves


def run_starts(values: np.ndarray) -> np.ndarray:
    """Return the places of the values that differ from the one before them. The first value counts as one."""
    if values.dtype.kind == "M":  # whole numbers are compared several times faster
        values = values.view(np.int64)
    differs = np.ones(len(values), bool)
    np.not_equal(values[1:], values[:-1], out=differs[1:])
    return np.flatnonzero(differs)


def once_a_run(function: Callable[[np.ndarray], np.ndarray], values: np.ndarray) -> np.ndarray:
    """Return `function(values)`, working it out only once for each run of equal neighbours."""
    if values.ndim != 1 or len(values) < FEWEST_ROWS:
        return function(values)
    starts = run_starts(values)
    return function(values[starts]).repeat(np.diff(starts, append=len(values)))


def numbered(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each value's place among the distinct ones, and the distinct ones in order."""
    starts = run_starts(values)
    distinct, places = np.unique(values[starts], return_inverse=True)
    return places.astype(np.int32).repeat(np.diff(starts, append=len(values))), distinct


def each_group(groups: np.ndarray) -> list[Rows]:
    """Return the rows of each distinct value of `groups`, from the least value to the greatest."""
    order = None if (groups[1:] >= groups[:-1]).all() else groups.argsort(kind="stable")
    starts = run_starts(groups if order is None else groups[order]).tolist()
    stretches = [slice(start, stop) for start, stop in pairwise([*starts, len(groups)])]
    return [rows if order is None else order[rows] for rows in stretches]
