"""The one trading calendar: the days on which an exchange is open, and its hours on each.

Times are on the exchange's own clocks, with no zone.
"""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fedspeak.common.errors import InputError

NEW_YORK, EASTERN = "XNYS", "America/New_York"
# A copy of exchange_calendars' holidays and early closes, which a test keeps in step with it. Building that
# calendar would add a third of a second to every command.
NEW_YORK_CLOSURES = Path(__file__).with_name("new_york_closures.csv")
NEW_YORK_HOURS = np.timedelta64(9 * 60 + 30, "m"), np.timedelta64(16, "h")
EVERY_DAY = "1790-01-01", "2220-01-01"
HOLIDAYS_KNOWN = pd.Timestamp("1925-01-01"), pd.Timestamp("2059-12-31")
# A market that never shuts ends its day on the same date, just before a row with no time is known.
LATEST_CLOSE = np.timedelta64(23 * 3600 + 58 * 60 + 59, "s")

LONGEST_GAP = 63  # sessions without a price, or three months, after which a listing has ended
SHORT_GAP = 5
LONGEST_CLOSURE = np.timedelta64(7, "D")


@dataclass(frozen=True, eq=False)
class Sessions:
    """Three arrays of `datetime64[us]`, with an element a session."""

    days: np.ndarray
    opens: np.ndarray
    closes: np.ndarray

    def number_of(self, dates: Any) -> Any:
        """The position of the last session on or before each date."""
        return self.days.searchsorted(np.asarray(dates, dtype="datetime64[us]"), side="right") - 1

    def between(self, first: Any, last: Any) -> "Sessions":
        """Keep the sessions from the date `first` to the date `last`, both included."""
        part = slice(self.days.searchsorted(np.datetime64(first, "us")), self.number_of(last) + 1)
        return Sessions(self.days[part], self.opens[part], self.closes[part])

    def following(self, dates: np.ndarray) -> "Sessions":
        """Take the sorted `dates` as the sessions, in place of the exchange's own holidays.

        The exchange's sessions stay before and after those dates, and in any gap of over a week between them.
        A date on which the exchange was shut gets the hours of the session before it.
        """
        after = dates.searchsorted(self.days).clip(1, len(dates) - 1)
        is_in_a_gap = dates[after] - dates[after - 1] > LONGEST_CLOSURE
        is_outside = (self.days < dates[0]) | (self.days > dates[-1])
        days = np.union1d(dates, self.days[is_in_a_gap | is_outside])
        nearest = self.number_of(days)
        shift = days - self.days[nearest]
        return Sessions(days, self.opens[nearest] + shift, self.closes[nearest] + shift)


@cache
def sessions(exchange: str = NEW_YORK) -> Sessions:
    """An exchange's sessions. In years whose holidays are not known, every working day is one.

    `exchange` is a code of exchange_calendars, such as "XTKS". For example, `sessions("XTKS").days`.
    """
    if exchange == NEW_YORK:
        closures = pd.read_csv(NEW_YORK_CLOSURES, dtype="str")
        dates = closures["date"].to_numpy("datetime64[D]")
        is_early = closures["closes"].notna().to_numpy()
        days = _working_days("1111100", dates[~is_early])
        opens, closes = (days + hour for hour in NEW_YORK_HOURS)
        early = closures["date"][is_early] + "T" + closures["closes"][is_early]
        closes[days.searchsorted(dates[is_early])] = early.to_numpy("datetime64[us]")
        return Sessions(days, opens, closes)

    kind, (start, end) = _calendar_class(exchange), HOLIDAYS_KNOWN
    start, end = max(start, kind.bound_min() or start), min(end, kind.bound_max() or end)
    calendar = kind(start, end)
    known = calendar.sessions.to_numpy("datetime64[us]")
    others = _working_days(calendar.weekmask)
    earlier, later = others[others < start], others[others > end]

    def with_usual_hours(times: pd.Series) -> np.ndarray:
        hours = times.dt.tz_convert(calendar.tz).dt.tz_localize(None).to_numpy("datetime64[us]") - known
        hours = np.minimum(hours, LATEST_CLOSE)
        return np.r_[earlier + np.median(hours[:21]), known + hours, later + np.median(hours[-21:])]

    return Sessions(np.r_[earlier, known, later], *map(with_usual_hours, (calendar.opens, calendar.closes)))


def zone_of(exchange: str) -> str:
    return EASTERN if exchange == NEW_YORK else str(_calendar_class(exchange).tz)


def _working_days(weekmask: str, holidays: Any = ()) -> np.ndarray:
    days = np.arange(*EVERY_DAY, dtype="datetime64[D]")
    return days[np.is_busday(days, weekmask, holidays)].astype("datetime64[us]")


def _calendar_class(exchange: str) -> Any:
    """Building a calendar is slow, whatever its span, so it is built only once its bounds are known."""
    import exchange_calendars

    kinds, found = [exchange_calendars.ExchangeCalendar], {}
    for kind in kinds:
        kinds += kind.__subclasses__()
        if isinstance(kind.name, str):
            found[kind.name] = kind
    if (name := exchange_calendars.aliases_to_names().get(exchange, exchange)) not in found:
        raise InputError(f"There is no exchange {exchange!r}. Give one of: {', '.join(sorted(found))}.")
    return found[name]
