"""A whole backtest: forecast every decision, then trade the strategies and the benchmarks."""

import copy
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from fedspeak.common.memory import release_freed, require_memory
from fedspeak.common.threads import rows_where
from fedspeak.data.hindsight import Cutoffs, latest_cutoff
from fedspeak.data.market import Market
from fedspeak.data.months import month_ends, month_of
from fedspeak.data.study import Study
from fedspeak.engine.forecasting.refit import Refitter
from fedspeak.engine.forecasting.walk_forward import Made, models_of, walk_forward
from fedspeak.engine.settings import Settings
from fedspeak.engine.setup import open_market, too_short
from fedspeak.engine.timing import Timing
from fedspeak.engine.trading import holdings, portfolios
from fedspeak.engine.trading.adjustments import Offsets
from fedspeak.engine.trading.benchmarks import (
    ALL_BANKS,
    MOST_WEIGHTS_KEPT,
    OWN_BENCHMARK,
    own_benchmark,
    trade_benchmarks,
)
from fedspeak.engine.trading.costs import Costs
from fedspeak.engine.trading.ledger import Ledger
from fedspeak.engine.trading.live import Forecasts
from fedspeak.engine.trading.portfolios import REBALANCED, Name, Portfolio, stacked
from fedspeak.engine.trading.venue import Venue
from fedspeak.engine.workers import Workers, one_blas_thread

PORTFOLIO = ["model", "strategy", "month"]
# For each row of forecasts, as measured on a whole market.
BYTES_A_FORECAST, BYTES_A_STRATEGY, BYTES_TO_REPORT = 45, 15, 70


@dataclass(repr=False, eq=False)
class Run:
    """`month` is a calendar month end, as `decision` is on the monthly clock. Benchmarks have no `model`."""

    settings: Settings
    study: Study
    forecasts: pd.DataFrame  # model, decision, month, asset, forecast, realized
    returns: pd.DataFrame  # model, strategy, month, gross, cost, net
    activity: pd.DataFrame  # model, strategy, month, turnover, borrow, names, exposure, short
    decisions: pd.DataFrame  # a row a decision: what it was trained on
    coverage: pd.DataFrame  # decision, feature, present, used
    daily: pd.DataFrame | None = None  # on the daily clock: `returns` and `activity` by date, and rebalanced
    text_test: dict[str, Any] | None = None  # kept here by the report, so that it is stored with the run
    refits: int = 0  # those that were fitted, not taken from the cache
    hindsight: Cutoffs = field(default_factory=dict)  # of the language models that the run rests on
    # The rows of `forecasts` and `daily` from before `--start`, which built the book held then.
    warm_up: dict[str, pd.DataFrame] = field(default_factory=dict)
    # What was ordered, before `--start` too: the portfolios of a new run, or the weights of an opened one.
    ordered: dict[Name, Portfolio] | pd.DataFrame = field(default_factory=dict)
    # Of an opened run: those that traded at the last close. An order to hold nothing leaves no weights.
    traded_at_the_end: list[Name] = field(default_factory=list)
    refitter: Refitter | None = field(default=None, init=False)  # of a run made in this process

    @cached_property
    def market(self) -> Market:
        return open_market(self.study, self.settings)

    @cached_property
    def timing(self) -> Timing:
        return Timing(self.market, self.settings)

    @property
    def trained_until(self) -> pd.Timestamp | None:
        """The end of the last month that the run's language models may have read about, or None."""
        return latest_cutoff(self.hindsight)

    @property
    def costs(self) -> str:
        return str(Costs(self.market, self.settings))

    @property
    def flat_cost_bps(self) -> float | None:
        return Costs(self.market, self.settings).flat_bps

    @property
    def all_forecasts(self) -> pd.DataFrame:
        """`forecasts`, with those from before `--start`."""
        return self._with_warm_up("forecasts")

    @cached_property
    def booked(self) -> np.ndarray:
        """The periods that the ledger booked, of which a day has two with entry at the open."""
        return self._periods_of(self.returns["month"] if self.daily is None else self.daily["date"])

    @cached_property
    def period_cash(self) -> pd.Series:
        """What cash earned on each day of `daily`, or on the monthly clock in each month."""
        clock = self.market.clock
        earned = self.market.cash_returns[self.booked - self.market.panel.first]
        if clock.steps == 2:
            earned = (1 + earned).reshape(-1, 2).prod(axis=1) - 1
        return pd.Series(earned, clock.dates(self.booked[:: clock.steps]).normalize())

    @cached_property
    def cash(self) -> pd.Series:
        """What cash earned, by month."""
        months = month_ends(month_of(self.period_cash.index)).rename("month")
        earned = self.period_cash.set_axis(months)
        return earned if self.daily is None else (1 + earned).groupby(months).prod() - 1

    @cached_property
    def weights(self) -> pd.DataFrame:
        """The weights that were ordered, by `model`, `strategy`, `month` and `asset`.

        On the daily clock there is a row for each order, with the first `date` held. There, and wherever
        positions are kept, `kept` is the part of the weight that was held from before. With entry at the
        open, `at_open` marks orders of that day's open.
        """
        return portfolios.weights_table(self.portfolios, first=int(self.booked[0]))

    @cached_property
    def whole_portfolios(self) -> dict[Name, Portfolio]:
        """`portfolios`, from before `--start` too. A run that was opened fills its stored orders again."""
        if not isinstance(self.ordered, dict):
            self.ordered = self._filled_again(self.ordered)
            release_freed()  # the table of weights
        return self.ordered

    def _filled_again(self, weights: pd.DataFrame) -> dict[Name, Portfolio]:
        market, settings = self.market, self.settings
        benchmarks = {}
        if not (weights["model"] == "").any():  # before format 3 they were stored too
            forecasts = Forecasts(market, settings, self.all_forecasts, settings.model)
            benchmarks = trade_benchmarks(market, settings, forecasts)
            forecasts.forget_rows()
        booked = benchmarks["", ALL_BANKS].booked if benchmarks else self.booked
        figures = self.returns if self.daily is None else self._with_warm_up("daily")
        venue, replayed = Venue(market, settings), {}
        for name, table in figures.groupby(["model", "strategy"], sort=False):
            if name in benchmarks or name == ("", OWN_BENCHMARK):
                continue
            rebalanced = booked
            if self.daily is not None:
                rebalanced = self._periods_of(table["date"])[table.filter(REBALANCED).to_numpy().ravel()]
            if name in self.traded_at_the_end:
                rebalanced = np.append(rebalanced, booked[-1] + 1)
            is_own = (weights["model"] == name[0]) & (weights["strategy"] == name[1])
            orders = portfolios.orders_in(venue, weights.iloc[rows_where(is_own.to_numpy())], rebalanced)
            replayed[name] = portfolios.replay(venue, orders, booked)
        return replayed | benchmarks

    @cached_property
    def portfolios(self) -> dict[Name, Portfolio]:
        """Each one's course, period by period."""
        return {name: whole.since(int(self.booked[0])) for name, whole in self.whole_portfolios.items()}

    @cached_property
    def positions(self) -> pd.DataFrame:
        """A row for each portfolio, month and asset held.

        It gives the `weight`, the `return`, the `gain` over all-banks, the `market_cap`, and whether a return
        was `missing` or the asset `delisted`.
        """
        all_banks = self.portfolios["", ALL_BANKS]
        return stacked(
            {name: holdings.positions(self.market, each, all_banks) for name, each in self.portfolios.items()}
        )

    def _with_warm_up(self, name: str) -> pd.DataFrame:
        if name not in self.warm_up:
            return getattr(self, name)
        return pd.concat([self.warm_up[name], getattr(self, name)], ignore_index=True)

    def _periods_of(self, dates: pd.Series) -> np.ndarray:
        clock = self.market.clock
        return np.add.outer(clock.period_of(dates.unique()), np.arange(clock.steps)).ravel()


def backtest(refitter: Refitter, workers: Workers) -> Run:
    return trade_forecasts(refitter, forecast(refitter, workers))


def forecast(refitter: Refitter, workers: Workers) -> Made:
    """Every model's forecasts, including those before `--start`, on which the first book rests."""
    periods = refitter.schedule.forecast_periods
    if not periods or refitter.timing.exit(periods[0]) > refitter.market.panel.last:
        raise too_short(refitter)
    # What trading would refuse is refused now, and not after the refits.
    venue = Venue(refitter.market, refitter.settings)
    Offsets(venue), Ledger(venue, 1)
    whole = from_the_beginning(refitter)
    _require_room(whole)
    made = walk_forward(whole, models_of(refitter), refitter.cache, workers)
    if len(made.forecasts) > MOST_WEIGHTS_KEPT:
        refitter.forget_rows()
        whole.forget_rows()
    return made


def _require_room(refitter: Refitter) -> None:
    schedule, models = refitter.schedule, len(models_of(refitter))
    rows = sum(len(schedule.columns[period]) for period in schedule.forecast_periods)
    a_model = BYTES_A_FORECAST + BYTES_A_STRATEGY * len(refitter.settings.strategies)
    require_memory(
        rows * (models * a_model + BYTES_TO_REPORT),
        f"Trading {rows:,} forecasts",
        "Narrow the assets with --where or --min-market-cap, decide less often with --events months, give"
        " fewer strategies",
    )


def from_the_beginning(refitter: Refitter) -> Refitter:
    """A refitter that shares what this one has prepared, but serves the decisions before `--start` too."""
    if refitter.settings.start is None:
        return refitter
    whole = copy.copy(refitter)
    whole.groups, whole.samples = refitter.groups, refitter.samples
    whole.settings = refitter.settings.model_copy(update={"start": None})
    vars(whole).pop("schedule", None)
    return whole


def trade_forecasts(refitter: Refitter, made: Made) -> Run:
    settings, market = refitter.settings, refitter.market
    with one_blas_thread(fitting=False):
        desks = portfolios.strategy_desks(refitter, made.forecasts)
        own = [desk.forecasts for (model, _), desk in desks.items() if model == settings.model]
        forecasts = own[0] if own else Forecasts(market, settings, made.forecasts, settings.model)
        # The benchmarks go first, so that the memory which a large one gives back serves the strategies.
        benchmarks = trade_benchmarks(market, settings, forecasts)
        whole = portfolios.trade_desks(desks) | benchmarks
    forecasts.forget_rows()
    release_freed()
    start = portfolios.first_counted(whole["", ALL_BANKS])
    traded = {name: each.since(start) for name, each in whole.items()}
    monthly = {name: portfolios.monthly_figures(market, each) for name, each in traded.items()}
    if settings.benchmark:
        monthly["", OWN_BENCHMARK] = own_benchmark(market, settings, monthly["", ALL_BANKS])
    by_month = stacked(monthly)

    tables = {"forecasts": made.forecasts}
    if settings.daily:
        tables["daily"] = stacked(
            {name: portfolios.daily_figures(market, each) for name, each in whole.items()}
        )
    warm_up = {}
    if start > whole["", ALL_BANKS].booked[0]:
        opening = market.clock.date(start).normalize()
        for name, table in tables.items():
            earlier = table["date" if name == "daily" else "month"] < opening
            warm_up[name] = table[earlier].reset_index(drop=True)
            tables[name] = table[~earlier].reset_index(drop=True)
    first_decision = tables["forecasts"]["decision"].min()
    run = Run(
        settings,
        market.study,
        tables["forecasts"],
        by_month[[*PORTFOLIO, "gross", "cost", "net"]],
        by_month[[*PORTFOLIO, "turnover", "borrow", "names", "exposure", "short"]],
        made.decisions[made.decisions["decision"] >= first_decision].reset_index(drop=True),
        made.coverage[made.coverage["decision"] >= first_decision].reset_index(drop=True),
        tables.get("daily"),
        refits=made.refits,
        hindsight=refitter.hindsight,
        warm_up=warm_up,
        ordered=whole,
    )
    run.refitter, run.market = refitter, market
    return run
