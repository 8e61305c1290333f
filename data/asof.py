"""The as-of view: what was known at one decision, and nothing else."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property

import numpy as np
import pandas as pd

from fedspeak.common.errors import InputError
from fedspeak.data.events import Part, no_text, parts_named
from fedspeak.data.market import Market
from fedspeak.data.months import month_ends
from fedspeak.data.study import ACCOUNT_ITEMS
from fedspeak.data.timeline import EVERY_ASSET, Timeline

COLUMN = "column"


class AsOf:
    """The view that a plugin gets of one decision, which holds only what was known by then.

    A monthly decision has seen its own month's last close. A daily decision has seen the prices of the
    auction before its own. Each access returns a fresh copy, so a plugin cannot alter what another one sees.

    Example:
        >>> def leverage(view):
        ...     return view.accounts["total_assets"] / view.accounts["book_equity"]
    """

    def __init__(self, market: Market, period: int, columns: np.ndarray | None = None) -> None:
        """`columns` are the assets to show; by default, those that the period's events concern."""
        self._market, self._period = market, period
        self._columns = market.candidates(period) if columns is None else columns
        self.texts_served = 0  # by which the engine tells features of text from others
        self.sources_served: set[str] = set()  # by which it tells the features that a model scored
        self._events = self._columns if market.by_asset else np.array([EVERY_ASSET])
        self._parts, self._event_sources = market.parts, market.event_sources

    @property
    def place(self) -> tuple[int, np.ndarray]:
        """The period and the assets' columns, by which the engine looks up what it computed on grids."""
        return self._period, self._columns.copy()

    @contextmanager
    def reading(self, parts: Sequence[Part]) -> Iterator[None]:
        """Within the block, any parts given stand in for the run's texts, and their source for its events."""
        before = self._parts, self._event_sources
        if parts:
            self._parts, self._event_sources = tuple(parts), (parts[0].source,)
        try:
            yield
        finally:
            self._parts, self._event_sources = before

    @property
    def date(self) -> pd.Timestamp:
        """The decision's date: the month's last calendar day or, if the hold is in days, the day."""
        return self._market.clock.date(self._period)

    @property
    def assets(self) -> pd.Index:
        """The assets that the decision concerns, in alphabetical order."""
        return self._assets.view()  # which pandas knows to be equal without comparing the names

    @cached_property
    def _assets(self) -> pd.Index:
        return self._market.assets.take(self._columns)

    @property
    def returns(self) -> pd.DataFrame:
        """Monthly total returns, up to the last month whose close has been seen."""
        return self.recent_returns(len(self._market.monthly.returns))

    def recent_returns(self, months: int) -> pd.DataFrame:
        """The last `months` rows of `returns`, or all there are."""
        monthly, clock = self._market.monthly, self._market.clock
        stop = min(clock.month(self._period) - clock.price_lag, monthly.last) - monthly.first + 1
        rows = np.arange(max(0, stop - months), stop)
        values = monthly.returns[np.ix_(rows, self._columns)]
        return pd.DataFrame(values, month_ends(rows + monthly.first), self.assets)

    def recent_prices(self, days: int) -> pd.DataFrame:
        """Adjusted closes of the last `days` trading days that have been seen."""
        market, daily = self._market, self._market.daily
        if daily is None or daily.prices is None:
            raise InputError(market.why_not_daily)
        stop = market.last_day_seen(self._period) + 1
        rows = np.arange(max(0, stop - days), stop)
        return pd.DataFrame(
            daily.prices[np.ix_(rows, self._columns)], daily.clock.dates(rows + daily.first), self.assets
        )

    @property
    def market_cap(self) -> pd.Series:
        """Each asset's market value at the last close that has been seen, or NaN if it is unknown."""
        panel = self._market.panel
        return pd.Series(
            panel.market_caps[panel.seen(self._period), self._columns], self.assets, name="market_cap"
        )

    @property
    def dollar_volume(self) -> pd.Series:
        """Each asset's dollar volume on the last day whose close has been seen, or NaN if it is unknown."""
        market, volumes = self._market, np.full(len(self._columns), np.nan)
        if market.has_volume and (day := market.last_day_seen(self._period)) >= 0:
            assert market.daily is not None and market.daily.dollar_volume is not None
            volumes = market.daily.dollar_volume[day, self._columns]
        return pd.Series(volumes, self.assets, name="dollar_volume")

    @property
    def typical_volume(self) -> pd.Series:
        """Each asset's median daily dollar volume in the last whole month, or NaN where it is unknown."""
        volumes = self._market.typical_volume(self._period)
        return pd.Series(volumes[self._columns], self.assets, name="typical_volume")

    @property
    def labels(self) -> pd.DataFrame:
        """The study's `assets` table, with a row an asset and a column a label, such as `sector`."""
        return self._market.labels.take(self._columns)

    def latest(self, source: str, back: int = 0) -> pd.DataFrame | pd.Series:
        """Return the numbers of a source's latest known event. They are NaN once they are stale.

        Args:
            source: The source's name, such as "rates".
            back: How many events to go back, so 1 gives the event before the latest.

        Returns:
            A DataFrame by asset, or one Series by column if the source's rows concern every asset.
        """
        timeline = self._serve(source)
        if timeline.by_asset:
            return pd.DataFrame(
                timeline.numbers(self._period, self._columns, back), self.assets, timeline.number_names
            )
        values = timeline.numbers(self._period, np.array([EVERY_ASSET]), back)[0]
        return pd.Series(values, pd.Index(timeline.number_names, name=COLUMN))

    @property
    def accounts(self) -> pd.DataFrame:
        """Each asset's latest known quarter, as last restated; NaN where there is none or it is stale."""
        return pd.DataFrame(self.account_arrays(), self.assets)

    def account_arrays(self) -> dict[str, np.ndarray]:
        """Return each column of `accounts`, in the order of `assets`. It is quicker than a DataFrame."""
        given = {}
        if self._market.study.fundamentals is not None:
            timeline = self._serve("fundamentals")
            given = dict(
                zip(timeline.number_names, timeline.numbers(self._period, self._columns).T, strict=True)
            )
        return {item: given.get(item, np.full(len(self._columns), np.nan)) for item in ACCOUNT_ITEMS}

    def rate(self, months_ago: int = 0) -> float:
        """The last funds rate known now, or that many months ago, in percent."""
        period = self._period
        if months_ago > 0:
            period = self._market.clock.period_of(self.date - pd.DateOffset(months=months_ago))
        return float(self._market.rates([period])[0])

    @property
    def event_sources(self) -> tuple[str, ...]:
        """The names of the sources whose rows make the run's decisions."""
        return self._event_sources

    @property
    def by_asset(self) -> bool:
        """Whether each asset is an event of its own, or one event concerns them all."""
        return self._market.by_asset

    @property
    def event_count(self) -> int:
        """The number of events at this decision, which is the length of `texts()`."""
        return len(self._events)

    @property
    def event_of_asset(self) -> np.ndarray:
        """Each asset's event, as a position in `texts()`."""
        return np.arange(len(self._columns)) if self.by_asset else np.zeros(len(self._columns), np.int64)

    @property
    def documents(self) -> pd.DataFrame:
        """Every known row that holds text, oldest first, with its `source`."""
        market = self._market
        self.texts_served += 1
        tables = [
            self._serve(name).known_by(self._period).assign(source=name)
            for name, table in market.study.sources.items()
            if "text" in table
        ]
        known = pd.concat(tables) if tables else pd.DataFrame(columns=["date", "known", "text", "source"])
        return known.sort_values("known", kind="stable", ignore_index=True)

    def texts(self, parts: Sequence[str] | str = (), back: int = 0) -> list[str]:
        """Return each event's latest text, with its parts joined. With `back=1`, return the one before.

        `parts` default to the run's. Rows that the same decision is first to know count as one text, and
        the text is empty if there is none.
        """
        market = self._market
        self.texts_served += 1
        chosen = parts_named(market.study, [parts] if isinstance(parts, str) else parts) or self._parts
        if not chosen:
            raise no_text(market.study, None)
        texts: list[list[str]] = [[] for _ in self._events]
        for part in chosen:
            for place, text in zip(*self._texts_of(part, back), strict=True):
                texts[place].append(text)
        return list(map("\n".join, texts))

    @property
    def call_ids(self) -> np.ndarray:
        """Each asset's latest call, as a row of `call_facts`; -1 if it has held none."""
        rows, places = self._market.timeline("calls").events(self._period, self._columns)
        latest = np.full(len(self._columns), -1)
        np.maximum.at(latest, places, rows)
        return latest

    @property
    def call_facts(self) -> pd.DataFrame:
        """The SUE, earlier CAR, volatility and REACTION of every known call, each NaN until it is known."""
        calls = self._serve("calls").rows_in(self._period).stop
        return pd.DataFrame(self._facts_of(np.arange(calls)))

    def latest_call_facts(self) -> dict[str, np.ndarray]:
        """Return each column of `call_facts` for each asset's latest call, in the order of `assets`."""
        self._serve("calls")
        return self._facts_of(self.call_ids)

    def _facts_of(self, calls: np.ndarray) -> dict[str, np.ndarray]:
        cutoff = self._market.clock.cutoff(self._period).to_datetime64()
        return {
            name: np.where((calls >= 0) & (known[calls] <= cutoff), values[calls], np.nan)
            for name, (values, known) in self._market.call_facts.items()
        }

    def _serve(self, of: str | Part) -> Timeline:
        self.sources_served.add(of.source if isinstance(of, Part) else of)
        return self._market.serve(of)

    def _texts_of(self, part: Part, back: int) -> tuple[list[int], list[str]]:
        timeline = self._serve(part)
        if timeline.by_asset and not self.by_asset:
            raise InputError(
                f"The texts of {part.source} are by asset, and this run's events concern all assets at once."
                f" Add {part.source} to --text or --events."
            )
        rows, places = timeline.events(self._period, self._events, back)
        return places.tolist(), list(part.texts(timeline.table, rows))
