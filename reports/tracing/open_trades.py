"""The trades that are open as a portfolio's history is followed, in the two ways that it can hold them."""

from collections import deque
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from fedspeak.engine.trading.book import DUST
from fedspeak.engine.trading.portfolios import Portfolio
from fedspeak.engine.trading.positions import LEAST_GROWTH, ROUNDING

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


class _Batch(NamedTuple):
    """The positions that one auction opened, with their assets' running totals at that time."""

    columns: np.ndarray
    forecast_rows: np.ndarray
    weights: np.ndarray
    shares: np.ndarray
    prices: np.ndarray
    earned: np.ndarray
    adjusted: np.ndarray
    entry: int
    exit: int

    def take(self, flags: np.ndarray) -> "_Batch":
        rows = np.flatnonzero(flags)
        return _Batch._make([*(field[rows] for field in self[:-2]), self.entry, self.exit])


class Kept:
    """The open positions of a book that keeps them, each as a fixed number of shares.

    Each asset has three running totals, and a position's figures come from how far they move while it is
    open. The work of a period therefore does not grow with the number of positions.

    - `prices` is the asset's price, as an index.
    - `earned` is what one share has contributed.
    - `adjusted` is what the holding has contributed beyond its positions, for each share long or short. The
      two differ after trimming, partial fills and offsets.

    The arrays have a value for every asset, which is quicker than picking out those that are held.
    """

    def __init__(self, portfolio: Portfolio) -> None:
        self._venue, self._orders = portfolio.venue, portfolio.orders
        assets = len(self._venue.names)
        self._batches: deque[_Batch] = deque()  # oldest first
        self._counts = np.zeros(assets, np.int64)
        self._net_shares, self._all_shares, self._earned, self._adjusted = np.zeros((4, assets))
        self._prices, self._share_weights = np.ones((2, assets))  # the second is one share's, in the fund
        self._held = np.zeros(assets)
        self.is_open = np.zeros(assets, bool)

    def trade(
        self, entry: int, exit: int, held: np.ndarray, arrived: np.ndarray, latest: np.ndarray
    ) -> list[Trades]:
        """Follow an auction as `Replaced.trade` does. The positions that it opens last until `exit`."""
        order = self._orders.get(entry + 1)
        can_sell = ~self._venue.halted[entry - self._venue.first]
        ended, sold, kept = [], held == 0, np.zeros(len(held))
        if order is not None:
            if order.kept is not None:
                kept[order.columns] = order.kept[:, 0]
            ended += self._close(can_sell, entry, only_ended_holds=True)
            sold |= can_sell & (kept == 0)
        # A long and a short position that cancel each other are open, although nothing is held.
        sold &= np.abs(self._net_shares) > ROUNDING * self._all_shares
        if sold.any():
            ended += self._close(sold, entry)
        if order is not None and len(arrived):
            added = -kept
            added[order.columns] += order.weights[:, 0]
            is_bought = (np.abs(added) > DUST) & self._venue.priced[entry - self._venue.first]
            # An asset's only position has the weight that was filled. Beside others, only the order is known.
            is_alone = self._counts == 0
            columns = arrived[(is_bought & ~(is_alone & (held == 0)))[arrived]]
            weights = np.where(is_alone[columns], held[columns], added[columns])
            self._open(columns, latest[columns], weights, entry, exit)
        self._held, self.is_open = held, self._counts > 0
        return ended

    def earn(self, period: int, fund_return: float, counts: bool) -> None:
        columns = np.flatnonzero(self.is_open)
        returns = np.zeros(len(self.is_open))
        returns[columns] = self._venue.earned(period, columns)
        if counts:
            beyond = self._held - self._net_shares * self._share_weights
            self._earned += self._share_weights * returns
            self._adjusted += beyond * returns / (self._all_shares + ~self.is_open)  # so never 0 over 0
        growth = np.maximum(1 + returns, LEAST_GROWTH)
        self._prices *= growth
        self._share_weights *= growth / max(1 + fund_return, LEAST_GROWTH)
        # Each index starts afresh with an asset's next position, so that it cannot dwindle to nothing.
        closed = np.flatnonzero(~self.is_open)
        self._prices[closed] = self._share_weights[closed] = 1

    def still_open(self) -> list[Trades]:
        return [self._closed(batch, STILL_OPEN) for batch in self._batches]

    def _open(
        self, columns: np.ndarray, rows: np.ndarray, weights: np.ndarray, entry: int, exit: int
    ) -> None:
        shares = weights / self._share_weights[columns]
        totals = self._prices[columns], self._earned[columns], self._adjusted[columns]
        self._batches.append(_Batch(columns, rows, weights, shares, *totals, entry, exit))
        self._counts[columns] += 1
        self._net_shares[columns] += shares
        self._all_shares[columns] += np.abs(shares)

    def _close(self, assets: np.ndarray, entry: int, only_ended_holds: bool = False) -> list[Trades]:
        """Close the positions in the `assets` that are flagged."""
        closing, left = [], []
        while self._batches and not (only_ended_holds and self._batches[0].exit > entry):
            batch = self._batches.popleft()
            closes = assets[batch.columns]
            count = np.count_nonzero(closes)
            if count == len(closes):
                closing.append(batch)
            elif count:
                closing.append(batch.take(closes))
                left.append(batch.take(~closes))
            else:
                left.append(batch)
        self._batches.extendleft(reversed(left))
        for batch in closing:
            self._counts[batch.columns] -= 1
            self._net_shares[batch.columns] -= batch.shares
            self._all_shares[batch.columns] -= np.abs(batch.shares)
        has_any = self._counts > 0  # or rounding would leave something behind
        self._net_shares *= has_any
        self._all_shares *= has_any
        return [self._closed(batch, entry) for batch in closing]

    def _closed(self, batch: _Batch, exit: int) -> Trades:
        columns = batch.columns
        earned = batch.shares * (self._earned[columns] - batch.earned)
        adjusted = np.abs(batch.shares) * (self._adjusted[columns] - batch.adjusted)
        return Trades(
            columns,
            batch.forecast_rows,
            np.full(len(columns), batch.entry),
            np.full(len(columns), exit),
            batch.weights,
            self._prices[columns] / batch.prices,
            earned + adjusted,
        )
