from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from fedspeak.data.calls.folder import load_calls
from fedspeak.data.calls.returns import abnormal_returns, day_zero, earlier_returns
from fedspeak.data.calls.surprises import surprises
from fedspeak.data.monthly import monthly_returns
from fedspeak.data.simulation.calls import DRIFT_WORDS, REACTION_WORDS, simulate_calls

DAYS = pd.bdate_range("2020-01-01", "2020-05-15").drop(pd.Timestamp("2020-02-17"))
T = pd.Timestamp


def study_of(calls, without=(), **tables):
    """Firm A gains 2% a day and the market 1%."""
    steps = np.arange(len(DAYS))
    firm = pd.DataFrame({"date": DAYS, "asset": "A", "adj_close": 1.02**steps})
    prices = pd.concat(
        [firm[~firm["date"].isin(pd.to_datetime(without))], firm.assign(asset="SPY", adj_close=1.01**steps)]
    )
    calls = pd.DataFrame(calls, columns=["date", "time_et"]).assign(asset="A", text="Hello.")
    return load_calls({"calls": calls, "prices": prices, **tables})


@pytest.mark.parametrize(
    ("date", "time", "known", "day0"),
    [
        ("2020-02-14", "08:30", "2020-02-14 10:00", "2020-02-14"),
        ("2020-02-14", "15:30", "2020-02-14 17:00", "2020-02-14"),
        ("2020-02-14", "16:00", "2020-02-14 17:30", "2020-02-18"),
        ("2020-02-14", None, "2020-02-14 23:59", "2020-02-18"),
        ("2020-02-15", "09:00", "2020-02-15 10:30", "2020-02-18"),
        ("2019-06-03", "09:00", "2019-06-03 10:30", None),
        ("2020-05-15", "17:00", "2020-05-15 18:30", None),
    ],
)
def test_day_zero_is_the_first_close_after_the_start(date, time, known, day0):
    study = study_of([(date, time)])
    assert study.calls["known"].tolist() == [T(known)]
    assert day_zero(study)["day0"].tolist() == [T(day0)]


def test_a_window_is_bought_and_held_and_known_at_its_last_close():
    study = study_of([("2020-02-13", "08:30"), ("2020-05-14", "08:30")])
    window = abnormal_returns(study, -1, 2)
    assert window["car"].tolist() == pytest.approx([1.02**4 - 1.01**4, np.nan], nan_ok=True)
    assert window["known"].tolist() == [T("2020-02-18 16:00"), pd.NaT]
    earlier = earlier_returns(study, -11, -2)
    assert earlier.loc[1].tolist() == [
        pytest.approx(1.02**10 - 1.01**10),
        pytest.approx(0),
        T("2020-05-14 10:00"),
    ]


def test_a_firm_whose_prices_stop_within_a_window_counts_up_to_its_last_price():
    study = study_of([("2020-02-13", "08:30")])
    prices = pd.concat([study.prices[study.prices["date"] <= "2020-02-18"], study.prices.assign(asset="B")])
    study = replace(study, prices=prices.sort_values(["date", "asset"], ignore_index=True))
    assert abnormal_returns(study, 0, 9)["car"].item() == pytest.approx(1.02**3 - 1.01**10)


def test_days_are_counted_on_the_markets_own_dates_and_never_across_a_long_gap_in_them():
    """These prices include Good Friday, 10 April, when New York was shut."""
    study = study_of([("2020-04-09", "08:30"), ("2020-03-11", "08:30")])
    assert abnormal_returns(study, 0, 1)["known"][1] == T("2020-04-10 16:00")
    market = study.benchmarks
    without_a_day = replace(study, benchmarks=market[market["date"] != "2020-03-12"])
    window = abnormal_returns(without_a_day, 0, 1).set_index(study.calls["date"]).loc["2020-03-11"]
    assert window.tolist() == [pytest.approx(1.02**3 - 1.01**3), T("2020-03-13 16:00")]
    without_march = replace(study, benchmarks=market[market["date"].dt.month != 3])
    assert abnormal_returns(without_march, 0, 1)["car"].isna().tolist() == [True, False]


def test_monthly_returns_hold_the_whole_move_across_a_gap_and_no_unfinished_month():
    returns = study_of([("2020-02-13", None)], without=pd.bdate_range("2020-02-18", "2020-03-03")).returns
    # February stops on the 14th, and March earns the rest of its days.
    assert returns["date"].tolist() == [T("2020-02-29"), T("2020-03-31"), T("2020-04-30")]
    assert returns["halted"].fillna(0).tolist() == [1, 0, 0]
    assert returns["return"].tolist() == pytest.approx([1.02**10 - 1, 1.02**31 - 1, 1.02**22 - 1])


def test_sue_is_scaled_by_earlier_surprises_alone():
    dates = pd.date_range(end="2020-02-12", periods=10, freq="91D")
    actual = np.array([1.0, 1.2, 0.9, 1.4, 1.3, 1.1, 1.6, 1.5, 1.2, 3.0])
    earnings = pd.DataFrame({"asset": "A", "date": dates, "eps_actual": actual, "eps_estimate": 1.0})
    table = surprises(study_of([("2020-02-13", "08:30"), ("2020-04-01", "08:30")], earnings=earnings))
    yearly = actual[4:] - actual[:-4]
    assert table.loc[0, "sue_consensus"] == pytest.approx(2 / np.std(actual[1:9], ddof=1))
    assert table.loc[0, "sue_last_year"] == pytest.approx(yearly[-1] / np.std(yearly[:-1], ddof=1))
    assert table.loc[1].isna().tolist() == [True, True, True, False]


def test_cutting_the_future_changes_no_value_known_before_it():
    study = simulate_calls(firms=8, quarters=12, words=20)
    figures = [day_zero, earlier_returns, surprises, lambda study: abnormal_returns(study, 0, 21)]
    whole = [figure(study) for figure in figures]
    months = study.returns
    for time in [*study.calls["known"].iloc[50::9], T("2017-06-30 16:00"), T("2017-06-30 15:59")]:
        past = study.until(time)
        for figure, table in zip(figures, whole, strict=True):
            known = table[table["known"] <= time]
            assert known.notna().all(axis=1).sum() > 8 or figure is surprises
            pd.testing.assert_frame_equal(figure(past).loc[known.index], known, check_exact=True)
        assert monthly_returns(past.prices).equals(months[months["date"] + pd.Timedelta(hours=16) <= time])


def test_planted_words_move_the_window_they_were_planted_in():
    study = simulate_calls(drift=0.1)
    for words, moved, unmoved in [(REACTION_WORDS, (0, 0), (1, 42)), (DRIFT_WORDS, (1, 42), (0, 0))]:
        good, bad = (study.calls["text"].str.count("|".join(side)) for side in words)
        assert (good - bad).corr(abnormal_returns(study, *moved)["car"]) > 0.6
        assert abs((good - bad).corr(abnormal_returns(study, *unmoved)["car"])) < 0.15


def test_real_calls_move_prices_on_day_zero(real_data):
    study = load_calls(real_data / "earnings")
    hour, size = study.calls["start"].dt.hour, abnormal_returns(study, 0, 0)["car"].abs()
    assert size[hour < 16].mean() == pytest.approx(0.0375, abs=0.0001)
    assert size[hour >= 16].mean() == pytest.approx(0.0494, abs=0.0003)
    car, surprise = abnormal_returns(study, -1, 2)["car"], surprises(study)["surprise"]
    assert car[surprise > 0].mean() == pytest.approx(0.0105, abs=0.0005)
    assert car[surprise < 0].mean() == pytest.approx(-0.0252, abs=0.0006)
