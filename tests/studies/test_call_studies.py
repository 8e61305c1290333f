from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from typer.testing import CliRunner

from fedspeak.cli import app
from fedspeak.common.errors import InputError
from fedspeak.data.calls.folder import load_calls
from fedspeak.data.calls.returns import abnormal_returns, earlier_returns
from fedspeak.data.calls.speech import section_texts
from fedspeak.data.simulation.calls import DRIFT_WORDS, REACTION_WORDS, simulate_calls
from fedspeak.signals.text.mnir import Mnir
from fedspeak.signals.word_sequences import prepare
from fedspeak.studies.dictionaries.other_text import other_events
from fedspeak.studies.dictionaries.regressions import TOGETHER, regressions
from fedspeak.studies.dictionaries.report import bigram_colours
from fedspeak.studies.dictionaries.study import replicate_dictionaries
from fedspeak.studies.topics import study as topics
from fedspeak.studies.topics.report import T_OF_TWO, section_leads
from fedspeak.studies.topics.sample import outcomes

LEXICON = {"positive": ["excellent", "stability"], "negative": ["weakness", "risk"]}
QUICK = {"subsamples": 20, "test_from": "2017-07-01"}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    simulate_calls(words=200, out=(path := tmp_path_factory.mktemp("calls")))
    return path


@pytest.fixture(scope="module")
def study(folder):
    return load_calls(folder)


def test_dictionaries_explain_a_planted_reaction_and_forecast_nothing(folder, tmp_path):
    (lists := tmp_path / "lists").mkdir()
    for side, words in LEXICON.items():
        (lists / f"{side}.txt").write_text("\r\n".join(words).upper())
    arguments = ["dictionaries", folder, "--out", tmp_path / "out", "--lexicon", lists, "--subsamples", 20]
    result = CliRunner().invoke(app, ["replicate", *map(str, arguments)], catch_exceptions=False)
    table = pd.read_csv(tmp_path / "out" / "table.csv", index_col="scores")
    assert table.columns.tolist() == ["positive", "negative", "t_positive", "t_negative", "adj_r2"]
    assert table.index.tolist() == ["lm", "unigram", "overlap", "bigram"]
    assert table.at["unigram", "positive"] > 0 > table.at["unigram", "negative"]
    assert table.at["unigram", "adj_r2"] > table.at["overlap", "adj_r2"] > table.at["lm", "adj_r2"]
    page = (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    assert "No evidence that the scores forecast" in page
    assert "SIMULATED" in page and "SIMULATED" in result.output


def test_two_pairs_of_scores_in_one_regression_each_keep_their_own_slope():
    rng = np.random.default_rng(0)
    names = [f"{name} {side}" for name in ("lm", "unigram", "bigram") for side in LEXICON]
    scores = pd.DataFrame(rng.normal(size=(4000, 6)), columns=names)
    scores["unigram positive"] = (scores["unigram positive"] + scores["lm positive"]) / np.sqrt(2)
    scores["bigram negative"] = 3 * scores["lm negative"]
    dates = pd.Timestamp("2015-01-01") + pd.to_timedelta(rng.integers(2000, size=4000), "D")
    events = pd.DataFrame({"asset": rng.integers(99, size=4000), "date": dates, "sector": "Energy"})
    returns = (scores["unigram positive"] - scores["lm negative"] + rng.normal(size=4000)) / 100
    measured = pd.DataFrame({"control": rng.normal(size=4000)})
    table = regressions(events, returns, measured, scores, [("lm",), *TOGETHER]).set_index(
        ["scores", "beside"]
    )
    slopes = table[list(LEXICON)]
    assert slopes.loc["lm", ""].tolist() == pytest.approx([0.71, -1], abs=0.08)
    assert slopes.loc["lm", "unigram"].tolist() == pytest.approx([0, -1], abs=0.08)
    assert slopes.loc["unigram", "lm"].tolist() == pytest.approx([1, 0], abs=0.08)
    assert slopes.loc["bigram", "lm"].tolist() == pytest.approx([0, np.nan], abs=0.08, nan_ok=True)


@pytest.mark.parametrize("telling", [True, False])
def test_lists_carry_over_to_headlines_only_if_those_tell_the_move(study, tmp_path, telling):
    rng = np.random.default_rng(0)
    moves = study.prices.pivot(index="date", columns="asset", values="adj_close").pct_change()
    news = moves.sub(moves.mean(axis=1), axis=0).stack().dropna().sample(6000, random_state=0)
    gloomy = (news.to_numpy() if telling else rng.normal(size=len(news))) < 0
    words = np.array(REACTION_WORDS)[gloomy.astype(int), rng.integers(3, size=len(news))]
    news = news.index.to_frame(index=False).assign(time="10:00", headline=words)
    news["headline"] = (
        "Firm Reports " + news["headline"].where(rng.random(len(news)) < 0.7, "x")
    ).str.title()
    twice = pd.concat([news, news.assign(time="11:00")])
    replicate_dictionaries(study, tmp_path, LEXICON, other_text=twice, **QUICK)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert ("The learned lists carry over" in page) == telling
    assert "Learned lists add to" in page and "of the table&#39;s 12,000 rows" in page
    events = other_events(study, twice, pd.Timestamp(QUICK["test_from"]), None).events
    assert set(events["rows"]) <= {2, 4}  # those of a holiday join the next day's
    assert events["date"].min() >= pd.Timestamp(QUICK["test_from"])
    with pytest.raises(InputError, match="no asset column"):
        replicate_dictionaries(study, tmp_path, LEXICON, other_text=news.drop(columns="asset"), **QUICK)


def test_planted_drift_shows_as_a_forecast(tmp_path):
    lexicon = dict(zip(LEXICON, DRIFT_WORDS, strict=True))
    replicate_dictionaries(simulate_calls(words=200, drift=0.15), tmp_path, lexicon, **QUICK)
    assert "Some scores go with later returns" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_coefficients_match_a_regression_written_out(study, tmp_path):
    study = replace(study, sources={"calls": study.calls})
    row = replicate_dictionaries(study, tmp_path, LEXICON, **QUICK).iloc[0]
    rows = study.calls.assign(car=100 * abnormal_returns(study, -1, 2)["car"], **earlier_returns(study))
    rows = rows[rows["date"] >= QUICK["test_from"]]
    for name in ("car", "earlier_car", "volatility"):
        rows[name] = rows[name].clip(*rows[name].quantile([0.01, 0.99]))
    for side, words in LEXICON.items():
        shares = np.array(
            [
                sum(map(text.split().count, words + [f"{word}." for word in words])) / len(prepare(text))
                for text in section_texts(rows)
            ]
        )
        rows[side] = shares / shares.std(ddof=1)
    rows["quarter"] = rows["date"].dt.year * 4 + rows["date"].dt.quarter
    groups = np.c_[pd.factorize(rows["sector"])[0], rows["quarter"]]
    formula = "car ~ positive + negative + earlier_car + volatility + C(sector) + C(quarter)"
    fit = smf.ols(formula, rows).fit(cov_type="cluster", cov_kwds={"groups": groups})
    errors = np.sqrt(np.diag(fit.cov_params().loc[list(LEXICON), list(LEXICON)]))
    slopes = fit.params[list(LEXICON)]
    assert row.tolist()[1:] == pytest.approx([*slopes, *slopes / errors, fit.rsquared_adj])


def test_lists_do_not_depend_on_anything_after_the_split(study, tmp_path):
    start = study.calls["date"].iloc[300] + pd.Timedelta(days=1)  # inside that call's window
    prices, calls = study.prices.copy(), study.calls.copy()
    later = prices["date"] >= start
    prices.loc[later, "adj_close"] *= np.random.default_rng(0).uniform(0.5, 2, later.sum())
    calls.loc[calls["date"] >= start, "text"] += " novel words"
    for name, data in {
        "a": study,
        "b": replace(study, prices=prices, sources={**study.sources, "calls": calls}),
    }.items():
        replicate_dictionaries(data, tmp_path / name, LEXICON, subsamples=5, test_from=start)
    assert (tmp_path / "a" / "words.csv").read_bytes() == (tmp_path / "b" / "words.csv").read_bytes()


def test_dictionaries_resume_after_an_interruption(study, tmp_path, monkeypatch):
    fit, fitted = Mnir.fit, []

    def interrupted_once(model, *sample):
        fitted.extend(model.kinds)
        if len(fitted) == 2:
            raise KeyboardInterrupt
        return fit(model, *sample)

    monkeypatch.setattr(Mnir, "fit", interrupted_once)
    with pytest.raises(KeyboardInterrupt):
        replicate_dictionaries(study, tmp_path, LEXICON, **QUICK)
    assert replicate_dictionaries(study, tmp_path, LEXICON, **QUICK)["adj_r2"].notna().all()
    assert fitted == ["unigram", "bigram", "bigram"]


def test_a_words_colour_weighs_its_bigrams_by_use():
    votes = pd.DataFrame(
        {
            "kind": "bigram",
            "term": ["will improve", "improve costs"],
            "count": [3, 1],
            "positive": [0.8, 0],
            "negative": [0, 0.4],
        }
    )
    assert bigram_colours(votes, ["improve"]).loc["improve"].tolist() == pytest.approx([0.6, 0.3, 0.1])


def test_the_outcome_is_the_quarter_after_the_one_reported(study):
    accounts = {
        "asset": "SIM000",
        "period_end": ["2019-12-28", "2020-04-02", "2020-06-27", "2020-12-31"],
        "revenue": [80, 100, 105, 200],
        "net_income": [8, 10, 0, 20],
    }
    calls = {"asset": "SIM000", "date": ["2020-04-28", "2020-06-25", "2020-07-28"], "text": "Hi."}
    prices = pd.concat([study.prices, study.benchmarks[list(study.prices)]])
    tables = {"calls": pd.DataFrame(calls), "prices": prices, "fundamentals": pd.DataFrame(accounts)}
    classes, controls = outcomes(load_calls(tables))
    assert classes.loc[0].tolist() == [4, 0, pd.Timestamp("2020-08-31 16:00")]
    assert classes.loc[1:].isna().all(axis=None)  # too long after a quarter, and before a missing one
    assert controls.loc[0, ["last change in revenue", "margin"]].tolist() == [0.25, 0.1]


def test_planted_topics_lift_revenue_forecasts_and_the_study_resumes(folder, tmp_path, monkeypatch):
    classify, fitted = topics._classify, []

    def interrupted_once(*arguments):
        fitted.append(arguments[0])
        if len(fitted) == 15:
            raise KeyboardInterrupt
        return classify(*arguments)

    monkeypatch.setattr(topics, "_classify", interrupted_once)
    with pytest.raises(KeyboardInterrupt):
        topics.replicate_topics(folder, tmp_path, n_topics=[4], sections=["whole"], jobs=1)
    arguments = ["topics", str(folder), "--out", str(tmp_path), "--n-topics", "4", "--section", "whole"]
    CliRunner().invoke(app, ["replicate", *arguments], catch_exceptions=False)
    table = pd.read_csv(tmp_path / "table.csv")
    assert table.columns.tolist() == ["target", "section", "topics", "n_topics", "model", "accuracy", "f1"]
    assert len(table) == 26 == len(fitted) - 1
    accuracy = table[table["model"] != "majority"].pivot_table("accuracy", "target", "topics")
    gain = accuracy[["lda", "nmf"]].sub(accuracy["none"], axis=0)
    assert gain.loc["revenue"].min() > 0.1 > gain.loc["margin"].max()


def section_predictions(rng, qa_skill, luck):
    """Twelve pairs of fits, on 200 calls of which the last 40 have no Q&A."""
    rows = pd.MultiIndex.from_product(
        [["presentation", "qa"], range(12), range(200)], names=["section", "model", "call"]
    ).to_frame(index=False)
    qa, asked = rows["section"] == "qa", rows["call"] < 160
    chance = 0.4 + qa_skill * qa + rng.normal(0, luck, 24).repeat(200)
    shared = rng.random((2, 1, 200)).repeat(12, axis=1).ravel()  # a section's fits err on the same calls
    hit = np.where(rng.random(len(rows)) < 0.5, shared, rng.random(len(rows))) < chance * (asked | ~qa)
    fixed = {"target": "revenue", "topics": "lda", "n_topics": 4, "actual": 1}
    return rows.assign(**fixed, asset=rows["call"] // 4, both_sections=asked, forecast=hit.astype(int))


def test_the_lead_of_the_questions_is_found_and_lucky_fits_raise_no_alarm():
    rng = np.random.default_rng(0)
    for skill in (0.2, -0.2):
        row = section_leads(section_predictions(rng, skill, 0)).iloc[0]
        assert row["calls"] == 160 and row["lead"] == pytest.approx(skill, abs=0.08) and row["t"] / skill > 15
    t = np.array([section_leads(section_predictions(rng, 0, 0.1)).at[0, "t"] for _ in range(40)])
    assert 0.7 < t.std() < 1.3 and (np.abs(t) > T_OF_TWO).sum() <= 3


def test_studies_say_what_is_missing(study, tmp_path):
    with pytest.raises(InputError, match=r"fundamentals\.csv"):
        topics.replicate_topics(replace(study, sources={"calls": study.calls}), tmp_path)
    with pytest.raises(InputError, match="too small"):
        replicate_dictionaries(study, tmp_path, LEXICON, test_from="2030-01-01")
    with pytest.raises(InputError, match="'negative' in its name"):
        replicate_dictionaries(study, tmp_path, {"positive": ["good"]})
