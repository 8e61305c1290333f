"""Trades, and those that are open as the history of a book that each decision replaces is followed."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

STILL_OPEN = -1  # in the place of an exit


class Trades(NamedTuple):
    """Each field has a value for each trade. A trade takes place at the end of a period."""

    columns: np.ndarray
    forecast_rows: np.ndarray
    entries: np.ndarray
    exits: np.ndarray
    weights: np.ndarray  # at the entry
    growth: np.ndarray  # of the asset's price, from the entry to the exit
    contributions: np.ndarray

    @classmethod
    def joined(cls, parts: Iterable["Trades"]) -> "Trades":
        none = cls(*np.empty((4, 0), np.int64), *np.empty((3, 0)))
        return cls(*map(np.concatenate, zip(none, *parts, strict=True)))

    def take(self, rows: np.ndarray) -> "Trades":
        return Trades(*(field[rows] for field in self))


class Replaced:
    """The open trades of a book that each decision replaces. There is at most one in each asset."""

    def __init__(self, assets: int) -> None:
        self._held = np.zeros(assets)
        self._sides = np.zeros(assets)
        self.columns = np.empty(0, np.int64)  # those that are held
        self._forecast_rows, self._entries = np.zeros((2, assets), np.int64)
        self._weights, self._growth, self._contributions = np.zeros((3, assets))

    def trade(self, entry: int, held: np.ndarray, arrived: np.ndarray, latest: np.ndarray) -> Trades:
        """Start the trades that the weights `held` need, and return those that they end."""
        sides = np.sign(held)
        changes = sides != self._sides
        changes[arrived] = True
        ended = self._trades(self.columns[changes[self.columns]], entry)
        self._held, self._sides, self.columns = held, sides, np.flatnonzero(held != 0)
        new = self.columns[changes[self.columns]]
        self._forecast_rows[new], self._entries[new], self._weights[new] = latest[new], entry, held[new]
        self._growth[new], self._contributions[new] = 1, 0
        return ended

    def earn(self, returns: np.ndarray, counts: bool) -> None:
        """`returns` are those of `columns`."""
        self._growth[self.columns] *= 1 + returns
        if counts:
            self._contributions[self.columns] += self._held[self.columns] * returns

    def still_open(self) -> Trades:
        return self._trades(self.columns, STILL_OPEN)

    def _trades(self, columns: np.ndarray, exit: int) -> Trades:
        return Trades(
            columns,
            self._forecast_rows[columns],
            self._entries[columns],
            np.full(len(columns), exit),
            self._weights[columns],
            self._growth[columns],
            self._contributions[columns],
        )
