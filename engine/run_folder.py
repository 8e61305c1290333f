"""Run folders: plain files, built beside their place and then moved into it."""

import hashlib
import json
from pathlib import Path
from typing import Any

import pandas as pd

from fedspeak.common.cache import digest
from fedspeak.common.errors import InputError
from fedspeak.common.files import write_text
from fedspeak.common.fingerprints import library_versions
from fedspeak.common.folders import recover, replacing_folder
from fedspeak.data.study import Provenance, Study
from fedspeak.engine import old_formats
from fedspeak.engine.backtest import Run
from fedspeak.engine.run_tables import complete_forecasts, read_stored, write_inputs, write_results
from fedspeak.engine.settings import make_settings

FORMAT, FORMAT_VERSION, MANIFEST = "fedspeak run", 3, "manifest.json"
EXPLANATION = [
    "values",
    "inputs",
    "base",
    "one_dimension",
    "one_dimension_values",
    "one_dimension_inputs",
    "bigrams",
    "passages",
    "words",
    "resemblance",
    "about",
]
# Written from a run, so stale once another takes its place.
DERIVED = {
    *("summary.json", "report.html", "quantstats.html", "sweep.csv", "sweep.html", "shap.csv"),
    *("words.csv", "regressions.tex"),
    *(f"explanation/{name}.parquet" for name in EXPLANATION),
}


def is_run_folder(folder: Path) -> bool:
    recover(folder.resolve())
    return _manifest(folder) is not None


def check_destination(out: Path) -> None:
    out = out.resolve()
    recover(out)
    if out.is_file() or (any(out.glob("*")) and _manifest(out) is None):
        raise InputError(
            f"{out}: already exists and is not a run, so it is left alone. Give a new folder with --out."
        )
    if Path.cwd().is_relative_to(out):
        raise InputError(
            f"{out}: a run replaces its whole folder, and you are inside it. Give a subfolder with --out."
        )


def save_run(run: Run, out: Path) -> None:
    """Replace the run at `out`, if there is one, with its reports. The user's own files are kept."""
    check_destination(out)
    replaced = {*DERIVED, *(_manifest(out) or {}).get("files", ()), MANIFEST}
    with replacing_folder(out.resolve(), replaced) as scratch:
        paths = [*write_results(run, scratch), *write_inputs(run.study, scratch, out.resolve().parent)]
        manifest = {
            "format": FORMAT,
            "version": FORMAT_VERSION,
            "provenance": run.study.provenance.model_dump(mode="json"),
            "settings": run.settings.model_dump(mode="json"),
            "hindsight": run.hindsight,
            "text_test": run.text_test,
            "traded_at_the_end": [
                name
                for name, each in run.whole_portfolios.items()
                if name[0] and each.booked[-1] + 1 in each.orders
            ],
            "files": {path.relative_to(scratch).as_posix(): _sha256(path) for path in paths},
            "libraries": library_versions(),
        }
        (scratch / MANIFEST).write_text(json.dumps(manifest, indent=2), encoding="utf-8")


def store_text_test(run: Run, folder: Path) -> None:
    """Add the text test to a saved run, if the report worked it out only after the run was saved."""
    manifest = _manifest(folder)
    if manifest is not None and manifest["text_test"] is None and run.text_test is not None:
        write_text(folder / MANIFEST, json.dumps(manifest | {"text_test": run.text_test}, indent=2))


def load_run(folder: Path) -> Run:
    recover(folder.resolve())
    manifest = _manifest(folder)
    if manifest is None:
        raise InputError(f"{folder}: is not a run folder. Give the folder that `fedspeak run --out` wrote.")
    if manifest["version"] > FORMAT_VERSION:
        raise InputError(
            f"{folder}: was written by a newer fedspeak (format {manifest['version']}). Upgrade to open it."
        )
    for name, expected in manifest["files"].items():
        if not (folder / name).is_file() or _sha256(folder / name) != expected:
            raise InputError(
                f"{folder / name}: is missing or has changed since the run. Restore it, or run again."
            )
    files = [Path(name) for name in manifest["files"]]

    def tables_in(place: str) -> dict[str, pd.DataFrame]:
        return {path.stem: read_stored(folder / path) for path in files if path.parent == Path(place)}

    provenance, settings = Provenance(**manifest["provenance"]), manifest["settings"]
    if manifest["version"] == 1:
        study, settings = old_formats.inputs_of_format_1(tables_in("inputs"), provenance, settings)
    else:
        study = Study(**tables_in("inputs"), sources=tables_in("inputs/sources"), provenance=provenance)
    if manifest["version"] < 3:
        settings = old_formats.settings_before_format_3(study, settings)

    tables, warm_up = tables_in("."), tables_in("warm_up")
    weights = [each.pop("weights") for each in (warm_up, tables) if "weights" in each]
    run = Run(
        make_settings(**settings),
        study,
        **tables,
        text_test=manifest.get("text_test"),
        hindsight=manifest.get("hindsight", {}),
        warm_up=warm_up,
        ordered=pd.concat(weights, ignore_index=True),
        traded_at_the_end=[(model, strategy) for model, strategy in manifest.get("traded_at_the_end", [])],
    )
    complete_forecasts(run)
    if manifest["version"] < 3:
        old_formats.add_short_sides(run)
    return run


def identity_of(folder: Path) -> str:
    """Hash the run that the folder holds now, to tell later whether another has taken its place."""
    manifest = _manifest(folder) or {}
    return digest(json.dumps([manifest.get("files"), manifest.get("settings")]))


def _manifest(folder: Path) -> dict[str, Any] | None:
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
    except (OSError, ValueError):
        return None
    return manifest if isinstance(manifest, dict) and manifest.get("format") == FORMAT else None


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
