"""The parts of a formula. Each computes its own values from those of its operands.

A term has a `grid` of values by period and asset. Inside `sum`, `mean` and their like it is asked for its
values `by_row` instead, one for each row of a source. What a term returns is the caller's to overwrite.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from fedspeak.common.threads import rows_where
from fedspeak.data.months import month_of
from fedspeak.data.timeline import EVERY_ASSET, NO_SUCH_ASSET, STALE_MONTHS, NumberEvents, Timeline
from fedspeak.signals.formulas.arithmetic import Function, apply
from fedspeak.signals.formulas.frame import Dated, Frame, Rows, Updates


class Term:
    operands: tuple["Term", ...] = ()
    sources: tuple[str, ...] = ()  # those that it reads itself, apart from what its operands read
    reads_text = False
    is_window = False  # whether it changes as time passes, with no new event
    never_known = ""  # why the study's data give it no value at all, if they do not
    reach = 0.0  # how many days or months further back it needs its operands

    def grid(self, frame: Frame) -> np.ndarray:
        raise NotImplementedError

    def by_row(self, rows: Rows) -> np.ndarray:
        return rows.sample(self.grid(rows.frame))

    def row_terms(self) -> list["ByRow"]:
        """The terms whose rows a function such as `sum` would run over, if it were given this one."""
        return []

    def walk(self) -> Iterator["Term"]:
        yield self
        for operand in self.operands:
            yield from operand.walk()

    def total_reach(self) -> float:
        return self.reach + max((operand.total_reach() for operand in self.operands), default=0)


@dataclass
class Number(Term):
    value: float

    def grid(self, frame: Frame) -> np.ndarray:
        return np.full((len(frame), 1), self.value)

    def by_row(self, rows: Rows) -> np.ndarray:
        return np.broadcast_to(self.value, (len(rows.places), 1))


@dataclass
class Fact(Term):
    """What needs no operand and has no rows, such as a price fact."""

    compute: Callable[[Frame], np.ndarray]
    sources: tuple[str, ...] = ()
    reads_text: bool = False
    is_window: bool = False
    never_known: str = ""

    def grid(self, frame: Frame) -> np.ndarray:
        return self.compute(frame)


@dataclass
class Applied(Term):
    """An operator, or a function that acts on each value alone."""

    function: Function
    operands: tuple[Term, ...] = ()

    def grid(self, frame: Frame) -> np.ndarray:
        return apply(self.function, [operand.grid(frame) for operand in self.operands])

    def by_row(self, rows: Rows) -> np.ndarray:
        return apply(self.function, [operand.by_row(rows) for operand in self.operands])

    def row_terms(self) -> list["ByRow"]:
        return [term for operand in self.operands for term in operand.row_terms()]


@dataclass
class ByRow(Term):
    """A value for each row of a source, such as its text's tone. Its grid is the latest event's mean."""

    rows_name: str  # terms with the same name have the same rows
    dated: Callable[[], Dated]
    values: Callable[[], np.ndarray]
    sources: tuple[str, ...] = ()
    reads_text: bool = False

    def grid(self, frame: Frame) -> np.ndarray:
        return OfEvent("mean", (self,)).grid(frame)

    def by_row(self, rows: Rows) -> np.ndarray:
        values = self.values()[rows.kept, None]
        values.flags.writeable = False  # it may be a view of the source
        return values

    def row_terms(self) -> list["ByRow"]:
        return [self]


class Column(ByRow):
    """A source's column of numbers. Its grid is what `view.latest` gives."""

    def __init__(self, source: str, timeline: Timeline, name: str) -> None:
        super().__init__(source, lambda: timeline, lambda: timeline.row_numbers[name], (source,))
        self._timeline, self._place = timeline, timeline.number_names.index(name)

    def grid(self, frame: Frame) -> np.ndarray:
        def updates_of(events: NumberEvents) -> Updates:
            kept = rows_where(events.columns != NO_SUCH_ASSET)
            places, values = frame.row_of(events.periods[kept]), events.values[kept, self._place]
            return Updates(places, events.columns[kept], values, events.stale_from[kept])

        return frame.carried(map(updates_of, self._timeline.number_events()), self._timeline.by_asset)


@dataclass
class OfEvent(Term):
    """The `sum`, `mean` or `last` of the rows of each asset's latest event, until it is stale."""

    statistic: str
    operands: tuple[Term, ...] = ()

    def grid(self, frame: Frame) -> np.ndarray:
        rows, values = values_by_row(self.operands[0], frame)
        keys = rows.places * (frame.width + 1) + (rows.columns - EVERY_ASSET)
        events, event_of_row = np.unique(keys, return_inverse=True)
        last_rows = np.zeros(len(events), np.int64)
        last_rows[event_of_row] = np.arange(len(keys))

        counted = ~np.isnan(values)
        if self.statistic == "last":
            counted &= rows.known == rows.known[last_rows][event_of_row]
        result = np.bincount(event_of_row[counted], values[counted], len(events)).astype(float)
        if self.statistic != "sum":
            counts = np.bincount(event_of_row[counted], minlength=len(events))
            result /= np.where(counts > 0, counts, np.nan)
        stale_from = month_of(rows.known[last_rows]) + STALE_MONTHS
        updates = Updates(rows.places[last_rows], rows.columns[last_rows], result, stale_from)
        return frame.carried([updates], rows.by_asset)


def values_by_row(term: Term, frame: Frame) -> tuple[Rows, np.ndarray]:
    """The rows that a term runs over, and its value for each."""
    rows = frame.rows(term.row_terms()[0].dated())
    values = term.by_row(rows)
    if values.shape[1] > 1 and not rows.by_asset:  # they have met a value that differs by asset
        rows = rows.for_each_asset()
    return rows, values.ravel()
