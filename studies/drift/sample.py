"""The drift study as a run on the daily clock: its features as a source, and its two returns as labels."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from fedspeak.common.cache import Cache
from fedspeak.data.calls.returns import abnormal_returns, earlier_returns, market_prices
from fedspeak.data.calls.surprises import surprises
from fedspeak.data.study import Study
from fedspeak.engine.forecasting.labels import Label
from fedspeak.engine.forecasting.refit import Refitter
from fedspeak.engine.plugins.finding import Plugins
from fedspeak.engine.settings import make_settings
from fedspeak.engine.setup import make_refitter

PAPERS_TARGET, TRADABLE_TARGET = "car_0_21", "after_call"
TARGETS = (PAPERS_TARGET, TRADABLE_TARGET)
HOLD_DAYS, EARLIER_DAYS = 21, (-21, -3)
TRAINING_MONTHS, LEAST_TRAINING_CALLS = 24, 100
SOURCE, STRATEGY = "drift", "long_short:0.2"
SUE_COLUMNS = ["sue_consensus", "sue_last_year"]
STALE_ACCOUNTS = pd.DateOffset(months=12)


def call_features(study: Study) -> pd.DataFrame:
    return surprises(study)[SUE_COLUMNS].assign(
        earlier_car=abnormal_returns(study, *EARLIER_DAYS)["car"],
        volatility=earlier_returns(study)["volatility"],
        size=_size(study),
    )


class DriftSample:
    """A call is decided on at the first close that knows both it and its SUE, and held for HOLD_DAYS."""

    def __init__(self, study: Study, seed: int) -> None:
        self.features = call_features(study)
        ready = pd.concat([study.calls["known"], surprises(study)["known"]], axis=1).max(axis=1)
        events = study.calls[["asset", "date"]].assign(known=ready).join(self.features)
        events = events.sort_values(["known", "asset"], kind="stable")
        first = (study.calls["date"].min().to_period("Q").asfreq("M", "start") + TRAINING_MONTHS).start_time
        settings = make_settings(
            model="ols",
            events=SOURCE,
            features=SOURCE,
            hold=f"{HOLD_DAYS}d",
            refit="quarter",
            window=TRAINING_MONTHS,
            min_decisions=2,
            strategies=(STRATEGY,),
            seed=seed,
        )
        sources = {**study.sources, SOURCE: events.reset_index(drop=True)}
        self.refitter = make_refitter(replace(study, sources=sources), settings, Plugins(), Cache(None))
        self._first_tested, market = first, self.refitter.market
        periods = market.clock.first_knowing(events["known"])
        columns = market.assets.get_indexer(events["asset"])
        decided = zip(periods.tolist(), columns.tolist(), strict=True)
        self._call_of = dict(zip(decided, events.index, strict=True))

    def calls_at(self, periods: Any, columns: np.ndarray) -> np.ndarray:
        """The row of the calls table behind each forecast."""
        wanted = zip(np.broadcast_to(periods, len(columns)).tolist(), columns.tolist(), strict=True)
        return np.array([self._call_of[key] for key in wanted], int)

    def refitter_for(self, target: str) -> Refitter:
        plain = self.refitter
        label = _AbnormalReturn(self, target)
        made = Refitter(plain.market, plain.settings, plain.plugins, plain.cache, label=label)
        made.samples = plain.samples
        return made

    def tested(self, refitter: Refitter) -> list[int]:
        """The refits that have two years of calls behind them."""
        clock = refitter.market.clock
        return [at for at in refitter.schedule.served if clock.date(at) >= self._first_tested]


class _AbnormalReturn(Label):
    """A return less the market's.

    The paper's return ends no later than the hold does, so it too is known when it is trained on.
    """

    min_documents = LEAST_TRAINING_CALLS

    def __init__(self, sample: DriftSample, target: str) -> None:
        super().__init__(sample.refitter.timing)
        market = self._market = sample.refitter.market
        self._sample, self._target = sample, target
        self._papers_returns = abnormal_returns(market.study, 0, HOLD_DAYS, market.daily)["car"].to_numpy()
        days = market.clock.dates(np.arange(market.panel.first, market.panel.last + 1))
        index = market_prices(market.study).reindex(days)
        self._index_returns = np.append(index.shift(-HOLD_DAYS) / index - 1, np.nan)

    def values(self, periods: Any, columns: np.ndarray) -> np.ndarray:
        if self._target == PAPERS_TARGET:
            return self._papers_returns[self._sample.calls_at(periods, columns)]
        index = self._index_returns.take(np.asarray(periods) - self._market.panel.first, mode="clip")
        return super().values(periods, columns) - index


def _size(study: Study) -> np.ndarray:
    """The log of the latest total assets known at the call, since few call studies hold market values."""
    if study.fundamentals is None:
        return np.full(len(study.calls), np.nan)
    accounts = study.fundamentals.query("total_assets > 0").sort_values(["known", "period_end"])
    accounts = accounts[accounts["period_end"] == accounts.groupby("asset")["period_end"].cummax()]
    latest = pd.merge_asof(study.calls[["asset", "known"]], accounts, on="known", by="asset")
    fresh = latest["known"] <= latest["period_end"] + STALE_ACCOUNTS
    return np.log(latest["total_assets"].where(fresh).to_numpy())
