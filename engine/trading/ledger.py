"""The ledger, the only part that sees the return being earned. It books many portfolios at once.

When a period opens, it trades from the drifted weights to the order, if there is one, and charges for the
value traded. An asset that has gone is sold, and one that is halted can be neither bought nor sold.
When the period closes, it earns the returns, and cash on the rest. A portfolio that loses all is finished.
"""

from collections.abc import Iterable, Mapping
from itertools import chain
from typing import Any

import numpy as np

from fedspeak.engine.trading.book import DUST, Book, Order, either, same_assets
from fedspeak.engine.trading.costs import BASIS_POINT, Costs, Fills, Liquidity
from fedspeak.engine.trading.venue import Venue

FIGURES = ["gross", "cost", "turnover", "borrow", "names", "exposure", "short"]
Trades = tuple[np.ndarray, np.ndarray]  # assets in any order, and by portfolio the value bought or sold


class Ledger:
    """It runs for every day of every portfolio, so it makes few calls of numpy, and quick ones."""

    def __init__(self, venue: Venue, portfolios: int, capital: np.ndarray | None = None) -> None:
        """`capital` gives each portfolio a size of its own, in place of the run's."""
        market, settings, assets = venue.market, venue.settings, len(venue.names)
        self._venue, self._cash, self._costs = venue, market.cash_returns, Costs(market, settings)
        self._borrow_rate = settings.borrow_bps * BASIS_POINT / market.clock.per_year
        if capital is None and settings.capital:
            capital = np.full(portfolios, settings.capital)
        self._fills = None if capital is None else Fills(Liquidity(venue), assets, capital)
        self._ones, self._zeros = np.ones(2 * assets), np.zeros(portfolios)
        self._counting, self._nowhere = np.arange(assets), np.full(assets, -1)
        self.held = self._nothing = Book.empty(portfolios)
        self.traded: Trades = self._nothing  # at the last opening
        self.growth = np.ones(portfolios)  # of each fund in the last period, before costs
        self._unsold = self._nothing  # 1 where a halt has kept a holding from being sold
        self._unfilled: Book | None = None  # the last target, while the volume has kept the book from it
        self._turnover = self._cost = self._zeros  # at the last opening
        self._solvent, self._any_ruined = np.ones(portfolios), False  # 0 once everything is lost
        self._periods: list[tuple[np.ndarray, ...]] = []
        self._totals, self._totalled = np.zeros((len(FIGURES), portfolios)), 0

    def figures(self) -> dict[str, np.ndarray]:
        """Each of FIGURES by period booked and portfolio. `cost` includes `borrow`."""
        table = np.concatenate([[], *chain.from_iterable(self._periods)]).reshape(-1, *self._totals.shape)
        return dict(zip(FIGURES, table.swapaxes(0, 1), strict=True))

    def totals(self) -> dict[str, np.ndarray]:
        """Each of FIGURES by portfolio, summed over the periods booked so far."""
        self._totals = sum(map(np.array, self._periods[self._totalled :]), self._totals)
        self._totalled = len(self._periods)
        return dict(zip(FIGURES, self._totals, strict=True))

    def open(self, period: int, order: Order | None) -> None:
        """Trade at the auction that ended the period before. With no order, keep what can be kept."""
        row, held = period - 1 - self._venue.first, self.held
        self.traded, self._turnover, self._cost = self._nothing, self._zeros, self._zeros
        all_priced = np.count_nonzero(self._venue.priced[row].take(held.columns)) == len(held.columns)
        if order is not None:
            target = self._at_the_auction(period - 1, order)
            if order.placed is not None:
                target = Book(*either(order.placed, Order(*target), Order(*self._standing_target()))[:2])
        elif all_priced and self._unsold is self._nothing and self._unfilled is None:
            return
        else:
            target = self._standing_target()
        if self._any_ruined:
            target = Book(target.columns, target.weights * self._solvent)
        self._unsold = self._nothing
        unchanged_assets = all_priced and same_assets(held.columns, target.columns)
        self.held = target if unchanged_assets else self._achievable(row, target, all_priced)
        impact = self._zeros
        if self._fills is not None:
            self.held, impact, filled = self._fills.fill(row, held, self.held, self._venue.priced[row])
            self._unfilled = None if filled else target

        if same_assets(held.columns, self.held.columns):
            columns, changes = held.columns, self.held.weights - held.weights
        else:
            columns, changes = self._changes(held, self.held)
        np.abs(changes, out=changes)
        if order is not None and order.kept is not None:
            changes[changes < DUST] = 0
        self.traded = columns, changes
        self._turnover = self._ones[: len(columns)].dot(changes)
        self._cost = self._costs.rates(row, columns).dot(changes) + impact

    def close(self, period: int) -> None:
        columns, weights = self.held
        cost, borrow, short, ones = self._cost, self._zeros, self._zeros, self._ones[: len(columns)]
        returns = self._venue.earned(period, columns)
        if np.count_nonzero(weights < 0):
            short = ones.dot(np.maximum(-weights, 0))
            borrow = short * self._borrow_rate
            cost = cost + borrow
        exposure, names = ones.dot(weights), ones.dot(weights != 0)
        gross = returns.dot(weights) + (self._solvent - exposure) * self._cash[period - self._venue.first]
        self._periods.append((gross, cost, self._turnover, borrow, names, exposure, short))

        self.growth = growth = gross + 1
        if np.count_nonzero(ruined := growth <= cost):
            self._solvent[ruined], self._any_ruined, growth[ruined] = 0, True, np.inf
        drifted = weights * (returns + 1)[:, None]
        drifted /= growth
        self.held = Book(columns, drifted)
        if self._unfilled is not None:
            self._unfilled = Book(self._unfilled.columns, self._drifted(period, *self._unfilled))

    def _sizes(self, weights: np.ndarray) -> np.ndarray:
        """Each portfolio's long and short positions together."""
        return self._ones[: len(weights)].dot(np.abs(weights))

    def _standing_target(self) -> Book:
        """With no new order: the holdings, and whatever of the last order is still to be done."""
        if self._unfilled is not None:
            return self._unfilled
        return Book(self.held.columns, self.held.weights * (1 - self._unsold.on(self.held.columns)))

    def _at_the_auction(self, period: int, order: Order) -> Book:
        """On the daily clock the order went in before `period` closed, so what it keeps has moved since."""
        if order.kept is None or not self._venue.market.clock.price_lag:
            return Book(order.columns, order.weights)
        return Book(
            order.columns, order.weights - order.kept + self._drifted(period, order.columns, order.kept)
        )

    def _drifted(self, period: int, columns: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return weights * (self._venue.earned(period, columns) + 1)[:, None] / self.growth

    def _changes(self, old: Book, new: Book) -> tuple[np.ndarray, np.ndarray]:
        """The old book's rows above the new one's. An asset in both has its whole change in the new."""
        places = self._nowhere.copy()
        places[old.columns] = self._counting[: len(old.columns)]
        places = places.take(new.columns)
        changes, in_new = np.concatenate((old.weights, new.weights)), (places >= 0).nonzero()[0]
        in_old = places.take(in_new)
        changes[len(old.columns) :][in_new] = new.weights.take(in_new, 0) - old.weights.take(in_old, 0)
        changes[in_old] = 0
        return np.concatenate((old.columns, new.columns)), changes

    def _achievable(self, row: int, target: Book, holdings_priced: bool) -> Book:
        """The target without what has no price at this close, and with the halted holdings."""
        columns, weights = target
        priced = self._venue.priced[row].take(columns)
        free = target
        if np.count_nonzero(priced) < len(priced):
            free = Book(columns[priced], weights.compress(priced, axis=0))
        if holdings_priced:
            return free
        halted = self._venue.halted[row].take(self.held.columns).nonzero()[0]
        if not len(halted):
            return free
        stuck, frozen = self.held.columns.take(halted), self.held.weights.take(halted, axis=0)
        self._unsold = Book(stuck, (target.on(stuck) == 0).astype(float))
        # Money that is stuck cannot buy anything else.
        room = np.maximum(self._sizes(weights), 1) - self._sizes(frozen)
        wanted = self._sizes(free.weights)
        scale = np.where(wanted > room + 1e-12, np.maximum(room, 0) / np.maximum(wanted, DUST), 1)
        columns = np.concatenate([free.columns, stuck])
        order = columns.argsort(kind="stable")  # which only has to merge the two
        return Book(columns.take(order), np.concatenate([free.weights * scale, frozen]).take(order, axis=0))


def net_returns(figures: Any, cost_bps: float | None = None) -> Any:
    """From the ledger's figures, after their own costs or a flat rate in their place. Never below -100%."""
    if (compounded := _net_name(cost_bps)) in figures:
        return figures[compounded]
    if cost_bps is None:
        net = figures["gross"] - figures["cost"]
    else:
        net = figures["gross"] - figures["borrow"] - figures["turnover"] * cost_bps * BASIS_POINT
    ruins = np.asarray(net <= -1)
    return np.maximum(net, -1) * (ruins.cumsum(axis=0) == ruins) if ruins.any() else net


def by_month(
    figures: Mapping[str, np.ndarray], months: np.ndarray, flat_costs: Iterable[float | None] = ()
) -> dict[str, np.ndarray]:
    """The figures of days, compounded. `net_returns` is then exact at their own costs and at `flat_costs`.

    Names are the mean over the days invested, and exposure and the short side over all days.
    """
    starts = np.flatnonzero(np.diff(months, prepend=months[0] - 1))
    if len(starts) == len(months):
        return dict(figures)

    def compounded(returns: np.ndarray) -> np.ndarray:
        return np.multiply.reduceat(1 + returns, starts) - 1

    summed = ("turnover", "borrow", "names", "exposure", "short")
    sums = {name: np.add.reduceat(figures[name], starts) for name in summed}
    lengths = np.diff(starts, append=len(months))[:, None]
    gross, invested = compounded(figures["gross"]), np.add.reduceat(figures["names"] > 0, starts, dtype=int)
    return {
        "gross": gross,
        "cost": gross - compounded(net_returns(figures)),
        **sums,
        "names": sums["names"] / invested.clip(min=1),
        "exposure": sums["exposure"] / lengths,
        "short": sums["short"] / lengths,
        **{
            _net_name(cost): compounded(net_returns(figures, cost)) for cost in flat_costs if cost is not None
        },
    }


def _net_name(cost_bps: float | None) -> str:
    return f"net at {cost_bps if cost_bps is None else float(cost_bps)} bps"
