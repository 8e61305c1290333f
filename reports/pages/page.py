"""One self-contained HTML page from sections of text, tables and charts. All text is escaped."""

import base64
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
import pandas as pd

from fedspeak.common.files import write_text
from fedspeak.data.study import Provenance
from fedspeak.reports.pages.charts import Chart

NOT_AVAILABLE = "–"
Format = str | Callable[[Any], str]
Headings = Mapping[str, tuple[str, Format]]  # the heading and the format of each column, by its name


@dataclass(frozen=True)
class Table:
    """`formats` gives columns a format spec, such as "+.2%", or a function. The index is not shown.

    `shades`, from -1 to 1, colours the cells of the columns that it has, and `muted` hatches them.
    """

    rows: pd.DataFrame
    formats: Mapping[str, Format] = field(default_factory=dict)
    caption: str = ""
    shades: pd.DataFrame | None = None
    muted: pd.DataFrame | None = None

    @classmethod
    def headed(cls, rows: pd.DataFrame, headings: Headings, caption: str = "", index: str = "") -> "Table":
        """Show those columns in `headings` that `rows` has, in that order, each by its heading and format.

        If `index` is given, the rows' index comes first, with that heading.
        """
        shown = {name: heading for name, (heading, _) in headings.items() if name in rows}
        rows = rows[list(shown)].rename(columns=shown)
        return cls(rows.reset_index(names=index) if index else rows, dict(headings.values()), caption)

    def only(self, columns: list[str]) -> "Table":
        return Table(self.rows[columns], self.formats, self.caption)

    def cells(self) -> list[list[str]]:
        columns = [
            [show(value, self.formats.get(name)) for value in column] for name, column in self.rows.items()
        ]
        return [list(row) for row in zip(*columns, strict=True)]

    def numeric(self) -> list[bool]:
        return [pd.api.types.is_numeric_dtype(kind) for kind in self.rows.dtypes]

    def looks(self) -> list[list[tuple[float, bool]]]:
        """Each cell's shade, and whether it is muted."""
        shades, muted = (
            pd.DataFrame(table, dtype=float).reindex_like(self.rows).fillna(0).to_numpy(float)
            for table in (self.shades, self.muted)
        )
        return [list(zip(*row, strict=True)) for row in zip(shades.clip(-1, 1), muted > 0, strict=True)]


@dataclass(frozen=True)
class Picker:
    """A table shown a part at a time. `parts` names each row's; the last is shown first."""

    label: str
    table: Table
    parts: Sequence[str]

    def cells(self) -> list[tuple[str, list[list[str]]]]:
        grouped: dict[str, list[list[str]]] = {}
        for part, row in zip(self.parts, self.table.cells(), strict=True):
            grouped.setdefault(part, []).append(row)
        return list(grouped.items())

    def as_one_table(self) -> Table:
        rows = self.table.rows.copy()
        rows.insert(0, self.label, self.parts)
        return replace(self.table, rows=rows)


@dataclass(frozen=True)
class Quote:
    source: str
    text: str


@dataclass(frozen=True)
class TextTable:
    """A table whose last column is a headline, which opens on a click to that row's `quotes`.

    One that is `searchable` shows only its first rows, until the reader searches or asks for all.
    """

    table: Table
    quotes: Sequence[Sequence[Quote]]
    searchable: bool = False


@dataclass(frozen=True)
class Image:
    description: str
    png: bytes

    @property
    def address(self) -> str:
        return f"data:image/png;base64,{base64.b64encode(self.png).decode()}"


@dataclass(frozen=True)
class Note:
    """Small print: how to read what is above it."""

    text: str


@dataclass(frozen=True)
class Code:
    """Text to copy, shown exactly as it is."""

    text: str


@dataclass(frozen=True)
class Terms:
    meanings: Mapping[str, str]


class Tile(NamedTuple):
    label: str
    value: str
    detail: str = ""
    colour: str = ""  # of its line in the charts
    badge: str = ""
    tone: str = "plain"


@dataclass(frozen=True)
class Tiles:
    """Figures to take in at a glance."""

    tiles: Sequence[Tile]


@dataclass(frozen=True)
class Callout:
    """A boxed statement. `tone` is good, bad, warning or plain."""

    title: str
    text: str
    tone: str = "plain"

    def __str__(self) -> str:
        return f"{self.title.removesuffix('.')}. {self.text}".strip()


@dataclass(frozen=True)
class Passage:
    """Pieces of text, each shaded by an effect from -1 to 1."""

    caption: str
    pieces: Sequence[tuple[str, float]]


@dataclass(frozen=True)
class Folded:
    """Blocks that open on a click."""

    title: str
    blocks: Sequence["Block"]


@dataclass(frozen=True)
class Columns:
    """Side by side where there is room. With `aside`, the right one is narrow."""

    left: Sequence["Block"]
    right: Sequence["Block"]
    aside: bool = False


@dataclass(frozen=True)
class Tabs:
    """Panes that a screen shows one at a time.

    The chosen one is printed whole. `always_printed` limits the others to that many of their first blocks.
    """

    panes: Mapping[str, Sequence["Block"]]
    colours: Mapping[str, str] = field(default_factory=dict)
    always_printed: int | None = None


Block = (
    str
    | Note
    | Code
    | Table
    | Picker
    | Quote
    | TextTable
    | Chart
    | Image
    | Callout
    | Tiles
    | Terms
    | Passage
    | Folded
    | Columns
    | Tabs
)


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]


def show(value: Any, spec: Format | None = None) -> str:
    if pd.isna(value):
        return NOT_AVAILABLE
    if callable(spec):
        return spec(value)
    if isinstance(value, pd.Timestamp):
        return format(value, spec or "%Y-%m")
    if isinstance(value, float):
        return format(value, _without_negative_zero(spec or (",.0f" if abs(value) >= 1000 else ".4g")))
    return format(value, spec or "")


@cache
def _without_negative_zero(spec: str) -> str:
    return re.sub(r"^(\+?)(?=,?\.)", r"\1z", spec)


def dollars(value: float) -> str:
    rounded = float(f"{value:.2g}")
    for unit, size in (("bn", 1e9), ("m", 1e6)):
        if rounded >= size:
            return f"${rounded / size:g}{unit}"
    return f"${rounded:,.0f}"


def as_warnings(texts: Sequence[str]) -> list[Callout]:
    return [Callout(text, "", "warning") for text in texts]


def caveats(provenance: Provenance) -> list[str]:
    """List the warnings that must head every report on this data."""
    warnings = []
    if provenance.simulated:
        warnings.append("SIMULATED DATA. Firms, returns and texts are made up, and any signal was planted.")
    if provenance.survivors_only:
        warnings.append(
            "SURVIVORS ONLY. Firms that failed or merged are missing from this data, which flatters every"
            " return."
        )
    return [*warnings, *provenance.notes]


def render_blocks(blocks: Sequence[Block]) -> str:
    """Text and tables as an HTML fragment, for a notebook."""
    return _environment().get_template("fragment.html").render(blocks=blocks)


def render_page(title: str, subtitle: str, sections: Sequence[Section], banners: Sequence[str] = ()) -> str:
    plotly = files("plotly").joinpath("package_data/plotly.min.js").read_text(encoding="utf-8")
    return (
        _environment()
        .get_template("page.html")
        .render(title=title, subtitle=subtitle, sections=sections, banners=banners, plotly=plotly)
    )


def write_page(
    path: Path, title: str, subtitle: str, sections: Sequence[Section], banners: Sequence[str] = ()
) -> None:
    write_text(path, render_page(title, subtitle, sections, banners))


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("fedspeak.reports.pages"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["kind"] = lambda block: type(block).__name__
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return environment
