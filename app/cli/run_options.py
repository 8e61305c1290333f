"""The options of `run`, `audit` and `next`. One left out takes the study file's value or its default."""

import inspect
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, BadParameter, Option

SIGNAL, PORTFOLIO, RUNNING = "Signal", "Portfolio", "Running"
PluginFiles = Annotated[
    list[Path] | None, Option("--plugin", help="A .py file of strategies, models or feature groups.")
]
Jobs = Annotated[int, Option(help="Refits at once; -1 for every core.")]
Cluster = Annotated[str | None, Option(help="A Dask scheduler's address.")]
DayFirst = Annotated[
    bool | None, Option("--dayfirst/--monthfirst", help="How to read dates such as 01/02/2020.")
]


def _option(panel: str, text: str, default: object = None, *names: str) -> Any:
    return Option(
        *names, help=text, rich_help_panel=panel, show_default=False if default is None else str(default)
    )


def _shared(
    data: Annotated[Path | None, Argument(help="A study folder.", show_default=False)] = None,
    config: Annotated[Path | None, Option(help="A TOML file of these options.")] = None,
    plugins: PluginFiles = None,
    model: Annotated[
        str | None, _option(SIGNAL, "See `fedspeak list`, or give a regressor's import path.", "rf")
    ] = None,
    features: Annotated[str | None, _option(SIGNAL, "Feature groups, with commas.", "financial,text")] = None,
    text: Annotated[
        str | None,
        _option(
            SIGNAL,
            "answers, opening, both, statement, minutes; for calls whole, presentation, qa.",
            "answers",
        ),
    ] = None,
    lexicon: Annotated[
        list[Path] | None, _option(SIGNAL, "Word lists for `tone`: a .txt file or a folder.")
    ] = None,
    horizon: Annotated[int | None, _option(SIGNAL, "Months from a decision to the month held.", 1)] = None,
    window: Annotated[int | None, _option(SIGNAL, "Train on this many latest decisions.", "all")] = None,
    min_decisions: Annotated[
        int | None, _option(SIGNAL, "Ended decisions before the first forecast.", 16)
    ] = None,
    require: Annotated[str | None, _option(SIGNAL, "Features that a row must have, with commas.")] = None,
    min_market_cap: Annotated[
        float | None, _option(SIGNAL, "Leave smaller assets out, such as 500e6.")
    ] = None,
    grid: Annotated[
        list[str] | None, _option(SIGNAL, "Search inside each refit: max_features=2,4,8.")
    ] = None,
    seed: Annotated[int | None, _option(SIGNAL, "Seeds every refit, with its date.", 0)] = None,
    strategies: Annotated[
        list[str] | None,
        _option(PORTFOLIO, "Such as top:20. Repeat for more.", "threshold 0, 0.05, 0.1", "--strategy"),
    ] = None,
    weighting: Annotated[str | None, _option(PORTFOLIO, "equal or value.", "equal")] = None,
    max_weight: Annotated[
        float | None, _option(PORTFOLIO, "Cap on one asset's weight, such as 0.05.")
    ] = None,
    between: Annotated[
        str | None, _option(PORTFOLIO, "In months with no forecast: cash or hold.", "cash")
    ] = None,
    cost_bps: Annotated[
        float | None, _option(PORTFOLIO, "Basis points of value bought and sold.", 10)
    ] = None,
    cost_tiers: Annotated[
        list[str] | None,
        _option(PORTFOLIO, "Basis points below a market value: 300e6=50.", None, "--cost-tier"),
    ] = None,
    asset_costs: Annotated[Path | None, _option(PORTFOLIO, "A table of asset, cost_bps.")] = None,
    borrow_bps: Annotated[float | None, _option(PORTFOLIO, "Yearly fee on short positions.", 50)] = None,
    missing_return: Annotated[
        float | None, _option(PORTFOLIO, "What a held asset with no return earns.", 0)
    ] = None,
    benchmark: Annotated[Path | None, _option(PORTFOLIO, "Your own benchmark's returns or prices.")] = None,
    jobs: Annotated[int | None, _option(RUNNING, "Refits at once.", "every core")] = None,
    cluster: Annotated[str | None, _option(RUNNING, "A Dask scheduler's address.")] = None,
    cache: Annotated[
        bool | None, _option(RUNNING, "Reuse forecasts and parsed texts.", "cache", "--cache/--no-cache")
    ] = None,
    dayfirst: DayFirst = None,
) -> None:
    """Only its signature is used."""


def with_run_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the shared options to a command, which receives those given as `**options`."""
    own = [p for p in inspect.signature(command).parameters.values() if p.kind is not p.VAR_KEYWORD]
    shared = list(inspect.signature(_shared).parameters.values())

    @wraps(command)
    def wrapped(**given: Any) -> None:
        from fedspeak.engine.specs import parse_value, split_commas

        options = {name: value for name, value in given.items() if value not in (None, [])}
        if "grid" in options:
            options["grid"] = {
                name: list(map(parse_value, split_commas(text))) for name, text in _pairs(options["grid"])
            }
        if "cost_tiers" in options:
            options["cost_tiers"] = dict(_pairs(options["cost_tiers"]))
        command(**options)

    wrapped.__signature__ = inspect.Signature([shared[0], *own, *shared[1:]])  # type: ignore[attr-defined]
    wrapped.__annotations__ = {parameter.name: parameter.annotation for parameter in shared + own}
    return wrapped


def _pairs(texts: list[str]) -> list[tuple[str, str]]:
    if wrong := [text for text in texts if "=" not in text]:
        raise BadParameter(f"{wrong[0]!r} has no '='. Write NAME=VALUE.")
    return [(name.strip(), value) for name, _, value in (text.partition("=") for text in texts)]
