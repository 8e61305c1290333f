"""OLS on very many short texts is fitted from moments, against scikit-learn on the design itself."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression

import fedspeak
from fedspeak.signals.text import axes
from fedspeak.signals.text.axes import Shares

WORDS = [first + second + "x" for first in "bcdfgh" for second in "aeiou"]


@pytest.fixture(autouse=True)
def few_are_many(monkeypatch):
    monkeypatch.setattr(axes, "MANY_AND_SHORT", {301: 60})


def study(words):
    rng, months = np.random.default_rng(0), pd.date_range("2015-01-31", periods=30, freq="ME")
    index = pd.MultiIndex.from_product([months, [f"A{n:02}" for n in range(40)]], names=["date", "asset"])
    returns = pd.DataFrame({"return": rng.normal(0.01, 0.05, len(index))}, index).reset_index()
    news = returns[["asset"]].assign(
        date=returns["date"] - pd.Timedelta(days=15),
        text=list(map(" ".join, rng.choice(words, (len(index), 6)))),
    )
    return {"returns": returns, "sources": {"news": news}}


def scikit_learn():
    return LinearRegression()


@pytest.mark.parametrize("features", ["text:dimensions=8", "price,text:dimensions=8"])
def test_the_forecasts_are_scikit_learns_and_the_design_is_never_made(features, monkeypatch):
    expected = fedspeak.run(study(WORDS), model=scikit_learn, features=features).forecasts
    monkeypatch.setattr(Shares, "times", None)
    found = fedspeak.run(study(WORDS), model="ols", features=features, cache=False).forecasts
    np.testing.assert_allclose(
        found["forecast"], expected["forecast"][expected["model"] != "ols"], atol=1e-12
    )


def test_the_features_are_standardised_on_the_training_rows():
    refitter = fedspeak.run(study(WORDS), model="ols", features="text:dimensions=8").refitter
    training = refitter.training(max(refitter.schedule.refits))
    events = training.features.transform(training.sample).events
    assert training.features.moments(training.y)
    np.testing.assert_allclose([events.mean(axis=0), events.std(axis=0)], [[0] * 8, [1] * 8], atol=1e-11)


def test_an_axis_that_never_varies_is_dropped_and_not_scaled_up_from_rounding():
    with pytest.raises(fedspeak.InputError, match="No feature varies"):
        fedspeak.run(study(WORDS[:1]), model="ols", features="text")
