"""Whole trades, against positions worked out by hand and against the ledger's own returns."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import fedspeak
from fedspeak.data.folder import load_study
from fedspeak.data.hindsight import Origin
from fedspeak.data.sessions import sessions
from fedspeak.engine.run_folder import save_run
from fedspeak.reports.tracing.texts import excerpt, scored_events
from fedspeak.reports.tracing.trades import worst_and_best

DAYS = pd.DatetimeIndex(sessions("XNYS").between("2021-01-01", "2021-05-31").days)
ASSETS = list("ABCDEFGH")
CLOSE, OPEN = pd.Timedelta(hours=16), pd.Timedelta(hours=9.5)


@pytest.fixture(scope="module")
def prices():
    """H is delisted half-way, and G is halted for two weeks."""
    random = np.random.default_rng(0)
    index = pd.MultiIndex.from_product([DAYS, ASSETS], names=["date", "asset"])
    closes = 50 * np.exp(random.normal(0, 0.02, (len(DAYS), len(ASSETS))).cumsum(axis=0)).ravel()
    opens = closes * np.exp(random.normal(0, 0.01, len(closes)))
    table = pd.DataFrame({"adj_close": closes, "adj_open": opens, "dollar_volume": 1e6}, index).reset_index()
    table.loc[(table["asset"] == "H") & (table["date"] == DAYS[49]), "delisting_return"] = -0.3
    is_gone = (table["asset"] == "H") & (table["date"] >= DAYS[50])
    return table[~is_gone & ~((table["asset"] == "G") & table["date"].isin(DAYS[30:40]))]


def study_of(prices, headlines):
    """Each headline is (day, asset, score, text), and comes before the open."""
    news = pd.DataFrame(headlines, columns=["date", "asset", "score", "text"])
    news = news.assign(date=DAYS[news["date"]], time="08:00")
    return load_study({"prices": prices, "sources": {"news": news}})


@pytest.fixture(scope="module")
def busy(prices):
    random = np.random.default_rng(1)
    cells = np.argwhere(random.random((len(DAYS), len(ASSETS))) < 0.4)
    return study_of(
        prices, [(day, ASSETS[at], random.normal(), f"{ASSETS[at]} on {day}") for day, at in cells]
    )


@pytest.fixture(scope="module")
def few(prices):
    headlines = [(2, "A", 1, "A wins"), (4, "A", -1, "A slips"), (5, "A", 2, "A soars"), (5, "B", 1, "B too")]
    return study_of(prices, headlines)


def run(study, **options):
    return fedspeak.run(study, **{"signal": "news.score", "strategies": "threshold:0"} | options, cache=False)


def price(prices, asset, day, column="adj_close"):
    return prices.set_index(["asset", "date"]).at[(asset, DAYS[day]), column]


def spans(trades):
    days = [DAYS.get_indexer(trades[name].dt.normalize()) for name in ("entry", "exit")]
    return list(zip(trades["text"], *days, strict=True))


def test_a_kept_position_lasts_for_its_hold_whatever_follows(few, prices):
    trades = run(few, hold="5d", slots=4).trades
    assert spans(trades) == [("A wins", 2, 7), ("A soars", 5, 10), ("B too", 5, 10)]
    assert trades["forecast"].tolist() == [1, 2, 1]
    np.testing.assert_allclose(trades["weight"], 0.25)
    assert trades["return"][0] == pytest.approx(price(prices, "A", 7) / price(prices, "A", 2) - 1)
    # They differ only by the fund's own growth meanwhile.
    np.testing.assert_allclose(trades["contribution"], trades["weight"] * trades["return"], atol=5e-4)


def test_a_resorted_position_ends_with_the_next_forecast(few, prices):
    trades = run(few, hold="5d", overlap="resort").trades
    assert spans(trades) == [("A wins", 2, 4), ("A soars", 5, 10), ("B too", 5, 10)]
    assert trades["weight"].tolist() == [1, 0.5, 0.5]
    assert trades["return"][0] == pytest.approx(price(prices, "A", 4) / price(prices, "A", 2) - 1)


def test_entry_at_the_open(few, prices):
    first = run(few, hold="1d", enter="open").trades.iloc[0]
    assert (first["entry"], first["exit"]) == (DAYS[2] + OPEN, DAYS[2] + CLOSE)
    move = price(prices, "A", 2) / price(prices, "A", 2, "adj_open") - 1
    assert first["return"] == first["contribution"] == pytest.approx(move)


@fedspeak.strategy
@pytest.mark.parametrize("between", ["cash", "hold"])
def test_only_an_order_at_the_last_close_ends_a_trade_there(prices, tmp_path, between):
    study = study_of(prices, [(len(DAYS) - 2, "A", 1.0, "A rises")])
    result = run(study, hold="1d", between=between)
    save_run(result, tmp_path / "run")
    for each in (result, fedspeak.load(tmp_path / "run")):
        assert each.trades["exit"].tolist() == [DAYS[-1] + CLOSE if between == "cash" else pd.NaT]


def leaves_holdings(view):
    return view.holdings.where(view.holdings > 0, 0.1 * (view.forecast > 0.5))


@pytest.mark.parametrize(
    "options",
    [
        {"hold": "1d", "horizon": 2},
        {"hold": "5d"},
        {"hold": "5d", "slots": 2, "enter": "first"},
        {"hold": "5d", "overlap": "resort"},
        {"hold": "5d", "trade_rate": 0.3, "capital": 1e6},
        {"hold": "9d", "neutral": "beta", "start": "2021-03"},
        {"hold": "5d", "strategies": leaves_holdings},
        {"hold": "2m"},
    ],
    ids=lambda options: ",".join(options),
)
def test_the_trades_earn_what_the_ledger_booked_and_an_opened_run_has_the_same(busy, options, tmp_path):
    result = run(busy, **{"strategies": "long_short:0.3"} | options)
    trades, strategy = result.trades, result.settings.strategies[0]
    booked = result.portfolios["news.score", strategy].figures["gross"]
    assert trades["contribution"].sum() == pytest.approx(booked.sum())
    assert (trades["exit"].isna() | (trades["exit"] > trades["entry"])).all()
    made = trades.merge(result.all_forecasts, on=["decision", "asset"])
    assert len(made) == len(trades) and (made["forecast_x"] == made["forecast_y"]).all()
    if result.settings.daily:
        days = DAYS.get_indexer(trades["decision"].dt.normalize()).astype(str)
        assert (trades["text"] == trades["asset"] + " on " + days).all()

    worst, best, total = worst_and_best(result.tear_sheet.analysis, strategy, 2)
    ranked = trades["contribution"].sort_values()
    assert total == len(trades)
    assert worst.contributions.tolist() == ranked[ranked < 0].head(2).tolist()
    assert best.contributions.tolist() == ranked[ranked > 0].tail(2).tolist()[::-1]

    save_run(result, tmp_path / "run")
    pd.testing.assert_frame_equal(fedspeak.load(tmp_path / "run").trades, trades)


def test_every_kept_trade_has_its_forecasts_return_unless_halted_or_delisted(busy):
    result = run(busy, hold="5d", strategies="long_short:0.3")
    rows = result.trades.dropna(subset="exit").merge(result.forecasts, on=["decision", "asset"])
    assert not rows.query("asset == 'G'")["exit"].between(DAYS[30], DAYS[40]).any()
    listed = rows.query("asset not in ['G', 'H']")
    np.testing.assert_allclose(listed["return"], listed["realized"])
    assert not listed.duplicated(["decision", "asset"]).any()
    assert rows.loc[rows["asset"] == "H", "exit"].max() <= DAYS[50] + CLOSE


def test_a_conference_is_behind_every_banks_trade(small_run, small_study):
    trades = small_run.trades.query("strategy == 'top:5'")
    assert (trades.groupby("decision").size() == 5).all()
    trade = trades.iloc[0]
    why = small_run.why(trade["asset"], trade["decision"], "top:5")
    answers = small_study.sources["conferences"].query("part == 'answers' and known <= @trade.entry")
    assert why.texts["text"].tolist() == [answers["text"].iloc[-1]]
    assert trade["text"] == excerpt(answers["text"].iloc[-1], 200)
    assert why.trades["weight"].tolist() == [0.2]
    assert "ROA" in why.features and "SIMULATED" in repr(why)


def test_why_tells_overlapping_positions_apart(few):
    result = run(few, hold="5d", slots=4)
    why = result.why("a", DAYS[6])
    assert why.texts["text"].tolist() == ["A wins", "A soars"]
    assert why.features["news.score"].tolist() == why.trades["forecast"].tolist() == [1, 2]
    assert len(result.why("A", "2021-01").forecasts) == 3
    assert "A soars" in repr(why) and "A soars" in why._repr_html_()

    untraded = run(few, hold="2d", strategies="threshold:1.5").why("B", f"{DAYS[6]:%Y-%m-%d}")
    assert untraded.trades.empty and untraded.texts["text"].tolist() == ["B too"]
    for asset, day, problem in [
        ("B", DAYS[30], "Try 2021-01-11"),
        ("Z", DAYS[3], "no asset"),
        ("A", "1/2", "no day"),
    ]:
        with pytest.raises(fedspeak.InputError, match=problem):
            result.why(asset, day)


def test_a_formula_has_the_texts_in_its_window_and_prices_have_none(few):
    result = run(few, signal="sum(news.score, 3)", hold="1d")
    assert result.why("A", DAYS[6]).texts.query("decision == @DAYS[6]")["text"].tolist() == [
        "A soars",
        "A slips",
    ]
    assert scored_events(result.tear_sheet.analysis)["forecast"].tolist() == [1, 0, 1, 1]
    assert "text" not in run(few, signal="ret(2)", hold="1d").trades


def test_a_models_scores_lead_to_the_texts_that_it_scored(few):
    news = few.sources["news"]
    sources = {"news": news.drop(columns="score"), "mood": news.drop(columns="text")}
    sources["other"] = sources["news"].assign(text="unrelated")
    provenance = few.provenance.model_copy(update={"origins": {"mood": Origin(scores_of="news")}})
    result = run(replace(few, sources=sources, provenance=provenance), signal="mood.score", hold="1d")
    assert result.trades["text"].tolist() == ["A wins", "A soars", "B too"]
    why = result.why("B", DAYS[5])
    assert (why.texts["text"].tolist(), why.numbers["score"].tolist()) == (["B too"], [1])


def test_an_excerpt_is_one_line_and_says_when_it_is_cut():
    assert excerpt(" one\n two ", 10) == "one two"
    assert excerpt("one two three four", 10) == "one two …"
    assert excerpt("株" * 30, 10) == "株" * 10 + " …"
