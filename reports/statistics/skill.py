"""How good the forecasts are, apart from any strategy."""

import math
from functools import partial

import numpy as np
import pandas as pd

from fedspeak.common.repeats import numbered, run_starts
from fedspeak.common.threads import Rows, by_blocks, on_threads, rows_where, whole_groups
from fedspeak.data.clock import Days
from fedspeak.data.market import Market
from fedspeak.engine.settings import TWIN_MODEL, Settings
from fedspeak.engine.trading.live import cells_of
from fedspeak.reports.statistics.analysis import Analysis, computed_once
from fedspeak.reports.statistics.inference import Estimate, hac_intercept
from fedspeak.reports.statistics.ranks import Peers

LARGE_VALUE = 500e6
SKILFUL_T = 1.96
DAYS_A_MONTH = Days.per_year // 12
ROWS_TO_RANK = 10  # with fewer a decision, a month's are ranked together
AROUND = range(-3, 4)
# Rank correlations that no honest signal is known to reach, by (is it daily, does it time the market).
TOO_GOOD = {(False, False): 0.15, (True, False): 0.06, (False, True): 0.3, (True, True): 0.2}
# Real news drifts on for days, by up to 0.1 after small firms' earnings, after a far larger reaction.
LARGEST_DRIFT, REACTION_TO_DRIFT = 0.15, 3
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
    """By month, of ranks within each decision; NaN where all forecasts are equal.

    Rows whose `realized` is NaN are left out, here and in `rank_correlation`.
    """
    products, scales = _rank_sums(rows)
    return products / scales


def monthly_rank_correlations(analysis: Analysis) -> pd.Series:
    """The `rank_correlations` of the run's own model."""
    products, scales = _rank_sums_of(analysis, analysis.model)
    return products / scales


@computed_once
def _rank_sums_of(analysis: Analysis, model: str) -> tuple[pd.Series, pd.Series]:
    return _rank_sums(analysis.labelled(model))


def skill(analysis: Analysis) -> pd.DataFrame:
    """A row a model. Clark-West tests it against the past mean and Diebold-Mariano against OLS.

    A signal, or a forecast of the reaction, is not in the units of a return, so it is only ranked.
    """
    settings = analysis.run.settings
    overlap, timing = overlap_of(settings), times_the_market(analysis)
    table = []
    for model in analysis.run.forecasts["model"].unique():
        rows = analysis.labelled(model)
        if timing:
            ranked = rank_correlation(rows, timing, settings.daily, overlap)
        else:
            ranked = _across_assets(*_rank_sums_of(analysis, model), settings.daily, overlap)
        row = {"model": model, "rank_correlation": ranked.value, "rank_correlation_t": ranked.t}
        if not timing and analysis.run.market.panel.has_market_caps.any():
            row["rank_correlation_large"] = rank_correlations(_of_large_assets(analysis, rows)).mean()
        if not settings.reported_as_signal:
            rows, twin = analysis.with_past_mean(model), analysis.with_past_mean(TWIN_MODEL)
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


def _of_large_assets(analysis: Analysis, rows: pd.DataFrame) -> pd.DataFrame:
    """The rows, with no outcome for those whose asset was not large at the decision."""
    panel = analysis.run.market.panel

    def if_large(realized: np.ndarray, decisions: np.ndarray, columns: np.ndarray) -> np.ndarray:
        return np.where(panel.market_caps[panel.seen(decisions), columns] > LARGE_VALUE, realized, np.nan)

    cells = cells_of(analysis.run.market, rows)
    return _with_outcomes(rows, by_blocks(if_large, rows["realized"].to_numpy(), *cells))


def _with_outcomes(rows: pd.DataFrame, outcomes: np.ndarray) -> pd.DataFrame:
    return rows.assign(realized=pd.Series(outcomes, rows.index, copy=False))


def has_skill(row: pd.Series) -> bool:
    """Its errors, if it has any, are below the past mean's, and the gain or its ranking is beyond luck."""
    return bool(
        not row["r2"] <= 0 and (row["clark_west_t"] > SKILFUL_T or row["rank_correlation_t"] > SKILFUL_T)
    )


@computed_once
def times_the_market(analysis: Analysis) -> bool:
    """Whether the run has a signal that is the same for all assets of a decision."""
    run = analysis.run
    if not run.settings.signal:
        return False
    decisions, values = analysis.cells[0], analysis.forecasts["forecast"].to_numpy()
    follows_a_peer = decisions[1:] == decisions[:-1]
    has_peers = follows_a_peer.any() or len(run.market.assets) == 1
    return bool(has_peers and not (follows_a_peer & (values[1:] != values[:-1])).any())


def returns_around(market: Market, decisions: np.ndarray, columns: np.ndarray, period: int) -> np.ndarray:
    """Each asset's return in one month or day, counted from its decision.

    Period 0 ends at the decision's auction, and 1 is the first that can be traded. For a decision at an open,
    0 is the night before it and 1 is the rest of its day.
    """

    def end_of(period: int) -> np.ndarray:
        if period < 0:
            return market.clock.close_after(decisions - 1, period + 1)
        return market.clock.close_after(decisions, period) if period else decisions

    start = end_of(period - 1)
    return market.returns_over(start + 1, end_of(period) - start, columns)


def around_the_decision(analysis: Analysis) -> pd.DataFrame:
    """A signal's `rank_correlation` with each `period`'s return, its `t`, and whether it is `too_good`.

    The periods are those of `returns_around`. Months in hindsight are left out.
    """
    estimates = [_correlation_around(analysis, period) for period in AROUND]
    table = pd.DataFrame(estimates, pd.Index(AROUND, name="period"), ["rank_correlation", "t"])
    return table.assign(too_good=[_is_too_good(analysis, period) for period in AROUND]).reset_index()


def too_good_period(analysis: Analysis) -> int | None:
    """The first period after the decision whose return a signal foretells better than an honest one could."""
    if not analysis.run.settings.reported_as_signal:
        return None
    return next((period for period in AROUND if _is_too_good(analysis, period)), None)


def _is_too_good(analysis: Analysis, period: int) -> bool:
    if period < 1:
        return False
    correlation, t = _correlation_around(analysis, period)
    limit = TOO_GOOD[analysis.run.settings.daily, times_the_market(analysis)]
    if not (abs(correlation) > limit and abs(t) > SURE_T):
        return False
    reaction = _correlation_around(analysis, 0).value
    is_drift = abs(correlation) < LARGEST_DRIFT and reaction / correlation > REACTION_TO_DRIFT
    return not is_drift


@computed_once
def _correlation_around(analysis: Analysis, period: int) -> Estimate:
    earned = by_blocks(partial(returns_around, analysis.run.market, period=period), *analysis.cells)
    rows = _with_outcomes(analysis.forecasts, earned)
    if analysis.trained_until is not None:
        rows = rows.iloc[rows_where((rows["month"] > analysis.trained_until).to_numpy())]
    return rank_correlation(rows, times_the_market(analysis), analysis.run.settings.daily)


def has_few_outcomes(rows: pd.DataFrame) -> bool:
    """Whether the decisions have too few rows with an outcome to rank each decision's alone."""
    known = rows["realized"].notna().to_numpy()
    decisions = rows["decision" if "decision" in rows else "month"].to_numpy()
    starts = run_starts(decisions)
    distinct = len(np.unique(decisions[starts][np.logical_or.reduceat(known, starts)]))
    return bool(np.count_nonzero(known) < ROWS_TO_RANK * distinct)


def _rank_sums(rows: pd.DataFrame) -> tuple[pd.Series, pd.Series]:
    """By month: the rank correlation's numerator and denominator."""
    peer_dates = rows["month" if "decision" not in rows or has_few_outcomes(rows) else "decision"].to_numpy()
    dates, forecasts, outcomes = (rows[name].to_numpy() for name in ("month", "forecast", "realized"))

    def sums_of(block: Rows) -> pd.DataFrame:
        known = rows_where(~np.isnan(outcomes[block]))
        peers = Peers(numbered(peer_dates[block])[0][known])
        forecast, realized = (peers.percentiles(each[block][known]) - 0.5 for each in (forecasts, outcomes))
        months = dates[block][known]
        starts = run_starts(months)
        pairs = ((forecast, realized), (forecast, forecast), (realized, realized))
        return pd.DataFrame(np.transpose([np.add.reduceat(x * y, starts) for x, y in pairs]), months[starts])

    sums = pd.concat(on_threads(sums_of, whole_groups(dates) or [slice(0)], len(rows))).rename_axis("month")
    return sums[0].rename(None), np.sqrt(sums[1] * sums[2])


def rank_correlation(rows: pd.DataFrame, timing: bool, daily: bool, overlap: int = 0) -> Estimate:
    """Across assets or, with `timing`, across decisions. On the daily clock, busy months count for more."""
    if not rows["realized"].count():
        return Estimate(np.nan, np.nan)
    if not timing:
        return _across_assets(*_rank_sums(rows), daily, overlap)
    rows = rows.dropna(subset="realized")
    ranks = rows.groupby(["month", "decision"])[["forecast", "realized"]].mean().rank()
    products = ((ranks - ranks.mean()) / ranks.std(ddof=0)).prod(axis=1, skipna=False)
    return Estimate(products.mean(), hac_intercept(products.groupby("month").sum(), overlap=overlap).t)


def _across_assets(products: pd.Series, scales: pd.Series, daily: bool, overlap: int) -> Estimate:
    by_month = (products / scales).dropna()
    if daily and len(by_month):
        weights = scales[by_month.index] / scales[by_month.index].mean()
        mean = (by_month * weights).mean()
        by_month = mean + (by_month - mean) * weights
    return hac_intercept(by_month, overlap=overlap)


def _loss(rows: pd.DataFrame) -> pd.Series:
    return (rows["realized"] - rows["forecast"]) ** 2
