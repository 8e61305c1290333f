"""One model's forecasts as strategies meet them. Each is live until its hold ends or the next replaces it."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from fedspeak.data.market import Market
from fedspeak.data.timeline import NEVER
from fedspeak.engine.settings import Settings


class Live(NamedTuple):
    columns: np.ndarray
    forecasts: np.ndarray
    made: np.ndarray  # each one's decision


class Forecasts:
    def __init__(self, market: Market, settings: Settings, table: pd.DataFrame, model: str) -> None:
        rows = table[table["model"] == model]
        self._market, self._settings = market, settings
        self.decisions, self._row = np.unique(market.clock.period_of(rows["decision"]), return_inverse=True)
        self._columns, self._values = market.columns_of(rows["asset"]), rows["forecast"].to_numpy()

    @cached_property
    def live(self) -> dict[int, Live]:
        """At each period in which one arrives or expires, without the assets that are known to have gone."""
        panel, hold = self._market.panel, self._settings.hold_periods
        order = self._row.argsort(kind="stable")
        arrivals = dict(
            zip(self.decisions.tolist(), np.split(order, np.bincount(self._row).cumsum()), strict=False)
        )
        made, values = np.full(len(self._market.assets), NEVER), np.zeros(len(self._market.assets))
        last, live = max(panel.last + panel.clock.price_lag, self.decisions[-1]), {}
        for period in np.union1d(self.decisions, self.decisions + hold).tolist():
            if period in arrivals:
                columns = self._columns[arrivals[period]]
                made[columns], values[columns] = period, self._values[arrivals[period]]
            elif period > last or not (made == period - hold).any():
                continue
            row = panel.seen(period)
            columns = np.flatnonzero((made > period - hold) & (panel.priced[row] | panel.halted[row]))
            if len(columns) or period in arrivals or self._settings.between == "cash":
                live[period] = Live(columns, values[columns], made[columns])
        return live

    def before(self, period: int, columns: np.ndarray) -> pd.DataFrame:
        """A row for each earlier decision."""
        earlier, market = self.decisions.searchsorted(period), self._market
        dates = market.clock.dates(self.decisions[:earlier])
        return pd.DataFrame(self._grid[:earlier, columns], dates, market.assets[columns])

    @cached_property
    def _grid(self) -> np.ndarray:
        grid = np.full((len(self.decisions), len(self._market.assets)), np.nan)
        grid[self._row, self._columns] = self._values
        return grid
