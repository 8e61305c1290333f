"""From a strategy's picks to the orders that the ledger fills, in four steps:

1. Picks. At a decision, the strategy chooses among the live forecasts (`picks.py`).
2. Positions. At the entry, the picks replace the book, or join the positions that are kept (`positions/`).
3. Adjustments. The target is slowed, made neutral and hedged, as the settings ask (`adjustments.py`).
4. Orders. What comes out goes to the ledger, which trades it at the next auction (`ledger.py`).
"""

import sys
from collections.abc import Callable, Mapping

import numpy as np

from fedspeak.engine.timing import Timing
from fedspeak.engine.trading.adjustments import Offsets, part_of_the_way
from fedspeak.engine.trading.book import Book, Order, either
from fedspeak.engine.trading.event_loop import booked_periods
from fedspeak.engine.trading.live import Forecasts
from fedspeak.engine.trading.picks import Picks
from fedspeak.engine.trading.venue import Venue
from fedspeak.strategies.weighting import cap

Picker = Callable[[int, Book], Picks]  # from a decision's period and the holdings


class Desk:
    """For one replay of history, of one or many variants of a strategy."""

    def __init__(
        self,
        venue: Venue,
        forecasts: Forecasts,
        pick: Picker,
        variants: int = 1,
        offsets: Offsets | None = None,
    ) -> None:
        """`offsets` make the book neutral and hedge it. A benchmark has none."""
        self.venue, self._settings, self.timing = venue, venue.settings, Timing(venue.market, venue.settings)
        self.forecasts, self._pick, self._offsets = forecasts, pick, offsets
        keeps = self._settings.keeps_positions
        self._positions = None
        if keeps:
            from fedspeak.engine.trading.positions import Positions  # which loads numba

            self._positions = Positions(venue, variants)
        self._sets_the_book = np.full(variants, not keeps)
        self._waiting: dict[int, Picks] = {}  # by their entry
        self._live = np.empty(0, np.int64)
        # A kept position ends with its own forecast's hold, even if a later forecast has replaced that one.
        self.expiries = self.timing.expiry(forecasts.ending).tolist() if keeps else []
        self._exits = {expiry + self.timing.delay for expiry in self.expiries}
        self.first_decision = min(forecasts.live)
        self.latest_picks = Picks.none(variants)

    @property
    def booked(self) -> np.ndarray:
        return booked_periods(self.venue.market, int(self.timing.first_held(self.first_decision)))

    @property
    def last_held(self) -> int:
        """The period that its last order opens, or the data's last if that is later."""
        last_entry = max([int(self.timing.entry(max(self.forecasts.live))), *self._exits])
        return max(last_entry + 1, self.venue.market.panel.last)

    def order(self, period: int, held: Book) -> Order | None:
        """The order for the auction that ends `period`, or None to trade nothing."""
        if period in self.forecasts.live:
            self.latest_picks = self._waiting[period + self.timing.delay] = self._pick(period, held)
        picks = self._waiting.pop(period, None)
        if picks is None and (period not in self._exits or self._sets_the_book.all()):
            return None
        if picks is None:
            picks = Picks.none(len(self._sets_the_book))
        else:
            self._live = picks.book.columns
        self._sets_the_book |= picks.sets_the_book
        placed = ~(picks.no_trade & self._sets_the_book)
        if not placed.any():
            return None

        target = self._target(period, picks, held)
        if self._settings.trade_rate < 1:
            target = part_of_the_way(target, held, self._settings.trade_rate)
        if self._offsets is not None and (self._settings.neutral or self._settings.hedge):
            target = self._offsets(period, target.without_zeros(), self._live)
        target = target.without_zeros()
        return target if placed.all() else target._replace(placed=placed)

    def drift(self, period: int, fund_growth: np.ndarray) -> None:
        if self._positions is not None and not self._sets_the_book.all():
            self._positions.drift(period, fund_growth)

    def exits(self) -> np.ndarray | None:
        """When each asset's newest kept position ends, or None if no positions are kept."""
        if self._positions is None or self._sets_the_book.all():
            return None
        return self._positions.exits()

    def _target(self, period: int, picks: Picks, held: Book) -> Order:
        if self._positions is None or self._sets_the_book.all():
            return self._whole_book(picks, held)
        decision = period - self.timing.delay
        exit, arrived = int(self.timing.exit(decision)), picks.made == decision
        kept = self._positions.order(period, exit, picks.book, arrived, ~self._sets_the_book)
        if not self._sets_the_book.any():
            return kept
        return either(self._sets_the_book, self._whole_book(picks, held), kept)

    def _whole_book(self, picks: Picks, held: Book) -> Order:
        columns, weights = picks.book
        if self._settings.max_weight:
            weights = cap(weights, self._settings.max_weight)
        if not picks.gave_weights.any():
            return Order(columns, weights)
        # A weight that is exactly the holding says to leave it as it is, and not to trade its drift away.
        unchanged = (weights == held.on(columns)) & (weights != 0) & picks.gave_weights
        return Order(columns, weights, weights * unchanged if unchanged.any() else None)


class Replay:
    """Stands in for a desk where the orders are already known."""

    def __init__(self, orders: Mapping[int, Order]) -> None:
        """`orders` are by the first period held."""
        self._orders = orders
        self.first_decision = min(orders, default=sys.maxsize) - 1

    def order(self, period: int, held: Book) -> Order | None:
        return self._orders.get(period + 1)

    def drift(self, period: int, fund_growth: np.ndarray) -> None:
        """Orders that are already known need to follow no prices."""
