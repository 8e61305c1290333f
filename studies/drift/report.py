"""The page of the drift study."""

from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from fedspeak.reports.pages import charts
from fedspeak.reports.pages.page import Block, Callout, Folded, Section, Table, show, write_page
from fedspeak.reports.pages.verdict import in_words
from fedspeak.reports.statistics.verdict import EDGE
from fedspeak.signals.encoding.encoder import HINDSIGHT
from fedspeak.studies.drift.portfolio import Traded
from fedspeak.studies.drift.sample import HOLD_DAYS, PAPERS_TARGET, TRADABLE_TARGET
from fedspeak.studies.drift.tails import LEAST_QUARTERS

NAMES = {"sue": "SUE", "ols": "OLS", "lstm": "LSTM", "transformer": "Transformer"}
PUBLISHED = pd.DataFrame(
    {"Published Transformer": [0.0905, 0.0394], "Published SUE": [0.0086, 0.0044]}, index=[0.2, 1.0]
)
FEATURES = {
    "sue_consensus": "SUE against the consensus",
    "sue_last_year": "SUE against last year",
    "earlier_car": "CAR(-21,-3)",
    "volatility": "Volatility",
    "size": "Log of total assets",
}


@dataclass(frozen=True)
class Findings:
    forecasts: pd.DataFrame
    scores: pd.DataFrame  # as `score_tails` returns them
    traded: Traded
    features: pd.DataFrame
    sentences: int
    encoder: str | None

    def tails(self, target: str, tails_by: str) -> pd.DataFrame:
        return self.scores[(self.scores["target"] == target) & (self.scores["tails_by"] == tails_by)]


def write_report(path: Path, found: Findings, banners: list[str]) -> None:
    sections = [
        Section("What could be traded", _tradable(found)),
        Section("The portfolio, after costs", _portfolio(found.traded)),
        Section("The paper's test", _papers_test(found)),
        Section("What the text adds", _text(found)),
        Section("The sample", _sample(found)),
    ]
    tested = found.forecasts.drop_duplicates(["asset", "date"])
    quarters = tested["quarter"]
    subtitle = (
        f"{len(tested):,} calls in {quarters.nunique()} test quarters, {quarters.min()} to {quarters.max()}. "
        "Each quarter's models are fitted on the two years before it."
    )
    if found.encoder:
        banners.append(HINDSIGHT)
    write_page(path, "Drift after earnings calls", subtitle, sections, banners)


def _by_share(scores: pd.DataFrame, values: pd.Series) -> pd.DataFrame:
    table = scores.assign(value=values).pivot(index="share", columns="model", values="value")
    return table[scores["model"].unique()].rename(columns=NAMES)


def _table(scores: pd.DataFrame, figure: str, caption: str) -> Table:
    def cell(row: pd.Series) -> str:
        value, low, high = (show(row[figure + end], "+.2%") for end in ("", "_low", "_high"))
        return f"{value} ({low}, {high})"

    rows = _by_share(scores, scores.apply(cell, axis=1)).reset_index(names="Share")
    return Table(rows, {"Share": ".0%"}, f"{caption}, with 95% intervals")


def _chart(scores: pd.DataFrame, title: str) -> charts.Chart:
    r2, kept = _by_share(scores, scores["r2"]), "Share of calls kept, half in each tail"
    return charts.lines(f"R² of {title}", r2, markers=True, x_title=kept, x_format=".0%", y_format=".1%")


def _above_zero(scores: pd.DataFrame) -> str:
    """The models whose interval on all calls lies above zero."""
    return ", ".join(scores.loc[(scores["share"] == 1) & (scores["r2_low"] > 0), "model"].map(NAMES))


def _tradable(found: Findings) -> list[Block]:
    scores = found.tails(TRADABLE_TARGET, "forecast")
    if scores["r2_low"].isna().all():
        verdict = Callout("Too few quarters to judge", f"Intervals need {LEAST_QUARTERS} test quarters.")
    elif models := _above_zero(scores):
        verdict = Callout(
            f"The drift after the call was forecast by: {models}",
            "On all test calls, the 95% interval of R² lies above zero. This is before costs, and several "
            "models were tried: see the portfolio below.",
            "warning",
        )
    else:
        verdict = Callout(
            "No evidence that the drift after a call can be forecast",
            "On all test calls, no model's 95% interval of R² lies above zero.",
        )
    counts = _by_share(scores, scores["calls"]).reset_index(names="Share")
    return [
        verdict,
        f"The return is of the {HOLD_DAYS} days from the first tradable close, less the market's. A call "
        "is in a tail if its forecast would have been there among the forecasts for the training calls, "
        "which is known at the time. So the share kept can differ from the share named.",
        _chart(scores, "the drift after the call, tails chosen by the forecast"),
        _table(scores, "r2", "R² against the training mean"),
        _table(scores, "spread", "Mean return of the upper tail less the lower, before costs"),
        Folded("Calls kept", [Table(counts, {"Share": ".0%"})]),
        Folded(
            "The same return, tails chosen by the outcome",
            [_table(found.tails(TRADABLE_TARGET, "outcome"), "r2", "R²")],
        ),
    ]


def _portfolio(traded: Traded) -> list[Block]:
    summary = traded.summary.rename(NAMES)
    edges = ", ".join(summary.index[summary["verdict"] == EDGE])
    title = f"An edge after costs: {edges}" if edges else "No portfolio shows an edge after costs"
    if summary["alpha"].isna().all():
        title = "No portfolio can be judged"
    headings = {
        "gross": ("Before costs", "+.2%"),
        "net": ("After costs", "+.2%"),
        "alpha": ("Alpha", "+.2%"),
        "low": ("Low", "+.2%"),
        "high": ("High", "+.2%"),
        "turnover": ("Turnover", ".0%"),
        "verdict": ("Verdict", ""),
    }
    caption = "Means a month. The 95% intervals of alpha hold for all models at once"
    net = traded.returns.pivot_table("net", "month", "model", sort=False).rename(columns=NAMES)
    each_verdict = [
        said
        for model, analysis in traded.analyses.items()
        for said in in_words(analysis, traded.summary.loc[[model]].assign(strategy=NAMES[model]))
    ]
    costs = next(iter(traded.analyses.values())).run.costs
    return [
        Callout(
            title,
            "Each buys a call whose forecast is in the top fifth of the live ones, and shorts one in the"
            f" bottom fifth, for {HOLD_DAYS} days from the first tradable close. It pays {costs}, and a short"
            " fee.",
            "good" if edges else "plain",
        ),
        Table.headed(summary, headings, caption, index="Model"),
        charts.lines("Growth of 1, after costs", (1 + net).cumprod(), y_format=".2f"),
        *each_verdict,
    ]


def _papers_test(found: Findings) -> list[Block]:
    scores = found.tails(PAPERS_TARGET, "outcome")
    ours = _chart(scores, "CAR(0,21), tails chosen by the outcome")
    published = charts.lines("", PUBLISHED, grey=PUBLISHED).traces
    points = [trace | {"mode": "markers", "marker": {"symbol": "diamond", "size": 11}} for trace in published]
    return [
        Callout(
            "These figures cannot be traded",
            "CAR(0,21) includes day 0, when the price reacts to the results. Tails chosen by the outcome are "
            "known only afterwards, and they raise the R² of any model that has a little signal.",
        ),
        replace(ours, traces=ours.traces + points),
        _table(scores, "r2", "R² against the training mean"),
        Table(PUBLISHED.reset_index(names="Share"), {"Share": ".0%"} | dict.fromkeys(PUBLISHED, ".2%")),
        Folded(
            "The same return, tails chosen by the forecast",
            [_table(found.tails(PAPERS_TARGET, "forecast"), "r2", "R²")],
        ),
    ]


def _text(found: Findings) -> list[Block]:
    fits = found.forecasts.query("model not in ('sue', 'ols')").drop_duplicates(
        ["target", "model", "quarter"]
    )
    if fits.empty:
        return ["No network was run."]
    blocks: list[Block] = [
        f"The networks read up to {found.sentences} evenly spaced sentences a call, none the operator's."
        + (f" The Transformer's sentence vectors come from {found.encoder}." if found.encoder else ""),
        "A network starts from the OLS forecast, and stays there unless training improves on it for the "
        f"latest fifth of the training calls. It did in {(fits['epochs'] > 0).sum()} of {len(fits)} fits.",
    ]
    if len(lstm := fits[fits["model"] == "lstm"]):
        blocks.append(
            "The LSTM first gives each word a direct effect, on the same condition. It kept those in "
            f"{lstm['word_effects'].sum()} of {len(lstm)} fits."
        )
    for target, name in ((PAPERS_TARGET, "CAR(0,21)"), (TRADABLE_TARGET, "Drift after the call")):
        scores = found.tails(target, "outcome").query("model not in ('sue', 'ols')")
        blocks.append(_table(scores, "over_ols", f"{name}: R² less that of OLS, tails by the outcome"))
    return blocks


def _sample(found: Findings) -> list[Block]:
    rows = found.forecasts[(found.forecasts["target"] == PAPERS_TARGET) & (found.forecasts["model"] == "ols")]
    sizes = rows.groupby("quarter")["training_calls"].agg(["first", "size"]).reset_index()
    sizes.columns = ["Test quarter", "Training calls", "Test calls"]
    coverage = found.features.notna().mean().rename(FEATURES).rename_axis("Feature").reset_index(name="Known")
    return [
        "A call whose hold is still open at a test quarter's first call is not trained on. Features and "
        "training returns are winsorised at 1% and 99%; test returns are not. Intervals come from "
        "a jackknife over test quarters, and do not cover the chance in a network's seed.",
        Table(coverage, {"Known": ".0%"}, "Features, and the share of calls that have each"),
        Folded("Calls by quarter", [Table(sizes)]),
    ]
