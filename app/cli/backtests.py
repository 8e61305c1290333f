"""Commands that run a backtest or work on a saved one."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

import fedspeak
from fedspeak.cli.run_options import Cluster, Jobs, PluginFiles, with_run_options

commands = typer.Typer()
RunFolder = Annotated[Path, Argument(help="A run folder.")]


@commands.command()
def demo(out: Annotated[Path, Option(help="The run folder to write.")] = Path("fedspeak-demo")) -> None:
    """Run the whole pipeline on a simulated market."""
    _show_run(fedspeak.demo(out))


@commands.command()
@with_run_options
def run(out: Annotated[Path | None, Option(help="The run folder to write.")] = None, **options: Any) -> None:
    """Backtest on a study folder and write the tear sheet."""
    _show_run(fedspeak.run(out=out, **options))


@commands.command()
def report(
    run: RunFolder,
    quantstats: Annotated[bool, Option("--quantstats", help="Also write quantstats.html.")] = False,
) -> None:
    """Write a run's tear sheet again."""
    typer.echo(f"Report: {fedspeak.report(run, quantstats)}")


@commands.command()
def explain(
    run: RunFolder,
    asset: Annotated[str | None, Option(help="The waterfall's asset.")] = None,
    month: Annotated[str | None, Option(help="The waterfall's forecast month, YYYY-MM.")] = None,
    refits: Annotated[
        int | None, Option(help="How many refits to explain. By default all, or 20 in a very large run.")
    ] = None,
    plugins: PluginFiles = None,
    jobs: Jobs = -1,
    cluster: Cluster = None,
) -> None:
    """Add SHAP and LIME to a run's report."""
    from fedspeak.reports.pages.explanation import explanation_brief

    result = fedspeak.load(run)
    explanation = fedspeak.explain(
        result, asset=asset, month=month, refits=refits, plugins=plugins or (), jobs=jobs, cluster=cluster
    )
    _show(
        [
            *result.tear_sheet.warnings(),
            *explanation_brief(explanation, result.tear_sheet.has_skill),
            f"Report: {run / 'report.html'}",
        ]
    )


@commands.command()
@with_run_options
def audit(decisions: Annotated[int, Option(help="How many decisions to redo.")] = 4, **options: Any) -> None:
    """Test for look-ahead. Exits 1 if it finds any."""
    result = fedspeak.audit(decisions=decisions, **options)
    typer.echo(result)
    raise typer.Exit(0 if result.passed else 1)


@commands.command("list")
def list_(plugins: PluginFiles = None) -> None:
    """Show the strategies, models and feature groups, with their parameters."""
    for kind, rows in fedspeak.list_plugins(plugins or ()).groupby("kind", sort=False):
        typer.secho(f"\n{kind.capitalize()}", bold=True)
        for row in rows.itertuples():
            typer.echo(
                f"  {row.name}({row.parameters.removesuffix('none')})\n      {row.description}".rstrip()
            )


def _show_run(result: Any) -> None:
    saved = (
        f"Report: {result.folder / 'report.html'}"
        if result.folder
        else "Nothing was saved: give --out for the report."
    )
    blocks = result.tear_sheet.brief()
    if not result.settings.signal:
        blocks.append(f"Refitted {result.refits} of {len(result.refitter.schedule.served)} decisions.")
    _show([*blocks, saved])


def _show(blocks: list[Any]) -> None:
    from fedspeak.reports.pages.terminal import print_blocks

    print_blocks(blocks)
