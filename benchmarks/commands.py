"""Time and peak memory of each command and of its Python call, each in a new process with an empty cache.

Usage: commands.py [--only run,sweep] [--no-api] STUDY...
A STUDY is a folder, or a fresh simulation: `1x` (the paper's size), `10x-banks`, `1x-events` or `10x-events`.
The last two have a conference in each of 72 or 720 months, and train on a rolling window of 40.
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path

from measuring import FEDSPEAK, process

SIMULATIONS = {
    "1x": {},
    "10x-banks": {"banks": 7000},
    "1x-events": {"months": 72},
    "10x-events": {"months": 720},
}
GRID = "threshold:-0.02..0.02995/0.00005"


def commands(data, out, window):
    """By name: the command's arguments, and the same as Python."""
    flags, options = (["--window", window], f", window={window}") if window else ([], "")
    run = f"{out}/run"
    return {
        "run": (["run", data, "--out", run, *flags], f"run({data!r}, {run!r}{options})"),
        "new strategy": (
            ["run", data, "--out", run, "--strategy", "top:20", *flags],
            f"run({data!r}, {run!r}, strategies='top:20'{options})",
        ),
        "next": (["next", data, *flags], f"next({data!r}{options})"),
        "report": (["report", run], f"report({run!r})"),
        "sweep": (["sweep", run, "--strategy", GRID], f"sweep({run!r}, {GRID!r})"),
        "explain": (["explain", run], f"explain({run!r})"),
        "audit": (["audit", data, *flags], f"audit({data!r}{options})"),
        "check": (["check", data], f"check({data!r})"),
        "import": (
            ["import", f"{data}/returns.csv", "--out", f"{out}/new"],
            f"import_files({data + '/returns.csv'!r}, {out + '/new'!r})",
        ),
        "replicate": (
            [
                "replicate",
                "fomc",
                data,
                "--out",
                f"{out}/tables",
                "--models",
                "ols,rf",
                "--splits",
                "holdout,shuffled",
            ],
            f"replicate_fomc({data!r}, {out + '/tables'!r}, models='ols,rf', splits='holdout,shuffled')",
        ),
    }


def measure(study, only, faces):
    with tempfile.TemporaryDirectory() as scratch:
        data, window = study, 40 if study.endswith("x-events") else None
        if study in SIMULATIONS:
            data, shape = (
                f"{scratch}/data",
                SIMULATIONS[study] | {"monthly_conferences": bool(window), "seed": 8},
            )
            process(sys.executable, "-c", f"import fedspeak; fedspeak.simulate({data!r}, **{shape})")
        for face in faces:
            for name, (arguments, call) in commands(data, f"{scratch}/{face}", window).items():
                if only and name not in only:
                    continue
                command = (
                    [FEDSPEAK, *arguments]
                    if face == "CLI"
                    else [sys.executable, "-c", f"import fedspeak; fedspeak.{call}"]
                )
                seconds, memory = process(*command, FEDSPEAK_CACHE=f"{scratch}/{face}-cache")
                note = ""
                if name == "run":
                    decisions = json.loads(Path(f"{scratch}/{face}/run/summary.json").read_text())[
                        "decisions"
                    ]
                    note = f"{decisions} refits, {seconds / decisions:.3f} s each"
                print(
                    f"{Path(study).name:12} {face:7} {name:13} {seconds:7.1f} s {memory:5.2f} GB  {note}",
                    flush=True,
                )


parser = argparse.ArgumentParser()
parser.add_argument("studies", nargs="+")
parser.add_argument("--only", type=lambda names: names.split(","))
parser.add_argument("--no-api", action="store_true")
given = parser.parse_args()
for each in given.studies:
    measure(each, given.only, ["CLI"] if given.no_api else ["CLI", "Python"])
