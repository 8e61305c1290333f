"""Time `import_files` on simulated returns, against `pandas.read_csv` on the same file.

Usage: python benchmarks/import_speed.py [ROWS]
"""

import shutil
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from fedspeak import import_files

ROWS, MONTHS, REPEATS = 5_000_000, 500, 7


def panel(rows: int, random: np.random.Generator) -> pa.Table:
    """Sorted by asset, as vendors export it, so that the import must reorder every row."""
    months = pd.date_range("1980", periods=MONTHS, freq="ME").to_numpy().astype("datetime64[D]")
    asset, month = np.divmod(np.arange(rows), MONTHS)
    returns = random.normal(0.01, 0.08, rows).round(6)
    return pa.table({"date": months[month], "asset": _named("T", asset + 10_000), "return": returns})


def crsp(rows: int, random: np.random.Generator) -> pa.Table:
    """Lives of up to 25 years that end in a delisting, dated on trading days, with 1% of returns coded."""
    months = pd.date_range("1926", periods=1188, freq="BME").to_numpy().astype("datetime64[D]")
    lives = random.integers(12, 300, rows // 12)
    asset = np.repeat(np.arange(len(lives)), lives)[:rows]
    age = np.arange(rows) - (np.cumsum(lives) - lives)[asset]
    returns = pa.array(random.normal(0.01, 0.08, rows).round(6))
    return pa.table(
        {
            "PERMNO": asset + 10_000,
            "date": months[random.integers(0, len(months) - lives)[asset] + age],
            "NCUSIP": _named("C1", asset + 100_000),
            "TICKER": _named("T", asset),
            "RET": pc.if_else(random.random(rows) < 0.01, "C", returns.cast("string")),
            "DLRET": pc.if_else(age == lives[asset] - 1, returns, None),
            "PRC": random.uniform(1, 90, rows).round(2),
            "SHROUT": random.integers(1_000, 90_000, rows),
        }
    )


def _named(prefix: str, numbers: np.ndarray) -> pa.Array:
    return pc.binary_join_element_wise(prefix, pa.array(numbers).cast("string"), "")


def layouts(rows: int) -> Iterator[tuple[str, pa.Table, str]]:
    """Each one's name, table and style of quoting."""
    random = np.random.default_rng(0)
    plain = panel(rows, random)
    yield "by asset", plain, "none"
    yield "shuffled", plain.take(random.permutation(rows)), "none"
    gaps = pc.if_else(random.random(rows) < 0.05, "NA", plain["return"].cast("string"))
    yield "with NA", plain.set_column(2, "return", gaps), "none"
    yield "quoted", plain, "needed"
    yield "CRSP", crsp(rows, random), "none"


def seconds(job: Callable[[], object]) -> float:
    start = time.perf_counter()
    job()
    return time.perf_counter() - start


def main(rows: int) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        path, out = Path(scratch, "returns.csv"), Path(scratch, "study")
        for name, table, quoting in layouts(rows):
            csv.write_csv(table, path, csv.WriteOptions(quoting_style=quoting, quoting_header=quoting))
            times = []
            for _ in range(REPEATS):
                times.append([seconds(partial(pd.read_csv, path)), seconds(partial(import_files, path, out))])
                shutil.rmtree(out)
            theirs, ours = np.median(times, axis=0)
            print(f"{name}: read_csv {theirs:.2f} s, import {ours:.2f} s, ratio {ours / theirs:.2f}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else ROWS)
