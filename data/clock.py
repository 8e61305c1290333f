"""A clock is a row of closes: month ends or trading days. A period is the stretch up to one close.

Periods are consecutive integers. Times are the exchange's own, with no zone.
"""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
import pandas as pd

from fedspeak.common.repeats import once_a_run
from fedspeak.data.months import last_close, month_end, month_ends, month_of
from fedspeak.data.sessions import EASTERN, NEW_YORK, sessions, zone_of

__all__ = ["EASTERN", "NEW_YORK", "ORDERS_BEFORE_CLOSE", "Clock", "Days", "Months", "zone_of"]

ORDERS_BEFORE_CLOSE = np.timedelta64(10, "m")


class Clock(ABC):
    daily: bool
    per_year: int
    price_lag: int  # a decision sees prices up to this many closes before its own
    steps = 1  # periods in each month or day of a hold

    @abstractmethod
    def dates(self, periods: Any) -> pd.DatetimeIndex:
        """The calendar's month ends, or the days."""

    @abstractmethod
    def period_of(self, dates: Any) -> Any:
        """The period in which each date falls. A day with no close belongs to the next one."""

    @abstractmethod
    def closes(self, periods: Any) -> np.ndarray: ...

    @abstractmethod
    def first_knowing(self, times: Any) -> np.ndarray:
        """Return, for each time, the first period whose cut-off is at or after it."""

    def cutoff(self, period: int) -> pd.Timestamp:
        """The time by which a fact must be public to count in this period's decision."""
        close = self.closes([period])[0]
        return pd.Timestamp(close - ORDERS_BEFORE_CLOSE if self.daily else close)

    @abstractmethod
    def date(self, period: int) -> pd.Timestamp: ...

    def months(self, periods: Any) -> np.ndarray:
        return month_of(self.dates(periods))

    def month(self, period: int) -> int:
        return int(self.months([period])[0])

    def decides(self, periods: Any) -> np.ndarray:
        """Whether a decision may fall in each period."""
        return np.ones(np.shape(periods), bool)

    def close_after(self, periods: Any, count: int) -> Any:
        """The period that ends at the `count`th close after each period's end."""
        return periods + count

    def first_of(self, months: Any) -> Any:
        """The first period of each month."""
        return self.period_of(np.asarray(months).astype("datetime64[M]"))


class Months(Clock):
    daily, per_year, price_lag = False, 12, 0

    def __init__(self, exchange: str = NEW_YORK) -> None:
        self._exchange = exchange

    def dates(self, periods: Any) -> pd.DatetimeIndex:
        return month_ends(periods)

    def date(self, period: int) -> pd.Timestamp:
        return month_end(period)

    def period_of(self, dates: Any) -> Any:
        return month_of(dates)

    def months(self, periods: Any) -> np.ndarray:
        return np.asarray(periods, dtype=np.int64)

    def closes(self, periods: Any) -> np.ndarray:
        months, position = np.unique(np.asarray(periods, dtype=np.int64), return_inverse=True)
        return np.array([last_close(month, self._exchange) for month in months], "datetime64[us]")[position]

    def first_knowing(self, times: Any) -> np.ndarray:
        times = np.asarray(times, dtype="datetime64[us]")
        return month_of(times) + (times > self.closes(month_of(times)))


class Days(Clock):
    daily, per_year, price_lag = True, 252, 1

    def __init__(
        self, exchange: str, first: pd.Timestamp, last: pd.Timestamp, dates: np.ndarray | None = None
    ) -> None:
        """The sessions reach years beyond `first` and `last`, for holds that are still open.

        Any `dates` take the place of the exchange's own trading days, as `Sessions.following` describes.
        """
        span = f"{first.year // 10 * 10 - 1}-01-01", f"{last.year // 10 * 10 + 12}-12-31"
        known = sessions(exchange).between(*span)
        if dates is not None:
            known = known.following(dates)
        self._days, self.opens, self._closes = known.days, known.opens, known.closes
        self._cutoffs = self._closes - ORDERS_BEFORE_CLOSE

    def dates(self, periods: Any) -> pd.DatetimeIndex:
        return pd.DatetimeIndex(self._days.take(np.asarray(periods, dtype=np.int64), mode="clip"))

    def period_of(self, dates: Any) -> Any:
        return once_a_run(self._days.searchsorted, np.asarray(dates, dtype="datetime64[us]"))

    def months(self, periods: Any) -> np.ndarray:
        return month_of(self._days.take(np.asarray(periods, dtype=np.int64), mode="clip"))

    def closes(self, periods: Any) -> np.ndarray:
        return self._closes.take(np.asarray(periods, dtype=np.int64), mode="clip")

    def date(self, period: int) -> pd.Timestamp:
        return pd.Timestamp(self._days.take(period, mode="clip"))

    def first_knowing(self, times: Any) -> np.ndarray:
        return once_a_run(self._cutoffs.searchsorted, np.asarray(times, dtype="datetime64[us]"))
