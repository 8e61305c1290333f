"""Which sources make a run's decisions, and which texts it reads."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from fedspeak.common.errors import InputError
from fedspeak.data.calls.speech import SECTIONS, section_text
from fedspeak.data.fomc.meetings import conference_dates, known_at
from fedspeak.data.study import Study

CALENDAR = "calendar"  # the built-in one, of FOMC press conferences
DAYS, MONTHS = "days", "months"  # as events, they make each day or month a decision for every asset
# The sources whose texts come in parts, each with its default part first.
PARTS = {"conferences": ("answers", "opening"), "calls": SECTIONS}
ALIASES = {"both": ("opening", "answers"), "statement": ("statements",)}
FOLDERS = {
    "conferences": "transcripts/",
    "statements": "statements/",
    "minutes": "minutes/",
    "calls": "calls table",
}


class Part(NamedTuple):
    """A source's text, or one part of it."""

    name: str
    source: str

    def rows(self, table: pd.DataFrame) -> pd.DataFrame:
        """Keep the source's rows that hold this part."""
        holds = table["part"] == self.name if self.source == "conferences" else table["text"].notna()
        return table if holds.all() else table[holds]

    def texts(self, table: pd.DataFrame, rows: np.ndarray) -> Iterable[str]:
        texts = table["text"].array.take(rows).tolist()
        if self.source != "calls":
            return texts
        starts = table["qa_start"].array.take(rows)
        return [section_text(text, start, self.name) for text, start in zip(texts, starts, strict=True)]


def find_source(study: Study, name: str) -> str | None:
    return next((known for known in study.sources if known.lower() == name.lower()), None)


def is_periodic(study: Study, events: str) -> bool:
    """Whether the name stands for every day or month, as it does unless a source has taken it."""
    return events.lower() in (DAYS, MONTHS) and find_source(study, events) is None


def source_named(study: Study, name: str) -> str:
    if (found := find_source(study, name)) is None:
        raise InputError(
            f"The study has no source named {name!r}. It has: {', '.join(study.sources) or 'none'}. Add one"
            " with `fedspeak import FILE --as NAME`."
        )
    return found


def parts_named(study: Study, names: Sequence[str], option: str = "--text") -> tuple[Part, ...]:
    """Find the texts that these names of parts, aliases or sources mean. Errors blame `option`."""
    of_part = {part: source for source, parts in PARTS.items() for part in parts}
    parts = []
    for typed in names:
        for name in [typed] if find_source(study, typed) else ALIASES.get(typed.lower(), [typed.lower()]):
            source = find_source(study, name) or of_part.get(name, name)
            if source not in study.sources and source not in FOLDERS:
                choices = [part for source in _with_text(study) for part in PARTS.get(source, [source])]
                raise InputError(f"{option} names {typed!r}. Choose from: {', '.join(choices) or 'none'}.")
            if source in study.sources and "text" not in study.sources[source]:
                raise InputError(
                    f"The source {source} has no text column. Name it text, or read another source."
                )
            is_part = source in PARTS and name in PARTS[source]
            parts.append(Part(name if is_part else PARTS.get(source, [source])[0], source))
    return tuple(dict.fromkeys(parts))


def choose_events(study: Study, events: Sequence[str], text: Sequence[str]) -> tuple[str, ...]:
    """Choose the sources whose rows make decisions.

    They are the `events` asked for. Without any, it is the source of the `text` asked for, or else the
    study's main source of text, or else the FOMC calendar.
    """
    if events:
        return tuple(dict.fromkeys(_events_named(study, name) for name in events))
    read = [part.source for part in parts_named(study, text) if part.source in study.sources]
    if read:
        return (_main_source(read) or read[0],)
    return (_main_source(_with_text(study)) or CALENDAR,)


def choose_parts(study: Study, events: Sequence[str], text: Sequence[str]) -> tuple[Part, ...]:
    """Choose the texts to read: those asked for, or else the events' own, or else the study's main one."""
    if text:
        return parts_named(study, text)
    with_text = _with_text(study)
    if of_the_events := [name for name in events if name in with_text]:
        return parts_named(study, of_the_events)
    main = _main_source(with_text)
    return parts_named(study, [main]) if main else ()


def no_text(study: Study, source: str | None) -> InputError:
    if source is None and (several := _with_text(study)):
        return InputError(
            f"The study has texts in {', '.join(several)}. Say which to read with --events or --text."
        )
    lacking = "transcripts/, calls or source with text" if source is None else FOLDERS[source]
    return InputError(f"The study has no {lacking} to read. Add it, or use --features price.")


def calendar_rows(last: pd.Timestamp) -> pd.DataFrame:
    """Return the FOMC calendar as a source, up to the day `last`."""
    dates = conference_dates()[conference_dates() <= last]
    return pd.DataFrame(
        {"date": dates, "known": pd.DatetimeIndex([known_at(date, "answers") for date in dates])}
    )


def _events_named(study: Study, name: str) -> str:
    is_built_in = name.lower() == CALENDAR or is_periodic(study, name)
    return name.lower() if is_built_in else source_named(study, name)


def _with_text(study: Study) -> list[str]:
    return [name for name, table in study.sources.items() if "text" in table]


def _main_source(names: Sequence[str]) -> str | None:
    """Choose conferences or calls if either is there, or else the only source. Of several, choose none."""
    for name in PARTS:
        if name in names:
            return name
    return names[0] if len(set(names)) == 1 else None
