"""Fit one decision. The backtest, `next`, `explain`, the audit and cluster workers all come here.

1. Take the earlier decisions whose labels have ended: all of them, or those of the last `window` months.
2. Stack their prepared rows, and drop those without a label.
3. Learn the text encodings, winsor limits, medians and scales from those rows.
4. If there is a grid, choose from it on folds of those rows.
5. Fit a new model, seeded by the run's seed and the decision's date.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
import pandas as pd

from fedspeak.common.cache import Cache
from fedspeak.data.asof import AsOf
from fedspeak.data.hindsight import Cutoffs, latest_cutoff
from fedspeak.data.market import Market
from fedspeak.engine.forecasting import grid
from fedspeak.engine.forecasting.estimators import new_estimator, seed_for
from fedspeak.engine.forecasting.formula_groups import Formulas
from fedspeak.engine.forecasting.groups import Group
from fedspeak.engine.forecasting.keys import Keys
from fedspeak.engine.forecasting.labels import Label, make_label, mean_by_event
from fedspeak.engine.forecasting.samples import ONE_AT_A_TIME, Samples
from fedspeak.engine.forecasting.schedule import Schedule
from fedspeak.engine.plugins.bound import Bound
from fedspeak.engine.plugins.finding import Plugins
from fedspeak.engine.settings import Settings
from fedspeak.engine.timing import Timing
from fedspeak.signals.design import Design, fit_model, predict_with
from fedspeak.signals.feature_map import FeatureMap
from fedspeak.signals.formulas.formula import Values
from fedspeak.signals.groups import Encoder
from fedspeak.signals.protocols import FitsMoments, LearnsFromRanks, LearnsInOrder, ReadsGroup
from fedspeak.signals.sample import Sample


@dataclass(frozen=True)
class Training:
    """The labelled rows of one refit, with their labels `y` and the features learned from them."""

    period: int  # the decision at which it is fitted
    date: pd.Timestamp
    sample: Sample
    y: np.ndarray
    features: FeatureMap


@dataclass(frozen=True)
class Fitted:
    """A model as it was fitted at one refit."""

    bound: Bound
    model: Any
    training: Training
    chosen: dict[str, Any]  # from the grid

    @cached_property
    def ranked(self) -> bool:
        return isinstance(self.model, LearnsFromRanks) and self.model.learns_from_ranks

    @cached_property
    def _reads(self) -> str | None:
        return self.bound.target.reads if isinstance(self.bound.target, ReadsGroup) else None

    def design(self, sample: Sample) -> Design:
        return self.training.features.transform(sample, self.ranked, self._reads)

    def predict(self, sample: Sample) -> np.ndarray:
        return self._forecast(self.design(sample))

    def predict_each(self, stacked: Sample, lengths: Iterable[int]) -> list[np.ndarray]:
        """Forecast several stacked decisions. They are encoded at once, and the model sees one at a time."""
        design, cuts = self.design(stacked), accumulate(lengths, initial=0)
        return [self._forecast(design.stretch(start, stop)) for start, stop in pairwise(cuts)]

    def _forecast(self, design: Design) -> np.ndarray:
        when = f"{self.training.date:%Y-%m-%d}"
        with self.bound.blamed(when):
            forecasts = np.asarray(predict_with(self.model, design), dtype=float).ravel()
        if len(forecasts) != len(design) or not np.isfinite(forecasts).all():
            raise self.bound.error(
                when, "forecast NaN or the wrong number of values", "Return a finite number a row"
            )
        return forecasts


class Refitter:
    """Everything that is needed to forecast any decision of one run. Each part is made on first use."""

    def __init__(
        self,
        market: Market,
        settings: Settings,
        plugins: Plugins,
        cache: Cache,
        decisions: list[int] | None = None,
        label: Label | None = None,
    ) -> None:
        """Give `decisions` to forecast beyond the market's own, and `label` to learn other than the run's."""
        self.market, self.settings, self.plugins, self.cache = market, settings, plugins, cache
        self.timing = Timing(market, settings)
        self.label = label or make_label(settings.label, self.timing, market)
        self._decisions = decisions
        self._models: dict[str, Bound] = {}
        self._yearly: dict[tuple[str, int], Encoder] = {}

    @property
    def decisions(self) -> list[int]:
        return self.market.decisions if self._decisions is None else self._decisions

    @cached_property
    def formulas(self) -> Formulas:
        return Formulas(self.market, self.settings, self.plugins, self.cache, self._learner)

    @cached_property
    def signal(self) -> Values | None:
        """The signal at all decisions, if it is a formula or a column. It then needs no samples."""
        return self.formulas.signal(self.groups, self.decisions)

    def forget_rows(self) -> None:
        """Free the signal's grid and each decision's assets. They are worked out again if they are needed."""
        for name in ("signal", "schedule"):
            vars(self).pop(name, None)
        self.market.forget_candidates()

    @cached_property
    def groups(self) -> list[Group]:
        groups = [self.formulas.group(spec, self.decisions) for spec in self.settings.features]
        for group in groups:
            if group.trained_until:
                self.market.read.pretrained[group.bound.label] = group.trained_until
        return groups

    @cached_property
    def samples(self) -> Samples:
        return Samples(self.market, self.groups, self._required, self.decisions)

    @cached_property
    def schedule(self) -> Schedule:
        if self._chooses_by_samples:
            self.samples.prepare(self.decisions)
        least = max(self.label.min_documents, *(group.min_documents for group in self.groups))
        return Schedule(self.market, self.settings, self.label, self.decisions, self._columns, least)

    @cached_property
    def keys(self) -> Keys:
        return Keys(self.market, self.settings, self.groups, self.samples, self.decisions)

    def key(self, *more: str) -> str:
        """Return a cache key for a figure that depends on the whole run's forecasts and outcomes."""
        return self.keys.of_everything(*more)

    @property
    def tolerance(self) -> float:
        """How far a repeat may differ: not at all, unless a feature group says otherwise."""
        return max(group.tolerance for group in self.groups)

    @property
    def only_built_in_groups(self) -> bool:
        return all(group.bound.built_in for group in self.groups)

    @property
    def reads_text(self) -> bool:
        if self.learns_in_order(self.settings.model):
            return True
        if any(group.reads_text for group in self.groups):
            return True
        return not self.only_built_in_groups and bool(self._of_text())

    @property
    def text_features(self) -> set[str]:
        """The prepared features that come from text."""
        return {name for names in self._of_text().values() for name in names}

    @property
    def hindsight(self) -> Cutoffs:
        """The cut-off of each language model that has been read so far, by its source or feature group.

        Only running a plugin shows what it reads, so ask once the work in question is done.
        """
        market = self.market
        return market.read.cutoffs() | market.read.cutoffs_of(market.event_sources)

    @property
    def trained_until(self) -> pd.Timestamp | None:
        """The end of the last month that is in hindsight, or None if no month is."""
        return latest_cutoff(self.hindsight)

    @property
    def trained_until_by_feature(self) -> dict[str, pd.Timestamp]:
        """The end of hindsight for each feature, of those prepared so far, that rests on a language model."""
        by_feature: dict[str, pd.Timestamp] = {}
        for group in self.groups:
            cutoffs = self.market.read.cutoffs_of(group.sources)
            if group.trained_until:
                cutoffs[group.bound.label] = group.trained_until
            if (month := latest_cutoff(cutoffs)) is not None:
                by_feature |= dict.fromkeys(group.features, month)
        return by_feature

    def view(self, period: int) -> AsOf:
        return AsOf(self.market, period)

    def features(self, period: int) -> pd.DataFrame:
        sample = self.samples[period]
        return pd.DataFrame(sample.raw.joined(), self.market.assets[sample.columns], list(sample.raw.names))

    def bind_model(self, spec: str) -> Bound:
        if spec not in self._models:
            self._models[spec] = self.plugins.bind("model", spec, features=self.settings.groups)
        return self._models[spec]

    def learns_in_order(self, spec: str) -> bool:
        """Whether this model is walked forward by `in_order.py`, and not by `training` and `fit`."""
        if self.settings.signal:
            return False
        bound = self.bind_model(spec)
        return bound.built_in and isinstance(bound.target, LearnsInOrder)

    def prepare_for(self, refits: Iterable[int]) -> None:
        """Prepare all that these refits need now, so that parallel ones only read it."""
        schedule = self.schedule
        needed = {
            period
            for at in refits
            for period in [*schedule.training_periods(at), *schedule.refits.get(at, [at])]
        }
        self.samples.prepare(sorted(needed))

    def labelled(self, periods: Iterable[int]) -> Sample:
        return self._with_labels(self.samples.stacked(periods))

    def training(self, period: int, sample: Sample | None = None) -> Training:
        """Gather the rows to train on at this refit, and learn their features.

        Folds and the papers' splits give a `sample` to use in the place of the decision's own rows.
        """
        own_rows = sample is None
        if sample is None:
            sample = self.labelled(self.schedule.training_periods(period))
        encoders = {}
        for group in self.groups:
            if group.learns and group.yearly and own_rows:
                encoders[group.bound.label] = self._yearly_encoder(group, period)
            elif group.learns:
                encoders[group.bound.label] = self._learn(group, sample, period)
        unscaled = {group.bound.label for group in self.groups if not group.standardise}
        y = self.label.values(sample.periods, sample.columns)
        return Training(
            period, self.market.clock.date(period), sample, y, FeatureMap(sample, encoders, unscaled)
        )

    def encoder(self, group: Group, period: int) -> Encoder:
        """Return the encoder that one group learns at this refit."""
        if group.yearly:
            return self._yearly_encoder(group, period)
        return self._learn(group, self.labelled(self.schedule.training_periods(period)), period)

    def fit(self, training: Training, spec: str, chosen: dict[str, Any] | None = None) -> Fitted:
        if chosen is None:
            has_grid = self.settings.grid and spec == self.settings.model
            chosen = self._search(training, spec) if has_grid else {}
        bound = self.bind_model(spec)
        with bound.blamed(f"{training.date:%Y-%m-%d}"):
            model = new_estimator(bound, seed_for(self.settings.seed, training.date), chosen)
            fitted = Fitted(bound, model, training, chosen)
            if bound.built_in and isinstance(model, FitsMoments):
                moments = training.features.moments(training.y)
                if moments and model.fit_moments(moments):
                    return fitted
            extra = {"every_month": self._every_month(training)} if fitted.ranked else {}
            fit_model(model, fitted.design(training.sample), training.y.copy(), **extra)
        return fitted

    @property
    def _required(self) -> tuple[str, ...]:
        if self.settings.signal:
            return (*self.settings.require, self.settings.signal)
        return self.settings.require

    def _of_text(self) -> dict[str, list[str]]:
        """Return the features of each group that reads text. Only preparing a sample shows which do."""
        if self.decisions:
            self.samples[self.decisions[-1]]
        return self.samples.of_text

    @property
    def _chooses_by_samples(self) -> bool:
        """Whether only a decision's sample can tell which of its assets have the values that they need."""
        return bool(self.settings.require) or (bool(self.settings.signal) and self.signal is None)

    def _columns(self, period: int) -> np.ndarray:
        if self._chooses_by_samples:
            return self.samples[period].columns
        columns = self.market.candidates(period)
        if self.signal is None:
            return columns
        missing = np.isnan(self.signal.at(period, columns))
        return columns[~missing] if missing.any() else columns

    def _learner(self, market: Market, settings: Settings) -> "Refitter":
        """Make the refitter that learns a formula's feature, at every event that `next` could ask for."""
        return Refitter(market, settings, self.plugins, self.cache, market.event_periods)

    def _with_labels(self, sample: Sample) -> Sample:
        has_label = ~np.isnan(self.label.values(sample.periods, sample.columns))
        return sample if has_label.all() else sample.take(has_label)

    def _learn(self, group: Group, sample: Sample, period: int) -> Encoder:
        labels = None
        if group.takes_labels:
            of_rows = self.label.values(sample.periods, sample.columns)
            labels = mean_by_event(of_rows, sample.raw.event_of_row, len(sample.raw.events))
        return group.fit(sample.documents.get(group.bound.label, ()), self.view(period), labels)

    def _yearly_encoder(self, group: Group, period: int) -> Encoder:
        """Return the encoder of this year's first refit. Only a built-in's is shared among refits."""
        clock = self.market.clock
        opening = clock.first_of(clock.month(period) // 12 * 12)
        first = next((early for early in self.schedule.refits if opening <= early <= period), period)
        with ONE_AT_A_TIME:
            if not group.bound.built_in or (group.bound.label, first) not in self._yearly:
                sample = self.labelled(self.schedule.training_periods(first))
                self._yearly[group.bound.label, first] = self._learn(group, sample, first)
            return self._yearly[group.bound.label, first]

    def _search(self, training: Training, spec: str) -> dict[str, Any]:
        """Choose the grid's candidate with the least squared error. Each fold relearns the features."""
        candidates, sample = grid.candidates_of(self.settings.grid), training.sample
        errors = np.zeros(len(candidates))
        for period, past, held_out in grid.folds(sample.periods, self.schedule):
            inner, tested = self.training(period, sample.take(past)), sample.take(held_out)
            for at, candidate in enumerate(candidates):
                forecasts = self.fit(inner, spec, candidate).predict(tested)
                errors[at] += ((forecasts - training.y[held_out]) ** 2).sum()
        return candidates[errors.argmin()]

    @cached_property
    def _all_months(self) -> tuple[list[int], Samples]:
        """The periods of all decisions and of every month's last close, and the samples of those periods."""
        market = self.market
        closes = market.clock.first_of(np.arange(market.monthly.first, market.monthly.last) + 1) - 1
        periods = [
            period for period in np.union1d(closes, self.decisions).tolist() if len(market.candidates(period))
        ]
        if periods == self.decisions:
            return periods, self.samples
        return periods, Samples(market, self.groups, self._required, periods)

    def _every_month(self, training: Training) -> tuple[np.ndarray, ...]:
        """Return the ranks, months and labels of every ended month, for a model that learns from ranks."""
        with ONE_AT_A_TIME:
            periods, samples = self._all_months
        first = training.sample.periods[0] if self.settings.window else periods[0]
        past = self.label.ended([period for period in periods if period >= first], training.period)
        sample = self._with_labels(samples.stacked(past))
        labels = self.label.values(sample.periods, sample.columns)
        return sample.ranks, self.market.clock.months(sample.periods), labels
