"""Turn a caller's options, a TOML study file and the files that they name into settings."""

import tomllib
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from pathlib import Path
from types import ModuleType
from typing import Any, Protocol, TypeAlias

import pandas as pd

from fedspeak.common.cache import Cache
from fedspeak.common.errors import InputError
from fedspeak.data.folder import StudySource, load_study, recorded_exchange
from fedspeak.data.sessions.fitting import refuse_other_exchange
from fedspeak.data.study import Study
from fedspeak.data.tables.inputs import read_input
from fedspeak.data.tables.lexicon import read_lexicon
from fedspeak.engine.forecasting.refit import Refitter
from fedspeak.engine.plugins.finding import Plugins
from fedspeak.engine.settings import Settings, make_settings
from fedspeak.engine.setup import make_refitter
from fedspeak.engine.specs import parse_spec, split_specs
from fedspeak.engine.workers import Workers
from fedspeak.frames import SCORES_SIGNAL, TABLE_OPTIONS, with_scores, with_tables

PATH_OPTIONS = ("data", "out", "plugins", "lexicon", "benchmark", "asset_costs", *TABLE_OPTIONS)
SINGULARS = {"strategy": "strategies", "plugin": "plugins"}


class Regressor(Protocol):
    def fit(self, x: Any, y: Any, /) -> Any: ...

    def predict(self, x: Any, /) -> Any: ...


File = Path | str
Plugin = str | Callable[..., Any]  # a spec such as "top:20", or the function or class itself
PluginSource = File | ModuleType | Callable[..., Any]
PluginSources = PluginSource | Sequence[PluginSource]
TableSource: TypeAlias = File | pd.DataFrame | pd.Series | Mapping[Any, float]


@dataclass(frozen=True)
class Job:
    refitter: Refitter
    workers: Workers


def merge_options(config: File | None, given: Mapping[str, Any]) -> dict[str, Any]:
    """The study file's options, under those given that are not None."""
    stored = _read_config(Path(config)) if config else {}
    return stored | {SINGULARS.get(name, name): value for name, value in given.items() if value is not None}


class Request:
    """A caller's options, sorted into the data, the way to run, and the `options` that become settings."""

    def __init__(self, data: Any, config: File | None, given: Mapping[str, Any]) -> None:
        options = merge_options(config, {"data": data, **given})
        self.out = options.pop("out", None)
        tables = {name: options.pop(name) for name in TABLE_OPTIONS if name in options}
        self.data = with_tables(options.pop("data", None), tables)
        if self.data is None:
            raise InputError(
                "No data was given. Name a study folder, set `data` in the study file, or in Python give"
                " `prices`."
            )
        self._scores = None
        if isinstance(options.get("signal"), pd.DataFrame | pd.Series):
            self._scores, options["signal"] = options["signal"], SCORES_SIGNAL
        self.plugin_sources = as_list(options.pop("plugins", ()))
        self.workers = Workers(options.pop("jobs", -1), options.pop("cluster", None))
        self.cache, self.dayfirst = options.pop("cache", True), options.pop("dayfirst", None)
        if "exchange" not in options and (exchange := recorded_exchange(self.data)):
            options["exchange"] = exchange
        self.options = options
        self._notes: list[str] = []  # on the files that the options name

    def plain_values(self, options: Mapping[str, Any], plugins: Plugins) -> dict[str, Any]:
        """The options with names in the place of functions, and contents in the place of files."""
        contents = _file_contents(options, self.dayfirst, self._notes)
        return {**options, **_plugin_names(options, plugins), **contents}

    def study(self, settings: Settings) -> Study:
        meanwhile, exchange = partial(_load_kernels, settings), settings.exchange
        with ThreadPoolExecutor(1) as beside:
            if settings.signal and settings.keeps_positions:  # a model has its own reasons to load numba
                beside.submit(_load_position_kernels)
            study = load_study(self.data, self.dayfirst, self.cache, self.workers.jobs, meanwhile, exchange)
        refuse_other_exchange(study.prices, exchange)
        provenance = study.provenance.noting(self._notes).model_copy(update={"exchange": exchange})
        study = replace(study, provenance=provenance)
        return study if self._scores is None else with_scores(study, self._scores, self.dayfirst)

    def refitter(self) -> Refitter:
        """Load the study and prepare its backtest."""
        plugins = Plugins(self.plugin_sources)
        settings = make_settings(**self.plain_values(self.options, plugins))
        return make_refitter(self.study(settings), settings, plugins, Cache.of_user(self.cache))


def make_job(data: StudySource | None, config: File | None = None, given: Mapping[str, Any] = {}) -> Job:
    """Load the study and prepare its backtest. `given` holds any of `RunOptions`."""
    request = Request(data, config, given)
    return Job(request.refitter(), request.workers)


def _plugin_names(options: Mapping[str, Any], plugins: Plugins) -> dict[str, Any]:
    names: dict[str, Any] = {}
    if options.get("signal"):
        if unused := [name for name in ("model", "grid", "label") if name in options]:
            raise InputError(
                f"--signal is the forecast itself, so --{unused[0]} would go unused. Give only one."
            )
        if callable(options["signal"]):
            names["signal"] = plugins.name_of("feature group", options["signal"])
    if "model" in options:
        names["model"] = plugins.name_of("model", options["model"])
    if "features" in options:
        listed = (
            split_specs(each) if isinstance(each, str) else [each] for each in as_list(options["features"])
        )
        names["features"] = [plugins.name_of("feature group", each) for each in chain.from_iterable(listed)]
    if "strategies" in options:
        named = (plugins.name_of("strategy", each) for each in as_list(options["strategies"]))
        names["strategies"] = tuple(dict.fromkeys(named))
    return names


def _file_contents(options: Mapping[str, Any], dayfirst: bool | None, notes: list[str]) -> dict[str, Any]:
    contents: dict[str, Any] = {}
    if (lexicon := options.get("lexicon")) is not None:
        contents["lexicon"] = read_lexicon(lexicon if isinstance(lexicon, Mapping) else as_list(lexicon))
    if (benchmark := options.get("benchmark")) is not None and not _is_a_name(benchmark):
        table = read_table("benchmark", benchmark, ["date", "return"], dayfirst, notes)
        contents["benchmark"] = dict(zip(table["date"].dt.strftime("%Y-%m-%d"), table["return"], strict=True))
    if "asset_costs" in options:
        contents["asset_costs"] = dict(
            read_table("costs", options["asset_costs"], ["asset", "cost_bps"]).to_numpy()
        )
    return contents


def _is_a_name(benchmark: Any, folder: Path = Path()) -> bool:
    return (
        isinstance(benchmark, str)
        and Path(benchmark).name == benchmark
        and not (folder / benchmark).is_file()
    )


def _load_kernels(settings: Settings) -> None:
    """New transcripts mean refits, whose kernels take half as long to load as the transcripts to read."""
    if not settings.signal and parse_spec(settings.model).name == "rf":
        from fedspeak.signals.models import forest

        forest.load_kernels()


def _load_position_kernels() -> None:
    from fedspeak.engine.trading.positions import kernels

    kernels.load()


def as_list(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]


def read_table(
    kind: str,
    source: Any,
    columns: Iterable[str],
    dayfirst: bool | None = None,
    notes: list[str] | None = None,
) -> pd.DataFrame:
    """From a file, a DataFrame, or a Series or dict of the second column by the first."""
    if isinstance(source, Mapping | pd.Series):
        source = pd.DataFrame(list(source.items()), columns=list(columns))
    return read_input(kind, source, dayfirst=dayfirst, notes=notes)


def _read_config(path: Path) -> dict[str, Any]:
    """Its keys are the options' names, and its paths start from its own folder."""
    try:
        stored = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except ValueError as error:
        raise InputError(f"{path}: is not valid TOML in UTF-8: {error}. Correct the file.") from None
    options = {key.lower().replace("-", "_"): value for key, value in stored.items()}
    options = {SINGULARS.get(key, key): value for key, value in options.items()}
    for name in set(PATH_OPTIONS) & set(options):
        if isinstance(options[name], str | list) and not (
            name == "benchmark" and _is_a_name(options[name], path.parent)
        ):
            paths = [path.parent / Path(str(each)).expanduser() for each in as_list(options[name])]
            options[name] = paths if isinstance(options[name], list) else paths[0]
    return options
