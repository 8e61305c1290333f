"""The public functions. Each command of the command line calls one of them."""

import inspect
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

import pandas as pd

from fedspeak.common.errors import InputError
from fedspeak.common.threads import limited_to
from fedspeak.data.checks.findings import find_problems
from fedspeak.data.folder import StudySource
from fedspeak.engine.backtest import backtest
from fedspeak.engine.plugins.finding import Plugins, describe
from fedspeak.engine.run_folder import check_destination, load_run
from fedspeak.engine.workers import Workers
from fedspeak.options import (
    File,
    Job,
    PluginSources,
    Request,
    as_list,
    make_job,
    merge_options,
)
from fedspeak.reports.explaining.explanation import Explanation
from fedspeak.reports.statistics import text_test
from fedspeak.result import Result
from fedspeak.run_options import RunOptions

if TYPE_CHECKING:
    from fedspeak.engine.audit import Audit

Folder = Path | str


def run(
    data: StudySource | None = None,
    out: Folder | None = None,
    *,
    config: File | None = None,
    **options: Unpack[RunOptions],
) -> Result:
    """Backtest strategies on a study, using only what was known at each decision.

    By default, a decision is made at the last close of each month that has an event, and its positions are
    held for the next month. With a hold in days, it is made at the first auction after the event. Each
    strategy is recorded as a trial on the study's returns, which `trials` lists.

    In place of a study, you can give `prices` (daily, adjusted) or `returns` (monthly) as a wide or long
    DataFrame. `signal` may be such a DataFrame too. A score with no time is known at the end of its date.

    Args:
        data: A study folder, a dict of its tables, or a `Study`.
        out: A folder in which to save the run and its report. An earlier run there is replaced.
        config: A TOML file of options. Options that are given here override it.
        **options: Any of a run's options, which are those of the command line with underscores. Returns and
            weights are fractions, and costs are in basis points.

    Returns:
        The result, with its verdict, returns, weights and forecasts.

    Raises:
        InputError: The data or an option is wrong. The message says how to correct it.

    Example:
        >>> result = fedspeak.run("DATA", "RUN", model="ols", strategies=["top:5", "threshold:0"])
        >>> result.verdict
    """
    if (out := merge_options(config, {"out": out}).get("out")) is not None:
        check_destination(Path(out))
    with limited_to(merge_options(config, options).get("jobs", -1)):
        return _run(make_job(data, config, options), out)


# `help(fedspeak.run)` lists every option.
run.__doc__ = f"{inspect.getdoc(run)}\n\n{inspect.getdoc(RunOptions)}"


def _run(job: Job, out: Folder | None) -> Result:
    if out is None:
        return Result.of(backtest(job.refitter, job.workers)).recorded()
    ahead: list[Any] = []

    def start_the_report() -> None:
        """Work out the parts of the report that need no forecast."""
        ahead.extend([text_test.to_store(job.refitter), find_problems(job.refitter.market)])

    result = Result.of(backtest(job.refitter, replace(job.workers, meanwhile=start_the_report)))
    if ahead:
        result.text_test, result.tear_sheet.findings = ahead
    result.save_while(Path(out), result.recorded)
    return result


def demo(out: Folder | None = "fedspeak-demo", **options: Unpack[RunOptions]) -> Result:
    """Backtest on a simulated market of 700 banks, which has signals planted in it.

    Args:
        out: The folder for the run and its report, or None to save nothing.
        **options: Any of the options of `run`.

    Example:
        >>> result = fedspeak.demo()  # doctest: +SKIP
    """
    from fedspeak.data.simulation.banks import simulate

    options.setdefault("strategies", ["threshold:0", "threshold:0.02", "top_quantile:0.2"])
    return run(simulate(), out, **options)


def load(folder: Folder | Result, plugins: PluginSources = ()) -> Result:
    """Open a saved run.

    Args:
        folder: A run folder, as `run` writes it.
        plugins: The files or functions of the run's own feature groups. A run folder holds no code, so
            `result.features` and `result.why` need them to compute those features again.

    Example:
        >>> result = fedspeak.load("RUN")
    """
    if isinstance(folder, Result):
        return folder
    result = Result.of(load_run(Path(folder)), Path(folder))
    result.plugin_sources = tuple(as_list(plugins))
    return result


def report(run: Folder | Result, quantstats: bool = False) -> Path:
    """Write a saved run's report again.

    Args:
        run: A run folder, or a result that has been saved.
        quantstats: Whether to write quantstats.html too, for the first strategy that invests.

    Returns:
        The path of report.html.

    Example:
        >>> fedspeak.report("RUN")
    """
    result = load(run)
    if (folder := result.own_folder()) is None:
        raise InputError(
            "This run has no folder to hold its report. Call `result.save(folder)`, which writes both."
        )
    result.tear_sheet.write(folder, Explanation.load(folder))
    if quantstats:
        result.tear_sheet.write_quantstats(folder)
    return folder / "report.html"


def explain(
    run: Folder | Result,
    *,
    asset: str | None = None,
    month: str | None = None,
    refits: int | None = None,
    plugins: PluginSources = (),
    jobs: int = -1,
    cluster: Any = None,
) -> Explanation:
    """Explain a run's forecasts with SHAP and LIME, and add that to its report if the run is saved.

    Each refit is repeated, and each forecast is explained with the model that made it.

    Args:
        run: A run folder or a result.
        asset: The asset whose forecast gets a waterfall chart.
        month: The month that this forecast is for, as YYYY-MM.
        refits: How many evenly spaced refits to explain. By default all are, or 20 if one has more than
            100,000 training rows.
        plugins: The files or functions of the run's own model and feature groups.
        jobs: How many refits run at once, or -1 for one on each core.
        cluster: A Dask scheduler's address, or a client.

    Returns:
        The SHAP values in `values`, by decision and asset and in the units of the forecast, and LIME's
        phrases in `bigrams`. For the `words` model and for a signal, see `words` and `resemblance`.

    Example:
        >>> fedspeak.explain("RUN").values.abs().mean()
    """
    from fedspeak.reports.explaining import decisions as explaining

    result = load(run)
    result.own_folder()  # refuse now, not after the work
    refitter = result.new_refitter(plugins)
    explanation = explaining.explain(result, refitter, Workers(jobs, cluster), asset, month, refits)
    if folder := result.own_folder():
        explanation.save(folder)
        report(result)
    return explanation


def audit(
    data: StudySource | None = None,
    *,
    decisions: int = 4,
    config: File | None = None,
    **options: Unpack[RunOptions],
) -> "Audit":
    """Test a backtest for look-ahead, by repeating some decisions with the future removed and scrambled.

    It also checks every portfolio's returns against vectorbt.

    Args:
        data: A study folder, a dict of its tables, or a `Study`.
        decisions: How many decisions to repeat. They are spread from the first to the last.
        config: A TOML file of options. Options that are given here override it.
        **options: The options of the run that is to be tested.

    Returns:
        Whether the run `passed`, and in `checks` the first stage at which each repeat differed.

    Example:
        >>> fedspeak.audit("DATA", model="ols", strategies="top:5", decisions=1).passed
    """
    from fedspeak.engine import audit as auditing

    request = Request(data, config, options)
    return auditing.audit(request.refitter(), request.workers, decisions)


def list_plugins(plugins: PluginSources = ()) -> pd.DataFrame:
    """List every strategy, model and feature group that a run can name.

    Args:
        plugins: Your own files, modules or functions, to list beside the built-in ones.

    Returns:
        A table with the columns `kind`, `name`, `parameters` and `description`.

    Example:
        >>> fedspeak.list_plugins().query("kind == 'strategy'")
    """
    rows = [
        (kind, name, describe(kind, target), (inspect.getdoc(target) or "").partition("\n")[0])
        for (kind, name), target in sorted(Plugins(as_list(plugins)).available().items())
    ]
    return pd.DataFrame(rows, columns=["kind", "name", "parameters", "description"])
