"""The built-in strategies."""

import numpy as np

from fedspeak.common.errors import InputError
from fedspeak.common.plugin_marks import strategy, vectorised
from fedspeak.strategies.view import StrategyView

ROUNDING = 1e-12


@strategy
@vectorised
def threshold(view: StrategyView, level: float = 0.0) -> np.ndarray:
    """Hold the assets whose forecast is above `level`."""
    return np.greater.outer(view.forecast_array, level)


@strategy
@vectorised
def top(view: StrategyView, n: int = 20) -> np.ndarray:
    """Hold the `n` highest forecasts, and any that tie with them."""
    return _at_the_ends(view.forecast_array, n)[1]


@strategy
@vectorised
def top_quantile(view: StrategyView, share: float = 0.2) -> np.ndarray:
    """Hold the highest `share` of the forecasts."""
    return top(view, _count(view, share))


@strategy
@vectorised
def long_short(view: StrategyView, share: float = 0.2) -> np.ndarray:
    """Buy the highest `share` of the forecasts and sell the lowest short, 100% a side.

    Forecasts that tie across both shares are left out, unless one side would then be empty: that side takes
    them. If all forecasts tie, it holds nothing.
    """
    forecasts, count = view.forecast_array, _count(view, share)
    lowest, highest = _at_the_ends(forecasts, count)
    long, short, tied = highest & ~lowest, lowest & ~highest, highest & lowest
    has_long, has_short = long.any(axis=0), short.any(axis=0)
    long |= tied & (has_short & ~has_long)
    short |= tied & (has_long & ~has_short)
    return long.astype(int) - short


@strategy
@vectorised
def entry_exit(view: StrategyView, entry: float = 0.02, exit: float = 0.0) -> np.ndarray:
    """Buy above `entry`, and pick again at each decision while the forecast stays above `exit`."""
    return threshold(view, entry) | (threshold(view, exit) & (view.last_weights.to_numpy() > 0))


def _at_the_ends(values: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Flag the `count` lowest values and the `count` highest, each with any that tie with one of them.

    Equal features can give forecasts that differ in their last bits, by their row in a matrix product.
    """
    sizes = np.abs(values)
    typical = np.sort(sizes)[len(sizes) // 2 :][:1]
    slack = ROUNDING * np.maximum(sizes, typical)
    ranked = np.concatenate([[-np.inf], np.sort(values), [np.inf]])
    places = np.maximum(np.minimum(count, len(values)), 0).astype(int)
    lowest = np.less_equal.outer(values - slack, ranked[places])
    return lowest, np.greater_equal.outer(values + slack, ranked[-1 - places])


def _count(view: StrategyView, share: float) -> int:
    if np.count_nonzero((share < 0) | (share > 1)):
        raise InputError("A strategy's share must be from 0 to 1. Write 0.2 or 20% for a fifth.")
    return np.ceil(np.round(share * len(view.forecast_array), 9))
