"""Sort rows by keys that must not repeat. Dates and assets are categories until then, for speed."""

import numpy as np
import pandas as pd

from fedspeak.data.tables.table import RawTable


def sort_unique(
    table: RawTable, rows: pd.DataFrame, keys: list[str], fix: str, *, drop_copies: bool = False
) -> pd.DataFrame:
    """Sort the rows by `keys`, which must not repeat. `rows` is indexed by row number."""
    if rows.empty:
        table.refuse("no row has a value. Export the table again.")
    if rises_throughout(rows[keys]):
        return rows.reset_index(drop=True)
    rows = rows.sort_values(keys, kind="stable")
    if not pd.MultiIndex.from_frame(rows[keys]).is_unique:  # which is ten times quicker than `duplicated`
        rows = rows.drop_duplicates() if drop_copies else rows
        if len(pair := rows.loc[rows.duplicated(keys, keep=False), keys].head(2)):
            cells = pair.iloc[0].astype("str").str.removesuffix(" 00:00:00")
            which = ", ".join(f"{name} {cell!r}" for name, cell in cells.items())
            table.refuse(f"rows {pair.index[0]} and {pair.index[1]} are duplicates: both have {which}. {fix}")
    return rows.reset_index(drop=True)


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
