"""Which assets a source's rows concern. A column may say so, or the file's name, or the headings."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from unicodedata import normalize

import pandas as pd

from fedspeak.data.ratings import holds_ratings
from fedspeak.data.tables.columns import TICKER, spellings_of
from fedspeak.data.tables.fred import is_fred
from fedspeak.data.tables.table import RawTable

ASSET_HEADING = r"(ticker|symbol|stock|instrument|security|company|firm|isin)s?(id|name|code)?$"
OTHER_CAPITALS = r"source|publisher|provider|wire|author|speaker|lang|currency|exchange"  # CNBC, USD
_SUFFIXES = r"(?i)(\.(us|gz|[a-z\d]{3,8}))*$"


def _plain(name: str) -> str:
    """`$brk.b`, `NYSE:BRK-B` and `BRK/B.US` are one name."""
    name = normalize("NFKC", name).casefold()
    return re.sub(r"[./]", "-", re.sub(r"^\$|^[a-z]+: ?|\.(us)?$| us( equity)?$", "", name))


def _is_ticker(word: str) -> bool:
    return bool(TICKER.fullmatch(word.lstrip("$").rpartition(":")[2]) and re.search("[A-Z]", word))


class Assets:
    """The names of a study's assets. There are none while it has no prices."""

    def __init__(self, names: Iterable[str] = ()) -> None:
        self.names = set(names)
        self._by_plain_name = {_plain(name): name for name in sorted(self.names)}

    @classmethod
    def of(cls, *tables: pd.DataFrame | None) -> "Assets":
        return cls(name for table in tables if table is not None for name in table["asset"].unique())

    def find(self, written: str) -> str | None:
        return written if written in self.names else self._by_plain_name.get(_plain(written))

    def may_have(self, word: str) -> bool:
        return bool(self.find(word)) or (word.isalpha() and _is_ticker(word))

    def in_cell(self, cell: str) -> list[str]:
        """Return the names in `A`, `A, B`, `$A $B` or `['A', 'B']`, each as the study spells it."""
        names = [cell]
        if not self.find(cell):
            words = re.findall(r"[^\s,;|'\"\[\]{}]+", cell)
            parts = re.findall(r"[^\s,;|'\"\[\]][^,;|'\"\[\]]*(?<! )", cell)
            if "{" in cell:  # records, as in [{"name": "A", "exchange": "NYSE"}]
                names = re.findall(r"(?:ticker|symbol|name)['\"]: ?['\"]([^'\"]+)", cell)
            elif all(_is_ticker(word) or self.find(word) for word in words) and not TICKER.fullmatch(cell):
                names = words
            elif cell.startswith("[") or any(map(self.find, parts)):
                names = parts
        return sorted({self.find(name) or name for name in names})


def asset_column(table: RawTable, assets: Assets) -> int | None:
    """Return the position of the column that names the study's assets, whatever its heading."""
    named = table.find("asset")
    if named is not None and ("asset" in table.mapping or _shares(table, named, assets)[0]):
        return named
    columns = [at for at in table.rows if at not in table.used]
    shares = {at: _shares(table, at, assets) for at in columns}
    headed = [at for at in columns if re.search(ASSET_HEADING, table.keys[at])]
    held = [at for at in headed if shares[at][0]] or [at for at in columns if shares[at][0] > 0.5]
    if len(held) > 1 and not all(table.rows[at].equals(table.rows[held[0]]) for at in held):
        first, second = (table.header[at] for at in held[:2])
        table.refuse(f"both {first!r} and {second!r} name assets. Import it with --map asset=COLUMN.")
    return held[0] if held else named


def other_asset_column(table: RawTable, assets: Assets) -> int | None:
    """If a table names none of the study's assets, it still concerns all only if nothing looks like one."""
    columns = [] if table.is_ours else [at for at in table.rows if at not in table.used]
    for at in columns:
        is_measure = table.holds_numbers(at) and not table.sample(at).map(assets.find).notna().any()
        is_headed = re.search(ASSET_HEADING, table.keys[at]) and not is_measure
        if is_headed or table.keys[at] in spellings_of("gvkey", "cusip") | {"cik"}:
            return at
    for at in columns:
        is_something_else = re.search(OTHER_CAPITALS, table.keys[at]) or holds_ratings(table.rows[at])
        if not is_something_else and _shares(table, at, assets)[1] > 0.5:
            table.refuse(
                f"column {table.header[at]!r} looks like tickers, but few or none are the study's. Import it "
                f"with --map 'asset={table.header[at]}', or --ignore it if the rows concern every asset."
            )
    return None


def _shares(table: RawTable, position: int, assets: Assets) -> tuple[float, float]:
    """Return the shares of a column's names that are the study's assets, and that look like tickers."""
    cells = table.sample(position).str.removesuffix(".0").unique()
    if len(cells) == 1 and cells[0].isalpha() and cells[0].islower() and cells[0] not in assets.names:
        return 0, 0  # a constant such as "all" is a word, although ALL is a ticker
    names = {name for cell in cells for name in assets.in_cell(cell)} or {""}
    # A score of 1 and the year 2024 are no assets, even in a study whose assets are numbered.
    held = [name for name in names & assets.names if not re.fullmatch(r"\d{1,3}|(19|20)\d\d", name)]
    return len(held) / len(names), sum(map(_is_ticker, names)) / len(names)


def assets_in_rows(table: RawTable, column: int, assets: Assets) -> pd.Series:
    """Return each row's asset. A row that lists several is repeated, and one that lists none has NaN."""
    table.used[column] = "asset"
    cells = table.labels(column, required=False)
    listed = pd.Series([assets.in_cell(cell) for cell in cells.cat.categories], dtype=object)
    names = listed.explode().dropna().astype("str").rename("asset")
    if names.index.is_unique:
        rows = table.spread(names.reindex(listed.index).array, cells.array.codes).rename("asset")
    else:
        rows = cells.cat.codes.to_frame("cell").join(names, on="cell")["asset"]
    if rows.isna().all():
        table.refuse(f"column {table.header[column]!r} is empty. If the rows concern every asset, delete it.")
    if rows.hasnans:
        table.notes.append(f"{rows.isna().sum():,} rows name no asset, and are left out of every run.")
    return rows


def assets_of_files(tables: Sequence[RawTable], source: str, assets: Assets) -> list[str | None]:
    """Return the asset in the name of each of a source's files, or None where a name gives none."""
    paths = [Path(table.source) for table in tables]
    stems = [re.sub(_SUFFIXES, "", path.name) if path.is_file() else source for path in paths]
    words = [set(re.findall(r"[^\s_,()]+", re.sub(r"-(?=\w\w)", " ", stem))) for stem in stems]
    shared = set.intersection(*words)
    found = [own & assets.names for own in words]
    # Among like files, the word that tells them apart may be in any case, or a ticker that has no prices.
    tickers = [{assets.find(word) or word for word in own - shared if assets.may_have(word)} for own in words]
    are_alike = all(table.keys == tables[0].keys for table in tables)
    if are_alike and sum(len(own) == 1 for own in tickers) > len(tables) / 2:
        found = tickers
    for table, stem, own in zip(tables, stems, found, strict=True):
        is_clear = own or len(stem) < 3 or stem.lower() == source.lower() or table.has("asset")
        if not is_clear and not is_fred(table) and (assets.find(stem) if assets.names else _is_ticker(stem)):
            table.refuse(
                "its name may be a ticker. If so, name it as the study spells that asset, and import it with "
                f"the prices or after them. If its rows concern every asset, name it {source}."
            )
    return [own.pop() if len(own) == 1 and not tables[0].is_ours else None for own in found]


def stack_assets(table: RawTable, rows: pd.DataFrame, assets: Assets) -> pd.DataFrame:
    """If the columns of numbers are headed by assets, return a row for each asset and time."""
    columns = rows.select_dtypes(float).columns
    held = [name for name in columns if name in assets.names or (len(columns) > 1 and assets.find(name))]
    if not held or sum(name in held or _is_ticker(name) for name in columns) <= len(columns) / 2:
        return rows
    table.notes.append("Its columns are assets, so its numbers are one column by asset, named value.")
    rows = rows.rename(columns={name: assets.find(name) for name in held})
    return rows.melt(rows.columns.drop(rows.select_dtypes(float)), var_name="asset").dropna(subset="value")
