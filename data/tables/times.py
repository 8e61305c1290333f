"""When a row became public: a date, perhaps a time of day, and perhaps the zone that it is in."""

import re
from zoneinfo import available_timezones

import numpy as np
import pandas as pd
import pyarrow as pa

from fedspeak.data.clock import EASTERN
from fedspeak.data.tables import cells
from fedspeak.data.tables.categories import expanded
from fedspeak.data.tables.table import Table

# People write EST all year, so these name places and not offsets. CST and IST each mean several places.
_ABBREVIATIONS = {
    EASTERN: "et est edt eastern",
    "America/Chicago": "ct cdt",
    "America/Los_Angeles": "pt pst pdt",
    "UTC": "z utc gmt",
    "Europe/London": "bst",
    "Europe/Berlin": "cet cest",
    "Asia/Tokyo": "jst",
}
ZONES = {short: zone for zone, names in _ABBREVIATIONS.items() for short in names.split()}
_CLOCK = (
    r"(?i)^(?P<hour>\d{1,2})(?:[:.h]?(?P<minute>[0-5]\d)(?::?(?P<second>[0-5]\d)(?:\.\d+)?)?)? *"
    r"(?:(?P<half>[ap])\.?m\b\.?)? *\(?(?P<zone>[a-z+-][\w/:+-]*)?\)?$"
)
_CLOCK_IN_DATE = r"(?i)[t ]\s*(\d{1,2}:\d\d.*)$"
_DAY_THEN_CLOCK = r"[Tt ][^:]*:"  # Arrow finds the few cells worth the slower pattern above
_OFFSET = re.compile(r"(?:utc|gmt)?([+-])(0?\d|1[0-4])(?::?([0-5]\d))?", re.A)
_FIX = "Write it as 16:30 or 21:30 UTC, or leave it empty."


def read_times(table: Table) -> pd.DataFrame:
    """`date` as written, `time` since midnight (NaT if none is given) and `time_zone` (NaN if none is)."""
    name = "known" if table.has("known") else "date"
    dates, column = table.dates(name, as_written=True), table.position(name)
    times = _clocks_of(table, column, in_dates=True)
    if name == "date" and table.find("time") not in (None, column):
        column = table.take("time")
        own = _clocks_of(table, column, in_dates=False)
        if times["time"].notna().any():
            own = pd.DataFrame({part: own[part].mask(own["time"].isna(), times[part]) for part in own})
        times = own
    if table.has("time_zone"):
        written = table.labels("time_zone", required=False)
        zones = expanded(written.map(_zone, na_action="ignore")).astype("str")
        table.reject(written.notna() & zones.isna(), "time_zone", f"is no clear time zone. {_FIX}")
        times["time_zone"] = times["time_zone"].fillna(zones.where(times["time"].notna()))
    words = re.findall("[a-z]+", table.header[column].casefold())
    if stated := [ZONES[word] for word in words if word in ZONES]:
        times["time_zone"] = times["time_zone"].mask(
            times["time"].notna() & times["time_zone"].isna(), stated[0]
        )
    return pd.concat([dates.rename("date"), times], axis=1)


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


def _parts_of(clocks: pd.Series) -> pd.DataFrame:
    """By Arrow, which needs no Python call for each cell, and gives a missing part as empty."""
    parts = clocks.astype(pd.ArrowDtype(pa.string())).str.extract(_CLOCK).astype("str")
    return parts.where(parts != "")


def _clocks_of(table: Table, column: int, *, in_dates: bool) -> pd.DataFrame:
    """Each row's `time` and `time_zone`. Only distinct cells, and then distinct times, are parsed."""
    cell_of_row, distinct = pd.factorize(table.rows[column])
    stamps = cells.epoch_times(pd.Series(distinct)) if in_dates else None
    written = pd.Series(distinct if stamps is None else stamps).astype("str")
    # A spreadsheet may put a day before a time that has a column of its own.
    clocks = written.where(written.str.contains(_DAY_THEN_CLOCK)).str.extract(_CLOCK_IN_DATE, expand=False)
    if not in_dates:
        clocks = clocks.fillna(written.mask(written.str.lower().isin(cells.MISSING)))
    clock_of_cell, distinct = pd.factorize(clocks)
    codes = np.append(clock_of_cell, -1)[cell_of_row]

    def reject(bad: pd.Series, problem: str) -> None:
        if bad.any():
            table.reject(pd.Series(np.append(bad, False)[codes], table.rows.index), column, problem)

    parts = _parts_of(pd.Series(distinct, dtype="str"))
    hour, half = parts["hour"].astype(float), parts["half"].str.lower()
    reject(
        ~(hour < 24) | (parts["minute"].isna() & half.isna()) | (half.notna() & (hour > 12)),
        f"is not a time. {_FIX}",
    )
    if not (hour > 12).any():
        bare = half.isna() & hour.between(1, 5) & (parts["hour"].str.len() == 1)
        reject(bare, "could be morning or afternoon. Write 16:30 or 4:30 PM.")
    zones = parts["zone"].map({text: _zone(text) for text in parts["zone"].dropna().unique()}).astype("str")
    reject(parts["zone"].notna() & zones.isna(), f"has no clear time zone. {_FIX}")
    hour = hour.where(half.isna(), hour % 12 + 12 * (half == "p"))
    seconds = 3600 * hour + parts[["minute", "second"]].astype(float).fillna(0) @ [60, 1]
    # Midnight is how databases and spreadsheets write a date that has no time.
    times = pd.to_timedelta(seconds.where(seconds > 0), unit="s").dt.as_unit("us")
    read = {"time": times, "time_zone": zones.where(times.notna())}
    return pd.DataFrame(
        {name: values.array.take(codes, allow_fill=True) for name, values in read.items()}, table.rows.index
    )


def _zone(text: str) -> str | None:
    if offset := _OFFSET.fullmatch(text.casefold()):
        return f"{offset[1]}{int(offset[2]):02}:{offset[3] or '00'}"
    return ZONES.get(text.casefold()) or (text if "/" in text and text in available_timezones() else None)
