"""Do networks that read an earnings call forecast the drift after it, above all in the tails?

Each quarter's models are fitted on the two years before it. They are scored on the paper's return,
which includes the reaction to the call, and on the return that a reader of the call could have earned.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from fedspeak.common.errors import InputError
from fedspeak.common.files import write_csv
from fedspeak.common.progress import track
from fedspeak.data.calls.folder import load_calls
from fedspeak.data.calls.speech import section_texts
from fedspeak.data.folder import StudySource
from fedspeak.engine.forecasting.refit import Refitter
from fedspeak.engine.workers import Workers
from fedspeak.reports.pages.sections.data_quality import banners_of
from fedspeak.signals.cleaning import WINSOR_QUANTILES
from fedspeak.signals.encoding.cutoffs import assumed_cutoff
from fedspeak.signals.encoding.encoder import DEFAULT_ENCODER, SentenceEncoder
from fedspeak.signals.neural_extra import require
from fedspeak.signals.sample import Sample
from fedspeak.signals.text.sentences import DEFAULT_SENTENCES, word_codes
from fedspeak.studies.drift.portfolio import trade_drift
from fedspeak.studies.drift.report import Findings, write_report
from fedspeak.studies.drift.sample import (
    LEAST_TRAINING_CALLS,
    SOURCE,
    SUE_COLUMNS,
    TARGETS,
    TRADABLE_TARGET,
    DriftSample,
)
from fedspeak.studies.drift.tails import COLUMNS, midrank, score_tails
from fedspeak.studies.steps import Steps

BASELINES = ("sue", "ols")
NETWORKS = {"lstm": "words", "transformer": "embedding"}  # and the feature group that each reads


class Shared(NamedTuple):
    sample: DriftSample
    refitters: dict[str, Refitter]  # by target
    documents: Callable[[str], list[np.ndarray]]  # for a network, an item a call


def replicate_drift(
    data: StudySource,
    out: Path | str,
    *,
    networks: Sequence[str] = tuple(NETWORKS),
    encoder: str = DEFAULT_ENCODER,
    sentences: int = DEFAULT_SENTENCES,
    seed: int = 0,
    jobs: int = -1,
    dayfirst: bool | None = None,
) -> pd.DataFrame:
    """Forecast the drift after earnings calls with a Transformer and an LSTM, and score the tails.

    Args:
        data: A study of calls and daily prices.
        out: The folder for table.csv, the other tables and report.html. Give it again to resume.
        networks: The networks to fit, of lstm and transformer. The baselines always run. To run them alone,
            give `none` on the command line, or an empty list in Python.
        encoder: The sentence-transformers model, or its folder, that reads for the Transformer.
        sentences: How many evenly spaced sentences of each call are read.
        seed: Seeds every random draw.
        jobs: How many threads encode and fit, or -1 for one a core.
        dayfirst: Whether 01/02/2020 is 1 February, if the files do not settle it.

    Returns:
        The rows of table.csv: the out-of-sample R² of each model, by target and by the share of calls kept
        in the tails. Only the target `after_call`, with tails chosen by the forecast, could be traded.

    Example:
        ```python
        table = fedspeak.replicate_drift("calls", "tables", networks=["lstm"], sentences=4)
        ```
    """
    if unknown := set(networks) - set(NETWORKS):
        raise InputError(f"There is no network {sorted(unknown)}. Choose from {', '.join(NETWORKS)}.")
    if networks:
        require("A network", "torch")
    reader = SentenceEncoder(encoder, sentences, jobs=jobs) if "transformer" in networks else None
    study, out = load_calls(data, dayfirst), Path(out)
    sample, workers = DriftSample(study, seed), Workers(jobs)
    refitters = {target: sample.refitter_for(target) for target in TARGETS}
    refits = {target: sample.tested(refitter) for target, refitter in refitters.items()}
    if not all(refits.values()):
        raise InputError(
            f"No quarter can be tested: each needs two years before it that hold {LEAST_TRAINING_CALLS} "
            "calls with prices. Add earlier calls, or more firms."
        )
    steps = Steps(out, "drift", study.tables().values(), (sentences, seed))

    @cache
    def documents(model: str) -> list[np.ndarray]:
        texts = track(section_texts(study.calls), "Reading calls", len(study.calls))
        if reader and model == "transformer":
            return reader.encode(texts)
        return [word_codes(text, sentences) for text in texts]

    tables: list[pd.DataFrame] = []
    for model in (*BASELINES, *(name for name in NETWORKS if name in networks)):

        def prepared(model: str = model) -> Shared:
            for target, refitter in refitters.items():
                refitter.prepare_for(refits[target])
            if model in NETWORKS:
                documents(model)
            return Shared(sample, refitters, documents)

        identity = reader.identity if reader and model == "transformer" else ""
        fits = {
            (model, target, at, identity): (model, target, at) for target in TARGETS for at in refits[target]
        }
        tables += steps.tables(_forecast, prepared, fits, workers, f"Fitting quarters ({model})").values()
    every = pd.concat(tables, ignore_index=True)
    # A call whose return is still open is traded, but cannot be scored.
    trained_until = {"transformer": assumed_cutoff(encoder)}
    traded = trade_drift(refitters[TRADABLE_TARGET], every[every["target"] == TRADABLE_TARGET], trained_until)
    forecasts = every.dropna(subset="realized", ignore_index=True)
    if forecasts["target"].nunique() < len(TARGETS):
        raise InputError("No test call has prices for the 21 days after it. Add later prices.")
    scores = score_tails(forecasts)
    write_csv(out / "forecasts.csv", forecasts)
    write_csv(out / "portfolio.csv", traded.returns)
    write_csv(out / "intervals.csv", scores)
    write_csv(out / "table.csv", scores[COLUMNS])
    findings = Findings(forecasts, scores, traded, sample.features, sentences, encoder if reader else None)
    write_report(out / "report.html", findings, banners_of(sample.refitter.market))
    return scores[COLUMNS]


def _forecast(shared: Shared, fit: tuple[str, str, int]) -> pd.DataFrame:
    """Forecast one quarter's calls. A call's `rank` is among the training calls, so is known in time."""
    model, target, refit = fit
    refitter = shared.refitters[target]
    schedule, market = refitter.schedule, refitter.market
    training = refitter.training(refit)
    test = refitter.samples.stacked(schedule.served[refit])
    y = training.y.clip(*np.quantile(training.y, WINSOR_QUANTILES))
    surprises = [name for name in training.features.names if name.removeprefix(f"{SOURCE}.") in SUE_COLUMNS]

    def shown(rows: Sample) -> Sample:
        """Keep what this model may see of the rows."""
        if model in NETWORKS:
            documents = shared.documents(model)
            calls = shared.sample.calls_at(rows.periods, rows.columns)
            return replace(rows, documents={NETWORKS[model]: tuple(documents[call] for call in calls)})
        if model == "sue":
            kept = [rows.raw.names.index(surprises[0])]
            raw = replace(rows.raw, rows=rows.raw.rows[:, kept], names=(surprises[0],))
            return replace(rows, raw=raw, ranks=rows.ranks[:, kept], winsorised=rows.winsorised[kept])
        return rows

    forecast = np.full(len(test), y.mean())
    past = np.array([y.mean()])
    epochs = 0
    words = False
    if surprises or model != "sue":
        training = replace(refitter.training(refit, shown(training.sample)), y=y)
        fitted = refitter.fit(training, model if model in NETWORKS else "ols")
        past, forecast = fitted.predict(training.sample), fitted.predict(shown(test))
        epochs = int(np.argmin(fitted.model.validation_losses_)) if model in NETWORKS else 0
        words = model == "lstm" and bool(fitted.model.word_slopes_.any())
    calls = market.study.calls[["asset", "date"]].iloc[shared.sample.calls_at(test.periods, test.columns)]
    return calls.reset_index(drop=True).assign(
        target=target,
        model=model,
        quarter=str(training.date.to_period("Q")),
        forecast=forecast,
        rank=midrank(forecast, past),
        past_mean=y.mean(),
        realized=refitter.label.values(test.periods, test.columns),
        epochs=epochs,
        word_effects=words,
        decision=market.clock.dates(test.periods),
        training_calls=len(y),
    )
