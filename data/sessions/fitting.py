"""Tell from the dates of daily prices which exchange they come from."""

import numpy as np
import pandas as pd

from fedspeak.common.errors import InputError
from fedspeak.common.repeats import numbered
from fedspeak.data.sessions import NEW_YORK, sessions, zone_of

# The markets that prices are compared with. Korea's calendar takes seconds to build, so it comes last.
LARGE_EXCHANGES = [
    *(NEW_YORK, "XLON", "XTKS", "XSHG", "XHKG", "XETR", "XPAR", "XTSE", "XASX", "XBOM", "XSWX", "XTAI"),
    *("XSTO", "XMIL", "XMAD", "BVMF", "XJSE", "XSES", "24/7", "XKRX"),
]
FEWEST_TELLING_DAYS, CLEAR_ODDS = 3, 4


def best_fit(dates: pd.Series, exchange: str = NEW_YORK) -> str:
    """The exchange whose holidays these dates of daily prices keep: `exchange`, unless another clearly fits.

    The evidence is the days on which one of the two is open and the other is shut.
    """
    day_of_row, days = numbered(dates.to_numpy())
    counts = pd.Series(np.bincount(day_of_row), days)
    # A few assets may have prices on a holiday, as an American fund does among Japanese stocks.
    usual = counts.rolling(21, center=True, min_periods=1).median()
    traded = counts.index[counts >= usual / 2].to_numpy("datetime64[us]")
    if len(traded) < 2 or np.median(np.diff(traded)) > np.timedelta64(1, "D"):
        return exchange

    def open_days(code: str) -> np.ndarray:
        return sessions(code).between(traded[0], traded[-1]).days

    def misfits(code: str) -> set[int]:
        return set(np.setxor1d(open_days(code), traded).astype(int).tolist())

    ours, on_holidays = misfits(exchange), np.setdiff1d(traded, open_days(exchange))
    # Many files fill every weekday or lack a few days. Neither alone says anything of another exchange.
    filled = set(on_holidays[np.is_busday(on_holidays.astype("datetime64[D]"))].astype(int).tolist())
    if len(ours) < FEWEST_TELLING_DAYS or not len(on_holidays) or ours == filled:
        return exchange
    weekdays = pd.bdate_range(traded[0], traded[-1]).to_numpy("datetime64[us]")
    fills_all = len(filled) == len(np.setdiff1d(weekdays, open_days(exchange)))
    needed = 2 if fills_all else 1  # of the other exchange's holidays, as one hole may be on one by chance
    found, fewest = exchange, len(ours)
    for code in LARGE_EXCHANGES:
        theirs = misfits(code)
        is_clear = len(ours - theirs) >= max(FEWEST_TELLING_DAYS, CLEAR_ODDS * len(theirs - ours))
        if is_clear and len(ours - theirs - filled) >= needed and len(theirs) < fewest:
            found, fewest = code, len(theirs)
        if fewest <= len(ours) // 10:  # which spares building the other calendars
            break
    return found


def refuse_other_exchange(prices: pd.DataFrame | None, exchange: str) -> None:
    """Refuse prices whose dates fit another exchange's holidays clearly better.

    On the wrong exchange's clock, a row that came after the real close would trade at that close.
    """
    if prices is not None and (better := best_fit(prices["date"], exchange)) != exchange:
        raise InputError(
            f"The prices keep the holidays of {better} ({zone_of(better)}), and not those of {exchange}. Give"
            f" --exchange {better}, or the code of their own exchange. `fedspeak import --exchange` records"
            " it in the study."
        )
