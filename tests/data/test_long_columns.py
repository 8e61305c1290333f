"""The quick ways through long columns, against the plain ways of numpy and pandas."""

import numpy as np
import pandas as pd
import pytest

from fedspeak.common import threads
from fedspeak.common.repeats import each_group, numbered
from fedspeak.data.months import month_of
from fedspeak.data.tables.sorting import rises_throughout, sort_unique
from fedspeak.reports.statistics.ranks import Peers

SEEDS = range(20)


@pytest.mark.parametrize("seed", SEEDS)
def test_ranks_are_exact_among_ties_and_values_one_bit_apart(seed):
    random = np.random.default_rng(seed)
    values, groups = random.normal(size=600), random.integers(5, 12, 600)
    odd = random.choice([0.0, -0.0, 1.0, np.nextafter(1, 2), -1.0, np.nextafter(-1, 0), np.inf, 5e-324], 600)
    values = np.where(random.random(600) < random.choice([0.05, 0.9]), odd, values)
    groups = np.sort(groups) if seed % 2 else groups
    grouped = pd.Series(values).groupby(groups)
    expected = (grouped.rank() - 0.5) / grouped.transform("size")
    np.testing.assert_array_equal(Peers(groups).percentiles(values), expected)


@pytest.mark.parametrize("seed", SEEDS)
def test_rows_count_as_in_order_only_if_sorting_would_move_none(seed):
    random = np.random.default_rng(seed)
    dates = pd.to_datetime(["2024-01-02", "2024-01-03", None])
    for _ in range(10):
        rows = pd.DataFrame(
            {
                "date": pd.Categorical(random.choice(dates, 4, p=[0.48, 0.48, 0.04])),
                "asset": pd.Series(random.choice(["A", "B", "a", "é", None], 4), dtype="str"),
                "score": random.choice([1.0, 2.0, np.nan], 4),
            }
        )
        ordered = rows.sort_values(list(rows), ignore_index=True)
        if rises_throughout(rows):
            assert rows.equals(ordered) and not rows.duplicated().any()
        if len(whole := ordered.dropna().drop_duplicates()):
            assert rises_throughout(whole)


@pytest.mark.parametrize("seed", SEEDS[:5])
def test_labels_sort_as_pandas_sorts_them(seed):
    random = np.random.default_rng(seed)
    cells = random.permutation(60)[:40]
    rows = pd.DataFrame({"date": pd.Categorical(cells // 6), "asset": pd.Categorical(cells % 6)})
    rows, wanted = rows.assign(value=random.random(40), empty=np.nan), random.random(40) < 0.8
    expected = rows[wanted].sort_values(["date", "asset"], ignore_index=True)
    pd.testing.assert_frame_equal(sort_unique(None, rows, ["date", "asset"], "", wanted=wanted), expected)


def test_months_of_a_long_column_with_repeats_and_blanks():
    random = np.random.default_rng(0)
    days = np.datetime64("1960-01-01", "us") + random.integers(30_000, size=3000).astype("timedelta64[D]")
    days[::50] = np.datetime64("NaT")
    days = days.repeat(random.integers(1, 5, len(days)))
    np.testing.assert_array_equal(month_of(days), days.astype("datetime64[M]").astype(np.int64))


def test_groups_are_found_in_any_order():
    values = np.array([7, 7, 3, 9, 3])
    assert [rows.tolist() for rows in each_group(values)] == [[2, 4], [0, 1], [3]]
    assert [each.tolist() for each in numbered(values)] == [[1, 1, 0, 2, 0], [3, 7, 9]]


def test_names_are_looked_up_in_blocks_and_a_blank_is_no_name(monkeypatch):
    monkeypatch.setattr(threads, "NAMES_AT_ONCE", 2)
    names = pd.Series(["B", None, "A", "X", "B"], dtype="str")
    assert threads.places_in(pd.Index(["A", "B"]), names).tolist() == [1, -1, 0, -1, 1]


def test_row_numbers_are_not_taken_for_flags():
    with pytest.raises(TypeError):
        threads.rows_where(np.array([1, 2]))
