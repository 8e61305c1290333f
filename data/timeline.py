"""One source on a clock, and the lookup of what was known about an asset at a decision.

An event is all the rows of one asset that the same period is first to know. The lookup has two steps:

1. The events are listed by asset, and within an asset from the oldest to the newest.
2. A binary search finds the asset's last event whose period is not after the decision's.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from fedspeak.common.threads import by_blocks, places_in, rows_where, whole_groups
from fedspeak.data.clock import Clock
from fedspeak.data.months import month_of
from fedspeak.data.ratings import holds_ratings, rating_numbers

# A row's column is the position of its asset among the study's, or else one of these two.
EVERY_ASSET, NO_SUCH_ASSET = -1, -2
STALE_MONTHS = 12


class NumberEvents(NamedTuple):
    """Events of a source, in order of period."""

    periods: np.ndarray
    columns: np.ndarray
    values: np.ndarray  # a row an event, and a column for each of `Timeline.number_names`
    stale_from: np.ndarray  # the first month in which the event is too old to use


def _sort_key(columns: np.ndarray, periods: int | np.ndarray) -> np.ndarray:
    """One number that sorts by column first and by period second. No clock has 2**31 periods."""
    return columns.astype(np.int64) * 2**32 + periods


class _Events:
    """The events of some rows, by asset and then by period.

    Event `i` consists of the rows `rows[edges[i] : edges[i + 1]]`, from the oldest to the newest.
    """

    def __init__(self, columns: np.ndarray, periods: np.ndarray) -> None:
        """`columns` and `periods` are those of each row. The rows are in order of time."""
        # numpy sorts 16-bit integers several times faster than wider ones.
        narrow = columns.astype(np.int16) if columns.max(initial=0) < 2**15 else columns
        self.rows = narrow.argsort(kind="stable").astype(np.int32)
        keys = by_blocks(lambda rows: _sort_key(narrow[rows], periods[rows]), self.rows)
        is_edge = np.ones(len(keys) + 1, bool)
        is_edge[1:-1] = keys[1:] != keys[:-1]
        self.edges = np.arange(len(is_edge), dtype=np.int32)[is_edge]
        self._keys = keys[rows_where(is_edge[:-1])]
        self.columns = narrow[self.rows][is_edge[:-1]]

    @property
    def periods(self) -> np.ndarray:
        return self._keys - _sort_key(self.columns, 0)

    def find(self, period: int | np.ndarray, columns: np.ndarray, back: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the places in `columns` that have such an event by `period`, and the event of each."""
        if back < 0:  # that would be an event of the future
            return np.empty(0, np.int64), np.empty(0, np.int64)
        latest = self._keys.searchsorted(_sort_key(columns, period), side="right") - 1
        wanted = latest - back
        # Stepping back from an asset's first event reaches another asset's events, or the start of the list.
        places = np.flatnonzero(wanted >= 0)
        places = places[self.columns[wanted[places]] == columns[places]]
        return places, wanted[places]

    def last_rows(self, events: np.ndarray) -> np.ndarray:
        return self.rows[self.edges[events + 1] - 1]

    def rows_of(self, events: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the rows of these events, one event after another, and each row's place in `events`."""
        sizes = self.edges[events + 1] - self.edges[events]
        places = np.repeat(np.arange(len(events)), sizes)
        place_in_event = np.arange(len(places)) - (np.cumsum(sizes) - sizes)[places]
        return self.rows[self.edges[events][places] + place_in_event], places


class Timeline:
    """A source's rows in order of time, each with the first period that knows it.

    `table` holds the rows. `known`, `periods` and `columns` hold the time, period and asset of each.
    `of_texts` says that each row scores a text, although the table does not hold the texts.
    """

    def __init__(self, table: pd.DataFrame, clock: Clock, assets: pd.Index, of_texts: bool = False) -> None:
        self._of_texts = of_texts
        self._is_accounts = "period_end" in table and "filed" in table and table["filed"].dtype.kind == "M"
        if self._is_accounts or not table["known"].is_monotonic_increasing:
            order = ["known", "filed"] if self._is_accounts else ["known"]
            table = table.sort_values(order, kind="stable", na_position="first")
        self.table, self._clock = table, clock
        self.known = table["known"].to_numpy("datetime64[us]")
        self.periods = clock.first_knowing(self.known)
        self.by_asset = "asset" in table
        if self.by_asset:
            self.columns = places_in(assets, table["asset"])
            self.columns[self.columns < 0] = NO_SUCH_ASSET
        else:
            self.columns = np.full(len(table), EVERY_ASSET)

    def known_by(self, period: int) -> pd.DataFrame:
        """Return every row that the decision of `period` knows."""
        return self.table.iloc[: self.periods.searchsorted(period, side="right")]

    def rows_in(self, period: int) -> slice:
        """Return the positions of the rows that `period` is the first to know."""
        return slice(*self.periods.searchsorted([period, period + 1]))

    def events(
        self, period: int | np.ndarray, columns: np.ndarray, back: int = 0
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the rows of each column's latest event by `period`, and each row's place in `columns`.

        `period` is one for all columns, or one for each. With `back=1` the rows are those of the event before
        the latest. In a source without assets, every column has the same events.
        """
        places, events = self._events.find(period, self._own(columns), back)
        rows, event_of_row = self._events.rows_of(events)
        return rows, places[event_of_row]

    def numbers(self, period: int, columns: np.ndarray, back: int = 0) -> np.ndarray:
        """Return the numbers of each column's latest event: a row a column, in the order of `number_names`.

        A number is NaN if that event does not give it, or if the event is stale. With `back=1` the numbers
        are those of the event before the latest.
        """
        places, events = self._number_index.find(period, self._own(columns), back)
        values, months = self._numbers_of(self._number_index, events)
        is_fresh = months > self._clock.month(period) - STALE_MONTHS * (back + 1)
        numbers = np.full((len(columns), len(self.number_names)), np.nan)
        numbers[places[is_fresh]] = values[is_fresh]
        return numbers

    def number_events(self) -> Iterator[NumberEvents]:
        """Yield what `numbers` looks up, for all events in order of period. A long source comes in blocks."""
        if self._is_accounts:
            yield self._in_order_of_period(self._number_index)
            return
        for rows in whole_groups(self.periods):
            assert isinstance(rows, slice)  # since the periods are in order
            index = _Events(self.columns[rows], self.periods[rows])
            index.rows += rows.start
            yield self._in_order_of_period(index)

    def _in_order_of_period(self, index: _Events) -> NumberEvents:
        periods = index.periods
        events = periods.argsort(kind="stable")
        values, months = self._numbers_of(index, events)
        return NumberEvents(
            periods[events], index.columns[events].astype(np.int64), values, months + STALE_MONTHS
        )

    @cached_property
    def number_names(self) -> list[str]:
        """The columns of numbers, and those of labels such as positive and negative."""
        return [name for name, cells in self.table.items() if cells.dtype.kind == "f" or holds_ratings(cells)]

    @cached_property
    def row_numbers(self) -> dict[str, np.ndarray]:
        """For each of `number_names`, the number of every row. These arrays must not be changed."""
        numbers = {}
        for name in self.number_names:
            cells = self.table[name]
            numbers[name] = (rating_numbers(cells) if cells.dtype == "str" else cells).to_numpy(float)
        return numbers

    def _own(self, columns: np.ndarray) -> np.ndarray:
        """Return the columns under which these assets' events are listed."""
        return np.asarray(columns) if self.by_asset else np.full(len(columns), EVERY_ASSET)

    def _numbers_of(self, index: _Events, events: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the numbers of these events of `index`, and the month that each is about."""
        last_rows = index.last_rows(events)
        if self._is_accounts:
            _, items, quarters = self._accounts
            return items[last_rows], quarters[last_rows]
        return self._combined(index, events), month_of(self.known[last_rows])

    def _combined(self, index: _Events, events: np.ndarray) -> np.ndarray:
        """Make one row of numbers from each event's rows, whatever their order in the file.

        Texts are separate pieces of news, so their numbers are averaged. Without text a later number updates
        an earlier one, so only those of the latest time are averaged. A blank takes no part in either.
        """
        rows, event_of_row = index.rows_of(events)
        combined = np.empty((len(events), len(self.number_names)))
        if len(rows) == len(events):  # each event is one row
            for at, column in enumerate(self.row_numbers.values()):
                combined[:, at] = column[rows]
            return combined
        has_text = np.bincount(event_of_row, self._has_text[rows]) > 0
        times = self.known[rows].view(np.int64)
        for at, column in enumerate(self.row_numbers.values()):
            values = column[rows]
            is_given = ~np.isnan(values)
            latest = np.full(len(events), times.min())
            np.maximum.at(latest, event_of_row[is_given], times[is_given])
            counts = is_given & (has_text[event_of_row] | (times == latest[event_of_row]))
            totals = np.bincount(event_of_row[counts], values[counts], len(events))
            with np.errstate(invalid="ignore"):  # the mean of no numbers is NaN
                combined[:, at] = totals / np.bincount(event_of_row[counts], minlength=len(events))
        return combined

    @cached_property
    def _events(self) -> _Events:
        return _Events(self.columns, self.periods)

    @property
    def _number_index(self) -> _Events:
        return self._accounts[0] if self._is_accounts else self._events

    @cached_property
    def _has_text(self) -> np.ndarray:
        if self._of_texts or "text" not in self.table:
            return np.full(len(self.table), self._of_texts)
        return (self.table["text"].notna() & self.table["text"].ne("")).to_numpy(bool)

    @cached_property
    def _accounts(self) -> tuple[_Events, np.ndarray, np.ndarray]:
        """Return the events of the filings that count, and each such filing's items and quarter (a month).

        A restatement replaces only the items that it gives, and one of an older quarter displaces nothing.
        """
        quarters = month_of(self.table["period_end"])
        counts = quarters == pd.Series(quarters).groupby(self.columns).cummax().to_numpy()
        items = self.table[self.number_names].reset_index(drop=True).groupby([self.columns, quarters]).ffill()
        events = _Events(self.columns[counts], self.periods[counts])
        return events, items.to_numpy(float)[counts], quarters[counts]
