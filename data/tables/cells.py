"""Numbers and dates as people and spreadsheets write them. Cells that cannot be read come back flagged."""

import re
from datetime import date, datetime
from functools import lru_cache

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from dateutil import parser

from fedspeak.common.threads import blocks, on_threads
from fedspeak.data.clock import EASTERN

MISSING = ["", ".", "-", "--", "—", "na", "n/a", "n.a.", "#n/a", "nan", "nat", "null", "none", "<na>"]
MISSING += ["#na", "#n/a n/a", "n.m."]  # Bloomberg's, and "not meaningful"

# What Arrow can convert. To pandas, \d is a digit of any script.
_PLAIN = r"[+-]?(([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?|(inf|Inf)(inity)?|INF)"
NUMBER_LIKE = "[ (+−–$€£-]*[.,]?[0-9][0-9 .,'’\u00a0\u202f]*([eE][+-]?[0-9]+)?[ \u00a0\u202f%$€£)-]*"
_FULL_WIDTH = str.maketrans("０１２３４５６７８９．，＋－％", "0123456789.,+-%")
_GROUPED = r"[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?"
_DECORATION = "[\\s\u00a0\u202f$€£%'’]"
_PROOFS = {
    ".": r"(\d*\.(\d{1,2}|\d{4,})|(0|\d{4,}|[\d,]+,\d{3})\.\d+|\d{1,3}(,\d{3}){2,})([eE][+-]?\d+)?",
    ",": r"(\d*,(\d{1,2}|\d{4,})|(0|\d{4,}|[\d.]+\.\d{3}),\d+|\d{1,3}(\.\d{3}){2,})([eE][+-]?\d+)?",
}


def _bare(text: pd.Series) -> pd.Series:
    """Strip currency and percent signs, and write every kind of minus as a hyphen in front."""
    text = text.str.replace(_DECORATION, "", regex=True).str.replace("[−–]", "-", regex=True)
    return text.str.replace(r"^\((.*)\)$|^([^-]+)-$", r"-\1\2", regex=True)


def proven_marks(text: pd.Series) -> set[str]:
    """The decimal marks that these cells prove. 1,234 and 1.234 prove none."""
    digits = _bare(text).str.lstrip("+-")
    return {mark for mark, proof in _PROOFS.items() if digits.str.fullmatch(proof).any()}


def _plain_numbers(text: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    """The cells that need no care, and which others there are. Arrow rounds correctly; pandas may not."""
    values, odd = np.empty(len(text)), np.empty(len(text), bool)
    cells = pa.table({"text": text})["text"].cast(pa.large_string())

    def convert(here: slice) -> None:
        chunk = cells[here].combine_chunks()
        # This finds NA, 5% and the like without a pattern, which is slow.
        last_bytes = pc.binary_slice(chunk.cast(pa.large_binary()), -1).view(pa.large_string())
        usual = pc.ascii_is_decimal(last_bytes).fill_null(True)
        unusual = ~usual.to_numpy(zero_copy_only=False)
        if unusual.any():  # a struct's mask hides cells without a copy of the text
            chunk = pa.StructArray.from_arrays([chunk], ["text"], mask=pa.array(unusual)).flatten()[0]
        try:
            values[here], odd[here] = chunk.cast(pa.float64()).to_numpy(zero_copy_only=False), unusual
        except pa.ArrowInvalid:
            values[here], odd[here] = np.nan, True

    on_threads(convert, blocks(len(text)), len(text))
    if odd.any():
        odd &= text.notna().to_numpy()
    return values, odd


def parse_numbers(
    text: pd.Series, mark: str | None, missing: list[str]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The numbers as written, which of them had a % sign, and which cells are unreadable."""
    percent, unreadable = np.zeros(len(text), bool), np.zeros(len(text), bool)
    if mark == ",":
        values, odd = np.full(len(text), np.nan), text.notna().to_numpy()
    else:
        values, odd = _plain_numbers(text)
    if not odd.any():
        return values, percent, unreadable
    codes, distinct = pd.factorize(text.array[odd])
    written = pd.Series(distinct)
    if not written.str.isascii().all():
        written = written.str.translate(_FULL_WIDTH)
    bare = _bare(written)
    if mark == ",":
        bare = bare.str.replace(".", "_").str.replace(",", ".").str.replace("_", ",")
    if mark:
        bare = bare.mask(bare.str.fullmatch(_GROUPED), bare.str.replace(",", ""))
    readable = bare.str.fullmatch(_PLAIN)
    values[odd] = pa.array(bare.where(readable)).cast(pa.float64()).to_numpy(zero_copy_only=False)[codes]
    percent[odd] = written.str.contains("%", regex=False).to_numpy()[codes]
    unreadable[odd] = (~readable & ~written.str.lower().isin(missing)).to_numpy()[codes]
    return values, percent, unreadable


def shift_point(values: np.ndarray, power: int) -> np.ndarray:
    """Move the decimal point, so that 1.1% is the very float 0.011, which 1.1 / 100 is not."""
    shifted = values * 10.0**power if power > 0 else values / 10.0**-power
    for block in blocks(len(shifted)):
        scaled = shifted[block]
        tidy = np.round(scaled, 12 if power < 0 else 3)
        np.copyto(scaled, tidy, where=np.abs(tidy - scaled) <= np.abs(scaled) * 2**-51)
    return shifted


FIRST_DAY, LAST_DAY = date(1800, 1, 1), date(2200, 1, 1)
_CLOCK = r"\d{1,2}(?::\d\d[\d:]*(?:[.,]\d+)?(?: *[ap]\.?m\b\.?)?| ?[ap]m)"
_ZONE = r" *\(?(?:(?:utc|gmt)?[+-][\d:]+|[a-z]+/\w+|eastern|pacific|(?-i:[A-Z]{1,4}|z|utc|e[sd]?t)\b)\)?"
_STAMP = (
    rf"(?i)^(?P<before>.*?)(?:^|T|[ ,:_-]+)(?P<clock>{_CLOCK}(?:{_ZONE})?(?:[a-z ]+$)?)(?P<after>[^(\[]*)"
)
_COMPACT_STAMP = r"^((?:19|20)\d\d[01]\d[0-3]\d)[T ]?([0-2]\d)([0-5]\d)([0-5]\d)?(?:\.0)?(Z|[+-]\d+)?$"
COUNT = r"[3-6][0-9]{4}(\.[0-9]+)?|[0-9]{9,19}(\.[0-9]+)?|[0-9]\.[0-9]+e\+1[0-9]"
_THREE_NUMBERS = re.compile(r"(?:[a-z]{3,9},? )?(\d{1,2})[-/., ]+(\d{1,2})[-/., ]+(\d{4}|\d\d)")
_EASTERN_EXCHANGES = [
    *(f"Europe/{city}" for city in ("London", "Berlin", "Helsinki", "Istanbul")),
    *(f"Asia/{city}" for city in ("Dubai", "Kolkata", "Bangkok", "Shanghai", "Tokyo")),
    *("Africa/Johannesburg", "Australia/Sydney", "Pacific/Auckland"),
]
SPREADSHEET_DAYS_TO_1970 = 25_569
LAST_SECOND = datetime.now().timestamp() + 10**8  # three years on. 2024030521 is no count of seconds.


def without_exponent(text: str) -> str:
    """47896 from a spreadsheet's 4.7896E+04, but only if it has kept every digit."""
    match = re.fullmatch(r"(\d)\.(\d+)[eE]\+(\d\d)", text)
    return match[1] + match[2] if match and len(match[2]) == int(match[3]) else text


def iso_dates(text: pd.Index) -> np.ndarray | None:
    """The quick way for the usual spelling; None unless every cell is a plausible 2024-01-31."""
    try:
        days = pc.cast(pa.array(text), pa.large_string()).cast(pa.date32()).to_numpy(zero_copy_only=False)
    except pa.ArrowInvalid:
        return None
    return days if ((days >= np.datetime64(FIRST_DAY)) & (days <= np.datetime64(LAST_DAY))).all() else None


def extract(text: pd.Series, pattern: str) -> pd.DataFrame:
    """Return the pattern's named groups, by Arrow, which needs no Python call for each cell."""
    parts = text.astype(pd.ArrowDtype(pa.large_string())).str.extract(pattern).astype("str")
    return parts.where(parts != "")


def as_stamps(cells: pd.Index) -> pd.Series:
    """Return cells as text, with 20240305T213000 and counts of days or seconds written out in full."""
    if cells.dtype.kind == "f" and (cells % 1 == 0).all() and (abs(cells) < 2**63).all():
        cells = cells.astype("int64")
    text = pd.Series(pa.array(cells).cast(pa.large_string()), dtype="str")
    if text.str.match(r"\d{8}[T \d]").any():
        text = text.str.replace(_COMPACT_STAMP, r"\1 \2:\3:\4\5", regex=True)
        text = text.str.replace(r"(:\d\d):(\D|$)", r"\1\2", regex=True)  # where it gives no seconds
    counts = text[text.str.fullmatch(COUNT)].astype(float)
    days, counts = counts[counts < 10**5], counts[counts >= 10**8]
    # A count from 1970 is of seconds, or of thousandths or smaller parts of them, and is in UTC.
    seconds = counts / 1000 ** ((np.log10(counts) - 8) // 3)
    for counted, zone in (
        ((days - SPREADSHEET_DAYS_TO_1970) * 86400, ""),
        (seconds[seconds < LAST_SECOND], "Z"),
    ):
        if len(counted):
            stamps = pa.array(counted.round(2).astype("int64"), pa.timestamp("s")).cast(pa.large_string())
            text[counted.index] = pd.Series(stamps, counted.index, "str") + zone
    return text


def split_stamps(text: pd.Series) -> tuple[pd.Series, pd.Series]:
    """Return the part of each cell that gives the day, and the part that gives the time and zone, if any."""
    if text.str.fullmatch(r"\d{4}-\d\d-\d\d[T ]\d\d:[\d:.]+(Z|[+-][\d:]+)?").all():  # the same, but quicker
        return text.str[:10], text.str[11:]
    parts = extract(text, _STAMP)
    days = (parts["before"].fillna("") + " " + parts["after"].fillna("")).str.strip()
    return days.where(parts["clock"].notna(), text), parts["clock"].str.strip()


def trading_zone(written: pd.Series) -> str | None:
    """If prices are stamped in UTC, return the zone whose days they are."""
    if written.empty or not written.str.contains(r"(?i)\d(?:z|[+-]00:?00| utc)$").all():
        return None
    stamps = pd.DatetimeIndex(pd.to_datetime(written, utc=True, format="mixed", errors="coerce")).dropna()

    def weekends(zone: str) -> int:
        return int((stamps.tz_convert(zone).day_of_week > 4).sum())

    if (stamps.hour < 11).all():  # New York's evening is the next day in UTC
        is_daily = len(stamps) > 4 and (stamps.max() - stamps.min()).days < 2 * len(stamps)
        return EASTERN if is_daily and weekends("UTC") > weekends(EASTERN) == 0 else None
    if (stamps.tz_convert(EASTERN).hour == 16).all() and not weekends(EASTERN):
        return EASTERN
    for zone in _EASTERN_EXCHANGES:
        local = stamps.tz_convert(zone)
        on_weekdays = (local.day == 1).all() or weekends(zone) <= weekends("UTC")
        if on_weekdays and (local == local.normalize()).all():  # a bar that is stamped at its local midnight
            return zone
    return "UTC"


def parse_date(text: str, order: str = "mdy") -> date | None:
    """Return the day, or None if there is none. A month or a quarter means its last day.

    `order` is that of a date of three numbers with no full year in front: `mdy`, `dmy` or `ymd`.
    """
    text = without_exponent(text).casefold().removesuffix(".0")
    if numbers := _THREE_NUMBERS.fullmatch(text):
        parts = dict(zip(order, numbers.groups(), strict=True))
        if not 1 <= int(parts["m"]) <= 12 or len(parts["d"]) > 2 or len(parts["y"]) < 2:
            return None
        text = f"{parts['m']}/{parts['d']}/{parts['y']}"
    day = _parse_date(text)
    if day and day.year > date.today().year + 1 and str(day.year) not in text:  # a year of two digits
        day = day.replace(year=day.year - 100) if order != "ymd" and day.year != 2100 else None
    return day if day and FIRST_DAY <= day <= LAST_DAY else None


@lru_cache(2**16)
def _parse_date(text: str) -> date | None:
    text = re.sub(r"^(\d{4})[- ]?q([1-4])$", lambda quarter: f"{quarter[1]}-{3 * int(quarter[2])}", text)
    text = re.sub(r"^(\d{4})(?:m|(?=\d\d$))", r"\1-", re.sub(r"(?<=\d)[.年月](?=\d)", "-", text).rstrip("日"))
    text = re.sub(r"^([a-z]{3,9})[-/]?(\d\d)$", r"\1 of \2", text)  # a spreadsheet's Jan-24
    try:
        # A missing year or month makes the two differ. A missing day is the month's last in both.
        first, second = (parser.parse(text[:60], default=datetime(n, n, 31), ignoretz=True) for n in (1, 3))
    except (ValueError, OverflowError):
        return None
    return first.date() if first == second and not first.hour else None
