"""Look for look-ahead: redo decisions with the future removed, and with it scrambled."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fedspeak.common.cache import Cache
from fedspeak.common.errors import InputError
from fedspeak.common.memory import free_cycles, release_freed
from fedspeak.common.threads import rows_where
from fedspeak.data.clock import Clock
from fedspeak.data.study import Study
from fedspeak.engine.backtest import Run, backtest
from fedspeak.engine.forecasting.refit import Refitter
from fedspeak.engine.forecasting.walk_forward import forecast_again, forecast_refit
from fedspeak.engine.futures import FUTURES, with_future
from fedspeak.engine.plugins.finding import Plugins
from fedspeak.engine.settings import Settings
from fedspeak.engine.setup import open_market
from fedspeak.engine.trading.book import Book, Order
from fedspeak.engine.trading.desk import Desk
from fedspeak.engine.trading.portfolios import Name, Portfolio, strategy_desks, trade
from fedspeak.engine.vectorbt_export import Replay, ledger_gap, replayer
from fedspeak.engine.workers import Workers

LEDGER_TOLERANCE = 1e-8
PERIODS_REPLAYED = 252  # before a decision, for strategies that are known to need no more history
MOST_ROWS_ON_THREADS = 2_000_000  # of a study, since each thread opens an altered copy of it
BLIND_SPOTS = [
    "a plugin that opens its own files, or that was given data of its own",
    "inputs that were wrong when you got them: restated accounts, wrong dates, a universe of survivors",
    "settings, word lists or pretrained encoders that were chosen with hindsight",
    "decisions that were not sampled",
]
UNCHANGED = "unchanged"
Stage = tuple[str, list[Any]]  # its name, and all that it made
Stages = Iterator[Stage]


@dataclass(frozen=True)
class Audit:
    checks: pd.DataFrame  # decision, future (unchanged, removed or scrambled), differs_at (a stage, or empty)
    ledger_gap: float
    simulated: bool

    @property
    def passed(self) -> bool:
        return (self.checks["differs_at"] == "").all() and self.ledger_gap <= LEDGER_TOLERANCE

    def __repr__(self) -> str:
        found = self.checks[self.checks["differs_at"] != ""]
        if found.empty:
            dates = ", ".join(self.checks["decision"].drop_duplicates().dt.strftime("%Y-%m-%d"))
            finding = (
                f"No look-ahead found. With the future removed and scrambled, nothing changed at {dates}."
            )
        else:
            decision, future, stage = found.iloc[0]
            kind = "NOT REPEATABLE (seed any randomness)" if future == UNCHANGED else "LOOK-AHEAD FOUND"
            finding = (
                f"{kind}: at the decision of {decision:%Y-%m-%d}, with the future {future}, the {stage}"
                " differ."
            )
        agrees = "agrees with" if self.ledger_gap <= LEDGER_TOLERANCE else "DISAGREES with"
        ledger = f"The ledger {agrees} vectorbt: the largest gap is {self.ledger_gap:.1e}."
        lines = [finding, ledger, "The audit cannot see:", *(f"  - {spot}" for spot in BLIND_SPOTS)]
        if self.simulated:
            lines.insert(0, "SIMULATED DATA.")
        return "\n".join(lines)


class _Audited(NamedTuple):
    """What it takes to redo a run's decisions. It holds no market, since each redoing opens its own."""

    study: Study
    settings: Settings
    plugins: Plugins
    cache: Cache
    clock: Clock
    forecasts: pd.DataFrame  # model, decision, asset, forecast


class _Reference(NamedTuple):
    """One decision, redone on the data as they are."""

    stages: list[Stage]
    tolerance: float
    differs_at: str  # the first stage that differs from the run, if any does


def audit(refitter: Refitter, workers: Workers, decisions: int) -> Audit:
    """Run the backtest, and redo some of its decisions without the future.

    `decisions` is how many to redo, spread from the first to the last. They are refitted, whatever the cache
    holds. A caller that keeps no hold on `refitter` lets its market be freed before the altered ones open.
    """
    if decisions < 1:
        raise InputError(f"An audit of {decisions} decisions checks nothing. Give 1 or more.")
    is_large = sum(map(len, refitter.market.study.tables().values())) > MOST_ROWS_ON_THREADS
    sharing = Workers(1 if is_large else workers.jobs)
    free = free_cycles if is_large else lambda: None
    with replayer(apart=workers.jobs != 1) as replay:
        audited, references, gap = _with_the_future(refitter, workers, sharing, decisions, replay)
        del refitter
        differs_at = {(period, UNCHANGED): each.differs_at for period, each in references.items()}
        jobs = [(period, future) for period in sorted(references, reverse=True) for future in FUTURES]
        differs_at |= replace(sharing, meanwhile=gap).map(
            _without_the_future, (audited, references), jobs, "Auditing", lambda _: free()
        )
        largest_gap = gap()
    checks = [
        (audited.clock.date(period), future, differs_at[period, future])
        for period in sorted(references)
        for future in (UNCHANGED, *FUTURES)
    ]
    table = pd.DataFrame(checks, columns=["decision", "future", "differs_at"])
    return Audit(table, largest_gap, audited.study.provenance.simulated)


def _with_the_future(
    refitter: Refitter, workers: Workers, sharing: Workers, decisions: int, replay: Replay
) -> tuple[_Audited, dict[int, _Reference], Callable[[], float]]:
    """Run the backtest and redo some decisions on the same data. Also return the check of its ledger."""
    run = backtest(refitter, workers)
    forecasts = run.all_forecasts.drop(columns=["month", "realized"])
    audited = _Audited(run.study, run.settings, refitter.plugins, refitter.cache, run.market.clock, forecasts)
    gap: Callable[[], float]
    if sharing.jobs == 1:
        gap = partial(float, _largest_gap(run, replay))  # now, so that the run need not stay in memory
        release_freed()
    else:
        gap = cache(partial(_largest_gap, run, replay))  # later, since vectorbt is still loading
    shared, sampled = (refitter, audited, run.portfolios), _sampled(refitter, decisions)
    return audited, dict(sharing.map(_reference, shared, sampled[::-1], "Repeating decisions")), gap


def _largest_gap(run: Run, replay: Replay) -> float:
    return float(np.max([ledger_gap(run, *name, replay) for name in run.portfolios]))


def _sampled(refitter: Refitter, count: int) -> list[int]:
    """Choose `count` decisions, spread evenly from the first to the last.

    A label that is used a day too soon shows only on the day of a refit, so every second one is moved back
    to the day of its own.
    """
    periods = refitter.schedule.forecast_periods
    places = np.unique(np.linspace(0, len(periods) - 1, count).round().astype(int))
    sampled = [periods[at] for at in places]
    if not refitter.settings.signal:
        first_served = {period: own[0] for own in refitter.schedule.served.values() for period in own}
        for at in range(1, len(sampled) - 1, 2):
            if first_served[sampled[at]] > sampled[at - 1]:
                sampled[at] = first_served[sampled[at]]
    return sampled


def _reference(
    shared: tuple[Refitter, _Audited, Mapping[Name, Portfolio]], period: int
) -> tuple[int, _Reference]:
    refitter, audited, portfolios = shared
    stages = list(_stages(refitter, audited, period))
    # Where only the last periods are replayed, the run stands for those periods with later forecasts known.
    replayed = _forecasts_to_replay(refitter, audited, period, period + PERIODS_REPLAYED)
    if replayed["decision"].iloc[0] > audited.forecasts["decision"].min():
        portfolios = _traded_until(strategy_desks(refitter, replayed), period)
    as_run = [_forecasts_at(audited.clock, audited.forecasts, period), _orders_at(portfolios, period)]
    forecasts, _, orders = stages[-3:]
    differs_at = _first_difference([forecasts, orders], iter(as_run), refitter.tolerance)
    return period, _Reference(stages, refitter.tolerance, differs_at)


def _without_the_future(
    shared: tuple[_Audited, dict[int, _Reference]], job: tuple[int, str]
) -> tuple[tuple[int, str], str]:
    """Redo one decision under one of FUTURES, and name the first stage that then differs, if any does."""
    (audited, references), (period, future) = shared, job

    def stages() -> Stages:
        study = with_future(audited.study, audited.settings, audited.clock, period, future)
        market = open_market(study, audited.settings)
        yield from _stages(
            Refitter(market, audited.settings, audited.plugins, audited.cache), audited, period
        )

    return job, _first_difference(references[period].stages, stages(), references[period].tolerance)


def _forecasts_to_replay(refitter: Refitter, audited: _Audited, period: int, last: int) -> pd.DataFrame:
    """Those up to the period `last`. A user's strategy may remember anything, so it gets all earlier ones."""
    clock, forecasts = audited.clock, audited.forecasts
    wanted = forecasts["decision"] <= clock.date(last)
    if all(refitter.plugins.bind("strategy", spec).built_in for spec in audited.settings.strategies):
        hold = int(refitter.timing.exit(period)) - period
        wanted &= forecasts["decision"] >= clock.date(period - PERIODS_REPLAYED - hold)
    return forecasts.iloc[rows_where(wanted.to_numpy())]


def _traded_until(desks: Mapping[Name, Desk], period: int) -> dict[Name, Portfolio]:
    return {
        name: trade(desk.venue, desk, desk.booked[desk.booked <= period], period + 1)
        for name, desk in desks.items()
    }


def _stages(refitter: Refitter, audited: _Audited, period: int) -> Stages:
    """Yield what each stage of one decision makes. Earlier decisions' forecasts are taken from the run."""
    assets = refitter.market.assets
    schedule = refitter.schedule
    date = audited.clock.date(period)
    yield "assets in the universe", [period in schedule.forecast_periods, assets[schedule.columns[period]]]
    sample = refitter.samples[period]
    yield "prepared features", [sample.raw.names, sample.raw.rows, sample.raw.events]
    forecasts = _forecasts_to_replay(refitter, audited, period, period)
    models, today = list(forecasts["model"].unique()), forecasts["decision"] == date
    if audited.settings.signal:
        [(_, entry)] = forecast_refit(refitter, (period, models), [period])
        forecasts.loc[today, "forecast"] = entry.forecasts
    else:
        refit = max(refit for refit in schedule.refits if refit <= period)
        refitter.samples.prepare(schedule.training_periods(refit))
        training = refitter.training(refit)
        rows = training.sample
        yield (
            "training rows",
            [rows.periods, assets[rows.columns], training.y, rows.raw.rows, rows.raw.events],
        )
        design = training.features.transform(sample)
        yield "fitted features", [design.names, design.rows, design.events]
        for model in models:
            again = forecast_again(refitter, training, model, period)
            forecasts.loc[today & (forecasts["model"] == model), "forecast"] = again
    yield _forecasts_at(audited.clock, forecasts, period)
    desks = strategy_desks(refitter, forecasts)
    traded = _traded_until(desks, period)
    # With a later horizon, the decision's own picks wait, and its order is for an earlier decision's.
    picks = [desk.latest_picks.book for desk in desks.values()]
    yield "weights", [part for book in picks for part in (assets[book.columns], book.weights)]
    yield _orders_at(traded, period)


def _forecasts_at(clock: Clock, forecasts: pd.DataFrame, period: int) -> Stage:
    return "forecasts", [forecasts.loc[forecasts["decision"] == clock.date(period), "forecast"]]


def _orders_at(portfolios: Mapping[Name, Portfolio], period: int) -> Stage:
    """Gather the strategies' orders for the auction that ends this period."""
    parts: list[Any] = []
    for (model, _), portfolio in portfolios.items():
        if model:
            order = portfolio.orders.get(period + 1, Order(*Book.empty(1)))
            parts += [portfolio.venue.names[order.columns], *order.on(order.columns)]
    return "weights", parts


def _first_difference(expected: list[Stage], stages: Stages, tolerance: float) -> str:
    """Name the first stage that differs from what is expected, or return "" if none does."""
    for stage, values in expected:
        try:
            _, others = next(stages)
        except (InputError, LookupError):
            return stage  # it could not be done without the future
        for ours, theirs in zip(map(np.asarray, values), map(np.asarray, others), strict=True):
            if not _are_the_same(ours, theirs, tolerance):
                return stage
    return ""


def _are_the_same(ours: np.ndarray, theirs: np.ndarray, tolerance: float) -> bool:
    if ours.shape != theirs.shape:
        return False
    if ours.dtype.kind == "f":
        return np.allclose(ours, theirs, rtol=0, atol=tolerance, equal_nan=True)
    return bool((ours == theirs).all())
