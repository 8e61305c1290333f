"""Prices through yfinance, and market values from them and the SEC's share counts."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd
import yfinance
from curl_cffi.requests import Session
from yfinance.exceptions import YFException, YFTickerMissingError

from fedspeak.data.fetching.web import NotFound, TryAgain, Web, raise_for_status
from fedspeak.data.importing import daily

SHARE_COUNT_LIFE = pd.Timedelta(days=400)


class YahooSession(Session):
    """Follows the mirror, and raises on an outage, which yfinance would cache or call a delisting."""

    def __init__(self, web: Web) -> None:
        super().__init__(impersonate="chrome")
        self.web, self.fetching = web, False

    def request(self, method: Any, url: str, *args: Any, **kwargs: Any) -> Any:
        # yfinance keeps the session, and will use it for the user's own calls.
        if not self.fetching:
            return super().request(method, url, *args, **kwargs)
        response = super().request(method, self.web.locate(url), *args, **kwargs)
        if "/chart/" in url and response.status_code != 401:  # which yfinance answers with a new cookie
            raise_for_status(response.status_code, response.headers.get("Retry-After"))
            if not response.content.lstrip().startswith(b"{"):
                raise TryAgain("a web page in place of prices")
        return response


@contextmanager
def _fetching(session: YahooSession) -> Iterator[None]:
    logger, debug = logging.getLogger("yfinance"), yfinance.config.debug
    before = logger.disabled, debug.hide_exceptions, False
    logger.disabled, debug.hide_exceptions, session.fetching = True, False, True
    try:
        yield
    finally:
        logger.disabled, debug.hide_exceptions, session.fetching = before


def fetch_prices(session: YahooSession, ticker: str) -> pd.DataFrame:
    """Daily `date`, `price` (with dividends), `close` (adjusted for splits alone) and `split`."""

    def attempt() -> pd.DataFrame:
        try:
            with _fetching(session):
                # Always all of it: each dividend and split rescales the past.
                history = yfinance.Ticker(ticker, session).history(
                    period="max", auto_adjust=False, timeout=60
                )
            columns = {"Adj Close": "price", "Close": "close", "Stock Splits": "split"}
            prices = history[list(columns)].rename(columns=columns).astype(float)
            return prices.tz_localize(None).rename_axis("date").reset_index()
        except YFTickerMissingError as error:
            raise NotFound("Yahoo has no prices") from error
        except (YFException, OSError, ValueError, LookupError, TypeError) as error:
            raise TryAgain(f"no usable reply: {error}") from error

    return session.web.patiently("yahoo.com", attempt)


def monthly_returns(asset: str, prices: pd.DataFrame, shares: pd.DataFrame | None) -> pd.DataFrame:
    """Finished months only. Market value uses the last share count filed before each day."""
    splits = prices[prices["split"] > 0]
    rows = prices[prices["price"] > 0].drop_duplicates("date", keep="last").sort_values("date")
    rows = rows.assign(asset=asset, date=rows["date"].dt.as_unit("us"), market_cap=np.nan)
    if shares is not None and len(shares):
        # `close` is in today's shares, so the count is put in today's shares too.
        later = splits["date"].to_numpy() > shares["end"].to_numpy()[:, None]
        shares = shares.assign(today=shares["value"] * np.where(later, splits["split"], 1).prod(axis=1))
        known = pd.merge_asof(
            rows,
            shares,
            left_on="date",
            right_on="filed",
            allow_exact_matches=False,
            tolerance=SHARE_COUNT_LIFE,
        )
        rows["market_cap"] = (known["close"] * known["today"]).to_numpy()
    months = daily.from_prices(rows)
    return months.loc[~months["unfinished"], daily.COLUMNS]
