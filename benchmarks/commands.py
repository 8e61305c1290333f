"""Time and peak memory of each command and of its Python call, each in a new process.

Usage: commands.py [--only run,sweep] [--no-api] STUDY...
A STUDY is a folder, or one of SIMULATIONS. Each face starts with an empty cache.
"""

import argparse
import sys
import tempfile
from pathlib import Path

from measuring import FEDSPEAK, process

from fedspeak.data.simulation.speech import GLOOMY_PHRASES, UPBEAT_PHRASES

GRID = "threshold:-0.02..0.02995/0.00005"
SIZELESS = ["demo", "list"]  # timed only if named
DAILY = {"hold": "5d"}
# By name: the simulation, and the run's options.
SIMULATIONS = {
    "months": ("simulate(out=FOLDER, seed=8)", {}),
    "months-10x": ("simulate(out=FOLDER, seed=8, banks=7000)", {}),
    "days": ("simulate_calls(out=FOLDER, seed=8, firms=100)", DAILY),
    "days-10x": ("simulate_calls(out=FOLDER, seed=8, firms=1000)", DAILY),
    "events": ("simulate(out=FOLDER, seed=8, months=72, monthly_conferences=True)", {"window": 40}),
    "events-10x": ("simulate(out=FOLDER, seed=8, months=720, monthly_conferences=True)", {"window": 40}),
}


def commands(data, out, options, lexicon):
    """By name: the command's arguments, and the same as Python."""
    flags = [word for name, value in options.items() for word in (f"--{name}", value)]
    run, other, new, demo, both = (f"{out}/{name}" for name in ("run", "other", "new", "demo", "both"))
    largest = str(next(path for name in ("prices", "returns") for path in Path(data).glob(f"{name}.*")))
    listed = {
        "run": (["run", data, "--out", run, *flags], f"run({data!r}, {run!r}, **{options})"),
        "new strategy": (
            ["run", data, "--out", other, "--strategy", "top:20", *flags],
            f"run({data!r}, {other!r}, strategies='top:20', **{options})",
        ),
        "next": (["next", data, *flags], f"next({data!r}, **{options})"),
        "text-test": (
            ["text-test", data, "--no-cache", *flags],
            f"text_test({data!r}, cache=False, **{options})",
        ),
        "report": (["report", run], f"report({run!r})"),
        "compare": (["compare", run, other, "--out", both], f"compare([{run!r}, {other!r}], out={both!r})"),
        "sweep": (["sweep", run, "--strategy", GRID], f"sweep({run!r}, {GRID!r})"),
        "explain": (["explain", run], f"explain({run!r})"),
        "audit": (["audit", data, *flags], f"audit({data!r}, **{options})"),
        "check": (["check", data], f"check({data!r})"),
        "import": (["import", largest, "--out", new], f"import_files({largest!r}, {new!r})"),
    }
    if Path(data, "transcripts").is_dir():
        studies = {
            "fomc": (
                "--models ols,rf --splits holdout,shuffled",
                "models='ols,rf', splits='holdout,shuffled'",
            )
        }
    else:
        studies = {
            "dictionaries": (f"--lexicon {lexicon}", f"lexicon={lexicon!r}"),
            "topics": ("--n-topics 10 --section qa", "n_topics=[10], sections=['qa']"),
            "drift": ("--network none", "networks=[]"),
        }
    for name, (words, keywords) in studies.items():
        listed[f"replicate {name}"] = (
            ["replicate", name, data, "--out", f"{out}/{name}", *words.split()],
            f"replicate_{name}({data!r}, {f'{out}/{name}'!r}, {keywords})",
        )
    return listed | {
        "demo": (["demo", "--out", demo], f"demo({demo!r})"),
        "list": (["list"], "list_plugins()"),
    }


def write_lexicon(folder):
    folder.mkdir()
    for name, terms in (("positive", UPBEAT_PHRASES), ("negative", GLOOMY_PHRASES)):
        (folder / f"{name}.txt").write_text("\n".join(terms))
    return str(folder)


def measure(study, only, faces):
    with tempfile.TemporaryDirectory() as scratch:
        data, options = study, {}
        if study in SIMULATIONS:
            data, (simulation, options) = f"{scratch}/data", SIMULATIONS[study]
            process(sys.executable, "-c", f"import fedspeak; FOLDER = {data!r}; fedspeak.{simulation}")
        lexicon = write_lexicon(Path(scratch, "lexicon"))
        for face in faces:
            listed = commands(data, f"{scratch}/{face}", options, lexicon)
            wanted = only or listed.keys() - SIZELESS
            for name, (arguments, call) in listed.items():
                if name not in wanted:
                    continue
                in_python = [sys.executable, "-c", f"import fedspeak; fedspeak.{call}"]
                command = [FEDSPEAK, *arguments] if face == "shell" else in_python
                seconds, memory = process(*command, FEDSPEAK_CACHE=f"{scratch}/{face}-cache")
                print(
                    f"{Path(study).name:12} {face:7} {name:22} {seconds:7.1f} s {memory:5.2f} GB", flush=True
                )


parser = argparse.ArgumentParser()
parser.add_argument("studies", nargs="+")
parser.add_argument("--only", type=lambda names: names.split(","))
parser.add_argument("--no-api", action="store_true")
given = parser.parse_args()
for each in given.studies:
    measure(each, given.only, ["shell"] if given.no_api else ["shell", "Python"])
