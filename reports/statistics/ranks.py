"""Ranks within groups, for as many sets of values as are asked for."""

import numpy as np

from fedspeak.common.repeats import run_starts
from fedspeak.common.threads import Rows

LARGEST = np.finfo(float).max
MANY_TIES = 0.2  # with a larger share of ties, it is quicker not to pick them out


class Peers:
    """Ranks values among those of the same group.

    numpy sorts numbers three times as fast as it finds their order, and many short rows faster than one long
    one. So each group is sorted as a row of a grid, and each number carries its place in its last bits.
    Long columns are best given a block of `whole_groups` at a time, which fits the processor's cache.
    """

    def __init__(self, groups: np.ndarray) -> None:
        """`groups` are whole numbers that lie close together."""
        self.groups = groups.astype(np.int64) - (groups.min() if len(groups) else 0)  # from 0
        self._counting = np.arange(len(groups))
        self._last_bits = 2 ** len(groups).bit_length() - 1
        is_in_order = (groups[1:] >= groups[:-1]).all()
        order = slice(None) if is_in_order else self.groups.argsort(kind="stable")

        # These arrays describe the values once they are sorted, by group and then from the least.
        self._sorted_groups = self.groups[order]
        edges = self._sorted_groups.searchsorted(np.arange(self.groups.max(initial=0) + 2))
        sizes = np.diff(edges)
        places = self._counting - edges[:-1].repeat(sizes)
        self._sizes = sizes
        self._percentiles = (places + 0.5) / sizes.astype(float).repeat(sizes)
        self._shape = len(sizes), max(1, sizes.max())
        self._sorted_cells = self._sorted_groups * self._shape[1] + places

        self._cells = self._sorted_cells  # of the values as they are given
        if not is_in_order:
            self._cells = np.empty_like(self._sorted_cells)
            self._cells[order] = self._sorted_cells

    def percentiles(self, values: np.ndarray) -> np.ndarray:
        """Return each value's place in its group, from 0 to 1, with a mean of 0.5. Ties share theirs.

        No value may be NaN.
        """
        keys = self._sorted_keys(values)
        is_close = (keys[1:] ^ keys[:-1]).view(np.uint64) <= self._last_bits
        order = np.bitwise_and(keys, self._last_bits, out=keys)
        percentiles = np.empty(len(values))
        close: Rows = slice(None)
        if np.count_nonzero(is_close) < MANY_TIES * len(values):
            percentiles[order] = self._percentiles
            close = np.flatnonzero(np.append(is_close, False) | np.append(False, is_close))
        if len(rows := order[close]):
            rows, exact = self._told_apart(values, rows, close)
            percentiles[rows] = exact
        return percentiles

    def _sorted_keys(self, values: np.ndarray) -> np.ndarray:
        """Return the values' bits by group and from the least, with each value's place as its last bits."""
        numbers = np.clip(values, -LARGEST, LARGEST, dtype=float)
        numbers += 0.0  # which turns -0.0 into 0.0
        keys = numbers.view(np.int64)
        keys &= ~self._last_bits
        keys |= self._counting
        grid = np.full(self._shape, np.inf)
        grid.ravel()[self._cells] = numbers
        grid.sort(axis=1)
        return grid.view(np.int64).take(self._sorted_cells, out=keys, mode="clip")

    def _told_apart(
        self, values: np.ndarray, rows: np.ndarray, places: Rows
    ) -> tuple[np.ndarray, np.ndarray]:
        """Rank the `rows` that agree with a neighbour in all but their last bits, and so may be tied.

        `places` are where they were sorted to. Return the rows in their true order, and their percentiles.
        """
        groups, exact = self._sorted_groups[places], values[rows]
        same_group = groups[1:] == groups[:-1]
        if (same_group & (exact[1:] < exact[:-1])).any():
            order = np.lexsort((exact, groups))
            rows, exact = rows[order], exact[order]
        firsts = np.flatnonzero(np.append(True, ~same_group | (exact[1:] != exact[:-1])))
        ties = np.diff(firsts, append=len(rows))
        first_places = self._sorted_cells[places][firsts] - groups[firsts] * self._shape[1]
        return rows, ((first_places + ties / 2) / self._sizes[groups[firsts]]).repeat(ties)


def less_the_mean(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Return each value less the mean of its group. The groups must be in order."""
    starts = run_starts(groups)
    assert (np.diff(groups[starts]) > 0).all()
    sizes = np.diff(starts, append=len(groups))
    return values - (np.add.reduceat(values, starts, dtype=float) / sizes).repeat(sizes)
