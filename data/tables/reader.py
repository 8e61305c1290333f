"""The one reader of tables, whatever their format, with the header found."""

import csv
import io
import re
from collections.abc import Mapping
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv as arrow_csv

from fedspeak.common.errors import InputError
from fedspeak.data.tables import formats
from fedspeak.data.tables.columns import ALSO_TICKERS, IDENTIFIERS, KNOWN, SERIES, key, spellings_of
from fedspeak.data.tables.encoding import to_text
from fedspeak.data.tables.formats import limit
from fedspeak.data.tables.long_texts import has_only_bytes_above, stripped
from fedspeak.data.tables.table import RawTable

HEADER_ROWS = 40
SPARE_CELLS = 4  # room for a row that is too long, so that we can say which it is
HEAD_CHARACTERS = 2**20
OPEN_QUOTE = re.compile(r'[,;\t|] ?"')
SURVEY_BYTES = 2**19

Source: TypeAlias = Path | str | pd.DataFrame


def read_table(
    source: Source,
    label: str = "table",
    *,
    dayfirst: bool | None = None,
    mapping: Mapping[str, str] | None = None,
    every_column: bool = False,
) -> RawTable:
    """`label` names a DataFrame in messages. `mapping` gives the user's column for each of our names.

    Of a long table of returns or prices only the columns that we know are loaded, unless `every_column`.
    """
    # A text on one line can be longer than the csv module allows a cell to be.
    csv.field_size_limit(max(csv.field_size_limit(), HEAD_CHARACTERS))
    known = KNOWN | {key(column) for column in (mapping or {}).values()}
    if isinstance(source, pd.DataFrame | pd.Series):
        table = _from_frame(f"the {label} DataFrame", pd.DataFrame(source))
    else:
        table = _from_file(Path(source).expanduser(), known, every_column)
    table.dayfirst, table.mapping = dayfirst, mapping or {}
    if table.rows.iloc[:, :1].isna().any(axis=None):
        table.rows = table.rows.dropna(how="all")
    if table.rows.empty:
        table.refuse("there are no rows of data. Export the table again, with its header and rows.")
    return table


def _from_file(path: Path, known: set[str], every_column: bool) -> RawTable:
    if not path.is_file():
        raise InputError(f"{path}: there is no such file. Check the path.")
    if path.suffix.lower() in (".ods", ".pdf", ".htm", ".html", ".docx", ".7z", ".rds"):
        raise InputError(f"{path}: {path.suffix} files are not read as tables. Save it as CSV or Parquet.")
    try:
        suffix, content = formats.unpacked(path)
        if suffix in (*formats.FRAME_SUFFIXES, *formats.JSON_SUFFIXES):
            table = _from_frame(str(path), formats.read_frame(path, suffix, content))
            table.is_ours = suffix == ".parquet" and formats.is_ours(content)
            return table
        if suffix in formats.BOOK_SUFFIXES:
            with formats.open_book(path, suffix, content) as sheets:
                return _from_workbook(path, sheets, known)
        return _from_text(path, content, known, every_column)
    except InputError:
        raise
    except Exception as error:  # each library has errors of its own for a damaged file
        if "EOF inside string" in str(error):
            raise InputError(
                f"{path}: a cell starts with a quote that is never closed. Close or remove it."
            ) from error
        cause = str(error).strip()[:200] or type(error).__name__
        raise InputError(f"{path}: cannot be read ({cause!r}). Correct it, or export it again.") from error


def _from_frame(source: str, frame: pd.DataFrame) -> RawTable:
    dated = isinstance(frame.index, pd.DatetimeIndex | pd.PeriodIndex)
    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    if levels:
        frame = frame.reset_index(levels)
    elif dated and "date" not in map(key, map(str, frame.columns)):
        frame = frame.rename_axis("date").reset_index()
    elif frame.index.dtype.kind == "O" and not any(frame.index.names):  # it may hold the dates or the assets
        frame = frame.reset_index()
    headings = [[str(name).strip() for name in row] for row in frame.columns.to_frame().T.to_numpy()]
    header = headings.pop(_find_header(headings, KNOWN)[1])
    rows = frame.set_axis(range(frame.shape[1]), axis=1).set_axis(pd.RangeIndex(1, len(frame) + 1))
    for position in rows:
        if rows[position].dtype.kind not in "fiuM":
            text = stripped(rows[position].astype("str"))
            rows[position] = text.mask(empty) if (empty := text == "").any() else text
    return RawTable(source, header, rows, above=headings)


def _from_workbook(path: Path, sheets: formats.Sheets, known: set[str]) -> RawTable:
    """The sheet whose header we know best, since workbooks often open with notes."""
    found = {name: _find_header(rows(HEADER_ROWS), known) for name, rows in sheets.items()}
    name = max(found, key=lambda sheet: found[sheet][0])
    best, at = found[name]
    if twins := [other for other in found if other != name and found[other][0] == best > (0, 0)]:
        raise InputError(f"{path}: sheets {name!r} and {twins[0]!r} both hold a table. Keep one a file.")
    rows = sheets[name](None) or [[""]]
    table = _from_grid(path, rows[: at + 1], pd.DataFrame(rows[at:], dtype="str")[1:].replace("", None))
    if others := [repr(other) for other in found if other != name and found[other][0][0]]:
        table.notes.append(f"Only sheet {name!r} is read, and not {', '.join(others)}.")
    return table


def _find_header(head: list[list[str]], known: set[str]) -> tuple[tuple[int, int], int]:
    """The score and position of the first row with the most names that we know, and then the most cells."""

    def score(row: list[str]) -> tuple[int, int]:
        filled = sum(bool(cell.strip()) for cell in row)
        if filled < 2 and not (filled and len(row) > 1 and not row[0].strip()):
            return 0, filled
        return len(known.intersection(map(key, row)) - ALSO_TICKERS), filled + (not row[0].strip())

    scores = [score(row) for row in head] or [(0, 0)]
    return max(scores), scores.index(max(scores))


def _from_text(path: Path, content: pa.Buffer, known: set[str], every_column: bool) -> RawTable:
    content, quotes = _as_utf8(path, content)
    with io.TextIOWrapper(pa.BufferReader(content), "utf-8", newline="") as file:
        lines = list(islice(io.StringIO(file.read(HEAD_CHARACTERS), newline=""), HEADER_ROWS))
    # The lines that go on with a quoted text are no rows, and prose can hold more of our names than a header.
    opens = (at for at, line in enumerate(lines) if at and line.count('"') % 2 and OPEN_QUOTE.search(line))
    lines = lines[: next(opens, HEADER_ROWS) + 1]
    heads = {
        mark: [next(csv.reader([line], delimiter=mark, skipinitialspace=True)) for line in lines]
        for mark in ",\t;|"
    }
    found = {mark: _find_header(head, known) for mark, head in heads.items()}
    separator = max(found, key=lambda mark: found[mark][0])
    head, at = heads[separator] or [[""]], found[separator][1]
    width = max(map(len, head[at:]))
    limit(path, width, formats.MAX_COLUMNS, "columns")
    keys = [key(heading) for heading in head[at]]
    wanted = list(range(width))
    is_series = spellings_of(*SERIES) & {*keys} and not spellings_of("text", "period_end") & {*keys}
    if not every_column and is_series and IDENTIFIERS.intersection(keys):
        # A vendor's export can have hundreds of columns that we would never look at.
        wanted = [i for i in wanted if i >= len(keys) or keys[i] in known or not keys[i]]
    # Skipped as bytes, because each parser counts odd line ends and stray quotes in its own way.
    body = content[len("".join(lines[: at + 1]).encode()) :]
    rows = None
    if quotes % 2 == 0:  # or Arrow would take all that follows an open quote for one cell
        with suppress(pa.ArrowInvalid):
            rows = _read_even_rows(body, separator, width, wanted, quotes > 0)
    if rows is None:
        rows = _read_uneven_rows(body, separator, width, wanted)
    table = _from_grid(path, head[: at + 1], rows)
    table.comma_separated, table.quoted = separator == ",", quotes > 0
    return table


def _as_utf8(path: Path, content: pa.Buffer) -> tuple[pa.Buffer, int]:
    """Return the content as UTF-8, and its number of quotes. A file that is too long is refused first."""
    rows, quotes, is_ascii = 0, 0, True
    for start in range(0, len(content), SURVEY_BYTES):
        block = np.frombuffer(content[start : start + SURVEY_BYTES], np.int8)
        rows += int(np.count_nonzero(block == ord("\n")) or np.count_nonzero(block == ord("\r")))
        limit(path, rows, formats.MAX_ROWS, "rows")
        quotes += int(np.count_nonzero(block == ord('"')))
        is_ascii = is_ascii and block.min() >= 0
    formats.limit_rows(path, rows)
    return content if is_ascii else pa.py_buffer(to_text(content.to_pybytes()).encode()), quotes


def _read_even_rows(body: pa.Buffer, mark: str, width: int, wanted: list[int], quoted: bool) -> pd.DataFrame:
    """Several times faster than pandas, but only if every row has the same number of cells."""
    names = [str(position) for position in range(width)]
    rows = arrow_csv.read_csv(
        pa.BufferReader(body),
        arrow_csv.ReadOptions(column_names=names, block_size=max(2**20, 2**10 * width)),
        arrow_csv.ParseOptions(delimiter=mark, ignore_empty_lines=False, newlines_in_values=quoted),
        arrow_csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.large_string()),
            null_values=[""],
            strings_can_be_null=True,
            include_columns=[names[position] for position in wanted],
        ),
    )
    return rows.to_pandas().rename(columns=int)


def _read_uneven_rows(body: pa.Buffer, separator: str, width: int, wanted: list[int]) -> pd.DataFrame:
    spare = list(range(width, width + SPARE_CELLS))
    chunks = pd.read_csv(
        io.TextIOWrapper(pa.BufferReader(body), "utf-8"),
        sep=separator,
        names=range(width + SPARE_CELLS),
        dtype="str",
        keep_default_na=False,
        na_values=[""],
        skip_blank_lines=False,
        skipinitialspace=True,
        chunksize=2**22 // (width + SPARE_CELLS),
    )
    return pd.concat([chunk[wanted + spare] for chunk in chunks] or [pd.DataFrame()])


def _tidy(cells: pd.Series) -> pd.Series:
    """Return text without padding or empty cells. A quote is left on a cell that had a space before it."""
    if has_only_bytes_above('"', cells):  # as most columns do, and then none of them can be padding
        return cells
    text = cells.str.strip(' \t\u00a0"')
    return text.mask(empty) if (empty := text == "").any() else text


def _from_grid(path: Path, top: list[list[str]], grid: pd.DataFrame) -> RawTable:
    """`top` ends with the header, and `grid` is the text below it."""
    rows = grid.set_axis(pd.RangeIndex(len(top) + 1, len(top) + 1 + len(grid)))
    rows = pd.DataFrame({position: _tidy(rows[position].astype("str")) for position in rows}, copy=False)
    *above, header = [[cell.strip() for cell in row] for row in top]
    for position in rows.columns[rows.columns >= len(header)]:
        if (row := rows[position].first_valid_index()) is not None:
            raise InputError(
                f"{path}, row {row}: it has more cells than the header on row {len(top)}. "
                "Name every column, and put quotes around cells that hold the separator."
            )
    return RawTable(str(path), header or [""], rows.loc[:, rows.columns < len(header)], above)
