"""What the data lacked, and what became of assets that vanished while held."""

import pandas as pd

from fedspeak.data.checks.findings import Finding, find_problems
from fedspeak.data.market import Market
from fedspeak.engine.backtest import Run
from fedspeak.reports.pages.page import (
    Block,
    Callout,
    Folded,
    Headings,
    Note,
    Section,
    Table,
    caveats,
    dollars,
)
from fedspeak.reports.pages.sections.portfolios import Portfolios
from fedspeak.reports.pages.sections.terms import FEATURES
from fedspeak.reports.statistics.analysis import Analysis, label
from fedspeak.reports.statistics.holdings import returns_if_missing_were

STRESS_RETURN = -0.3
MOST_SUSPECT_ROWS = 50
SURVIVAL_FINDINGS = ("Nothing dies", "Missing values predict survival")
# Of the findings' rows. Any other column is headed by its own name, in words.
COLUMNS: Headings = {
    "return": ("Return", "+.1%"),
    "market_cap": ("Market value", dollars),
    "cap_growth": ("Market value over last month's", ""),
    "ending": ("Series that end", ","),
    "survive_with": ("Last to the end, with it", ".0%"),
    "survive_without": ("Last to the end, without", ".0%"),
    "value": ("Missing value", lambda name: name.replace("market_cap", "market value")),
}


def survival_banner(findings: list[Finding], where: str = "Data") -> list[str]:
    """Findings that bias every figure, for the top of the page."""
    found = "; ".join(finding.title.lower() for finding in findings if finding.title in SURVIVAL_FINDINGS)
    text = f"SURVIVORSHIP. Failed firms seem to be missing, which flatters returns. See {where}: {found}."
    return [text] if found else []


def banners_of(market: Market) -> list[str]:
    """List the warnings for a page that has no section on its data."""
    provenance = market.study.provenance
    if provenance.survivors_only:
        return caveats(provenance)
    return caveats(provenance) + survival_banner(find_problems(market), "`fedspeak check`")


def coverage_sentence(analysis: Analysis) -> str:
    run = analysis.run
    assets = analysis.forecasts["decision"].value_counts(sort=False).to_numpy()
    span = " to ".join(dict.fromkeys(f"{count:,}" for count in (assets.min(), assets.max())))
    text = f"{len(assets):,} decisions, {span} {run.market.noun} each."
    if run.settings.signal:
        return text
    if run.study.fundamentals is not None:
        no_accounts = (run.decisions["no_accounts_share"] * assets).sum() / assets.sum()
        text += f" {no_accounts:.0%} of forecast rows have no accounts."
    if (imputed := run.decisions["imputed_share"].mean()) >= 0:
        text += f" {imputed:.0%} of inputs were imputed."
    return " ".join([text, *_never_used(run)])


def data_in_brief(analysis: Analysis, findings: list[Finding]) -> list[Block]:
    """Tell a terminal which features were left out, and where to read the warnings about the data."""
    sentences = [] if analysis.run.settings.signal else _never_used(analysis.run)
    if findings:
        count = "1 warning" if len(findings) == 1 else f"{len(findings)} warnings"
        survival = any(finding.title in SURVIVAL_FINDINGS for finding in findings)
        among = ", including signs that failed firms are missing" if survival else ""
        sentences.append(f"The data have {count}{among}. See `fedspeak check`, or Data in the report.")
    return [Note(sentence) for sentence in sentences]


def _never_used(run: Run) -> list[str]:
    used = run.coverage.groupby("feature", sort=False)["used"].any()
    return [] if used.all() else [f"Never used, for want of data: {', '.join(used.index[~used])}."]


def data_section(portfolios: Portfolios, findings: list[Finding]) -> Section:
    blocks: list[Block] = [coverage_sentence(portfolios.analysis)]
    if len(coverage := portfolios.analysis.run.coverage):
        blocks.append(_coverage(coverage))
    for finding in findings:
        blocks.append(Callout(finding.title, finding.summary, "warning"))
        if len(finding.rows):
            shown = finding.rows.head(MOST_SUSPECT_ROWS)
            count = (
                f"the first {len(shown)} of {len(finding.rows):,}"
                if len(finding.rows) > len(shown)
                else len(shown)
            )
            blocks.append(Folded(f"Rows ({count})", [_in_words(shown)]))
    return Section("Data", blocks + _delistings(portfolios))


def _coverage(coverage: pd.DataFrame) -> Table:
    years = coverage["decision"].dt.year.astype(str)
    shares = coverage.groupby(["feature", years], sort=False)["present"].mean().unstack()
    shares = shares.loc[coverage["feature"].unique(), sorted(shares)].reset_index(names="Feature")
    shades = 0.7 * shares.iloc[:, 1:]
    if shares["Feature"].isin(FEATURES).any():
        shares.insert(1, "Meaning", shares["Feature"].map(FEATURES))
    return Table(
        shares, dict.fromkeys(shades, ".0%"), "The features, and the share of assets that had each", shades
    )


def _in_words(rows: pd.DataFrame) -> Table:
    headings = {}
    for name, column in rows.items():
        spec = "%Y-%m-%d" if column.dtype.kind == "M" else ""
        headings[name] = COLUMNS.get(name, (name.replace("_", " ").capitalize(), spec))
    return Table.headed(rows, headings)


def _delistings(portfolios: Portfolios) -> list[Block]:
    run = portfolios.analysis.run
    cases = run.positions[run.positions["missing"] | run.positions["delisted"]]
    if cases.empty:
        return ["No asset was delisted or lacked a return while it was held."]
    holders = [portfolios.names[label(*pair)] for pair in zip(cases["model"], cases["strategy"], strict=True)]
    events = (
        cases.assign(portfolio=holders)
        .groupby(["month", "asset"])
        .agg(missing=("missing", "first"), earned=("return", "first"), held=("portfolio", ", ".join))
    )
    listing = events.assign(missing=events["missing"].map({True: "no return", False: "delisting return"}))
    listing = listing.reset_index().set_axis(["Month", "Asset", "Case", "Earned", "Held by"], axis=1)
    blocks: list[Block] = [
        Callout(
            "Delistings",
            f"Of the assets held, {len(events) - events['missing'].sum()} earned a delisting return, and"
            f" {events['missing'].sum()} had no return in their month and were given"
            f" {run.settings.missing_return:.0%}.",
        ),
        Folded(f"Each case ({len(listing):,})", [Table(listing, {"Earned": "+.1%"})]),
    ]
    if events["missing"].any():
        table = returns_if_missing_were(portfolios.analysis, STRESS_RETURN).rename(portfolios.names)
        table.columns = ["As run", f"At {STRESS_RETURN:.0%}"]
        caption = f"Return a year if each missing return had been {STRESS_RETURN:.0%}"
        blocks.append(Table(table.reset_index(names="Portfolio"), dict.fromkeys(table, ".2%"), caption))
    return blocks
