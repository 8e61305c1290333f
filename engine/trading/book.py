"""Weights by asset, and the orders that change them. A weight is a share of the fund, negative if short."""

from typing import NamedTuple

import numpy as np

DUST = 1e-12  # a weight or a trade smaller than this is rounding
ROUNDING = 1e-9  # as a share of a position, or of a side of the book
LEAST_GROWTH = 1e-6  # a price that fell to zero could not be divided by


class Book(NamedTuple):
    columns: np.ndarray  # assets, as ascending columns of the market
    weights: np.ndarray  # a row an asset, a column a portfolio

    @classmethod
    def empty(cls, portfolios: int) -> "Book":
        return cls(np.empty(0, dtype=np.int64), np.empty((0, portfolios)))

    def on(self, columns: np.ndarray) -> np.ndarray:
        """The weights of these assets, 0 for those not in the book."""
        return rows_on(self.weights, self.columns, columns)


class Order(NamedTuple):
    """What to hold after the next auction, chosen before its prices are known.

    `kept` is the part of each weight that is a position already held. It stands for a number of shares, so it
    moves with the price up to the auction. The rest is a share of the fund at the auction's own prices.
    """

    columns: np.ndarray
    weights: np.ndarray
    kept: np.ndarray | None = None
    placed: np.ndarray | None = None  # where only some of the portfolios have an order, a flag for each

    def on(self, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For these assets, the weights and the part of them that is kept."""
        weights = Book(self.columns, self.weights).on(columns)
        if self.kept is None:
            return weights, np.zeros_like(weights)
        return weights, Book(self.columns, self.kept).on(columns)

    def of_portfolio(self, portfolio: int) -> "Order | None":
        if self.placed is not None and not self.placed[portfolio]:
            return None
        kept = None if self.kept is None else self.kept[:, [portfolio]]
        return Order(self.columns, self.weights[:, [portfolio]], kept).without_zeros()

    def without_zeros(self) -> "Order":
        """Without the assets that no portfolio holds."""
        held = in_any_portfolio(self.weights if self.kept is None else (self.weights != 0) | (self.kept != 0))
        if len(held) == len(self.columns):
            return Order(self.columns, self.weights, self.kept)
        kept = None if self.kept is None else self.kept.take(held, axis=0)
        return Order(self.columns.take(held), self.weights.take(held, axis=0), kept)


def either(takes_first: np.ndarray, first: Order, second: Order) -> Order:
    """For each portfolio, its column of one order or of the other."""
    columns = all_assets(first.columns, second.columns)
    pairs = zip(first.on(columns), second.on(columns), strict=True)
    weights, kept = (np.where(takes_first, *both) for both in pairs)
    return Order(columns, weights, kept)


def rows_on(values: np.ndarray, columns: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """The rows of the `wanted` assets, with zeros for those that are not among the `columns` of `values`."""
    if same_assets(wanted, columns):
        return values
    if not len(columns) or not len(wanted):
        return np.zeros((len(wanted), values.shape[1]))
    place_of = np.zeros(columns[-1] + 2, np.int64)  # a table is several times quicker than a search
    place_of[columns] = np.arange(1, len(columns) + 1)
    under_zeros = np.concatenate((np.zeros((1, values.shape[1])), values))
    return under_zeros.take(place_of.take(wanted, mode="clip"), axis=0)


def in_any_portfolio(values: np.ndarray) -> np.ndarray:
    """The places of the rows that are not all zeros."""
    if values.shape[1] == 1:
        return (values.ravel() != 0).nonzero()[0]
    return np.logical_or.reduce(values, axis=1).nonzero()[0]


def same_assets(columns: np.ndarray, others: np.ndarray) -> bool:
    return columns is others or (len(columns) == len(others) and columns.tobytes() == others.tobytes())


def all_assets(*lists: np.ndarray) -> np.ndarray:
    """The ascending columns that are in any of the lists. It is several times quicker than `np.union1d`."""
    return (np.bincount(np.concatenate(lists)) > 0).nonzero()[0]
