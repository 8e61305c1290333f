"""The trades that are open as the history of a book that keeps its positions is followed."""

import numpy as np

from fedspeak.engine.trading.book import DUST, LEAST_GROWTH, ROUNDING
from fedspeak.engine.trading.portfolios import Portfolio
from fedspeak.reports.tracing.open_trades import STILL_OPEN, Trades
from fedspeak.signals.compiling import compiled

# The fields of `Trades`, and the share of the fund that the position has grown to if it was never trimmed.
POSITION = np.dtype(
    [(name, np.int64) for name in Trades._fields[:4]]
    + [(name, float) for name in (*Trades._fields[4:], "value")]
)


class Kept:
    """The open positions, each as a fixed number of shares.

    After trimming, partial fills and offsets, an asset's holding differs from the sum of its positions. They
    share what the difference earns, in proportion to their sizes. The other arrays have a value an asset.
    """

    def __init__(self, portfolio: Portfolio) -> None:
        self._venue, self._orders = portfolio.venue, portfolio.orders
        self._open = np.empty(0, POSITION)  # oldest first
        self._held, self._net, self._gross = np.zeros((3, len(self._venue.names)))

    @property
    def is_open(self) -> np.ndarray:
        return self._gross > 0

    def trade(
        self, entry: int, exit: int, held: np.ndarray, arrived: np.ndarray, latest: np.ndarray
    ) -> Trades:
        """Follow an auction as `Replaced.trade` does. The positions that it opens last until `exit`."""
        order, row = self._orders.get(entry + 1), entry - self._venue.first
        can_sell, (kept, added) = np.zeros(len(held), bool), np.zeros((2, len(held)))
        if order is not None:
            can_sell = ~self._venue.halted[row]
            if order.kept is not None:
                kept[order.columns] = order.kept[:, 0]
            added[order.columns] = order.weights[:, 0]
            added -= kept
        closes = _closed_by_auction(self._open, entry, held, kept, can_sell)
        left, ended = self._open.compress(~closes), self._open.compress(closes)
        bought = arrived[((np.abs(added) > DUST) & self._venue.priced[row])[arrived]]
        self._open = _with_the_new(left, bought, latest, entry, exit, held, added)
        self._held, (self._net, self._gross) = held, _values_by_asset(self._open, len(held))
        return _as_trades(ended, entry)

    def earn(self, period: int, fund_return: float, counts: bool) -> None:
        columns, returns = np.flatnonzero(self.is_open), np.zeros(len(self._held))
        returns[columns] = self._venue.earned(period, columns)
        _earn(self._open, returns, self._held - self._net, self._gross, fund_return, counts)

    def still_open(self) -> Trades:
        return _as_trades(self._open, STILL_OPEN)


def _as_trades(positions: np.ndarray, exit: int) -> Trades:
    return Trades(*(positions[name] for name in Trades._fields))._replace(exits=np.full(len(positions), exit))


@compiled()
def _values_by_asset(positions: np.ndarray, assets: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the net and the gross value of each asset's positions."""
    net, gross = np.zeros(assets), np.zeros(assets)
    for position in positions:
        net[position["columns"]] += position["value"]
        gross[position["columns"]] += abs(position["value"])
    return net, gross


@compiled()
def _closed_by_auction(
    positions: np.ndarray, entry: int, held: np.ndarray, kept: np.ndarray, can_sell: np.ndarray
) -> np.ndarray:
    """Flag the positions whose hold has ended, and all the others in an asset of which nothing is kept."""
    closes, net, gross = np.empty(len(positions), np.bool_), np.zeros(len(held)), np.zeros(len(held))
    for at, position in enumerate(positions):
        column = position["columns"]
        closes[at] = (position["exits"] <= entry) & can_sell[column]
        net[column] += position["value"] * (not closes[at])
        gross[column] += abs(position["value"]) * (not closes[at])
    for at, position in enumerate(positions):
        column = position["columns"]
        is_sold = (held[column] == 0) | (can_sell[column] & (kept[column] == 0))
        # A long and a short position that cancel each other are open, although nothing is held.
        closes[at] |= is_sold & (abs(net[column]) > ROUNDING * gross[column])
    return closes


@compiled()
def _with_the_new(
    positions: np.ndarray,
    bought: np.ndarray,
    latest: np.ndarray,
    entry: int,
    exit: int,
    held: np.ndarray,
    added: np.ndarray,
) -> np.ndarray:
    gross = _values_by_asset(positions, len(held))[1]
    longer, count = np.empty(len(positions) + len(bought), POSITION), len(positions)
    for at in range(count):
        longer[at] = positions[at]
    for column in bought:
        # An asset's only position has the weight that was filled. Beside others, only the order is known.
        weight = added[column] if gross[column] else held[column]
        if weight:
            new = longer[count]
            new["columns"], new["forecast_rows"] = column, latest[column]
            new["entries"], new["exits"] = entry, exit
            new["weights"], new["value"], new["growth"], new["contributions"] = weight, weight, 1.0, 0.0
            count += 1
    return longer[:count]


@compiled()
def _earn(
    positions: np.ndarray,
    returns: np.ndarray,
    beyond: np.ndarray,
    gross: np.ndarray,
    fund_return: float,
    counts: bool,
) -> None:
    """`beyond` is each asset's holding less its positions."""
    for position in positions:
        column, value = position["columns"], position["value"]
        if counts:
            position["contributions"] += (value + beyond[column] * abs(value) / gross[column]) * returns[
                column
            ]
        growth = max(1 + returns[column], LEAST_GROWTH)
        position["growth"] *= growth
        position["value"] *= growth / max(1 + fund_return, LEAST_GROWTH)
