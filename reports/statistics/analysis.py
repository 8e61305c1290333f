"""A run's results arranged by month, for the sections of a report to draw on."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from fedspeak.engine.backtest import Run
from fedspeak.engine.settings import TWIN_MODEL
from fedspeak.engine.trading.benchmarks import ALL_BANKS, OWN_BENCHMARK
from fedspeak.engine.trading.ledger import FIGURES, by_month, net_returns


def label(model: str, strategy: str) -> str:
    return f"{model} {strategy}".strip()


class Analysis:
    def __init__(self, run: Run) -> None:
        self.run, self.model = run, run.settings.model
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
        live = self.months.isin(run.forecasts["month"].unique()) | (self.figures["names"][ALL_BANKS] > 0)
        self.tested = live.to_numpy() | (run.settings.between == "hold")

    def excess(self, figures: Any, cost_bps: float | None = None) -> np.ndarray:
        """Net returns above cash in the tested months. The cost of an exit goes to the month before."""
        net = np.asarray(net_returns(figures, cost_bps)).reshape(len(self.months), -1)
        return np.add.reduceat(net - self.cash.to_numpy()[:, None], np.flatnonzero(self.tested))

    def excess_of(self, names: list[str], cost_bps: float | None = None) -> np.ndarray:
        columns = [list(self.portfolios).index(name) for name in names]
        if self.run.daily is None or cost_bps is None or OWN_BENCHMARK in names:
            return self.excess(
                {figure: table.to_numpy()[:, columns] for figure, table in self.figures.items()}, cost_bps
            )
        days = {
            figure: self.run.daily[figure].to_numpy().reshape(-1, len(self.run.booked)).T[:, columns]
            for figure in FIGURES
        }
        return self.excess(
            by_month(days, self.run.market.clock.months(self.run.booked), [cost_bps]), cost_bps
        )

    def all_banks(self) -> np.ndarray:
        """At the run's own costs, whatever a strategy is charged."""
        return self.excess_of([ALL_BANKS])[:, 0]

    @cached_property
    def positions(self) -> pd.DataFrame:
        """The run's own model's."""
        return self.run.positions[self.run.positions["model"] == self.model]

    @cached_property
    def forecasts(self) -> pd.DataFrame:
        """The run's own model's."""
        return self.run.forecasts[self.run.forecasts["model"] == self.model]

    @cached_property
    def cells(self) -> tuple[np.ndarray, np.ndarray]:
        """For each of those, the decision's period and the asset's column."""
        market, rows = self.run.market, self.forecasts
        return market.clock.period_of(rows["decision"]), market.columns_of(rows["asset"])

    @cached_property
    def scored(self) -> pd.DataFrame:
        """Forecasts whose outcome is known, with the `past_mean` and the `market_cap` at their decision."""
        market = self.run.market
        table = self.run.forecasts.dropna(subset="realized").merge(
            self.run.decisions[["decision", "past_mean"]]
        )
        rows = market.panel.seen(market.clock.period_of(table["decision"]))
        return table.assign(market_cap=market.panel.market_caps[rows, market.columns_of(table["asset"])])
