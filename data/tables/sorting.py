"""Sort rows by keys that must not repeat. Dates and assets are categories until then, for speed."""

import math
from typing import Any

import numpy as np
import pandas as pd

from fedspeak.common.threads import blocks, on_threads
from fedspeak.data.tables.table import RawTable


def sort_unique(
    table: RawTable,
    rows: pd.DataFrame,
    keys: list[str],
    fix: str,
    *,
    drop_copies: bool = False,
    wanted: np.ndarray | None = None,
) -> pd.DataFrame:
    """Sort the rows, or those that `wanted` flags, by `keys`, which must not repeat.

    `rows` is indexed by row number.
    """
    wanted = np.ones(len(rows), bool) if wanted is None else wanted
    if not wanted.any():
        table.refuse("no row has a value. Export the table again.")
    if wanted.all() and rises_throughout(rows[keys]):
        return rows.reset_index(drop=True)
    order = _order_of_labels(rows[keys], wanted)
    if order is not None:
        return _rows_at(rows, order)
    rows = rows[wanted].sort_values(keys, kind="stable")
    if not rises_throughout(rows[keys]):
        rows = rows.drop_duplicates() if drop_copies else rows
        if len(pair := rows.loc[rows.duplicated(keys, keep=False), keys].head(2)):
            cells = pair.iloc[0].astype("str").str.removesuffix(" 00:00:00")
            which = ", ".join(f"{name} {cell!r}" for name, cell in cells.items())
            table.refuse(f"rows {pair.index[0]} and {pair.index[1]} are duplicates: both have {which}. {fix}")
    return rows.reset_index(drop=True)


def _order_of_labels(keys: pd.DataFrame, wanted: np.ndarray) -> np.ndarray | None:
    """Return the places of the `wanted` rows in order, or None unless the keys are categories and unique.

    Each row's keys and place are packed into one number, since numpy sorts numbers far faster than rows.
    """
    cells, row_bits = [column.array for _, column in keys.items()], len(keys).bit_length()
    labels = [each for each in cells if isinstance(each, pd.Categorical) and not each.isna().any()]
    if len(labels) < len(cells) or math.prod(len(each.categories) for each in labels) << row_bits >= 2**63:
        return None
    packed = np.arange(len(keys))
    for block in blocks(len(keys)):
        ranks = np.zeros_like(packed[block])
        for each in labels:
            ranks = ranks * len(each.categories) + each.codes[block]
        packed[block] |= ranks << row_bits
    packed = packed if wanted.all() else packed[wanted]
    packed.sort()
    if any(
        ((packed[1:][block] ^ packed[:-1][block]) >> row_bits == 0).any() for block in blocks(len(packed))
    ):
        return None
    packed &= 2**row_bits - 1
    return packed


def _rows_at(rows: pd.DataFrame, places: np.ndarray) -> pd.DataFrame:
    def cells_of(name: str) -> Any:
        cells = rows[name].array
        return cells[: len(places)] if cells.isna().all() else cells.take(places)

    return pd.DataFrame(dict(zip(rows, on_threads(cells_of, rows, len(rows)), strict=True)), copy=False)


def rises_throughout(keys: pd.DataFrame) -> bool:
    """Whether each row sorts after the one before it. Large files mostly do, and then need no sorting.

    Rows that only a blank could tell apart count as out of order.
    """
    is_tied = np.ones(max(len(keys) - 1, 0), bool)
    for _, column in keys.items():
        cells = column.array
        if isinstance(cells, pd.Categorical):
            cells = pd.arrays.IntegerArray(cells.codes, cells.isna())
        earlier, later = cells[:-1], cells[1:]
        is_tied &= ~pd.Series(earlier < later).to_numpy(bool, na_value=False)
        if not is_tied.any():
            return True
        if (is_tied & ~pd.Series(earlier == later).to_numpy(bool, na_value=False)).any():
            return False
    return False


def expanded_table(rows: pd.DataFrame) -> pd.DataFrame:
    """Turn categories into their values. `astype` would take 25 times as long on a column of assets."""
    rows = rows.copy(deep=False)
    for name, labels in rows.select_dtypes("category").items():
        rows[name] = labels.cat.categories.array.take(labels.array.codes, allow_fill=True)
    return rows
