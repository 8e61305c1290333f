"""A user's table, whose columns are found by name and whose faults are reported by row."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import NoReturn

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from fedspeak.common.errors import InputError
from fedspeak.common.repeats import run_starts
from fedspeak.common.wording import some
from fedspeak.data.tables import cells
from fedspeak.data.tables.columns import LABELS, SPELLINGS, key, stated_power

Column = str | int  # one of our names, or a position
SAMPLE_ROWS, SAMPLE_COLUMNS = 250, 40
LONGEST_NUMBER = 40
FLAGS = {"true": 1, "1": 1, "1.0": 1, "false": 0, "0": 0, "0.0": 0}
HUGE = 1e100
WHOLE_POINT = r"^(\d+)\.0$"
CONTROL = r"[\x00-\x1f\x7f-\x9f]"
UNNAMED = ("", "Unnamed: 0")
UNCLEAR_ORDER = (
    "could put its day, its month or its year first. Give --dayfirst or --monthfirst (dayfirst= in Python), "
    "or write it as 2024-01-31."
)
OR_DELETE = "or delete the row if it holds notes, units or totals."


def respellings(names: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Pairs of names that differ only as typing does, and would otherwise make two assets of one."""
    seen: dict[str, str] = {}
    for name in names:
        first = seen.setdefault(unicodedata.normalize("NFKC", name).casefold().rstrip("."), name)
        if first != name:
            yield first, name


@dataclass
class RawTable:
    """A file's cells as they were written, with the means to read a column and to blame a cell.

    `rows` has a column for each position in `header`, and is indexed by row number in the file.
    """

    source: str
    header: list[str]
    rows: pd.DataFrame
    above: list[list[str]] = field(default_factory=list)
    comma_separated: bool = False
    quoted: bool = False
    is_ours: bool = False  # written by an import, so its units are beyond doubt
    dayfirst: bool | None = None
    mapping: Mapping[str, str] = field(default_factory=dict)
    lags: Mapping[str, int] = field(default_factory=dict)  # days from a FRED series' date to its release
    missing_words: list[str] = field(default_factory=cells.MISSING.copy)  # in lower case
    missing_numbers: dict[int, list[int]] = field(default_factory=dict)  # a vendor's codes, by position
    used: dict[int, str] = field(default_factory=dict)  # what each position was read as
    notes: list[str] = field(default_factory=list)  # what a reader left out or changed
    example: str = ""  # one row's time, as it was written and as it was understood

    @cached_property
    def keys(self) -> list[str]:
        return [key(heading) for heading in self.header]

    def find(self, name: str) -> int | None:
        mapped = [key(self.mapping[name])] if name in self.mapping else []
        for spelling in mapped + SPELLINGS[name]:
            if self.keys.count(spelling) > 1:
                self.refuse(f"two columns are named {spelling!r}. Delete or rename one.")
            if spelling in self.keys:
                return self.keys.index(spelling)
        # pandas and Kenneth French leave the date column unnamed.
        unnamed = (at for at in self.rows if self.header[at] in UNNAMED)
        return next((at for at in unnamed if self.rows[at].notna().any()), None) if name == "date" else None

    def has(self, *names: str) -> bool:
        return all(self.find(name) is not None for name in names)

    def position(self, column: Column) -> int:
        position = column if isinstance(column, int) else self.find(column)
        if position is None:
            self.refuse(f"there is no {column!r} column among {self.listing()}. Add it, or rename yours.")
        return position

    def take(self, column: Column) -> int:
        """The column's position, noted as used."""
        position = self.position(column)
        self.used.setdefault(position, column if isinstance(column, str) else self.header[position])
        return position

    def unused(self) -> list[int]:
        return [
            at for at, heading in enumerate(self.header) if at not in self.used and heading not in UNNAMED
        ]

    def named_besides(self, name: str) -> list[int]:
        taken = self.position(name)
        return [at for at in self.rows if at != taken and self.header[at]]

    def uses(self) -> str:
        """Which columns were read as what."""
        by_name: dict[str, dict[str, None]] = defaultdict(dict)
        for at, name in sorted(self.used.items()):
            by_name[name][self.header[at][:30] or "the unnamed column"] = None
        shown = {name: some(list(headings), 3) for name, headings in by_name.items()}
        return "; ".join(
            text if key(text) == key(name) else f"{text} as {name}" for name, text in shown.items()
        )

    def ignore(self, headings: Iterable[str]) -> None:
        ignored = [at for at, name in enumerate(self.keys) if name and name in map(key, headings)]
        for at in ignored:
            self.keys[at] = ""
        self.rows = self.rows.drop(columns=ignored, errors="ignore")

    def remarks(self) -> list[str]:
        return [f"{Path(self.source).name}: {note}" for note in dict.fromkeys(self.notes)]

    def listing(self) -> str:
        return some([repr(heading[:30]) for heading in self.header], 15)

    def refuse(self, problem: str) -> NoReturn:
        raise InputError(f"{self.source}: {problem}")

    def reject(self, bad: pd.Series, column: Column, problem: str) -> None:
        """Refuse the table at the first row that `bad` marks, if there is one."""
        if not bad.any():
            return
        row, position = bad.index[bad.to_numpy()].min(), self.position(column)
        cell = self.rows.at[row, position]
        shown = "an empty cell" if pd.isna(cell) else repr(str(cell)[:60])
        count = f" ({bad.sum():,} rows are like this.)" if bad.sum() > 1 else ""
        raise InputError(
            f"{self.source}, row {row}, column {self.header[position][:40]!r}: {shown} {problem}{count}"
        )

    def reject_any(self, bad: np.ndarray, positions: list[int], problem: str) -> None:
        """Do as `reject` does, where `bad` has a row for each of `positions`."""
        for row in np.flatnonzero(bad.any(axis=1)):
            self.reject(pd.Series(bad[row], self.rows.index), positions[row], problem)

    def reject_coded(self, codes: np.ndarray, column: Column, bad: ArrayLike, problem: str) -> None:
        """Do as `reject` does, where `bad` marks the distinct cells that `codes` number."""
        if np.any(bad):
            self.reject(pd.Series(np.append(bad, False)[codes], self.rows.index), column, problem)

    def spread(self, values: pd.api.extensions.ExtensionArray, codes: np.ndarray) -> pd.Series:
        """Give each row the value of its code, as `pd.factorize` numbers them. A code of -1 has none."""
        return pd.Series(values.take(codes, allow_fill=True), self.rows.index, copy=False)

    def distinct(self, position: int) -> tuple[np.ndarray, pd.Index]:
        """Return `pd.factorize` of a column. It is quick for dates that repeat from row to row."""
        column = self.rows[position]
        if not isinstance(column.dtype, np.dtypes.DateTime64DType):
            return pd.factorize(column)
        starts = run_starts(column.to_numpy())
        codes, found = pd.factorize(column.iloc[starts])
        return codes.astype(np.int32).repeat(np.diff(starts, append=len(column))), found

    def labels(self, column: Column, *, required: bool = True) -> pd.Series:
        """Identifiers as sorted categories. 0012 is not 12."""
        codes, found = self.distinct(self.take(column))
        names = found.astype("str").str.replace(WHOLE_POINT, r"\1", regex=True).str.normalize("NFC")
        labels = self.spread(pd.Categorical(names), codes)
        if required:
            self.reject(labels.isna(), column, f"names nothing. Fill it in, {OR_DELETE}")
        if len(garbled := names[names.str.contains(CONTROL)]):
            self.reject(labels.isin(garbled), column, "holds a line break or control character. Remove it.")
        return labels

    def asset_labels(self, column: Column = "asset", *, required: bool = True) -> pd.Series:
        assets = self.labels(column, required=required)
        for pair in respellings(assets.cat.categories.tolist()):
            rare, usual = sorted(pair, key=lambda spelling: (assets == spelling).sum())
            self.reject(assets == rare, column, f"is also spelled {usual!r}. Use one spelling.")
        return assets

    def text(self, column: Column, *, required: bool = True) -> pd.Series:
        return self.labels(column, required=required).astype("str")

    def assets(self, column: Column = "asset", *, required: bool = True) -> pd.Series:
        labels = self.asset_labels(column, required=required).array
        return self.spread(labels.categories.array, labels.codes)  # 25 times quicker than astype

    def decimal_mark(self, positions: list[int]) -> str | None:
        """The mark that these columns prove, or else the table's. None if a comma could be either kind."""
        if self.comma_separated and not self.quoted:  # so no cell holds a comma
            return "."
        marks = cells.proven_marks(self._sample(positions)) or self._proven_marks
        if len(marks) == 1:
            return min(marks)
        return "." if self.comma_separated else None

    @cached_property
    def _proven_marks(self) -> set[str]:
        return cells.proven_marks(self._sample(self.rows.select_dtypes("str").columns.tolist()))

    def _sample(self, positions: list[int]) -> pd.Series:
        columns = [self.rows[at] for at in positions[:SAMPLE_COLUMNS]]
        ends = [end for text in columns for end in (text.head(SAMPLE_ROWS), text.tail(SAMPLE_ROWS))]
        return pd.concat(ends, ignore_index=True)

    def numbers(self, column: Column, *, power: int = 0, required: bool = False) -> pd.Series:
        """Floats, NaN if the column is absent. `power` is the unit wanted of cells that state theirs."""
        if not required and isinstance(column, str) and not self.has(column):
            return pd.Series(np.nan, self.rows.index)
        [values], _ = self.number_grid([self.take(column)], power=power)
        return pd.Series(values, self.rows.index, copy=False)

    def number_grid(self, positions: list[int], *, power: int = 0) -> tuple[np.ndarray, np.ndarray]:
        """A row of numbers for each of `positions`, and which state their unit: by a % or in the heading."""
        values, stated = self._as_written(positions)
        self._reject_huge(values, positions)
        for position, numbers, marked in zip(positions, values, stated, strict=True):
            if codes := self.missing_numbers.get(position):
                low = np.flatnonzero(numbers <= max(codes))
                numbers[low[np.isin(numbers[low], codes) & ~marked[low]]] = np.nan
            if power != -2 and marked.any():
                numbers[marked] = cells.shift_point(numbers[marked], -2 - power)
            if unit := stated_power(self.header[position]):
                numbers[~marked] = cells.shift_point(numbers[~marked], unit - power)
                marked[:] = True
        return values, stated

    def _reject_huge(self, values: np.ndarray, positions: list[int]) -> None:
        huge = (values > HUGE) | (values < -HUGE)
        self.reject_any(huge, positions, "is infinite, or far too large. Correct it or empty the cell.")

    def flags(self, column: Column) -> pd.Series:
        """1 or 0, from those or from true or false."""
        written = self.rows[self.take(column)].astype("str").str.lower()
        flags = written.map(FLAGS).astype(float)
        self.reject(
            flags.isna() & ~written.fillna("").isin(self.missing_words), column, "is neither 1 nor 0."
        )
        return flags

    def sample(self, position: int, size: int = SAMPLE_ROWS) -> pd.Series:
        """Return the starts of about `size` cells that hold something, from all over a column, as text."""
        column = self.rows[position]
        filled = np.flatnonzero(column.notna()) if column.hasnans else range(len(column))
        sample = column.iloc[list(filled[:: len(filled) // size + 1])].astype("str").str[:300]
        return sample[~sample.str.lower().isin(self.missing_words)]

    def holds_numbers(self, position: int, share: float = 0.75) -> bool:
        """Whether enough of what is written in a column is numbers for the rest to be slips."""
        if self.rows[position].dtype != "str":
            return self.rows[position].dtype.kind in "fiu"
        sample = self.sample(position).str.normalize("NFKC")
        numbers = (sample.str.fullmatch(cells.NUMBER_LIKE) & (sample.str.len() <= LONGEST_NUMBER)).sum()
        return bool(numbers >= share * len(sample) or numbers == len(sample) - 1 > 1)

    def other_columns(self, taken: Iterable[str], *, words: bool) -> pd.DataFrame:
        """The unused columns of numbers, and those of `words`, with their own names and units."""
        columns, taken = {}, set(taken)
        for at in self.unused():
            name, column = self.header[at], self.rows.get(at)
            if column is None:
                continue
            if column.dtype == "str" and column.dropna().str.fullmatch("(?i)true|false").all():
                values = self.flags(at)
            elif self.keys[at] not in LABELS and self.holds_numbers(at):
                [numbers], [percent] = self._as_written([at])
                self._reject_huge(numbers[None], [at])
                values = pd.Series(np.where(percent, cells.shift_point(numbers, -2), numbers), column.index)
            elif words:
                values = column.astype("str")
            else:
                continue
            if not words and values.isna().all():
                continue
            if name in taken:  # another column was read under this name
                name += "_given"
            if name in columns:
                self.refuse(f"two columns would be named {name!r}. Delete or rename one.")
            columns[name], self.used[at] = values, name
        return pd.DataFrame(columns, self.rows.index)

    def _as_written(self, positions: list[int]) -> tuple[np.ndarray, np.ndarray]:
        """The numbers, and which have a % sign. Text is parsed as one long column, for speed."""
        columns, shape = [self.rows[at] for at in positions], (len(positions), len(self.rows))
        is_text = np.array([column.dtype == "str" for column in columns])
        if is_text.all():
            text, mark = pd.concat(columns, ignore_index=True), self.decimal_mark(positions)
            values, percent, unreadable = cells.parse_numbers(text, mark, self.missing_words)
            problem = f"is not a number. Correct it, empty the cell, {OR_DELETE}"
            if mark is None and unreadable.any() and "," in text.iloc[unreadable.argmax()]:
                problem = "is not a clear number: a comma may mark thousands or decimals. Use only a point."
            self.reject_any(unreadable.reshape(shape), positions, problem)
            return values.reshape(shape), percent.reshape(shape)
        if is_text.any():
            numbers, signs = zip(*(self._as_written([at]) for at in positions), strict=True)
            return np.vstack(numbers), np.vstack(signs)
        for at in (at for at in positions if self.rows[at].dtype.kind not in "fiu"):
            self.refuse(f"column {self.header[at]!r} holds {self.rows[at].dtype}. It must hold numbers.")
        return np.array([each.to_numpy(float, na_value=np.nan) for each in columns]), np.zeros(shape, bool)

    def dates(self, column: Column, *, required: bool = True, as_written: bool = False) -> pd.Series:
        if not required and isinstance(column, str) and not self.has(column):
            return pd.Series(pd.NaT, self.rows.index, "datetime64[us]")
        labels = self.date_labels(column, required=required, as_written=as_written).array
        return self.spread(labels.categories.array, labels.codes).astype("datetime64[us]")

    def date_labels(self, column: Column, *, required: bool = True, as_written: bool = False) -> pd.Series:
        """Dates as sorted categories. Unless `as_written`, a time in UTC gives its exchange's day."""
        codes, found = self.distinct(self.take(column))
        if (days := cells.iso_dates(found)) is None:
            stamps = cells.as_stamps(found)
            if not as_written and (zone := cells.trading_zone(stamps)):
                self.notes.append(f"Its times are written in UTC. Each is taken for its day in {zone}.")
                local = pd.to_datetime(stamps, utc=True, format="mixed", errors="coerce").dt.tz_convert(zone)
                stamps = local.dt.strftime("%Y-%m-%d").fillna(stamps)
            day_of_cell, texts = pd.factorize(cells.split_stamps(stamps)[0])
            if (days := cells.iso_dates(texts)) is None:
                days = self._parse_dates(texts.tolist(), np.append(day_of_cell, -1)[codes], column)
            days = np.append(days, np.datetime64("NaT"))[day_of_cell]
        dates = self.spread(pd.Categorical(np.array(days, "datetime64[us]")), codes)
        if required:
            self.reject(dates.isna(), column, f"gives no date. Fill it in, {OR_DELETE}")
        return dates

    def _parse_dates(self, texts: list[str], codes: np.ndarray, column: Column) -> np.ndarray:
        """Read the dates in each order of day, month and year. Only one reading may fit them all."""
        reject = partial(self.reject_coded, codes, column)
        readings = {
            order: np.array([cells.parse_date(text, order) for text in texts], "datetime64[us]")
            for order in ("mdy", "dmy", "ymd")
        }
        unread = np.isnat(readings["mdy"]) & np.isnat(readings["dmy"])
        reject(
            [not text for text in texts], "has a time and no day. If it is of the row above, fill that in."
        )
        reject(
            [len(text) == 5 and text.isdecimal() for text in texts],
            "could count days from 1900, as spreadsheets do, or from 1960, as SAS and Stata do. "
            "Write it as 2024-01-31.",
        )
        is_blank = np.isin(np.char.lower(texts), self.missing_words)
        reject(unread & ~is_blank, f"is not a date. Write it as 2024-01-31 or 2024-01-31 16:30, {OR_DELETE}")
        fitting = {order: days for order, days in readings.items() if (np.isnat(days) == unread).all()}
        if not {"mdy", "dmy"} & {*fitting}:
            problem = "puts the day first, but other rows do not. Write all dates as 2024-01-31."
            reject(np.isnat(readings["mdy"]) & ~unread, problem)
        if self.dayfirst is not None and (given := "dmy" if self.dayfirst else "mdy") in fitting:
            return fitting[given]
        order, days = next(iter(fitting.items()))
        for other in fitting.keys() - {order}:
            reject((fitting[other] != days) & ~unread, UNCLEAR_ORDER)
        if len(fitting) == 1:
            self.dayfirst = order == "dmy"  # which settles this table's other date columns too
        return days
