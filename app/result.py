"""What `fedspeak.run` returns: a run's tables, and its figures on demand."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from fedspeak.common.cache import Cache
from fedspeak.common.errors import InputError
from fedspeak.engine import vectorbt_export
from fedspeak.engine.backtest import Run, trade_forecasts
from fedspeak.engine.forecasting.refit import Refitter
from fedspeak.engine.forecasting.walk_forward import Made
from fedspeak.engine.plugins.finding import Plugins
from fedspeak.engine.run_folder import identity_of, save_run, store_text_test
from fedspeak.engine.settings import make_settings
from fedspeak.options import Plugin, PluginSource, PluginSources, as_list
from fedspeak.reports.explaining.explanation import Explanation
from fedspeak.reports.pages.charts import Chart
from fedspeak.reports.pages.notebook import Exhibits, as_figure, as_image
from fedspeak.reports.pages.page import Block, Table, as_warnings, caveats, render_blocks
from fedspeak.reports.pages.tear_sheet import TearSheet
from fedspeak.reports.pages.why import Why
from fedspeak.reports.tracing.features import features_at
from fedspeak.reports.tracing.trades import trades_with_headlines
from fedspeak.reports.tracing.why import find_reasons
from fedspeak.reports.trials.store import record

if TYPE_CHECKING:
    import plotly.graph_objects


class Result(Run):
    """A finished backtest. In a notebook it shows its verdict, its growth chart and its main figures.

    Returns, weights and alphas are fractions. A `month` is the last day of the month in which a return is
    earned.

    Attributes:
        forecasts: Each `forecast` and its `realized` return, by `model`, `decision` and `asset`.
        weights: Each target `weight`, by `model`, `strategy`, `month` and `asset`.
        returns: The `gross` return, `cost` and `net` return of each `model` and `strategy`, by `month`.
        daily: With a hold in days, those returns by `date`.
        settings: The run's options.
        study: The data that it ran on.
        folder: Where it is saved, if anywhere.

    Example:
        >>> result = fedspeak.load("RUN")
        >>> result.returns.pivot(index="month", columns=["model", "strategy"], values="net")
    """

    folder: Path | None = None  # where it is saved
    _identity = ""  # of what it saved or found there
    plugin_sources: tuple[PluginSource, ...] = ()  # those given to `load`

    @classmethod
    def of(cls, run: Run, folder: Path | None = None) -> "Result":
        result = cls.__new__(cls)
        vars(result).update(vars(run))
        if folder is not None:
            result.folder, result._identity = folder, identity_of(folder)
        return result

    def own_folder(self) -> Path | None:
        """Its folder, to write to, unless another run has taken that over."""
        if self.folder is not None and identity_of(self.folder) != self._identity:
            raise InputError(
                f"{self.folder}: no longer holds this run, so nothing was written there. Save this one to"
                " another folder with `result.save(folder)`, or open the one that is there with"
                " `fedspeak.load`."
            )
        return self.folder

    @cached_property
    def tear_sheet(self) -> TearSheet:
        return TearSheet(self)

    @property
    def verdict(self) -> pd.DataFrame:
        """Each strategy's `verdict`, at the run's own costs (where `costs` is "run") and at flat costs.

        `alpha` is a monthly return against the benchmark that `against` names, and `low` and `high` are the
        ends of its 95% interval.
        """
        return self.tear_sheet.verdict

    @property
    def performance(self) -> pd.DataFrame:
        """Each portfolio's return, risk, ratios, number of names and turnover, after costs."""
        return self.tear_sheet.performance

    @property
    def skill(self) -> pd.DataFrame:
        """Each model's forecast errors, R² against the past mean, rank correlation and tests."""
        return self.tear_sheet.skill

    @property
    def summary(self) -> dict[str, Any]:
        """The report's figures, as they are in summary.json."""
        return self.tear_sheet.summary()

    @cached_property
    def features(self) -> pd.DataFrame:
        """What each forecast was made from: `decision`, `asset`, and a column for each feature.

        The values are those known at the decision's cut-off, before they are winsorised, filled and scaled,
        so one that was unknown is NaN. Features that are learned from text are learned again, as at the
        refit that served each decision, and an early refit may have fewer. A signal is itself a feature.

        Example:
            >>> result.features.merge(result.forecasts, on=["decision", "asset"])
        """
        decisions = self.market.clock.period_of(self.forecasts["decision"].unique())
        return features_at(self._for_features, decisions.tolist())

    @cached_property
    def trades(self) -> pd.DataFrame:
        """Every whole trade of the run's strategies, by strategy and then by entry.

        A trade is what a strategy held of one asset, on one side, because of one forecast. A kept position
        lasts for its hold. Otherwise a trade ends when the asset is sold, changes side or gets a newer
        forecast. The columns are:

        - `strategy`, `asset`, and `side`, which is long or short.
        - `decision` and `forecast`, as in `forecasts`. A hedge has neither.
        - `entry` and `exit`: the times of the auctions, at the exchange. An open trade has no exit.
        - `weight`: the share of the fund at the entry, negative if short.
        - `return`: the asset's total return from the entry to the exit, whatever the side.
        - `contribution`: weight times return, summed over the periods held, before costs. Together they are
          the sum of the strategy's `gross` returns over those periods, less the interest on cash.
        - `texts` and `text`, if the run reads any: how many texts the asset's latest event had at the
          decision, and the first 200 characters of the newest.

        Example:
            >>> result.trades.nsmallest(5, "contribution")
        """
        return trades_with_headlines(self.tear_sheet.analysis)

    def why(self, asset: str, date: str | date, strategy: str | None = None) -> Why:
        """Return the texts, features, forecasts, weights and returns behind an asset's position.

        Args:
            asset: As it is named in the prices.
            date: A day, or a month such as "2017-05". It finds the trades that were open at any time in it,
                and the forecasts that were made in it, even those that no strategy traded on.
            strategy: One of the run's. The default is all of them.

        Example:
            >>> worst = result.trades.nsmallest(1, "contribution").iloc[0]
            >>> result.why(worst["asset"], worst["entry"]).texts
        """
        reasons = find_reasons(self.tear_sheet.analysis, self._for_features, asset, date, strategy)
        return Why(self, reasons, as_warnings(self._warnings))

    @cached_property
    def _for_features(self) -> Refitter:
        return self.refitter or self.new_refitter()

    @property
    def _warnings(self) -> list[str]:
        """That the data are simulated, or hold only survivors, in a word or two."""
        warnings = caveats(self.study.provenance.model_copy(update={"notes": ()}))
        return [f"{warning.partition('.')[0]}." for warning in warnings]

    @property
    def contents(self) -> pd.DataFrame:
        """The report's charts and tables: each one's `kind`, `name`, and `strategy` if it is about one."""
        return self._exhibits.listed()

    def plot(self, name: str | None = None, strategy: str | None = None) -> "plotly.graph_objects.Figure":
        """Return one of the report's charts as a Plotly figure, by default growth and drawdown after costs.

        Args:
            name: A name in `contents`, or a part of it that fits no other chart. Case does not matter.
            strategy: For a chart that each strategy has, whose. The default is the first that invested.

        Example:
            >>> result.plot()
            >>> result.plot("exposure", strategy="threshold:0")
        """
        if name is None and strategy is None:
            chart = self._growth_chart
        else:
            chart = self._exhibits.find("chart", name or "After costs", strategy)
        return as_figure(chart, self._warnings)

    def table(self, name: str, strategy: str | None = None) -> pd.DataFrame:
        """Return one of the report's tables, with its numbers unrounded and its percentages as fractions.

        Args:
            name: A name in `contents`, or a part of it that fits no other table. Case does not matter.
            strategy: For a table that each strategy has, whose. The default is the first that invested.

        Example:
            >>> result.table("return by year")
        """
        return self._exhibits.find("table", name, strategy).rows.reset_index(drop=True)

    @cached_property
    def _exhibits(self) -> Exhibits:
        folder = self.folder
        is_saved = folder is not None and identity_of(folder) == self._identity
        return Exhibits(self.tear_sheet.sections(Explanation.load(folder) if folder and is_saved else None))

    @property
    def _growth_chart(self) -> Chart:
        return Exhibits([self.tear_sheet.first_screen]).find("chart", "")

    def trade(self, strategies: Plugin | Sequence[Plugin], plugins: PluginSources = ()) -> "Result":
        """Trade other strategies on these same forecasts, with no refit.

        Args:
            strategies: Names with their arguments, such as "top:20", or functions.
            plugins: The files or functions that define any names of your own.

        Returns:
            A new result, which is not saved.

        Example:
            >>> result.trade("long_short:0.2").verdict
        """
        found = self.plugins_with(plugins)
        specs = tuple(dict.fromkeys(found.name_of("strategy", each) for each in as_list(strategies)))
        settings = make_settings(**self.settings.model_dump() | {"strategies": specs})
        refitter = Refitter(self.market.resting_on(self.hindsight), settings, found, Cache.of_user())
        traded = trade_forecasts(refitter, Made(self.all_forecasts, self.decisions, self.coverage, refits=0))
        traded.text_test = self.text_test
        return Result.of(traded).recorded()

    def recorded(self) -> "Result":
        """This result, once its strategies are on the list of trials on its returns."""
        record(self.study, self.tear_sheet.trials)
        return self

    def plugins_with(self, more: PluginSources) -> Plugins:
        """A run made in this process still knows its own; a run folder never holds code."""
        own = self.refitter.plugins if self.refitter else Plugins(self.plugin_sources)
        return Plugins(as_list(more), inherit=own)

    def new_refitter(self, plugins: PluginSources = ()) -> Refitter:
        """For doing parts of the run again."""
        market = self.market.resting_on(self.hindsight)
        return Refitter(market, self.settings, self.plugins_with(plugins), Cache.of_user())

    def save(self, out: Path | str) -> None:
        """Write the run folder, and then its report. If the report fails, the run is kept.

        Args:
            out: A new folder, or that of an earlier run, which is replaced.

        Example:
            >>> result.save("another-run")
        """
        self.save_while(Path(out), lambda: None)

    def save_while(self, out: Path, meanwhile: Callable[[], object]) -> None:
        """Do as `save` does, and call `meanwhile` while the run's tables are being written."""
        with ThreadPoolExecutor(1) as beside:
            saving = beside.submit(save_run, self, out)
            try:
                meanwhile()
                self.tear_sheet.work_out()
            finally:
                saving.result()
                self.folder, self._identity = out, identity_of(out)
        store_text_test(self, out)
        self.tear_sheet.write(out)

    def to_vectorbt(self, strategy: str | None = None, model: str | None = None, fees: bool = True) -> Any:
        """Return one portfolio as a `vectorbt.Portfolio`.

        Args:
            strategy: The name of a strategy or a benchmark. The default is the run's first strategy.
            model: The model whose forecasts it traded, such as "ols". The default is the run's own.
            fees: Whether vectorbt charges the trading costs. It never charges the borrow fee.

        Example:
            >>> result.to_vectorbt().total_return()
        """
        strategy = strategy or self.settings.strategies[0]
        model = model or (self.settings.model if strategy in self.settings.strategies else "")
        return vectorbt_export.to_vectorbt(self, model, strategy, fees)

    def __repr__(self) -> str:
        return self.tear_sheet.in_lines()

    def _repr_html_(self) -> str:
        blocks: list[Block] = self.tear_sheet.brief()
        if not (chart := self._growth_chart).empty:
            first_table = next(at for at, block in enumerate(blocks) if isinstance(block, Table))
            blocks.insert(first_table, as_image(chart))
        return render_blocks(blocks)
