"""A run's portfolio in vectorbt, which also serves as an independent check of the ledger."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fedspeak.common.errors import InputError
from fedspeak.common.progress import track
from fedspeak.data.months import month_ends, month_of
from fedspeak.engine.backtest import Run
from fedspeak.engine.trading.benchmarks import OWN_BENCHMARK
from fedspeak.engine.trading.book import Book
from fedspeak.engine.trading.costs import BASIS_POINT, Costs, Liquidity
from fedspeak.engine.trading.portfolios import Name, Portfolio

CASH = "(cash)"
LOWEST_GROWTH = 1e-12  # vectorbt refuses a price of zero
CELLS_AT_ONCE = 400_000  # periods times assets; vectorbt takes about 200 bytes for each


class Inputs(NamedTuple):
    """Each array has a row a period and a column a name. `closes` has one more, for the start."""

    returns: np.ndarray
    targets: np.ndarray
    fees: np.ndarray
    closes: pd.DatetimeIndex
    names: list[str]
    per_year: int
    sequence: np.ndarray | None = None  # each period's columns, sales first; vectorbt is slow to sort many


class Replayed(NamedTuple):
    """By vectorbt, with a row for each close and a column for each name but cash."""

    value: np.ndarray  # of the whole fund
    traded: pd.DataFrame
    held: pd.DataFrame  # the value of each position, once that close's trades are done


Replay = Callable[[Inputs], Replayed]


def to_vectorbt(run: Run, model: str, strategy: str, fees: bool = True) -> Any:
    booked = _booked(run, (model, strategy))
    if (model, strategy) == ("", OWN_BENCHMARK):
        months = month_of(booked["month"])
        closes, everything = month_ends(np.r_[months[0] - 1, months]), np.ones((len(months), 1))
        returns = booked[["gross"]].to_numpy()
        return from_orders(Inputs(returns, everything, np.zeros_like(everything), closes, [strategy], 12))
    portfolio = run.portfolios[model, strategy]
    return from_orders(_inputs(run, portfolio, portfolio.booked, list(portfolio.openings()), fees))


def _inputs(
    run: Run, portfolio: Portfolio, periods: np.ndarray, openings: list[tuple[Book, Book]], fees: bool
) -> Inputs:
    """Prices are total-return indices and cash is an asset. A period's trades are at the close before it."""
    market, venue = run.market, portfolio.venue
    weights = np.zeros((len(periods), len(venue.names)))
    is_traded = np.zeros(weights.shape, bool)
    for row, (held, traded) in enumerate(openings):
        weights[row, held.columns] = held.weights[:, 0]
        is_traded[row, traded.columns[traded.weights[:, 0] != 0]] = True
    columns, rows = np.flatnonzero(weights.any(axis=0) | is_traded.any(axis=0)), periods - venue.first
    weights, is_traded = weights[:, columns], is_traded[:, columns]
    is_traded[0] = True
    earned = venue.returns[np.ix_(rows, columns)]
    is_missing = np.isnan(earned) & (weights != 0) & ~venue.halted[np.ix_(rows, columns)]
    earned = np.where(is_missing, run.settings.missing_return, np.nan_to_num(earned))
    # A position that is not traded gets no order, so that vectorbt works out its drift for itself.
    cash = np.where(is_traded.any(axis=1), 1 - weights.sum(axis=1), np.nan)
    cash[0] = 1 - weights[0].sum()
    targets = np.column_stack([np.where(is_traded, weights, np.nan), cash])
    rates = np.zeros_like(targets)
    if fees:
        rates[:, :-1] = _cost_rates(run, rows - 1, columns)
    interest = np.nan_to_num(market.rates(periods - 1)) / 100 / _periods_a_year(run)
    closes = market.clock.dates(np.r_[periods[0] - 1, periods])
    names = [*venue.names[columns], CASH]
    returns = np.column_stack([earned, interest])
    sequence = _sales_first(np.column_stack([weights, 1 - weights.sum(axis=1)]), returns)
    return Inputs(returns, targets, rates, closes, names, _periods_a_year(run), sequence)


def _sales_first(weights: np.ndarray, returns: np.ndarray) -> np.ndarray:
    """For each close, the columns from the largest sale to the largest purchase."""
    values = weights * (1 + returns)
    totals = values.sum(axis=1, keepdims=True)
    drifted = values / np.where(totals > 0, totals, 1)
    return (np.vstack([weights, drifted[-1:]]) - np.pad(drifted, [(1, 0), (0, 0)])).argsort(axis=1)


def _periods_a_year(run: Run) -> int:
    """Counted here and not taken from the clock, so that the ledger's interest and fees are checked."""
    if not run.settings.daily:
        return 12
    return 252 if run.settings.enter == "close" else 2 * 252


def from_orders(inputs: Inputs) -> Any:
    import vectorbt as vbt

    returns, targets, fees, closes, names, per_year, sequence = inputs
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
        call_seq="auto" if sequence is None else sequence,
        freq=pd.Timedelta(days=365) / per_year,
    )


def replayed(inputs: Inputs) -> Replayed:
    portfolio = from_orders(inputs)
    traded, held = portfolio.asset_flow().abs() * portfolio.close, portfolio.assets() * portfolio.close
    return Replayed(portfolio.value().to_numpy(), traded.drop(columns=CASH), held.drop(columns=CASH))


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
        yield lambda inputs: process.submit(replayed, inputs).result()
    finally:
        process.shutdown(kill_workers=True)


def _load_vectorbt() -> None:
    """Replay one trade, which imports vectorbt and loads its kernels."""
    one, closes = np.ones((1, 2)), month_ends([0, 1])
    replayed(Inputs(0 * one, one / 2, 0 * one, closes, ["asset", CASH], 12, np.array([[0, 1], [0, 1]])))


def ledger_gap(run: Run, model: str, strategy: str, replay: Replay = replayed) -> float:
    """The largest gap from vectorbt, in any day or month, in gross return, turnover, cost or net return.

    A large portfolio is replayed in stretches. Each starts a day early, when vectorbt has to buy the book.
    """
    ours = _booked(run, (model, strategy))
    portfolio, steps = run.portfolios[model, strategy], run.market.clock.steps
    days_at_once = max(CELLS_AT_ONCE // (steps * len(portfolio.venue.names)), 2)
    starts = range(0, len(ours), days_at_once)
    openings, day_before, theirs = portfolio.openings(), list[tuple[Book, Book]](), []
    for start in track(starts, "Checking the ledger", len(starts)):
        stretch = [*day_before, *islice(openings, days_at_once * steps)]
        periods = portfolio.booked[start * steps - len(day_before) :][: len(stretch)]
        inputs = _inputs(run, portfolio, periods, stretch, fees=False)
        theirs.append(_figures_of(run, portfolio, periods, replay(inputs))[len(day_before) // steps :])
        day_before = stretch[-steps:]
    gaps = np.abs(ours[["gross", "turnover", "cost", "net"]].to_numpy() - np.vstack(theirs))
    if run.warm_up:
        gaps[0, 1:] = 0  # vectorbt has to buy the book that the fund already held at --start
    # After a total loss vectorbt has no capital left to compare with.
    return float(gaps[(ours["net"] > -1).cummin().to_numpy()].max(initial=0))


def _figures_of(run: Run, portfolio: Portfolio, periods: np.ndarray, by_vectorbt: Replayed) -> np.ndarray:
    """By day or month: the gross return, turnover, cost and net return of vectorbt's replay."""
    (value, flows, positions), steps = by_vectorbt, run.market.clock.steps
    traded, held = ((table.to_numpy() / value[:, None])[:-1] for table in (flows, positions))
    rows, columns = periods - 1 - portfolio.venue.first, portfolio.venue.names.get_indexer(flows.columns)
    borrow = -held.clip(max=0).sum(axis=1) * run.settings.borrow_bps * BASIS_POINT / _periods_a_year(run)
    cost = (traded * _cost_rates(run, rows, columns)).sum(axis=1) + borrow
    if run.settings.capital:
        cost += _impact(portfolio, rows, columns, traded * run.settings.capital) / run.settings.capital
    growth = value[1:] / value[:-1]
    gross, net = (each.reshape(-1, steps).prod(axis=1) - 1 for each in (growth, growth - cost))
    return np.column_stack([gross, traded.sum(axis=1).reshape(-1, steps).sum(axis=1), gross - net, net])


def _impact(portfolio: Portfolio, rows: np.ndarray, columns: np.ndarray, traded: np.ndarray) -> np.ndarray:
    """What each period's trades paid for moving prices. Both `traded` and the answer are amounts of money."""
    venue, liquidity = portfolio.venue, Liquidity(portfolio.venue)
    volumes = np.array([liquidity.volume(row, columns) for row in rows])
    volatilities = np.array([liquidity.volatility(row, columns) for row in rows])
    can_trade = venue.priced[np.ix_(rows, columns)] & (volumes > 0)
    return (traded * volatilities * np.sqrt(traded / np.where(can_trade, volumes, np.inf))).sum(axis=1)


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
