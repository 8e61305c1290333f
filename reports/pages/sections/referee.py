"""The regressions that a referee asks for, on the page and as LaTeX."""

import pandas as pd

from fedspeak.common.wording import some
from fedspeak.reports.pages.latex import latex_text
from fedspeak.reports.pages.page import Block, Code, Columns, Folded, Note, Section, Table, show
from fedspeak.reports.statistics.analysis import Analysis
from fedspeak.reports.statistics.quantiles import ranked_within
from fedspeak.reports.statistics.referee import ALONE, FORECAST, WITH_CONTROLS, Referee
from fedspeak.reports.statistics.skill import overlap_of

LATEX_FILE = "regressions.tex"
MISSING_TO_MENTION = 0.05


def referee_section(analysis: Analysis, found: Referee, latex: str) -> Section:
    score, own = _score(analysis), found.slopes[found.slopes["term"] == FORECAST].set_index("regression")
    answer = (
        f"From the lowest {score} to the highest, a hold's return before costs changes by"
        f" {_estimate(own.loc[ALONE])}. With the controls, it changes by {_estimate(own.loc[WITH_CONTROLS])}."
    )
    slopes = _by_regression(found, found.slopes.apply(_estimate, axis=1), score).fillna("")
    parts = found.subsamples
    subsamples = pd.DataFrame(
        {"Among": parts["subsample"], "Slope": parts.apply(_estimate, axis=1), "Rows": parts["forecasts"]}
    )
    blocks: list[Block] = [
        answer,
        Columns(
            [Table(slopes.reset_index(names="Rank of"), caption="The return of a hold, regressed on ranks")],
            [Table(subsamples, {"Rows": ","}, f"The {score} alone, in parts of the sample")],
        ),
        Note(_method(analysis, found)),
        Folded(f"As LaTeX, which is also in {LATEX_FILE}", [Code(latex)]),
    ]
    return Section("Regressions", blocks)


def referee_latex(analysis: Analysis, found: Referee, banners: list[str]) -> str:
    """Two tables for booktabs, with slopes in percent above their t. The `banners` open each caption."""
    score, parts = _score(analysis), found.subsamples.set_index("subsample")

    def figure(value: float, scale: int = 1, around: str = "${}$") -> str:
        return "" if pd.isna(value) else around.format(f"{scale * value:z.2f}")

    slopes = _by_regression(found, found.slopes["slope"], score).map(figure, scale=100)
    t_values = _by_regression(found, found.slopes["t"], score).map(figure, around="$({})$")
    lines = [line for term in slopes.index for line in (slopes.loc[term], t_values.loc[term].rename(""))]
    counts = {"Observations": f"{found.forecasts:,}", "Months": str(found.months)}
    lines += [pd.Series(count, slopes.columns, name=name) for name, count in counts.items()]
    subsamples = {
        "Slope": parts["slope"].map(lambda slope: figure(slope, 100)),
        "$t$": parts["t"].map(figure),
        "Observations": parts["forecasts"].map("{:,}".format),
    }
    first = "The return of a hold, in percent and before costs, regressed on ranks, with t in parentheses."
    second = f"The same slope for the {score} alone, in parts of the sample."
    return "\n".join(
        [
            _latex(pd.DataFrame(lines), [*banners, first, _method(analysis, found)]),
            _latex(pd.DataFrame(subsamples), [*banners, second]),
        ]
    )


def _latex(cells: pd.DataFrame, caption: list[str]) -> str:
    """The cells and headings are LaTeX already. The row names and the caption are text."""
    table = cells.rename(index=latex_text).rename_axis(index=None, columns=None)
    return table.to_latex(
        caption=latex_text(" ".join(caption)), column_format="l" + "r" * table.shape[1], position="htbp"
    )


def _score(analysis: Analysis) -> str:
    return "signal" if analysis.run.settings.signal else "forecast"


def _estimate(row: pd.Series) -> str:
    return f"{show(row['slope'], '+.2%')} (t {show(row['t'], '+.1f')})"


def _by_regression(found: Referee, cells: pd.Series, score: str) -> pd.DataFrame:
    """`cells`, one for each of the slopes, with a row a term and a column a regression."""
    terms, regressions = found.slopes["term"], found.slopes["regression"]
    table = cells.set_axis([terms, regressions]).unstack().loc[terms.unique(), regressions.unique()]
    return table.rename(index={FORECAST: score.capitalize()})


def _method(analysis: Analysis, found: Referee) -> str:
    settings = analysis.run.settings
    if found.timing:
        sentences = [
            f"All assets share one signal, so the {found.forecasts:,} rows are decisions, in {found.months}"
            " months, and the returns are means over assets. Errors are clustered by month."
        ]
    else:
        peers = ranked_within(analysis)
        sentences = [
            f"The regressions pool {found.forecasts:,} rows in {found.months} months, with a fixed effect for"
            f" each {peers}. Errors are clustered by month and by asset."
        ]
    if overlap_of(settings):
        sentences.append("Holds overlap, so neighbouring months are given Newey-West weights.")
    sentences.append(
        "Each regressor is a rank from -0.5 to 0.5, so a slope is the gap between the highest and the lowest."
        f" The reaction is the return of the {'day' if settings.daily else 'month'} up to the decision, and"
        " momentum is that of the eleven months that precede the month before."
    )
    missing = found.missing[found.missing >= MISSING_TO_MENTION]
    shares = [f"{name} in {share:.0%} of rows" for name, share in missing.items()]
    sentences.append("A missing value has the middle rank" + (f": {some(shares)}." if shares else "."))
    if found.repeated:
        sentences.append(f"Left out for repeating another regressor: {some(found.repeated)}.")
    if not analysis.foresight.all():
        sentences.append(f"The months in hindsight, up to {analysis.trained_until:%B %Y}, are left out.")
    return " ".join([*sentences, found.left_out]).strip()
