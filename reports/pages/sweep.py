"""A sweep's result and its page."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from fedspeak.common.files import write_csv
from fedspeak.engine.specs import parse_spec
from fedspeak.engine.trading.benchmarks import ALL_BANKS
from fedspeak.engine.trading.sweep import MONTHS_BEFORE_CHOOSING
from fedspeak.reports.pages import charts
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
from fedspeak.reports.pages.verdict import TONES, headline, interval
from fedspeak.reports.statistics.analysis import Analysis
from fedspeak.reports.statistics.inference import MIN_MONTHS
from fedspeak.reports.statistics.ratios import drawdown, growth
from fedspeak.reports.statistics.sweep import PARAMETER, SweepFigures
from fedspeak.reports.statistics.verdict import IN_HINDSIGHT, RUINED
from fedspeak.reports.trials.tried import setting_text
from fedspeak.reports.trials.wording import ALPHA_HEADINGS, among_the_others

COSTS = "Costs, bps"
MOST_SHOWN = 10
HEADINGS = {
    "variant": ("Variant", ""),
    **ALPHA_HEADINGS,
    "deflated_sharpe": ("Deflated Sharpe", ".2f"),
    "invested_months": ("Months invested", ""),
    "verdict": ("Verdict", ""),
}


@dataclass(frozen=True, repr=False, eq=False)
class Sweep(SweepFigures):
    """What `fedspeak.sweep` returns. Alphas and returns are fractions a month."""

    sections: list[Section]
    banners: list[str]
    data: str  # the study's name, if it has one
    folder: Path | None = None  # where it is saved

    def brief(self) -> list[Block]:
        narrow = ["Variant", "Alpha a month", "Low", "High", "Verdict"]
        blocks = (
            block.only(narrow) if isinstance(block, Table) else block for block in self.sections[0].blocks
        )
        return [*as_warnings(self.banners), *blocks]

    def write(self, folder: Path) -> None:
        """Write sweep.csv and sweep.html."""
        write_csv(folder / "sweep.csv", self.table)
        subtitle = f"{self.table['own_costs'].sum():,} variants"
        subtitle += (
            f", over {', '.join(self.swept_settings)}" if self.swept_settings else " on one run's forecasts"
        )
        title = f"Sweep on {self.data}" if self.data else "Sweep"
        write_page(folder / "sweep.html", title, subtitle, self.sections, self.banners)

    def __repr__(self) -> str:
        return "\n".join(f"{block}" for block in self.brief() if isinstance(block, Callout))

    def _repr_html_(self) -> str:
        return render_blocks(self.brief())


def assess(analysis: Analysis, figures: SweepFigures) -> Sweep:
    """`analysis` is of the run that stands for the sweep."""
    sections = [
        _verdict_section(analysis, figures),
        _grid_section(analysis, figures),
        _growth_section(analysis, figures),
    ]
    run = analysis.run
    return Sweep(
        **vars(figures), sections=sections, banners=banners_of(run.market), data=run.study.provenance.name
    )


def _verdict_section(analysis: Analysis, figures: SweepFigures) -> Section:
    rows, best = figures.table[figures.table["own_costs"]], figures.best
    ruined = (rows["verdict"] == RUINED).sum()
    losses = [Callout(f"{ruined:,} of {len(rows):,} variants lost everything", "", "bad")] if ruined else []
    if best.empty:
        which = "No other variant" if ruined else "No variant"
        reason = f"{which} differs from {analysis.everything} and invests in {MIN_MONTHS} months."
        title = "In hindsight" if figures.verdict == IN_HINDSIGHT else "No verdict"
        return Section("Verdict", [*losses, Callout(title, reason), *_hindsight(figures)])
    top = best.iloc[0]
    blocks: list[Block] = [
        Callout(
            f"The best of {len(rows):,} variants, {top['variant']}: {headline(top, analysis.everything)}",
            f"With {_own_costs(analysis, figures)}, its alpha is {interval(top)}, allowing for every variant."
            f" The SPA test's p-value for 'no variant has an edge' is {figures.spa_p_value:.3f}. The deflated"
            f" Sharpe ratio of its return beyond its benchmark's is {top['deflated_sharpe']:.2f}; luck gives"
            " 0.5, and 0.95 is significant.",
            TONES.get(top["verdict"], "plain"),
        ),
        *among_the_others(analysis.run.study, figures.trials),
        _chosen_from_the_past(analysis, figures),
        *losses,
        *_hindsight(figures),
        Table.headed(best.head(MOST_SHOWN), HEADINGS, "The strongest variants, chosen with hindsight"),
    ]
    return Section("Verdict", blocks)


def _own_costs(analysis: Analysis, figures: SweepFigures) -> str:
    if {"cost_tiers", "asset_costs", "capital"}.intersection(figures.swept_settings):
        return "each variant's own costs"
    return f"the run's own {analysis.run.costs}"


def _hindsight(figures: SweepFigures) -> list[Callout]:
    cutoffs = figures.table["trained_until"].dropna()
    if cutoffs.empty:
        return []
    months = " or ".join(f"{month:%B %Y}" for month in cutoffs.drop_duplicates().sort_values())
    text = (
        f"Where a variant rests on a language model, its alpha and verdict count only the months after the"
        f" model's training ended, in {months}. Its Sharpe ratio and its growth cover all months."
    )
    return [Callout("Earlier months are in hindsight", text, "warning")]


def _chosen_from_the_past(analysis: Analysis, figures: SweepFigures) -> Callout:
    honest = figures.honest.iloc[0]
    when = "each month" if figures.swept_settings else "at each decision"
    text = (
        f"This is what you could have earned at the same costs: {analysis.everything} for"
        f" {MONTHS_BEFORE_CHOOSING} months, then {when} the variant with the best net return so far."
    )
    if pd.notna(honest["alpha"]):
        text += f" Its alpha is {interval(honest)}."
    if figures.swept_settings:
        text += f" Here {analysis.everything} is that of {_combination(analysis, figures)}."
    title = f"Chosen from the past alone: {headline(honest, analysis.everything)}"
    return Callout(title, text, TONES.get(honest["verdict"], "plain"))


def _combination(analysis: Analysis, figures: SweepFigures) -> str:
    settings = analysis.run.settings
    return ", ".join(f"{name} {setting_text(getattr(settings, name))}" for name in figures.swept_settings)


def _grid_section(analysis: Analysis, figures: SweepFigures) -> Section:
    """Chart each strategy, as curves over one varying setting or as heat maps over two."""
    table, settings = figures.table, figures.swept_settings
    levels = table["cost_bps"].drop_duplicates().sort_values(na_position="first")
    names = {level: "the run's" if pd.isna(level) else f"{level:g}" for level in levels}
    # Categories keep the order in which the values were given.
    axes = {name: pd.Categorical(table[name], table[name].unique()) for name in settings}
    table = table.assign(**axes, **{COSTS: pd.Categorical(table["cost_bps"].map(names), names.values())})
    blocks: list[Block] = []
    for name, rows in table.groupby(table["strategy"].map(lambda spec: parse_spec(spec).name)):
        columns = [*settings, *rows.filter(regex=f"^{PARAMETER}"), COSTS]
        varying = [column for column in columns if rows[column].nunique() > 1]
        if len(varying) > 2 and COSTS in varying:
            rows, varying = rows[rows["own_costs"]], varying[:-1]
        if len(varying) == 1:
            blocks += _curves(str(name), rows, varying[0])
        elif varying:
            blocks += _heat_maps(str(name), rows, varying)
    note = f"Alpha is left out where a variant invests in fewer than {MIN_MONTHS} months or loses everything."
    return Section("The grid", [_on_costs(analysis, figures), *blocks, Note(note)])


def _on_costs(analysis: Analysis, figures: SweepFigures) -> str:
    """What the charts are net of, and how far the strongest variant's alpha depends on that."""
    table, own_costs = figures.table, _own_costs(analysis, figures)
    if table["own_costs"].all():
        return f"Every figure is after {own_costs}. To try other costs, give --cost-bps, such as 0..50/10."
    text = f"A chart with no axis of costs is after {own_costs}, which {analysis.everything} pays throughout."
    if figures.best.empty:
        return text
    name = figures.best["variant"].iloc[0]
    alphas = table[table["variant"] == name].dropna(subset=["cost_bps", "alpha"]).sort_values("cost_bps")
    if len(alphas) > 1:
        cheap, dear = alphas.iloc[0], alphas.iloc[-1]
        text += (
            f" The alpha of {name} is {cheap['alpha']:+.2%} a month at {cheap['cost_bps']:g} basis points a"
            f" trade, and {dear['alpha']:+.2%} at {dear['cost_bps']:g}."
        )
    return text


def _curves(name: str, rows: pd.DataFrame, varying: str) -> list[Block]:
    rows, across = rows.set_index(varying).sort_index(), varying.removeprefix(PARAMETER)
    alpha = rows[["alpha", "low", "high"]]
    title = f"{name}: alpha a month, with its interval"
    if not varying.startswith(PARAMETER):
        labels = [_label(varying, value) for value in alpha.index]
        return [
            charts.intervals(title, alpha.rename(columns={"alpha": "value"}).set_axis(labels), x_format=".2%")
        ]
    middle, low, high = (column.to_frame("alpha") for _, column in alpha.items())
    return [
        charts.bands(title, middle, low, high, x_title=across, y_format=".2%"),
        charts.lines(f"{name}: Sharpe ratio", rows[["sharpe"]], markers=True, x_title=across, y_format=".2f"),
    ]


def _label(setting: str, value: str) -> str:
    if setting != COSTS:
        return f"{setting} {value}"
    return value if value == "the run's" else f"{value} bps"


def _heat_maps(name: str, rows: pd.DataFrame, varying: list[str]) -> list[Block]:
    """The two axes are the settings with the most values."""
    most = sorted(varying, key=lambda column: -rows[column].nunique())[:2]
    across, upwards = (column for column in varying if column in most)
    others = [column.removeprefix(PARAMETER) for column in varying if column not in most]
    averaged = f", averaged over {', '.join(others)}" if others else ""
    return [
        charts.heat_map(
            f"{name}: {title}{averaged}",
            rows.pivot_table(figure, upwards, across, dropna=False),
            z_format=number_format,
            x_title=across.removeprefix(PARAMETER),
            y_title=upwards.removeprefix(PARAMETER),
        )
        for figure, title, number_format in (
            ("alpha", "alpha a month", ".2%"),
            ("sharpe", "Sharpe ratio", ".2f"),
        )
    ]


def _growth_section(analysis: Analysis, figures: SweepFigures) -> Section:
    net = pd.DataFrame(index=analysis.months)
    for row, name in figures.best["variant"].head(1).items():
        net[f"{name} (hindsight)"] = figures.returns[row]
    net["chosen from the past"] = figures.honest_returns
    net[analysis.everything] = analysis.net[ALL_BANKS]
    net = net.dropna()
    chart = charts.growth_and_drawdown(f"After {_own_costs(analysis, figures)}", growth(net), drawdown(net))
    return Section("Hindsight against foresight", [chart])
