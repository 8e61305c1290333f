"""Time `import_files` on five million rows of returns, against `pandas.read_csv` on the same file."""

import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from fedspeak import import_files

ASSETS, MONTHS, REPEATS = 10_000, 500, 5


def tables() -> dict[str, dict[str, np.ndarray | pa.Array]]:
    """Sorted by asset, as vendors export them, so that the import must reorder every row."""
    random = np.random.default_rng(0)
    rows = ASSETS * MONTHS
    months = pd.date_range("1980", periods=MONTHS, freq="ME").to_numpy().astype("datetime64[D]")
    dates, permnos = np.tile(months, ASSETS), np.repeat(np.arange(10_000, 10_000 + ASSETS), MONTHS)
    returns = random.normal(0.01, 0.08, rows).round(6)
    tickers = pc.binary_join_element_wise("T", pa.array(permnos).cast("string"), "")
    coded = pc.if_else(random.random(rows) < 0.01, "C", pa.array(returns).cast("string"))
    return {
        "plain": {"date": dates, "asset": tickers, "return": returns},
        "crsp": {
            "PERMNO": permnos,
            "date": dates,
            "NCUSIP": pc.binary_join_element_wise(tickers, "10", ""),
            "TICKER": tickers,
            "RET": coded,
            "DLRET": pa.nulls(rows, pa.string()),
            "PRC": random.uniform(1, 90, rows).round(2),
            "SHROUT": random.integers(1_000, 90_000, rows),
        },
    }


def seconds(job: Callable[[], object]) -> tuple[float, float]:
    """By the clock, and of processor time, which other work on the machine disturbs less."""
    wall, processor = time.perf_counter(), time.process_time()
    job()
    return time.perf_counter() - wall, time.process_time() - processor


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        for name, columns in tables().items():
            path = Path(scratch, f"{name}.csv")
            csv.write_csv(pa.table(columns), path, csv.WriteOptions(quoting_style="none"))
            read, imported = [], []
            for turn in range(REPEATS):
                read.append(seconds(partial(pd.read_csv, path)))
                imported.append(seconds(partial(import_files, path, Path(scratch, f"{name}{turn}"))))
            for kind, ours, theirs in zip(
                ["wall", "CPU"], np.median(imported, 0), np.median(read, 0), strict=True
            ):
                print(
                    f"{name}, {kind}: read_csv {theirs:.2f} s, import {ours:.2f} s, ratio {ours / theirs:.2f}"
                )


if __name__ == "__main__":
    main()
