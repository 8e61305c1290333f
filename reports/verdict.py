"""Does each strategy have an edge? In figures, then in plain words."""

import numpy as np
import pandas as pd

from fedspeak.reports.analysis import Analysis
from fedspeak.reports.inference import CONFIDENCE, MIN_MONTHS, alphas
from fedspeak.reports.page import Block, Callout, Section, Table

EDGE, FRAGILE, NO_EVIDENCE, WORSE, NO_VERDICT = "edge", "fragile", "no evidence", "worse", "no verdict"
DOUBTFUL = "doubtful"  # in a sweep: the interval finds an edge, and the SPA test does not
TONES = {EDGE: "good", DOUBTFUL: "warning", FRAGILE: "warning", WORSE: "bad"}
HEADLINES = {
    EDGE: "beats all-banks after costs",
    FRAGILE: "beats all-banks only through a few lucky returns",
    DOUBTFUL: "the tests disagree on whether it beats all-banks",
    NO_EVIDENCE: "no evidence that it beats all-banks",
    WORSE: "does worse than all-banks after costs",
    NO_VERDICT: "no verdict",
}
STANDARD_COSTS = (10.0, 50.0)
LUCKY_POSITIONS = 5


def judge(excess: np.ndarray, all_banks: np.ndarray, invested_months: np.ndarray) -> pd.DataFrame:
    """A row for each column of `excess`. Those with enough invested months are tested together."""
    enough = np.flatnonzero(invested_months >= MIN_MONTHS)
    table = pd.DataFrame(np.nan, range(len(invested_months)), ["alpha", "beta", "low", "high", "detectable"])
    if len(enough):
        table.iloc[enough] = alphas(excess[:, enough], all_banks)
    cases = [table["alpha"].isna(), table["low"] > 0, table["high"] < 0]
    return table.assign(
        verdict=np.select(cases, [NO_VERDICT, EDGE, WORSE], NO_EVIDENCE), invested_months=invested_months
    )


def verdicts(analysis: Analysis) -> pd.DataFrame:
    """A row for each strategy and level of `costs`: "run" for the run's own, then flat basis points."""
    strategies = list(analysis.run.settings.strategies)
    invested = analysis.invested_months[analysis.own].to_numpy()
    best = analysis.positions.sort_values("gain").groupby("strategy").tail(LUCKY_POSITIONS)
    luck = best.pivot_table("gain", "month", "strategy", "sum").reindex(
        analysis.months[analysis.tested], columns=strategies
    )
    tables = []
    for cost in (None, *STANDARD_COSTS):
        own, all_banks = analysis.excess_of(analysis.own, cost), analysis.all_banks(cost)
        table = judge(own, all_banks, invested)
        unlucky = judge(own - luck.fillna(0).clip(lower=0).to_numpy(), all_banks, invested)
        table.loc[(table["verdict"] == EDGE) & (unlucky["verdict"] != EDGE), "verdict"] = FRAGILE
        versus_ols = judge(
            own - analysis.excess_of(analysis.on_ols, cost), all_banks, invested * (analysis.model != "ols")
        )
        table = table.join(versus_ols[["alpha", "low", "high", "verdict"]].add_prefix("ols_"))
        table.insert(0, "strategy", strategies)
        table.insert(1, "costs", "run" if cost is None else f"{cost:g} bps")
        tables.append(table.assign(alpha_without_best=unlucky["alpha"]))
    return pd.concat(tables, ignore_index=True)


def in_words(table: pd.DataFrame) -> list[Callout]:
    """Each strategy's verdict at the run's own costs."""
    return [_callout(row) for _, row in table[table["costs"] == "run"].iterrows()]


def _callout(row: pd.Series) -> Callout:
    title = f"{row['strategy']}: {HEADLINES[row['verdict']]}"
    months = row["invested_months"]
    if row["verdict"] == NO_VERDICT:
        invested = (
            f"It invested in only {months} month{'s' * (months > 1)}" if months else "It never invested"
        )
        return Callout(title, f"{invested}, and a verdict needs {MIN_MONTHS} invested months.")
    if row["detectable"] == 0:
        text = f"In all {months} invested months it held what all-banks held."
    else:
        text = (
            f"Its alpha is {row['alpha']:+.2%} a month ({CONFIDENCE:.0%} interval {row['low']:+.2%} to"
            f" {row['high']:+.2%}), from {months} invested months. This history could have detected an edge"
            f" of about {row['detectable']:.2%} a month."
        )
    if row["verdict"] == FRAGILE:
        text += (
            f" Without its {LUCKY_POSITIONS} best positions the alpha is {row['alpha_without_best']:+.2%} and"
            " could be luck, so check those prices."
        )
    if row["ols_verdict"] != NO_VERDICT:
        outcome = {EDGE: "It beats", WORSE: "It trails"}.get(
            row["ols_verdict"], "It cannot be told apart from"
        )
        text += (
            f" {outcome} the same rule on OLS: {row['ols_alpha']:+.2%} ({row['ols_low']:+.2%} to"
            f" {row['ols_high']:+.2%})."
        )
    return Callout(title, text, TONES.get(row["verdict"], "plain"))


def verdict_section(analysis: Analysis, table: pd.DataFrame) -> Section:
    blocks: list[Block] = [*in_words(table)]
    shown = table[(table["costs"] != "run") & (table["verdict"] != NO_VERDICT)].sort_values(
        "strategy", kind="stable"
    )
    columns = {
        "strategy": "Strategy",
        "costs": "Costs",
        "verdict": "Against all-banks",
        "alpha": "Alpha a month",
        "low": "Low",
        "high": "High",
        "beta": "Beta",
        "ols_verdict": "Against OLS",
        "ols_alpha": "Alpha over OLS",
    }
    if len(shown):
        formats = dict.fromkeys(["Alpha a month", "Low", "High", "Alpha over OLS"], "+.2%") | {"Beta": ".2f"}
        blocks.append(
            Table(shown[list(columns)].rename(columns=columns), formats, "At low and high trading costs")
        )
    blocks.append(
        "An edge means alpha against all-banks, not more exposure to the sector. The sample is"
        f" {analysis.tested.sum()} months, however many assets each holds. The intervals allow for all of"
        " this run's strategies together, but not for other runs that you tried."
        f" {analysis.run.decisions['imputed_share'].mean():.0%} of the inputs to these forecasts, text aside,"
        " were missing and imputed."
    )
    return Section("Verdict", blocks)
