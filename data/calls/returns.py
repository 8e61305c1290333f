"""Returns around each call. They are the engine's own, and the market's price dates are the trading days.

Tables about calls have a row for each row of `study.calls`. Their `known` is the time from which the
row may be used, and NaT if the prices do not reach it.
"""

import numpy as np
import pandas as pd

from fedspeak.common.errors import InputError
from fedspeak.data.panel import Panel, assets_of, daily_panel
from fedspeak.data.study import MARKET, Study


def market_prices(study: Study) -> pd.Series:
    """Return the market's adjusted close by day, or refuse a study that has no daily prices of it."""
    if study.prices is None:
        raise InputError(
            "The study has no prices table. Add prices.csv with the columns date, asset, adj_close."
        )
    table = study.benchmarks
    market = None if table is None else table[(table["asset"] == MARKET) & table["adj_close"].notna()]
    if market is None or market.empty:
        raise InputError(
            f"The study lacks the market. Add daily prices of {MARKET}, or of your index under that name."
        )
    if market["date"].diff().median() > pd.Timedelta(days=3):
        raise InputError(f"The prices of {MARKET} are not daily. Give a close for every trading day.")
    return market.set_index("date")["adj_close"]


def panel_on_market_days(study: Study, daily: Panel | None) -> Panel:
    """Return the study's panel with the market's dates as its days. That is `daily` if it has them."""
    dates = market_prices(study).index.to_numpy("datetime64[us]")
    if daily is not None:
        first, last = daily.clock.period_of(dates[[0, -1]])
        if np.array_equal(daily.clock.dates(np.arange(first, last + 1)), dates):
            return daily
    return daily_panel(study, assets_of(study), study.exchange, dates)


class _EventTime:
    """Returns by call, between closes that are counted in trading days from the call's day 0."""

    def __init__(self, study: Study, daily: Panel | None) -> None:
        market, assets = market_prices(study), assets_of(study)
        self._panel = panel = panel_on_market_days(study, daily)
        periods = np.arange(panel.first, panel.last + 1)
        self._market = market.reindex(panel.clock.dates(periods)).to_numpy()
        self._closes = panel.clock.closes(periods)
        self._firms, self._known = assets.get_indexer(study.calls["asset"]), study.calls["known"].to_numpy()
        starts = study.calls["start"].fillna(study.calls["known"]).to_numpy()
        same_day = panel.clock.period_of(starts.astype("datetime64[D]"))
        self._zero = same_day + (panel.clock.closes(same_day) <= starts) - panel.first  # rows of the panel

    def closes(self, offset: int) -> np.ndarray:
        """Return the time of each call's close on that day, or NaT if the prices do not reach it."""
        rows = self._zero + offset
        is_inside = (rows >= 0) & (rows < len(self._closes))
        return np.where(is_inside, self._closes.take(rows, mode="clip"), np.datetime64("NaT"))

    def excess(self, before: int, last: int) -> np.ndarray:
        """Return the firm's return less the market's, from the close of one day to that of a later one."""
        start, end = self._zero + before, self._zero + last
        firm = self._panel.returns_over(self._panel.first + start + 1, last - before, self._firms.clip(min=0))
        market = self._market.take(end, mode="clip") / self._market.take(start, mode="clip") - 1
        return np.where(self._firms >= 0, firm - market, np.nan)

    def window(self, first: int, last: int) -> pd.DataFrame:
        return pd.DataFrame({"car": self.excess(first - 1, last), "known": self.known(last)})

    def known(self, offset: int) -> np.ndarray:
        return np.maximum(self.closes(offset), self._known)


def day_zero(study: Study) -> pd.DataFrame:
    """Find each call's `day0`: the first trading day to close after the call starts.

    A call with no time counts as after that day's close.
    """
    time = _EventTime(study, None)
    return pd.DataFrame({"day0": pd.DatetimeIndex(time.closes(0)).normalize(), "known": time.known(0)})


def abnormal_returns(study: Study, first: int, last: int, daily: Panel | None = None) -> pd.DataFrame:
    """Compute each call's `car`: its buy-and-hold return less the market's, as a fraction.

    The window runs over trading days `first` through `last`, counted from the call's day 0. As in a backtest,
    a firm whose prices stop within it counts up to its last price, with any delisting return. `daily` is the
    study's panel of days, if that is already made.
    """
    if first > last:
        raise ValueError(f"the window ({first}, {last}) ends before it starts")
    return _EventTime(study, daily).window(first, last)


def earlier_returns(
    study: Study, first: int = -61, last: int = -2, daily: Panel | None = None
) -> pd.DataFrame:
    """Compute each call's `earlier_car`, and the `volatility` of the daily abnormal returns in it.

    The volatility is missing unless at least half of the window's days have a return.
    """
    time = _EventTime(study, daily)
    days = np.column_stack([time.excess(day - 1, day) for day in range(first, last + 1)])
    enough = np.isfinite(days).sum(axis=1) >= max(2, days.shape[1] / 2)
    volatility = np.full(len(days), np.nan)
    volatility[enough] = np.nanstd(days[enough], axis=1, ddof=1)
    table = time.window(first, last).rename(columns={"car": "earlier_car"})
    return table.assign(volatility=volatility)[["earlier_car", "volatility", "known"]]
