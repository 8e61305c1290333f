"""When a row became public: a date, perhaps a time of day, and perhaps the zone that it is in."""

import re
from datetime import date
from functools import cache, partial
from zoneinfo import available_timezones

import numpy as np
import pandas as pd

from fedspeak.common.memory import repeated
from fedspeak.data.clock import EASTERN
from fedspeak.data.tables import cells
from fedspeak.data.tables.table import RawTable

# People write EST all year, so these name places and not offsets. CST and IST each mean several places.
_ABBREVIATIONS = {
    EASTERN: "et est edt eastern",
    "America/Chicago": "ct cdt",
    "America/Los_Angeles": "pt pst pdt pacific",
    "UTC": "z utc gmt",
    "Europe/London": "bst",
    "Europe/Berlin": "cet cest",
    "Asia/Hong_Kong": "hkt sgt",
    "Asia/Tokyo": "jst kst",
}
ZONES = {short: zone for zone, names in _ABBREVIATIONS.items() for short in names.split()}
_OFFSET = re.compile(r"(?:utc|gmt)? ?([+-])(0?\d|1[0-4])(?::?([0-5]\d))?", re.A)
_ZONE_IN_HEADING = re.compile(
    r"(?i)(?:utc|gmt) ?[+-][\d:]+|[+-]\d\d:\d\d|(?:america|asia|australia|europe)/\w+|(?:(?<![a-z])"
    rf"|(?<=time)|(?<=date)|(?<=stamp)|(?=utc|gmt))(?:{'|'.join(ZONES)}|cst|ist|mst|msk|aest)(?![a-z])"
)
_CLOCK = (
    r"(?i)^(?P<hour>\d{1,2})(?:[:.h]?(?P<minute>[0-5]\d)(?::?(?P<second>[0-5]\d)(?:[.,]\d+)?)?)? *"
    r"(?:(?P<half>[ap])\.?m\b\.?)? *\(?(?P<zone>[a-z+-][\w/:+-]*)?\)?(?: utc| [a-z ]*time)?$"
)
# A cell that may give a day: a count of days or seconds, three numbers, or two and a month's name.
_MAY_BE_DAY = re.compile(
    r"(?i)^\d{5}\b|^\d{8}|\d[-/.年]\d+[-/.月]\d|\d\W*[a-z]{3,9}\W*\d|[a-z]\W+\d\d?\w*\W+\d"
)
PUBLICATION = r"date|time|stamp|creat|publi|post|releas|fil(ed|ing)|accept|avail|announc|updat|utc"
# Times of what a row is about, or of what its user did with it.
NO_PUBLICATION = (
    r"schedul|next|^(?!.*(publi|releas|avail|filed|filing)).*(until|expir|matur|due|period|quarter|month|week"
    r"|end(date)?$|target|horizon|exit|exdiv|pay|recorddate|effective|cutoff|duration|length|user|scrap|crawl"
    r"|retriev|fetch|download|collect|scored)"
)
LONGEST_DELAY = pd.Timedelta(days=31)  # for a column whose heading does not say what its times are
_FIX = "Write it as 16:30 or 21:30 UTC, or leave it empty."


def read_times(table: RawTable, zone: str = EASTERN) -> pd.DataFrame:
    """Return each row's latest time of publication, among all the columns that hold one.

    The columns are `date` as written, `time` since midnight (NaT if none is given) and `time_zone` (NaN if
    none is). `zone` is that of the times that state none.
    """
    days, clocks = _time_columns(table)
    dates = {at: table.dates(at, required=len(days) == 1, as_written=True) for at in days}
    table.used |= dict.fromkeys(days, "date") | dict.fromkeys(clocks, "time")
    # A column of times of day goes with the column of dates that stands nearest to it.
    pairs = [(day, day) for day in days] + [(min(sorted(days), key=lambda d: abs(d - c)), c) for c in clocks]
    latest = _clocks_of(table, *pairs[0]).assign(date=dates[days[0]])
    for day, clock in pairs[1:]:
        other = _clocks_of(table, day, clock).assign(date=dates[day])
        is_later = _is_later(other, latest, zone)
        if day != days[0] and is_later.any():
            _report_later(table, days[0], day, (other["date"] - latest["date"])[is_later])
        if not is_later.all():
            other = pd.DataFrame({part: latest[part].mask(is_later, other[part]) for part in latest})
        latest = other
    table.reject(latest["date"].isna(), days[0], "gives no date. Fill it in, or delete the row.")
    table.example = _example(table, list(dict.fromkeys([*days, *clocks])), latest, zone)
    return latest[["date", "time", "time_zone"]]


def local_times(times: pd.DataFrame, zone: str = EASTERN) -> pd.Series:
    """The moments of `read_times` on the clocks of `zone`. NaT where no time is given."""
    moments = times["date"] + times["time"]
    for stated in times["time_zone"].dropna().unique():
        if stated != zone:
            there = moments[times["time_zone"] == stated]
            # Of an hour that the clocks repeat, the second is the safe one.
            aware = there.dt.tz_localize(stated, np.zeros(len(there), bool), nonexistent="shift_forward")
            moments[there.index] = aware.dt.tz_convert(zone).dt.tz_localize(None)
    return moments


def moments_in(table: RawTable, column: int, zone: str) -> pd.Series:
    """Return one column's times on the clocks of `zone`. A bare date gives its midnight."""
    dates = table.dates(column, required=False, as_written=True)
    return local_times(_clocks_of(table, column, column).assign(date=dates), zone).fillna(dates)


def _time_columns(table: RawTable) -> tuple[list[int], list[int]]:
    """Return the positions of the columns of dates, with the main one first, and of times of day."""
    samples = {at: table.sample(at, 25) for at in table.rows if not re.search(NO_PUBLICATION, table.keys[at])}
    found = {at: day for at, sample in samples.items() if (day := _usual_day(sample))}
    headed = [at for at in found if re.search(PUBLICATION, table.keys[at])]
    written = [at for at in found if not samples[at].str.fullmatch(cells.COUNT).all()]
    main = table.find("known") if table.has("known") else table.find("date")
    is_settled = "date" in table.mapping or table.has("known")
    if main not in found and not is_settled and (main is None or table.keys[main] != "date"):
        main = next(iter([*headed, *written, *found]), main)
    if main is None:
        table.refuse(f"there is no 'date' column among {table.listing()}. Give --map date=COLUMN.")
    # A large number counts seconds, and not dollars, only if its heading or the main date bears that out.
    near = [at for at in found if main in found and abs(found[at] - found[main]).days < 366]
    days = sorted({*headed} if table.is_ours else {*headed, *written, *near})
    clocks = [at for at in samples if at not in found and samples[at].str.match(r"\d\d?:\d\d").mean() > 0.5]
    named = [] if table.has("known") or table.find("time") in (None, main) else [table.position("time")]
    if is_settled:  # the others are dropped, or they would win when the stored table is read
        table.ignore([table.header[at] for at in days if at not in (main, *named)])
        return [main], named
    return list(dict.fromkeys([main, *days])), named if table.is_ours else sorted({*clocks, *named})


def _usual_day(sample: pd.Series) -> date | None:
    """Return the median day of some cells, if most of them give a day."""
    if 2 * sum(len(cell) < 70 and bool(_MAY_BE_DAY.search(cell)) for cell in sample) <= len(sample):
        return None
    written, _ = cells.split_stamps(cells.as_stamps(pd.Index(sample)))
    days = sorted(filter(None, (cells.parse_date(day) or cells.parse_date(day, "dmy") for day in written)))
    return days[len(days) // 2] if 2 * len(days) > len(sample) else None


def _is_later(one: pd.DataFrame, other: pd.DataFrame, zone: str) -> pd.Series:
    """A bare date is later than a stamp only if it is a later day, since the stamp says more of its own."""
    adds_time = (one["date"] == other["date"]) & one["time"].notna()
    by_day = (one["date"] > other["date"]) | adds_time | other["date"].isna()
    both_timed = one["date"].notna() & one["time"].notna() & other["date"].notna() & other["time"].notna()
    if not both_timed.any():
        return by_day
    return by_day.mask(both_timed, local_times(one, zone) > local_times(other, zone))


def _report_later(table: RawTable, main: int, later: int, delays: pd.Series) -> None:
    ours, theirs = table.header[main], table.header[later]
    if delays.median() > LONGEST_DELAY and not re.search(PUBLICATION, table.keys[later]):
        table.refuse(
            f"{theirs!r} is months later than {ours!r}. Name the day on which a row became public: import it "
            f"with --map 'date={theirs}' or --map 'date={ours}'."
        )
    table.notes.append(
        f"{len(delays):,} rows count as known from {theirs!r}, which is later or more exact than {ours!r}. "
        f"If it is no time of publication, import the table with --ignore '{theirs}'."
    )


def _example(table: RawTable, columns: list[int], times: pd.DataFrame, zone: str) -> str:
    """Describe the first row that has a time, as it was written and as it was understood."""
    row = times["time"].notna().idxmax()
    written = ", ".join(repr(str(cell)) for cell in table.rows.loc[row, columns].dropna())
    if pd.isna(times.at[row, "time"]):
        return f"Row {row}: {written} is read as {times.at[row, 'date']:%Y-%m-%d}, after that day's close"
    stated = times.at[row, "time_zone"]
    basis = "assumed, since it names no zone" if pd.isna(stated) else f"from {stated}"
    return f"Row {row}: {written} is read as {local_times(times.loc[[row]], zone)[row]} {zone} ({basis})"


def _clocks_of(table: RawTable, day: int, column: int) -> pd.DataFrame:
    """Return the `time` and `time_zone` in `column`, whose dates are in `day`. Each time is parsed once."""
    cell_of_row, distinct = table.distinct(column)
    written = cells.as_stamps(distinct)
    _, clocks = cells.split_stamps(written)
    if column != day:  # 1630 and 16h30 are times too, in a column of their own
        clocks = clocks.fillna(written.mask(written.str.lower().isin(cells.MISSING)))
    clock_of_cell, distinct = pd.factorize(clocks)
    codes = np.append(clock_of_cell, -1).astype(np.int32)[cell_of_row]
    reject = partial(table.reject_coded, codes, column)
    parts = cells.extract(pd.Series(distinct, dtype="str"), _CLOCK)
    hour, half = parts["hour"].astype(float), parts["half"].str.lower()
    is_no_time = ~(hour < 24) | (parts["minute"].isna() & half.isna()) | (half.notna() & (hour > 12))
    reject(is_no_time, f"is not a time. {_FIX}")
    if hour.between(1, 12).all():
        bare = half.isna() & hour.between(1, 5) & ((parts["hour"].str.len() == 1) | (hour == 12).any())
        reject(bare & parts["zone"].isna(), "could be morning or afternoon. Write 16:30 or 4:30 PM.")
    zones = parts["zone"].map(_zone, na_action="ignore").astype("str")
    reject(parts["zone"].notna() & zones.isna(), f"has no clear time zone. {_FIX}")
    hour = hour.where(half.isna(), hour % 12 + 12 * (half == "p"))
    seconds = 3600 * hour + parts[["minute", "second"]].astype(float).fillna(0) @ [60, 1]
    if (seconds == 0).any() and (seconds > 0).any():
        table.notes.append("Midnight may stand for no time, so it counts as after that day's close.")
    times = table.spread(pd.to_timedelta(seconds.where(seconds > 0), unit="s").dt.as_unit("us").array, codes)
    stated = _stated_zones(table, [column, day])
    if zones.isna().all() and not len(stated):  # as in most tables
        zones = repeated(None, len(times)).set_axis(times.index)
    else:
        zones = table.spread(zones.array, codes).fillna(stated).where(times.notna())
    return pd.DataFrame({"time": times, "time_zone": zones}, copy=False)


def _stated_zones(table: RawTable, columns: list[int]) -> pd.Series | str:
    """Return the zone in the first of these headings that has one, or else those in a column of zones."""
    written = table.text("time_zone", required=False) if table.has("time_zone") else pd.Series(dtype="str")
    for heading in (table.header[at] for at in columns):
        if stated := _ZONE_IN_HEADING.search(re.sub("(?<=[a-z])(?=[A-Z])", " ", heading).replace("−", "-")):
            return _zone(stated[0]) or table.refuse(f"{heading!r} names no clear time zone. Write UTC+8.")
    zones = written.map(_zone, na_action="ignore").astype("str")
    table.reject(written.notna() & zones.isna(), "time_zone", f"is no clear time zone. {_FIX}")
    return zones


@cache
def _zone(text: str) -> str | None:
    if offset := _OFFSET.fullmatch(text.casefold()):
        return f"{offset[1]}{int(offset[2]):02}:{offset[3] or '00'}".replace("+00:00", "UTC")
    return ZONES.get(text.casefold()) or (text if "/" in text and text in available_timezones() else None)
