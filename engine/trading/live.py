"""One model's forecasts as strategies meet them. Each is live until its hold ends or the next replaces it."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from fedspeak.common.repeats import each_group, once_a_run, run_starts
from fedspeak.common.threads import places_in, rows_where
from fedspeak.data.market import Market
from fedspeak.engine.settings import Settings
from fedspeak.engine.timing import Timing


class Live(NamedTuple):
    columns: np.ndarray
    forecasts: np.ndarray
    made: np.ndarray  # each one's decision


class LiveByPeriod(Mapping[int, Live]):
    """Each period keeps only the numbers of its rows, since a whole market has tens of millions."""

    def __init__(self, every_row: Live, rows: dict[int, np.ndarray]) -> None:
        self._every_row, self._rows = every_row, rows

    def __getitem__(self, period: int) -> Live:
        rows = self._rows[period].astype(np.int64)
        columns, forecasts, made = (values.take(rows) for values in self._every_row)
        return Live(columns.astype(np.int64), forecasts, made.astype(np.int64))

    def __contains__(self, period: object) -> bool:
        return period in self._rows

    def __iter__(self) -> Iterator[int]:
        return iter(self._rows)

    def __len__(self) -> int:
        return len(self._rows)


def cells_of(market: Market, forecasts: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """For each row of a table of forecasts, the decision's period and the asset's column, in 32 bits."""

    dates = forecasts["decision"].to_numpy()
    periods = once_a_run(lambda distinct: market.clock.period_of(distinct).astype(np.int32), dates)
    return periods, places_in(market.assets, forecasts["asset"])


class Forecasts:
    def __init__(
        self, market: Market, settings: Settings, table: pd.DataFrame, model: str, until: int | None = None
    ) -> None:
        """`until` is the last period in which a forecast can expire, if not the last that prices reach."""
        self._rows = table.iloc[rows_where((table["model"] == model).to_numpy())]
        self._market, self._settings, self._timing = market, settings, Timing(market, settings)
        self.decisions = np.unique(self._every_row.made[run_starts(self._every_row.made)]).astype(np.int64)
        if until is None:
            until = market.panel.last + market.clock.price_lag
        self._last = max(until, int(self.decisions[-1]))

    def forget_rows(self) -> None:
        """Free what was worked out for each row. It is worked out again if it is needed."""
        for name in ("_every_row", "live", "_grid"):
            vars(self).pop(name, None)

    @cached_property
    def _every_row(self) -> Live:
        made, columns = cells_of(self._market, self._rows)
        return Live(columns, self._rows["forecast"].to_numpy(), made)

    @cached_property
    def live(self) -> Mapping[int, Live]:
        """At each period in which one arrives or expires, without the assets that are known to have gone."""
        panel, assets = self._market.panel, len(self._market.assets)
        every_row = self._every_row
        row_numbers = np.arange(len(every_row.made), dtype=np.int32)
        by_decision = (row_numbers[rows] for rows in each_group(every_row.made))
        arrivals = dict(zip(self.decisions.tolist(), by_decision, strict=True))
        expiry_of = dict(zip(arrivals, self._timing.expiry(self.decisions).tolist(), strict=True))
        latest = np.zeros(assets, np.int32)  # the row of each asset's latest forecast
        expires, live = np.full(assets, self.decisions[0] - 1), {}  # at first, nothing is live
        for period in sorted({*arrivals, *expiry_of.values()}):
            if period in arrivals:
                columns = every_row.columns.take(arrivals[period]).astype(np.int64)
                latest[columns], expires[columns] = arrivals[period], expiry_of[period]
            elif period > self._last or not (expires == period).any():
                continue
            row = panel.seen(period)
            rows = latest.compress((expires > period) & (panel.priced[row] | panel.halted[row]))
            if len(rows) or period in arrivals or self._settings.between == "cash":
                live[period] = rows
        return LiveByPeriod(every_row, live)

    @property
    def ending(self) -> np.ndarray:
        """The decisions whose holds end within the data, even if later forecasts have replaced theirs.

        With `--between hold`, a hold goes on for as long as no later decision has come.
        """
        expiries = self._timing.expiry(self.decisions)
        ends = expiries <= self._last
        if self._settings.between == "hold":
            ends &= expiries < expiries[self.decisions.searchsorted(expiries, "right") - 1]
        return self.decisions[ends]

    def before(self, period: int, columns: np.ndarray) -> pd.DataFrame:
        """A row for each earlier decision."""
        earlier, market = self.decisions.searchsorted(period), self._market
        dates = market.clock.dates(self.decisions[:earlier])
        return pd.DataFrame(self._grid[:earlier, columns], dates, market.assets[columns])

    @cached_property
    def _grid(self) -> np.ndarray:
        grid = np.full((len(self.decisions), len(self._market.assets)), np.nan)
        columns, values, made = self._every_row
        grid[self.decisions.searchsorted(made), columns] = values
        return grid
