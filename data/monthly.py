"""Monthly returns from prices. Each month's row depends only on prices up to that month's end."""

import numpy as np
import pandas as pd

from fedspeak.common.repeats import numbered
from fedspeak.common.threads import blocks
from fedspeak.data.months import month_ends, month_of
from fedspeak.data.sessions import LONGEST_GAP, NEW_YORK, SHORT_GAP, Sessions, sessions

COLUMNS = ["date", "asset", "return", "market_cap", "delisting_return"]
OF_THE_LAST_DAY = ["adj_close", "market_cap", "halted"]
MOST_SILENT_MONTHS = 4  # whole months that can fit in LONGEST_GAP


def last_trading_days(months: np.ndarray, exchange: str = NEW_YORK) -> np.ndarray:
    calendar = sessions(exchange)
    return calendar.days[calendar.number_of(month_ends(months))]


def monthly_returns(prices: pd.DataFrame, exchange: str = NEW_YORK) -> pd.DataFrame:
    """A `returns` table from a `prices` table, in which each asset's rows are in order of date.

    A month's return runs from the asset's last price before the month to its last price in it. An asset with
    no price at the month's close is `halted`: a holder keeps it, and earns the rest of the move when it
    resumes. After LONGEST_GAP sessions with no price its rows end. A last month still under way is left out.
    """
    return months_and_stops(prices, exchange)[0]


def months_and_stops(prices: pd.DataFrame, exchange: str = NEW_YORK) -> tuple[pd.DataFrame, pd.DataFrame]:
    """`monthly_returns`, and the rows that a last month still under way would have if no more prices came."""
    rows = _monthly_moves(prices, sessions(exchange))
    under_way = np.zeros(len(rows), bool)
    if len(rows) and not last_month_is_over(prices, exchange):
        under_way = month_of(rows["date"]) == month_of(prices["date"].max())
    returns = rows[~under_way].reset_index(drop=True)
    stops = rows[under_way].assign(halted=1.0)
    return returns if returns["halted"].notna().any() else returns[COLUMNS], stops


def last_month_is_over(prices: pd.DataFrame, exchange: str = NEW_YORK) -> bool:
    last = prices["date"].max()
    month = month_of(last)
    if last >= last_trading_days(np.array([month]), exchange)[0]:
        return True
    if "dollar_volume" not in prices or month >= month_of(pd.Timestamp.now()):
        return False
    # With no other series to show that the month went on, a last day without a trade shows it.
    last_days = prices[prices["date"] > month_ends([month - 1])[0]].drop_duplicates("asset", keep="last")
    return bool((last_days["dollar_volume"] == 0).all())


def _monthly_moves(prices: pd.DataFrame, calendar: Sessions) -> pd.DataFrame:
    last = _last_prices(prices, calendar)
    goes_on = last["asset"] == last["asset"].shift()
    has_base = goes_on & (last["first_session"] - last["session"].shift() - 1 <= LONGEST_GAP)
    move = last["adj_close"] / last["adj_close"].shift() - 1
    # A file may lack a month's last few days, or date its months otherwise. Its usual last day is the close.
    lateness = calendar.number_of(month_ends(last["month"])) - last["session"]
    usual = lateness.groupby(last["month"]).transform("quantile", 0.5, interpolation="lower")
    is_stale = lateness > usual.where(usual < SHORT_GAP, 0)
    is_carried, is_delisted = last["halted"] == 1, last["delisting_return"].notna()
    last["return"] = move.mask(is_carried & (move == 0))
    last["halted"] = np.where((is_stale | is_carried) & ~is_delisted, 1, np.nan)
    parts = [last[has_base]]

    next_month = last["month"].shift(-1).where(goes_on.shift(-1, fill_value=False), last["month"].max() + 1)
    before_a_gap = last[(next_month > last["month"] + 1) & ~is_delisted]
    for step in range(1, MOST_SILENT_MONTHS + 1):
        month = before_a_gap["month"] + step
        silence = calendar.number_of(month_ends(month)) - before_a_gap["session"]
        is_silent = (month < next_month[before_a_gap.index]) & (silence <= LONGEST_GAP)
        parts.append(before_a_gap[["asset"]].assign(month=month, halted=1.0)[is_silent])
    rows = pd.concat(parts).sort_values(["month", "asset"], ignore_index=True)
    return rows.assign(date=month_ends(rows["month"]), asset=rows["asset"].astype("str"))[
        [*COLUMNS, "halted"]
    ]


def _last_prices(prices: pd.DataFrame, calendar: Sessions) -> pd.DataFrame:
    """Each asset's last row of each month, in order, with its `session` and the month's first one."""
    codes, names = pd.factorize(prices["asset"], sort=True)
    dates = prices["date"].to_numpy()
    month_of_row, months = numbered(month_of(dates))
    # These have a cell for each asset and month.
    firsts, lasts = np.full(len(names) * len(months), len(prices)), np.full(len(names) * len(months), -1)
    finals = np.full(len(lasts), np.nan)
    for rows in blocks(len(prices)):
        cells = codes[rows] * len(months) + month_of_row[rows]
        numbers = np.arange(rows.start, rows.start + len(cells))
        np.minimum.at(firsts, cells, numbers)
        np.maximum.at(lasts, cells, numbers)
        if "delisting_return" in prices:  # an asset that leaves a universe may come back
            np.fmin.at(finals, cells, prices["delisting_return"].to_numpy()[rows])
    is_priced = lasts >= 0
    firsts, lasts = firsts[is_priced], lasts[is_priced]
    last = prices.filter(OF_THE_LAST_DAY).iloc[lasts].reindex(columns=OF_THE_LAST_DAY)
    return last.reset_index(drop=True).assign(
        delisting_return=finals[is_priced],
        asset=pd.Categorical.from_codes(codes[lasts], names.astype("str")),
        month=months[month_of_row[lasts]],
        session=calendar.number_of(dates[lasts]),
        first_session=calendar.number_of(dates[firsts]),
    )
