"""How good the forecasts are, apart from any strategy."""

import math

import numpy as np
import pandas as pd

from fedspeak.common.threads import on_threads
from fedspeak.data.clock import Days
from fedspeak.engine.settings import TWIN_MODEL, Settings
from fedspeak.reports.statistics.analysis import Analysis
from fedspeak.reports.statistics.inference import Estimate, hac_intercept
from fedspeak.reports.statistics.ranks import Peers

LARGE_VALUE = 500e6
SKILFUL_T = 1.96
DAYS_A_MONTH = Days.per_year // 12
ROWS_TO_RANK = 10  # with fewer a decision, a month's are ranked together
AROUND = range(-3, 4)
# Rank correlations that no honest signal is known to reach, by (is it daily, does it time the market).
TOO_GOOD = {(False, False): 0.15, (True, False): 0.06, (False, True): 0.3, (True, True): 0.2}
SURE_T = 3.5
COLUMNS = [
    *("model", "rmse", "mse", "mae", "r2", "clark_west_t", "diebold_mariano_t"),
    *("rank_correlation", "rank_correlation_t", "rank_correlation_large"),
]


def errors(rows: pd.DataFrame) -> dict[str, float]:
    """Of a table with `forecast`, `realized` and `past_mean`."""
    miss = rows["realized"] - rows["forecast"]
    mse = (miss**2).mean()
    return {
        "rmse": mse**0.5,
        "mse": mse,
        "mae": miss.abs().mean(),
        "r2": 1 - mse / ((rows["realized"] - rows["past_mean"]) ** 2).mean(),
    }


def overlap_of(settings: Settings) -> int:
    """How many later months' forecasts share returns with a month's."""
    return math.ceil((settings.hold_periods - 1) / (DAYS_A_MONTH if settings.daily else 1))


def rank_correlations(rows: pd.DataFrame) -> pd.Series:
    """By month, of ranks within each decision; NaN where all forecasts are equal."""
    products, scales = _rank_sums(rows)
    return products / scales


def skill(analysis: Analysis) -> pd.DataFrame:
    """A row a model. Clark-West tests it against the past mean and Diebold-Mariano against OLS.

    A signal is not in the units of a return, so it has only rank correlations.
    """
    settings = analysis.run.settings
    overlap, by_model = overlap_of(settings), dict(list(analysis.scored.groupby("model", sort=False)))
    table = []
    for model, rows in by_model.items():
        timing = times_the_market(analysis)
        ranked = _correlation(rows, timing, settings.daily, overlap)
        row = {"model": model, "rank_correlation": ranked.value, "rank_correlation_t": ranked.t}
        if not timing:
            row["rank_correlation_large"] = rank_correlations(rows[rows["market_cap"] > LARGE_VALUE]).mean()
        if not settings.signal:
            twin = by_model[TWIN_MODEL]
            surprise, tilt = rows["realized"] - rows["past_mean"], rows["forecast"] - rows["past_mean"]
            gains = {
                "clark_west_t": 2 * surprise * tilt,
                "diebold_mariano_t": _loss(twin).to_numpy() - _loss(rows),
            }
            row |= errors(rows) | {
                name: hac_intercept(gain.groupby(rows["month"]).mean(), overlap=overlap).t
                for name, gain in gains.items()
            }
        table.append(row)
    return pd.DataFrame(table, columns=COLUMNS)


def has_skill(row: pd.Series) -> bool:
    """Its errors, if it has any, are below the past mean's, and the gain or its ranking is beyond luck."""
    return bool(
        not row["r2"] <= 0 and (row["clark_west_t"] > SKILFUL_T or row["rank_correlation_t"] > SKILFUL_T)
    )


def times_the_market(analysis: Analysis) -> bool:
    """Whether the run has a signal that is the same for all assets of a decision."""
    run = analysis.run
    if not run.settings.signal:
        return False
    values = run.forecasts.groupby("decision")["forecast"]
    has_peers = values.size().max() > 1 or len(run.market.assets) == 1
    return bool(has_peers and (values.min() == values.max()).all())


def around_the_decision(analysis: Analysis) -> pd.DataFrame:
    """The forecasts' `rank_correlation`, its `t` and whether it is `too_good`, with each `period`'s return.

    Period 0 is the month or day that ends at the decision's close, and 1 is the first that can be traded.
    """
    run, market = analysis.run, analysis.run.market
    decisions, columns = analysis.cells
    rows, timing = analysis.forecasts[["decision", "month", "forecast"]], times_the_market(analysis)

    def at_lag(lag: int) -> Estimate:
        earned = rows.assign(realized=market.returns_over(decisions + lag, 1, columns))
        return _correlation(earned.dropna(subset="realized"), timing, run.settings.daily)

    estimates = on_threads(at_lag, AROUND, len(rows))
    table = pd.DataFrame(estimates, pd.Index(AROUND, name="period")).rename(
        columns={"value": "rank_correlation"}
    )
    large = table["rank_correlation"].abs() > TOO_GOOD[run.settings.daily, timing]
    return table.assign(too_good=large & (table["t"].abs() > SURE_T) & (table.index > 0)).reset_index()


def _rank_sums(rows: pd.DataFrame) -> tuple[pd.Series, pd.Series]:
    """By month: the rank correlation's numerator and denominator."""
    month_of_row, months = pd.factorize(rows["month"], sort=True)
    decision_of_row, decisions = pd.factorize(rows["decision" if "decision" in rows else "month"])
    peers = Peers(decision_of_row if len(rows) >= ROWS_TO_RANK * len(decisions) else month_of_row)
    forecast, realized = (peers.percentiles(rows[name].to_numpy()) - 0.5 for name in ("forecast", "realized"))
    both, *squares = (
        pd.Series(np.bincount(month_of_row, terms), months.rename("month"), float)
        for terms in (forecast * realized, forecast**2, realized**2)
    )
    return both, np.sqrt(squares[0] * squares[1])


def _correlation(rows: pd.DataFrame, timing: bool, daily: bool, overlap: int = 0) -> Estimate:
    """Across assets or, with `timing`, across decisions. On the daily clock, busy months count for more."""
    if not timing:
        products, scales = _rank_sums(rows)
        by_month = (products / scales).dropna()
        if daily and len(by_month):
            weights = scales[by_month.index] / scales[by_month.index].mean()
            mean = (by_month * weights).mean()
            by_month = mean + (by_month - mean) * weights
        return hac_intercept(by_month, overlap=overlap)
    ranks = rows.groupby(["month", "decision"])[["forecast", "realized"]].mean().rank()
    products = ((ranks - ranks.mean()) / ranks.std(ddof=0)).prod(axis=1, skipna=False)
    return Estimate(products.mean(), hac_intercept(products.groupby("month").sum(), overlap=overlap).t)


def _loss(rows: pd.DataFrame) -> pd.Series:
    return (rows["realized"] - rows["forecast"]) ** 2
