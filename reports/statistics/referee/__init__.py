"""What a referee asks: does the forecast predict the hold's return beyond the usual controls, and where?

Every regressor is a rank among peers, from -0.5 to 0.5, so a slope is the difference in return between the
highest and the lowest. Peers are the forecasts of one decision or, where those are few, of one month. The
return is taken less its peers' mean, which is a fixed effect for each such group.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from fedspeak.common.repeats import numbered, run_starts
from fedspeak.common.threads import Rows, on_threads, rows_where, whole_groups
from fedspeak.data.months import month_of
from fedspeak.reports.statistics.analysis import Analysis
from fedspeak.reports.statistics.inference import MIN_MONTHS, NOTHING, Estimate
from fedspeak.reports.statistics.quantiles import peers_of, ranked_within
from fedspeak.reports.statistics.ranks import Peers, less_the_mean
from fedspeak.reports.statistics.referee.controls import Controls
from fedspeak.reports.statistics.referee.pooled import Cells, Part, cross_products, independent, pooled_slopes
from fedspeak.reports.statistics.skill import overlap_of, times_the_market

FORECAST = "Forecast"
ALONE, WITH_CONTROLS, WITH_FEATURES = "Alone", "With controls", "With the run's features"
THIRDS = ("lowest", "middle", "highest")


class Referee(NamedTuple):
    slopes: pd.DataFrame  # `regression`, `term`, `slope`, `t`
    subsamples: (
        pd.DataFrame
    )  # `subsample`, `slope`, `t`, `forecasts`: the forecast alone, in part of the rows
    forecasts: int
    months: int
    missing: pd.Series  # by control, the share of rows that lack it, and so stand at the middle rank
    repeated: list[str]  # controls that are left out because they repeat the forecast or an earlier control
    left_out: str  # a sentence on any of the run's features that are no controls
    timing: bool  # the signal is the same for all assets, so a row is a decision

    def tables(self) -> dict[str, pd.DataFrame]:
        return {"regressions": self.slopes, "subsamples": self.subsamples}


class Ranked(NamedTuple):
    """The regressions' rows, in order of time."""

    outcome: np.ndarray  # the hold's return less its peers' mean
    regressors: np.ndarray  # a row for the forecast, and then one for each control
    missing: np.ndarray  # for each regressor, the share of rows in which it was unknown
    thirds: np.ndarray  # by size, if the study has one: from 0, and -1 where it is unknown
    peers: np.ndarray
    cells: Cells


def referee(analysis: Analysis) -> Referee | None:
    """None if the forecasts rank nothing, or have outcomes in under 12 months. Hindsight is left out."""
    controls, timing = Controls(analysis.run), times_the_market(analysis)
    rows = ranked_rows(analysis, controls)
    if rows is None:
        return None
    names, products = [FORECAST, *controls.usual, *controls.features], cross_products(rows.regressors)
    kept, overlap = independent(products), overlap_of(analysis.run.settings)
    if 0 not in kept:
        return None
    usual = [at for at in kept if at <= len(controls.usual)]
    regressions = {ALONE: [0], WITH_CONTROLS: usual} | ({WITH_FEATURES: kept} if kept != usual else {})
    slopes = [
        (regression, names[at], *estimate)
        for regression, chosen in regressions.items()
        for at, estimate in zip(chosen, _slopes(rows, chosen, overlap), strict=True)
    ]
    parts = {} if timing or not controls.size else _thirds(rows, controls.size)
    first_month = month_of(_first_month(analysis))
    subsamples = [
        (name, *_alone_among(rows, chosen, overlap), chosen.sum())
        for name, chosen in (parts | _halves(rows, first_month)).items()
    ]
    return Referee(
        pd.DataFrame(slopes, columns=["regression", "term", "slope", "t"]),
        pd.DataFrame(subsamples, columns=["subsample", "slope", "t", "forecasts"]),
        len(rows.outcome),
        len(np.unique(rows.cells.month)),
        pd.Series(rows.missing[kept[1:]], [names[at] for at in kept[1:]], float),
        [name for at, name in enumerate(names) if at not in kept and products[at, at] > NOTHING],
        controls.left_out,
        timing,
    )


def ranked_rows(analysis: Analysis, controls: Controls) -> Ranked | None:
    """The work is done a month at a time, which keeps it in the processor's cache."""
    forecasts, (decisions, columns) = analysis.forecasts, analysis.cells
    forecast, realized = forecasts["forecast"].to_numpy(), forecasts["realized"].to_numpy()
    is_used = ~np.isnan(realized) & (forecasts["month"] >= _first_month(analysis)).to_numpy()
    first_rows = run_starts(forecasts["month"].to_numpy())
    dates = forecasts["month"].to_numpy()[first_rows]
    sizes = np.array([np.count_nonzero(month) for month in np.split(is_used, first_rows[1:])])
    first_rows, dates, sizes = first_rows[sizes > 0], dates[sizes > 0], sizes[sizes > 0]
    if len(dates) < MIN_MONTHS:
        return None
    months, count = month_of(dates) - month_of(_first_month(analysis)), int(sizes.sum())
    spans = list(map(slice, first_rows, [*first_rows[1:], None]))  # each month's rows among the forecasts

    def used_in(span: slice) -> np.ndarray:
        return span.start + np.flatnonzero(is_used[span])

    def values_of(rows: np.ndarray) -> np.ndarray:
        return np.array([forecast[rows], *controls.values(decisions[rows], columns[rows])])

    if times_the_market(analysis):
        tables = [
            pd.DataFrame(np.vstack([realized[rows], values_of(rows)]).T).groupby(decisions[rows]).mean()
            for rows in map(used_in, spans)
        ]
        outcome, *values = pd.concat(tables).to_numpy().T
        peers = np.zeros(len(outcome), int)
        cells = Cells(np.arange(len(tables)).repeat(list(map(len, tables))), months, None)
        regressors, missing = _ranks(np.array(values), peers), np.isnan(values).mean(axis=1)
        return Ranked(outcome - outcome.mean(), regressors, missing, peers - 1, peers, cells)

    peers = peers_of(analysis)[rows_where(is_used)]
    # One month's holds start on different days, so the market's move over each is taken out first.
    earned = analysis.abnormal_holds() if ranked_within(analysis) == "month" else realized
    outcome, cell_of_row = np.empty(count), np.empty(count, np.int32)
    shape = 1 + len(controls.usual) + len(controls.features), count
    regressors, missing = np.empty(shape, np.float32), np.empty((len(spans), shape[0]))
    thirds = np.zeros(count, np.int8)
    stretches = list(map(slice, sizes.cumsum() - sizes, sizes.cumsum()))

    def fill(at: int) -> np.ndarray:
        """Returns the asset of each of the month's cells."""
        rows, month = used_in(spans[at]), stretches[at]
        values, groups = values_of(rows), numbered(peers[month])[0]
        regressors[:, month], missing[at] = _ranks(values, groups), np.count_nonzero(np.isnan(values), axis=1)
        if controls.size:
            size = 1 + controls.usual.index(controls.size)
            third = ((regressors[size, month] + 0.5) * len(THIRDS)).astype(np.int8)
            thirds[month] = np.where(np.isnan(values[size]), -1, third)
        outcome[month] = less_the_mean(earned[rows], groups)
        cell_of_row[month], assets = pd.factorize(columns[rows])
        return assets

    # What the market computes on first use is ready after the first month, before the threads start.
    assets = [fill(0), *on_threads(fill, range(1, len(spans)), count)]
    counts = np.array(list(map(len, assets)))
    for month, earlier_cells in zip(stretches, counts.cumsum() - counts, strict=True):
        cell_of_row[month] += earlier_cells
    cells = Cells(cell_of_row, months.astype(np.int32).repeat(counts), np.concatenate(assets))
    return Ranked(outcome, regressors, missing.sum(axis=0) / count, thirds, peers, cells)


def _first_month(analysis: Analysis) -> pd.Timestamp:
    """The first that is not in hindsight."""
    later = analysis.months[analysis.foresight]
    return later[0] if len(later) else analysis.months[-1] + pd.offsets.MonthEnd()


def _ranks(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Each row's ranks within `groups`, from -0.5 to 0.5. A missing value has 0, which is the middle."""
    peers, sizes, ranks = Peers(groups), np.bincount(groups), np.empty(values.shape, np.float32)
    for own, ranked in zip(values, ranks, strict=True):
        known = np.isfinite(own)
        if known.all():
            ranked[:] = peers.percentiles(own) - 0.5
        else:
            stretch = sizes / np.bincount(groups, known).clip(min=1)
            places = peers.percentiles(np.where(known, own, np.inf)) * stretch[groups]
            ranked[:] = np.where(known, places - 0.5, 0)
    return ranks


def _thirds(rows: Ranked, size: str) -> dict[str, np.ndarray]:
    return {f"{size}: {place} third": rows.thirds == at for at, place in enumerate(THIRDS)}


def _halves(rows: Ranked, first_month: int) -> dict[str, np.ndarray]:
    halves = {}
    for name, months in zip(("First", "Second"), np.array_split(np.unique(rows.cells.month), 2), strict=True):
        first, last = (first_month + months[[0, -1]]).astype("datetime64[M]")
        halves[f"{name} half: {first} to {last}"] = np.isin(rows.cells.month, months)[rows.cells.of_row]
    return halves


def _slopes(rows: Ranked, chosen: list[int], overlap: int) -> list[Estimate]:
    """Regress the outcome on the `chosen` regressors, in all rows."""

    def part_of(block: Rows) -> Part:
        regressors = rows.regressors[:, block][chosen].astype(float)
        return Part(rows.outcome[block], regressors, rows.cells.of_row[block])

    return pooled_slopes(part_of, whole_groups(rows.peers), rows.cells, overlap)


def _alone_among(rows: Ranked, chosen: np.ndarray, overlap: int) -> Estimate:
    """The forecast's slope in these rows. Its ranks stay those among all peers, so that slopes compare."""

    def part_of(block: Rows) -> Part:
        own = rows_where(chosen[block])
        groups = rows.peers[block][own]
        forecast = less_the_mean(rows.regressors[0, block][own], groups)
        outcome = less_the_mean(rows.outcome[block][own], groups)
        return Part(outcome, forecast[None], rows.cells.of_row[block][own])

    return pooled_slopes(part_of, whole_groups(rows.peers), rows.cells, overlap)[0]
