"""Whole runs on millions of simulated headlines. Usage: headlines_scale.py FOLDER [HEADLINES] [WORK...]

FOLDER gets a simulated study of 1,000 stocks over 20 years, unless it exists, with HEADLINES (4,000,000) of
ten words each. WORK is `counting` (one pass of scikit-learn's CountVectorizer) or a model, which is run with
`--hold 1d` and its default features, text test and report. Each has a process of its own, and its
time is compared with that of the first.
"""

import resource
import subprocess
import sys
import tempfile
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from measuring import FEDSPEAK, process, timed

STOCKS, WORDS, LENGTH = 1_000, 50_000, 10


def simulate(folder, headlines):
    import exchange_calendars

    rng = np.random.default_rng(0)
    days = exchange_calendars.get_calendar("XNYS", start="2004-01-01", end="2023-12-31").sessions
    assets = np.array([f"SIM{number:04}" for number in range(STOCKS)])
    closes = 50 * np.exp(rng.normal(0, 0.01, (len(days), STOCKS)).cumsum(axis=0))
    (folder / "sources").mkdir(parents=True)
    prices = {"date": days.repeat(STOCKS), "asset": np.tile(assets, len(days)), "adj_close": closes.ravel()}
    pd.DataFrame(prices).to_parquet(folder / "prices.parquet")

    syllables = list(map("".join, product("bdfgklmnprstvz", "aeiou")))
    vocabulary = pa.array(list(map("".join, product(syllables, repeat=3)))[:WORDS])
    zipf = 1 / np.arange(5, WORDS + 5)
    words = [vocabulary.take(rng.choice(WORDS, headlines, p=zipf / zipf.sum())) for _ in range(LENGTH)]
    news = {
        "date": days[np.sort(rng.integers(1, len(days) - 2, headlines))],
        "asset": rng.choice(assets, headlines),
        "text": pc.binary_join_element_wise(*words, " ").to_pandas(),
    }
    pd.DataFrame(news).to_parquet(folder / "sources/news.parquet")


def counting(folder):
    """Print the processor seconds of the pass alone, without reading the texts."""
    from sklearn.feature_extraction.text import CountVectorizer

    print(timed(CountVectorizer().fit_transform, pd.read_parquet(folder / "sources/news.parquet")["text"])[1])


def whole_run(folder, model):
    """Return the seconds on the clock, the processor seconds and the peak GB of a run with an empty cache."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    with tempfile.TemporaryDirectory() as scratch:
        run = [FEDSPEAK, "run", folder, "--model", model, "--hold", "1d", "--out", f"{scratch}/run"]
        seconds, memory = process(
            *run, FEDSPEAK_CACHE=f"{scratch}/cache", FEDSPEAK_TRIALS=f"{scratch}/trials"
        )
    return seconds, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before, memory


def compare(folder, works):
    first = None
    for work in works:
        if work == "counting":
            processor = float(subprocess.check_output([sys.executable, __file__, folder, "--counting"]))
            seconds, figures = processor, f"{processor:.0f} seconds on one core"
        else:
            seconds, processor, memory = whole_run(folder, work)
            figures = f"{processor:.0f} processor seconds, {seconds:.0f} s on the clock, {memory:.1f} GB"
        first = first or (seconds, processor)
        ratios = f"{seconds / first[0]:.2f}x {works[0]}, and {processor / first[1]:.2f}x by processor time"
        print(f"{work}, on simulated headlines: {figures}; {ratios}", flush=True)


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    if sys.argv[2:] == ["--counting"]:
        counting(folder)
    else:
        if not folder.exists():
            simulate(folder, int(sys.argv[2]) if len(sys.argv) > 2 else 4_000_000)
        compare(folder, sys.argv[3:] or ["counting", "ols", "words"])
