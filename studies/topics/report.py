"""The page of the topics study."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from fedspeak.reports.pages import charts
from fedspeak.reports.pages.page import Block, Callout, Folded, Section, Table, write_page
from fedspeak.reports.statistics.inference import clustered_errors, clustered_variance
from fedspeak.studies.call_sample import STRICT_T
from fedspeak.studies.topics.sample import BOUNDARIES

SETTING = ["section", "topics", "n_topics"]
NO_TOPICS = ("none", "none", 0)
IMPORTANT_TOPICS = 5
T_OF_TWO = 2.24  # two-sided 5%, shared between the two targets
TITLES = {"revenue": "Change in revenue", "margin": "Change in margin"}


@dataclass(frozen=True)
class Findings:
    start: pd.Timestamp
    train: int
    test: int
    table: pd.DataFrame
    predictions: pd.DataFrame  # target, SETTING, model, call, asset, both_sections, actual, forecast
    importances: pd.DataFrame  # target, SETTING, topic, importance, words
    sections: pd.DataFrame  # as `section_leads` returns them


def write_report(path: Path, found: Findings, banners: list[str]) -> None:
    gains = topic_gains(found.predictions)
    sections = [
        Section("Do topics help?", _verdict(found, gains)),
        Section("Does the Q&A tell more than the presentation?", _sections(found.sections)),
    ]
    sections += [Section(title, _target(found, target)) for target, title in TITLES.items()]
    subtitle = (
        f"Trained on {found.train:,} calls whose next accounts were known before {found.start:%Y-%m-%d}; "
        f"tested on {found.test:,} calls from that day on."
    )
    write_page(path, "Topics of earnings calls", subtitle, sections, banners)


def topic_gains(predictions: pd.DataFrame) -> pd.DataFrame:
    """Accuracy without topics and over all settings with them, and the t of the gain, clustered by firm."""
    rows = []
    for (target, model), group in predictions.groupby(["target", "model"], sort=False):
        plain = group["topics"] == "none"
        hits = (group["actual"] == group["forecast"]).to_numpy(float).reshape(-1, plain.sum())
        row = {"Target": target, "Model": model, "Without topics": hits[0].mean()}
        if len(hits) > 1:
            gain = hits[1:].mean(axis=0) - hits[0]
            firms = pd.factorize(group["asset"][plain])[0]
            row |= {
                "With topics": hits[1:].mean(),
                "Gain": gain.mean(),
                "Best setting": hits[1:].mean(axis=1).max(),
            }
            if np.ptp(gain) > 0 and firms.max() > 0:
                influence = (gain - gain.mean())[:, None] / len(gain)
                row["t"] = gain.mean() / clustered_errors(influence, firms)[0]
        rows.append(row)
    return pd.DataFrame(
        rows, columns=["Target", "Model", "Without topics", "With topics", "Gain", "t", "Best setting"]
    )


def section_leads(predictions: pd.DataFrame) -> pd.DataFrame:
    """Compare the accuracy of the Q&A's topics and the presentation's, by target, on calls that have both.

    Each method, number of topics and classifier gives a pair of fits. One fit can be luckier than its
    fellow on most calls, so the error is clustered on the pair as well as on the firm.
    """
    rows = []
    for target, group in predictions[predictions["both_sections"]].groupby("target", sort=False):
        if not {"qa", "presentation"} <= set(group["section"]):
            continue
        hits = group.assign(hit=(group["actual"] == group["forecast"]).astype(float))
        presentation, qa = (
            hits[hits["section"] == section].pivot(
                index=["asset", "call"], columns=["topics", "n_topics", "model"], values="hit"
            )
            for section in ("presentation", "qa")
        )
        lead = (qa - presentation).mean(axis=None)
        cells = (qa - presentation - lead).groupby("asset").sum().to_numpy() / qa.size
        by_firm, by_pair, by_cell = (
            clustered_variance(sums) for sums in (cells.sum(axis=1), cells.sum(axis=0), cells.ravel())
        )
        error = np.sqrt(by_firm + max(0, by_pair - by_cell))
        means = (presentation.mean(axis=None), qa.mean(axis=None))
        rows.append((target, len(qa), *means, lead, lead / error if error > 0 else np.nan))
    return pd.DataFrame(rows, columns=["target", "calls", "presentation", "qa", "lead", "t"])


def _sections(leads: pd.DataFrame) -> list[Block]:
    if leads.empty:
        return ["Not tested. It takes the sections presentation and qa, and test calls that have both."]
    found = [
        f"The {'Q&A' if row.t > 0 else 'presentation'} tells more about {row.target}"
        for row in leads.itertuples()
        if abs(row.t) > T_OF_TWO
    ]
    headings = {
        "target": ("Target", ""),
        "calls": ("Calls", ","),
        "presentation": ("Presentation", ".1%"),
        "qa": ("Q&A", ".1%"),
        "lead": ("Lead of the Q&A", "+.1%"),
        "t": ("t", "+.1f"),
    }
    return [
        Callout(
            ". ".join(found) or "No evidence that either part tells more",
            "The paper's second hypothesis is that the unscripted Q&A tells more. Two targets are tried, so "
            f"a lead is clear only if its t exceeds {T_OF_TWO} in size.",
        ),
        Table.headed(leads, headings, "Accuracy on the test calls that have both parts"),
        "Each is a mean over methods, numbers of topics and classifiers; t is clustered by firm and by fit.",
    ]


def _verdict(found: Findings, gains: pd.DataFrame) -> list[Block]:
    def named(rows: pd.DataFrame) -> str:
        return ", ".join(rows["Model"] + " on " + rows["Target"]) or "none"

    helped, hurt = gains[gains["t"] > STRICT_T], gains[gains["t"] < -STRICT_T]
    title = (
        f"Topics help {len(helped)} of {gains['Gain'].count()} models"
        if len(helped)
        else "No evidence that topics help"
    )
    text = (
        f"Clearly better with topics: {named(helped)}. Clearly worse: {named(hurt)}. Eight gains are tried, "
        f"so one is clear only if its t exceeds {STRICT_T} in size. "
        "These are forecasts of accounts, not of returns."
    )
    formats = dict.fromkeys(["Without topics", "With topics", "Best setting"], ".1%") | {
        "Gain": "+.1%",
        "t": "+.1f",
    }
    return [
        Callout(title, text),
        Table(gains, formats, "Accuracy over six classes"),
        "With topics is the mean over every section, method and number of topics; t is clustered by firm. "
        "The best setting is picked on the test calls, so it flatters. The majority model always names the "
        "commonest training class. Polák and Slezák (2020) report gains in most cases on Nordic firms, "
        "steadily for the logit and the tree and little for XGBoost, with the forest the most accurate.",
    ]


def _target(found: Findings, target: str) -> list[Block]:
    table = found.table[found.table["target"] == target]
    models = table[table["model"] != "majority"]
    by_method = models.pivot_table("accuracy", "model", "topics", sort=False).rename(
        columns={"none": "no topics"}
    )
    blocks: list[Block] = [
        f"The classes meet at {', '.join(f'{edge:+.1%}' for edge in BOUNDARIES[target])}.",
        charts.bars("Mean accuracy by topic method", by_method, y_title="Accuracy", y_format=".0%"),
    ]
    for score, title in (("accuracy", "Accuracy"), ("f1", "Weighted F1")):
        wide = models.pivot_table(score, SETTING, "model", sort=False)
        blocks.append(
            Folded(f"{title} of every setting", [Table(wide.reset_index(), dict.fromkeys(wide, ".1%"))])
        )
    topics = found.importances[found.importances["target"] == target]
    sizes = topics["n_topics"].unique()
    topics = topics[topics["n_topics"] == (size := sizes[len(sizes) // 2])]
    for at, (section, rows) in enumerate(topics.groupby("section", sort=False)):
        ranked = rows.sort_values(["topics", "importance"], ascending=[True, False], kind="stable")
        top = ranked.groupby("topics").head(IMPORTANT_TOPICS)[["topic", "importance", "words"]]
        caption = f"The forest's most important of {size} topics ({section}), and their top stems"
        formats = {"importance": ".1%"}
        blocks.append(Folded(caption, [Table(top, formats)]) if at else Table(top, formats, caption))
    return blocks
