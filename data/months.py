"""Calendar months as integers, and the close at which each one ends."""

from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from fedspeak.common.repeats import once_a_run
from fedspeak.data.sessions import NEW_YORK, sessions

END_OF_DAY = pd.Timedelta(hours=23, minutes=59)  # when a fact of unknown time counts as known


def month_of(dates: Any) -> Any:
    """Months since January 1970, for one date or many."""
    times = np.asarray(dates, dtype="datetime64[us]")
    return once_a_run(lambda distinct: distinct.astype("datetime64[M]").astype(np.int64), times)[()]


def month_ends(months: Any) -> pd.DatetimeIndex:
    following = (np.asarray(months, dtype=np.int64) + 1).astype("datetime64[M]")
    return pd.DatetimeIndex((following - np.timedelta64(1, "D")).astype("datetime64[us]"))


@cache
def month_end(month: int) -> pd.Timestamp:
    return month_ends([month])[0]


@cache
def last_close(month: int, exchange: str = NEW_YORK) -> pd.Timestamp:
    """The time at which the exchange's last session of the month ends."""
    calendar = sessions(exchange)
    return pd.Timestamp(calendar.closes[calendar.number_of(month_end(month))])
