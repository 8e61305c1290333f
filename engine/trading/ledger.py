"""The ledger, the only part that sees the return being earned. It books many portfolios at once.

When a period opens: trade from the drifted weights to the targets, if there are any, and charge for the
value traded. An asset that has gone is sold, and one that is halted can be neither bought nor sold.
When it closes: earn the returns, cash on the rest, and drift. A portfolio that loses everything is finished.
"""

from collections.abc import Iterable, Mapping
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from fedspeak.data.market import Market
from fedspeak.engine.settings import Settings
from fedspeak.engine.trading.costs import BASIS_POINT, Costs

FIGURES = ["gross", "cost", "turnover", "borrow", "names", "exposure"]
Trades = tuple[np.ndarray, np.ndarray]  # assets in any order, and by portfolio the value bought or sold


class Book(NamedTuple):
    columns: np.ndarray  # assets, as ascending columns of the market
    weights: np.ndarray  # a row an asset, a column a portfolio

    @classmethod
    def empty(cls, portfolios: int) -> "Book":
        return cls(np.empty(0, dtype=np.int64), np.empty((0, portfolios)))

    def on(self, columns: np.ndarray) -> np.ndarray:
        """The weights of these assets, 0 for those not in the book."""
        if _same(columns, self.columns):
            return self.weights
        if not len(self.columns):
            return np.zeros((len(columns), self.weights.shape[1]))
        places = self.columns.searchsorted(columns)
        weights = self.weights.take(places, axis=0, mode="clip")
        weights *= (self.columns.take(places, mode="clip") == columns)[:, None]
        return weights


class Ledger:
    """It runs for every day of every portfolio, so it makes few calls of numpy, and quick ones."""

    def __init__(self, market: Market, settings: Settings, portfolios: int) -> None:
        self._panel, self._cash, self._costs = market.panel, market.cash_returns, Costs(market, settings)
        self._missing_return = settings.missing_return
        self._borrow_rate = settings.borrow_bps * BASIS_POINT / market.clock.per_year
        assets = len(market.assets)
        self._ones, self._zeros = np.ones(2 * assets), np.zeros(portfolios)
        self._counting, self._nowhere = np.arange(assets), np.full(assets, -1)
        self.held = self._nothing = Book.empty(portfolios)
        self.traded: Trades = self._nothing  # at the last opening
        self._unsold = self._nothing  # 1 where a halt has kept a holding from being sold
        self._turnover = self._cost = self._zeros  # at the last opening
        self._capital, self._any_ruined = np.ones(portfolios), False  # 0 once everything is lost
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

    def open(self, period: int, target: Book | None) -> None:
        """Trade at the close before `period`. With no target, keep what can be kept."""
        row, held = period - 1 - self._panel.first, self.held
        self.traded, self._turnover, self._cost = self._nothing, self._zeros, self._zeros
        all_priced = np.count_nonzero(self._panel.priced[row].take(held.columns)) == len(held.columns)
        if target is None:
            if all_priced and self._unsold is self._nothing:
                return
            target = Book(held.columns, held.weights * (1 - self._unsold.on(held.columns)))
        if self._any_ruined:
            target = Book(target.columns, target.weights * self._capital)
        self._unsold = self._nothing
        if all_priced and _same(held.columns, target.columns):
            self.held, columns, changes = target, target.columns, target.weights - held.weights
        else:
            self.held = self._achievable(row, target, all_priced)
            columns, changes = self._changes(held, self.held)
        self.traded = columns, np.abs(changes, out=changes)
        self._turnover = self._ones[: len(columns)].dot(changes)
        self._cost = self._costs.rates(row, columns).dot(changes)

    def close(self, period: int) -> None:
        row, (columns, weights) = period - self._panel.first, self.held
        cost, borrow, ones = self._cost, self._zeros, self._ones[: len(columns)]
        returns = self._panel.returns[row].take(columns)
        if np.count_nonzero(unknown := np.isnan(returns)):
            returns[unknown] = np.where(self._panel.halted[row, columns[unknown]], 0, self._missing_return)
        if np.count_nonzero(weights < 0):
            borrow = ones.dot(np.maximum(-weights, 0)) * self._borrow_rate
            cost = cost + borrow
        exposure = ones.dot(weights)
        gross = returns.dot(weights) + (self._capital - exposure) * self._cash[row]
        self._periods.append((gross, cost, self._turnover, borrow, ones.dot(weights != 0), exposure))

        growth = gross + 1
        if np.count_nonzero(ruined := growth <= cost):
            self._capital[ruined], self._any_ruined, growth[ruined] = 0, True, np.inf
        drifted = weights * (returns + 1)[:, None]
        drifted /= growth
        self.held = Book(columns, drifted)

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
        priced = self._panel.priced[row].take(columns)
        free = target if np.count_nonzero(priced) == len(priced) else Book(columns[priced], weights[priced])
        if holdings_priced:
            return free
        stuck = self.held.columns[self._panel.halted[row].take(self.held.columns)]
        if not len(stuck):
            return free
        self._unsold = Book(stuck, (target.on(stuck) == 0).astype(float))
        frozen = self.held.on(stuck)
        # Money that is stuck cannot buy anything else.
        room = np.maximum(np.abs(weights).sum(axis=0), 1) - np.abs(frozen).sum(axis=0)
        wanted = np.abs(free.weights).sum(axis=0)
        scale = np.where(wanted > room + 1e-12, room.clip(min=0) / np.where(wanted > 0, wanted, 1), 1)
        columns = np.concatenate([free.columns, stuck])
        order = columns.argsort()
        return Book(columns[order], np.concatenate([free.weights * scale, frozen])[order])


def _same(columns: np.ndarray, others: np.ndarray) -> bool:
    return columns is others or columns.tobytes() == others.tobytes()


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

    Names are the mean over the days invested, and exposure over all days.
    """
    starts = np.flatnonzero(np.diff(months, prepend=months[0] - 1))
    if len(starts) == len(months):
        return dict(figures)

    def compounded(returns: np.ndarray) -> np.ndarray:
        return np.multiply.reduceat(1 + returns, starts) - 1

    sums = {
        name: np.add.reduceat(figures[name], starts) for name in ("turnover", "borrow", "names", "exposure")
    }
    gross, invested = compounded(figures["gross"]), np.add.reduceat(figures["names"] > 0, starts, dtype=int)
    return {
        "gross": gross,
        "cost": gross - compounded(net_returns(figures)),
        **sums,
        "names": sums["names"] / invested.clip(min=1),
        "exposure": sums["exposure"] / np.diff(starts, append=len(months))[:, None],
        **{
            _net_name(cost): compounded(net_returns(figures, cost)) for cost in flat_costs if cost is not None
        },
    }


def _net_name(cost_bps: float | None) -> str:
    return f"net at {cost_bps if cost_bps is None else float(cost_bps)} bps"
