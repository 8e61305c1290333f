"""One source on a clock. An event is all the rows of one asset that the same period is first to know."""

from functools import cached_property

import numpy as np
import pandas as pd

from fedspeak.data.clock import Clock
from fedspeak.data.months import month_of

EVERY_ASSET, NO_SUCH_ASSET = -1, -2
NEVER = -(2**30)  # a period before any other
PERIODS = 2**32  # more than there are, so that a column and a period make one sortable key
STALE_MONTHS = 12


class _Index:
    """Events by column and period."""

    def __init__(self, rows: np.ndarray, columns: np.ndarray, periods: np.ndarray) -> None:
        keys = columns[rows] * PERIODS + periods[rows]
        order = keys.argsort(kind="stable")
        self.rows, keys = rows[order], keys[order]
        # An empty event stands before all others, for what is not found.
        starts = np.flatnonzero(np.diff(keys, prepend=keys[:1] - 1))
        self._keys = np.r_[NO_SUCH_ASSET * PERIODS + NEVER, keys[starts]]
        self._columns = np.r_[NO_SUCH_ASSET, columns[self.rows[starts]]]
        self._periods = np.r_[NEVER, periods[self.rows[starts]]]
        self.starts, self.stops = np.r_[0, starts], np.r_[starts, len(keys)]
        self._has_shared_rows = EVERY_ASSET in self._columns

    def latest(self, period: int | np.ndarray, columns: np.ndarray, back: int) -> np.ndarray:
        """Each column's own event; and below those, if any row concerns all, its shared one."""
        shared = np.where(columns == EVERY_ASSET, NO_SUCH_ASSET - 1, EVERY_ASSET)
        wanted = np.array([columns, shared] if self._has_shared_rows else [columns])
        newest = period + 1 if back >= 0 else NEVER
        for _ in range(max(back, 0) + 1):
            found = np.maximum(self._keys.searchsorted(wanted * PERIODS + newest) - 1, 0)
            found *= self._columns[found] == wanted
            newest = self._periods[found].max(axis=0)
        return found * (self._periods[found] == newest)


class Timeline:
    def __init__(self, table: pd.DataFrame, clock: Clock, assets: pd.Index) -> None:
        self._is_accounts = "period_end" in table and "filed" in table
        if self._is_accounts or not table["known"].is_monotonic_increasing:
            order = ["known", "filed"] if self._is_accounts else ["known"]
            table = table.sort_values(order, kind="stable", na_position="first")
        self.table, self._clock = table, clock
        self.known = table["known"].to_numpy("datetime64[us]")
        self.periods = clock.first_knowing(self.known)
        self.by_asset = "asset" in table
        self.columns = np.full(len(table), EVERY_ASSET)
        if self.by_asset:
            codes, names = pd.factorize(table["asset"])
            found = assets.get_indexer(names)
            self.columns = np.append(np.where(found < 0, NO_SUCH_ASSET, found), EVERY_ASSET)[codes]

    def known_by(self, period: int) -> pd.DataFrame:
        return self.table.iloc[: self.periods.searchsorted(period, side="right")]

    def rows_in(self, period: int) -> slice:
        return slice(*self.periods.searchsorted([period, period + 1]))

    def events(
        self, period: int | np.ndarray, columns: np.ndarray, back: int = 0
    ) -> tuple[np.ndarray, np.ndarray]:
        """The rows of each column's latest event, or of an earlier one, and each row's place in `columns`.

        A row that concerns every asset is part of every asset's event.
        """
        index = self._index
        found = index.latest(period, columns, back)
        stops, sizes = index.stops[found].ravel(), (index.stops[found] - index.starts[found]).ravel()
        rows = index.rows[np.repeat(stops - np.cumsum(sizes), sizes) + np.arange(sizes.sum())]
        places = np.tile(np.arange(len(columns)), len(found)).repeat(sizes)
        order = np.lexsort((rows, places))
        return rows[order], places[order]

    def numbers(self, period: int, columns: np.ndarray, back: int = 0) -> np.ndarray:
        """A row a column and a column for each of `number_names`; NaN where unknown or stale."""
        index, last_rows, values, about = self._numbers
        latest = last_rows[index.latest(period, columns, back)].max(axis=0)  # -1 is a row of NaN
        latest[about[latest] <= self._clock.month(period) - STALE_MONTHS * (back + 1)] = -1
        return values[latest]

    @cached_property
    def number_names(self) -> list[str]:
        return list(self.table.select_dtypes("float").columns)

    @cached_property
    def _index(self) -> _Index:
        return _Index(np.arange(len(self.table)), self.columns, self.periods)

    @cached_property
    def _numbers(self) -> tuple[_Index, np.ndarray, np.ndarray, np.ndarray]:
        """The events with numbers, each one's last row, the numbers, and the month that they are about."""
        values = self.table[self.number_names].reset_index(drop=True)
        if self._is_accounts:
            # A restatement replaces only the items it gives, and one of an older quarter displaces nothing.
            about = subject = month_of(self.table["period_end"])
            counts = about == pd.Series(about).groupby(self.columns).cummax().to_numpy()
        else:
            about, subject = month_of(self.table["known"]), self.periods
            counts = values.notna().any(axis=1).to_numpy()
        filled = values.groupby([self.columns, subject]).ffill().to_numpy(float)
        index = _Index(np.flatnonzero(counts), self.columns, self.periods)
        last_rows = np.r_[-1, index.rows[index.stops[1:] - 1]]
        return (
            index,
            last_rows,
            np.vstack([filled, np.full(filled.shape[1], np.nan)]),
            np.append(about, NEVER),
        )
