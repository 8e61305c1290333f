"""Trade one portfolio through history, and arrange what happened into a run's tables."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from fedspeak.common.progress import track
from fedspeak.data.market import Market
from fedspeak.data.months import month_ends
from fedspeak.engine.forecasting.refit import Refitter
from fedspeak.engine.settings import Settings
from fedspeak.engine.trading.deciding import Decider
from fedspeak.engine.trading.event_loop import Decide, booked_periods, step_through
from fedspeak.engine.trading.ledger import Book, Ledger, Trades, by_month, net_returns
from fedspeak.engine.trading.live import Forecasts

Name = tuple[str, str]  # a portfolio's model, empty for a benchmark, and its strategy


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


@dataclass(frozen=True, eq=False)
class Portfolio:
    booked: np.ndarray  # the periods
    figures: dict[str, np.ndarray]  # the ledger's, with a row for each of them and one column
    targets: dict[int, Book]  # by the first period held, those beyond the data too
    openings: list[tuple[Book, Trades]]  # for each period, the weights held and those traded

    @cached_property
    def held(self) -> Cells:
        """The weights as each period opens."""
        return Cells.of((period, held) for period, (held, _) in zip(self.booked, self.openings, strict=True))

    @cached_property
    def traded(self) -> Cells:
        """The share of the fund bought or sold as each period opens."""
        periods = zip(self.booked, self.openings, strict=True)
        return Cells.of((period, Book(*traded)) for period, (_, traded) in periods)


def trade(
    market: Market,
    settings: Settings,
    rebalances: Collection[int],
    decide: Decide,
    booked: np.ndarray | None = None,
) -> Portfolio:
    if booked is None:
        booked = booked_periods(market, min(rebalances) + settings.horizon)
    ledger, targets, horizon = Ledger(market, settings, 1), dict[int, Book](), settings.horizon

    def noted(period: int, holdings: Book) -> Book:
        return targets.setdefault(period + horizon, decide(period, holdings))

    steps = step_through(market, horizon, rebalances, noted, ledger, booked)
    openings = [(ledger.held, ledger.traded) for _ in steps]
    return Portfolio(booked, ledger.figures(), targets, openings)


def replay(market: Market, settings: Settings, targets: Mapping[int, Book], booked: np.ndarray) -> Portfolio:
    """Trade to weights that are already chosen, by the first period held."""
    at_once = settings.model_copy(update={"horizon": 1})
    return trade(
        market, at_once, {period - 1 for period in targets}, lambda period, _: targets[period + 1], booked
    )


def trade_strategies(refitter: Refitter, table: pd.DataFrame) -> dict[Name, Portfolio]:
    market, settings = refitter.market, refitter.settings
    by_model = {model: Forecasts(market, settings, table, model) for model in table["model"].unique()}
    strategies = {spec: refitter.plugins.bind("strategy", spec) for spec in settings.strategies}
    names = [(model, spec) for model in by_model for spec in strategies]
    return {
        (model, spec): trade(
            market, settings, by_model[model].live, Decider(refitter, by_model[model], [strategies[spec]])
        )
        for model, spec in track(names, "Trading", len(names))
    }


def weights_table(market: Market, portfolios: Mapping[Name, Portfolio]) -> pd.DataFrame:
    """The targets. On the monthly clock, also the drifted weights of months with no trade."""
    tables = []
    for (model, strategy), portfolio in portfolios.items():
        cells = Cells.of(portfolio.targets.items())
        if not market.clock.daily:
            drifted = ~np.isin(portfolio.held.periods, list(portfolio.targets))
            joined = [np.r_[own, more[drifted]] for own, more in zip(cells, portfolio.held, strict=True)]
            cells = Cells(*(values[joined[0].argsort(kind="stable")] for values in joined))
        table = {
            "model": model,
            "strategy": strategy,
            "month": month_ends(market.clock.months(cells.periods)),
        }
        if market.clock.daily:
            table["date"] = market.clock.dates(cells.periods)
        tables.append(pd.DataFrame({**table, "asset": market.assets[cells.columns], "weight": cells.values}))
    return pd.concat(tables, ignore_index=True).astype({"model": "str", "strategy": "str"})


def monthly_figures(
    market: Market, portfolio: Portfolio, flat_costs: Iterable[float | None] = ()
) -> pd.DataFrame:
    """`month`, `net` and the ledger's figures."""
    months = market.clock.months(portfolio.booked)
    return _table({"month": month_ends(np.unique(months))}, by_month(portfolio.figures, months, flat_costs))


def daily_figures(market: Market, portfolio: Portfolio) -> pd.DataFrame:
    """`date`, `net`, the ledger's figures, and whether the day opened with new targets."""
    table = _table({"date": market.clock.dates(portfolio.booked)}, portfolio.figures)
    return table.assign(rebalanced=np.isin(portfolio.booked, list(portfolio.targets)))


def stacked(tables: Mapping[Name, pd.DataFrame]) -> pd.DataFrame:
    labelled = [table.assign(model=model, strategy=strategy) for (model, strategy), table in tables.items()]
    table = pd.concat(labelled, ignore_index=True).astype({"model": "str", "strategy": "str"})
    return table[["model", "strategy", *table.columns[:-2]]]


def _table(dates: dict[str, pd.DatetimeIndex], figures: Mapping[str, np.ndarray]) -> pd.DataFrame:
    columns = {name: values[:, 0] for name, values in figures.items()}
    return pd.DataFrame({**dates, **columns, "net": net_returns(columns)})
