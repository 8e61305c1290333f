"""Do dictionaries learned from returns explain the reaction to a call better than Loughran and McDonald's?

Lists are learned from the earlier calls. On the later ones, the reaction is regressed on each pair of
scores. The same is then done for the weeks after the reaction, the only return that a reader could earn.
"""

from collections.abc import Mapping, Sequence
from functools import cache, partial
from pathlib import Path

import pandas as pd
from threadpoolctl import threadpool_limits

from fedspeak.common.errors import InputError
from fedspeak.common.files import write_csv
from fedspeak.common.progress import track
from fedspeak.data.calls.facts import REACTION_DAYS
from fedspeak.data.calls.folder import load_calls
from fedspeak.data.calls.returns import abnormal_returns, earlier_returns
from fedspeak.data.calls.surprises import surprises
from fedspeak.data.folder import StudySource
from fedspeak.data.market import Market
from fedspeak.data.tables.lexicon import read_lexicon
from fedspeak.data.tables.reader import Source
from fedspeak.reports.pages.sections.data_quality import banners_of
from fedspeak.signals.text.mnir import NGRAMS, PAPERS_SHARE, SIDES, Mnir, lists_of, write_lists
from fedspeak.signals.word_sequences import prepared, word_shares
from fedspeak.studies.call_sample import Day, read_words, require_calls, start_of_test
from fedspeak.studies.dictionaries.other_text import other_events
from fedspeak.studies.dictionaries.regressions import ALONE, COLUMNS, LEAST_CALLS, TOGETHER, regressions
from fedspeak.studies.dictionaries.report import LATER_DAYS, Findings, Validation, write_report
from fedspeak.studies.steps import Steps

EARLIER_SHARE = 46_261 / 85_530  # as in the paper
Lists = dict[str, Sequence[str]]


def replicate_dictionaries(
    data: StudySource,
    out: Path | str,
    lexicon: Path | str | Mapping[str, Sequence[str]],
    *,
    other_text: Source | None = None,
    test_from: Day = None,
    subsamples: int = 500,
    share: float = PAPERS_SHARE,
    seed: int = 0,
    dayfirst: bool | None = None,
) -> pd.DataFrame:
    """Learn word lists from the returns around earlier earnings calls, and test them on later ones.

    Args:
        data: A study of calls and daily prices.
        out: The folder for table.csv, the other tables, report.html and the learned lists. Give it again to
            resume.
        lexicon: A folder with Loughran and McDonald's two lists. In Python, it may be a dict of `positive`
            and `negative` words.
        other_text: A table of asset, date, time and text, such as headlines, on which to try the lists too.
        test_from: The first day of the test calls, as YYYY-MM-DD. By default 54% of the calls come before
            it, as in the paper.
        subsamples: How many subsamples of the training calls vote on each term.
        share: Each subsample's share of the training calls. The default is the paper's.
        seed: Seeds every random draw.
        dayfirst: Whether 01/02/2020 is 1 February, if the files do not settle it.

    Returns:
        The rows of table.csv, one for each pair of lists. They hold the regression of the reaction to a test
        call on the pair's scores. This explains a move that has already happened, and forecasts nothing.

    Example:
        ```python
        table = fedspeak.replicate_dictionaries("calls", "tables", "lexicon", share=0.25)
        ```
    """
    human, study, out = _human_lists(lexicon), load_calls(data, dayfirst), Path(out)
    calls, reaction = study.calls, abnormal_returns(study, *REACTION_DAYS)
    start = start_of_test(calls["date"], test_from, EARLIER_SHARE)
    train = reaction["car"].notna() & (reaction["known"] < start)
    test = reaction["car"].notna() & (calls["date"] >= start)
    require_calls(train, test, start, LEAST_CALLS, "a return")
    other = None if other_text is None else other_events(study, other_text, start, dayfirst)
    steps = Steps(out, "dictionaries", study.tables().values(), (start, subsamples, share, seed))
    training_words = cache(lambda: read_words(calls[train]))

    def vote(kind: str) -> pd.DataFrame:
        return Mnir([kind], subsamples, share, seed).fit(training_words(), reaction["car"][train]).votes_

    with threadpool_limits(1):
        votes = pd.concat([steps.table(kind, partial(vote, kind)) for kind in NGRAMS], ignore_index=True)
        unigrams = lists_of(votes, "unigram")
        overlap: Lists = {side: sorted(set(human[side]) & set(unigrams[side])) for side in SIDES}
        lists = {"lm": human, "unigram": unigrams, "overlap": overlap, "bigram": lists_of(votes, "bigram")}
        named = {f"{name} {side}": terms for name, pair in lists.items() for side, terms in pair.items()}
        scores = steps.table(("scores", named), lambda: word_shares(read_words(calls[test]), named))
        scores = scores.set_axis(calls.index[test])
        controls = surprises(study)[["sue_consensus"]].join(
            earlier_returns(study)[["earlier_car", "volatility"]]
        )
        explained = regressions(calls, reaction["car"], controls, scores, ALONE)
        together = regressions(calls, reaction["car"], controls, scores, TOGETHER)
        forecast = regressions(calls, abnormal_returns(study, *LATER_DAYS)["car"], controls, scores, ALONE)
        validation = None
        if other:
            words = prepared(track(other.events["text"], "Reading the other text", len(other.events)))
            table = regressions(
                other.events, other.reaction, other.controls, word_shares(words, named), ALONE
            )
            validation = Validation(other.rows, int(other.events["rows"].sum()), table)
    for kind in NGRAMS:
        write_lists(out / kind, lists[kind])
    write_csv(out / "words.csv", votes)
    write_csv(out / "forecast.csv", forecast[COLUMNS])
    write_csv(out / "together.csv", together[[COLUMNS[0], "beside", *COLUMNS[1:]]])
    if validation:
        write_csv(out / "validation.csv", validation.table[COLUMNS])
    else:
        (out / "validation.csv").unlink(missing_ok=True)  # an earlier run's, of other lists
    write_csv(out / "table.csv", explained[COLUMNS])
    findings = Findings(
        calls[train],
        calls[test],
        subsamples,
        share,
        lists,
        votes,
        scores,
        explained,
        together,
        forecast,
        validation,
    )
    write_report(out / "report.html", findings, banners_of(Market(study, exchange=study.exchange)))
    return explained[COLUMNS]


def _human_lists(lexicon: Path | str | Mapping[str, Sequence[str]]) -> Lists:
    found = read_lexicon(lexicon if isinstance(lexicon, Mapping) else [lexicon])
    lists: Lists = {}
    for side in SIDES:
        names = [name for name in found if side in name.lower()]
        names = [name for name in names if name.lower().startswith(("lm", "loughran"))] or names
        if len(names) != 1:
            raise InputError(
                f"lexicon: needs one list with {side!r} in its name, but has {sorted(found)}. Give a folder "
                "with Loughran and McDonald's words in positive.txt and negative.txt."
            )
        lists[side] = sorted(found[names[0]])
    return lists
