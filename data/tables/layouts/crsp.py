"""CRSP's stock files, legacy and CIZ, monthly and daily."""

import re
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

from fedspeak.common.errors import InputError
from fedspeak.common.threads import on_threads
from fedspeak.data.months import month_ends, month_of
from fedspeak.data.tables.cells import shift_point
from fedspeak.data.tables.layouts.closes import trading_columns
from fedspeak.data.tables.layouts.wrds import MISSING_WORDS, NO_NAMES, dollars, permnos
from fedspeak.data.tables.returns import return_rows
from fedspeak.data.tables.series import Series, from_return_rows
from fedspeak.data.tables.sorting import expanded_table
from fedspeak.data.tables.table import RawTable

MISSING_NUMBERS = [-44, -55, -66, -77, -88, -99]
BANKS = "6000-6036,6710-6712"  # banks and savings institutions, and their holding companies
COMMON_STOCK = {
    "shrcd": ["10", "11"],
    "sharetype": ["NS"],
    "securitytype": ["EQTY"],
    "securitysubtype": ["COM"],
    "issuertype": ["ACOR", "CORP"],
    "usincflg": ["Y"],
}
# Shumway's (1997) estimate for a stock that is dropped for poor performance, with no return on record.
DROPPED_RETURN = -0.3
MORE_THAN_BANKS = 3000  # assets in one file
SAME_SHARES = 0.1  # a larger change in the count of shares may be a split


def read_crsp(table: RawTable, industries: str | None, *, keep_all: bool) -> tuple[Series, pd.DataFrame]:
    """The returns, and the CUSIPs and tickers that each asset had from when to when."""
    if not table.has("return"):
        table.refuse("CRSP's prices are not adjusted for splits or dividends. Export RET or MthRet too.")
    table.missing_words = MISSING_WORDS
    coded = filter(table.has, ["return", "delisting_return"])
    table.missing_numbers = dict.fromkeys(map(table.position, coded), MISSING_NUMBERS)
    kinds = list(filter(table.has, ["cusip", "ticker"]))
    more: dict[str, Callable[[], pd.Series]] = {
        "price": lambda: table.numbers("close").abs(),
        "shares": lambda: table.numbers("shares").where(lambda shares: shares > 0),
        **{kind: partial(table.labels, kind, required=False) for kind in kinds},
    }
    if table.has("crsp_cap") and not table.has("market_cap"):
        more["market_cap"] = partial(dollars, table, "crsp_cap", 3)
    assets = table.asset_labels if "asset" in table.mapping else partial(permnos, table, required=True)
    rows = return_rows(table, assets, **more).assign(**trading_columns(table))
    if not table.has("crsp_cap") and not table.has("market_cap"):
        rows["market_cap"] = shift_point((rows["price"] * rows["shares"]).to_numpy(), 3)
    names = pd.concat([NO_NAMES, *on_threads(partial(_names, rows), kinds, len(rows))])
    heading = table.keys[table.position("return")]
    is_ciz = heading in ("mthret", "dlyret")
    caveats, late = _ciz_delistings(table, rows) if is_ciz else (_legacy_delistings(table, rows), [])
    _mark_halts(table, rows)
    rows = rows if keep_all else _universe(table, rows, industries)
    if heading == "mthret" and len(late := rows.index.intersection(late)):
        rows = _a_month_later(rows, late)
    series = from_return_rows(table, rows.drop(columns=["price", "shares", *kinds]))
    series.layout, series.caveats = f"CRSP {series.layout}", caveats
    return series, names


def _names(rows: pd.DataFrame, kind: str) -> pd.DataFrame:
    # A name lasts for many rows. Where they lie together and in order, only the first and the last matter.
    asset, name, day = (pd.Categorical(rows[column]).codes for column in ("asset", kind, "date"))
    goes_on = (asset[1:] == asset[:-1]) & (name[1:] == name[:-1]) & (day[1:] > day[:-1])
    is_inside = np.r_[False, goes_on] & np.r_[goes_on, False]
    rows = rows.loc[~is_inside, ["date", "asset", kind]]
    dates = rows["date"].cat.as_ordered().groupby([rows["asset"], rows[kind].rename("code")])
    return expanded_table(dates.agg(first="min", last="max").reset_index()).assign(kind=kind)


def _legacy_delistings(table: RawTable, rows: pd.DataFrame) -> list[str]:
    caveats = []
    if table.has("dlstcd"):
        code = table.numbers("dlstcd")
        caveats = _fill_delistings(rows, code >= 200, (code == 500) | code.between(520, 584))
    if not table.has("delisting_return"):
        caveats.append("The CRSP export has no DLRET column, so losses at delisting are missing.")
    elif not table.has("dlstcd"):
        written = table.rows[table.position("delisting_return")].dropna().astype("str").str.upper()
        if unknown := written.isin(["S", "T", "P", "-55", "-55.0", "-66", "-66.0", "-99", "-99.0"]).sum():
            caveats.append(
                f"{unknown:,} delisting returns of the CRSP export are missing, and earn nothing. Export "
                f"DLSTCD too, so that those for poor performance earn {DROPPED_RETURN:.0%}."
            )
    return caveats


def _ciz_delistings(table: RawTable, rows: pd.DataFrame) -> tuple[list[str], pd.Index]:
    """The return holds the delisting if the flag is A, P or V, or on a day Y; and not if it is G or M.

    Returns the caveats, and the last rows of the assets that were delisted only after those rows.
    """
    if not table.has("delisting_flag"):
        rows["delisting_return"] = np.nan  # which the return most often holds
        lack = "The CRSP export has no MthDelFlg or DlyDelFlg column, so some delisting losses are missing."
        return [lack], rows.index[:0]
    flags = table.labels("delisting_flag", required=False)
    has_actions = table.has("delactiontype")
    actions = table.labels("delactiontype", required=False) if has_actions else pd.Series(np.nan, rows.index)
    flagged, dates = flags.notna() & ~flags.isin(["N"]), rows["date"].cat.codes
    # An export joined to the file of delistings repeats DelRet on all of an asset's rows.
    stops = (dates == dates.groupby(rows["asset"]).transform("max")) & (dates < dates.max())
    late = stops & ~flagged.groupby(rows["asset"]).transform("any")
    unexplained = late & rows["delisting_return"].isna() & actions.isna()
    late &= ~unexplained
    included = flags.isin(["A", "P", "V", "Y"]) & rows["return"].notna()
    rows["delisting_return"] = rows["delisting_return"].where(flagged | late).mask(included, 0)
    # Nearly all of the returns that CRSP lacks are of stocks dropped for poor performance.
    caveats = _fill_delistings(rows, flagged | late, actions.isna() | actions.isin(["GDR"]))
    if unexplained.any():
        caveats.append(
            f"{unexplained.sum():,} stocks leave the CRSP export with no delisting on record, and earn "
            "--missing-return. Export DelRet and DelActionType too."
        )
    return caveats, rows.index[late]


def _a_month_later(rows: pd.DataFrame, late: pd.Index) -> pd.DataFrame:
    """Move the delisting returns of these rows to rows of their own, in the table's next month."""
    ends, dates = rows.loc[late, ["date", "asset", "delisting_return"]], rows["date"].cat.categories
    following = dates.searchsorted(month_ends(month_of(ends["date"].to_numpy()) + 1), side="right") - 1
    ends["date"] = pd.Categorical.from_codes(following, dates)
    moved = ends[ends["date"] != rows.loc[late, "date"]]
    rows.loc[moved.index, "delisting_return"] = np.nan
    return pd.concat([rows, moved])


def _fill_delistings(rows: pd.DataFrame, delisted: pd.Series, dropped: pd.Series) -> list[str]:
    unknown = delisted & rows["delisting_return"].isna()
    if unknown.any():
        # A code that came by a join is on every row of its asset, and means the last.
        dates = rows["date"].cat.codes.where(delisted)
        unknown &= dates == dates.groupby(rows["asset"]).transform("max")
        rows.loc[unknown, "delisting_return"] = np.where(dropped[unknown], DROPPED_RETURN, 0)
    caveats, lack = [], "delistings with no return in the CRSP export"
    if count := (unknown & dropped).sum():
        caveats.append(f"{count:,} {lack}, for poor performance or no stated cause, are given -30%.")
    if count := (unknown & ~dropped).sum():
        caveats.append(f"{count:,} {lack}, such as mergers, earn nothing.")
    return caveats


def _mark_halts(table: RawTable, rows: pd.DataFrame) -> None:
    """A listed asset with no price is halted. Within ten periods, CRSP's next return spans the halt."""
    lapsed = rows["return"].isna() & rows["delisting_return"].isna() & ~(rows["price"] > 0)
    if not lapsed.any():
        return
    own = rows.loc[rows["asset"].isin(rows.loc[lapsed, "asset"].unique())].assign(lapsed=lapsed)
    own = own.sort_values(["asset", "date"])
    traded = (own["price"] > 0) | own["return"].notna()
    listed = pd.Series(np.select([own["delisting_return"].notna(), traded], [0, 1], np.nan), own.index)
    halted = own["lapsed"] & (listed.groupby(own["asset"]).ffill() == 1)
    if not halted.any():
        return
    rows["halted"] = pd.Series(1.0, halted.index[halted])
    reopens = halted.groupby(own["asset"]).shift(fill_value=False) & own["return"].isna() & traded
    before = own[["price", "shares"]].where(own["price"] > 0).groupby(own["asset"]).ffill().shift()
    priced = reopens & ((own["shares"] / before["shares"] - 1).abs() < SAME_SHARES)
    rows.loc[priced.index[priced], "return"] = (own["price"] / before["price"] - 1)[priced]
    table.notes.append(f"{halted.sum():,} rows have no price, and are kept as halts.")
    if reopens.any():
        table.notes.append(
            f"{reopens.sum():,} halts end with no return. Of these, {priced.sum():,} get the change in "
            "price, since SHROUT shows no split."
        )


def industry_ranges(industries: str) -> list[tuple[int, int]]:
    """SIC codes, from `banks`, `all`, or codes and ranges such as `60,6211,6710-6712`."""
    written = industries.lower().replace("banks", BANKS).replace("all", "0-9")
    parts = [
        re.fullmatch(r"(\d{1,4})(?:[-–](\d{1,4}))?", part, re.A) for part in written.replace(",", " ").split()
    ]
    if not parts or not all(parts):
        raise InputError(
            f"--industries {industries!r}: give banks, all, or SIC codes such as 6020-6036,6712."
        )
    return [(int(p[1].ljust(4, "0")), int((p[2] or p[1]).ljust(4, "9"))) for p in parts if p]


def _universe(table: RawTable, rows: pd.DataFrame, industries: str | None) -> pd.DataFrame:
    """Common stocks of the industries, by their codes at the time. One that leaves is sold a row later."""
    tests = {}
    for name, codes in COMMON_STOCK.items():
        if table.has(name):
            labels = table.labels(name, required=False)
            tests[name] = labels.isin(codes).astype(float).where(labels.notna())
    wanted = ["US common stocks"] if tests else []
    ranges = industry_ranges(industries or "banks")
    if not table.has("industry_code"):
        if industries and ranges != [(0, 9999)]:
            table.refuse("--industries needs the industry codes. Export SICCD too.")
        if not industries and len(rows["asset"].cat.categories) > MORE_THAN_BANKS:
            table.notes.append("There is no SICCD column, so all industries are kept.")
    elif ranges != [(0, 9999)]:
        code = table.numbers("industry_code")
        inside = np.any([code.between(*span) for span in ranges], axis=0)
        tests["industry"] = pd.Series(inside, rows.index, float).where(code > 0)
        wanted.append(f"in SIC {industries or f'{BANKS} (banks; --industries chooses others)'}")
    if not tests:
        return rows
    assets = rows[["asset", "date"]].sort_values(["asset", "date"])["asset"]
    belongs = (pd.DataFrame(tests).loc[assets.index].groupby(assets).ffill() == 1).all(axis=1)
    # The month after an asset was last picked must still be earned, whatever its codes have become.
    leaves = ~belongs & belongs.groupby(assets).shift(fill_value=False)
    if not belongs.any():
        table.refuse(
            f"none of its assets are {' '.join(wanted)}. Give --industries, or --ignore a column of codes."
        )
    sold = leaves[rows.index] & rows["delisting_return"].isna()
    rows.loc[sold, "delisting_return"] = 0
    kept = rows[(belongs | leaves)[rows.index]]
    if len(kept) < len(rows):
        counts = kept["asset"].nunique(), rows["asset"].nunique()
        table.notes.append(f"Kept {counts[0]:,} of {counts[1]:,} assets: those that are {' '.join(wanted)}.")
    return kept.assign(date=kept["date"].cat.remove_unused_categories())
