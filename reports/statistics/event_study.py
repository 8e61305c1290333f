"""How prices moved around events, by fifth of the forecast, and what each day of waiting costs.

Day 0 ends at the first auction at which the run could trade the event, so its return cannot be earned. If
that auction is an open, day 0 is the night before it, and day 1 is the rest of its day.
"""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fedspeak.common.repeats import each_group, numbered, run_starts
from fedspeak.common.threads import Rows, blocks, by_blocks, on_threads, rows_where, whole_groups
from fedspeak.data.auctions import is_open
from fedspeak.reports.statistics.analysis import Analysis, mean_returns
from fedspeak.reports.statistics.inference import (
    clustered_errors,
    clustered_variance,
    newey_west_variance,
    t_critical,
)
from fedspeak.reports.statistics.quantiles import QUANTILES, fifth_of, peers_of
from fedspeak.reports.statistics.ranks import Peers

DAYS = np.arange(-10, 31)
WINDOWS = {"before": (-10, -1), "reaction": (0, 0), "after": (1, 30)}
WAITS = range(21)
SPREAD = "spread"
DECIDED = "after_decision"  # the window "after", from the decision of a run that decides later than day 0
HOLD = "hold"  # the window that the run itself holds, from its entry to its exit
LEAST_DATES = 5  # for an interval
AUCTIONS_AT_ONCE = 32


class Events(NamedTuple):
    """Arrays with an item an event. Auctions are rows of the returns: closes, or opens and closes in turn."""

    day: np.ndarray  # the first auction at which it could be traded
    entry: np.ndarray  # the auction at which the run decided
    column: np.ndarray
    score: np.ndarray
    peers: np.ndarray  # the group that it is ranked in, from 0
    held: np.ndarray | None = None  # the abnormal return of the run's own hold, or NaN if that has not ended

    def only(self, chosen: np.ndarray) -> "Events":
        rows = rows_where(chosen)
        parts = {name: part[rows] for name, part in self._asdict().items() if part is not None}
        return self._replace(**parts)


class EventStudy(NamedTuple):
    paths: pd.DataFrame  # `value`, `low` and `high`, by fifth and day
    windows: pd.DataFrame  # the same by fifth, or SPREAD for the highest less the lowest, and window
    counts: pd.Series  # of events, by fifth
    decay: pd.DataFrame  # the same of the rank correlation, by days waited
    lag: float  # the mean days from the first tradable auction to the run's decision
    timing: bool = False  # the events are ranked, and not the assets

    def tables(self) -> dict[str, pd.DataFrame]:
        return {
            "event_study": self.windows.reset_index(names=["fifth", "window"]),
            "decay": self.decay.reset_index(names="days_waited"),
        }


class _Abnormal(NamedTuple):
    """Returns less the `usual` one of their row. Only the parts that are asked for are worked out."""

    returns: np.ndarray
    usual: np.ndarray

    def part(self, start: int, stop: int, columns: np.ndarray) -> np.ndarray:
        """It is NaN in the rows that lie outside the data."""
        inside = slice(*np.clip([start, stop], 0, len(self.returns)))
        moves = self.returns[inside].take(columns, axis=1)
        moves -= self.usual[inside, None]
        if len(moves) == stop - start:
            return moves
        before = min(max(-start, 0), stop - start)
        return np.pad(moves, [(before, stop - start - before - len(moves)), (0, 0)], constant_values=np.nan)


class _Means(NamedTuple):
    """Mean abnormal returns by day, and each event date's part in their errors."""

    mean: np.ndarray
    influence: np.ndarray  # a row an event date, a column a day
    dates: np.ndarray
    clusters: int  # the dates that have one of its events


def around_events(analysis: Analysis) -> EventStudy | None:
    """Follow abnormal returns around a run's events, or return None if it has no daily prices.

    Abnormal returns are those beyond the day's mean over all assets. Where an event gives every asset one
    forecast, they are that mean beyond its own average.
    """
    run, market = analysis.run, analysis.run.market
    panel = market.panel if market.clock.daily else market.daily
    if panel is None:
        return None
    rows, (decisions, columns) = analysis.forecasts, analysis.cells
    entries = decisions
    if not market.clock.daily:
        entries = panel.clock.period_of(rows["decision"] + pd.Timedelta(days=1)) - 1
    entries, steps = entries - panel.first, panel.clock.steps

    def first_tradable(decisions: np.ndarray, columns: np.ndarray, entries: np.ndarray) -> np.ndarray:
        places, times = numbered(market.known_in_full(decisions, columns))
        return np.minimum((panel.clock.first_knowing(times) - panel.first).astype(np.int32)[places], entries)

    days = by_blocks(first_tradable, decisions, columns, entries)
    held, inside = analysis.abnormal_holds(), (days >= 0) & (entries < len(panel.returns))
    events = Events(days, entries, columns, rows["forecast"].to_numpy(), peers_of(analysis), held)
    events = events.only(inside)
    hold_days = run.settings.hold_periods * panel.clock.per_year // market.clock.per_year
    means = mean_returns(panel)
    study = event_study(panel.returns, events, hold_days, steps, means.to_numpy())
    if study or market.by_asset:
        return study
    events = events.only(~pd.Index(events.entry).duplicated())
    earned = rows["realized"][inside].groupby(entries[inside]).mean()
    alone = events._replace(
        column=0 * events.column, peers=0 * events.peers, held=(earned - earned.mean()).to_numpy()
    )
    usual = means.groupby(means.index % steps).transform("mean")  # nights and days earn differently
    study = event_study((means - usual).to_numpy()[:, None], alone, hold_days, steps)
    return study and study._replace(timing=True)


def event_study(
    returns: np.ndarray, events: Events, hold_days: int, steps: int = 1, usual: np.ndarray | None = None
) -> EventStudy | None:
    """`returns` has a column an asset, and `steps` rows a day. It is None if the scores rank nothing.

    Abnormal returns are those beyond each row's `usual` one, which is 0 if none is given.
    """
    fifths = fifth_of(events.score, events.peers)
    if not fifths.any():
        return None
    events, fifths = events.only(fifths > 0), fifths[fifths > 0]
    abnormal = _Abnormal(returns, np.zeros(len(returns)) if usual is None else usual)
    means = _by_fifth(abnormal, steps, events.day, events.column, fifths)
    spans = {name: (means, window) for name, window in WINDOWS.items()}
    if (events.entry > events.day).any():
        spans[DECIDED] = _by_fifth(abnormal, steps, events.entry, events.column, fifths), WINDOWS["after"]
    holds = None if events.held is None else _holds(events.held, events.entry, steps, fifths, hold_days)
    windows = {}
    for fifth in means:
        for name, (each, window) in spans.items():
            windows[fifth, name] = _cumulate(each[fifth], *window).iloc[-1]
        if holds is not None:
            windows[fifth, HOLD] = holds.loc[fifth]
    paths = {fifth: _cumulate(each, DAYS[0], DAYS[-1]) for fifth, each in means.items() if fifth != SPREAD}
    return EventStudy(
        pd.concat(paths),
        pd.DataFrame(windows).T,
        pd.Series({fifth: np.count_nonzero(fifths == fifth) for fifth in paths}, name="count"),
        _decay(abnormal, steps, events, hold_days),
        float(np.mean(events.entry - events.day)) / steps,
    )


def _end_of(auction: np.ndarray | int, day: np.ndarray | int, steps: int) -> np.ndarray:
    """The auction at which a day ends, for days that are counted from `auction`."""
    half_a_day = is_open(auction) * np.sign(day) if steps == 2 else 0
    return np.add(auction, steps * day) - half_a_day


def _by_fifth(
    abnormal: _Abnormal, steps: int, auction: np.ndarray, column: np.ndarray, fifths: np.ndarray
) -> dict[int | str, _Means]:
    """A day's mean is over the events that have a return on it."""
    dates = np.unique(pd.unique(auction) // steps)
    sums, counts = np.zeros((2, QUANTILES, len(dates), len(DAYS)))
    has_event = np.zeros((QUANTILES, len(dates)), bool)

    def totals_of(rows: Rows) -> _Totals:
        return _totals_by_auction(abnormal, steps, auction[rows], column[rows], fifths[rows])

    for part in on_threads(totals_of, each_group(auction // AUCTIONS_AT_ONCE), len(auction)):
        own_dates: Any = slice(None), dates.searchsorted(part.auctions // steps)
        np.add.at(sums, own_dates, part.sums)
        np.add.at(counts, own_dates, part.counts)
        np.logical_or.at(has_event, own_dates, part.events > 0)

    means: dict[int | str, _Means] = {}
    for at in np.flatnonzero(has_event.any(axis=1)).tolist():
        total = counts[at].sum(axis=0).clip(min=1)
        mean = sums[at].sum(axis=0) / total
        means[at + 1] = _Means(mean, (sums[at] - counts[at] * mean) / total, dates, int(has_event[at].sum()))
    low, high = means[1], means[QUANTILES]
    means[SPREAD] = _Means(
        high.mean - low.mean, high.influence - low.influence, dates, min(high.clusters, low.clusters)
    )
    return means


class _Totals(NamedTuple):
    auctions: np.ndarray
    events: np.ndarray  # how many there are, by fifth and auction
    sums: np.ndarray  # of their abnormal returns, by fifth, auction and day
    counts: np.ndarray  # of those returns


def _totals_by_auction(
    abnormal: _Abnormal, steps: int, auction: np.ndarray, column: np.ndarray, fifths: np.ndarray
) -> _Totals:
    """Add up the events of a few auctions that lie close together, as one product of two matrices."""
    auction_of_event, auctions = numbered(auction)
    asset_of_event, assets = pd.factorize(column)
    shape = QUANTILES, len(auctions), len(assets)
    cells = np.ravel_multi_index((fifths - 1, auction_of_event, asset_of_event), shape)
    members = np.bincount(cells, minlength=np.prod(shape)).reshape(shape).astype(float)

    # A day is one row of the returns or two. These are by auction and day.
    ends = _end_of(auctions[:, None], np.r_[DAYS[0] - 1, DAYS], steps)
    start = int(ends.min()) + 1
    first_rows, last_rows = ends[:, :-1] + 1 - start, ends[:, 1:] - start
    moves = abnormal.part(start, int(ends.max()) + 1, assets)
    is_known = ~np.isnan(moves)

    def summed(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each fifth's total in the first row of each day, and in the last."""
        by_row, own = members @ values.T, np.arange(len(auctions))[:, None]
        return by_row[:, own, first_rows], by_row[:, own, last_rows]

    first, last = summed(np.where(is_known, moves, 0))
    sums = first + last * (last_rows > first_rows)
    return _Totals(auctions, members.sum(axis=2), sums, np.maximum(*summed(is_known.astype(float))))


def _cumulate(means: _Means, first: int, last: int) -> pd.DataFrame:
    """Errors are clustered by the event's date or, as windows overlap, by the return's: the larger."""
    inside = (first <= DAYS) & (last >= DAYS)
    influence, dates = means.influence[:, inside], means.dates
    by_return_date = np.zeros((dates[-1] - dates[0] + len(DAYS), inside.sum()))
    for at, column in enumerate(influence.T):
        by_return_date[dates - dates[0] + at, at] = column
    variances = [
        clustered_variance(each.cumsum(axis=1), means.clusters) for each in (influence, by_return_date)
    ]
    errors = np.sqrt(np.maximum(*variances))
    return _interval(means.mean[inside].cumsum(), errors, means.clusters).set_axis(DAYS[inside])


def _holds(
    held: np.ndarray, entry: np.ndarray, steps: int, fifths: np.ndarray, hold_days: int
) -> pd.DataFrame:
    """Estimate the mean abnormal return of the run's own hold, by fifth and for the SPREAD."""
    names, ended = [*range(1, QUANTILES + 1), SPREAD], ~np.isnan(held)
    if not ended.any():
        return pd.DataFrame(np.nan, names, ["value", "low", "high"])
    first, last = entry[ended].min() // steps, entry[ended].max() // steps
    sums, counts = np.zeros((2, last - first + 1, QUANTILES))
    for rows in blocks(len(held)):
        cells = ((entry[rows] // steps - first) * QUANTILES + fifths[rows] - 1)[ended[rows]]
        sums += np.bincount(cells, held[rows][ended[rows]], sums.size).reshape(sums.shape)
        counts += np.bincount(cells, minlength=counts.size).reshape(counts.shape)
    sizes = np.where(counts.any(axis=0), counts.sum(axis=0), np.nan)
    mean = sums.sum(axis=0) / sizes
    influence, used = (sums - counts * mean) / sizes, np.flatnonzero(counts.any(axis=1))
    mean, influence = np.r_[mean, mean[-1] - mean[0]], np.c_[influence, influence[:, -1] - influence[:, 0]]
    errors = clustered_errors(influence[used], used, overlap=hold_days - 1)
    return _interval(mean, errors, len(np.unique(used // hold_days))).set_axis(names)


def _decay(abnormal: _Abnormal, steps: int, events: Events, hold_days: int) -> pd.DataFrame:
    """The rank correlation, among peers, of the score with a hold entered so many days late.

    Every wait uses the same events: those with a return on the first day, whose latest hold ends in the data.
    """
    parts = on_threads(
        partial(_rank_products, abnormal, steps, events, hold_days),
        whole_groups(events.peers),
        len(events.day),
    )
    by_date = pd.concat([part.by_date for part in parts]).groupby(level=0).sum()
    scores_square = sum(part.scores_square for part in parts)
    if not scores_square:
        return pd.DataFrame(columns=["value", "low", "high"])
    dates, span = by_date.index.to_numpy(), 3 * hold_days - 2
    shares = by_date.pop("events").to_numpy()
    shares = shares / shares.sum()
    scales = np.sqrt(scores_square * np.sum([part.outcomes_squares for part in parts], axis=0))
    products = by_date.to_numpy().T / np.where(scales > 0, scales, np.nan)[:, None]
    values = products.sum(axis=1)
    variances = np.array(
        [newey_west_variance(np.bincount(dates, each - each.sum() * shares), span - 1) for each in products]
    )
    stretches = len(np.unique(dates // span))
    return _interval(values, np.sqrt(variances * stretches / max(1, stretches - 1)), stretches)


class _RankProducts(NamedTuple):
    by_date: pd.DataFrame  # the number of `events`, and for each wait the sum of the ranks' products
    scores_square: float
    outcomes_squares: np.ndarray  # by wait


def _rank_products(
    abnormal: _Abnormal, steps: int, events: Events, hold_days: int, block: Rows
) -> _RankProducts:
    """Add up what `_decay` needs over one block of whole groups of peers."""
    entry, column = events.entry[block], events.column[block]
    reach = steps * (WAITS[-1] + hold_days)
    inside = entry + reach < len(abnormal.returns)
    inside[inside] = ~np.isnan(abnormal.returns[_end_of(entry[inside], 1, steps), column[inside]])
    squares = np.zeros(len(WAITS))
    if not inside.any():
        return _RankProducts(
            pd.DataFrame(columns=["events", *WAITS], dtype=float, index=entry[:0]), 0, squares
        )
    used = np.flatnonzero(inside)[entry[inside].argsort(kind="stable")]
    entry, (column, assets) = entry[used], pd.factorize(column[used])
    peers = Peers(events.peers[block][used])
    scores = peers.percentiles(events.score[block][used]) - 0.5
    first, stop = int(entry.min()), int(entry.max()) + reach + 1
    total = np.nancumsum(abnormal.part(first, stop, assets), axis=0)
    starts = np.arange(first, stop - steps * hold_days)
    moves = total[_end_of(starts, hold_days, steps) - first] - total[: len(starts)]
    cells = (entry - first).astype(np.int64) * len(assets) + column
    date_starts = run_starts(entry // steps)
    by_date: dict[str | int, np.ndarray] = {"events": np.diff(date_starts, append=len(entry))}
    for wait in WAITS:
        outcomes = peers.percentiles(moves[steps * wait :].take(cells))
        outcomes -= 0.5
        squares[wait] = outcomes @ outcomes
        outcomes *= scores
        by_date[wait] = np.add.reduceat(outcomes, date_starts)
    return _RankProducts(pd.DataFrame(by_date, entry[date_starts] // steps), scores @ scores, squares)


def _interval(values: np.ndarray, errors: np.ndarray, clusters: int) -> pd.DataFrame:
    critical = t_critical(clusters - 1) if clusters >= LEAST_DATES else np.nan
    return pd.DataFrame(
        {"value": values, "low": values - critical * errors, "high": values + critical * errors}
    )
