"""Whole trades. A trade is what a strategy held of one asset, on one side, because of one forecast.

They are found in one pass over what the ledger held, so an opened run has the same trades as a new one.

- Where each decision replaces the book, a trade lasts until the asset is sold, changes side or gets a newer
  forecast. If the strategy then goes on holding it, that is the next trade.
- A position that is kept (`--overlap keep`) lasts for its hold, whatever is forecast meanwhile, so several
  may be open in one asset.

In each period an asset's trades share all that its holding earned. The contributions therefore add up to the
strategy's returns before costs, without the interest on cash.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from fedspeak.engine.trading.portfolios import Portfolio
from fedspeak.reports.statistics.analysis import Analysis
from fedspeak.reports.tracing.forecasts import NO_FORECAST, forecast_rows
from fedspeak.reports.tracing.open_trades import STILL_OPEN, Replaced, Trades
from fedspeak.reports.tracing.texts import headlines, parts_read


def all_trades(analysis: Analysis, strategy: str, column: int | None = None) -> Trades:
    """Return a strategy's trades, or those in one asset, by entry and then by asset."""
    parts = _as_they_end(analysis, strategy)
    trades = Trades.joined(parts if column is None else (each.take(each.columns == column) for each in parts))
    return trades.take(np.lexsort((trades.columns, trades.entries)))


def worst_and_best(analysis: Analysis, strategy: str, count: int) -> tuple[Trades, Trades, int]:
    """Return the `count` trades that lost most, the `count` that gained most, and the number of all trades.

    Only those few are ever held in memory. A hedge has no forecast, and is left out.
    """
    extremes, total = Trades.joined([]), 0
    low = high = 0.0  # a trade between these cannot be among them
    for trades in _as_they_end(analysis, strategy):
        has_forecast = trades.forecast_rows != NO_FORECAST
        total += int(np.count_nonzero(has_forecast))
        stands_out = has_forecast & ((trades.contributions < low) | (trades.contributions > high))
        if stands_out.any():
            extremes = Trades.joined([extremes, trades.take(stands_out)])
            order = extremes.contributions.argsort(kind="stable")
            ranked = extremes.contributions[order]
            losses, gains = order[ranked < 0][:count], order[ranked > 0][-count:]
            low = ranked[count - 1] if len(losses) == count else 0
            high = ranked[-count] if len(gains) == count else 0
            extremes = extremes.take(np.concatenate([losses, gains]))
    gains = np.flatnonzero(extremes.contributions > 0)[::-1]
    return extremes.take(extremes.contributions < 0), extremes.take(gains), total


def trades_table(analysis: Analysis, strategy: str, trades: Trades) -> pd.DataFrame:
    """Return the columns that `Result.trades` documents, all but the text."""
    run, forecasts = analysis.run, forecast_rows(analysis)
    clock, names = run.market.clock, run.whole_portfolios[analysis.model, strategy].venue.names
    has_forecast, is_closed = trades.forecast_rows != NO_FORECAST, trades.exits != STILL_OPEN
    exits = pd.DatetimeIndex(clock.closes(np.where(is_closed, trades.exits, trades.entries)))
    return pd.DataFrame(
        {
            "strategy": pd.Index([strategy], dtype="str").repeat(len(trades.columns)),
            "asset": names[trades.columns],
            "side": pd.Index(["long", "short"])[(trades.weights < 0).astype(int)],
            "decision": clock.dates(forecasts.decisions[trades.forecast_rows]).where(has_forecast),
            "entry": clock.closes(trades.entries),
            "exit": exits.where(is_closed),
            "forecast": np.where(has_forecast, forecasts.values[trades.forecast_rows], np.nan),
            "weight": trades.weights,
            "return": trades.growth - 1,
            "contribution": trades.contributions,
        }
    )


def trades_with_headlines(analysis: Analysis) -> pd.DataFrame:
    """Return `Result.trades`."""
    run, tables = analysis.run, []
    for strategy in run.settings.strategies:
        trades = all_trades(analysis, strategy)
        table = trades_table(analysis, strategy, trades)
        if parts_read(run):
            with_forecast = np.flatnonzero(trades.forecast_rows != NO_FORECAST)
            decisions = forecast_rows(analysis).decisions[trades.forecast_rows[with_forecast]]
            texts = headlines(run, decisions, trades.columns[with_forecast]).set_axis(with_forecast)
            table = table.join(texts).fillna({"texts": 0}).astype({"texts": int})
        tables.append(table)
    return pd.concat(tables, ignore_index=True)


def _as_they_end(analysis: Analysis, strategy: str) -> Iterator[Trades]:
    """Yield the trades that each auction ends, and at last those that are still open."""
    run, forecasts = analysis.run, forecast_rows(analysis)
    portfolio = run.whole_portfolios[analysis.model, strategy]
    venue, assets = portfolio.venue, len(portfolio.venue.names)
    first, last = int(run.booked[0]), int(portfolio.booked[-1])
    if not portfolio.orders:
        return
    replaced = Replaced(assets)
    kept = None
    if _keeps_positions(portfolio):
        from fedspeak.reports.tracing.kept_trades import Kept  # which loads numba

        kept = Kept(portfolio)
    latest = np.full(assets, NO_FORECAST)  # each asset's latest forecast whose entry has come

    def trade(entry: int, columns: np.ndarray, weights: np.ndarray) -> list[Trades]:
        """Follow the auction that ends the period `entry`, which leaves the book with these weights."""
        decision = entry - run.timing.delay
        rows = forecasts.by_decision.get(decision, slice(0, 0))
        arrived = forecasts.columns[rows].astype(np.intp)  # numpy indexes fastest with its own type
        latest[arrived] = np.arange(rows.start, rows.stop)
        held = np.zeros(assets)
        held[columns] = weights
        if kept is None:
            return [replaced.trade(entry, held, arrived, latest)]
        ended = [kept.trade(entry, int(run.timing.exit(decision)), held, arrived, latest)]
        others = held * ~kept.is_open  # such as a hedge, or what is sold only slowly
        if len(replaced.columns) or others.any():
            ended.append(replaced.trade(entry, others, arrived, latest))
        return ended

    for at, (period, book) in enumerate(zip(portfolio.booked.tolist(), portfolio.books, strict=True)):
        ended = trade(period - 1, book.columns, book.weights[:, 0])
        if period > first:
            yield from ended
        counts = period >= first  # what was earned before `--start` is in no figure
        replaced.earn(venue.earned(period, replaced.columns), counts)
        if kept is not None:
            kept.earn(period, portfolio.figures["gross"][at, 0], counts)

    if (order := portfolio.orders.get(last + 1)) is not None:
        everything, is_halted = np.arange(assets), venue.halted[last - venue.first]
        weights = np.where(is_halted, portfolio.books[-1].on(everything)[:, 0], order.on(everything)[0][:, 0])
        yield from trade(last, everything, weights)
    still_open = Trades.joined([replaced.still_open(), *([kept.still_open()] if kept else [])])
    yield still_open.take(still_open.entries < last)


def _keeps_positions(portfolio: Portfolio) -> bool:
    """If no order ever keeps a position, the two kinds of trade are the same."""
    if not portfolio.venue.settings.keeps_positions:
        return False
    return any(order.kept is not None and order.kept.any() for order in portfolio.orders.values())
