"""From picks to weights. Arrays have a row an asset and a column a variant of the strategy."""

import numpy as np


def weigh(picks: np.ndarray, sizes: np.ndarray | None = None) -> np.ndarray:
    """Picks are True or 1 to buy and -1 to sell short. Each side totals 100%, equally or by `sizes`."""
    if picks.dtype != bool:
        return weigh(picks > 0, sizes) - weigh(picks < 0, sizes)
    weights = picks.astype(float) if sizes is None else picks * sizes[:, None]
    totals = weights.sum(axis=0)
    weights *= 1 / np.where(totals > 0, totals, 1)
    return weights


def cap(weights: np.ndarray, limit: float) -> np.ndarray:
    """Spread what is over `limit` across the rest of its side, in proportion. The remainder is cash."""
    if (weights < 0).any():
        return cap(weights.clip(min=0), limit) - cap((-weights).clip(min=0), limit)
    while (weights > limit).any():
        excess = (weights - limit).clip(min=0).sum(axis=0)
        below = np.where(weights < limit, weights, 0)
        room = below.sum(axis=0)
        weights = weights.clip(max=limit) + below * excess / np.where(room > 0, room, 1)
    return weights
