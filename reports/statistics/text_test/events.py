"""A run's events, with their words and features, taken from what its forecasts were prepared from."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fedspeak.data.asof import AsOf
from fedspeak.data.market import Market
from fedspeak.data.months import END_OF_DAY
from fedspeak.data.panel import Panel
from fedspeak.data.timeline import EVERY_ASSET
from fedspeak.engine.forecasting.refit import Refitter
from fedspeak.reports.statistics.text_test.flips import Texts
from fedspeak.signals.sample import Sample
from fedspeak.signals.text.corpus import Corpus
from fedspeak.signals.text.counting import count_words, share_matrix
from fedspeak.signals.text.words import WordCounts

MOST_WORDS = 4000


@dataclass(frozen=True)
class Events:
    """Arrays with a row an event. Its return runs over the periods from `first` up to `stop`."""

    decisions: np.ndarray  # on the run's clock
    columns: np.ndarray  # the asset, or EVERY_ASSET
    first: np.ndarray
    stop: np.ndarray
    documents: Corpus
    features: np.ndarray  # those made from text
    controls: np.ndarray  # the others

    def __len__(self) -> int:
        return len(self.decisions)

    def take(self, rows: np.ndarray) -> "Events":
        """`rows` are places or flags."""
        return Events(*(values[rows] for values in vars(self).values()))

    def with_words(self) -> "Events":
        return self if self.documents.sizes.all() else self.take(self.documents.sizes > 0)

    def texts(self) -> Texts:
        return Texts(*share_matrix(self.documents, MOST_WORDS), self.features)


def held(refitter: Refitter) -> Events:
    """Every event of the run, those before its first forecast too, over its hold."""
    market, settings = refitter.market, refitter.settings
    sample = refitter.samples.stacked(refitter.schedule.columns)
    raw = sample.raw
    rows = np.unique(raw.event_of_row, return_index=True)[1]  # each event's first
    values = np.hstack([raw.rows[rows], raw.events]) if market.by_asset else raw.events
    is_text = np.isin(raw.names, list(refitter.text_features))[len(raw.names) - values.shape[1] :]
    decisions = sample.periods[rows]
    return Events(
        decisions,
        sample.columns[rows] if market.by_asset else np.full(len(rows), EVERY_ASSET),
        decisions + settings.horizon,
        decisions + settings.horizon + settings.hold_periods,
        Corpus.of(_documents(refitter, sample)),
        values[:, is_text],
        values[:, ~is_text],
    ).with_words()


def reacting(events: Events, market: Market, daily: Panel) -> Events:
    """The same texts, over the days from when they were heard to the first tradable close.

    A month's texts for one asset are one event to the monthly clock, and here one for each day.
    """
    rows = _rows_of(events, market, daily)
    days = rows.groupby(["event", "last"], sort=True)["first"].min().reset_index()
    split = days["event"].duplicated(keep=False).to_numpy()
    own = events.take(days["event"].to_numpy())
    documents = own.documents
    if split.any():
        by_day = count_words(_joined(rows[rows["event"].isin(days["event"][split])], market))
        places = np.where(split, len(own) + split.cumsum() - 1, np.arange(len(own)))
        documents = Corpus.joined([documents, by_day])[places]
    own.features[split] = np.nan
    first, stop = days["first"].to_numpy(), days["last"].to_numpy() + 1
    # The other features are of the decision, by which some already hold the reaction.
    return Events(
        own.decisions, own.columns, first, stop, documents, own.features, own.controls[:, :0]
    ).with_words()


def _rows_of(events: Events, market: Market, daily: Panel) -> pd.DataFrame:
    """Each `part` and `row` of text that is new at an `event`, and the `first` and `last` day of its move."""
    index = pd.MultiIndex.from_arrays([events.decisions, events.columns])
    tables = []
    for at, part in enumerate(market.parts):
        timeline = market.timeline(part)
        known = timeline.table["known"]
        last = daily.first_knowing(known)
        # Without a time of day, it may have been heard before that day's close.
        heard = known.mask(known - known.dt.normalize() >= END_OF_DAY, known.dt.normalize())
        first = np.where(daily.clock.closes(last - 1) >= heard.to_numpy(), last - 1, last)
        event = index.get_indexer(pd.MultiIndex.from_arrays([timeline.periods, timeline.columns]))
        table = {"event": event, "part": at, "row": np.arange(len(known)), "first": first, "last": last}
        tables.append(pd.DataFrame(table)[event >= 0])
    return pd.concat(tables, ignore_index=True)


def _joined(rows: pd.DataFrame, market: Market) -> list[str]:
    """A text for each event and last day, in that order."""
    groups = rows.groupby(["event", "last"], sort=True)
    places, texts = groups.ngroup().to_numpy(), [""] * groups.ngroups
    for at, part in enumerate(market.parts):
        own = (rows["part"] == at).to_numpy()
        spoken = part.texts(market.timeline(part).table, rows["row"].to_numpy()[own])
        for place, text in zip(places[own].tolist(), spoken, strict=True):
            texts[place] += f"\n{text}"
    return texts


def _documents(refitter: Refitter, sample: Sample) -> Sequence[WordCounts]:
    """The `text` group's counts, if the run has them."""
    for group in refitter.groups:
        if group.bound.built_in and group.bound.name == "text":
            return sample.documents[group.bound.label]
    views = (AsOf(refitter.market, period, columns) for period, columns in refitter.schedule.columns.items())
    return count_words([text for view in views for text in view.texts()])
