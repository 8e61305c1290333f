"""The regressions, against statsmodels on a table that pandas builds from the study's own returns."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from statsmodels.stats.sandwich_covariance import cov_cluster_2groups, cov_nw_groupsum

import fedspeak
from fedspeak.reports.statistics.inference import clustered_errors
from fedspeak.reports.statistics.referee.pooled import Cells, Part, pooled_slopes

MONTHS, ASSETS = pd.date_range("2010-01-31", periods=60, freq="ME"), [f"A{at:02}" for at in range(45)]


def long(grid, name, dates=MONTHS):
    return pd.DataFrame(grid, dates, ASSETS).stack().rename(name).rename_axis(["date", "asset"])


@pytest.fixture(scope="module")
def market():
    """Returns follow last month's. The score is last month's return with noise, and adds nothing to it."""
    rng = np.random.default_rng(0)
    returns = rng.normal(0, 0.05, (len(MONTHS), len(ASSETS)))
    for month in range(1, len(MONTHS)):
        returns[month] += 0.18 * returns[month - 1]
    sizes = np.exp(rng.normal(20, 1, returns.shape))
    sizes[rng.random(returns.shape) < 0.1] = np.nan
    return returns, sizes, returns + rng.normal(0, 0.05, returns.shape)


def study_of(returns, sizes, scores):
    table = pd.concat([long(returns, "return"), long(sizes, "market_cap")], axis=1).reset_index()
    dated = long(scores, "score", MONTHS - pd.Timedelta(days=9)).reset_index()
    return {"returns": table, "sources": {"a_b": dated}}


@pytest.fixture(scope="module")
def result(market, tmp_path_factory):
    folder = tmp_path_factory.mktemp("referee") / "run"
    return fedspeak.run(study_of(*market), folder, signal="a_b.score", strategies="top:5", cache=False)


@pytest.fixture(scope="module")
def table(market):
    returns, sizes, scores = (pd.DataFrame(grid) for grid in market)
    regressors = {
        "Forecast": scores,
        "Reaction": returns,
        "The month before": returns.shift(),
        # The first month has no close before it, from which a longer return could start.
        "Momentum": np.log1p(returns.iloc[1:]).rolling(11).sum().reindex(returns.index).shift(2),
        "Market value": sizes,
    }
    ranks = {
        name: ((grid.rank(axis=1) - 0.5).div(grid.count(axis=1), axis=0) - 0.5).fillna(0).stack()
        for name, grid in regressors.items()
    }
    outcome = returns.shift(-1).sub(returns.shift(-1).mean(axis=1), axis=0).stack()
    rows = pd.DataFrame(ranks | {"outcome": outcome, "size": sizes.stack()}).dropna(subset="outcome")
    return rows.reset_index(names=["month", "asset"])


def by_statsmodels(rows, terms):
    within = rows[["outcome", *terms]] - rows.groupby("month")[["outcome", *terms]].transform("mean")
    fit = sm.OLS(within["outcome"], within[terms]).fit()
    variances = cov_cluster_2groups(fit, rows["month"].to_numpy(), rows["asset"].to_numpy())[0].diagonal()
    return np.c_[fit.params, fit.params / np.sqrt(variances)]


def test_slopes_and_two_way_errors_are_statsmodels(result, table):
    found = pd.DataFrame(result.summary["regressions"]).set_index("regression")
    assert found.index.value_counts().to_dict() == {"With controls": 5, "Alone": 1}
    for _, rows in found.groupby("regression"):
        np.testing.assert_allclose(rows[["slope", "t"]], by_statsmodels(table, list(rows["term"])), rtol=1e-4)
    alone, controlled = found.loc[found["term"] == "Forecast", "t"]
    assert alone > 4 > 2 > abs(controlled)


def test_thirds_and_halves_are_the_same_regression_on_their_rows(result, table):
    found = pd.DataFrame(result.summary["subsamples"]).set_index("subsample")
    parts = {
        "Market value: lowest third": table["size"].notna() & (table["Market value"] < -1 / 6 - 1e-9),
        "First half: 2010-02 to 2012-07": table["month"] < 30,
        "Second half: 2012-08 to 2014-12": table["month"] >= 30,
    }
    for name, chosen in parts.items():
        assert found.at[name, "forecasts"] == chosen.sum()
        expected = by_statsmodels(table[chosen], ["Forecast"])[0]
        np.testing.assert_allclose(found.loc[name, ["slope", "t"]].astype(float), expected, rtol=1e-4)


def test_the_latex_holds_the_same_figures_and_a_stored_run_gives_them_again(result):
    latex, alone = (result.folder / "regressions.tex").read_text(), result.summary["regressions"][0]
    assert f"Signal & ${100 * alone['slope']:.2f}$ &" in latex
    assert f" & $({alone['t']:.2f})$ &" in latex
    assert "in 10\\% of rows" in latex
    assert fedspeak.load(result.folder).tear_sheet.latex == latex


def test_the_runs_features_are_controls_unless_they_repeat_one(market):
    study = study_of(*market)
    result = fedspeak.run(study, model="ols", features="a_b,price", events="a_b", cache=False)
    found = result.tear_sheet.referee
    terms = found.slopes.groupby("regression")["term"].agg(set)
    assert {"a_b.score", "VOLATILITY"} <= terms["With the run's features"] - terms["With controls"]
    assert {"LAST_RETURN", "SIZE"} <= set(found.repeated)


def test_a_signal_for_all_assets_is_regressed_across_decisions(market):
    returns, sizes, _ = market
    scores = pd.Series(np.random.default_rng(1).normal(size=len(MONTHS)))
    study = study_of(returns, sizes, returns)
    study["sources"] = {"all": pd.DataFrame({"date": MONTHS - pd.Timedelta(days=9), "score": scores})}
    found = fedspeak.run(study, signal="all.score", cache=False).tear_sheet.referee
    expected = np.polyfit((scores[:-1].rank() - 0.5) / 59, returns.mean(axis=1)[1:], 1)[0]
    assert (found.timing, found.forecasts) == (True, 59)
    assert found.slopes.at[0, "slope"] == pytest.approx(expected, rel=1e-4)


def test_overlapping_months_get_newey_west_weights():
    rng, months = np.random.default_rng(0), np.arange(4000).repeat(3)
    outcome = rng.normal(size=len(months)) + np.convolve(rng.normal(size=4002), np.ones(3), "valid")[months]
    fit = sm.OLS(outcome, np.ones(len(months))).fit()
    expected = np.sqrt(cov_nw_groupsum(fit, 4, months, use_correction=False))[0]
    influence = fit.resid[:, None] / len(months)
    assert clustered_errors(influence, months, overlap=2) == pytest.approx(expected, rel=0.005)


def test_a_lasting_score_with_overlapping_holds_is_rarely_significant():
    """Assets differ in their mean return and in their exposure to a factor, and their scores never change."""
    rng, months, assets = np.random.default_rng(0), 72, 40
    month, asset = np.divmod(np.arange(months * assets), assets)
    alarms = []
    for _ in range(200):
        exposure, means = rng.normal(size=assets), rng.normal(0, 0.3, assets)
        shocks = np.outer(rng.normal(size=months + 2), exposure) + rng.normal(means, 1, (months + 2, assets))
        held, score = shocks[2:] + shocks[1:-1] + shocks[:-2], exposure + rng.normal(size=assets)
        outcome = (held - held.mean(axis=1, keepdims=True)).ravel()
        regressors, cells = (score - score.mean())[None, asset], Cells(np.arange(len(month)), month, asset)
        part = Part(outcome, regressors, cells.of_row)
        alarms.append(abs(pooled_slopes(lambda _, part=part: part, [slice(None)], cells, 2)[0].t) > 1.96)
    assert np.mean(alarms) < 0.09
