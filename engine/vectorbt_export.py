"""A run's portfolio in vectorbt, which also serves as an independent check of the ledger."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fedspeak.common.errors import InputError
from fedspeak.data.months import month_ends, month_of
from fedspeak.engine.backtest import Run
from fedspeak.engine.trading.benchmarks import OWN_BENCHMARK
from fedspeak.engine.trading.costs import Costs
from fedspeak.engine.trading.portfolios import Name

CASH = "(cash)"
LOWEST_GROWTH = 1e-12  # vectorbt refuses a price of zero


class Orders(NamedTuple):
    """Each array has a row a period and a column a name. `closes` has one more, for the start."""

    returns: np.ndarray
    targets: np.ndarray
    fees: np.ndarray
    closes: pd.DatetimeIndex
    names: list[str]
    per_year: int


Replay = Callable[[Orders], tuple[np.ndarray, pd.DataFrame]]


def to_vectorbt(run: Run, model: str, strategy: str, fees: bool = True) -> Any:
    return from_orders(_orders(run, model, strategy, fees))


def _orders(run: Run, model: str, strategy: str, fees: bool) -> Orders:
    """Prices are total-return indices and cash is an asset. A period's trades are at the close before it."""
    booked = _booked(run, (model, strategy))
    if (model, strategy) == ("", OWN_BENCHMARK):
        months = month_of(booked["month"])
        closes, everything = month_ends(np.r_[months[0] - 1, months]), np.ones((len(months), 1))
        return Orders(
            booked[["gross"]].to_numpy(), everything, np.zeros_like(everything), closes, [strategy], 12
        )
    market, portfolio = run.market, run.portfolios[model, strategy]
    panel, periods = market.panel, portfolio.booked
    columns, rows = np.unique(portfolio.held.columns), periods - panel.first
    weights = np.zeros((len(periods), len(columns)))
    weights[portfolio.held.periods - periods[0], columns.searchsorted(portfolio.held.columns)] = (
        portfolio.held.values
    )
    earned = panel.returns[np.ix_(rows, columns)]
    is_missing = np.isnan(earned) & (weights != 0) & ~panel.halted[np.ix_(rows, columns)]
    earned = np.column_stack(
        [np.where(is_missing, run.settings.missing_return, np.nan_to_num(earned)), market.cash_returns[rows]]
    )
    # Between trades vectorbt gets no orders, so that it works out the drift for itself.
    targets = np.column_stack([weights, 1 - weights.sum(axis=1)])
    targets[1:][~np.isin(periods[1:], portfolio.traded.periods)] = np.nan
    rates = np.pad(_cost_rates(run, rows - 1, columns), [(0, 0), (0, 1)]) * fees
    closes = market.clock.dates(np.r_[periods[0] - 1, periods])
    return Orders(earned, targets, rates, closes, [*market.assets[columns], CASH], market.clock.per_year)


def from_orders(orders: Orders) -> Any:
    import vectorbt as vbt

    returns, targets, fees, closes, names, per_year = orders
    prices = 1e6 * np.vstack([np.ones(len(names)), (1 + returns).clip(min=LOWEST_GROWTH).cumprod(axis=0)])
    return vbt.Portfolio.from_orders(
        pd.DataFrame(prices, closes, names),
        pd.DataFrame(targets, closes[:-1], names).reindex(closes),
        size_type="targetpercent",
        fees=np.pad(fees, [(0, 1), (0, 0)]),
        min_size=0,
        init_cash=1e6,
        group_by=True,
        cash_sharing=True,
        call_seq="auto",
        freq=pd.Timedelta(days=365) / per_year,
    )


def replayed(orders: Orders) -> tuple[np.ndarray, pd.DataFrame]:
    """By vectorbt: the fund's value at each close, and the value traded in each asset."""
    portfolio = from_orders(orders)
    return portfolio.value().to_numpy(), (portfolio.asset_flow().abs() * portfolio.close).drop(columns=CASH)


@contextmanager
def replayer(apart: bool) -> Iterator[Replay]:
    """`replayed`, in a process of its own if `apart`: importing vectorbt holds the GIL for seconds."""
    if not apart or "vectorbt" in sys.modules:
        yield replayed
        return
    from joblib.externals.loky import ProcessPoolExecutor

    process = ProcessPoolExecutor(1)
    try:
        process.submit(_load_vectorbt)
        yield lambda orders: process.submit(replayed, orders).result()
    finally:
        process.shutdown(kill_workers=True)


def _load_vectorbt() -> None:
    import vectorbt  # noqa: F401


def ledger_gap(run: Run, model: str, strategy: str, replay: Replay = replayed) -> float:
    """The largest gap from vectorbt, in any period, in gross return, turnover, cost or net return."""
    (value, flows), market = replay(_orders(run, model, strategy, fees=False)), run.market
    traded = (flows.to_numpy() / value[:, None])[:-1]
    rates = _cost_rates(run, run.booked - 1 - market.panel.first, market.assets.get_indexer(flows.columns))
    ours = _booked(run, (model, strategy))
    gross, cost = value[1:] / value[:-1] - 1, (traded * rates).sum(axis=1) + ours["borrow"].to_numpy()
    theirs = np.column_stack([gross, traded.sum(axis=1), cost, gross - cost])
    # After a total loss vectorbt has no capital left to compare with.
    solvent = (ours["net"] > -1).cummin().to_numpy()
    return float(
        np.abs(ours[["gross", "turnover", "cost", "net"]].to_numpy() - theirs)[solvent].max(initial=0)
    )


def _booked(run: Run, name: Name) -> pd.DataFrame:
    table = run.returns.merge(run.activity) if run.daily is None or name == ("", OWN_BENCHMARK) else run.daily
    rows = table[(table["model"] == name[0]) & (table["strategy"] == name[1])]
    if rows.empty:
        known = ", ".join(run.returns["strategy"].unique())
        raise InputError(f"The run has no {name[1]!r} for {name[0]!r}. It has: {known}.")
    return rows


def _cost_rates(run: Run, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    costs = Costs(run.market, run.settings)
    return np.array([costs.rates(row, columns) for row in rows])
