"""The numbers of an event that has several rows."""

from itertools import permutations

import numpy as np
import pandas as pd
import pytest

from fedspeak.data.clock import Months
from fedspeak.data.months import month_of
from fedspeak.data.timeline import Timeline

ASSETS = pd.Index(["A", "B"])
MARCH = int(month_of("2024-03"))


def timeline_of(rows, **options):
    table = pd.DataFrame(rows)
    return Timeline(table.assign(known=table["known"].astype("datetime64[us]")), Months(), ASSETS, **options)


def score_of(timeline, month=MARCH):
    return timeline.numbers(month, np.array([0]))[0, 0]


@pytest.mark.parametrize(
    ("hours", "texts", "expected"),
    [
        ([9, 9, 9], None, 0.4),
        ([9, 10, 11], None, -0.1),
        ([9, 11, 11], None, 0.15),
        ([9, 10, 11], ["Up", "Flat", "Down"], 0.4),
    ],
)
def test_rows_are_averaged_if_they_have_text_or_share_a_time_in_any_order(hours, texts, expected):
    rows = pd.DataFrame({"known": [f"2024-03-05 {hour:02}:00" for hour in hours], "score": [0.9, 0.4, -0.1]})
    rows = rows.assign(asset="A", **({"text": texts} if texts else {}))
    for order in permutations(range(3)):
        assert score_of(timeline_of(rows.iloc[list(order)])) == pytest.approx(expected)


def test_scores_of_texts_that_are_kept_elsewhere_are_averaged():
    rows = {"known": ["2024-03-05", "2024-03-06"], "asset": "A", "score": [1.0, 0.0]}
    assert score_of(timeline_of(rows, of_texts=True)) == 0.5


def test_a_text_without_a_score_does_not_bring_back_an_old_score():
    rows = {"known": ["2023-05-05", "2024-03-05"], "asset": "A", "text": "News", "score": [0.9, np.nan]}
    assert score_of(timeline_of(rows), MARCH - 1) == 0.9
    assert np.isnan(score_of(timeline_of(rows)))


def test_labels_are_numbers_and_other_words_are_not():
    labels = ["Positive", "positive", "negative", "Somewhat-Bullish", "error"]
    timeline = timeline_of({"known": "2024-03-05", "asset": "A", "mood": labels, "wire": "Reuters"})
    assert timeline.number_names == ["mood"]
    assert score_of(timeline) == (1 + 1 - 1 + 0.5) / 4


@pytest.mark.parametrize("seed", range(3))
def test_all_events_at_once_agree_with_pandas(seed):
    random = np.random.default_rng(seed)
    days = pd.to_datetime([f"2024-{month}-{day}" for month in range(1, 7) for day in (5, 12)])
    rows = pd.DataFrame({"known": random.choice(days, 80), "asset": random.choice(ASSETS, 80)})
    rows["score"] = np.where(random.random(80) < 0.3, np.nan, random.random(80))
    by_time = rows.groupby([month_of(rows["known"]), "asset", "known"])["score"].mean()
    expected = by_time.groupby(level=[0, 1]).last()
    events = next(timeline_of(rows).number_events())
    assert list(zip(events.periods, ASSETS[events.columns], strict=True)) == expected.index.tolist()
    np.testing.assert_allclose(events.values[:, 0], expected)
    np.testing.assert_array_equal(events.stale_from, events.periods + 12)


def test_a_source_without_rows_knows_nothing():
    rows = pd.DataFrame({"known": ["2024-03-05"], "asset": "A", "score": 1.0})
    assert np.isnan(score_of(timeline_of(rows[:0])))
