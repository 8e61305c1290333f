"""Monthly returns, and daily prices where there are any, from a table of returns or prices."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from fedspeak.common.threads import rows_where
from fedspeak.data.monthly import COLUMNS, last_trading_days, months_and_stops
from fedspeak.data.months import month_of
from fedspeak.data.sessions import EASTERN
from fedspeak.data.sessions.fitting import best_fit
from fedspeak.data.tables.layouts.daily_returns import compound
from fedspeak.data.tables.layouts.panels import LongRows, read_panel
from fedspeak.data.tables.returns import month_rows, reject_strays
from fedspeak.data.tables.sorting import expanded_table, sort_unique
from fedspeak.data.tables.table import RawTable

SAMPLE_ASSETS, RECENT_DATES = 20, 36
KEEP_ONE = "Keep one; or, if the file holds several assets, name their column with --map asset=COLUMN."
NO_MONTH = "it covers no calendar month from one month end to the next. Download a longer history."


@dataclass
class Series:
    """Daily rows come with no `returns`, which depend on the closes that they will be joined to.

    `stops` are the rows of a last month that is under way. They count only if other series finish that month.
    """

    layout: str
    returns: pd.DataFrame | None = None  # whose dates and assets may be categories
    stops: pd.DataFrame | None = None
    prices: pd.DataFrame | None = None  # sorted by asset and date
    spoiled: pd.DatetimeIndex | None = None  # of an index of daily returns, the months that lack days
    lacks_dividends: bool = False
    wide: bool = False
    size: float = 0  # of the table's usual value
    caveats: list[str] = field(default_factory=list)  # notes that every report must repeat

    @property
    def rows(self) -> pd.DataFrame:
        return self.returns if self.prices is None else self.prices

    def without_spoiled(self, months: pd.DataFrame) -> pd.DataFrame:
        if self.spoiled is None:
            return months
        return months[
            ~(months["date"].isin(self.spoiled) & months["asset"].isin(self.rows["asset"].unique()))
        ]

    def as_months(self) -> "Series":
        if self.prices is None:
            return self
        returns, stops = months_and_stops(self.prices, best_fit(self.prices["date"]))
        return replace(self, returns=self.without_spoiled(returns), stops=stops, prices=None)

    def finished_months(self) -> pd.DataFrame:
        """A `returns` table from this series alone."""
        months = self.as_months()
        returns = expanded_table(months.rows)
        if months.stops is not None and (over := months.stops["date"] <= returns["date"].max()).any():
            returns = pd.concat([returns, months.stops[over]])
        return returns.sort_values(["date", "asset"], ignore_index=True)


def read_series(table: RawTable, asset: str | None = None, holds: str | None = None) -> Series:
    panel = read_panel(table, asset, holds)
    if "return" in panel.rows:
        _reject_codes(table, panel.rows)
        series = from_return_rows(table, panel.rows)
    else:
        series = _from_prices(table, panel)
    values = panel.rows["return" if "return" in panel.rows else "adj_close"]
    series.size = values.iloc[:: len(values) // 10**4 + 1].abs().median() if len(values) > 3 else 0
    return replace(series, wide=panel.wide)


def from_return_rows(table: RawTable, rows: pd.DataFrame) -> Series:
    """`rows` holds its dates as categories."""
    dates = rows["date"].cat.categories.to_numpy()
    one_date_a_month = (np.diff(month_of(dates)) == 1).all()
    reject_strays(table, rows[["date", "asset"]].iloc[rows_where(rows["return"].notna().to_numpy())])
    if not one_date_a_month and (_days_between_rows(table, rows) or 31) < 7:
        prices, spoiled = compound(table, _in_order(table, rows))
        return Series("daily returns", prices=prices, spoiled=spoiled)
    # Where months are dated at their end, a last date in mid-month is a month still under way.
    recent = dates[-RECENT_DATES:]
    closed = recent >= last_trading_days(month_of(recent)) - np.timedelta64(1, "D")
    stops_short = len(dates) > 2 and not closed[-1] and closed.mean() > 0.6
    rows = rows[[*COLUMNS, *({"halted"} & {*rows})]]
    stops = None
    if stops_short or month_of(dates[-1]) == month_of(pd.Timestamp.now(EASTERN).date()):
        under_way = rows["date"].isin(dates[month_of(dates) == month_of(dates[-1])])
        under_way &= rows["delisting_return"].isna()
        stops = expanded_table(rows.loc[under_way & rows["return"].notna(), COLUMNS])
        stops = stops.assign(date=stops["date"] + pd.offsets.MonthEnd(0), halted=1.0)
        rows = rows[~under_way]
    return Series("monthly returns", month_rows(table, rows, KEEP_ONE, drop_copies=True), stops)


def _reject_codes(table: RawTable, rows: pd.DataFrame) -> None:
    """-99 in percent, or -1, is a real loss at the end of a series and a code in the middle of one."""
    ruin = rows[rows["return"] <= -0.99]
    if len(ruin := expanded_table(ruin[ruin["return"].round(9).isin([-0.99, -0.9999, -1])])):
        later = expanded_table(rows[rows["asset"].isin(ruin["asset"]) & (rows["return"].abs() > 0)])
        ruin = ruin[ruin["date"].to_numpy() < later.groupby("asset")["date"].max()[ruin["asset"]].to_numpy()]
    if len(ruin):
        table.refuse(
            f"row {ruin.index[0]}: {ruin['asset'].iloc[0]!r} loses {-ruin['return'].iloc[0]:.2%} and goes "
            "on, which looks like a code for no value. Empty the cell, or give the exact return."
        )


def _days_between_rows(table: RawTable, rows: pd.DataFrame) -> float | None:
    """The usual spacing, from a sample of assets."""
    sample = rows.loc[rows["asset"].isin(rows["asset"].iloc[:: len(rows) // SAMPLE_ASSETS + 1])]
    sample = expanded_table(sample[["asset", "date"]]).drop_duplicates().sort_values(["asset", "date"])
    days = sample.groupby("asset")["date"].diff().dt.days.dropna()
    if len(days) > 3 and (days == 7).mean() > 0.8:
        table.refuse("its rows are weekly, which do not add up to months. Export daily or monthly data.")
    if days.median() > 80:
        table.refuse("its rows are a quarter or more apart. Export daily or monthly data.")
    return float(days.median()) if len(days) else None


def _in_order(table: RawTable, rows: pd.DataFrame) -> pd.DataFrame:
    return expanded_table(sort_unique(table, rows, ["asset", "date"], KEEP_ONE, drop_copies=True))


def _from_prices(table: RawTable, panel: LongRows) -> Series:
    rows = panel.rows.dropna(subset="adj_close")
    prices = _in_order(table, rows)
    daily = (_days_between_rows(table, prices) or 1) < 7
    reject_strays(table, rows)
    if daily:
        return Series("daily prices", prices=prices, lacks_dividends=panel.lacks_dividends)
    if (prices["date"].dt.day == 1).mean() > 0.6:
        table.notes.append(
            "A price dated the 1st is taken as that month's close, as Yahoo writes it. "
            "Each asset's last month is left out, since it may be unfinished."
        )
        prices["date"] += pd.offsets.MonthEnd(0)
        prices = prices[prices["date"] < prices.groupby("asset")["date"].transform("max")]
    returns, stops = months_and_stops(prices)
    if returns.empty or ("halted" in returns and returns["halted"].notna().all() and len(returns) > 2):
        table.refuse(NO_MONTH)
    return Series("monthly prices", returns, stops, lacks_dividends=panel.lacks_dividends)
