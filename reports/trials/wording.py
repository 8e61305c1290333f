"""What the list of trials says: by itself, and in the report of a run or a sweep that found an edge."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from fedspeak.common.errors import InputError
from fedspeak.common.wording import some
from fedspeak.data.study import Study
from fedspeak.reports.pages.page import Block, Callout, Note, Table, as_warnings, render_blocks
from fedspeak.reports.pages.verdict import TONES, headline, interval
from fedspeak.reports.statistics.inference import CONFIDENCE
from fedspeak.reports.statistics.verdict import EDGE, NO_VERDICT
from fedspeak.reports.trials.store import recorded
from fedspeak.reports.trials.tried import Trial, trials_table

MOST_SHOWN = 20
ALPHA_HEADINGS = {
    "alpha": ("Alpha a month", "+.2%"),
    "low": ("Low", "+.2%"),
    "high": ("High", "+.2%"),
    "sharpe": ("Sharpe", ".2f"),
}
HEADINGS = {
    "trial": ("Trial", ""),
    **ALPHA_HEADINGS,
    "own_verdict": ("By itself", ""),
    "verdict": ("Among all", ""),
}


@dataclass(frozen=True, repr=False, eq=False)
class Trials:
    """What `fedspeak.trials` returns.

    `table` has a row a trial, strongest first. Its `verdict`, `low` and `high` hold for all trials together,
    and `own_verdict` is what the trial's run or sweep said. Alphas are fractions a month.
    """

    table: pd.DataFrame
    banners: list[str]
    everything: str  # what all-banks is called

    @property
    def verdict(self) -> str:
        """The verdict on the strongest trial."""
        return str(self.table["verdict"].iloc[0]) if len(self.table) else NO_VERDICT

    def brief(self) -> list[Block]:
        blocks: list[Block] = [*as_warnings(self.banners), self._answer()]
        if self.table.empty:
            return blocks
        rows = self.table.head(MOST_SHOWN)
        caption = "Strongest first" if len(rows) == len(self.table) else f"The {len(rows)} strongest"
        note = (
            f"The {CONFIDENCE:.0%} intervals hold for all trials together. Each trial is judged on its own"
            " months, at its own costs, as of the last time that it was run."
        )
        return [*blocks, Table.headed(rows, HEADINGS, caption), Note(note)]

    def _answer(self) -> Callout:
        if self.table.empty:
            return Callout("No trial is recorded on these returns", "Every run and sweep on them will be.")
        best, count = self.table.iloc[0], len(self.table)
        opening = "The only trial" if count == 1 else f"The best of {count:,} trials"
        text = "" if pd.isna(best["alpha"]) else f"Its alpha is {interval(best)}, allowing for every trial."
        if alone := (self.table["own_verdict"] == EDGE).sum():
            survivors = (self.table["verdict"] == EDGE).sum()
            text += f" Edges by themselves: {alone:,}. Edges among all trials: {survivors:,}."
        title = f"{opening}, {best['trial']}: {headline(best, self.everything)}"
        return Callout(title, text.strip(), TONES.get(best["verdict"], "plain"))

    def __repr__(self) -> str:
        return "\n".join([*self.banners, str(self._answer())])

    def _repr_html_(self) -> str:
        return render_blocks(self.brief())


def among_the_others(study: Study, own: Sequence[Trial]) -> list[Callout]:
    """Whether the edges among one run's or sweep's trials survive all others on the same returns.

    With no edge there is nothing to say. `own` need not have been recorded.
    """
    if not any(trial.figures["verdict"] == EDGE for trial in own):
        return []
    namesakes = {(trial.settings, trial.strategy): trial for trial in own}

    def is_own(trial: Trial) -> bool:
        namesake = namesakes.get((trial.settings, trial.strategy))
        return namesake is not None and namesake.repeats(trial)

    try:
        others = [trial for trial in recorded(study) if not is_own(trial)]
    except InputError as error:
        return [Callout("The other trials on these returns could not be read", str(error), "warning")]
    if not others:
        return [Callout("No other trial is recorded on these returns", "So there is none to allow for.")]
    table = trials_table([*own, *others])
    edges = table[(table.index < len(own)) & (table["own_verdict"] == EDGE)]
    best, lost = edges.iloc[0], edges.loc[edges["verdict"] != EDGE, "strategy"].unique().tolist()
    counted = "the other trial" if len(others) == 1 else f"the {len(others):,} other trials"
    text = f"Allowing for all of them, the alpha of {best['strategy']} is {interval(best)}."
    if best["verdict"] != EDGE:
        if best["low"] > 0:
            text += " But it no longer clears the verdict's other tests."
        title = f"The edge does not survive {counted} on these returns"
        return [Callout(title, f"{text} `fedspeak trials` lists them.", "warning")]
    if lost and len(edges) == edges["strategy"].nunique():
        text += f" These do not survive: {some(lost)}."
    return [Callout(f"The edge survives {counted} on these returns", text, "good")]
