"""The FOMC paper's models under three splits of the same rows."""

import uuid
from collections.abc import Callable, Mapping, Sequence
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import pandas as pd

from fedspeak.common.cache import Cache
from fedspeak.common.errors import InputError
from fedspeak.common.files import write_csv
from fedspeak.data.folder import StudySource, load_study
from fedspeak.engine.forecasting.refit import Refitter
from fedspeak.engine.forecasting.walk_forward import walk_forward
from fedspeak.engine.plugins.finding import Plugins
from fedspeak.engine.settings import make_settings
from fedspeak.engine.setup import open_market, too_short
from fedspeak.engine.specs import parse_spec, split_specs
from fedspeak.engine.workers import Workers
from fedspeak.reports.pages.page import write_page
from fedspeak.reports.pages.sections.data_quality import banners_of
from fedspeak.reports.statistics.inference import hac_intercept
from fedspeak.reports.statistics.skill import errors
from fedspeak.studies.fomc import readings
from fedspeak.studies.fomc.published import MODELS
from fedspeak.studies.fomc.report import SPLITS, THRESHOLDS, fomc_sections
from fedspeak.studies.fomc.splits import forecast_split
from fedspeak.studies.steps import Steps

if TYPE_CHECKING:
    from distributed import Client

FEATURE_SETS = ["financial", "text", "financial,text"]
COLUMNS = ["split", "horizon", "features", "model", "rmse", "mse", "mae", "r2", *THRESHOLDS]
WALK_FORWARD = "walk-forward"
Grids = Mapping[str, Mapping[str, Sequence[Any]]]
# The paper gives its winners and not its grids. These hold the winners.
GRIDS: Grids = {
    "svr": {"C": [0.1, 1], "gamma": [0.1, 1]},
    "mlp": {"hidden_layer_sizes": [(200,), (200, 200), (200, 200, 200)]},
    "rf": {"max_features": [2, 3, 6], "min_samples_leaf": [3, 4, 20]},
}


class Fit(NamedTuple):
    """One model on one fixed split."""

    work: Callable[[Refitter, str, str], pd.DataFrame]
    split: str
    horizon: int
    features: str
    model: str


def replicate_fomc(
    data: StudySource,
    out: Path | str,
    *,
    models: Sequence[str] | str = tuple(MODELS),
    splits: Sequence[str] | str = tuple(SPLITS),
    horizons: Sequence[int] | None = None,
    require: Sequence[str] | str = (),
    grid_search: bool | Grids = False,
    seed: int = 0,
    jobs: int = -1,
    cluster: "str | Client | None" = None,
    dayfirst: bool | None = None,
) -> pd.DataFrame:
    """Set the FOMC paper's tables and figures beside ours, under three splits of the same rows.

    Args:
        data: A study of returns, accounts and press conferences.
        out: The folder for table.csv and report.html. Give it again to resume.
        models: The models to fit, with commas between them.
        splits: Some of holdout, shuffled and walk-forward. The shuffled split leaks, and cannot be traded.
        horizons: The months ahead to forecast. By default the fixed splits use 1 and 3, as the paper does,
            and the walk-forward uses 1.
        require: Financial features that a row must have, with commas between them.
        grid_search: Choose each model's settings on five folds, which is far slower. In Python, it may be
            grids of your own, by model.
        seed: Seeds every random draw.
        jobs: How many models to fit at once, or -1 for one a core.
        cluster: A Dask scheduler's address, or a Dask client, to share the fits among machines.
        dayfirst: Whether 01/02/2020 is 1 February, if the files do not settle it.

    Returns:
        The rows of table.csv, one for each split, horizon, set of features and model. They hold the errors,
        and the mean monthly return of the picks above each threshold, as a fraction and before costs.

    Example:
        ```python
        table = fedspeak.replicate_fomc("banks", "tables", models="ols,rf", splits="holdout")
        ```
    """
    out, workers = Path(out), Workers(jobs, cluster)
    models, splits = _listed(models), _listed(splits)
    if not models or not splits or set(splits) - set(SPLITS):
        raise InputError(
            f"Cannot replicate {models} on {splits}. Name a model, and splits from {', '.join(SPLITS)}."
        )
    grids = _grids(models, grid_search)
    study, plugins = load_study(data, dayfirst, jobs=jobs), Plugins()
    market = open_market(study, make_settings())
    first_of: dict[str, Refitter] = {}  # for each set of features, the refitter whose samples all share

    def refitter(features: str, horizon: int, model: str = "ols") -> Refitter:
        # `require` names financial features, which text-only samples lack.
        required = require if "financial" in features else ()
        settings = make_settings(
            model=model,
            features=features,
            horizon=horizon,
            seed=seed,
            require=required,
            grid=grids.get(model, {}),
        )
        made = Refitter(market, settings, plugins, Cache(None))
        made.samples = first_of.setdefault(features, made).samples
        return made

    financial = refitter("financial", 1)
    # A model that may not be cached gets a new key, so that no stored step is taken for its own.
    code = {
        model: financial.keys.of_model(financial.bind_model(model)) or uuid.uuid4().hex for model in models
    }
    if not financial.schedule.served:
        raise too_short(financial)
    steps = Steps(out, "fomc", study.tables().values(), (seed, financial.settings.require))
    cells = [
        (split, horizon, features)
        for split in splits
        for horizon, features in product(horizons or ([1] if split == WALK_FORWARD else [1, 3]), FEATURE_SETS)
    ]
    # As in the paper's Tables 4 and 6, text alone is raw frequencies.
    fits = {
        (split, horizon, features, model): Fit(
            forecast_split, split, horizon, readings.RAW_TEXT if features == "text" else features, model
        )
        for (split, horizon, features), model in product(cells, models)
        if split != WALK_FORWARD
    }
    extras = _reading_fits(list(fits.values()))
    # One queue for all, with the slowest first, keeps every core busy.
    queue = sorted([*fits.values(), *extras], key=lambda fit: parse_spec(fit.model).name != "mlp")
    names = {fit: (fit.work.__name__, *fit[1:], code[fit.model], repr(grids.get(fit.model))) for fit in queue}

    def prepared() -> dict[Fit, Refitter]:
        made = {fit: refitter(fit.features, fit.horizon, fit.model) for fit in queue}
        for each in made.values():
            each.prepare_for(each.schedule.labelled)
        return made

    stored = steps.tables(
        _do, prepared, {name: fit for fit, name in names.items()}, workers, "Fitting splits"
    )
    done = {fit: stored[name] for fit, name in names.items()}
    forecasts = {key: done[fit] for key, fit in fits.items()}
    # A refitter searches the grid of its own model alone.
    batches = [[model] for model in grids] + [[model for model in models if model not in grids]]
    for (split, horizon, features), batch in product(cells, filter(None, batches)):
        if split == WALK_FORWARD:
            made = _walk_forward(refitter(features, horizon, batch[0]), batch, steps.cache, workers)
            forecasts |= {(split, horizon, features, model): rows for model, rows in made.items()}
    keys = [(*cell, model) for cell, model in product(cells, models)]
    table = pd.DataFrame(keys, columns=COLUMNS[:4]).join(pd.DataFrame(_score(forecasts[key]) for key in keys))
    columns = [*COLUMNS, "chosen"] if grids else COLUMNS
    write_csv(out / "table.csv", table[columns])
    sample = financial.labelled(financial.schedule.labelled).raw
    variables = pd.DataFrame(sample.joined(), columns=list(sample.names))
    write_page(
        out / "report.html",
        "FOMC press conferences and bank returns",
        "Katsafados, Leledakis, Panagiotou and Pyrgiotakis (2024), beside the same models on this data",
        fomc_sections(table, variables, _readings({fit: done[fit] for fit in extras})),
        banners_of(financial.market),
    )
    return table[columns]


def _listed(specs: Sequence[str] | str) -> list[str]:
    """Read `a,b` and `[a, b]` alike, and drop repeats."""
    return list(dict.fromkeys(split_specs(specs if isinstance(specs, str) else ",".join(specs))))


def _grids(models: list[str], grid_search: bool | Grids) -> Grids:
    """Return the grid to search for each of the models that has one."""
    given = GRIDS if grid_search is True else grid_search or {}
    grids = {model: given[name] for model in models if (name := parse_spec(model).name) in given}
    if grid_search and not grids:
        raise InputError(f"The grid search has no grid for {', '.join(models)}. It has: {', '.join(given)}.")
    return grids


def _reading_fits(fits: list[Fit]) -> list[Fit]:
    """List the extra fits that explain the forest, at horizon 1, on each fixed split.

    The passages are made only once, and from the holdout if that is run.
    """
    forests = [fit for fit in fits if parse_spec(fit.model).name == "rf" and fit.horizon == 1]
    splits = sorted({fit.split for fit in forests})
    works = [(readings.one_dimension_shap, readings.ONE_DIMENSION), (readings.sign_scores, readings.RAW_TEXT)]
    return [
        Fit(work, split, 1, features, forests[0].model) for work, features in works for split in splits
    ] + [Fit(readings.sign_passages, split, 1, readings.RAW_TEXT, forests[0].model) for split in splits[:1]]


def _readings(done: dict[Fit, pd.DataFrame]) -> readings.Readings:
    def by_split(work: object) -> dict[str, pd.DataFrame]:
        return {fit.split: table for fit, table in done.items() if fit.work is work}

    signs, passages = (
        pd.concat(by_split(work).values(), ignore_index=True) if done else pd.DataFrame()
        for work in (readings.sign_scores, readings.sign_passages)
    )
    return readings.Readings(by_split(readings.one_dimension_shap), signs, passages)


def _do(refitters: dict[Fit, Refitter], fit: Fit) -> pd.DataFrame:
    return fit.work(refitters[fit], fit.split, fit.model)


def _walk_forward(
    refitter: Refitter, models: list[str], cache: Cache, workers: Workers
) -> dict[str, pd.DataFrame]:
    if not refitter.schedule.served:
        raise too_short(refitter)
    made = walk_forward(refitter, models, cache, workers)
    rows = made.forecasts.dropna(subset="realized").merge(made.decisions[["decision", "past_mean", "chosen"]])
    return dict(list(rows.groupby("model")))


def _score(rows: pd.DataFrame) -> dict[str, float]:
    """Compute errors and the picks' mean returns. Each `t` tests their lead over all banks, by month."""
    score = {**errors(rows), "all_banks": rows["realized"].mean(), "months": rows["decision"].nunique()}
    score["chosen"] = rows.drop_duplicates("decision")["chosen"].mode()[0]
    by_month = rows.groupby("decision")["realized"].mean()
    for name, level in THRESHOLDS.items():
        picked = rows[rows["forecast"] > level]
        lead = picked.groupby("decision")["realized"].mean().reindex(by_month.index).fillna(0) - by_month
        score |= {
            name: picked["realized"].mean(),
            f"picks_{name}": len(picked),
            f"t_{name}": hac_intercept(lead).t,
        }
    return score
