"""A comparison's page, and its main table as LaTeX and as a spreadsheet."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from fedspeak.common.files import replacing, write_text
from fedspeak.common.wording import some
from fedspeak.engine.trading.benchmarks import ALL_BANKS
from fedspeak.reports.pages import charts
from fedspeak.reports.pages.latex import latex_text
from fedspeak.reports.pages.page import (
    Block,
    Callout,
    Note,
    Section,
    Table,
    as_warnings,
    render_blocks,
    write_page,
)
from fedspeak.reports.pages.sections.data_quality import banners_of
from fedspeak.reports.pages.verdict import headline, interval
from fedspeak.reports.statistics.analysis import Analysis
from fedspeak.reports.statistics.compare import ALIKE, BETTER, WORSE, Compared, compare
from fedspeak.reports.statistics.inference import CONFIDENCE, MIN_MONTHS
from fedspeak.reports.statistics.ratios import drawdown, growth
from fedspeak.reports.statistics.verdict import IN_HINDSIGHT, RUINED, verdicts
from fedspeak.reports.trials.tried import setting_text

HEADINGS = {
    "run": ("Run", ""),
    "strategy": ("Strategy", ""),
    "annual_return": ("Return a year", ".1%"),
    "sharpe": ("Sharpe", ".2f"),
    "max_drawdown": ("Worst drawdown", ".1%"),
    "alpha": ("Alpha a month", "+.2%"),
    "low": ("Low", "+.2%"),
    "high": ("High", "+.2%"),
    "difference": ("Less the first run's", "+.2%"),
    "difference_low": ("Its low", "+.2%"),
    "difference_high": ("Its high", "+.2%"),
    "verdict": ("Verdict", ""),
}
FORECAST_HEADINGS = {
    "run": ("Run", ""),
    "measure": ("Measure", ""),
    "forecasts": ("Forecasts", ","),
    "value": ("Its own", ".5f"),
    "first_value": ("The first run's", ".5f"),
    "difference": ("Difference", "+.5f"),
    "difference_low": ("Low", "+.5f"),
    "difference_high": ("High", "+.5f"),
    "verdict": ("Verdict", ""),
}
EXCEL_FORMATS = {".1%": "0.0%", ".2f": "0.00", "+.2%": "+0.00%;-0.00%;0.00%"}
READINGS = {
    BETTER: BETTER,
    WORSE: WORSE,
    ALIKE: "not shown to differ",
    IN_HINDSIGHT: "different in hindsight",
}
SHEET = "Runs compared"


@dataclass(frozen=True, repr=False, eq=False)
class Comparison(Compared):
    """What `fedspeak.compare` returns."""

    settings: pd.DataFrame  # those that differ, a column a run
    banners: list[str]
    data: str  # the studies' names
    everything: str  # what all-banks is called
    leaders_verdict: str  # in words, as its own run gives it

    def brief(self) -> list[Block]:
        narrow = [
            "Run",
            "Strategy",
            "Return a year",
            "Alpha a month",
            "Less the first run's",
            "Its low",
            "Its high",
            "Verdict",
        ]
        return [
            *as_warnings(self.banners),
            *self._answers(),
            self._main().only(narrow),
            *self._forecast_blocks()[:1],
        ]

    def write(self, folder: Path) -> None:
        """Write compare.html, compare.tex and compare.xlsx into the folder."""
        write_page(
            folder / "compare.html",
            f"Runs compared on {self.data}" if self.data else "Runs compared",
            self._span(),
            self._sections(),
            self.banners,
        )
        notes = [*self.banners, f"{self._span()}. {self._method()}"]
        write_text(folder / "compare.tex", self._latex(notes))
        _write_workbook(folder / "compare.xlsx", self._main(), notes)

    def __repr__(self) -> str:
        return "\n".join([*self.banners, *(str(said) for said in self._answers())])

    def _repr_html_(self) -> str:
        return render_blocks(self.brief())

    def _span(self) -> str:
        first, last = self.returns.index[[0, -1]]
        return f"{len(self.returns)} common months, {first:%B %Y} to {last:%B %Y}, after each run's own costs"

    def _method(self) -> str:
        return (
            f"Alpha is against each run's own benchmark, which is {self.everything} unless its verdict names"
            " another. A strategy is paired, month by month, with its namesake in the first run, or else with"
            f" that run's first strategy. The {CONFIDENCE:.0%} intervals hold for all alphas and differences"
            f" together. A strategy that invested in fewer than {MIN_MONTHS} months, or lost everything, has"
            " none."
        )

    def _leader(self) -> Callout:
        leader, first = self.leader, self.table.at[0, "run"]
        if leader is None:
            return Callout("No run leads", "No strategy has an alpha to compare.")
        text = f"Its alpha is the highest, at {interval(leader)}."
        if pd.notna(leader["difference"]):
            beyond_luck = "is beyond luck" if leader["difference_low"] > 0 else "could be luck"
            text += f" Its lead over {first} with {leader['against']} {beyond_luck}."
        text += f" Its own verdict: {self.leaders_verdict}."
        when = "In hindsight, the" if self.in_hindsight else "The"
        return Callout(f"{when} leader is {leader['run']} with {leader['strategy']}", text)

    def _answers(self) -> list[Callout]:
        first, answers = self.table.at[0, "run"], [self._leader()]
        for name, rows in self.table[self.table["run"] != first].groupby("run", sort=False):
            better, worse = (
                rows.loc[rows["verdict"] == each, "strategy"].tolist() for each in (BETTER, WORSE)
            )
            found = [
                f"{word} alpha than {first} with {some(own)}"
                for word, own in (("more", better), ("less", worse))
                if own
            ]
            if found:
                title = f"{name} earns {', and '.join(found)}"
            elif (rows["verdict"] == IN_HINDSIGHT).any():
                title = f"{name} and {first} differ in alpha, but only in hindsight"
            elif rows["verdict"].isna().all():
                title = f"{name} and {first} have no pair of strategies with an alpha to compare"
            else:
                title = f"No evidence that {name} earns more or less alpha than {first}"
            tests = self.forecasts[self.forecasts["run"] == name]
            readings = [
                f"Its forecasts' {row.measure} is {READINGS[row.verdict]}." for row in tests.itertuples()
            ]
            text = " ".join(readings) or "Their forecasts cannot be paired."
            answers.append(
                Callout(title, text, "plain" if bool(better) == bool(worse) else "good" if better else "bad")
            )
        return answers

    def _main(self) -> Table:
        table = self._named().assign(verdict=self.table["verdict"].mask(self.table["ruined"], RUINED))
        return Table.headed(table, HEADINGS, f"Each run's strategies, and {self.everything}")

    def _named(self) -> pd.DataFrame:
        return self.table.replace({"strategy": {ALL_BANKS: self.everything}})

    def _forecast_blocks(self) -> list[Block]:
        note = Note(
            "Forecasts are paired where two runs forecast the same return of the same asset in at least"
            f" {MIN_MONTHS} months, so runs with different holds or horizons have no row. Each measure is a"
            " mean of monthly values, and the intervals hold for the whole table. A signal has no squared"
            " error."
        )
        return [
            *(
                [Table.headed(self.forecasts, FORECAST_HEADINGS, "Forecasts against the first run's")]
                if len(self.forecasts)
                else []
            ),
            note,
        ]

    def _sections(self) -> list[Section]:
        names = self.table["run"] + ": " + self._named()["strategy"]
        names.iloc[self.table["strategy"].tolist().index(ALL_BANKS)] = self.everything  # the first run's
        table = self.table.set_axis(names)
        net = self.returns.set_axis(table.index, axis=1).loc[:, table["invested_months"] > 0]
        alphas = table[["alpha", "low", "high"]].dropna().rename(columns={"alpha": "value"})
        blocks: list[Block] = [
            *self._answers(),
            charts.growth_and_drawdown("After costs", growth(net), drawdown(net)),
        ]
        if len(alphas):
            blocks.append(charts.intervals("Alpha a month", alphas, x_format=".1%"))
        differences = (
            Table(self.settings.reset_index(names="Setting")) if len(self.settings) else "No setting differs."
        )
        return [
            Section("Portfolios", [*blocks, self._main(), Note(self._method())]),
            Section("Forecasts", self._forecast_blocks()),
            Section("What differs", [differences]),
        ]

    def _latex(self, notes: list[str]) -> str:
        """Estimates in percent, each above its interval, as journals print them."""

        def number(value: float, scale: int = 100, decimals: int = 2) -> str:
            return "--" if pd.isna(value) else f"${scale * value:.{decimals}f}$"

        def between(low: float, high: float) -> str:
            return "" if pd.isna(low) else f"$[{100 * low:.2f}, {100 * high:.2f}]$"

        rows = []
        for row in self._named().itertuples():
            names = [latex_text(row.run), latex_text(row.strategy)]
            ratios = [
                number(row.annual_return, 100, 1),
                number(row.sharpe, 1),
                number(row.max_drawdown, 100, 1),
            ]
            rows.append([*names, *ratios, number(row.alpha), number(row.difference)])
            if pd.notna(row.alpha):
                intervals = [between(row.low, row.high), between(row.difference_low, row.difference_high)]
                rows.append(["", "", "", "", "", *intervals])
        headings = ["Run", "Strategy", "Return", "Sharpe", "Drawdown", "Alpha", "Less the first run's"]
        units = "Returns are in percent a year, drawdowns in percent, and alphas in percent a month."
        caption = latex_text(" ".join([*notes, units]))
        table = pd.DataFrame(rows, columns=headings).style.hide(axis="index")
        latex = table.to_latex(
            column_format="llrrrcc", hrules=True, position_float="centering", caption=caption
        )
        return f"% Needs \\usepackage{{booktabs}}\n{latex}"


def comparison(analyses: Mapping[str, Analysis]) -> Comparison:
    runs = [analysis.run for analysis in analyses.values()]
    banners = list(dict.fromkeys(banner for run in runs for banner in banners_of(run.market)))
    settings = pd.DataFrame(
        {
            name: {"data": each.run.study.provenance.name, **each.run.settings.model_dump()}
            for name, each in analyses.items()
        }
    )
    differing = settings[settings.map(repr).nunique(axis=1) > 1].map(setting_text)
    compared = compare(analyses)
    return Comparison(
        **vars(compared),
        settings=differing,
        banners=[*banners, *_hindsight(compared)],
        data=" and ".join(dict.fromkeys(filter(None, (run.study.provenance.name for run in runs)))),
        everything=next(iter(analyses.values())).everything,
        leaders_verdict="" if compared.leader is None else _own_verdict(analyses, compared.leader),
    )


def _own_verdict(analyses: Mapping[str, Analysis], row: pd.Series) -> str:
    analysis = analyses[row["run"]]
    judged = verdicts(analysis).query("costs == 'run'").set_index("strategy")
    return headline(judged.loc[row["strategy"]], analysis.everything)


def _hindsight(compared: Compared) -> list[str]:
    if compared.trained_until is None:
        return []
    cause = f"A run rests on a language model that was trained until {compared.trained_until:%B %Y}"
    if compared.in_hindsight:
        return [
            f"IN HINDSIGHT. {cause}, and fewer than {MIN_MONTHS} traded months follow. So the earlier months"
            " are compared too, and a lead may only be the model's memory."
        ]
    return [f"{cause}, so only the later months are compared."]


def _write_workbook(path: Path, table: Table, notes: list[str]) -> None:
    with replacing(path) as scratch, scratch.open("wb") as file, pd.ExcelWriter(file, "openpyxl") as book:
        table.rows.to_excel(book, sheet_name=SHEET, index=False)
        pd.Series(notes).to_excel(
            book, sheet_name=SHEET, index=False, header=False, startrow=len(table.rows) + 2
        )
        sheet = book.sheets[SHEET]
        for (name, values), cells in zip(table.rows.items(), sheet.columns, strict=True):
            longest = max(len(text) for text in [name, *values] if isinstance(text, str))
            sheet.column_dimensions[cells[0].column_letter].width = max(10, longest + 2)
            for cell in cells:
                cell.number_format = EXCEL_FORMATS.get(str(table.formats[name]), "General")
                if cell.value and isinstance(cell.value, str):
                    cell.data_type = "s"  # or a name that starts with "=" would be a formula
