"""`explain`, `audit` and `replicate fomc` against an earlier commit, on the same libraries.

Usage: release_speed.py DATA [--commit f8a4507] [--only audit,explain]
`--only every` times `replicate fomc` with every default, which takes a quarter of an hour.
Each side has run once before, so its kernels are compiled and its transcripts read.
"""

import argparse
import compileall
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

from measuring import process

CLI = "from fedspeak.cli import main; main()"
FOLDERS = ["common", "data", "engine", "reports", "signals", "strategies", "studies"]


def unpack(commit, site):
    """As `pip install` would lay it out."""
    tree, archive = site.with_name("tree"), site.with_name("tree.tar")
    subprocess.run(["git", "archive", "-o", archive, commit], cwd=Path(__file__).parents[1], check=True)
    shutil.unpack_archive(archive, tree)
    site.mkdir()
    package = (tree / "app").rename(site / "fedspeak")
    for name in FOLDERS:
        if (tree / name).is_dir():
            (tree / name).rename(package / name)
    compileall.compile_dir(site, quiet=2)


def commands(data, out):
    replicate = ["replicate", "fomc", data, "--out", out / "tables"]
    return {
        "explain": ["explain", out / "run"],
        "audit": ["audit", data],
        "audit with no cache": ["audit", data, "--no-cache"],
        "replicate fomc, OLS and forest": [*replicate, "--models", "ols,rf"],
        "replicate fomc, the holdout": [*replicate, "--splits", "holdout"],
        "every default of replicate fomc": replicate,
    }


def timer(data, out, **environment):
    def seconds(*arguments):
        shutil.rmtree(out / "tables", ignore_errors=True)  # or it would resume
        cache = str(out / "cache")
        return process(sys.executable, "-P", "-c", CLI, *arguments, FEDSPEAK_CACHE=cache, **environment)[0]

    seconds("run", data, "--out", out / "run")
    seconds("explain", out / "run")
    return lambda name: seconds(*commands(data, out)[name])


parser = argparse.ArgumentParser()
parser.add_argument("data")
parser.add_argument("--commit", default="f8a4507")
parser.add_argument("--only", type=lambda names: tuple(names.split(",")), default="explain,audit,replicate")
given = parser.parse_args()
with tempfile.TemporaryDirectory() as folder:
    scratch = Path(folder)
    unpack(given.commit, scratch / "site")
    now = timer(given.data, scratch / "now")
    then = timer(given.data, scratch / "then", PYTHONPATH=str(scratch / "site"))
    for name in commands(given.data, scratch):
        if name.startswith(given.only):
            turns = [(now(name), then(name)) for _ in range(1 if "replicate" in name else 3)]
            ours, theirs = map(median, zip(*turns, strict=True))
            print(
                f"{name}: {ours:.1f} s, and {theirs:.1f} s at {given.commit}: {theirs / ours:.2f}x",
                flush=True,
            )
