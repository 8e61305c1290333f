"""The tables of a run folder: CSV while they are small, and Parquet once they are large."""

import os
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import parquet

from fedspeak.common.files import read_own_csv, write_csv
from fedspeak.common.memory import release_freed, repeated
from fedspeak.common.repeats import run_starts
from fedspeak.common.threads import by_blocks
from fedspeak.data.months import month_ends
from fedspeak.data.study import Study
from fedspeak.engine.backtest import Run
from fedspeak.engine.trading.live import cells_of
from fedspeak.engine.trading.portfolios import weights_in_parts

TABLES = ["forecasts", "weights", "returns", "activity", "decisions", "coverage"]
COLUMN_TYPES = {
    **dict.fromkeys(["model", "strategy", "asset", "feature", "chosen"], "string"),
    **dict.fromkeys(["decision", "month", "date"], "timestamp[us]"),
    **dict.fromkeys(
        ["forecast", "realized", "weight", "kept", "gross", "cost", "net", "turnover", "borrow"], "double"
    ),
    **dict.fromkeys(
        ["names", "exposure", "short", "past_mean", "imputed_share", "no_accounts_share", "present"], "double"
    ),
    **dict.fromkeys(["used", "rebalanced", "rebalanced_at_open", "at_open"], "bool"),
}
ROW_GROUP_BYTES = 2**24
MOST_ROWS_IN_CSV = 1_000_000
WORKED_OUT_AGAIN = ["month", "realized"]  # of the forecasts, once they are too many for CSV
SMALLEST_SHARED_BYTES = COMPARED_BYTES = 2**20


def write_results(run: Run, folder: Path) -> Iterator[Path]:
    """Yield each file once it is written. The benchmarks' weights are left out, since they follow a rule."""
    for name in (*TABLES, "daily"):
        if name != "weights" and (table := getattr(run, name)) is not None:
            yield _write(folder, name, _in_parts(table))
    for name, table in run.warm_up.items():
        yield _write(folder / "warm_up", name, _in_parts(table))
    strategies = {name: each for name, each in run.whole_portfolios.items() if name[0]}
    yield _write(folder, "weights", weights_in_parts(strategies, first=int(run.booked[0])))
    if run.warm_up:
        yield _write(folder / "warm_up", "weights", weights_in_parts(strategies, stop=int(run.booked[0])))


def write_inputs(study: Study, folder: Path, beside: Path) -> Iterator[Path]:
    """Yield each file once it is written. `beside` is the folder whose other runs may hold the same files."""
    tables = study.tables()
    if study.assets is not None:
        tables["assets"] = study.assets
    for name, table in tables.items():
        place = Path("inputs/sources" if name in study.sources else "inputs") / f"{name}.parquet"
        _write_parquet(folder / place, _in_parts(table))
        _share(folder / place, [run / place for run in beside.glob("[!.]*/")])
        yield folder / place


def read_stored(path: Path) -> pd.DataFrame:
    if path.suffix == ".csv":
        return read_own_csv(path, COLUMN_TYPES)
    if path.stem == "weights" and path.parent.name != "sources":
        # They only become orders again, and as text their labels would take more memory than their numbers.
        names = parquet.read_schema(path).names
        needed = [name for name in names if name != "month" or "date" not in names]
        table = pd.read_parquet(path, columns=needed, read_dictionary=["model", "strategy", "asset"])
    elif path.stem == "forecasts" and path.parent.name != "sources":
        table = pd.read_parquet(path, read_dictionary=["model"])
        table["model"] = _as_text(table["model"])
    else:
        table = pd.read_parquet(path)
    release_freed()  # Arrow's copy of it
    return table


def _as_text(labels: pd.Series) -> pd.Series:
    """Turn categories that come in long runs into text, which `repeated` holds in next to no memory."""
    starts = run_starts(labels.cat.codes.to_numpy())
    runs = map(repeated, labels.iloc[starts], np.diff(starts, append=len(labels)).tolist())
    return pd.concat(runs, ignore_index=True)


def complete_forecasts(run: Run) -> None:
    """Give an opened run's forecasts the columns that were not stored."""
    for table in (run.forecasts, run.warm_up.get("forecasts")):
        if table is not None and "realized" not in table:
            decisions, columns = cells_of(run.market, table)
            first, periods = decisions.min(), np.arange(decisions.min(), decisions.max() + 1)
            months = month_ends(run.market.clock.months(run.timing.first_held(periods)))
            table.insert(2, "month", pd.Series(months.take(decisions - first), copy=False))
            table["realized"] = pd.Series(by_blocks(run.timing.returns, decisions, columns), copy=False)


def _in_parts(table: pd.DataFrame) -> Iterator[pd.DataFrame]:
    """A group of rows is held whole while it is written, so a large table makes several."""
    groups = 1 + table.memory_usage().sum() // ROW_GROUP_BYTES
    size = int(1 + len(table) // groups)
    return (table.iloc[start : start + size] for start in range(0, max(1, len(table)), size))


def _write(folder: Path, name: str, parts: Iterator[pd.DataFrame]) -> Path:
    first_parts, rows = [], 0
    while rows <= MOST_ROWS_IN_CSV and (part := next(parts, None)) is not None:
        first_parts.append(part)
        rows += len(part)
    if rows <= MOST_ROWS_IN_CSV:
        write_csv(folder / f"{name}.csv", pd.concat(first_parts, ignore_index=True))
        return folder / f"{name}.csv"
    left_out = WORKED_OUT_AGAIN if name == "forecasts" else []
    _write_parquet(
        folder / f"{name}.parquet", (part.drop(columns=left_out) for part in chain(first_parts, parts))
    )
    return folder / f"{name}.parquet"


def _write_parquet(path: Path, parts: Iterator[pd.DataFrame]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    first = next(parts)
    schema = pa.Schema.from_pandas(first, preserve_index=False)
    # Numbers seldom repeat or compress, and trying takes most of the time.
    others = [str(name) for name in first.select_dtypes(exclude="float")]
    compression = dict.fromkeys(others, "snappy")
    options = {"use_dictionary": others, "compression": compression, "write_statistics": False}
    with parquet.ParquetWriter(path, schema, **options) as writer:
        for part in chain([first], parts):
            writer.write_table(pa.Table.from_pandas(part, schema, preserve_index=False))


def _have_the_same_bytes(path: Path, other: Path) -> bool:
    """`filecmp` reads a few thousand bytes at a time, and each read would interrupt the other threads."""
    with path.open("rb") as ours, other.open("rb") as theirs:
        while part := ours.read(COMPARED_BYTES):
            if part != theirs.read(COMPARED_BYTES):
                return False
        return not theirs.read(1)


def _share(path: Path, others: list[Path]) -> None:
    """Make a large file a hard link to one of `others` that holds the same bytes.

    The disk then holds them once, yet each run stays whole if the other is moved, replaced or deleted.
    """
    if path.stat().st_size < SMALLEST_SHARED_BYTES:
        return
    link = path.with_suffix(".link")
    for other in others:
        with suppress(OSError):  # there is no such file, or the disk has no hard links
            if _have_the_same_bytes(path, other):
                os.link(other, link)
                link.replace(path)
                return
