"""A study arranged on a clock, with the period from which each fact is known.

Only the engine holds a Market. Signals and strategies get `AsOf`, which serves its past.
"""

import copy
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from fedspeak.common.errors import InputError
from fedspeak.common.threads import places_in
from fedspeak.data.auctions import auction_panel
from fedspeak.data.calls.facts import call_facts
from fedspeak.data.clock import NEW_YORK, Clock, Months
from fedspeak.data.events import (
    CALENDAR,
    DAYS,
    MONTHS,
    Part,
    calendar_rows,
    choose_events,
    choose_parts,
    find_source,
    is_periodic,
    no_text,
    source_named,
)
from fedspeak.data.hindsight import Cutoffs, Reads
from fedspeak.data.panel import Panel, assets_of, daily_panel, monthly_panel
from fedspeak.data.study import Study
from fedspeak.data.timeline import EVERY_ASSET, NO_SUCH_ASSET, Timeline

RATE_LIFE_MONTHS = 3
LOANS = ["total_loans", "loan_loss_provision"]


class Market:
    def __init__(
        self,
        study: Study,
        *,
        events: Sequence[str] = (),
        text: Sequence[str] = (),
        daily: bool = False,
        enter: str = "close",
        exchange: str = NEW_YORK,
        min_market_cap: float = 0,
        also_read: Sequence[str] = (),
    ) -> None:
        """`also_read` names the sources whose texts some feature group reads in the place of the run's."""
        self.study, self.exchange, self.min_market_cap = study, exchange, min_market_cap
        self.assets = assets_of(study)
        self.monthly = monthly_panel(study.returns, self.assets, Months(exchange))
        panel = self._daily_or_refusal if daily else self.monthly
        if isinstance(panel, InputError):
            raise panel
        if enter != "close":
            panel = auction_panel(panel, opens_only=enter == "open")
        self.panel: Panel = panel
        self.clock: Clock = panel.clock
        self._timelines: dict[str | Part, Timeline] = {}
        self._median_volumes: dict[int, np.ndarray] = {}
        self._passes_filter: Callable[[np.ndarray], np.ndarray] | None = None
        self.read = Reads(study.provenance.origins)
        self._set_events(events, text, also_read)

    def _set_events(self, events: Sequence[str], text: Sequence[str], also_read: Sequence[str]) -> None:
        study = self.study
        self.event_sources = choose_events(study, events, text)
        self.parts = choose_parts(study, self.event_sources, text)
        if DAYS in self.event_sources and DAYS not in study.sources and not self.clock.daily:
            raise InputError("--events days needs a hold in days. Add --hold 1d, or use --events months.")
        read = {*self.event_sources, *(part.source for part in self.parts), *also_read}
        # Whether each asset is an event of its own, or one event concerns them all.
        self.by_asset = any("asset" in table for name, table in study.sources.items() if name in read)
        self._forget_decisions()

    @property
    def has_periodic_events(self) -> bool:
        """Whether every day or month is a decision."""
        return any(is_periodic(self.study, name) for name in self.event_sources)

    def forget_candidates(self) -> None:
        """Free what `candidates` has kept, which is large for a whole market."""
        self._candidates: dict[int, np.ndarray] = {}

    def _forget_decisions(self) -> None:
        self.forget_candidates()
        for name in ("event_periods", "decisions", "_event_timelines", "_regular_periods"):
            vars(self).pop(name, None)

    def with_events(
        self, events: Sequence[str], text: Sequence[str] = (), also_read: Sequence[str] = ()
    ) -> "Market":
        """The same prices, sources and record of what was read, with other events and texts."""
        market = copy.copy(self)
        market._set_events(events, text, also_read)
        return market

    def filtered(self, passes: Callable[[np.ndarray], np.ndarray] | None) -> "Market":
        """Return this market with a narrower universe. `passes(periods)` gives a row of flags a period."""
        market = copy.copy(self)
        market._passes_filter = passes
        market._forget_decisions()
        return market

    def resting_on(self, cutoffs: Cutoffs) -> "Market":
        """This market for more work on a finished run, with its own record of what that work reads."""
        market = copy.copy(self)
        market.read = Reads(self.study.provenance.origins, cutoffs)
        return market

    @property
    def daily(self) -> Panel | None:
        """The panel of whole days, or None if the study has no prices that fit the exchange's days."""
        return panel if isinstance(panel := self._daily_or_refusal, Panel) else None

    @property
    def why_not_daily(self) -> str:
        return "" if self.daily else str(self._daily_or_refusal)

    @cached_property
    def _daily_or_refusal(self) -> Panel | InputError:
        try:
            return daily_panel(self.study, self.assets, self.exchange)
        except InputError as refusal:
            return refusal

    @cached_property
    def noun(self) -> str:
        """What to call the assets. Banks are known by their loans."""
        accounts = self.study.fundamentals
        return "banks" if accounts is not None and accounts.filter(LOANS).notna().any(axis=None) else "assets"

    @cached_property
    def labels(self) -> pd.DataFrame:
        """The study's undated labels, such as `sector`, with a row for each of `assets`."""
        if self.study.assets is None:
            return pd.DataFrame(index=self.assets)
        return self.study.assets.set_index("asset").reindex(self.assets)

    def last_day_seen(self, period: int) -> int:
        """The last row of `daily` whose close this period's decision sees. At first it is negative."""
        if self.daily is None:
            raise InputError(self.why_not_daily)
        first_unseen = self.clock.date(period).normalize()
        if not self.clock.daily:
            first_unseen += pd.Timedelta(days=1)
        return min(self.daily.clock.period_of(first_unseen) - 1, self.daily.last) - self.daily.first

    @cached_property
    def has_volume(self) -> bool:
        prices = self.study.prices
        if prices is None or "dollar_volume" not in prices or prices["dollar_volume"].isna().all():
            return False
        return self.daily is not None

    def typical_volume(self, period: int) -> np.ndarray:
        """Each asset's median daily dollar volume in the last whole month that this period's decision sees.

        An event's own rush of trading therefore does not count. An asset with no volume in that month has
        that of the last day seen, and otherwise NaN.
        """
        daily = self.daily if self.has_volume else None
        if daily is None or daily.dollar_volume is None or (day := self.last_day_seen(period)) < 0:
            return np.full(len(self.assets), np.nan)
        month = min(self.clock.month(period) - self.clock.price_lag, daily.clock.month(daily.last))
        if month not in self._median_volumes:
            start, stop = (daily.clock.first_of([month, month + 1]) - daily.first).clip(min=0)
            self._median_volumes[month] = pd.DataFrame(daily.dollar_volume[start:stop]).median().to_numpy()
        median = self._median_volumes[month]
        return np.where(np.isnan(median), daily.dollar_volume[day], median)

    def timeline(self, of: str | Part) -> Timeline:
        """Return the timeline of a source, or of those of its rows that hold one part of its text."""
        if of not in self._timelines:
            if isinstance(of, Part):
                if of.source not in self.study.sources:
                    raise no_text(self.study, of.source)
                table = of.rows(self.study.sources[of.source])
            elif of == CALENDAR:
                table = calendar_rows(self.clock.date(self.panel.last + self.clock.price_lag))
            else:
                table = self.study.sources[source_named(self.study, of)]
            of_texts = isinstance(of, str) and bool(self.read.origin(of).scores_of)
            self._timelines[of] = Timeline(table, self.clock, self.assets, of_texts=of_texts)
        return self._timelines[of]

    def serve(self, of: str | Part) -> Timeline:
        """The timeline, for a signal or a strategy. The run then rests on that source's model, if any."""
        timeline = self.timeline(of)
        self.read.sources.add(of.source if isinstance(of, Part) else find_source(self.study, of) or of)
        return timeline

    def columns_of(self, names: pd.Series) -> np.ndarray:
        """Return the column of each asset's name, or -1."""
        return places_in(self.assets, names).astype(np.int64)

    def universe(self, period: int) -> np.ndarray:
        """The columns of the assets that are `in_universe` at this period."""
        return np.flatnonzero(self.in_universe(np.array([period])))

    def in_universe(self, periods: np.ndarray) -> np.ndarray:
        """Flag, by period and asset, those listed at the last close seen that pass the run's filters."""
        rows = self.panel.seen(periods)
        included = self.panel.listed.take(rows, axis=0, mode="clip")
        included[rows < 0] = False
        if self.min_market_cap:
            included &= self.panel.market_caps[rows.clip(min=0)] >= self.min_market_cap
        if self._passes_filter is not None:
            included &= self._passes_filter(periods)
        return included

    def candidates(self, period: int) -> np.ndarray:
        """Return the columns of the assets in the universe that this period's events concern."""
        if period not in self._candidates:
            columns = self.universe(period)
            timelines = self._event_timelines
            if period not in self._regular_periods and any(timeline.by_asset for timeline in timelines):
                named = np.concatenate([each.columns[each.rows_in(period)] for each in timelines])
                columns = columns if EVERY_ASSET in named else columns[np.isin(columns, named, kind="table")]
            columns.flags.writeable = False
            self._candidates[period] = columns
        return self._candidates[period]

    def known_in_full(self, periods: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """Return, for each of these decisions on an asset, the time by which all of its event was known."""
        times = np.empty(len(columns), "datetime64[us]")
        for period, places in pd.Series(columns).groupby(periods).indices.items():
            # The last two places are those of NO_SUCH_ASSET and EVERY_ASSET, which count from the end.
            latest = np.full(len(self.assets) + 2, np.datetime64("NaT", "us"))
            if period in self._regular_periods:
                latest[EVERY_ASSET] = self.clock.cutoff(period).to_datetime64()
            for timeline in self._event_timelines:
                rows = timeline.rows_in(period)
                np.maximum.at(
                    latest.view(np.int64), timeline.columns[rows], timeline.known[rows].view(np.int64)
                )
            times[places] = np.fmax(latest[columns[places]], latest[EVERY_ASSET])
        return times

    @cached_property
    def event_periods(self) -> list[int]:
        """Periods that are first to know an event of a listed asset, those beyond the data too."""
        periods = self._regular_periods.union(
            *(pd.unique(each.periods).tolist() for each in self._event_timelines)
        )
        return [period for period in sorted(periods) if len(self.candidates(period))]

    @cached_property
    def _regular_periods(self) -> frozenset[int]:
        """The periods that `--events days` or `months` makes decisions for every asset."""
        named = [name for name in self.event_sources if is_periodic(self.study, name)]
        if not named:
            return frozenset()
        clock, last = self.clock, self.panel.last + self.clock.price_lag
        periods = np.arange(self.panel.first + clock.price_lag, last + 1 + clock.steps)
        periods = periods[clock.decides(periods)]
        if named == [MONTHS]:  # by the calendar, so the data's last day does not pass for a month's
            periods = periods[:-1][np.diff(clock.months(periods)) > 0]
        return frozenset(periods[periods <= last].tolist())

    @cached_property
    def decisions(self) -> list[int]:
        last = self.panel.last + self.clock.price_lag
        return [period for period in self.event_periods if period <= last]

    def returns_over(self, first: Any, length: Any, columns: np.ndarray) -> np.ndarray:
        return self.panel.returns_over(first, length, columns)

    def rates(self, periods: Any) -> np.ndarray:
        """The last funds rate known at each period's decision, in percent; NaN if none is, or it is stale."""
        if self.study.rates is None or self.study.rates.empty:
            return np.full(len(periods), np.nan)
        timeline = self.timeline("rates")
        rows = timeline.periods.searchsorted(periods, side="right") - 1
        age = self.clock.months(periods) - self.clock.months(timeline.periods[rows])
        return np.where(
            (rows >= 0) & (age <= RATE_LIFE_MONTHS), timeline.table["rate"].to_numpy()[rows], np.nan
        )

    @cached_property
    def cash_returns(self) -> np.ndarray:
        """What cash earns in each row of the panel, at the rate known when the period opens."""
        periods = np.arange(self.panel.first, self.panel.last + 1)
        return np.nan_to_num(self.rates(periods - 1) / (100 * self.clock.per_year))

    @cached_property
    def call_facts(self) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        return call_facts(self.study, self.daily)

    @cached_property
    def _event_timelines(self) -> list[Timeline]:
        names = [name for name in self.event_sources if not is_periodic(self.study, name)]
        timelines = [self.timeline(name) for name in names]
        for name, timeline in zip(names, timelines, strict=True):
            if len(timeline.columns) and (timeline.columns == NO_SUCH_ASSET).all():
                raise InputError(
                    f"No asset in {name} has prices or returns: it names {timeline.table['asset'].iloc[0]},"
                    f" and the study {self.assets[0]}. Use the same asset names in both."
                )
        return timelines
