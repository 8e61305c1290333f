"""Forecasts sorted into fifths, and what each fifth went on to earn."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from fedspeak.common.repeats import numbered, run_starts
from fedspeak.common.threads import Rows, on_threads, whole_groups
from fedspeak.reports.statistics.analysis import Analysis
from fedspeak.reports.statistics.inference import Estimate, hac_intercept
from fedspeak.reports.statistics.ranks import Peers, less_the_mean
from fedspeak.reports.statistics.skill import ROWS_TO_RANK, errors, has_few_outcomes, overlap_of

QUANTILES = 5
TAIL_SHARES = [0.2, 0.4, 0.6, 0.8, 1.0]


class Fifths(NamedTuple):
    mean: pd.Series  # by fifth, of a hold's return beyond its peers' mean
    cumulative: pd.DataFrame  # the running sum of that, by month and fifth
    spread: Estimate  # the highest fifth less the lowest


def ranked_within(analysis: Analysis) -> str:
    """Return "decision", or "month" if the decisions have too few firm events each to rank them."""
    rows = analysis.forecasts
    decisions = len(run_starts(rows["decision"].to_numpy()))
    return "month" if analysis.run.market.by_asset and len(rows) < ROWS_TO_RANK * decisions else "decision"


def peers_of(analysis: Analysis) -> np.ndarray:
    """A number for the group that each forecast is ranked in, which is its decision or its month."""
    return numbered(analysis.forecasts[ranked_within(analysis)].to_numpy())[0]


def fifth_of(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Number each value's fifth in its group, from 1 for the least to 5, or 0 if all are equal."""
    fifths = np.empty(len(values), np.int8)

    def fill(rows: Rows) -> None:
        peers = Peers(groups[rows])
        places = peers.percentiles(values[rows])
        least, greatest = np.ones(peers.groups.max() + 1), np.zeros(peers.groups.max() + 1)
        np.minimum.at(least, peers.groups, places)
        np.maximum.at(greatest, peers.groups, places)
        is_least, is_greatest = places == least[peers.groups], places == greatest[peers.groups]
        between = (places * QUANTILES).astype(np.int8) + 1
        fifths[rows] = np.select([is_least & is_greatest, is_least, is_greatest], [0, 1, QUANTILES], between)

    on_threads(fill, whole_groups(groups), len(values))
    return fifths


def returns_by_fifth(analysis: Analysis, rows: pd.DataFrame) -> Fifths | None:
    """Sort one model's forecasts that have an outcome into fifths. Return None if they rank nothing."""
    within = "month" if analysis.run.market.by_asset and has_few_outcomes(rows) else "decision"
    columns = [rows[name].to_numpy() for name in ("month", within, "forecast", "realized")]

    def gains_in(block: Rows) -> pd.DataFrame:
        known = ~np.isnan(columns[-1][block])
        months, dates, forecast, realized = (column[block][known] for column in columns)
        peers = numbered(dates)[0]
        month_of_row, months = numbered(months)
        cells, width = month_of_row * (1 + QUANTILES) + fifth_of(forecast, peers), 1 + QUANTILES
        sums = np.bincount(cells, less_the_mean(realized, peers), len(months) * width)
        counts = np.bincount(cells, minlength=len(sums))
        return pd.DataFrame((sums / np.where(counts, counts, np.nan)).reshape(-1, width), months)

    means = pd.concat(on_threads(gains_in, whole_groups(columns[0]), len(rows)))
    gains = means.rename_axis(index="month", columns="fifth").drop(columns=0)
    gains = gains.dropna(how="all").dropna(how="all", axis=1)
    if gains.empty:
        return None
    return Fifths(
        gains.mean(),
        gains.fillna(0).cumsum(),
        hac_intercept(gains[QUANTILES] - gains[1], overlap=overlap_of(analysis.run.settings)),
    )


def r2_in_tails(rows: pd.DataFrame) -> pd.DataFrame:
    """R² by the share of rows kept, where those kept have the most extreme `forecast`, or `realized`."""
    rows, table = rows[["forecast", "realized", "past_mean"]], {}
    for column in ("forecast", "realized"):
        extremity = (2 * rows[column].rank(pct=True) - 1).abs()
        table[column] = [errors(rows[extremity >= 1 - share])["r2"] for share in TAIL_SHARES]
    return pd.DataFrame(table, TAIL_SHARES)
