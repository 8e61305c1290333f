"""A regression on all forecasts at once, with errors that are clustered by month and by asset."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fedspeak.common.threads import Rows, blocks, on_threads, rows_where
from fedspeak.reports.statistics.inference import MIN_MONTHS, NOTHING, Estimate, clustered_errors

LEAST_OWN_VARIANCE = 0.01  # the share of a regressor that those before it must leave unexplained


class Cells(NamedTuple):
    """Rows of the same month and asset share both clusters, so they are summed into one cell."""

    of_row: np.ndarray
    month: np.ndarray  # of each cell, counted from 0 in calendar months
    asset: np.ndarray | None  # of each cell; None if the rows are means over assets


class Part(NamedTuple):
    """Some of a regression's rows."""

    outcome: np.ndarray
    regressors: np.ndarray  # a row a regressor
    cell_of_row: np.ndarray


def cross_products(regressors: np.ndarray) -> np.ndarray:
    """`regressors` has a row a regressor. It may be of single precision, and the sums are of double."""
    parts = (regressors[:, rows].astype(float) for rows in blocks(regressors.shape[1]))
    return sum((part @ part.T for part in parts), np.zeros((len(regressors), len(regressors))))


def independent(products: np.ndarray) -> list[int]:
    """The regressors that vary, and that do not just repeat those before them."""
    kept: list[int] = []
    for at, total in enumerate(products.diagonal()):
        shared = products[kept, at]
        explained = shared @ np.linalg.solve(products[np.ix_(kept, kept)], shared)
        if total > NOTHING and total - explained > LEAST_OWN_VARIANCE * total:
            kept.append(at)
    return kept


def pooled_slopes(
    part_of: Callable[[Rows], Part], blocks: list[Rows], cells: Cells, overlap: int
) -> list[Estimate]:
    """Return the slope of the outcome on each regressor, with no intercept.

    The rows are taken a block at a time, and `part_of` gives each block's. `overlap` is the number of later
    months that share returns with a month. With too few months to estimate an error from, t is NaN.
    """

    def moments_of(block: Rows) -> np.ndarray:
        outcome, regressors, _ = part_of(block)
        return np.column_stack([regressors @ regressors.T, regressors @ outcome])

    moments = np.sum(on_threads(moments_of, blocks, len(cells.of_row)), axis=0)
    terms = len(moments)
    if not moments[0, 0] > NOTHING:
        return [Estimate(np.nan, np.nan)] * terms
    inverse = np.linalg.inv(moments[:, :-1])
    slopes = inverse @ moments[:, -1]

    def scores_of(block: Rows) -> tuple[int, np.ndarray]:
        """Return the block's first cell and, from that one on, each cell's number of rows and its scores."""
        outcome, regressors, cell_of_row = part_of(block)
        first = int(cell_of_row.min()) if len(cell_of_row) else 0
        places, residuals = cell_of_row.astype(np.int64) - first, outcome - slopes @ regressors
        sums = [np.bincount(places, regressor * residuals) for regressor in regressors]
        return first, np.array([np.bincount(places), *sums])

    by_cell = np.zeros((1 + terms, len(cells.month)))
    for first, sums in on_threads(scores_of, blocks, len(cells.of_row)):
        by_cell[:, first : first + sums.shape[1]] += sums
    count, used = by_cell[0].sum(), by_cell[0] > 0
    months, assets = cells.month[used], None if cells.asset is None else cells.asset[used]
    if np.count_nonzero(np.bincount(months)) < max(MIN_MONTHS, 4 * overlap) or count <= 2 * terms:
        return [Estimate(slope, np.nan) for slope in slopes]
    influence = (inverse @ by_cell[1:]).T[rows_where(used)]
    del by_cell  # which is large for a whole market
    errors = clustered_errors(influence, months - months.min(), assets, overlap)
    errors *= np.sqrt((count - 1) / (count - terms))
    return list(map(Estimate, slopes, slopes / np.where(errors > NOTHING, errors, np.nan)))
