"""The grid on which a formula is computed, and the rows of a source laid on it.

A grid has a row for each period that may hold a decision, and a column for each asset. One that is the same
for all assets has a single column. NaN is a missing value. Row `t` rests only on what was known at `t`.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Protocol

import numpy as np

from fedspeak.common.repeats import each_group
from fedspeak.data.market import Market
from fedspeak.data.timeline import NO_SUCH_ASSET


class Dated(Protocol):
    """Rows in order of time, as a `Timeline` has them."""

    @property
    def known(self) -> np.ndarray: ...

    @property
    def periods(self) -> np.ndarray: ...

    @property
    def columns(self) -> np.ndarray: ...

    @property
    def by_asset(self) -> bool: ...


class Updates(NamedTuple):
    """New values of some assets, in order of time."""

    places: np.ndarray  # the first row of the frame that knows each
    columns: np.ndarray
    values: np.ndarray
    stale_from: np.ndarray  # the first month in which each is too old to use


class Frame:
    def __init__(self, market: Market, first: int, last: int) -> None:
        """The frame covers the periods from `first` to `last`."""
        self.market = market
        clock = market.clock
        first -= first % clock.steps
        periods = np.arange(first, max(first, last) + 1)
        self.periods = periods[clock.decides(periods)]
        # It is 2 with `--enter first`, where a day has two rows, and otherwise 1.
        self.rows_a_day = int(clock.decides(np.arange(clock.steps)).sum())
        self._periods_a_row = clock.steps // self.rows_a_day
        self.width = len(market.assets)
        # The periods whose values will be looked at, and their assets. Slow features skip the rest.
        self.wanted: tuple[Sequence[int], Callable[[int], np.ndarray]] = (
            self.periods.tolist(),
            market.universe,
        )

    def __len__(self) -> int:
        return len(self.periods)

    @cached_property
    def months(self) -> np.ndarray:
        return self.market.clock.months(self.periods)

    @cached_property
    def universe(self) -> np.ndarray:
        """Whether each asset is in each period's universe."""
        return self.market.in_universe(self.periods)

    def row_of(self, periods: Any) -> Any:
        """The latest row at or before each period. It is negative before the frame."""
        return (periods - self.periods[0]) // self._periods_a_row

    def rows(self, dated: Dated) -> "Rows":
        """Keep a source's rows that concern the study's assets and are known by the frame's end."""
        clock = self.market.clock
        count = dated.periods.searchsorted(self.periods[-1], side="right")
        unknown = dated.columns[:count] == NO_SUCH_ASSET
        kept = np.flatnonzero(~unknown) if unknown.any() else slice(count)
        known, periods = dated.known[kept], dated.periods[kept]
        if clock.daily and (early := periods.searchsorted(0, side="right")):
            # The calendar puts all that came before it on its first day, so those rows count in weekdays.
            days_before = np.busday_count(known[:early].astype("datetime64[D]"), clock.date(0).date())
            periods = np.r_[-clock.steps * days_before.clip(min=0), periods[early:]]
        return Rows(self, kept, known, self.row_of(periods), dated.columns[kept], dated.by_asset)

    def carried(self, blocks: Iterable[Updates], by_asset: bool) -> np.ndarray:
        """Return a grid of each asset's latest value, until the month from which it is stale."""
        width = self.width if by_asset else 1  # EVERY_ASSET, which is -1, then picks the only column
        grid = np.empty((len(self), width))
        latest, expiry = np.full(width, np.nan), np.zeros(width, np.int64)
        filled = 0

        def fill_until(stop: int) -> None:
            nonlocal filled
            grid[filled:stop] = np.where(expiry > self.months[filled:stop, None], latest, np.nan)
            filled = stop

        for updates in blocks:
            places = updates.places.clip(min=0)
            for rows in each_group(places[: places.searchsorted(len(self))]):
                fill_until(int(places[rows][0]))
                latest[updates.columns[rows]] = updates.values[rows]
                expiry[updates.columns[rows]] = updates.stale_from[rows]
        fill_until(len(self))
        return grid


@dataclass(frozen=True)
class Rows:
    """A source's rows on a frame, in order of time. Values by row have the shape (rows, 1)."""

    frame: Frame
    kept: np.ndarray | slice  # which of the source's rows these are
    known: np.ndarray
    places: np.ndarray  # the frame's row that is first to know each; negative before the frame
    columns: np.ndarray  # the asset, or EVERY_ASSET
    by_asset: bool

    def for_each_asset(self) -> "Rows":
        """Rows that concern all assets, each repeated for every one of them."""
        width = self.frame.width
        return replace(
            self,
            known=self.known.repeat(width),
            places=self.places.repeat(width),
            columns=np.tile(np.arange(width), len(self.columns)),
            by_asset=True,
        )

    def sample(self, grid: np.ndarray) -> np.ndarray:
        """A grid's value when each row became known. Rows that concern all assets get every column."""
        places = self.places.clip(min=0)
        if not self.by_asset or grid.shape[1] == 1:
            values = grid[places]
        else:
            values = grid[places, self.columns][:, None]
        values[self.places < 0] = np.nan
        return values
