"""What it costs to trade each asset, as a share of the value traded."""

import numpy as np

from fedspeak.common.errors import InputError
from fedspeak.data.market import Market
from fedspeak.engine.settings import Settings

BASIS_POINT = 1e-4
LARGE_ASSET_BPS = 10.0
# Roll's half-spread of US banks, net of the sector, in basis points below each market value.
USUAL_TIERS = {100e6: 75.0, 300e6: 50.0, 2e9: 25.0}


class Costs:
    def __init__(self, market: Market, settings: Settings) -> None:
        self._caps = market.panel.market_caps
        self._base = LARGE_ASSET_BPS if settings.cost_bps is None else settings.cost_bps
        # The ledger may list an asset twice among a day's trades.
        self._flat = np.full(2 * len(market.assets), self._base * BASIS_POINT)
        # The usual tiers apply only at closes with any market value; a user's own, at every close.
        self._tiered = np.full(len(self._caps), bool(settings.cost_tiers))
        if settings.cost_bps is None and not settings.cost_tiers:
            self._tiered = market.panel.has_market_caps
        tiers = sorted((settings.cost_tiers or USUAL_TIERS).items())
        self._ceilings = np.array([ceiling for ceiling, _ in tiers])
        self._tier_bps = np.array([*(bps for _, bps in tiers), self._base])
        self._by_asset = (
            market.assets.map(settings.asset_costs).to_numpy(float) if settings.asset_costs else None
        )
        if self._by_asset is not None and np.isnan(self._by_asset).all():
            raise InputError(
                f"No asset in --asset-costs is in the study. Use its names, like {market.assets[0]}."
            )

    @property
    def flat_bps(self) -> float | None:
        return None if self._tiered.any() or self._by_asset is not None else self._base

    def __str__(self) -> str:
        if self._by_asset is not None:
            return "costs by asset"
        if self._tiered.any():
            return f"costs of {self._tier_bps.min():g} to {self._tier_bps.max():g} bps by size"
        return f"costs of {self._base:g} bps"

    def rates(self, row: int, columns: np.ndarray) -> np.ndarray:
        """At this row's close. An asset of unknown size pays as the smallest do."""
        if not self._tiered[row] and self._by_asset is None:
            return self._flat[: len(columns)]
        bps = self._tier_bps[self._ceilings.searchsorted(np.fmax(self._caps[row, columns], 0), side="right")]
        if self._by_asset is not None:
            own = self._by_asset[columns]
            bps = np.where(np.isnan(own), bps if self._tiered[row] else self._base, own)
        return bps * BASIS_POINT
