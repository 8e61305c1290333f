"""Prices on a clock: grids with a row a period and a column an asset."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from fedspeak.common.errors import InputError
from fedspeak.common.memory import require_memory
from fedspeak.common.repeats import once_a_run
from fedspeak.common.threads import places_in
from fedspeak.data.clock import Clock, Days, Months
from fedspeak.data.months import month_of
from fedspeak.data.sessions import LONGEST_GAP, SHORT_GAP
from fedspeak.data.study import Study

MOST_ROWS_OFF_THE_CALENDAR = 0.1  # weekdays that are holidays come to 4%
ROUNDING = 1e-9
NEVER_PRICED = 255
BYTES_A_PRICE_CELL = 35  # by day and asset, while the grids of prices are made


@dataclass(frozen=True, eq=False)
class Panel:
    clock: Clock
    first: int
    returns: np.ndarray  # total returns; NaN where there is none
    market_caps: np.ndarray
    listed: np.ndarray  # in the universe of a decision that sees this close; on days, through a short gap too
    delisted: np.ndarray  # the period's return is the asset's last
    halted: np.ndarray  # still listed, but with no price at this close
    make_prices: Callable[[], np.ndarray] | None = None  # few runs need them, and they are large
    dollar_volume: np.ndarray | None = None
    opens: np.ndarray | None = None  # adjusted as `prices` are

    @property
    def last(self) -> int:
        return self.first + len(self.returns) - 1

    @cached_property
    def prices(self) -> np.ndarray | None:
        return None if self.make_prices is None else self.make_prices()

    @cached_property
    def priced(self) -> np.ndarray:
        """Whether each asset can be traded at each close."""
        return self.listed & ~self.delisted & ~self.halted

    @cached_property
    def has_market_caps(self) -> np.ndarray:
        """Whether each close has any."""
        return ~np.isnan(self.market_caps).all(axis=1)

    def seen(self, period: Any) -> Any:
        """The last row that this period's decision sees."""
        return np.minimum(period - self.clock.price_lag, self.last) - self.first

    def returns_over(self, first: Any, length: Any, columns: np.ndarray) -> np.ndarray:
        """Total returns over `length` periods; NaN where there is none or the data have ended.

        An asset that stops on the way counts up to its last price.
        """
        start = np.asarray(first) - self.first
        within = (start >= 0) & (start + length <= len(self.returns))
        start = start * within
        if not self.clock.daily and np.all(length == 1):
            return np.where(within, self.returns[start, columns], np.nan)
        growth, counts = self._running
        width = np.int64(self.returns.shape[1])
        first_cell = start * width + columns
        last_cell = first_cell + (length * within) * width
        before = growth.take(first_cell)
        valid = (start > 0) & self.priced.take(first_cell - width) & (before > 0)
        valid &= counts.take(last_cell) != counts.take(first_cell)
        return growth.take(last_cell) / np.where(valid, before, np.nan) - 1

    @cached_property
    def _running(self) -> tuple[np.ndarray, np.ndarray]:
        """The growth of 1 and the number of returns, before each row. The numbers may wrap around."""
        shape = len(self.returns) + 1, self.returns.shape[1]
        growth, counts = np.ones(shape), np.zeros(shape, np.uint16)
        for row, returns in enumerate(self.returns):
            is_known = ~np.isnan(returns)
            growth[row + 1] = growth[row] * np.where(is_known, returns + 1, 1)
            counts[row + 1] = counts[row] + is_known
        return growth, counts


def assets_of(study: Study) -> pd.Index:
    """Return the names of all the assets that have a return or a price, in the order of a panel's columns."""
    tables = [table for table in (study.returns, study.prices) if table is not None]
    names = pd.concat([pd.Series(table["asset"].unique()) for table in tables])
    return pd.Index(names.drop_duplicates().sort_values(), name="asset")


def monthly_panel(returns: pd.DataFrame, assets: pd.Index, clock: Clock) -> Panel:
    months = month_of(returns["date"])
    first = int(months.min()) if len(months) else 0  # days may be traded before any month has ended
    grid = _Grids(months - first, returns["asset"], assets)
    ordinary, final = returns["return"], returns["delisting_return"]
    total = grid(ordinary.where(final.isna(), (1 + ordinary.fillna(0)) * (1 + final) - 1))
    delisted = ~np.isnan(grid(final))
    halted = (grid(returns["halted"]) == 1) & ~delisted if "halted" in returns else np.zeros_like(delisted)
    listed = ~np.isnan(total) & ~halted
    return Panel(clock, first, total, grid(returns["market_cap"]), listed, delisted, halted)


def daily_panel(study: Study, assets: pd.Index, exchange: str, dates: np.ndarray | None = None) -> Panel:
    """An asset with no price is halted, and earns the whole move when it next has one.

    After LONGEST_GAP sessions its listing has ended. Each row depends only on the prices up to its day.
    Market values that `prices` lacks are the last month end's. The trading days are the exchange's,
    unless `dates` gives others.
    """
    prices, returns = study.prices, study.returns
    if prices is None or prices.empty:
        raise InputError(
            "Days need daily prices, and the study has no prices table. Add prices.csv with the columns"
            " date, asset, adj_close (`fedspeak import` builds it), or hold for months: --hold 1m."
        )
    clock = Days(exchange, prices["date"].iloc[0], prices["date"].iloc[-1], dates)
    days = int(np.ptp(clock.period_of(prices["date"].iloc[[0, -1]]))) + 1
    require_memory(
        days * len(assets) * BYTES_A_PRICE_CELL,
        f"Arranging the prices of {len(assets):,} assets on {days:,} days",
        "Keep fewer assets or years in the study",
    )
    periods, off = clock.period_of(prices["date"]), off_the_calendar(prices["date"], clock)
    if off.mean() > MOST_ROWS_OFF_THE_CALENDAR:
        raise InputError(
            f"{off.mean():.0%} of the prices are of days on which the exchange was shut, such as"
            f" {prices['date'][off].iloc[0]:%Y-%m-%d}. Name their own exchange with --exchange."
        )
    if off.any():
        prices, periods = prices[~off], periods[~off]
    first = int(periods.min())
    grid = _Grids(periods - first, prices["asset"], assets)
    closes = grid(prices["adj_close"])
    rows = np.arange(len(closes))
    earned, silence = _moves(closes)
    follows_a_price = (silence[1:] == 0) & (silence[:-1] < NEVER_PRICED)
    if 2 * np.count_nonzero(follows_a_price & (silence[:-1] >= SHORT_GAP)) > np.count_nonzero(
        follows_a_price
    ):
        raise InputError(
            "Most of the prices are more than a week apart, so they are not daily. Give a close for every"
            " trading day, or import them as monthly returns."
        )

    listed, halted = silence <= SHORT_GAP, (silence > 0) & (silence <= LONGEST_GAP)
    if "halted" in prices:  # the last price, carried through a halt of any length
        carried = grid(prices["halted"]) == 1
        listed, halted = listed & ~carried, halted | carried
    delisted = np.zeros_like(listed)
    ended = _delistings(returns, assets, clock.months(rows + first), closes)
    if "delisting_return" in prices:
        last = prices["delisting_return"].notna().to_numpy() & (periods < periods[-1])
        columns = assets.get_indexer(prices["asset"][last])
        ended += zip(periods[last] - first + 1, columns, prices["delisting_return"][last], strict=True)
    for row, column, final in ended:
        gone = row + np.flatnonzero(np.logical_and.accumulate(silence[row:, column] > 0))
        if len(gone):
            earned[row, column], delisted[row, column] = final, True
            listed[gone, column] = halted[gone, column] = False

    monthly = monthly_panel(returns, assets, Months(exchange))
    month_rows = np.minimum(clock.months(rows + first + 1) - 1, monthly.last) - monthly.first
    caps = np.broadcast_to(np.nan, closes.shape)  # which takes no memory
    if not np.isnan(monthly.market_caps).all():
        by_month = np.pad(monthly.market_caps, [(1, 0), (0, 0)], constant_values=np.nan)
        caps = by_month[(month_rows + 1).clip(min=0)]
    if "market_cap" in prices:
        caps = np.where(np.isnan(own := grid(prices["market_cap"])), caps, own)
    volume = grid(prices["dollar_volume"]) if "dollar_volume" in prices else None
    opens = grid(prices["adj_open"]) if "adj_open" in prices else None
    make_closes = partial(_closes, prices, assets, clock)
    return Panel(clock, first, earned, caps, listed, delisted, halted, make_closes, volume, opens)


def _closes(prices: pd.DataFrame, assets: pd.Index, clock: Clock) -> np.ndarray:
    periods = clock.period_of(prices["date"])
    return _Grids(periods - periods.min(), prices["asset"], assets)(prices["adj_close"])


def _moves(closes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each return since the asset's last price, and the sessions that it has gone without one.

    Going a day at a time needs no other grid, and a whole market's grid takes 320 MB.
    """
    earned, silence = np.empty_like(closes), np.empty(closes.shape, np.uint8)
    last_price, days = np.full(closes.shape[1], np.nan), np.full(closes.shape[1], NEVER_PRICED)
    for row, close in enumerate(closes):
        earned[row] = np.where(days <= LONGEST_GAP, close / last_price - 1, np.nan)
        is_silent = np.isnan(close)
        last_price = np.where(is_silent, last_price, close)
        silence[row] = days = np.where(is_silent, days + (days <= LONGEST_GAP), 0)
    return earned, silence


def off_the_calendar(dates: pd.Series, clock: Clock) -> np.ndarray:
    """Flag the dates on which the exchange was shut."""
    return once_a_run(lambda days: clock.dates(clock.period_of(days)).to_numpy() != days, dates.to_numpy())


def _delistings(
    returns: pd.DataFrame, assets: pd.Index, months: np.ndarray, closes: np.ndarray
) -> list[tuple[int, int, float]]:
    """The row, column and return of each delisting, on the day after the asset's last price."""
    found = []
    ended = returns.loc[returns["delisting_return"].notna(), ["date", "asset", "return", "delisting_return"]]
    for date, asset, ordinary, final in ended.itertuples(index=False):
        column, month = assets.get_loc(asset), month_of(date)
        priced = np.flatnonzero(~np.isnan(closes[:, column]) & (months <= month))
        if not len(priced) or (row := priced[-1] + 1) == len(closes):
            continue
        if np.isnan(ordinary) and len(earlier := priced[months[priced] < month]):
            # With no return beside it, the figure covers the month's days too, which are already earned.
            final = (1 + final) * closes[earlier[-1], column] / closes[row - 1, column] - 1
            if abs(final) < ROUNDING and months[row - 1] == month:
                continue  # it only repeats the move to the last price, and the asset may yet resume
        found.append((row, column, final))
    return found


class _Grids:
    """Spreads the columns of one long table."""

    def __init__(self, rows: np.ndarray, names: pd.Series, assets: pd.Index) -> None:
        self._shape = rows.max(initial=-1) + 1, len(assets)
        self._cells = rows * len(assets)
        self._cells += places_in(assets, names)

    def __call__(self, values: pd.Series) -> np.ndarray:
        grid = np.full(self._shape, np.nan)
        grid.ravel()[self._cells] = values
        grid.flags.writeable = False
        return grid
