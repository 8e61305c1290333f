"""The tear sheet: a run's figures, computed once, and the order of the report's sections."""

import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from fedspeak.common.files import write_text
from fedspeak.common.memory import release_freed
from fedspeak.data.checks.findings import Finding, find_problems
from fedspeak.engine.backtest import Run
from fedspeak.engine.trading.benchmarks import ALL_BANKS
from fedspeak.engine.workers import one_blas_thread
from fedspeak.reports.explaining.explanation import Explanation
from fedspeak.reports.pages.explanation import explanation_section
from fedspeak.reports.pages.page import Block, Callout, Note, Section, as_warnings, caveats, write_page
from fedspeak.reports.pages.sections.answer import answer_section, earnings_table
from fedspeak.reports.pages.sections.attribution import attribution_section
from fedspeak.reports.pages.sections.data_quality import data_in_brief, data_section, survival_banner
from fedspeak.reports.pages.sections.events import events_section
from fedspeak.reports.pages.sections.hindsight import hindsight_callout, hindsight_section
from fedspeak.reports.pages.sections.method import method_section, subtitle
from fedspeak.reports.pages.sections.performance import performance_section
from fedspeak.reports.pages.sections.portfolios import Portfolios
from fedspeak.reports.pages.sections.referee import LATEX_FILE, referee_latex, referee_section
from fedspeak.reports.pages.sections.signal import signal_blocks, too_good, waits_a_month
from fedspeak.reports.pages.sections.skill import skill_section
from fedspeak.reports.pages.sections.strategies import strategies_section
from fedspeak.reports.pages.sections.terms import terms_section
from fedspeak.reports.pages.sections.trades import trades_section
from fedspeak.reports.pages.text_test import NOT_TESTED, text_callout, text_section, text_summary
from fedspeak.reports.pages.verdict import in_words, verdict_details
from fedspeak.reports.statistics.analysis import Analysis
from fedspeak.reports.statistics.attribution import attribution
from fedspeak.reports.statistics.capacity import by_fund_size, capacity
from fedspeak.reports.statistics.event_study import EventStudy, around_events
from fedspeak.reports.statistics.performance import performance
from fedspeak.reports.statistics.referee import Referee, referee
from fedspeak.reports.statistics.skill import around_the_decision, has_skill, skill
from fedspeak.reports.statistics.text_test import of_run
from fedspeak.reports.statistics.text_test.result import TextFigures
from fedspeak.reports.statistics.verdict import against_all_banks, verdicts
from fedspeak.reports.statistics.verdict.hindsight import before_and_after
from fedspeak.reports.trials.tried import Trial, trials_of_run
from fedspeak.reports.trials.wording import among_the_others
from fedspeak.signals.encoding.encoder import HINDSIGHT


class TearSheet:
    def __init__(self, run: Run) -> None:
        self.run, self.analysis = run, Analysis(run)
        self.banners = caveats(run.study.provenance)
        if "embedding" in run.settings.groups and self.analysis.trained_until is None:
            self.banners.append(HINDSIGHT)

    @cached_property
    def verdict(self) -> pd.DataFrame:
        return verdicts(self.analysis)

    @cached_property
    def trials(self) -> list[Trial]:
        """Every run makes these, so the whole verdict is worked out only if it could differ."""
        analysis = self.analysis
        judged = against_all_banks(analysis, analysis.figures_of(analysis.own), None)
        if (judged["low"] > 0).any():  # it may owe that to a few positions
            judged = self.verdict[self.verdict["costs"] == "run"]
        return trials_of_run(analysis, judged)

    @property
    def among_trials(self) -> list[Callout]:
        """Whether an edge survives the other trials. It changes as they do, so the summary leaves it out."""
        return among_the_others(self.run.study, self.trials)

    @cached_property
    def performance(self) -> pd.DataFrame:
        return performance(self.analysis)

    @cached_property
    def skill(self) -> pd.DataFrame:
        return skill(self.analysis)

    @cached_property
    def attribution(self) -> pd.DataFrame:
        return attribution(self.analysis)

    @cached_property
    def capacity(self) -> pd.DataFrame:
        return capacity(self.analysis)

    @cached_property
    def by_fund_size(self) -> pd.DataFrame:
        return by_fund_size(self.analysis)

    @cached_property
    def event_study(self) -> EventStudy | None:
        return around_events(self.analysis)

    @cached_property
    def text_test(self) -> TextFigures | None:
        return of_run(self.run)

    @cached_property
    def signal(self) -> pd.DataFrame | None:
        return around_the_decision(self.analysis) if self.run.settings.reported_as_signal else None

    @cached_property
    def findings(self) -> list[Finding]:
        return find_problems(self.run.market)

    @property
    def has_skill(self) -> bool:
        return has_skill(self.skill.iloc[0])

    @property
    def subtitle(self) -> str:
        return subtitle(self.run)

    @property
    def title(self) -> str:
        provenance, months = self.run.study.provenance, self.analysis.months
        data = provenance.name or ("Simulated market" if provenance.simulated else "Backtest")
        return f"{data}, {months[0]:%B %Y} to {months[-1]:%B %Y}"

    @cached_property
    def referee(self) -> Referee | None:
        return referee(self.analysis)

    @cached_property
    def latex(self) -> str:
        """The regressions' tables, or nothing if the run has none."""
        return "" if self.referee is None else referee_latex(self.analysis, self.referee, self.banners)

    @cached_property
    def hindsight(self) -> pd.DataFrame | None:
        return before_and_after(self.analysis)

    @cached_property
    def cautions(self) -> list[Callout]:
        """What must be known of the signal's dates before any result is read."""
        cautions = waits_a_month(self.run)
        if self.signal is not None:
            cautions += too_good(self.analysis, self.signal)
        if not self.analysis.foresight.all():
            cautions.append(hindsight_callout(self.analysis))
        return cautions

    @cached_property
    def text_answer(self) -> list[Callout]:
        """The text test's answer, if the run reads any text."""
        if self.text_test:
            return [text_callout(self.text_test, self.verdict, self.has_skill)]
        return [NOT_TESTED] if self.run.text_test is None else []

    @property
    def opening(self) -> list[Callout]:
        """What is said before the strategies' verdicts."""
        return self.cautions + self.text_answer

    @property
    def first_screen(self) -> Section:
        own = self.verdict[self.verdict["costs"] == "run"].set_axis(self.analysis.own)
        return answer_section(self._portfolios, self.opening, self._by_portfolio, own, self.among_trials)

    def sections(self, explanation: Explanation | None) -> list[Section]:
        analysis, portfolios, figures = self.analysis, self._portfolios, self._by_portfolio
        said = dict(zip(analysis.own, in_words(analysis, self.verdict), strict=True))
        return [
            self.first_screen,
            *([] if self.hindsight is None else [hindsight_section(analysis, self.hindsight)]),
            strategies_section(portfolios, figures, said),
            *self._trades,
            *([text_section(self.text_test)] if self.text_test else []),
            performance_section(portfolios, figures, self.by_fund_size),
            attribution_section(portfolios, self.attribution, verdict_details(analysis, self.verdict)),
            skill_section(
                analysis, self.skill, () if self.signal is None else signal_blocks(analysis, self.signal)
            ),
            *([] if self.referee is None else [referee_section(analysis, self.referee, self.latex)]),
            *([events_section(analysis, self.event_study)] if self.event_study else []),
            *([explanation_section(explanation, self.has_skill)] if explanation else []),
            data_section(portfolios, self.findings),
            terms_section(portfolios),
            method_section(self.run),
        ]

    def warnings(self) -> list[Callout]:
        return as_warnings(self.banners)

    def brief(self) -> list[Block]:
        """For a terminal or a notebook: the answer first, and then its main figures."""
        notes, said = self.run.study.provenance.notes, in_words(self.analysis, self.verdict, in_full=False)
        return [
            *as_warnings([banner for banner in self.banners if banner not in notes]),
            *self.cautions,
            *sorted(said, key=lambda verdict: verdict.tone != "good"),
            *self.among_trials,
            *(replace(answer, text="") for answer in self.text_answer),
            earnings_table(self._portfolios, self._by_portfolio),
            Note(f"{self.subtitle}."),
            *map(Note, notes),
            *data_in_brief(self.analysis, self.findings),
        ]

    def in_lines(self) -> str:
        """The answers alone, as plain text."""
        said = in_words(self.analysis, self.verdict)
        return "\n".join(map(str, [*self.banners, *self.opening, self.subtitle, *said, *self.among_trials]))

    def summary(self) -> dict[str, Any]:
        tables = {
            "verdict": self.verdict,
            "portfolios": self.performance,
            "forecasts": self.skill,
            "attribution": self.attribution,
            "capacity": self.capacity,
            "by_fund_size": self.by_fund_size,
            **({} if self.signal is None else {"signal": self.signal}),
            **({} if self.hindsight is None else {"hindsight": self.hindsight}),
            **({} if self.referee is None else self.referee.tables()),
            **(self.event_study.tables() if self.event_study else {}),
        }
        return {
            **self.run.study.provenance.model_dump(mode="json"),
            "text_test": self.text_test and text_summary(self.text_test, self.text_answer[0]),
            "description": self.subtitle,
            "cautions": list(map(str, self.cautions)),
            "decisions": len(self.run.decisions),
            "calendar_months": len(self.analysis.months),
            "tested_months": int(self.analysis.tested.sum()),
            "imputed_share": self.run.decisions["imputed_share"].mean(),
            **{
                name: json.loads(table.to_json(orient="records", double_precision=15))
                for name, table in tables.items()
            },
            "findings": [finding.summary for finding in self.findings],
        }

    def work_out(self) -> None:
        """Compute the slow parts. The two that can use only one core run beside the others."""
        with one_blas_thread(fitting=False), ThreadPoolExecutor(2) as beside:
            testing = beside.submit(lambda: self.text_test)
            _ = self.verdict, self._portfolios
            tracing = beside.submit(lambda: self._trades)
            _ = self.skill, self.signal
            for large in ("referee", "event_study", "findings"):
                release_freed()
                getattr(self, large)
            testing.result(), tracing.result()

    def write(self, folder: Path, explanation: Explanation | None = None) -> None:
        self.work_out()
        write_text(folder / "summary.json", json.dumps(self.summary(), indent=2))
        if self.latex:
            write_text(folder / LATEX_FILE, self.latex)
        unsaid = [] if self.run.study.provenance.survivors_only else survival_banner(self.findings)
        sections = self.sections(explanation)
        write_page(folder / "report.html", self.title, self.subtitle, sections, self.banners + unsaid)

    def write_quantstats(self, folder: Path) -> None:
        """Write the quantstats sheet of the first strategy that ever invests."""
        from fedspeak.reports.pages.quantstats_sheet import write_quantstats_sheet

        analysis = self.analysis
        name = next((name for name in analysis.own if analysis.invested_months[name]), ALL_BANKS)
        pair, title = [name, ALL_BANKS], " ".join([name, *self.banners])
        net, invested, cash, _, per_year = self._portfolios.course
        returns = net[pair].set_axis(["Strategy", self._portfolios.everything], axis=1)
        write_quantstats_sheet(
            folder / "quantstats.html",
            returns,
            invested[pair].set_axis(returns.columns, axis=1),
            cash,
            title,
            per_year,
        )

    @cached_property
    def _portfolios(self) -> Portfolios:
        return Portfolios(self.analysis)

    @cached_property
    def _trades(self) -> list[Section]:
        return trades_section(self._portfolios)

    @property
    def _by_portfolio(self) -> pd.DataFrame:
        capacities = self.capacity.assign(model=self.analysis.model).astype(
            {"model": "str", "strategy": "str"}
        )
        return self.performance.merge(capacities, "left").set_axis(list(self.analysis.portfolios))
