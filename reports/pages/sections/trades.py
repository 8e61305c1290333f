"""From a trade to its text: each strategy's worst and best trades, and the texts that scored furthest out."""

from collections.abc import Sequence
from typing import Any, cast

import numpy as np
import pandas as pd

from fedspeak.data.timeline import EVERY_ASSET
from fedspeak.engine.backtest import Run
from fedspeak.reports.pages.page import Block, Note, Quote, Section, Table, Tabs, TextTable
from fedspeak.reports.pages.sections.portfolios import Portfolios
from fedspeak.reports.statistics.analysis import Analysis
from fedspeak.reports.tracing.forecasts import forecast_rows
from fedspeak.reports.tracing.open_trades import Trades
from fedspeak.reports.tracing.texts import excerpt, parts_read, scored_events, texts_behind
from fedspeak.reports.tracing.trades import trades_table, worst_and_best

TRADES_LISTED, TEXTS_LISTED = 10, 50
HEADLINE_CHARACTERS = 120
EVENT_CHARACTERS, TEXTS_AN_EVENT = 2400, 8  # so that the page stays small, however long the texts are


def trades_section(portfolios: Portfolios) -> list[Section]:
    """Return the section, or nothing if there are neither trades nor texts."""
    analysis, blocks = portfolios.analysis, list[Block]()
    if portfolios.invested:
        panes = {portfolios.names[name]: _of_one_strategy(analysis, name) for name in portfolios.invested}
        colours = {portfolios.names[name]: portfolios.styles[name].colour for name in portfolios.invested}
        blocks += [Tabs(panes, colours, always_printed=0), Note(_how_to_read(analysis.run))]
    if parts_read(analysis.run):
        blocks += _scored_texts(analysis)
    return [Section("Trades", blocks)] if blocks else []


def listed_trades(run: Run, trades: pd.DataFrame, caption: str = "") -> Table:
    """Return rows of `trades_table` as they are shown."""
    columns = ["asset", "side", "entry", "exit", "forecast", "weight", "return", "contribution"]
    auction = "%Y-%m-%d %H:%M" if run.market.clock.steps == 2 else "%Y-%m-%d"
    formats = {"Entry": auction, "Exit": auction, "Weight": "+.1%", "Return": "+.1%", "Contribution": "+.2%"}
    formats["Forecast"] = forecast_format(run)
    return Table(trades[columns].rename(columns=str.capitalize), formats, caption)


def forecast_format(run: Run) -> str:
    return ".3g" if run.settings.signal else "+.2%"


def _of_one_strategy(analysis: Analysis, name: str) -> list[Block]:
    strategy = analysis.portfolios[name][1]
    worst, best, total = worst_and_best(analysis, strategy, TRADES_LISTED)
    return [
        _trades(analysis, strategy, worst, "The worst trades", "No trade lost money."),
        _trades(analysis, strategy, best, "The best trades", "No trade made money."),
        Note(f"Trades in all: {total:,}."),
    ]


def _trades(analysis: Analysis, strategy: str, trades: Trades, caption: str, if_none: str) -> Block:
    if not len(trades.columns):
        return if_none
    table = listed_trades(analysis.run, trades_table(analysis, strategy, trades), caption)
    if not parts_read(analysis.run):
        return table
    decisions = forecast_rows(analysis).decisions[trades.forecast_rows]
    return _with_texts(analysis.run, table, decisions, trades.columns)


def _how_to_read(run: Run) -> str:
    sentences = [
        "A trade is what a strategy held of one asset because of one forecast. The return is the asset's,"
        " from entry to exit, and the contribution is what the trade added to the fund before costs. A trade"
        " with no exit is still open. Check the prices behind the largest first."
    ]
    if parts_read(run):
        sentences.append("The text is the asset's latest at the decision. Click it to read on.")
    if parts_read(run) and run.market.has_periodic_events:
        sentences.append("This run decides at regular times, so earlier texts may have counted too.")
    sentences.append("In Python, result.trades has every trade, and result.why(asset, date) explains one.")
    return " ".join(sentences)


def _scored_texts(analysis: Analysis) -> list[Block]:
    events = scored_events(analysis)
    count = min(TEXTS_LISTED, (len(events) + 1) // 2)
    if not count:
        return []
    extremes = {
        "Highest-scored texts": events.nlargest(count, "forecast"),
        "Lowest-scored texts": events.nsmallest(count, "forecast"),
    }
    panes = {title: [_events(analysis.run, rows, title, len(events))] for title, rows in extremes.items()}
    note = (
        "A text's score is the first forecast that knew it, which any other features also shaped. Texts that"
        " reach the same decision share a score. The return is that of the hold that followed."
    )
    if (events["column"] == EVERY_ASSET).all():
        note = "A text's score is the mean of all assets' forecasts at the first decision that knew it."
    return [Tabs(panes), Note(note)]


def _events(run: Run, events: pd.DataFrame, title: str, total: int) -> TextTable:
    decisions, columns = events["decision"].to_numpy(), events["column"].to_numpy()
    rows = pd.DataFrame({"Decision": run.market.clock.dates(decisions), "Forecast": events["forecast"].array})
    if (columns != EVERY_ASSET).all():
        rows.insert(0, "Asset", run.market.assets[columns])
        rows["Return"] = run.timing.returns(decisions, columns)
    formats = {"Decision": "%Y-%m-%d", "Forecast": forecast_format(run), "Return": "+.1%"}
    table = Table(rows, formats, f"{title}: {len(rows)} of {total:,}")
    return _with_texts(run, table, decisions, columns, searchable=True)


def _with_texts(
    run: Run, table: Table, decisions: np.ndarray, columns: np.ndarray, searchable: bool = False
) -> TextTable:
    texts_by_row: list[list[Any]] = [[] for _ in columns]
    for text in texts_behind(run, decisions, columns, EVENT_CHARACTERS).itertuples():
        texts_by_row[cast(int, text.place)].append(text)
    quotes = [as_quotes(texts, TEXTS_AN_EVENT, EVENT_CHARACTERS) for texts in texts_by_row]
    rows = table.rows.assign(Text=pd.array([_headline(texts) for texts in texts_by_row], "str"))
    return TextTable(Table(rows, table.formats, table.caption), quotes, searchable)


def _headline(texts: Sequence[Any]) -> str | None:
    if not texts:
        return None
    more = f" (and {len(texts) - 1:,} more)" if len(texts) > 1 else ""
    return excerpt(texts[0].text, HEADLINE_CHARACTERS) + more


def as_quotes(texts: Sequence[Any], most: int, characters: int) -> list[Quote]:
    """Quote the first `most` rows, which share the `characters`. Each has a `source`, `known` and `text`."""
    shown = texts[:most]
    quotes = [
        Quote(
            f"{row.source}, known at {row.known:%Y-%m-%d %H:%M}", excerpt(row.text, characters // len(shown))
        )
        for row in shown
    ]
    if len(texts) > most:
        quotes.append(Quote(f"Earlier texts that are not shown: {len(texts) - most:,}", ""))
    return quotes
