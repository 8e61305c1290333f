"""A study with all that one decision could not know removed or scrambled, for the audit.

What counts as the future is worked out here from the raw tables, apart from the as-of view, so that
a fault in that view cannot hide itself.
"""

import numpy as np
import pandas as pd

from fedspeak.common.threads import rows_where
from fedspeak.data.auctions import is_open
from fedspeak.data.clock import Clock
from fedspeak.data.months import month_end, month_of
from fedspeak.data.study import Study
from fedspeak.engine.settings import Settings

REMOVED, SCRAMBLED = FUTURES = "removed", "scrambled"


def with_future(study: Study, settings: Settings, clock: Clock, period: int, kind: str) -> Study:
    """Return the study with the future of this period's decision altered. `kind` is one of FUTURES."""
    alter, daily = _removed if kind == REMOVED else _scrambled, settings.daily
    close = pd.Timestamp(clock.closes([period])[0])
    day, month = close.normalize(), int(month_of(close))
    if daily:  # orders go in before the close, so nothing that is dated by that close is known
        cutoff = close - pd.Timedelta(minutes=10)
        last_price_day = last_filing_day = day - pd.Timedelta(days=1)
        last_quarter_end = month_end(month - 3)
    else:
        cutoff = close
        last_price_day, last_filing_day = month_end(month), day
        last_quarter_end = month_end(month - 2)

    def future(name: str, table: pd.DataFrame) -> pd.Series:
        if name == "fundamentals":
            return (table["filed"] > last_filing_day) | (table["period_end"] > last_quarter_end)
        if name == "rates":
            return table["date"] >= day
        if name in study.sources:
            return table["known"] > cutoff
        later = table["date"] > last_price_day
        if name == "returns" and daily and study.prices is not None:
            # A delisting is dated by its month, but has happened once the prices have stopped.
            trading = study.prices.loc[
                study.prices["date"].between(last_price_day, month_end(month)), "asset"
            ]
            has_gone = table["delisting_return"].notna() & ~table["asset"].isin(trading.unique())
            later &= ~(has_gone & (table["date"] == month_end(month)))
        return later

    has_seen_the_open = settings.enter != "close" and not is_open(period)

    def altered(name: str, table: pd.DataFrame) -> pd.DataFrame:
        changed = alter(table, future(name, table).to_numpy())
        if not has_seen_the_open or name in study.sources or "adj_open" not in table:
            return changed
        keys = ["date", "asset"]
        opens = table.loc[table["date"] == day].set_index(keys)[["adj_open"]]
        return opens.combine_first(changed.set_index(keys)).reset_index()[table.columns]

    return study.altered(altered)


def _removed(table: pd.DataFrame, future: np.ndarray) -> pd.DataFrame:
    return table.iloc[rows_where(~future)].reset_index(drop=True)


def _scrambled(table: pd.DataFrame, future: np.ndarray) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    table = table.copy(deep=False)
    for name in table.select_dtypes("float").columns.drop("halted", errors="ignore"):
        values = table[name].to_numpy(copy=True)
        cells = future & ~np.isnan(values)
        shuffled = values[cells]
        rng.shuffle(shuffled)
        shuffled *= rng.uniform(0.2, 0.9, len(shuffled))
        values[cells] = shuffled
        table[name] = pd.Series(values, table.index, copy=False)
    if "text" in table:
        table.loc[future, "text"] = table.loc[future, "text"].str[::-1]
    return table
