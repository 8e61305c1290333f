"""Call a run's feature groups, each on a fresh copy, and check what they return."""

import copy
import inspect
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, cast

import numpy as np
import pandas as pd

from fedspeak.common.cache import Cache
from fedspeak.common.errors import InputError
from fedspeak.data.asof import COLUMN, AsOf
from fedspeak.data.events import Part, find_source, parts_named
from fedspeak.data.hindsight import cutoff_month
from fedspeak.data.market import Market
from fedspeak.data.study import Study
from fedspeak.engine.plugins.bound import Bound
from fedspeak.engine.plugins.finding import Plugins, own_parameters
from fedspeak.engine.settings import Settings
from fedspeak.engine.specs import Spec, parse_spec, parse_value
from fedspeak.signals import protocols
from fedspeak.signals.features.sources import latest_numbers
from fedspeak.signals.groups import Encoder, Prepared

KIND = "feature group"
EXPECTED = "Return a DataFrame of numbers indexed by `view.assets`, or a dict of numbers for the event"


class Group:
    """A feature group with its arguments, whether it was written as a function or as a class."""

    def __init__(self, bound: Bound, parts: Sequence[Part] = ()) -> None:
        """`parts` are the texts that `source=NAME` has it read. Its features' names then start with NAME_."""
        self.bound, self.parts = bound, tuple(parts)
        self.reads_text = "parts" in bound.arguments  # of a user's group, only running it can tell
        self.instance = own = self._new_instance()  # a user's is only asked what it declares
        self.learns = isinstance(own, protocols.Learns)
        self.takes_labels = self.learns and "labels" in inspect.signature(own.fit).parameters
        self.yearly = isinstance(own, protocols.Yearly) and own.yearly
        self.min_documents = own.min_documents if isinstance(own, protocols.NeedsDocuments) else 0
        self.standardise = own.standardise if isinstance(own, protocols.ChoosesScaling) else True
        self.tolerance = own.tolerance if isinstance(own, protocols.Approximate) else 0
        self.identity = own.identity if isinstance(own, protocols.Identified) else ""
        declared = own.trained_until if isinstance(own, protocols.Pretrained) else None
        self.trained_until = None if declared is None else cutoff_month(declared)
        self.sources: set[str] = set()  # those that it has read so far
        self.features: set[str] = set()  # the names of those that it prepares

    def fit(self, documents: Sequence[Any], view: AsOf, labels: np.ndarray | None = None) -> Encoder:
        """Learn an encoder from past documents. A group that `takes_labels` is given one label for each."""
        asked_for = {} if labels is None else {"labels": labels}
        when = f"{view.date:%Y-%m-%d}"
        # Other refits read the same documents, so a user's code gets its own.
        lent: Callable[[Any], Any] = (lambda items: items) if self.bound.built_in else copy.deepcopy
        with self.bound.blamed(when), view.reading(self.parts):
            encode = self._fresh().fit(lent(documents), view, **asked_for)
        if self.bound.built_in and isinstance(encode, protocols.KnowsMoments) and not self.parts:
            return cast(Encoder, encode)  # a wrapper would hide its moments

        def checked(documents: Sequence[Any]) -> pd.DataFrame:
            with self.bound.blamed(when):
                table = encode(lent(documents))
            if not isinstance(table, pd.DataFrame) or len(table) != len(documents):
                raise self.bound.error(
                    when, "did not encode its documents", "Return a DataFrame with a row a document"
                )
            return self._renamed(table)

        return checked

    def preparer(self) -> Callable[[AsOf], Prepared]:
        """Return a function that prepares the group's features from a view. Call it with dates in order."""
        instance = self._fresh()

        def prepare(view: AsOf) -> Prepared:
            when = f"{view.date:%Y-%m-%d}"
            view.sources_served.clear()
            with self.bound.blamed(when), view.reading(self.parts):
                has_steps = isinstance(instance, protocols.Prepares)
                result = instance.prepare(view) if has_steps else instance(view, **self.bound.arguments)
                if not self.bound.built_in and isinstance(result, Prepared):
                    result = copy.deepcopy(result)  # or a later date could change what was returned
            prepared = self._checked(result, view, when)
            if self.parts:
                prepared = replace(
                    prepared, rows=self._renamed(prepared.rows), events=self._renamed(prepared.events)
                )
            self.sources |= view.sources_served
            if not self.features:
                tables = [table for table in (prepared.rows, prepared.events) if table is not None]
                self.features = {str(name) for table in tables for name in table.columns}
            return prepared

        return prepare

    def _renamed(self, table: Any) -> Any:
        if table is None or not self.parts:
            return table
        return table.add_prefix(f"{_source_argument(parse_spec(self.bound.label))}_")

    def _fresh(self) -> Any:
        return self.instance if self.bound.built_in else self._new_instance()

    def _new_instance(self) -> Any:
        target = self.bound.fresh()
        with self.bound.blamed():
            return target(**self.bound.arguments) if isinstance(target, type) else target

    def _checked(self, result: Any, view: AsOf, when: str) -> Prepared:
        """Check what the group returned, and give it a row for each of the view's assets, in their order."""
        if isinstance(result, pd.Series):
            is_by_column = result.index.name == COLUMN  # as `view.latest` gives a source with no assets
            result = result.to_dict() if is_by_column else result.to_frame(self.bound.name)
        if isinstance(result, pd.DataFrame):
            result = Prepared(rows=result)
        elif isinstance(result, Mapping):
            result = Prepared(events=pd.DataFrame([result] * view.event_count))
        elif not isinstance(result, Prepared):
            raise self.bound.error(when, f"returned a {type(result).__name__}", EXPECTED)
        for table in (result.rows, result.events):
            if table is not None and not self.bound.built_in and not _holds_only_numbers(table):
                raise self.bound.error(when, "returned values that are not numbers", EXPECTED)
        if any(
            part is not None and len(part) != view.event_count for part in (result.events, result.documents)
        ):
            raise self.bound.error(
                when, "returned the wrong number of events", "Give one for each of `view.texts()`"
            )
        if result.rows is None or result.rows.index.equals(view.assets):
            return result
        assets = result.rows.index
        if not assets.is_unique or not assets.isin(view.assets).all():
            raise self.bound.error(when, "returned unknown or repeated assets", EXPECTED)
        return replace(result, rows=result.rows.reindex(view.assets))


def _holds_only_numbers(table: pd.DataFrame) -> bool:
    return all(dtype.kind in "biuf" for dtype in table.dtypes)


def names_numbers(spec: str, market: Market) -> bool:
    """Whether the spec is a source, or one of its columns of numbers."""
    name, dotted, column = spec.partition(".")
    if (source := find_source(market.study, name)) is None:
        return False
    return not dotted or column.lower() in map(str.lower, market.timeline(source).number_names)


def names_a_group(spec: str, market: Market, plugins: Plugins) -> bool:
    """Whether the spec is a feature group's name, with or without arguments."""
    if names_numbers(spec, market):
        return False
    if plugins.offers(KIND, spec) or re.match(r"[\w-]+ *:", spec):
        return True
    name = spec.replace("-", "_")
    return name.isidentifier() and bool({(KIND, name), (KIND, name.lower())} & plugins.available().keys())


def parts_read_by(spec: str, study: Study) -> tuple[Part, ...]:
    """Return the text that a spec such as `tone:source=calls` names, if the study has it."""
    if (named := _source_argument(parse_spec(spec))) is None:
        return ()
    try:
        return parts_named(study, [named])
    except InputError:
        return ()  # it may be an argument of the group's own, and `bind_group` refuses it if not


def bind_group(spec: str, market: Market, settings: Settings, plugins: Plugins, cache: Cache) -> Group:
    """Make the group that `spec` names: a feature group, a source, or one column of a source."""
    if names_numbers(spec, market):
        name, _, column = spec.partition(".")
        source = find_source(market.study, name)
        if plugins.offers(KIND, spec):
            raise InputError(
                f"{spec} is both a feature group and a source of the study. Name a column, as in"
                f" {source}.COLUMN, or rename the source."
            )
        return Group(Bound(KIND, spec, latest_numbers, {"source": source, "column": column}, built_in=True))

    parsed, without_source, parts = parse_spec(spec), spec, tuple[Part, ...]()
    if (named := _source_argument(parsed)) is not None and not _takes_source(parsed.name, plugins):
        parts = parts_named(market.study, [named], option=f"{spec}: source")
        without_source = str(Spec(parsed.name, [each for each in parsed.arguments if each[0] != "source"]))
    names = tuple(part.name for part in parts or market.parts)
    bound = plugins.bind(
        KIND, without_source, cache=cache, parts=names, lexicon=settings.lexicon, seed=settings.seed
    )
    return Group(replace(bound, label=spec), parts)


def _source_argument(spec: Spec) -> str | None:
    typed = dict(spec.arguments).get("source")
    return None if typed is None else str(parse_value(typed))


def _takes_source(name: str, plugins: Plugins) -> bool:
    """Whether a user's group has a parameter of that name itself."""
    target = plugins.available().get((KIND, name.replace("-", "_")))
    return callable(target) and "source" in own_parameters(KIND, target)
