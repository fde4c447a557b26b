"""The report's first screen as HTML. Only this part depends on the study's pay, and on who is looking."""

import re
from dataclasses import replace
from typing import Self

from django.utils.safestring import SafeString

from eqbench.reports.analysis.report import Report
from eqbench.reports.analysis.steps import NextStep
from eqbench.reports.formats import prose, summary
from eqbench.reports.formats.summary import JudgeSummary, StepSummary, UseCell
from eqbench.reports.formats.templates import render_template
from eqbench.reports.planner.costs import Terms
from eqbench.reports.results import Result


class Controls:
    """The buttons that a page puts into the report. A file has none."""

    def for_step(self, step: NextStep, dimension: str) -> str:
        """`dimension` is the key of the one that the step is for, or empty if it is for several."""
        return ""

    def for_judge(self, name: str, *, hidden: bool) -> str:
        return ""


class FirstScreen(Result):
    """`uses` has a row for each of the `judges`, or none. `dimensions` maps their keys to their labels."""

    notices: list[str]
    headline: str
    against: str
    judges: list[JudgeSummary]
    uses: list[list[UseCell]]
    hidden_judges: list[str]
    steps: list[StepSummary]
    warnings: list[str]
    dimensions: dict[str, str]
    terms: Terms

    @classmethod
    def of(cls, report: Report) -> Self:
        judges = list(summary.judges(report))
        return cls(
            notices=list(prose.notices(report)),
            headline=prose.headline(report),
            against=summary.against_whom(report),
            judges=judges,
            uses=summary.use_table(report, judges),
            hidden_judges=report.hidden_judges,
            steps=summary.next_steps(report),
            warnings=list(prose.warnings(report)),
            dimensions={key: dimension.label for key, dimension in report.dimensions.items()},
            terms=report.terms,
        )

    def priced(self, terms: Terms) -> Self:
        judges = [replace(judge, next_step=judge.next_step.priced(terms)) for judge in self.judges]
        return replace(self, judges=judges, steps=[entry.priced(terms) for entry in self.steps], terms=terms)

    def as_html(self, controls: Controls, *, shows_commands: bool) -> SafeString:
        keys = {label: key for key, label in self.dimensions.items()}

        def button(entry: StepSummary) -> str:
            return controls.for_step(entry.step, keys.get(entry.where, ""))

        context = vars(self) | {
            "shows_commands": shows_commands,
            "headline": re.split(r"(?<=[a-z\d]\.) (?=[A-Z])", self.headline, maxsplit=1),
            "judges": [
                (judge, judge.name and controls.for_judge(judge.name, hidden=False), button(judge.next_step))
                for judge in self.judges
            ],
            "use_table": list(zip(self.judges, self.uses, strict=False)),
            "hidden": list(filter(None, (controls.for_judge(name, hidden=True) for name in self.hidden_judges))),
            "steps": [(entry, button(entry)) for entry in self.steps],
            "prices": summary.prices(self.terms, self.steps, len(self.dimensions)),
        }
        return render_template("reports/summary.html", context)
