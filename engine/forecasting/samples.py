"""Run the feature groups on each decision's as-of view, once."""

import threading
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from fedspeak.common.errors import InputError
from fedspeak.common.progress import track
from fedspeak.data.asof import AsOf
from fedspeak.data.market import Market
from fedspeak.engine.forecasting.groups import Group
from fedspeak.signals.design import Design
from fedspeak.signals.groups import Prepared
from fedspeak.signals.protocols import PreparesMany
from fedspeak.signals.sample import Sample, settled

AT_ONCE = 24  # decisions
ONE_AT_A_TIME = threading.RLock()  # a plugin need not be safe to call from two threads


class Samples:
    """Each period's prepared sample, made on first use.

    A user's group is shown all of `periods` in order, so its memory never depends on what is asked for.
    """

    def __init__(
        self, market: Market, groups: list[Group], require: Sequence[str], periods: Sequence[int]
    ) -> None:
        self._market, self._groups, self._require, self._periods = market, groups, require, periods
        self._in_order = not all(group.bound.built_in for group in groups)
        self._by_period: dict[int, Sample] = {}
        self._preparers: dict[str, Callable[[AsOf], Prepared]] = {}
        self.of_text: dict[str, list[str]] = {}  # the groups seen to read text so far, with their features
        self._ahead: dict[str, dict[int, Prepared]] = {}  # by group, what it has prepared in a batch
        self._shown = 0  # how many of `periods` the preparers have seen

    def __getitem__(self, period: int) -> Sample:
        if period not in self._by_period:
            with ONE_AT_A_TIME:
                if not self._preparers:
                    self._preparers = {group.bound.label: group.preparer() for group in self._groups}
                while period not in self._by_period:
                    following = self._periods[self._shown] if self._in_order else period
                    sample = self._prepare(following)
                    self._by_period.setdefault(following, sample)
                    self._shown += 1
        return self._by_period[period]

    def __getstate__(self) -> dict[str, Any]:
        """A cluster's worker that lacks a sample starts a replay of its own."""
        return vars(self) | {"_preparers": {}, "_shown": 0}

    def prepare(self, periods: Sequence[int]) -> None:
        """Prepare these periods' samples now, in batches for the built-in groups that are faster so."""
        lacking = [period for period in periods if period not in self._by_period]
        batches = [lacking[start : start + AT_ONCE] for start in range(0, len(lacking), AT_ONCE)]
        for batch in track(batches, "Preparing features", len(batches)):
            with ONE_AT_A_TIME:
                if all(period in self._by_period for period in batch):
                    continue  # another thread has prepared them meanwhile
                for group in self._groups:
                    if group.bound.built_in and isinstance(group.instance, PreparesMany):
                        views = [AsOf(self._market, period) for period in batch]
                        with group.bound.blamed():
                            self._ahead[group.bound.label] = dict(
                                zip(batch, group.instance.prepare_many(views), strict=True)
                            )
                for period in batch:
                    self[period]

    def stacked(self, periods: Iterable[int]) -> Sample:
        return Sample.stack([self[period] for period in periods])

    def digest(self, period: int) -> str:
        """Hash the period's rows and features, and the documents that users' groups return."""
        import joblib

        sample = self[period]
        assets = self._market.assets[sample.columns].tolist()
        documents = [
            sample.documents.get(group.bound.label) for group in self._groups if not group.bound.built_in
        ]
        return joblib.hash([assets, sample.raw.names, sample.raw.rows, sample.raw.events, documents])

    def _prepare(self, period: int) -> Sample:
        columns = self._market.candidates(period)
        view = AsOf(self._market, period, columns)
        prepared: dict[str, Prepared] = {}
        for label, prepare in self._preparers.items():
            served, ahead = view.texts_served, self._ahead.get(label, {})
            each = prepared[label] = ahead.pop(period) if period in ahead else prepare(view)
            if view.texts_served > served and label not in self.of_text:
                tables = [table for table in (each.rows, each.events) if table is not None]
                self.of_text[label] = [str(name) for table in tables for name in table.columns]
        rows = [(each.rows, each.winsorise) for each in prepared.values() if each.rows is not None]
        events = [(each.events, each.winsorise) for each in prepared.values() if each.events is not None]
        names = tuple(str(name) for table, _ in rows + events for name in table.columns)
        self._check_names(names, view)
        raw = Design(
            _numbers(rows, len(columns)), _numbers(events, view.event_count), view.event_of_asset, names
        )
        sample = Sample(
            raw,
            _ranks(raw.rows),
            np.full(len(columns), period),
            columns,
            {
                label: settled(each.documents)
                for label, each in prepared.items()
                if each.documents is not None
            },
            np.array([flag for table, flag in rows + events for _ in table.columns], dtype=bool),
        )
        if not self._require:
            return sample
        required = [[name.lower() for name in names].index(name.lower()) for name in self._require]
        complete = ~np.isnan(raw.joined()[:, required]).any(axis=1)
        return sample if complete.all() else sample.take(complete)

    def _check_names(self, names: tuple[str, ...], view: AsOf) -> None:
        if repeated := {name for name in names if names.count(name) > 1}:
            raise InputError(
                f"Two feature groups both give {sorted(repeated)}. Rename the features, or drop a group."
            )
        if unknown := [name for name in self._require if name.lower() not in map(str.lower, names)]:
            raise InputError(
                f"--require names {unknown}, which this run lacks. Its features are: {', '.join(names)}."
            )
        earlier = next(iter(self._by_period.values()), None)
        if earlier is not None and earlier.raw.names != names:
            raise InputError(
                f"On {view.date:%Y-%m-%d} the feature groups gave {list(names)}, but on another date "
                f"{list(earlier.raw.names)}. Return the same columns every time, with NaN where unknown."
            )


def _numbers(tables: list[tuple[pd.DataFrame, bool]], length: int) -> np.ndarray:
    values = np.hstack(
        [np.empty((length, 0)), *(table.to_numpy(float, na_value=np.nan) for table, _ in tables)]
    )
    return np.where(np.isfinite(values), values, np.nan)


def _ranks(values: np.ndarray) -> np.ndarray:
    """Rank each column, scaled to a mean of 0 and a variance of about 1. A missing value gets 0.

    Ties share their mean rank. pandas would do the same, but takes far longer over a day's few events.
    """
    if not values.size:
        return values
    known = (~np.isnan(values)).sum(axis=0)
    if not known.any():
        return np.broadcast_to(0.0, values.shape)  # which takes no memory
    ranks = np.empty(values.shape)
    for at, (column, ordered) in enumerate(zip(values.T, np.sort(values.T), strict=True)):
        ranks[:, at] = (ordered.searchsorted(column) + ordered.searchsorted(column, "right") + 1) / 2
    return np.where(np.isnan(values), 0, (ranks - (known + 1) / 2) * np.sqrt(12) / np.maximum(known, 1))
