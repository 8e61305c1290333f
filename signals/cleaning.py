"""Winsorise, impute and standardise, with limits learned from training rows alone."""

from dataclasses import dataclass

import numpy as np

MIN_COVERAGE = 0.05
WINSOR_QUANTILES = (0.01, 0.99)
CONSTANT = 1e-12  # a spread this small, relative to the values, is rounding


@dataclass(frozen=True)
class Cleaner:
    kept: np.ndarray  # the columns that are present often enough, and vary
    low: np.ndarray
    high: np.ndarray
    median: np.ndarray
    mean: np.ndarray
    scale: np.ndarray

    @classmethod
    def fit(
        cls,
        values: np.ndarray,
        winsorise: np.ndarray | bool = True,
        standardise: np.ndarray | bool = True,
        repeats: np.ndarray | None = None,
    ) -> "Cleaner":
        """Flags are for all columns or one each. `repeats` is how many samples each row stands for."""
        columns = values.shape[1]
        missing = np.isnan(values)
        covered = (
            np.average(~missing, axis=0, weights=repeats) >= MIN_COVERAGE if columns else np.zeros(0, bool)
        )
        winsorised = np.broadcast_to(winsorise, columns)
        low, high, median = np.full(columns, -np.inf), np.full(columns, np.inf), np.zeros(columns)
        for column in np.flatnonzero(covered & (winsorised | missing.any(axis=0))):
            sample = values[:, column] if repeats is None else values[:, column].repeat(repeats)
            *limits, median[column] = np.quantile(
                np.sort(sample[~np.isnan(sample)]), [*WINSOR_QUANTILES, 0.5]
            )
            if winsorised[column]:
                low[column], high[column] = limits
        filled = np.where(missing, median, values.clip(low, high))
        weights = np.full(len(values), 1 / len(values)) if repeats is None else repeats / repeats.sum()
        mean = weights @ filled
        scale = np.sqrt(weights @ (filled - mean) ** 2)
        kept = np.flatnonzero(covered & (scale > CONSTANT * np.abs(mean)))
        mean, scale = np.where(standardise, mean, 0), np.where(standardise, scale, 1)
        return cls(kept, low[kept], high[kept], median[kept], mean[kept], scale[kept])

    def transform(self, values: np.ndarray) -> np.ndarray:
        values = values[:, self.kept]
        return (
            np.where(np.isnan(values), self.median, values.clip(self.low, self.high)) - self.mean
        ) / self.scale
