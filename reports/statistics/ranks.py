"""Ranks within groups, for as many sets of values as are asked for."""

import numpy as np


class Peers:
    """Each group is a row of a grid, since many short sorts are quicker than one long one."""

    def __init__(self, groups: np.ndarray) -> None:
        """`groups` are numbered from 0."""
        sizes, order = np.bincount(groups, minlength=1), groups.argsort(kind="stable")
        self._shape = len(sizes), max(1, sizes.max())
        self._row_starts = np.arange(len(sizes)) * self._shape[1]
        self._cells = np.empty(len(groups), np.int64)
        self._cells[order] = np.arange(len(groups)) + (self._row_starts - sizes.cumsum() + sizes).repeat(
            sizes
        )
        self._sizes = sizes[groups]

    def percentiles(self, values: np.ndarray) -> np.ndarray:
        """Each finite value's place in its group, from 0 to 1, with a mean of 0.5. Ties share theirs."""
        grid = np.full(self._shape, np.inf)
        flat = grid.ravel()
        flat[self._cells] = values
        order = grid.argsort(axis=1)
        order += self._row_starts[:, None]
        ordered = flat.take(order)
        places = np.tile(np.arange(self._shape[1]) + 0.5, self._shape[0])
        tied = np.zeros(self._shape, bool)  # with the one before
        tied[:, 1:] = (ordered[:, 1:] == ordered[:, :-1]) & (ordered[:, 1:] < np.inf)
        if tied.any():
            starts = np.flatnonzero(~tied)
            ties = np.diff(starts, append=tied.size)
            places = (places[starts] + (ties - 1) / 2).repeat(ties)
        flat[order.ravel()] = places
        return flat.take(self._cells) / self._sizes
