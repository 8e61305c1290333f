"""What `result.why` returns, and how it reads in a terminal or a notebook."""

from dataclasses import replace

import pandas as pd

from fedspeak.engine.backtest import Run
from fedspeak.reports.pages.page import Block, Callout, Note, Quote, Table, render_blocks, show
from fedspeak.reports.pages.sections.trades import as_quotes, forecast_format, listed_trades
from fedspeak.reports.tracing.why import Reasons

MOST_TEXTS, MOST_CHARACTERS, MOST_ROWS, MOST_DECISIONS = 12, 3600, 30, 5  # shown; the tables have all


class Why:
    """What lay behind an asset's position on a day, or in a month. Print it, or show it in a notebook.

    Several forecasts may bear on one day, so each table has the `decision` that its rows belong to.

    Attributes:
        trades: The trades that were open, or were decided on, with the columns of `Result.trades` up to
            `contribution`. It is empty if no strategy traded on the forecast.
        forecasts: Each `forecast`, and the `realized` return of its hold.
        features: The asset's rows of `Result.features`.
        texts: The `source`, the time `known`, the whole `text` and any numbers of each text, newest first.
            They are the asset's latest event, and any others that a formula's window reaches.
        numbers: The same for the sources that hold no text, such as a model's scores.
    """

    def __init__(self, run: Run, reasons: Reasons, banners: list[Callout]) -> None:
        self._run, self._reasons, self._banners = run, reasons, banners
        self.trades, self.forecasts, self.features = reasons.trades, reasons.forecasts, reasons.features
        self.texts, self.numbers = reasons.texts, reasons.numbers

    def __repr__(self) -> str:
        return "\n\n".join(map(_as_text, self._blocks()))

    def _repr_html_(self) -> str:
        return render_blocks(self._blocks())

    def _blocks(self) -> list[Block]:
        reasons = self._reasons
        said = "No strategy traded on its forecast." if self.trades.empty else ""
        blocks: list[Block] = [*self._banners, Callout(f"{reasons.asset}, {reasons.when}", said)]
        if len(self.trades):
            table = listed_trades(self._run, self.trades, "Trades")
            rows = table.rows.drop(columns="Asset")
            rows.insert(0, "Strategy", self.trades["strategy"])
            blocks += _first_rows(replace(table, rows=rows))
        formats = {"Decision": "%Y-%m-%d", "Forecast": forecast_format(self._run), "Realized": "+.1%"}
        blocks += _first_rows(Table(self.forecasts.rename(columns=str.capitalize), formats, "Forecasts"))
        texts = self.texts.drop_duplicates(["source", "known", "text"])
        newest_first = list(texts.sort_values("known", ascending=False).itertuples())
        blocks += as_quotes(newest_first, MOST_TEXTS, MOST_CHARACTERS)
        if len(self.numbers):
            rows = self.numbers.drop(columns="decision").drop_duplicates()
            blocks += _first_rows(Table(rows, {"known": "%Y-%m-%d %H:%M"}, "Numbers"))
        if len(self.features.columns) > 1:
            latest = self.features.tail(MOST_DECISIONS).set_index("decision")
            rows = latest.T.rename(columns=lambda decision: show(pd.Timestamp(decision), "%Y-%m-%d"))
            rows = rows.rename_axis(columns=None).reset_index(names="Feature")
            blocks += _first_rows(Table(rows, {}, "Features at the latest decisions"))
        return [*blocks, *map(Note, reasons.notes)]


def _first_rows(table: Table) -> list[Block]:
    if len(table.rows) <= MOST_ROWS:
        return [table]
    rest = Note(f"Rows that are not shown: {len(table.rows) - MOST_ROWS:,}.")
    return [replace(table, rows=table.rows.head(MOST_ROWS)), rest]


def _as_text(block: Block) -> str:
    if isinstance(block, Table):
        cells = pd.DataFrame(block.cells(), columns=block.rows.columns)
        return f"{block.caption}\n{cells.to_string(index=False)}"
    if isinstance(block, Quote):
        return f"{block.source}\n{block.text}".strip()
    return block.text if isinstance(block, Note) else str(block)
