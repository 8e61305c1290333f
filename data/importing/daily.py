"""Prices and daily returns to monthly returns. Only a month seen from end to end gets one."""

import numpy as np
import pandas as pd

from fedspeak.data.months import last_close, month_ends, month_of

# The longest silence inside a series that is not a gap: US markets shut for this long in September 2001.
LONGEST_SILENCE = np.timedelta64(7, "D")
COLUMNS = ["date", "asset", "return", "market_cap", "delisting_return"]


def last_trading_days(months: np.ndarray) -> np.ndarray:
    codes, distinct = pd.factorize(months)
    return np.array([last_close(month).normalize() for month in distinct], "datetime64[us]")[codes]


def _edges(rows: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Which rows start an asset, and the positions of those that end an asset's month."""
    starts_asset = (rows["asset"] != rows["asset"].shift()).to_numpy()
    starts_month = starts_asset | (np.diff(month_of(rows["date"]), prepend=0) != 0)
    return starts_asset, np.flatnonzero(np.roll(starts_month, -1))


def _closed(dates: np.ndarray, ends_asset: np.ndarray) -> np.ndarray:
    """A series that goes on may have had no trade on the last day. One that stops may have been cut short."""
    early_by = last_trading_days(month_of(dates)) - dates
    return np.where(ends_asset, early_by <= np.timedelta64(0, "D"), early_by < LONGEST_SILENCE)


def from_prices(rows: pd.DataFrame) -> pd.DataFrame:
    """`rows` has `date`, `asset`, `price` and `market_cap`, sorted by asset and date.

    The result also holds, marked as `unfinished`, the month in which a series stops short.
    """
    starts_asset, ends = _edges(rows)
    last, ends_asset = rows.iloc[ends], np.roll(starts_asset, -1)[ends]
    months, closed = month_of(last["date"]), _closed(last["date"].to_numpy(), ends_asset)
    has_base = np.roll(closed & ~ends_asset, 1) & (np.diff(months, prepend=0) == 1)
    monthly = last.assign(date=month_ends(months), delisting_return=np.nan, unfinished=~closed)
    monthly["return"] = last["price"] / last["price"].shift() - 1
    return monthly.loc[has_base & (closed | ends_asset), [*COLUMNS, "unfinished"]]


def from_daily_returns(rows: pd.DataFrame) -> pd.DataFrame:
    """As `from_prices`, for rows of COLUMNS. A delisting finishes its month; a missing day spoils it."""
    starts_asset, ends = _edges(rows)
    starts = np.r_[0, ends[:-1] + 1]
    dates = rows["date"].to_numpy()
    delists = rows["delisting_return"].notna()
    growth = (1 + rows["return"]).mask(delists & rows["return"].isna(), 1).to_numpy()
    broken = np.diff(dates, prepend=dates[:1]) > LONGEST_SILENCE
    first_days = dates[starts_asset].astype("datetime64[D]")
    month_starts = first_days.astype("datetime64[M]").astype("datetime64[D]")
    new_year = month_of(first_days) % 12 == 0
    broken[starts_asset] = np.busday_count(month_starts, first_days) > new_year
    last, ends_asset = rows.iloc[ends], np.roll(starts_asset, -1)[ends]
    delisting = np.fmin.reduceat(rows["delisting_return"].to_numpy(), starts)
    closed = _closed(dates[ends], ends_asset) | ~np.isnan(delisting)
    monthly = last.assign(
        date=month_ends(month_of(dates[ends])), delisting_return=delisting, unfinished=~closed
    )
    monthly["return"] = np.multiply.reduceat(np.where(broken, np.nan, growth), starts) - 1
    known = monthly[["return", "delisting_return"]].notna().any(axis=1)
    return monthly.loc[known & (closed | ends_asset), [*COLUMNS, "unfinished"]]
