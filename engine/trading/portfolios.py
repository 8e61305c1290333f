"""Trade one portfolio through history, and arrange what happened into a run's tables."""

import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from fedspeak.common.memory import repeated
from fedspeak.common.progress import track
from fedspeak.data.auctions import is_open
from fedspeak.data.clock import Days
from fedspeak.data.market import Market
from fedspeak.data.months import month_ends, month_of
from fedspeak.engine.forecasting.refit import Refitter
from fedspeak.engine.trading.adjustments import Offsets
from fedspeak.engine.trading.book import Book, Order
from fedspeak.engine.trading.desk import Desk, Replay
from fedspeak.engine.trading.event_loop import PlacesOrders, step_through
from fedspeak.engine.trading.ledger import Ledger, by_month, net_returns
from fedspeak.engine.trading.live import Forecasts
from fedspeak.engine.trading.picks import StrategyPicker
from fedspeak.engine.trading.venue import Venue

Name = tuple[str, str]  # a portfolio's model, empty for a benchmark, and its strategy
REBALANCED = ["rebalanced", "rebalanced_at_open"]  # the daily table's flags, one for each period of a day


class Cells(NamedTuple):
    """A value for some periods and assets."""

    periods: np.ndarray
    columns: np.ndarray
    values: np.ndarray

    @classmethod
    def of(cls, books: Iterable[tuple[int, Book]]) -> "Cells":
        periods, listed = zip((0, Book.empty(1)), *books, strict=True)
        values = np.concatenate([book.weights[:, 0] for book in listed])
        columns = np.concatenate([book.columns for book in listed])
        kept = values != 0
        return cls(
            np.repeat(periods, [len(book.columns) for book in listed])[kept], columns[kept], values[kept]
        )


class Course(NamedTuple):
    orders: dict[int, Order]  # by the first period held, those that earn nothing too
    books: list[Book]  # the weights as each period opens, up to the last that is booked


@dataclass(frozen=True, eq=False)
class Portfolio:
    """A large benchmark keeps its `positions`, and in the place of its `course` a way to trade it again."""

    venue: Venue
    booked: np.ndarray  # the periods that count
    figures: dict[str, np.ndarray]  # the ledger's, with a row for each of them and one column
    rebalanced: list[int]  # the periods that opened with an order
    course: Course | Callable[[], "Portfolio"]
    positions: pd.DataFrame | None = None

    def since(self, period: int) -> "Portfolio":
        """The same portfolio, counted only from this period on."""
        skipped = int(self.booked.searchsorted(period))
        figures = {name: values[skipped:] for name, values in self.figures.items()}
        return replace(self, booked=self.booked[skipped:], figures=figures)

    @cached_property
    def _course(self) -> Course:
        return self.course if isinstance(self.course, Course) else self.course()._course

    @property
    def orders(self) -> dict[int, Order]:
        """By the first period held, those before `booked` and beyond the data too."""
        return self._course.orders

    @property
    def books(self) -> list[Book]:
        """The weights as each of the `booked` periods opens."""
        books = self._course.books
        return books[len(books) - len(self.booked) :]

    @cached_property
    def held(self) -> Cells:
        """The weights as each period opens."""
        return Cells.of(zip(self.booked.tolist(), self.books, strict=True))

    @cached_property
    def traded(self) -> Cells:
        """The share of the fund bought or sold as each period opens, from filling the orders again."""
        ledger = Ledger(self.venue, 1)
        return Cells.of((period, Book(*ledger.traded)) for period in self._replayed(ledger, self.orders))

    def openings(self) -> Iterator[tuple[Book, Book]]:
        """For each booked period, the weights as it opens, and what was `traded` to reach them."""
        course = self.course if isinstance(self.course, Course) else self.course()._course  # and not kept
        ledger = Ledger(self.venue, 1)
        books = course.books[len(course.books) - len(self.booked) :]
        for book, _ in zip(books, self._replayed(ledger, course.orders), strict=True):
            yield book, Book(*ledger.traded)

    def at_sizes(self, capital: np.ndarray) -> np.ndarray:
        """The net returns of the same orders in funds of these sizes: a row a period, a column a size."""

        def widened(values: np.ndarray) -> np.ndarray:
            return values.repeat(len(capital), axis=1)

        orders = {
            period: Order(columns, widened(weights), None if kept is None else widened(kept))
            for period, (columns, weights, kept, _) in self.orders.items()
        }
        ledger = Ledger(self.venue, len(capital), capital)
        counted = len(list(self._replayed(ledger, orders)))
        return net_returns(ledger.figures())[-counted:]

    def _replayed(self, ledger: Ledger, orders: Mapping[int, Order]) -> Iterable[int]:
        """Yield each booked period once the ledger has opened it."""
        market = self.venue.market
        first, last = int(self.booked[0]), int(self.booked[-1])
        with_warm_up = np.arange(max(min([first, *orders]), market.panel.first + 1), last + 1)
        for period, _ in step_through(market, Replay(orders), ledger, with_warm_up, last):
            if first <= period <= last:
                yield period


def trade(venue: Venue, desk: PlacesOrders, booked: np.ndarray, until: int) -> Portfolio:
    """Step one portfolio through the `booked` periods, and take its orders up to the period `until`."""
    ledger, orders, books = Ledger(venue, 1), {}, {}
    steps = step_through(venue.market, desk, ledger, booked, until)
    for period, order in track(steps, "Trading", len(booked)):
        books[period] = ledger.held
        if order is not None:
            orders[period] = order
    course = Course(orders, [books[period] for period in booked.tolist()])
    return Portfolio(venue, booked, ledger.figures(), list(orders), course)


def replay(venue: Venue, orders: Mapping[int, Order], booked: np.ndarray) -> Portfolio:
    """Fill orders that are already chosen, by the first period held."""
    return trade(venue, Replay(orders), booked, max([venue.market.panel.last, *orders]))


def strategy_desks(refitter: Refitter, table: pd.DataFrame, until: int | None = None) -> dict[Name, Desk]:
    """A desk for each of the run's strategies, on each model in a table of forecasts.

    `until` is the last period in which anything is decided, if that is not the data's last.
    """
    market, settings = refitter.market, refitter.settings
    venue = Venue(market, settings)
    offsets = Offsets(venue)
    strategies = {spec: refitter.plugins.bind("strategy", spec) for spec in settings.strategies}
    desks = {}
    for model in table["model"].unique():
        forecasts = Forecasts(market, settings, table, model, until)
        for spec, strategy in strategies.items():
            picker = StrategyPicker(refitter, forecasts, [strategy])
            desks[model, spec] = Desk(venue, forecasts, picker, offsets=offsets)
    return desks


def trade_desk(desk: Desk) -> Portfolio:
    return trade(desk.venue, desk, desk.booked, desk.last_held)


def trade_desks(desks: Mapping[Name, Desk]) -> dict[Name, Portfolio]:
    return {name: trade_desk(desks[name]) for name in track(list(desks), "Trading", len(desks))}


def first_counted(all_banks: Portfolio) -> int:
    """The period from which results count, which opens the first invested month from `--start` on."""
    clock, start = all_banks.venue.market.clock, all_banks.venue.settings.start
    if start is None:
        return int(all_banks.booked[0])
    months = clock.months(all_banks.booked)
    invested = months[(months >= month_of(start)) & (all_banks.figures["names"][:, 0] > 0)]
    return int(max(clock.first_of(invested[0] if len(invested) else month_of(start)), all_banks.booked[0]))


def weights_table(
    portfolios: Mapping[Name, Portfolio], first: int = -sys.maxsize, stop: int = sys.maxsize
) -> pd.DataFrame:
    """The weights that were ordered for the periods from `first` to before `stop`.

    On the monthly clock, a month with no order has its drifted weights.
    """
    return pd.concat(weights_in_parts(portfolios, first, stop), ignore_index=True)


def weights_in_parts(
    portfolios: Mapping[Name, Portfolio], first: int = -sys.maxsize, stop: int = sys.maxsize
) -> Iterator[pd.DataFrame]:
    """`weights_table`, at most a year of days of one portfolio at a time."""
    for name, portfolio in portfolios.items():
        orders = portfolio.orders
        if not portfolio.venue.market.clock.daily:
            drifted = zip(portfolio.booked.tolist(), portfolio.books, strict=True)
            orders = {period: Order(*book, book.weights).without_zeros() for period, book in drifted} | orders
        periods = np.array([period for period in sorted(orders) if first <= period < stop], np.int64)
        for part in np.array_split(periods, 1 + len(periods) // Days.per_year):
            yield stacked({name: _weights(portfolio.venue, orders, part)})


def _weights(venue: Venue, orders: Mapping[int, Order], periods: np.ndarray) -> pd.DataFrame:
    clock, settings = venue.market.clock, venue.settings
    listed = [orders[period] for period in periods.tolist()]
    sizes = np.array([len(order.columns) for order in listed], np.int64)
    listed.append(Order(*Book.empty(1)))  # so that there is always something to join

    table = {"month": month_ends(clock.months(periods)).repeat(sizes)}
    if clock.daily:
        table["date"] = clock.dates(periods).normalize().repeat(sizes)
    table["asset"] = venue.names[np.concatenate([order.columns for order in listed])]
    table["weight"] = np.concatenate([order.weights[:, 0] for order in listed])
    if clock.daily or settings.keeps_positions:
        table["kept"] = np.concatenate([order.on(order.columns)[1][:, 0] for order in listed])
    if clock.steps == 2:
        table["at_open"] = is_open(periods - 1).repeat(sizes)
    return pd.DataFrame(table, copy=False)


def orders_in(venue: Venue, weights: pd.DataFrame, rebalanced: np.ndarray) -> dict[int, Order]:
    """One portfolio's orders, from its rows of `weights_table` and the periods that opened with an order."""
    periods = venue.market.clock.period_of(weights["date" if "date" in weights else "month"])
    if "at_open" in weights:
        periods = periods + weights["at_open"].to_numpy()
    columns, targets = venue.columns_of(weights["asset"]), weights[["weight"]].to_numpy()
    kept = weights[["kept"]].to_numpy() if "kept" in weights and weights["kept"].any() else None
    rebalanced = np.union1d(rebalanced, pd.unique(periods))  # with those beyond the data
    spans = zip(rebalanced.tolist(), *periods.searchsorted([rebalanced, rebalanced + 1]), strict=True)
    return {
        period: Order(columns[start:stop], targets[start:stop], None if kept is None else kept[start:stop])
        for period, start, stop in spans
    }


def monthly_figures(
    market: Market, portfolio: Portfolio, flat_costs: Iterable[float | None] = ()
) -> pd.DataFrame:
    """`month`, `net` and the ledger's figures."""
    months = market.clock.months(portfolio.booked)
    return _table({"month": month_ends(np.unique(months))}, by_month(portfolio.figures, months, flat_costs))


def daily_figures(market: Market, portfolio: Portfolio) -> pd.DataFrame:
    """`date`, `net`, the ledger's figures, and whether an order was traded at the close before the day.

    With entry at the open, `rebalanced_at_open` says whether one was traded at the day's own open.
    """
    steps = market.clock.steps
    days = market.clock.dates(portfolio.booked[::steps]).normalize()
    table = _table({"date": days}, by_month(portfolio.figures, portfolio.booked // steps))
    rebalanced = np.isin(portfolio.booked, portfolio.rebalanced).reshape(-1, steps)
    return table.assign(**dict(zip(REBALANCED, rebalanced.T, strict=False)))


def stacked(tables: Mapping[Name, pd.DataFrame]) -> pd.DataFrame:
    labelled = [
        table.assign(model=repeated(model, len(table)).array, strategy=repeated(strategy, len(table)).array)
        for (model, strategy), table in tables.items()
    ]
    table = pd.concat(labelled, ignore_index=True)
    return table[["model", "strategy", *table.columns[:-2]]]


def _table(dates: dict[str, pd.DatetimeIndex], figures: Mapping[str, np.ndarray]) -> pd.DataFrame:
    columns = {name: values[:, 0] for name, values in figures.items()}
    return pd.DataFrame({**dates, **columns, "net": net_returns(columns)})
