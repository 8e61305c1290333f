"""The loops of `Positions`, which run at every auction of every portfolio and so are compiled.

`shares` is by portfolio, side (LONG or SHORT) and asset. `weights` and `sizes` are negative if short, and
have a row for each of their `columns` and a column a portfolio. Other arrays are by side and portfolio.
"""

import numpy as np

from fedspeak.engine.trading.book import LEAST_GROWTH, ROUNDING
from fedspeak.signals.compiling import compiled

LONG, SHORT = 0, 1
MOST_TRIMS = 100  # rounds of trimming at one auction, of which a few are nearly always enough


def load() -> None:
    """Have numba get ready, which takes a third of a second however small the first call is."""
    follow_prices(np.ones(1), np.zeros(1, np.int64), np.zeros(1))


@compiled(inline="always")
def _positive_part(weight: float) -> float:
    """`max(weight, 0)` with no branch, which the processor would often guess wrong."""
    return (weight + abs(weight)) / 2


@compiled()
def _side_totals(weights: np.ndarray, at: int) -> tuple[float, float]:
    long = short = 0.0
    for row in range(len(weights)):
        long += _positive_part(weights[row, at])
        short += _positive_part(-weights[row, at])
    return long, short


@compiled()
def _side_counts(weights: np.ndarray, at: int) -> tuple[int, int]:
    long = short = 0
    for row in range(len(weights)):
        long += weights[row, at] > 0
        short += weights[row, at] < 0
    return long, short


@compiled()
def _scale_sides(weights: np.ndarray, at: int, long: float, short: float) -> None:
    for row in range(len(weights)):
        weights[row, at] = _positive_part(weights[row, at]) * long - _positive_part(-weights[row, at]) * short


@compiled()
def put_in_slots(new: np.ndarray, picks: np.ndarray, by_asset: bool) -> np.ndarray:
    """Turn the weights of the `new` picks into slots, and return how many slots each side takes.

    Each side of all the `picks` totals 100%. With `by_asset` each asset is an event of its own, whose slot
    is larger or smaller than one only under value weights. Otherwise one event concerns them all.
    """
    slots = np.empty((2, new.shape[1]), np.int64)
    for at in range(new.shape[1]):
        longs, shorts = _side_counts(new, at)
        if by_asset:
            all_longs, all_shorts = _side_counts(picks, at)
            _scale_sides(new, at, float(all_longs), float(all_shorts))
            slots[LONG, at], slots[SHORT, at] = longs, shorts
        else:
            long, short = _side_totals(new, at)
            _scale_sides(new, at, 1 / long if longs else 1.0, 1 / short if shorts else 1.0)
            slots[LONG, at], slots[SHORT, at] = min(longs, 1), min(shorts, 1)
    return slots


@compiled()
def usual_slots(ranked: np.ndarray, percentile: float) -> np.ndarray:
    """For each portfolio's row of ascending counts, return the percentile of those that are not zero."""
    usual, last = np.empty(len(ranked)), ranked.shape[1] - 1
    for at, counts in enumerate(ranked):
        busy = 0
        for count in counts:
            busy += count > 0
        place = last - (1 - percentile) * max(busy - 1, 0)
        low, high = counts[int(place)], counts[min(int(place) + 1, last)]
        usual[at] = low + (place - int(place)) * (high - low)
    return usual


@compiled()
def keep_within(
    shares: np.ndarray, prices: np.ndarray, columns: np.ndarray, weights: np.ndarray, limit: float
) -> None:
    """Scale down the `weights` of a side that passes 100%, and keep each position within any `limit`."""
    for at in range(len(shares)):
        long, short = _side_totals(weights, at)
        _scale_sides(weights, at, 1 / max(long, 1), 1 / max(short, 1))
        for row in range(len(columns) if limit else 0):
            weight, column = weights[row, at], columns[row]
            room = _positive_part(limit - shares[at, int(weight < 0), column] * prices[column])
            weights[row, at] = np.copysign(min(abs(weight), room), weight)


@compiled()
def share_that_fits(
    shares: np.ndarray, prices: np.ndarray, columns: np.ndarray, opened: np.ndarray
) -> np.ndarray:
    """Return the share of each side's old positions that can stay beside those `opened`, within 100%.

    A long and a short position in the same asset cancel, and take no room. Trimming one of them uncovers
    some of the other, so the sides are measured again until both fit.
    """
    stays = np.ones((2, len(shares)))
    for at, own in enumerate(shares):
        new = _side_totals(opened, at)
        for _ in range(MOST_TRIMS):
            old_long = old_short = all_long = all_short = 0.0
            for row, column in enumerate(columns):
                long, short = own[LONG, column] * prices[column], own[SHORT, column] * prices[column]
                net = long * stays[LONG, at] - short * stays[SHORT, at] + opened[row, at]
                old_long, old_short = old_long + long, old_short + short
                all_long, all_short = all_long + _positive_part(net), all_short + _positive_part(-net)
            old, excess, fits = (old_long, old_short), (all_long - 1, all_short - 1), True
            for side in (LONG, SHORT):
                if old[side] > 0 and new[side] > 0 and excess[side] > ROUNDING and stays[side, at] > 0:
                    left = stays[side, at] - excess[side] / old[side]
                    stays[side, at], fits = left if left >= ROUNDING else 0, False
            if fits:
                break
    return stays


@compiled()
def buy(shares: np.ndarray, prices: np.ndarray, columns: np.ndarray, sizes: np.ndarray) -> None:
    """Turn `sizes` from weights into numbers of shares, and add them to those held."""
    for at in range(len(shares)):
        for row, column in enumerate(columns):
            sizes[row, at] /= prices[column]
            shares[at, int(sizes[row, at] < 0), column] += abs(sizes[row, at])


@compiled()
def sell(shares: np.ndarray, columns: np.ndarray, sizes: np.ndarray, scales: np.ndarray) -> None:
    """Take away the shares that were bought as `sizes`, and have been multiplied by `scales` since."""
    for at in range(len(shares)):
        for row, column in enumerate(columns):
            side = int(sizes[row, at] < 0)
            sold = abs(sizes[row, at]) * scales[side, at]
            left = shares[at, side, column] - sold
            shares[at, side, column] = left * (left > ROUNDING * sold)


@compiled()
def follow_prices(prices: np.ndarray, columns: np.ndarray, returns: np.ndarray) -> None:
    for row, column in enumerate(columns):
        prices[column] *= max(1 + returns[row], LEAST_GROWTH)


@compiled()
def rescale(shares: np.ndarray, columns: np.ndarray, factors: np.ndarray) -> None:
    for at in range(len(shares)):
        long, short = factors[LONG, at], factors[SHORT, at]
        for column in columns:
            shares[at, LONG, column] *= long
            shares[at, SHORT, column] *= short


@compiled()
def flag_the_held(shares: np.ndarray, columns: np.ndarray, is_listed: np.ndarray) -> np.ndarray:
    """Drop the shares in assets that have gone, and flag each asset that has any left."""
    is_held = np.zeros(shares.shape[2], np.bool_)
    for at in range(len(shares)):
        for column in columns:
            if not is_listed[column]:
                shares[at, LONG, column] = shares[at, SHORT, column] = 0
            is_held[column] |= shares[at, LONG, column] + shares[at, SHORT, column] > 0
    return is_held


@compiled()
def net_weights(shares: np.ndarray, prices: np.ndarray, columns: np.ndarray) -> np.ndarray:
    weights = np.empty((len(columns), len(shares)))
    for at in range(len(shares)):
        for row, column in enumerate(columns):
            weights[row, at] = (shares[at, LONG, column] - shares[at, SHORT, column]) * prices[column]
    return weights
