"""The two kinds of study, of conferences and of earnings calls, behind one set of functions."""

from collections.abc import Callable, Mapping
from pathlib import Path

import pandas as pd

from fedspeak.data.calls.folder import is_call_folder, load_calls
from fedspeak.data.calls.market import CallMarket
from fedspeak.data.calls.study import CallStudy
from fedspeak.data.folder import StudySource, load_study
from fedspeak.data.market import Market
from fedspeak.data.study import Provenance, Study

AnyStudy = Study | CallStudy
AnySource = StudySource | CallStudy


def load(
    data: AnySource,
    dayfirst: bool | None = None,
    cache: bool = True,
    jobs: int = -1,
    meanwhile: Callable[[], None] | None = None,
) -> AnyStudy:
    """Read and check a study folder, or a dict of its tables as paths or DataFrames."""
    if isinstance(data, Study | CallStudy):
        return data
    holds_calls = "calls" in data if isinstance(data, Mapping) else is_call_folder(Path(data))
    return load_calls(data, dayfirst) if holds_calls else load_study(data, dayfirst, cache, jobs, meanwhile)


def study_from_tables(tables: Mapping[str, pd.DataFrame], provenance: Provenance) -> AnyStudy:
    """The inverse of `study.tables()`."""
    kind = CallStudy if "calls" in tables else Study
    return kind(**tables, provenance=provenance)


def open_market(study: AnyStudy, min_market_cap: float = 0) -> Market:
    return (
        CallMarket(study, min_market_cap) if isinstance(study, CallStudy) else Market(study, min_market_cap)
    )
