"""The page of the dictionaries study."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from fedspeak.data.calls.facts import REACTION_DAYS
from fedspeak.reports.pages import charts
from fedspeak.reports.pages.page import Block, Callout, Folded, Section, Table, write_page
from fedspeak.signals.text.mnir import NET_SHARE, SIDES
from fedspeak.studies.call_sample import STRICT_T

LATER_DAYS = (3, 21)
# García, Hu and Rohrer (2023), on calls of 2016 to 2020.
PUBLISHED = pd.DataFrame(
    [("lm", 0.41, -0.50, 0.021), ("unigram", 0.98, -1.37, 0.046), ("bigram", 1.38, -1.36, 0.045)],
    columns=["scores", "paper_positive", "paper_negative", "paper_r2"],
)
NAMES = {
    "lm": "Loughran-McDonald",
    "unigram": "Learned words",
    "overlap": "Overlap",
    "bigram": "Learned bigrams",
}
HEADINGS = {
    "positive": ("Positive", "+.2f"),
    "t_positive": ("t (pos.)", "+.1f"),
    "negative": ("Negative", "+.2f"),
    "t_negative": ("t (neg.)", "+.1f"),
    "adj_r2": ("Adj. R²", ".3f"),
    "controls_r2": ("Controls alone", ".3f"),
    "firm_t_positive": ("Firm t (pos.)", "+.1f"),
    "firm_t_negative": ("Firm t (neg.)", "+.1f"),
    "paper_positive": ("Paper: positive", "+.2f"),
    "paper_negative": ("Paper: negative", "+.2f"),
    "paper_r2": ("Paper: adj. R²", ".3f"),
}
TOP_WORDS, CHARTED_WORDS = 30, 15
STRICT_RULE = f"Eight coefficients are tried, so one counts only if both its t exceed {STRICT_T} in size."


@dataclass(frozen=True)
class Validation:
    rows: int  # of the other text
    used: int
    table: pd.DataFrame


@dataclass(frozen=True)
class Findings:
    train: pd.DataFrame  # rows of the calls table
    test: pd.DataFrame
    subsamples: int
    share: float
    lists: dict[str, dict[str, Sequence[str]]]
    votes: pd.DataFrame  # as `Mnir.votes_`
    scores: pd.DataFrame
    explained: pd.DataFrame
    together: pd.DataFrame
    forecast: pd.DataFrame
    validation: Validation | None


def write_report(path: Path, found: Findings, banners: list[str]) -> None:
    def span(calls: pd.DataFrame) -> str:
        return f"{len(calls):,} calls of {calls['date'].min():%Y-%m-%d} to {calls['date'].max():%Y-%m-%d}"

    sections = [
        Section("Explaining the reaction", _reaction(found)),
        Section("Learned and human lists together", _together(found)),
        Section("On other text", _validation(found.validation)),
        Section("Forecasting the return after it", _forecast(found)),
        Section("The lists", _lists(found)),
        Section("Words in context", _context(found)),
    ]
    subtitle = f"Learned from {span(found.train)}; tested on {span(found.test)}."
    write_page(path, "Dictionaries learned from earnings calls", subtitle, sections, banners)


def _coefficients(table: pd.DataFrame, caption: str) -> Table:
    rows = table.filter(list(HEADINGS)).astype(float).assign(scores=table["scores"].map(NAMES))
    if table["beside"].ne("").any():
        rows["beside"] = table["beside"].map(NAMES)
    return Table.headed(rows, {"scores": ("Scores", ""), "beside": ("Beside", ""), **HEADINGS}, caption)


def _reaction(found: Findings) -> list[Block]:
    table = found.explained.merge(PUBLISHED, how="left")
    fit = table.set_index("scores")["adj_r2"]
    sectors = found.test["sector"].nunique()
    quarters = found.test["date"].dt.to_period("Q").nunique()
    return [
        Callout(
            "This explains a move that has already happened. It is no forecast, and cannot be traded.",
            f"The return runs from day {REACTION_DAYS[0]} to day +{REACTION_DAYS[1]} around the call. "
            f"Adjusted R² is {fit['unigram']:.3f} with learned words, "
            f"{fit['bigram']:.3f} with learned bigrams and "
            f"{fit['lm']:.3f} with Loughran and McDonald's lists.",
        ),
        _coefficients(table, "Return less the market's, in percent per standard deviation of a score"),
        "Each row is one regression, with SUE, the earlier abnormal return and volatility as controls, and "
        f"sector and quarter effects. Errors are clustered on {sectors} sectors and {quarters} quarters "
        "(on firms or days instead, where there are fewer than two). "
        "Few clusters make t uncertain, so the firm t, "
        "clustered on firm and day, is given too. An empty list has no coefficient. The paper has other "
        "controls, so its R² compares best as a difference between rows.",
    ]


def _clear(table: pd.DataFrame) -> list[str]:
    """The coefficients that pass STRICT_RULE."""
    return [
        f"{NAMES[row['scores']]} ({side} list, {row[side]:+.2f}%)"
        for _, row in table.iterrows()
        for side in SIDES
        if pd.notna(row[side]) and abs(row[f"t_{side}"]) > STRICT_T and abs(row[f"firm_t_{side}"]) > STRICT_T
    ]


def _together(found: Findings) -> list[Block]:
    alone, table = found.explained.set_index("scores")["adj_r2"], found.together
    both = table.set_index("scores").at["unigram", "adj_r2"]
    adding = _clear(table[table["scores"] != "lm"])
    return [
        Callout(
            "Learned lists add to Loughran and McDonald's"
            if adding
            else "No evidence that learned lists add to Loughran and McDonald's",
            f"Adjusted R² is {both:.3f} with their words and the learned words together, against "
            f"{alone['lm']:.3f} and {alone['unigram']:.3f} alone. The paper finds that the two fit better "
            f"together. {STRICT_RULE} Of the learned lists: {'; '.join(adding) or 'none does'}.",
        ),
        _coefficients(table, "The reaction, on two pairs of scores at once"),
        "A learned list that scores every call as Loughran and McDonald's does has no coefficient.",
    ]


def _validation(validation: Validation | None) -> list[Block]:
    if validation is None:
        return ["Not tested. Give headlines or other dated texts of these firms with --other-text."]
    table = validation.table
    signed = table.assign(**{side: table[side].where(table[side] * sign > 0) for side, sign in SIDES.items()})
    carried = _clear(signed[signed["scores"].isin(NET_SHARE)])
    return [
        Callout(
            "The learned lists carry over to other text"
            if carried
            else "No evidence that the learned lists carry over to other text",
            f"{STRICT_RULE} Of the learned lists, with the list's own sign: "
            f"{'; '.join(carried) or 'none does'}. This too is a move that has already happened.",
        ),
        _coefficients(table, f"The reaction to {table['calls'].iloc[0]:,} events of the other text"),
        f"{validation.used:,} of the table's {validation.rows:,} rows are in the test period, name a firm "
        "with prices and have text. A firm's rows between two closes are one event. SUE is not a control "
        "here. The paper tries its lists on annual reports and newspaper articles.",
    ]


def _forecast(found: Findings) -> list[Block]:
    table = found.forecast
    if table["adj_r2"].isna().all():
        return [f"The prices reach day +{LATER_DAYS[1]} for only {table['calls'].iloc[0]} test calls."]
    clear = _clear(table)
    verdict = (
        Callout(
            "Some scores go with later returns",
            f"{'; '.join(clear)}. {STRICT_RULE} This is before costs: test it with fedspeak run.",
            "warning",
        )
        if clear
        else Callout("No evidence that the scores forecast returns", f"{STRICT_RULE} None does.")
    )
    days = f"days +{LATER_DAYS[0]} to +{LATER_DAYS[1]}"
    return [
        verdict,
        _coefficients(table, f"The same regressions for {days}, on {table['calls'].iloc[0]:,} calls"),
    ]


def _lists(found: Findings) -> list[Block]:
    sizes = pd.DataFrame(
        [
            (NAMES[name], side, len(terms), found.scores[f"{name} {side}"].mean())
            for name, pair in found.lists.items()
            for side, terms in pair.items()
        ],
        columns=["Scores", "List", "Terms", "Share of a test call's words"],
    )
    votes = _with_human_side(found)
    blocks: list[Block] = [
        f"A term joins a list when its share of positive fits less its share of negative fits, over "
        f"{found.subsamples} subsamples of about {found.share * len(found.train):.0f} calls, reaches "
        f"{NET_SHARE['unigram']:.0%} in size ({NET_SHARE['bigram']:.0%} for bigrams). The paper's subsamples "
        "hold 5,000 calls; smaller ones give shorter and noisier lists.",
        Table(sizes, {"Share of a test call's words": ".2%"}),
    ]
    for kind in NET_SHARE:
        for side, sign in SIDES.items():
            listed = votes[(votes["kind"] == kind) & (votes["colour"] == sign)]
            table = _words(listed, f"{NAMES[kind]}, {side}: the most frequent of {len(listed)}")
            blocks.append(table if kind == "unigram" else Folded(table.caption, [replace(table, caption="")]))
    for side in SIDES:
        title = f"How the fits colour Loughran and McDonald's most frequent {side} words"
        blocks.append(Folded(title, [_words(votes[votes["human"] == side])]))
    return blocks


def _with_human_side(found: Findings) -> pd.DataFrame:
    sides = {term: side for side, terms in found.lists["lm"].items() for term in terms}
    votes = found.votes.sort_values("count", ascending=False, kind="stable")
    return votes.assign(human=votes["term"].map(sides))


def _words(votes: pd.DataFrame, caption: str = "") -> Table:
    headings = {
        "term": ("Term", ""),
        "count": ("Uses", ","),
        "positive": ("Positive fits", ".0%"),
        "negative": ("Negative fits", ".0%"),
        "human": ("Loughran-McDonald", ""),
    }
    return Table.headed(votes.head(TOP_WORDS), headings, caption)


def bigram_colours(votes: pd.DataFrame, words: Sequence[str]) -> pd.DataFrame:
    """Return, for each word, the shares of fits in which its bigrams are positive, neutral and negative.

    Each bigram counts by how often it is used.
    """
    bigrams = votes[votes["kind"] == "bigram"]
    parts = (
        bigrams.assign(word=bigrams["term"].str.split(" ")).explode("word").drop_duplicates(["term", "word"])
    )
    parts = parts[parts["word"].isin(words)].reset_index(drop=True)
    weighted = parts[list(SIDES)].mul(parts["count"], axis=0).groupby(parts["word"]).sum()
    shares = weighted.div(parts.groupby("word")["count"].sum(), axis=0)
    shares.insert(1, "neutral", 1 - shares.sum(axis=1))
    return shares.loc[(shares["negative"] - shares["positive"]).sort_values().index]


def _context(found: Findings) -> list[Block]:
    votes = _with_human_side(found)
    blocks: list[Block] = [
        "A word's colour depends on its neighbour. Each bar pools the word's bigrams, weighted by "
        "their use, and shows the share of subsample fits in which they are positive, neutral or negative."
    ]
    for side in SIDES:
        shares = bigram_colours(votes, votes.loc[votes["human"] == side, "term"].head(CHARTED_WORDS).tolist())
        title = f"Bigram colours of Loughran and McDonald's most frequent {side} words"
        chart = charts.bars(title, shares, horizontal=True, x_title="Share of fits", x_format=".0%")
        colours = [charts.PALETTE[0], charts.GREYS[3], charts.PALETTE[4]]
        stacked = {"barmode": "stack", "colorway": colours, "height": 140 + 24 * len(shares)}
        blocks.append(replace(chart, layout=chart.layout | stacked))
    return blocks
