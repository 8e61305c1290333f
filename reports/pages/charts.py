"""Plotly figures as plain data, which is far quicker to build than `plotly.graph_objects`.

`x_format`, `y_format` and the like are d3 formats, such as ".1%". Hover shows one more digit than the axis.
"""

import html
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from markupsafe import Markup

from fedspeak.engine.trading.benchmarks import ALL_BANKS, ALWAYS_INVESTED, OWN_BENCHMARK, VALUE_WEIGHTED

PALETTE = ["#0b5cad", "#d9730d", "#1a8a5a", "#8e44ad", "#c0392b", "#0e8f9e", "#8a6d1d", "#d4569b"]
GREYS = ["#222222", "#8b949e", "#5b6770", "#b4bcc4"]
DIVERGING = [[0, "#d9730d"], [0.5, "#f2f2f2"], [1, "#2166ac"]]
LOW_TO_HIGH = ["#c2570c", "#eba55e", "#9aa3ab", "#6aa5d8", "#0b5cad"]
MOST_LABELLED_BARS, MOST_LABELLED_CELLS = 24, 150
LEAST_PIXELS_A_MONTH = 8
LOG_SCALE_RANGE = 10
WIDE_LOG_RANGE = 1000  # beyond it, Plotly labels only the powers of ten


class Style(NamedTuple):
    colour: str
    dash: str = "solid"
    width: float = 2
    shown: bool = True  # until the reader turns it on or off in the legend


# A benchmark looks the same on every chart of every page.
BENCHMARKS = {
    **dict.fromkeys([ALL_BANKS, "all-assets"], Style(GREYS[0], width=1.5)),
    ALWAYS_INVESTED: Style("#8b949e", "dash", 1.5),
    VALUE_WEIGHTED: Style("#b08968", "dashdot", 1.5),
    OWN_BENCHMARK: Style("#9aa800", width=1.5),
}


class Subplot(NamedTuple):
    title: str
    table: pd.DataFrame
    y_format: str
    share: float = 1  # of the height


@dataclass(frozen=True)
class Chart:
    title: str
    traces: list[dict[str, Any]]
    layout: dict[str, Any]

    def figure(self) -> dict[str, Any]:
        """Dates are most of a chart's bytes, so a trace with `same_x` borrows those of the one before."""
        traces = [
            {**trace, "x": None, "same_x": True} if _same_dates(trace, before) else trace
            for before, trace in zip([{}, *self.traces], self.traces, strict=False)
        ]
        return _plain({"data": traces, "layout": self.layout})

    @property
    def empty(self) -> bool:
        return not any(len(trace.get("x", trace.get("y", [0]))) for trace in self.traces)

    def with_layout(self, changes: Mapping[str, Any]) -> "Chart":
        return replace(self, layout={**self.layout, **changes})


def axes(x_title: str = "", y_title: str = "", x_format: str = "", y_format: str = "") -> dict[str, Any]:
    return {"xaxis": _axis(x_title, x_format), "yaxis": _axis(y_title, y_format), "colorway": PALETTE}


def lines(
    title: str,
    table: pd.DataFrame,
    *,
    grey: Iterable[str] = (),
    dashed: Iterable[str] = (),
    markers: bool = False,
    styles: Mapping[str, Style] | None = None,
    **labels: str,
) -> Chart:
    """A line a column, against the index. `labels` are the arguments of `axes`."""
    chosen = _styles(table.columns, list(grey), list(dashed)) | dict(styles or {})
    traces = [_line(column, chosen[name], markers) for name, column in table.items()]
    return Chart(title, traces, {**axes(**labels), "hovermode": "x unified", "showlegend": len(traces) > 1})


def panels(title: str, stacked: Sequence[Subplot], styles: Mapping[str, Style] | None = None) -> Chart:
    """Lines in panels one above another, which share their dates, their zoom and one legend."""
    layout: dict[str, Any] = {"xaxis": _axis() | {"anchor": f"y{len(stacked)}"}, "hovermode": "x unified"}
    edges = 1 - np.cumsum([0, *(panel.share for panel in stacked)]) / sum(panel.share for panel in stacked)
    traces = []
    for at, panel in enumerate(stacked):
        number, chosen = str(at + 1) if at else "", _styles(panel.table.columns) | dict(styles or {})
        gap = 0.08 if at else 0  # below the subplot above
        domain = [max(0, edges[at + 1]), edges[at] - gap]
        layout[f"yaxis{number}"] = _axis(panel.title, panel.y_format) | {"domain": domain}
        traces += [
            _line(column, chosen[name]) | {"yaxis": f"y{number}"} for name, column in panel.table.items()
        ]
    return Chart(title, traces, layout | {"showlegend": stacked[0].table.shape[1] > 1})


def growth_and_drawdown(
    title: str, growth: pd.DataFrame, drawdown: pd.DataFrame, styles: Mapping[str, Style] | None = None
) -> Chart:
    low, high = growth.min(axis=None), growth.max(axis=None)
    logarithmic = low > 0 and high / low > LOG_SCALE_RANGE
    stacked = [
        Subplot("Growth of 1, log scale" if logarithmic else "Growth of 1", growth, ",.3~r", 2.2),
        Subplot("Drawdown", drawdown, ".0%"),
    ]
    chart = panels(title, stacked, styles)
    chart.layout["yaxis"] |= {"type": "log" if logarithmic else "linear", "hoverformat": ",.3f"}
    if logarithmic and high / low < WIDE_LOG_RANGE:
        chart.layout["yaxis"]["dtick"] = "D2"  # 1, 2 and 5, since labels at every digit would overlap
    return chart.with_layout({"height": 400})


def steps(title: str, stacked: Sequence[Subplot], colour: str, own_colours: Mapping[str, str] = {}) -> Chart:
    """Panels of monthly series, filled. A value spans the month that its date ends.

    All have one `colour`, but for those named in `own_colours`. The legend names the first panel's series.
    """
    chart = panels(title, stacked)
    for trace in chart.traces:
        line = {"color": own_colours.get(trace["name"], colour), "width": 1, "shape": "vh"}
        trace.update(fill="tozeroy", line=line, showlegend=trace["yaxis"] == "y")
    chart.layout["xaxis"]["hoverformat"] = "%B %Y"
    size = {"height": 40 + 120 * len(stacked), "least_width": LEAST_PIXELS_A_MONTH * len(stacked[0].table)}
    return chart.with_layout(size)


def bands(
    title: str,
    middle: pd.DataFrame,
    low: pd.DataFrame,
    high: pd.DataFrame,
    styles: Mapping[str, Style] | None = None,
    **labels: str,
) -> Chart:
    """Lines, with a shaded interval around those that `low` and `high` have a column for."""
    chart, shaded = lines(title, middle, markers=False, styles=styles, **labels), []
    for name, line in zip(middle, chart.traces, strict=True):
        if name in low:
            edge = line | {"line": {"width": 0}, "hoverinfo": "skip", "showlegend": False}
            fill = {"fill": "tonexty", "fillcolor": _faint(line["line"]["color"])}
            shaded += [edge | {"y": low[name]}, edge | {"y": high[name]} | fill]
    return replace(chart, traces=shaded + chart.traces)


def intervals(title: str, table: pd.DataFrame, **labels: str) -> Chart:
    """A dot and whiskers for each row's `value`, `low` and `high`, beside a line at zero."""
    whiskers = {"array": table["high"] - table["value"], "arrayminus": table["value"] - table["low"]}
    trace = {
        "type": "scatter",
        "mode": "markers",
        "x": table["value"],
        "y": table.index,
        "error_x": whiskers,
        "marker": {"size": 9},
    }
    layout: dict[str, Any] = axes(**labels) | {"height": 70 + 32 * len(table), "showlegend": False}
    layout["xaxis"] |= {"rangemode": "tozero", "zerolinecolor": GREYS[0]}
    layout["yaxis"] |= {"type": "category", "range": [len(table) - 0.5, -0.5]}
    return Chart(title, [trace], layout)


def bars(
    title: str, table: pd.DataFrame, *, horizontal: bool = False, legend: bool = False, **labels: str
) -> Chart:
    """A bar a cell, grouped by the index. `legend` names even a lone column."""
    across, along = ("y", "x") if horizontal else ("x", "y")
    layout = axes(**labels)
    values = {
        "texttemplate": f"%{{{along}:{layout[f'{along}axis']['hoverformat']}}}",
        "textposition": "outside",
        "cliponaxis": False,
    }
    labelled = table.size <= MOST_LABELLED_BARS and f"{along}_format" in labels
    traces = [
        {
            "type": "bar",
            "name": str(name),
            across: column.dropna().index,
            along: column.dropna(),
            "orientation": "h" if horizontal else "v",
            "marker": {"color": BENCHMARKS[name].colour} if name in BENCHMARKS else {},
            **(values if labelled else {}),
        }
        for name, column in table.items()
    ]
    layout |= {"showlegend": legend or len(traces) > 1, "uniformtext": {"minsize": 9, "mode": "hide"}}
    if isinstance(table.index, pd.DatetimeIndex):
        layout["least_width"] = LEAST_PIXELS_A_MONTH * len(table)
    else:
        order = {"categoryarray": table.index, "range": [-0.5, len(table) - 0.5][:: -1 if horizontal else 1]}
        layout[f"{across}axis"] |= {"type": "category", "showgrid": False, **order}
    if horizontal:
        layout["height"] = 60 + max(24, 14 * len(traces)) * len(table)
    return Chart(title, traces, layout)


def heat_map(title: str, table: pd.DataFrame, *, z_format: str = ".2f", **labels: str) -> Chart:
    """Columns across, the index upwards, and colours centred on zero. The axes name only what was given."""
    layout, places, hover = axes(**labels), {}, []
    for name, values in {"x": table.columns, "y": table.index}.items():
        axis, dated = layout[f"{name}axis"], isinstance(values, pd.DatetimeIndex)
        places[name] = values if dated else [f"{at:g}" if isinstance(at, float) else str(at) for at in values]
        axis |= {"showgrid": False, "type": "date" if dated else "category"}
        hover.append(f"{axis['title']['text']} %{{{name}}}".strip())
    trace = {
        "type": "heatmap",
        **places,
        "z": table.to_numpy(float),
        "zmid": 0,
        "colorscale": DIVERGING,
        "colorbar": {"tickformat": z_format, "thickness": 12, "outlinewidth": 0},
        "hoverongaps": False,
        "hovertemplate": Markup("{}: %{{z:{}}}<extra></extra>").format(", ".join(hover), z_format),
    }
    if table.size <= MOST_LABELLED_CELLS:
        trace["texttemplate"] = f"%{{z:{z_format}}}"
    return Chart(title, [trace], layout)


def shade_months(chart: Chart, marked: pd.Series) -> Chart:
    """A grey strip behind each stretch of the months that are `marked`."""
    ends = marked.index.to_series()[marked].groupby((~marked).cumsum()[marked]).agg(["first", "last"])
    strip = {"type": "rect", "yref": "paper", "y0": 0, "y1": 1, "layer": "below", "line": {"width": 0}}
    shapes = [
        strip | {"x0": first - pd.offsets.MonthEnd(), "x1": last, "fillcolor": "#eef0f3"}
        for first, last in ends.itertuples(index=False)
    ]
    return chart.with_layout({"shapes": [*chart.layout.get("shapes", []), *shapes]})


def mark(chart: Chart, places: Mapping[str, float | pd.Timestamp], side: str = "right") -> Chart:
    """An upright line at each place, with its name on that `side` of it."""
    rule = {"type": "line", "yref": "paper", "y0": 0, "y1": 1, "line": {"width": 1, "dash": "dash"}}
    anchor = "left" if side == "right" else "right"
    name = {"yref": "paper", "xanchor": anchor, "yanchor": "top", "showarrow": False, "bgcolor": "#ffffffc0"}
    shapes = [rule | {"x0": x, "x1": x} for x in places.values()]
    names = [name | {"x": x, "y": 1 - 0.07 * at, "text": text} for at, (text, x) in enumerate(places.items())]
    return chart.with_layout({"shapes": shapes, "annotations": names})


def _axis(title: str = "", number_format: str = "") -> dict[str, Any]:
    finer = re.sub(r"\.(\d)([f%])", lambda found: f".{min(int(found[1]) + 1, 4)}{found[2]}", number_format)
    return {
        "title": {"text": title, "standoff": 8, "font": {"size": 12}},
        "automargin": True,
        "gridcolor": "#e9ecf0",
        "zerolinecolor": GREYS[3],
        # As many digits as a tick needs, or a short axis would repeat its labels.
        "tickformat": re.sub(r"\.\d([f%])", r".6~\1", number_format),
        "hoverformat": finer,
    }


def _styles(names: Iterable[Any], grey: Sequence[str] = (), dashed: Sequence[str] = ()) -> dict[Any, Style]:
    coloured = [name for name in names if name not in grey and name not in BENCHMARKS]
    styles = {name: Style(PALETTE[at % len(PALETTE)]) for at, name in enumerate(coloured)}
    styles |= {name: Style(GREYS[at % len(GREYS)]) for at, name in enumerate(grey)}
    styles |= {name: styles[name]._replace(dash="dot", width=1.4) for name in dashed if name in styles}
    return styles | BENCHMARKS


def _line(column: pd.Series, style: Style, markers: bool = False) -> dict[str, Any]:
    return {
        "type": "scatter",
        "mode": "lines+markers" if markers else "lines",
        "name": str(column.name),
        "x": column.index,
        "y": column,
        "line": {"color": style.colour, "width": style.width, "dash": style.dash},
        "visible": style.shown,
    }


def _faint(colour: str) -> str:
    return "rgba({},{},{},0.14)".format(*bytes.fromhex(colour[1:]))


def _same_dates(trace: dict[str, Any], other: dict[str, Any]) -> bool:
    return isinstance(trace.get("x"), pd.DatetimeIndex) and trace["x"].equals(other.get("x"))


def _plain(value: Any) -> Any:
    """JSON-ready data. Plotly reads tags in its labels, so text is escaped here, unless it is Markup."""
    if isinstance(value, float):
        return float(f"{value:.5g}") if math.isfinite(value) else None
    if isinstance(value, str):
        return value if isinstance(value, Markup) else html.escape(value, quote=False)
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, pd.DatetimeIndex):
        return np.datetime_as_string(value.to_numpy(), "D").tolist()
    if isinstance(value, np.ndarray | np.generic | pd.Series | pd.Index):
        return _plain(value.tolist())
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return f"{value:%Y-%m-%d}" if isinstance(value, pd.Timestamp) else value
