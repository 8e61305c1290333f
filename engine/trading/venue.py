"""All that a run can trade: the market's assets, and the benchmark that `--hedge` names."""

import numpy as np
import pandas as pd

from fedspeak.common.errors import InputError
from fedspeak.common.threads import places_in
from fedspeak.data.auctions import is_open
from fedspeak.data.market import Market
from fedspeak.data.months import month_ends, month_of
from fedspeak.engine.settings import Settings

LONGEST_STALE_CLOSE = pd.Timedelta(days=14)  # a benchmark's close that is older does not end a month


class Venue:
    """Its grids are the panel's, with one more column if the hedge is not among the assets."""

    def __init__(self, market: Market, settings: Settings) -> None:
        self.market, self.settings, panel = market, settings, market.panel
        self.names, self.first = market.assets, panel.first
        self.returns, self.priced, self.halted = panel.returns, panel.priced, panel.halted
        self.hedge: int | None = None  # its column
        if not settings.hedge:
            return
        as_asset = np.flatnonzero(market.assets.str.lower() == settings.hedge.lower())
        if len(as_asset):
            self.hedge = int(as_asset[0])
            return
        rows = benchmark_rows(market, settings.hedge, f"--hedge names {settings.hedge}, but")
        returns, priced = _daily_hedge(market, rows) if market.clock.daily else _monthly_hedge(market, rows)
        self.hedge, self.names = len(self.names), self.names.append(pd.Index(rows["asset"][:1]))
        self.returns = np.column_stack([self.returns, returns])
        self.priced = np.column_stack([self.priced, priced])
        self.halted = np.column_stack([self.halted, np.logical_or.accumulate(priced) & ~priced])

    def earned(self, period: int, columns: np.ndarray) -> np.ndarray:
        """What a holder of each asset earns in the period: nothing in a halt, else `--missing-return`."""
        row = period - self.first
        returns = self.returns[row].take(columns)
        if np.count_nonzero(unknown := np.isnan(returns)):
            returns[unknown] = np.where(self.halted[row, columns[unknown]], 0, self.settings.missing_return)
        return returns

    def columns_of(self, names: pd.Series) -> np.ndarray:
        return places_in(self.names, names).astype(np.int64)


def benchmark_rows(market: Market, name: str, asked: str) -> pd.DataFrame:
    """The rows of one of the study's benchmarks, by date. `asked` opens the refusal if there is none."""
    table = market.study.benchmarks
    known = [] if table is None else list(table["asset"].unique())
    found = next((each for each in known if each.lower() == name.lower()), None)
    if table is None or found is None:
        raise InputError(
            f"{asked} the study's benchmarks are: {', '.join(known) or 'none'}. Name one of them, or add"
            " yours with `fedspeak import FILE --as benchmarks`."
        )
    return table[table["asset"] == found].set_index("date")


def monthly_benchmark(market: Market, rows: pd.DataFrame) -> pd.Series:
    """A benchmark's returns by month end. One with daily prices stops where the run's own data do."""
    stated, closes = rows["return"].dropna(), rows["adj_close"].dropna()
    months = month_ends(np.arange(market.monthly.first - 1, market.clock.month(market.panel.last) + 1))
    days = np.minimum(months, market.clock.date(market.panel.last).to_datetime64())
    ends = closes.reindex(days, method="ffill", tolerance=LONGEST_STALE_CLOSE).set_axis(months)
    return stated.set_axis(month_ends(month_of(stated.index))).combine_first(ends / ends.shift() - 1)


def _monthly_hedge(market: Market, rows: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Its return in each of the panel's periods, and whether it has a price at the period's end."""
    months = market.clock.dates(np.arange(market.panel.first, market.panel.last + 1))
    returns = monthly_benchmark(market, rows).reindex(months).to_numpy()
    return returns, ~np.isnan(returns)


def _daily_hedge(market: Market, rows: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """As `_monthly_hedge`, by day or by auction."""
    periods = np.arange(market.panel.first, market.panel.last + 1)
    by_day = rows.reindex(market.clock.dates(periods).normalize(), columns=["adj_open", "adj_close"])
    for needed in ["adj_close", "adj_open"][: market.clock.steps]:
        if by_day[needed].isna().all():
            raise InputError(
                f"--hedge {rows['asset'].iloc[0]} has no daily {needed} in the study's years, so it cannot be"
                " traded beside the book. Import its daily prices with `--as benchmarks`."
            )
    prices = by_day["adj_close"]
    if market.clock.steps == 2:
        prices = prices.mask(is_open(periods), by_day["adj_open"].to_numpy())
    return (prices / prices.ffill().shift() - 1).to_numpy(), prices.notna().to_numpy()
