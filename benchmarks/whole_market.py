"""A daily signal on a whole simulated market, beside alphainspect's six-chart sheet, each as a whole process.

    python benchmarks/whole_market.py [--stocks 2000 8000] [--commands run check ...] [--turns 1] [--keep DIR]

Stocks list and delist over 20 years, and each has a score on every day of its life. `--keep` is a folder in
which the simulated studies stay from one use to the next. With `--turns`, the commands take turns that
many times, and the ratio is that of their medians.
"""

import argparse
import os
import sys
import tempfile
from pathlib import Path

import exchange_calendars
import numpy as np
import pandas as pd
from measuring import FEDSPEAK, process

DAYS = 5_000
OPTIONS = ["--signal", "scores.score", "--hold", "5d", "--strategy", "long_short:0.2", "--no-cache"]
ALPHAINSPECT = """
import sys
import polars as pl
from alphainspect.reports import create_3x2_sheet
from alphainspect.utils import with_factor_quantile

study, out = sys.argv[1:]
prices = pl.read_parquet(f"{study}/prices.parquet").sort("asset", "date")
close = pl.col("adj_close")
prices = prices.with_columns(((close.shift(-5) / close) ** 0.2 - 1).over("asset").alias("forward"))
table = prices.join(pl.read_parquet(f"{study}/sources/scores.parquet"), on=["date", "asset"])
table = with_factor_quantile(table.drop_nulls("forward"), "score", quantiles=5)
create_3x2_sheet(table, "score", "forward")[0].savefig(f"{out}/alphainspect.png")
"""


def write_study(folder, stocks):
    rng = np.random.default_rng(0)
    dates = exchange_calendars.get_calendar("XNYS", start="2000-01-03", end="2023-12-29").sessions[-DAYS:]
    middles, lives = rng.uniform(0, DAYS, stocks), rng.uniform(0.2, 1.15, stocks) * DAYS
    days, columns = np.nonzero(np.abs(np.arange(DAYS)[:, None] - middles) < lives / 2)
    scores = pd.DataFrame(rng.standard_normal((DAYS, stocks), np.float32)).ewm(halflife=10).mean().to_numpy()
    returns = rng.normal(0, 0.01, (DAYS, 1)) + 0.018 * rng.standard_normal((DAYS, stocks), np.float32)
    returns[1:] += 0.001 * scores[:-1]
    names = pd.Index([f"S{number:04}" for number in range(stocks)])
    rows = pd.DataFrame({"date": dates[days], "asset": names[columns]})
    (folder / "sources").mkdir(parents=True)
    (folder / "provenance.json").write_text('{"simulated": true}')
    rows.assign(adj_close=50 * (1 + returns).cumprod(axis=0)[days, columns]).to_parquet(
        folder / "prices.parquet"
    )
    rows.assign(time="09:00", score=scores[days, columns]).to_parquet(folder / "sources/scores.parquet")
    return len(rows)


def measure(label, *command, **environment):
    before = sum(os.times()[2:4])
    seconds, gigabytes = process(*command, **environment)
    processor = sum(os.times()[2:4]) - before
    print(f"  {label:13} {seconds:6.1f} s {processor:6.1f} processor s {gigabytes:5.2f} GB", flush=True)
    return seconds, processor


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--stocks", type=int, nargs="+", default=[2000, 8000])
    everything = ["run", "alphainspect", "check", "sweep", "audit", "next", "report"]
    parser.add_argument("--commands", nargs="+", default=everything, choices=everything)
    parser.add_argument("--turns", type=int, default=1)
    parser.add_argument("--keep", type=Path)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for stocks in given.stocks:
            folder = (given.keep or Path(scratch)) / str(stocks)
            study, run = folder / "study", folder / "run"
            if not study.exists():
                write_study(study, stocks)
            print(f"Simulated: {stocks:,} stocks and {DAYS:,} days")
            commands = {
                "run": [FEDSPEAK, "run", study, "--out", run, *OPTIONS],
                "alphainspect": [sys.executable, "-c", ALPHAINSPECT, study, folder],
                "check": [FEDSPEAK, "check", study],
                "sweep": [FEDSPEAK, "sweep", run, "--strategy", "long_short:0.1|0.2|0.3"],
                "audit": [FEDSPEAK, "audit", study, "--decisions", "2", *OPTIONS],
                "next": [FEDSPEAK, "next", study, *OPTIONS],
                "report": [FEDSPEAK, "report", run],
            }
            environment = {"MPLBACKEND": "Agg", "FEDSPEAK_TRIALS": scratch}
            times = {name: [] for name in given.commands}
            for _ in range(given.turns):
                for name, own in times.items():
                    own.append(measure(name, *commands[name], **environment))
            if "run" in times:
                stored = sum(path.stat().st_size for path in run.iterdir() if path.is_file())
                print(f"  The run folder holds {stored / 2**30:.2f} GB, inputs apart.")
            if {"run", "alphainspect"} <= set(times):
                wall, processor = np.median(times["alphainspect"], axis=0) / np.median(times["run"], axis=0)
                print(
                    f"  The run is {wall:.2f}x as fast as alphainspect, {processor:.2f}x by processor time."
                )


if __name__ == "__main__":
    main()
