"""A run's results arranged by month, for the sections of a report to draw on."""

from collections.abc import Callable, Sequence
from functools import cached_property, wraps
from typing import Any, Concatenate, ParamSpec, TypeVar

import numpy as np
import pandas as pd

from fedspeak.common.repeats import numbered
from fedspeak.common.threads import by_blocks, rows_where
from fedspeak.data.clock import Days
from fedspeak.data.months import month_of
from fedspeak.data.panel import Panel
from fedspeak.engine.backtest import Run
from fedspeak.engine.forecasting.labels import make_label
from fedspeak.engine.settings import TWIN_MODEL
from fedspeak.engine.trading.benchmarks import ALL_BANKS, ALWAYS_INVESTED, OWN_BENCHMARK, VALUE_WEIGHTED
from fedspeak.engine.trading.ledger import by_month, net_returns
from fedspeak.engine.trading.live import cells_of
from fedspeak.engine.trading.risk import LARGEST_GAIN

CASH = "cash"
MOST_NET_EXPOSURE = 0.2  # of a neutral book, as a share of its long and short positions together
SAME_RETURN = 1e-10
NEARLY_ALL_LOST = -0.999

Arguments = ParamSpec("Arguments")
Answer = TypeVar("Answer")


def label(model: str, strategy: str) -> str:
    return f"{model} {strategy}".strip()


def mean_returns(panel: Panel) -> pd.Series:
    """The mean return of all assets in each period. Gains are capped, or one bad price could swamp it."""
    years = np.array_split(panel.returns, 1 + len(panel.returns) // Days.per_year)
    means = [pd.DataFrame(np.minimum(year, LARGEST_GAIN), copy=False).mean(axis=1) for year in years]
    return pd.concat(means, ignore_index=True)


class Analysis:
    """Portfolios are named by `label`. "Figures" are the ledger's, by name, each with a row a month.

    `live` marks the months that have a forecast. `foresight` marks those after the training of any language
    model that the run uses, and `tested` those that are both.
    """

    def __init__(self, run: Run) -> None:
        self.run, self.model = run, run.settings.model
        self.everything = f"all-{run.market.noun}"  # what pages call all-banks
        monthly = run.returns.merge(run.activity)
        self.portfolios = {
            label(*pair): tuple(pair) for pair in monthly[["model", "strategy"]].drop_duplicates().to_numpy()
        }
        self.months = pd.DatetimeIndex(monthly["month"].unique(), name="month")
        # Each is a table with a row a month and a column a portfolio.
        self.figures = {
            name: pd.DataFrame(
                column.to_numpy().reshape(-1, len(self.months)).T, self.months, list(self.portfolios)
            )
            for name, column in monthly.select_dtypes("float").items()
        }
        self.net = self.figures["net"]
        self.own = [label(self.model, strategy) for strategy in run.settings.strategies]
        self.on_ols = (
            [] if run.settings.signal else [label(TWIN_MODEL, each) for each in run.settings.strategies]
        )
        self.benchmarks = [name for name, (model, _) in self.portfolios.items() if not model]
        self.cash = run.cash
        self.invested_months = (self.figures["names"] > 0).sum()
        # A month with no live forecast says nothing about skill, and would only narrow the intervals.
        _, forecast_months = numbered(run.forecasts["month"].to_numpy())
        live = self.months.isin(forecast_months) | (self.figures["names"][ALL_BANKS] > 0)
        self.live = live.to_numpy() | (run.settings.between == "hold")
        self.trained_until = run.trained_until
        self.foresight = self.months > (self.trained_until or pd.Timestamp.min)
        self.tested = self.live & self.foresight
        self.answers: dict[Any, Any] = {}  # kept by `computed_once`

    def figures_of(self, names: Sequence[str], cost_bps: float | None = None) -> dict[str, np.ndarray]:
        """The figures of these portfolios. `net_returns` of them is exact at a flat `cost_bps` too."""
        columns = [list(self.portfolios).index(name) for name in names]
        monthly = {figure: table.to_numpy()[:, columns] for figure, table in self.figures.items()}
        if self.run.daily is None or cost_bps is None or OWN_BENCHMARK in names:
            return monthly
        days, figures = self.by_day
        own = {figure: values[:, columns] for figure, values in figures.items()}
        return monthly | by_month(own, month_of(days), [cost_bps])

    @cached_property
    def by_day(self) -> tuple[pd.DatetimeIndex, dict[str, np.ndarray]]:
        """The days of a run on the daily clock, and its figures with a row for each of them."""
        assert self.run.daily is not None
        days = pd.DatetimeIndex(self.run.daily["date"].unique())
        columns = self.run.daily.select_dtypes("float").items()
        return days, {name: column.to_numpy().reshape(-1, len(days)).T for name, column in columns}

    def by_month(self, values: Any) -> np.ndarray:
        """One figure of one portfolio or of many, with a row a calendar month and a column a portfolio."""
        return np.asarray(values).reshape(len(self.months), -1)

    def above_cash(self, returns: Any) -> np.ndarray:
        """Returns `by_month`, less what cash earned."""
        return self.by_month(returns) - self.cash.to_numpy()[:, None]

    def in_live_months(self, values: np.ndarray) -> np.ndarray:
        """The rows of the live months. What follows one, such as the cost of an exit, is added to it."""
        return np.add.reduceat(values, np.flatnonzero(self.live))

    def excess(self, figures: Any, cost_bps: float | None = None) -> np.ndarray:
        """Net returns above cash in the tested months, at the run's own costs or at a flat rate."""
        return self.in_live_months(self.above_cash(net_returns(figures, cost_bps)))[self.foresight[self.live]]

    def excess_of(self, names: Sequence[str], cost_bps: float | None = None) -> np.ndarray:
        return self.excess(self.figures_of(names, cost_bps), cost_bps)

    def all_banks(self) -> np.ndarray:
        """The `excess` of all-banks, at the run's own costs."""
        return self.excess_of([ALL_BANKS])[:, 0]

    def benchmarks_for(self, figures: Any) -> np.ndarray:
        """What each portfolio of these figures is judged against: ALL_BANKS, ALWAYS_INVESTED or CASH.

        A neutral book is judged against cash. A strategy that holds every event cannot differ from
        all-banks, which holds the same, so it is judged against holding everything at all times.
        """
        gross, net_exposure, short = (self.by_month(figures[name]) for name in ("gross", "exposure", "short"))
        both_sides = (net_exposure + 2 * short).sum(axis=0)
        neutral = np.abs(net_exposure).sum(axis=0) < MOST_NET_EXPOSURE * both_sides
        if self.run.settings.neutral or self.run.settings.hedge:
            neutral[:] = True
        every_event = np.zeros_like(neutral)
        for name in {ALL_BANKS, VALUE_WEIGHTED}.intersection(self.benchmarks):
            gaps = np.abs(gross - self.figures["gross"][[name]].to_numpy())
            every_event |= gaps.max(axis=0) < SAME_RETURN
        return np.select([neutral, every_event], [CASH, ALWAYS_INVESTED], ALL_BANKS)

    @cached_property
    def judged_against(self) -> pd.Series:
        """`benchmarks_for` each of the run's portfolios. The benchmarks are compared with all-banks."""
        chosen = pd.Series(self.benchmarks_for(self.figures), list(self.portfolios))
        return chosen.mask(chosen.index.isin(self.benchmarks), ALL_BANKS)

    @cached_property
    def positions(self) -> pd.DataFrame:
        """The positions of the run's own model, without those of its OLS twin."""
        return _of_model(self.run.positions, self.model)

    @cached_property
    def forecasts(self) -> pd.DataFrame:
        """The forecasts of the run's own model."""
        return _of_model(self.run.forecasts, self.model)

    @cached_property
    def cells(self) -> tuple[np.ndarray, np.ndarray]:
        """For each of those forecasts, the decision's period and the asset's column."""
        return cells_of(self.run.market, self.forecasts)

    def abnormal_holds(self) -> np.ndarray:
        """For each of those forecasts, the hold's return less that of `mean_returns` over the same hold."""
        panel, timing, (decisions, _) = self.run.market.panel, self.run.timing, self.cells
        growth = (1 + mean_returns(panel).fillna(0).clip(lower=NEARLY_ALL_LOST)).cumprod().to_numpy()

        def beyond_the_mean(realized: np.ndarray, decisions: np.ndarray) -> np.ndarray:
            start = growth.take(timing.entry(decisions) - panel.first, mode="clip")
            end = growth.take(timing.exit(decisions) - panel.first, mode="clip")
            return realized - (end / start - 1)

        return by_blocks(beyond_the_mean, self.forecasts["realized"].to_numpy(), decisions)

    @property
    def scored(self) -> pd.DataFrame:
        """The forecasts of the run's own model whose outcome is known."""
        return self.forecasts.dropna(subset="realized")

    def labelled(self, model: str) -> pd.DataFrame:
        """A model's forecasts, with what it was asked to forecast as `realized`, which may be NaN."""
        run = self.run
        rows = self.forecasts if model == self.model else _of_model(run.forecasts, model)
        if run.settings.label != "excess":
            return rows
        excess = make_label("excess", run.timing, run.market).values(*cells_of(run.market, rows))
        return rows.assign(realized=np.where(rows["realized"].isna(), np.nan, excess))

    def with_past_mean(self, model: str) -> pd.DataFrame:
        """Return the `labelled` rows that have an outcome, with the `past_mean` to measure errors against."""
        rows = self.labelled(model).dropna(subset="realized")
        return rows.merge(self.run.decisions[["decision", "past_mean"]])


def _of_model(table: pd.DataFrame, model: str) -> pd.DataFrame:
    return table.iloc[rows_where((table["model"] == model).to_numpy())]


def computed_once(
    compute: Callable[Concatenate[Analysis, Arguments], Answer],
) -> Callable[Concatenate[Analysis, Arguments], Answer]:
    """Keep a function's answers with the analysis that they are about, so that sections can share them."""

    @wraps(compute)
    def shared(analysis: Analysis, /, *arguments: Arguments.args, **named: Arguments.kwargs) -> Answer:
        key = (compute.__qualname__, arguments, tuple(named.items()))
        if key not in analysis.answers:
            analysis.answers[key] = compute(analysis, *arguments, **named)
        return analysis.answers[key]

    return shared
