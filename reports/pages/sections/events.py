"""The event study: how much of the move was over before anyone could act."""

import pandas as pd

from fedspeak.reports.pages import charts
from fedspeak.reports.pages.page import Callout, Columns, Note, Section, Table, show
from fedspeak.reports.pages.sections.method import hold_in_words
from fedspeak.reports.pages.sections.skill import FIFTH_STYLES, FIFTHS
from fedspeak.reports.statistics.analysis import Analysis
from fedspeak.reports.statistics.event_study import DAYS, DECIDED, HOLD, SPREAD, EventStudy
from fedspeak.reports.statistics.inference import CONFIDENCE
from fedspeak.reports.statistics.quantiles import ranked_within

WINDOWS = {
    "before": f"Days {DAYS[0]} to -1",
    "reaction": "Day 0",
    HOLD: "The run's hold",
    "after": f"Days 1 to {DAYS[-1]}",
    DECIDED: f"{DAYS[-1]} days from the decision",
}
LONGEST_NAME = 40  # of a signal that the headline spells out
AUCTIONS = {"close": "first tradable close", "open": "first tradable open", "first": "first tradable auction"}


def events_section(analysis: Analysis, study: EventStudy) -> Section:
    settings = analysis.run.settings
    score, auction = "signal" if settings.signal else "forecast", AUCTIONS[settings.enter]
    table = study.windows.apply(_estimate, axis=1).unstack(sort=False)
    table = table[[name for name in WINDOWS if name in table]].rename(columns=WINDOWS)
    table.insert(0, "Events", study.counts)
    table = (
        table.rename(FIFTHS)
        .rename({SPREAD: "highest less lowest"})
        .reset_index(names=f"Fifth of the {score}")
    )
    if study.timing:
        sentences = [
            f"Each event gives all assets one {score}, so the events are sorted, and the abnormal return is"
            " the assets' mean beyond its own average."
        ]
    else:
        peers = ranked_within(analysis)
        sentences = [
            f"Events are sorted into fifths by the {score}, among those of the same {peers}. The abnormal"
            " return is that beyond the mean of all assets."
        ]
    sentences.append(f"Day 0 ends at the {auction}.")
    if settings.enter != "close":
        sentences.append(
            "For an entry at the open, day 0 is the night before, and day 1 is the rest of that day."
        )
    sentences.append("Intervals are clustered by date, and each holds for one figure alone.")
    return Section(
        "Around events",
        [
            _answer(analysis, study, score, auction),
            Columns([_paths(study, score, auction)], [_decay(study, score)]),
            Table(table, {"Events": ",.0f"}, f"Abnormal return, with {CONFIDENCE:.0%} intervals"),
            Note(" ".join(sentences)),
        ],
    )


def _answer(analysis: Analysis, study: EventStudy, score: str, auction: str) -> Callout:
    settings, spread = analysis.run.settings, study.windows.loc[SPREAD]
    gap = spread.at[HOLD, "value"]
    sorted_by = settings.signal if 0 < len(settings.signal) <= LONGEST_NAME else f"the {score}"
    title = (
        f"Over the hold of {hold_in_words(settings)}, the highest fifth of events by {sorted_by} earned"
        f" {show(abs(gap), '.2%')} {'less' if gap < 0 else 'more'} than the lowest"
    )
    text = (
        f"That gap is {_estimate(spread.loc[HOLD])} before costs. On day 0, which ends at the {auction} and"
        f" so cannot be earned, it was {show(spread.at['reaction', 'value'], '+.2%')}."
    )
    if study.lag >= 1 and not settings.daily:
        text += (
            f" This run decides {study.lag:.0f} trading days after that close on average, and its {score}"
            " may reflect prices up to then. A hold in days, such as --hold 5d, trades at once."
        )
    return Callout(title, text)


def _estimate(row: pd.Series) -> str:
    value, low, high = (show(row[name], "+.2%") for name in ("value", "low", "high"))
    return f"{value} ({low} to {high})" if pd.notna(row["low"]) else value


def _paths(study: EventStudy, score: str, auction: str) -> charts.Chart:
    value, low, high = (
        study.paths[name].unstack(0).rename(columns=FIFTHS) for name in ("value", "low", "high")
    )
    ends = value.columns[[0, -1]]
    chart = charts.bands(
        f"Cumulative abnormal return, by fifth of the {score}",
        value,
        low[ends],
        high[ends],
        FIFTH_STYLES,
        x_title=f"Trading days from the {auction}",
        y_format=".1%",
    )
    marks = {auction: 0} | ({"this run decides": round(study.lag)} if study.lag >= 1 else {})
    return charts.mark(chart, marks)


def _decay(study: EventStudy, score: str) -> charts.Chart | Note:
    if study.decay.empty:
        return Note("The prices end too soon after these events to show the cost of waiting.")
    value, low, high = (study.decay[name].to_frame("rank correlation") for name in ("value", "low", "high"))
    chart = charts.bands(
        f"Rank correlation of the {score} with a hold entered late",
        value,
        low,
        high,
        x_title="Trading days waited after the decision",
        y_format=".2f",
    )
    chart.layout["yaxis"]["rangemode"] = "tozero"
    return chart.with_layout({"height": 345})
