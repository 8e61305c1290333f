"""Features of each bank: the paper's accounting ratios, and those that need prices alone."""

from functools import cache

import numpy as np
import pandas as pd

from fedspeak.common.errors import InputError
from fedspeak.common.plugin_marks import feature_group
from fedspeak.data.asof import AsOf
from fedspeak.signals.groups import Prepared

MIN_MONTHS_FOR_VOLATILITY = 6


@feature_group
def financial(view: AsOf, effr: str = "relative") -> Prepared:
    """The paper's eleven variables; for calls, SUE, earlier CAR, volatility and size.

    `effr=points` takes the funds rate's change in points.
    """
    if effr not in ("relative", "points"):
        raise InputError(f"financial: effr is {effr!r}. Give 'relative' or 'points'.")
    if "calls" in view.event_sources:
        return _around_the_call(view)
    book = view.account_arrays()
    assets = book["total_assets"]
    equity = book["book_equity"]
    value = view.market_cap.to_numpy()
    rows = {
        "LLP": _ratio(book["loan_loss_provision"], book["total_loans"]),
        "ETA": _ratio(equity, assets),
        "EP": _ratio(book["net_income"], value),
        "LTA": _ratio(book["total_loans"], assets),
        "NII": _ratio(book["non_interest_income"], book["net_revenue"]),
        "ROA": _ratio(book["net_income"], assets),
        "COST_EF": _ratio(book["non_interest_expense"], book["net_revenue"]),
        "TOBINQ": _ratio(assets + value - equity, assets),
        "BM": _ratio(equity, value),
        "MVE": np.log(_positive(value)),
    }
    change = view.rate() - (before := view.rate(months_ago=1))
    if effr == "relative":
        change = float(_ratio(change, before))
    events = pd.DataFrame({"EFFR": [change] * view.event_count})
    return Prepared(_table(rows, view), events, winsorise=True)


@feature_group
def price(view: AsOf) -> Prepared:
    """Last month's return, 12-1 momentum, twelve-month volatility and size."""
    year = view.recent_returns(12)
    returns = year.to_numpy()
    rows = {
        "LAST_RETURN": returns[-1] if len(returns) else np.nan,
        "MOMENTUM": np.prod(1 + returns[:-1], axis=0) - 1 if len(returns) == 12 else np.nan,
        "VOLATILITY": year.std().where(year.count() >= MIN_MONTHS_FOR_VOLATILITY),
        "SIZE": np.log(_positive(view.market_cap.to_numpy())),
    }
    return Prepared(pd.DataFrame(rows, view.assets), winsorise=True)


def _around_the_call(view: AsOf) -> Prepared:
    facts = view.latest_call_facts()
    del facts["REACTION"]
    facts["LOG_ASSETS"] = np.log(_positive(view.account_arrays()["total_assets"]))
    return Prepared(_table(facts, view), winsorise=True)


def _table(columns: dict[str, np.ndarray], view: AsOf) -> pd.DataFrame:
    """pandas makes a table of one array in half the time that it takes for a dict."""
    return pd.DataFrame(np.column_stack(list(columns.values())), view.assets, _names(*columns), copy=False)


@cache
def _names(*names: str) -> pd.Index:
    return pd.Index(names)


def _positive(values: np.ndarray | float) -> np.ndarray:
    return np.where(values > 0, values, np.nan)


def _ratio(numerator: np.ndarray | float, denominator: np.ndarray | float) -> np.ndarray:
    return numerator / _positive(denominator)
