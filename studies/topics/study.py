"""Do a call's topics help to forecast next quarter's revenue and margin? (Polák and Slezák, 2020)

Topics are fitted to the earlier calls, and classifiers to those whose next accounts were out by then.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.tree import DecisionTreeClassifier
from threadpoolctl import threadpool_limits

from fedspeak.common.errors import InputError
from fedspeak.common.files import write_csv
from fedspeak.common.progress import track
from fedspeak.data.calls.folder import load_calls
from fedspeak.data.calls.speech import SECTIONS
from fedspeak.data.folder import StudySource
from fedspeak.data.market import Market
from fedspeak.engine.workers import Workers
from fedspeak.reports.pages.sections.data_quality import banners_of
from fedspeak.signals.cleaning import Cleaner
from fedspeak.signals.topics import TOPIC_MODELS
from fedspeak.studies.call_sample import Day, read_words, require_calls, start_of_test
from fedspeak.studies.steps import Steps
from fedspeak.studies.topics.report import NO_TOPICS, SETTING, Findings, section_leads, write_report
from fedspeak.studies.topics.sample import BOUNDARIES, outcomes

if TYPE_CHECKING:
    from distributed import Client

EARLIER_SHARE, LEAST_CALLS = 0.8, 30


def _xgboost(**parameters: Any) -> Any:
    """XGBoost is imported only when it is fitted, because on macOS it cannot be imported without libomp."""
    from xgboost import XGBClassifier

    return XGBClassifier(**parameters)


CLASSIFIERS: dict[str, Callable[..., Any]] = {
    "majority": partial(DummyClassifier, strategy="most_frequent"),
    "logit": partial(LogisticRegression, max_iter=2000),
    "tree": partial(DecisionTreeClassifier, max_depth=8, min_samples_leaf=20),
    "forest": partial(RandomForestClassifier, n_estimators=200, min_samples_leaf=3),
    "xgboost": partial(_xgboost, n_estimators=100, max_depth=4, learning_rate=0.1, max_bin=64, n_jobs=1),
}


class Shared(NamedTuple):
    topics: dict[Any, pd.DataFrame]  # by setting
    controls: pd.DataFrame
    classes: pd.DataFrame
    train: pd.Series
    test: pd.Series
    seed: int


def replicate_topics(
    data: StudySource,
    out: Path | str,
    *,
    n_topics: Sequence[int] = (10, 25, 50),
    sections: Sequence[str] = SECTIONS,
    test_from: Day = None,
    seed: int = 0,
    jobs: int = -1,
    cluster: "str | Client | None" = None,
    dayfirst: bool | None = None,
) -> pd.DataFrame:
    """Forecast next quarter's revenue and margin, with and without the topics of an earnings call.

    Args:
        data: A study of calls, daily prices and quarterly accounts.
        out: The folder for table.csv, topics.csv, sections.csv and report.html. Give it again to resume.
        n_topics: The numbers of topics to try, each from 2.
        sections: The parts of a call to try: whole, presentation or qa.
        test_from: The first day of the test calls, as YYYY-MM-DD. By default 80% of the calls come before it.
        seed: Seeds every random draw.
        jobs: How many classifiers to fit at once, or -1 for one a core.
        cluster: A Dask scheduler's address, or a Dask client, to share the fits among machines.
        dayfirst: Whether 01/02/2020 is 1 February, if the files do not settle it.

    Returns:
        The rows of table.csv: the `accuracy` and `f1` over six classes, on the test calls, for each target,
        section, method, number of topics and classifier.

    Example:
        ```python
        table = fedspeak.replicate_topics("calls", "tables", n_topics=[10], sections=["qa"])
        ```
    """
    if not sections or not set(sections) <= set(SECTIONS) or min(n_topics, default=0) < 2:
        raise InputError(f"Give sections among {', '.join(SECTIONS)}, and numbers of topics from 2.")
    study, out, workers = load_calls(data, dayfirst), Path(out), Workers(jobs, cluster)
    calls, (classes, controls) = study.calls, outcomes(study)
    start = start_of_test(calls["date"], test_from, EARLIER_SHARE)
    labelled = classes[list(BOUNDARIES)].notna().all(axis=1)
    train, test = labelled & (classes["known"] < start), labelled & (calls["date"] >= start)
    require_calls(train, test, start, LEAST_CALLS, "a next quarter's accounts")
    steps = Steps(out, "topics", study.tables().values(), (start, seed))
    words = lru_cache(1)(partial(read_words, calls))

    def fit_topics(section: str, kind: str, size: int) -> pd.DataFrame:
        """Return a row for each call and a column for each topic, headed by its name and top words."""
        earlier = np.flatnonzero(calls["known"] < start)
        model = TOPIC_MODELS[kind](size, seed)
        model.fit([words(section)[at] for at in earlier], groups=calls["asset"].iloc[earlier])
        headings = [f"{name}: {stems}" for name, stems in model.top_words().items()]
        return pd.DataFrame(model.transform(words(section)), columns=headings)

    settings = [NO_TOPICS, *product(dict.fromkeys(sections), TOPIC_MODELS, sorted(set(n_topics)))]
    with threadpool_limits(1):
        topics = {NO_TOPICS: controls[[]]}
        for setting in track(settings[1:], "Fitting topics", len(settings) - 1):
            topics[setting] = steps.table(setting, partial(fit_topics, *setting))
    words.cache_clear()
    fits = [
        fit
        for fit in product(settings, BOUNDARIES, CLASSIFIERS)
        if fit[0] == NO_TOPICS or fit[2] != "majority"
    ]
    shared = Shared(topics, controls, classes, train, test, seed)
    results = steps.tables(
        _classify, lambda: shared, {fit: fit for fit in fits}, workers, "Fitting classifiers"
    )
    tested = calls[test]
    asked = (tested["qa_start"] > 0) & (tested["qa_start"] < tested["text"].str.len())
    about = {"call": tested.index, "asset": tested["asset"], "both_sections": asked}
    forecasts, weights = [], []
    for (setting, target, model), table in results.items():
        label = {"target": target, **dict(zip(SETTING, setting, strict=True)), "model": model}
        result = table["value"]
        truth = {**about, "actual": classes[target][test]}
        forecasts.append(pd.DataFrame({**label, **truth, "forecast": result["forecast"].to_numpy()}))
        if model == "forest" and setting != NO_TOPICS:
            weights.append(
                _describe(label, result["importance"].reindex(topics[setting].columns, fill_value=0))
            )
    predictions, importances = pd.concat(forecasts, ignore_index=True), pd.concat(weights, ignore_index=True)
    table = predictions.groupby(["target", *SETTING, "model"], sort=False).apply(_score).reset_index()
    table = table.sort_values("target", ascending=False, kind="stable", ignore_index=True)
    write_csv(out / "topics.csv", importances)
    write_csv(out / "sections.csv", leads := section_leads(predictions))
    write_csv(out / "table.csv", table)
    findings = Findings(start, int(train.sum()), int(test.sum()), table, predictions, importances, leads)
    write_report(out / "report.html", findings, banners_of(Market(study, exchange=study.exchange)))
    return table


def _classify(shared: Shared, fit: tuple[tuple, str, str]) -> pd.DataFrame:
    """Fit one classifier. Return each test row's `forecast`, and the features' `importance`."""
    setting, target, model = fit
    features = shared.topics[setting].join(shared.controls)
    train, classes, test = features[shared.train], shared.classes[target][shared.train], features[shared.test]
    cleaner = Cleaner.fit(train.to_numpy())
    seen, codes = np.unique(classes, return_inverse=True)  # XGBoost allows no gap among the classes
    fitted = CLASSIFIERS[model if len(seen) > 1 else "majority"](random_state=shared.seed)
    fitted.fit(cleaner.transform(train.to_numpy()), codes)
    forecast = pd.Series(seen[fitted.predict(cleaner.transform(test.to_numpy()))], test.index.astype("str"))
    importance = pd.Series(getattr(fitted, "feature_importances_", 0), train.columns[cleaner.kept], float)
    return pd.concat({"forecast": forecast, "importance": importance}).to_frame("value")


def _describe(label: dict[str, Any], importance: pd.Series) -> pd.DataFrame:
    names, stems = zip(*importance.index.str.split(": "), strict=True)
    table = pd.DataFrame({**label, "topic": names, "importance": importance.to_numpy(), "words": stems})
    return table.drop(columns="model")


def _score(rows: pd.DataFrame) -> pd.Series:
    f1 = f1_score(rows["actual"], rows["forecast"], average="weighted", zero_division=0)
    return pd.Series({"accuracy": (rows["actual"] == rows["forecast"]).mean(), "f1": f1})
