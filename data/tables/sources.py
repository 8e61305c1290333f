"""The user's own sources: any dated table of text, numbers or both."""

from functools import reduce
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fedspeak.common.errors import InputError
from fedspeak.common.progress import track
from fedspeak.common.repeats import numbered
from fedspeak.common.wording import some
from fedspeak.data.clock import EASTERN
from fedspeak.data.months import END_OF_DAY
from fedspeak.data.ratings import holds_ratings, rating_numbers
from fedspeak.data.tables.columns import SPELLINGS
from fedspeak.data.tables.formats import SUFFIXES
from fedspeak.data.tables.fred import is_fred, released_rows
from fedspeak.data.tables.layouts import by_asset
from fedspeak.data.tables.layouts.by_asset import Assets
from fedspeak.data.tables.reader import Source, read_table
from fedspeak.data.tables.sorting import rises_throughout
from fedspeak.data.tables.table import RawTable
from fedspeak.data.tables.times import local_times, moments_in, read_times

WHEN = ["date", "time", "time_zone"]
CODES = [-99, -99.99, -999, -9999]  # for no value, where the other values are far smaller
NO_TEXT = ["[removed]", "[deleted]"]  # Reddit's
PROSE_WORDS = 5


def read_source(
    name: str,
    source: Source,
    dayfirst: bool | None = None,
    zone: str = EASTERN,
    notes: list[str] | None = None,
    assets: Assets | None = None,
) -> pd.DataFrame:
    """Read a table, or a folder of tables, as the source `name` of a study that has `assets`.

    The columns are `date` and `known`, on the clocks of `zone`; `asset` and `text` if given; then the others.
    A row with no time is known at the end of its day. What was left out or changed is added to `notes`.
    """
    files = tables_in(Path(source)) if isinstance(source, str | Path) and Path(source).is_dir() else [source]
    if not files:
        raise InputError(f"{source}: the folder holds no table. Add one, or remove the folder.")
    tables = [read_table(file, name, dayfirst=dayfirst, every_column=True) for file in files]
    rows = pd.concat(rows_of_files(name, tables, assets or Assets(), zone), ignore_index=True)
    if notes is not None:
        about = Path(tables[0].source).name if len(tables) == 1 else name
        notes += dict.fromkeys(f"{about}: {note}" for table in tables for note in table.notes)
    known = local_times(rows, zone).fillna(rows["date"] + END_OF_DAY)
    rows = rows.drop(columns=WHEN)
    rows.insert(0, "date", known.dt.normalize())
    rows.insert(1, "known", known)
    # Rows that share a time and an asset are sorted by what they hold, so that the file's order never shows.
    if rises_throughout(rows.iloc[:, 1:]):
        return rows
    keys = [(column, "ascending") for column in rows.columns[1:]]
    order = pc.sort_indices(pa.Table.from_pandas(rows), keys).to_numpy()
    is_sorted = (order[1:] > order[:-1]).all()
    return (rows if is_sorted else rows.take(order)).reset_index(drop=True)


def tables_in(folder: Path) -> list[Path]:
    return sorted(path for path in folder.glob("[!.~]*") if path.name.lower().endswith(SUFFIXES))


def rows_of_files(name: str, tables: list[RawTable], assets: Assets, zone: str) -> list[pd.DataFrame]:
    """Return the `source_rows` of each of the files that make up the source `name`."""
    in_names = by_asset.assets_of_files(tables, name, assets)
    files = track(zip(tables, in_names, strict=True), f"Reading {name}", len(tables))
    parts = [source_rows(table, assets, zone, asset) for table, asset in files]
    lacking = [table for table, rows in zip(tables, parts, strict=True) if "asset" not in rows]
    if 0 < len(lacking) < len(tables):
        lacking[0].refuse(f"it names no asset, and other files of {name} do. Make it a source of its own.")
    return parts


def source_rows(
    table: RawTable, assets: Assets | None = None, zone: str = EASTERN, asset_in_name: str | None = None
) -> pd.DataFrame:
    """Check a source's table, however it comes. Return the columns of `read_times`, then the table's own."""
    if is_fred(table):
        return released_rows(table)
    rows, assets = read_times(table, zone), assets or Assets()
    days = pd.DatetimeIndex(numbered(rows["date"].to_numpy())[1])
    if len(days) > 2 and days.is_month_start.all():
        table.notes.append("Each row counts as known on its date, the 1st. If it names a month, correct it.")
    table.ignore(["date"] if table.has("known") else [])
    texts = text_columns(table)
    table.used |= dict.fromkeys(texts[:1], "text")
    column = by_asset.asset_column(table, assets)
    if column is None and asset_in_name is None:
        column = by_asset.other_asset_column(table, assets)
    if column is not None:
        rows = rows.join(by_asset.assets_in_rows(table, column, assets))
    elif asset_in_name is not None:
        table.notes.append("Its rows concern the asset in its name.")
        rows["asset"] = asset_in_name
    if texts:
        filled = (table.rows[at].astype("str").replace(NO_TEXT, None) for at in texts)
        text = reduce(pd.Series.fillna, filled).rename("text")
        # Some programs write an accent apart from its letter, which would make two words of one.
        has_loose_accents = not table.is_ours and text.str.contains("[\u0300-\u036f]").any()
        rows = rows.join(text.str.normalize("NFC") if has_loose_accents else text)
    rows = rows.join(_values(table, [*rows], zone))
    if "asset" not in rows and not texts:
        rows = by_asset.stack_assets(table, rows, assets)
    values = rows.drop(columns=[*WHEN, "asset"], errors="ignore")
    # A table of bare dates is a list of events.
    if len(values.columns) and (empty := values.isna().all(axis=1)).any():
        if empty.all():
            table.refuse("no row has a value. Export the table again.")
        table.notes.append(f"{empty.sum():,} rows hold no value, and are left out.")
        rows = rows[~empty.to_numpy()]
    return rows.fillna({"text": ""}).reset_index(drop=True)


def _values(table: RawTable, taken: list[str], zone: str) -> pd.DataFrame:
    """Return the columns that have not been read yet, without the codes that stand for no value."""
    rows = table.other_columns(taken, words=True)
    if "scheduled" in table.keys:  # the time of an event that the row announces
        at = table.keys.index("scheduled")
        rows = rows.drop(columns=table.header[at]).assign(scheduled=moments_in(table, at, zone))
    for name in rows.select_dtypes(float):
        coded = rows[name].isin(CODES)
        if coded.any() and rows[name].mask(coded).abs().max() < -rows[name][coded].max() / 4:
            table.notes.append(f"In {name!r}, {rows[name][coded].max():g} is read as a code for no value.")
            rows[name] = rows[name].mask(coded)
    for name in (name for name in rows if holds_ratings(rows[name])):
        words = rows[name].dropna().drop_duplicates().sort_values()
        meanings = words + " is " + rating_numbers(words).map("{:g}".format).replace("nan", "no value")
        table.notes.append(f"In {name!r}, {some(meanings.tolist(), 9)}.")
    return rows


def text_columns(table: RawTable) -> list[int]:
    """Return the columns of text. A row's text is in the first of them that is not empty in that row.

    Those that are named for text come first, and then those that hold sentences, the longest first.
    """
    if "text" in table.mapping and table.has("text"):
        return [table.position("text")]
    named = [table.keys.index(name) for name in SPELLINGS["text"] if name in table.keys]
    named = [at for at in named if table.keys[at] == "text" or not table.holds_numbers(at)]
    unread = [at for at in table.rows.select_dtypes("str") if at not in table.used]
    words = {at: table.sample(at).str.count(r"[^\W\d]{2,}\s").median() for at in unread}
    prose = sorted((at for at in words if words[at] >= PROSE_WORDS), key=lambda at: -words[at])
    return list(dict.fromkeys([*named, *prose]))
