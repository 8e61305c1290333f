"""How large a fund could be before its trades reach a tenth of a day's volume."""

import numpy as np
import pandas as pd

from fedspeak.data.months import month_of
from fedspeak.engine.trading.positions import trades
from fedspeak.reports.statistics.analysis import Analysis

SHARE_OF_VOLUME = 0.1
# The share of the value traded whose trades reach the limit at each size of fund.
LEVELS = {"first_trade": 0.0, "tenth_of_trading": 0.1, "half_of_trading": 0.5}


def capacity(analysis: Analysis) -> pd.DataFrame:
    """By strategy, the size of fund at each of LEVELS, and the share of trading with `no_volume` to judge by.

    A day's volume is the asset's median in the month before the trade, so an event's own rush does not count.
    """
    market, table = analysis.run.market, []
    if market.daily is not None and market.daily.dollar_volume is not None:
        daily = market.daily
        months = daily.clock.months(np.arange(daily.first, daily.last + 1))
        usual = pd.DataFrame(daily.dollar_volume).groupby(months).median()
        for strategy in analysis.run.settings.strategies:
            rows = trades(market, analysis.run.portfolios[analysis.model, strategy])
            if rows.empty:
                continue
            before = usual.index.get_indexer(month_of(rows["date"]) - 1)
            volume = usual.to_numpy()[before, market.columns_of(rows["asset"])]
            table.append(
                [strategy, *_sizes(rows["traded"].abs().to_numpy(), np.where(before < 0, np.nan, volume))]
            )
    return pd.DataFrame(table, columns=["strategy", *LEVELS, "no_volume"])


def _sizes(traded: np.ndarray, volume: np.ndarray) -> list[float]:
    known = ~np.isnan(volume)
    if not known.any():
        return [*[np.nan] * len(LEVELS), 1.0]
    limits = SHARE_OF_VOLUME * volume[known] / traded[known]
    sizes = np.quantile(limits, list(LEVELS.values()), weights=traded[known], method="inverted_cdf")
    return [*sizes, traded[~known].sum() / traded.sum()]
