"""`--overlap keep`: a pick opens a position, which then lasts for its whole hold and is not resized.

1. Each event with a pick takes one slot on that side, shared among its picks.
2. A slot is 1/N of the fund. N is the 90th percentile, over the past year's periods with any, of the slots in
   use on the fuller side, and never fewer than are in use now. `--slots` fixes it.
3. If a side would pass 100%, its older positions are trimmed in proportion. The rest is cash.
"""

from collections import deque
from typing import NamedTuple

import numpy as np

from fedspeak.engine.trading.book import Book, Order, in_any_portfolio, rows_on
from fedspeak.engine.trading.positions import kernels
from fedspeak.engine.trading.positions.kernels import LONG, SHORT
from fedspeak.engine.trading.venue import Venue

SLOTS_PERCENTILE = 0.9


class Batch(NamedTuple):
    """The positions that one auction opened."""

    entry: int
    exit: int
    columns: np.ndarray
    sizes: np.ndarray  # weights until the entry's prices are known, and then shares; negative if short
    slots: np.ndarray  # by side and portfolio


class Positions:
    """A number of shares is a weight divided by the asset's price, which is an index that starts at 1."""

    def __init__(self, venue: Venue, portfolios: int) -> None:
        self._venue, assets = venue, len(venue.market.assets)
        self._prices = np.ones(assets)
        self._shares = np.zeros((portfolios, 2, assets))  # by portfolio, side and asset
        self._columns = np.empty(0, np.int64)  # the assets that have any shares, or are about to
        self._batches: deque[Batch] = deque()  # oldest first
        # By batch, side and portfolio: what the fund's growth and any trimming have multiplied the shares by.
        self._scales = np.empty((0, 2, portfolios))
        self._ordered: Batch | None = None
        self._slots = np.zeros((2, portfolios), np.int64)
        self._past_slots = np.zeros((portfolios, venue.market.clock.per_year), np.int32)
        self._counted_until: int | None = None

    def drift(self, period: int, fund_growth: np.ndarray) -> None:
        """Follow the prices through a period, in which each portfolio grew by the factor `fund_growth`."""
        if self._ordered is not None and self._ordered.entry < period:
            self._book_the_order()
        if len(self._columns):
            kernels.follow_prices(self._prices, self._columns, self._venue.earned(period, self._columns))
            self._rescale(1 / np.array([fund_growth, fund_growth]))

    def order(self, entry: int, exit: int, picks: Book, arrived: np.ndarray, opens: np.ndarray) -> Order:
        """Close what ends at the auction `entry`, and open positions that last until `exit`.

        They are those of `picks` whose forecasts have just `arrived`, in the portfolios that `opens` flags.
        """
        venue, shares, prices = self._venue, self._shares, self._prices
        if self._ordered is not None:
            self._book_the_order()
        self._count_slots_until(entry)
        while self._batches and self._batches[0].exit <= entry:
            self._close_oldest()
        new = picks.weights * opens
        rows = in_any_portfolio(new * arrived[:, None])
        picked, weights = picks.columns.take(rows), new.take(rows, axis=0)
        slots = kernels.put_in_slots(weights, new, venue.market.by_asset)
        self._slots += slots
        row = venue.market.panel.seen(entry)
        is_wanted = kernels.flag_the_held(shares, self._columns, venue.priced[row] | venue.halted[row])
        is_wanted[picked] = True
        columns = self._columns = is_wanted.nonzero()[0]
        if not len(picked):
            kept = kernels.net_weights(shares, prices, columns)
            return Order(columns, kept, kept)

        weights /= self._slots_in_the_fund()
        kernels.keep_within(shares, prices, picked, weights, float(venue.settings.max_weight or 0))
        self._ordered = Batch(entry, exit, picked, weights, slots)
        opened = rows_on(weights, picked, columns)
        self._rescale(kernels.share_that_fits(shares, prices, columns, opened))
        kept = kernels.net_weights(shares, prices, columns)
        return Order(columns, kept + opened, kept)

    def exits(self) -> np.ndarray:
        """For each asset, the period at whose end its newest position is closed, or -1 if it has none."""
        exits = np.full(len(self._venue.names), -1)
        for batch in filter(None, [*self._batches, self._ordered]):
            exits[batch.columns[in_any_portfolio(batch.sizes)]] = batch.exit
        return exits

    def _slots_in_the_fund(self) -> np.ndarray | int:
        if self._venue.settings.slots:
            return self._venue.settings.slots
        usual = kernels.usual_slots(np.sort(self._past_slots), SLOTS_PERCENTILE)
        return np.maximum(usual, np.maximum(self._on_the_fuller_side(), 1))

    def _count_slots_until(self, period: int) -> None:
        """The slots have been in use, unchanged, since the last order."""
        if self._counted_until is not None:
            for past in range(self._counted_until, period):
                self._past_slots[:, past % self._past_slots.shape[1]] = self._on_the_fuller_side()
        self._counted_until = period

    def _on_the_fuller_side(self) -> np.ndarray:
        return np.maximum(self._slots[LONG], self._slots[SHORT])

    def _rescale(self, factors: np.ndarray) -> None:
        kernels.rescale(self._shares, self._columns, factors)
        self._scales *= factors

    def _book_the_order(self) -> None:
        """The auction is over, so its weights have become shares."""
        assert self._ordered is not None
        kernels.buy(self._shares, self._prices, self._ordered.columns, self._ordered.sizes)
        self._batches.append(self._ordered)
        self._scales = np.concatenate([self._scales, np.ones((1, *self._slots.shape))])
        self._ordered = None

    def _close_oldest(self) -> None:
        batch = self._batches.popleft()
        kernels.sell(self._shares, batch.columns, batch.sizes, self._scales[0])
        self._scales = self._scales[1:]
        self._slots -= batch.slots
