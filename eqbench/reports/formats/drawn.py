"""The report as its page needs it, which is cached beside the report, so that a visit parses and draws very little."""

from collections.abc import Callable
from typing import Self

from django.utils.safestring import SafeString

from eqbench.reports.analysis.report import Report
from eqbench.reports.formats import html, tuning
from eqbench.reports.formats.first_screen import Controls, FirstScreen
from eqbench.reports.planner.costs import Terms
from eqbench.reports.results import Result


class DrawnReport(Result):
    """A validity report has its `first_screen`, and the rest as HTML. The other kinds are drawn at each visit."""

    groups: list[str]
    judges: int
    first_screen: FirstScreen | None = None
    rest: str = ""
    undrawn: Report | None = None

    @classmethod
    def of(cls, report: Report) -> Self:
        groups = [] if report.accuracy else report.reference.groups
        if report.accuracy or tuning.is_on_tuning_items(report):
            return cls(groups, report.counts.judges, undrawn=report)
        return cls(groups, report.counts.judges, FirstScreen.of(report), html.details(report))

    def as_fragment(self, terms: Terms, controls: Controls, reword: Callable[[str], str]) -> SafeString:
        if self.undrawn:
            return html.as_fragment(self.undrawn.priced(terms), controls, reword)
        assert self.first_screen
        opening = self.first_screen.priced(terms).as_html(controls, shows_commands=False)
        return html.joined(opening, SafeString(self.rest))
