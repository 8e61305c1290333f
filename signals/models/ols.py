"""Least squares with an intercept: the minimum-norm solution, as in `LinearRegression`."""

import numpy as np

from fedspeak.signals.design import Design
from fedspeak.signals.models.base import DesignModel
from fedspeak.signals.protocols import Moments

RANK_TOLERANCE = 1e-6  # of the largest singular value
WORST_CONDITION = 1e5  # of the cross-products, for them to give the slopes to ten digits


class OLS(DesignModel):
    def fit_design(self, design: Design, y: np.ndarray) -> None:
        rows = np.column_stack([y, design.rows])
        counts, means = design.event_means(rows)
        weights = counts / len(y)
        centre = np.r_[weights @ means, weights @ design.events]
        if len(counts) == len(y) > len(centre) and self.fit_moments(_moments(means, design.events, centre)):
            return
        # The joined matrix has the same cross-products as a much smaller one: the triangular factor of
        # the rows' differences from their event's mean, above one weighted row an event.
        within = np.linalg.qr(rows - means[design.event_of_row], mode="r")
        between = (np.hstack([means, design.events]) - centre) * np.sqrt(counts)[:, None]
        compact = np.vstack([np.pad(within, [(0, 0), (0, design.events.shape[1])]), between])
        self._keep(np.linalg.lstsq(compact[:, 1:], compact[:, 0], rcond=RANK_TOLERANCE)[0], centre)

    def fit_moments(self, moments: Moments) -> bool:
        """False, with nothing fitted, if the features are too near to collinear."""
        centre, covariance = moments
        sizes, axes = np.linalg.eigh(covariance[1:, 1:])
        if not len(sizes) or sizes[0] * WORST_CONDITION <= sizes[-1] + centre[1:] @ centre[1:]:
            return False
        self._keep(axes @ (covariance[0, 1:] @ axes / sizes), centre)
        return True

    def predict_design(self, design: Design) -> np.ndarray:
        return self.intercept_ + design.times(self.slopes_)

    def _keep(self, slopes: np.ndarray, centre: np.ndarray) -> None:
        self.slopes_, self.intercept_ = slopes, centre[0] - centre[1:] @ slopes


def _moments(rows: np.ndarray, events: np.ndarray, centre: np.ndarray) -> Moments:
    rows = rows - centre[: rows.shape[1]]
    shift, crossed = np.r_[np.zeros(rows.shape[1]), centre[rows.shape[1] :]], rows.T @ events
    about_zero = np.block([[rows.T @ rows, crossed], [crossed.T, events.T @ events]]) / len(rows)
    return Moments(centre, about_zero - np.outer(shift, shift))
