"""Forecast every decision, refitting in parallel only where the cache has nothing that holds."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from fedspeak.common.cache import Cache
from fedspeak.common.memory import machine_memory, repeated
from fedspeak.common.progress import track
from fedspeak.common.threads import by_blocks, together
from fedspeak.engine.forecasting.entries import (
    FACTS,
    Entry,
    fitted_entries,
    reading_entry,
    regression_entry,
    signal_entry,
)
from fedspeak.engine.forecasting.from_sums import refits_from_sums
from fedspeak.engine.forecasting.in_order import refits_in_order
from fedspeak.engine.forecasting.refit import Refitter, Training
from fedspeak.engine.settings import TWIN_MODEL
from fedspeak.engine.workers import Workers, one_blas_thread
from fedspeak.signals.protocols import HasCompanions

Job = tuple[int, list[str]]  # a refit, and the models to fit at it
MUCH_TEXT_BYTES = 2**29
REFIT_BYTES_A_TEXT_BYTE = 0.3  # as on earnings calls
MEMORY_FOR_REFITS = 0.1  # the share of the computer's that refits on much text may take together


@dataclass(frozen=True)
class Made:
    """Every forecast of a run, with what is known of how each was made."""

    forecasts: pd.DataFrame  # model, decision, month, asset, forecast, realized
    decisions: pd.DataFrame  # decision and FACTS
    coverage: pd.DataFrame  # decision, feature, present (a share of the assets), used
    refits: int  # how many were fitted, and not found in the cache


def models_of(refitter: Refitter) -> list[str]:
    """List the run's model, its twin, and any that it asks to have beside it. A signal stands alone."""
    settings = refitter.settings
    if settings.signal:
        return [settings.model]
    models = [settings.model, TWIN_MODEL]
    bound = refitter.bind_model(settings.model)
    has_no_arguments = bound.label == bound.name
    if has_no_arguments and isinstance(bound.target, HasCompanions):
        models += bound.target.companions(settings.groups)
    return list(dict.fromkeys(models))


def walk_forward(refitter: Refitter, models: list[str], cache: Cache, workers: Workers) -> Made:
    """Forecast every decision with each model. Cached refits are reused, and new ones are stored at once."""
    served = refitter.schedule.served
    # Both are by model and refit.
    keys: dict[tuple[str, int], str] = {}
    entries: dict[tuple[str, int], Entry] = {}
    if refitter.settings.signal:
        for refit in served:
            entries.update(forecast_refit(refitter, (refit, models)))
        return _tables(refitter, models, entries, refits=0)
    for spec in models if cache.folder else ():
        own_keys, cached = _cached(refitter, spec, cache)
        keys |= {(spec, refit): key for refit, key in own_keys.items()}
        entries |= {(spec, refit): entry for refit, entry in cached.items()}
    fitted = {refit for refit in served if any((spec, refit) not in entries for spec in models)}

    def keep(job: tuple[str, int], entry: Entry) -> None:
        entries[job] = entry
        if job in keys:
            cache.put(keys[job], entry.packed())

    # Each of these refits builds on the last, so they cannot be shared among workers. The spare work can go
    # beside them.
    workers = within_memory(workers, refitter)
    with one_blas_thread(fitting=bool(fitted)), ThreadPoolExecutor(1) as beside:
        spare_work = None
        for spec in models:
            wanted = [refit for refit in served if (spec, refit) not in entries]
            for refit, entry in track(_built_up(refitter, spec, wanted), "Reading the texts", len(wanted)):
                keep((spec, refit), entry)
                if spare_work is None and workers.jobs != 1:
                    spare_work = beside.submit(workers.meanwhile)
        if spare_work is not None:
            spare_work.result()
            workers = Workers(workers.jobs, workers.cluster)
    # Latest first: they take longest, and should not be left for last.
    lacking = [
        (refit, [spec for spec in models if (spec, refit) not in entries]) for refit in reversed(served)
    ]
    jobs = [job for job in lacking if job[1]]
    label = f"Refitting on {','.join(refitter.settings.groups)}"
    for done in workers.map(forecast_refit, refitter, jobs, label, lambda job: refitter.prepare_for(job[:1])):
        for job, entry in done:
            keep(job, entry)
    for entry in entries.values():  # it may come from the cache, or from another machine
        refitter.market.read.sources.update(entry.facts[-1]["read"])
    return _tables(refitter, models, entries, len(fitted))


def within_memory(workers: Workers, refitter: Refitter) -> Workers:
    """With much text, do no spare work beside the refits, and by default run only as many as memory allows.

    Each refit holds the word shares of all its training texts, so every thread adds to the peak.
    """
    if workers.cluster is not None or not any(group.reads_text for group in refitter.groups):
        return workers
    read = {part.source for part in refitter.market.parts}
    sources = refitter.market.study.sources
    text_bytes = sum(table["text"].nbytes for name, table in sources.items() if name in read)
    if text_bytes < MUCH_TEXT_BYTES:
        return workers
    if workers.jobs > 0:
        return Workers(workers.jobs)
    from joblib import effective_n_jobs

    affordable = int(MEMORY_FOR_REFITS * machine_memory() / (REFIT_BYTES_A_TEXT_BYTE * text_bytes))
    return Workers(max(1, min(affordable, effective_n_jobs(workers.jobs))))


def forecast_refit(
    refitter: Refitter, job: Job, periods: list[int] | None = None
) -> list[tuple[tuple[str, int], Entry]]:
    """Return each model's entry at one refit. `periods` defaults to all the decisions that it serves."""
    refit, models = job
    periods = periods or refitter.schedule.served[refit]
    if refitter.settings.signal:
        return [((models[0], refit), signal_entry(refitter, periods))]
    entries = fitted_entries(refitter, refit, models, periods)
    return [((spec, refit), entry) for spec, entry in entries.items()]


def forecast_again(refitter: Refitter, training: Training, spec: str, period: int) -> np.ndarray:
    """Forecast one decision by the same steps as `walk_forward`, so that the two agree to the last bit."""
    if refitter.learns_in_order(spec):
        return next(refits_in_order(refitter, spec, [training.period])).forecasts([period])
    from_sums = next(refits_from_sums(refitter, spec, [training.period]), None)
    return (from_sums or refitter.fit(training, spec)).predict(refitter.samples[period])


def _built_up(refitter: Refitter, spec: str, wanted: list[int]) -> Iterator[tuple[int, Entry]]:
    """Yield the `wanted` refits of a model that builds each on the last one's sums. Others yield nothing."""
    if refitter.learns_in_order(spec):
        for refit in refits_in_order(refitter, spec, wanted):
            yield refit.period, reading_entry(refitter, refit)
    else:
        for regression in refits_from_sums(refitter, spec, wanted):
            yield regression.period, regression_entry(refitter, regression)


def _cached(refitter: Refitter, spec: str, cache: Cache) -> tuple[dict[int, str], dict[int, Entry]]:
    """Return one model's keys and stored entries, by refit. A model that may not be cached has neither."""
    model_key = refitter.keys.of_model(refitter.bind_model(spec))
    if model_key is None:
        return {}, {}
    served = refitter.schedule.served.items()
    keys = {refit: refitter.keys.of_refit(model_key, refit, periods) for refit, periods in served}
    return keys, {refit: Entry.unpacked(stored) for refit, key in keys.items() if (stored := cache.get(key))}


def _tables(
    refitter: Refitter, models: list[str], entries: dict[tuple[str, int], Entry], refits: int
) -> Made:
    schedule, clock = refitter.schedule, refitter.market.clock
    periods = schedule.forecast_periods
    by_period = [schedule.columns[period] for period in periods]
    counts = list(map(len, by_period))
    months = refitter.market.monthly.clock.dates(clock.months(refitter.timing.first_held(periods)))
    columns = np.concatenate(by_period, dtype=np.int32)
    period_of_row = np.array(periods, np.int32).repeat(counts)
    makers: dict[str, Callable[[], Any]] = {
        "realized": lambda: by_blocks(refitter.timing.returns, period_of_row, columns),
        "decision": lambda: clock.dates(periods).repeat(counts),
        "month": lambda: months.repeat(counts),
        "asset": lambda: refitter.market.assets.array.take(columns),
    }
    rows = together(makers, len(columns))
    realized = rows.pop("realized")

    def forecasts_of(spec: str) -> pd.DataFrame:
        values = np.concatenate([entries[spec, refit].forecasts for refit in schedule.served])
        return pd.DataFrame(
            {"model": repeated(spec, len(values)), **rows, "forecast": values, "realized": realized},
            copy=False,
        )

    facts = [each for refit in schedule.served for each in entries[models[0], refit].facts]
    decisions = pd.DataFrame(facts, columns=list(FACTS))
    decisions.insert(0, "decision", clock.dates(periods))
    coverage = [
        (date, *row)
        for date, each in zip(decisions["decision"], facts, strict=True)
        for row in each["coverage"]
    ]
    types = {"decision": "datetime64[us]", "feature": "str", "present": float, "used": bool}
    forecasts = pd.concat(map(forecasts_of, models), ignore_index=True)
    return Made(forecasts, decisions, pd.DataFrame(coverage, columns=list(types)).astype(types), refits)
