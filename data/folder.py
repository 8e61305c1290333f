"""Load a study from its folder, or from the same tables held in memory."""

from collections.abc import Callable, Mapping
from functools import cache as once
from functools import partial
from pathlib import Path
from typing import Any

from fedspeak.common.cache import Cache
from fedspeak.common.errors import InputError
from fedspeak.common.memory import release_freed
from fedspeak.common.updates import finish_update
from fedspeak.data.calls.tables import read_call_input
from fedspeak.data.events import CALENDAR
from fedspeak.data.fomc.documents import parse_documents, read_documents
from fedspeak.data.provenance import SOURCES, TRAINED_UNTIL, declared_origins, read_provenance
from fedspeak.data.sessions import NEW_YORK, zone_of
from fedspeak.data.sources import make_study
from fedspeak.data.study import PRICE_TABLES, PROVENANCE_FILE, Provenance, Study
from fedspeak.data.tables.inputs import find_table, read_input
from fedspeak.data.tables.layouts.by_asset import Assets
from fedspeak.data.tables.sources import read_source, tables_in

CALL_TABLES = ("calls", "earnings")
TABLES = (*PRICE_TABLES, "fundamentals", "rates", "assets", *CALL_TABLES)
StudySource = Study | Path | str | Mapping[str, Any]


def load_study(
    data: StudySource,
    dayfirst: bool | None = None,
    cache: bool = True,
    jobs: int = -1,
    meanwhile: Callable[[], None] | None = None,
    exchange: str = "",
) -> Study:
    """Read and check a study. `data` is a folder, or a dict of its tables as paths or DataFrames.

    The dict may also hold `transcripts` (text by date), `sources` (tables by name) and `trained_until` (for
    each source that holds a language model's scores, that model's cut-off, such as "2023-10"). Times are put
    on the clocks of `exchange`, which is by default the one that the folder records.
    """
    if isinstance(data, Study):
        return data
    where, given = ("The study", data) if isinstance(data, Mapping) else (str(data), _files_in(Path(data)))
    if unknown := set(given) - {*TABLES, "transcripts", SOURCES, TRAINED_UNTIL}:
        raise InputError(
            f"A study has no {sorted(unknown)}. Give any of {', '.join(TABLES)} and transcripts, and put your"
            f" own tables under '{SOURCES}', by name."
        )
    if given.get("returns") is None and given.get("prices") is None:
        raise InputError(
            f"{where}: has no returns table and no prices table. Add returns.csv with the columns date,"
            " asset, return, or prices.csv with date, asset, adj_close."
        )
    own = given.get(SOURCES, {})
    if taken := [name for name in own if name.lower() in (*TABLES, "conferences", CALENDAR)]:
        raise InputError(
            f"{where}: the name of the source {taken[0]} is taken by a built-in table. Rename it."
        )
    notes: list[str] = []
    read_tables = once(partial(_built_in_tables, given, dayfirst, notes))

    def while_others_read_transcripts() -> None:
        read_tables()
        if meanwhile:
            meanwhile()

    if isinstance(data, Mapping):
        documents = parse_documents(data.get("transcripts", {}))
        provenance = Provenance(origins=declared_origins(own, data.get(TRAINED_UNTIL, {})))
    else:
        documents = read_documents(Path(data), Cache.of_user(cache), jobs, while_others_read_transcripts)
        provenance = read_provenance(Path(data) / PROVENANCE_FILE)
        provenance = provenance.model_copy(update={"name": provenance.name or Path(data).resolve().name})
    tables = read_tables()
    provenance = provenance.model_copy(update={"exchange": exchange or provenance.exchange})
    zone = zone_of(provenance.exchange or NEW_YORK)
    assets = Assets.of(tables.get("returns"), tables.get("prices")) if own else None
    sources = {name: read_source(name, table, dayfirst, zone, notes, assets) for name, table in own.items()}
    release_freed()  # the texts' unsorted copy
    return make_study(**tables, documents=documents, own=sources, provenance=provenance.noting(notes))


def _built_in_tables(given: Mapping[str, Any], dayfirst: bool | None, notes: list[str]) -> dict[str, Any]:
    tables = {}
    # Calls come first, since sorting them holds their texts twice, and little else is in memory yet.
    for name in sorted(TABLES, key=lambda name: name != "calls"):
        if given.get(name) is None:
            continue
        if name in CALL_TABLES:
            tables[name] = read_call_input(name, given[name], dayfirst, notes)
            continue
        try:
            tables[name] = read_input(name, given[name], dayfirst=dayfirst, notes=notes)
        except InputError as error:
            if name != "assets":  # a folder may hold any file of that name, and few runs need labels
                raise
            notes.append(f"The labels of the assets are not read. {error}")
    return tables


def recorded_exchange(data: StudySource) -> str:
    """The exchange that `import --exchange` has recorded for a study, or else an empty string."""
    if isinstance(data, Study):
        return data.provenance.exchange
    if isinstance(data, Mapping):
        return ""
    finish_update(Path(data))
    return read_provenance(Path(data) / PROVENANCE_FILE).exchange


def _files_in(folder: Path) -> dict[str, Any]:
    if not folder.is_dir():
        raise InputError(f"{folder}: is not a folder. Give a study folder; `fedspeak import` builds one.")
    finish_update(folder)
    own = {}
    for path in sorted((folder / SOURCES).glob("[!.~]*")):
        name = path.name.partition(".")[0]
        if path.is_dir() and tables_in(path):
            if find_table(folder / SOURCES, name):
                raise InputError(f"{path}: the source {name} is there as a file too. Keep only one.")
            own[name] = path
        elif path.is_file() and path.suffix.lower() != ".md":
            own[name] = find_table(folder / SOURCES, name.lower()) or path
    return {SOURCES: own, **{name: find_table(folder, name) for name in TABLES}}


def is_read_as_data(path: Path) -> bool:
    """Whether a study would take a file at `path` for one of its tables."""
    is_source = path.parent.name == SOURCES
    folder = path.parent.parent if is_source else path.parent
    is_study = any(find_table(folder, name) for name in ("returns", "prices"))
    return is_study and (is_source or path.name.partition(".")[0].lower() in TABLES)
