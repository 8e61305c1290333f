"""Columns of returns: their unit, vendors' codes for a missing one, and rows with a mistyped year."""

import re
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

from fedspeak.common.threads import rows_where, together
from fedspeak.data.months import month_of
from fedspeak.data.tables.sorting import sort_unique
from fedspeak.data.tables.table import RawTable

# Half of all monthly returns are within about 0.05 of zero as fractions, and beyond 3 in percent.
PERCENT_RETURNS = 0.5
# As written. 99 and -99 can be real returns in percent.
PERCENT_CODES = [-99.99, *(sign * code for sign in (1, -1) for code in (999, 999.99, 9999, 9999.99, 99999))]
FRACTION_CODES = [*PERCENT_CODES, -99, 99, 99.99]
STRAY_GAP_MONTHS, STRAY_MONTHS = 6, 12
_PUBLIC = "(filing|filed|report|publi|releas|announc|accept|avail)"
DOUBTS = {
    "delisting_return": r"delist.*ret|ret.*delist",
    "splits": r"split(?!adj|date)",
    "adj_factor": r"adj.*fac|fac.*adj|^cfacpr$|^ajex",
    "adj_close": r"adj.*(close|price)|(close|price).*adj",
    "filed": rf"{_PUBLIC}.*(date|day|time|edon$|edat$)|date.*{_PUBLIC}|^(filed|published|released)$",
}


def refuse_doubts(table: RawTable, *names: str) -> None:
    """An unread column that may be one of these would change a return or its date, so it must be settled."""
    for name in (name for name in names if not table.has(name)):
        for heading in (table.header[at] for at in table.unused() if re.search(DOUBTS[name], table.keys[at])):
            table.refuse(
                f"column {heading!r} may be its {name.replace('_', ' ')}, which would change results. "
                f"Rename it, or import with --map '{name}={heading}' or --ignore '{heading}'."
            )


def fractions(table: RawTable, name: str, *, required: bool = True) -> pd.Series:
    """A column of returns, in which 0.05 and 5% are the same."""
    if not required and not table.has(name):
        return table.numbers(name)
    positions = [table.take(name)]
    [values] = checked_fractions(table, positions, *table.number_grid(positions))
    return pd.Series(values, table.rows.index, copy=False)


def without_codes(table: RawTable, values: np.ndarray, stated: np.ndarray) -> np.ndarray:
    far = (values <= -0.9999 + 1e-9) | (values >= 9.99 - 1e-9)
    if not far.any():
        return values
    written = np.round(values[far] * np.where(stated[far], 100, 1), 6)
    coded = np.where(stated[far], np.isin(written, PERCENT_CODES), np.isin(written, FRACTION_CODES))
    if coded.any():
        codes = ", ".join(f"{code:g}" for code in np.unique(written[coded]))
        table.notes.append(f"{coded.sum():,} cells hold {codes}, a code for no value, and are read as empty.")
        values = values.copy()
        values[far] = np.where(coded, np.nan, values[far])
    return values


def checked_fractions(
    table: RawTable, positions: list[int], values: np.ndarray, stated: np.ndarray
) -> np.ndarray:
    """A `number_grid` without codes. It is refused if its columns cannot be returns."""
    if table.is_ours or not ((values > 1) | (values < -0.999)).any():
        return values
    values = without_codes(table, values, stated)

    def beyond(size: float) -> np.ndarray:
        return ((values > size) | (values < -size)) & ~stated

    large, moved = ([np.count_nonzero(row) for row in beyond(size)] for size in (PERCENT_RETURNS, 0))
    table.reject_any(
        beyond(1) & (2 * np.array(large) > moved)[:, None],
        positions,
        "looks like a return in percent, as most of its column does. Divide by 100, so that 0.05 is 5%, "
        "or add (%) to the heading.",
    )
    table.reject_any(
        values < -1,
        positions,
        "is a return below -100%. Write -0.05 for -5%, and leave a missing return empty.",
    )
    return values


def return_rows(
    table: RawTable, assets: Callable[[], pd.Series | str], **more: Callable[[], pd.Series]
) -> pd.DataFrame:
    """The columns of `returns`, with dates as written and as categories, and any `more` read alongside."""
    readers: dict[str, Callable[[], pd.Series | str]] = {
        "date": partial(table.date_labels, "date"),
        "asset": assets,
        "return": partial(fractions, table, "return"),
        "market_cap": partial(table.numbers, "market_cap"),
        "delisting_return": partial(fractions, table, "delisting_return", required=False),
    }
    if table.has("halted"):
        readers["halted"] = lambda: table.flags("halted").replace(0, np.nan)
    rows = pd.DataFrame(together(readers | more, len(table.rows)), copy=False)
    table.reject(rows["market_cap"] < 0, "market_cap", "is a negative market value. Correct or empty it.")
    refuse_doubts(table, "delisting_return")
    return without_filler(table, rows)


def without_filler(table: RawTable, rows: pd.DataFrame) -> pd.DataFrame:
    zero = rows["delisting_return"] == 0
    if not table.is_ours and 2 * zero.sum() > len(rows) and rows.loc[zero, "asset"].duplicated().any():
        table.notes.append("The delisting returns are filled with zeros, which are read as no delisting.")
        rows["delisting_return"] = rows["delisting_return"].mask(zero)
    return rows


def month_rows(table: RawTable, rows: pd.DataFrame, fix: str, *, drop_copies: bool = False) -> pd.DataFrame:
    """One row an asset and month, in order. Dates are left as categories, as are assets that come so."""
    filled = rows.filter(["return", "delisting_return", "halted"]).notna().any(axis=1).to_numpy()
    months = rows["date"].array
    if not months.categories.is_month_end.all():
        months = pd.Categorical(months.categories + pd.offsets.MonthEnd(0)).take(months.codes)
    rows = rows.assign(date=months, market_cap=rows["market_cap"].replace(0, np.nan))
    reject_strays(table, rows[["date", "asset"]].iloc[rows_where(filled)])
    return sort_unique(table, rows, ["date", "asset"], fix, drop_copies=drop_copies, wanted=filled)


def strays(rows: pd.DataFrame) -> pd.Series:
    """Rows of a few months that lie far from all the rest, of assets that are among the rest too."""
    months = np.unique(month_of(np.asarray(rows["date"].unique())))
    spells = np.split(months, np.flatnonzero(np.diff(months) > STRAY_GAP_MONTHS) + 1)
    longest = max(map(len, spells))
    far = [month for spell in spells if len(spell) <= min(STRAY_MONTHS, longest - 1) for month in spell]
    if not far:
        return pd.Series(False, rows.index[:0])
    outside = np.isin(month_of(rows["date"].to_numpy()), far)
    return rows["asset"].isin(rows.loc[~outside, "asset"].unique()) & outside


def reject_strays(table: RawTable, rows: pd.DataFrame) -> None:
    """One mistyped year would stretch the sample, and so shrink every annual figure."""
    if (stray := strays(rows)).any():
        column = next((at for at, name in table.used.items() if name == "date"), "date")
        table.reject(stray, column, f"is over {STRAY_GAP_MONTHS} months from the rest. Correct or delete it.")
