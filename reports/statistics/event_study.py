"""How prices moved around events, by fifth of the forecast, and what each day of waiting costs.

Day 0 ends at the first close at which the event could be traded, so its return cannot be earned.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

from fedspeak.common.threads import on_threads
from fedspeak.reports.statistics.analysis import Analysis
from fedspeak.reports.statistics.inference import t_critical
from fedspeak.reports.statistics.quantiles import QUANTILES, fifth_of, peers_of
from fedspeak.reports.statistics.ranks import Peers

DAYS = np.arange(-10, 31)
WINDOWS = {"before": (-10, -1), "reaction": (0, 0), "after": (1, 30)}
WAITS = range(21)
SPREAD = "spread"
DECIDED = "after_decision"  # the window "after", from the decision of a run that decides later than day 0
LEAST_DATES = 5  # for an interval


class Events(NamedTuple):
    """An entry an event. Days are rows of the returns."""

    day: np.ndarray  # of the first tradable close
    entry: np.ndarray  # of the close at which the run decided
    column: np.ndarray
    score: np.ndarray
    peers: np.ndarray  # the group that it is ranked in, from 0

    def only(self, chosen: np.ndarray) -> "Events":
        return Events(*(part[chosen] for part in self))


class EventStudy(NamedTuple):
    paths: pd.DataFrame  # `value`, `low` and `high`, by fifth and day
    windows: pd.DataFrame  # the same by fifth, or SPREAD for the highest less the lowest, and window
    counts: pd.Series  # of events, by fifth
    decay: pd.DataFrame  # the same of the rank correlation, by days waited
    lag: float  # the mean days from the first tradable close to the run's decision
    timing: bool = False  # the events are ranked, and not the assets

    def tables(self) -> dict[str, pd.DataFrame]:
        return {
            "event_study": self.windows.reset_index(names=["fifth", "window"]),
            "decay": self.decay.reset_index(names="days_waited"),
        }


class _Means(NamedTuple):
    """Mean abnormal returns by day, and each event date's part in their errors."""

    mean: np.ndarray
    influence: np.ndarray  # a row an event date, a column a day
    dates: np.ndarray
    clusters: int  # the dates that have one of its events


def around_events(analysis: Analysis) -> EventStudy | None:
    """None without daily prices. Abnormal returns are those beyond the day's mean over all assets.

    Where an event gives every asset one forecast, they are that mean beyond its own average.
    """
    run, daily = analysis.run, analysis.run.market.daily
    if daily is None:
        return None
    rows, (decisions, columns) = analysis.forecasts, analysis.cells
    days = daily.first_knowing(run.market.known_in_full(decisions, columns)) - daily.first
    entries = daily.clock.period_of(rows["decision"] + pd.Timedelta(days=1)) - 1 - daily.first
    events = Events(days, entries, columns, rows["forecast"].to_numpy(), peers_of(analysis, rows))
    events = events.only((days >= 0) & (entries < len(daily.returns)))
    hold_days = run.settings.hold_periods * daily.clock.per_year // run.market.clock.per_year
    means = pd.DataFrame(daily.returns).mean(axis=1)
    study = event_study(daily.returns - means.to_numpy()[:, None], events, hold_days)
    if study or run.market.by_asset:
        return study
    events = events.only(np.unique(events.entry, return_index=True)[1])
    alone = events._replace(column=0 * events.column, peers=0 * events.peers)
    study = event_study((means - means.mean()).to_numpy()[:, None], alone, hold_days)
    return study and study._replace(timing=True)


def event_study(abnormal: np.ndarray, events: Events, hold_days: int) -> EventStudy | None:
    """`abnormal` has a row a day and a column an asset. None if the scores rank nothing."""
    fifths = fifth_of(events.score, events.peers)
    if not fifths.any():
        return None
    events, fifths = events.only(fifths > 0), fifths[fifths > 0]
    means = _by_fifth(abnormal, events.day, events.column, fifths)
    spans = {name: (means, window) for name, window in WINDOWS.items()}
    if (events.entry > events.day).any():
        spans[DECIDED] = _by_fifth(abnormal, events.entry, events.column, fifths), WINDOWS["after"]
    windows = {
        (fifth, name): _cumulate(each[fifth], *window).iloc[-1]
        for fifth in means
        for name, (each, window) in spans.items()
    }
    return EventStudy(
        pd.concat(
            {fifth: _cumulate(each, DAYS[0], DAYS[-1]) for fifth, each in means.items() if fifth != SPREAD}
        ),
        pd.DataFrame(windows).T,
        pd.Series(fifths).value_counts().sort_index(),
        _decay(abnormal, events, hold_days),
        float(np.mean(events.entry - events.day)),
    )


def _by_fifth(
    abnormal: np.ndarray, day: np.ndarray, column: np.ndarray, fifths: np.ndarray
) -> dict[int | str, _Means]:
    dates = np.unique(day)
    means: dict[int | str, _Means] = {
        fifth: _means(abnormal, day[fifths == fifth], column[fifths == fifth], dates)
        for fifth in np.unique(fifths).tolist()
    }
    low, high = means[1], means[QUANTILES]
    means[SPREAD] = _Means(
        high.mean - low.mean, high.influence - low.influence, dates, min(high.clusters, low.clusters)
    )
    return means


def _means(abnormal: np.ndarray, day: np.ndarray, column: np.ndarray, dates: np.ndarray) -> _Means:
    """A day's mean is over the events that have a return on it."""
    padded = np.pad(abnormal, [(-DAYS[0], DAYS[-1]), (0, 0)], constant_values=np.nan)
    windows = sliding_window_view(padded, len(DAYS), axis=0)
    sums, counts = np.zeros((2, len(dates), len(DAYS)))
    own = pd.Series(column).groupby(dates.searchsorted(day)).indices
    for at, rows in own.items():
        moves = windows[dates[at], column[rows]]
        sums[at], counts[at] = np.nansum(moves, axis=0), np.isfinite(moves).sum(axis=0)
    total = counts.sum(axis=0).clip(min=1)
    mean, correction = sums.sum(axis=0) / total, np.sqrt(len(own) / max(1, len(own) - 1))
    return _Means(mean, (sums - counts * mean) / total * correction, dates, len(own))


def _cumulate(means: _Means, first: int, last: int) -> pd.DataFrame:
    """Errors are clustered by the event's date or, as windows overlap, by the return's: the larger."""
    inside = (first <= DAYS) & (last >= DAYS)
    influence, dates = means.influence[:, inside], means.dates
    by_event_date = (influence.cumsum(axis=1) ** 2).sum(axis=0)
    running, by_return_date = np.zeros(dates[-1] - dates[0] + len(DAYS)), []
    for at, column in enumerate(influence.T):
        running[dates - dates[0] + at] += column
        by_return_date.append(running @ running)
    errors = np.sqrt(np.maximum(by_event_date, by_return_date))
    return _interval(means.mean[inside].cumsum(), errors, means.clusters).set_axis(DAYS[inside])


def _decay(abnormal: np.ndarray, events: Events, hold_days: int) -> pd.DataFrame:
    """The rank correlation, among peers, of the score with a hold entered so many days late.

    Every wait uses the same events: those with a return on the first day, whose latest hold ends in the data.
    """
    inside = events.entry + WAITS[-1] + hold_days < len(abnormal)
    inside[inside] = ~np.isnan(abnormal[events.entry[inside] + 1, events.column[inside]])
    _, entry, column, score, groups = events.only(inside)
    peers = Peers(groups)
    scores = peers.percentiles(score) - 0.5
    if not scores.any():
        return pd.DataFrame(columns=["value", "low", "high"])
    total, span = np.nancumsum(abnormal, axis=0), 3 * hold_days - 2
    moves, cells = total[hold_days:] - total[:-hold_days], entry * total.shape[1] + column

    def after(wait: int) -> tuple[float, float]:
        outcomes = peers.percentiles(moves[wait:].take(cells)) - 0.5
        products = scores * outcomes
        products /= np.sqrt((scores @ scores) * (outcomes @ outcomes)) or np.nan
        # Bartlett's weights over `span` days, for holds that overlap.
        sums = np.convolve(np.bincount(entry, products - products.mean()), np.ones(span))
        return products.sum(), float(np.sqrt(sums @ sums / span))

    values, errors = np.transpose(on_threads(after, WAITS, len(entry)))
    stretches = len(np.unique(entry // span))
    correction = np.sqrt(stretches / max(1, stretches - 1))
    return _interval(values, errors * correction, stretches)


def _interval(values: np.ndarray, errors: np.ndarray, clusters: int) -> pd.DataFrame:
    critical = t_critical(clusters - 1) if clusters >= LEAST_DATES else np.nan
    return pd.DataFrame(
        {"value": values, "low": values - critical * errors, "high": values + critical * errors}
    )
