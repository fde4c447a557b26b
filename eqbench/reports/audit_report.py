"""An audit's report, and any report in each format. An audit's leaderboard has no page, so it ends the report's."""

from django.utils.html import format_html

from eqbench.reports.analysis.report import Report
from eqbench.reports.formats import FORMATS, html
from eqbench.reports.leaderboard.formats import as_fragment
from eqbench.reports.leaderboard.result import Leaderboard
from eqbench.reports.results import Omitted, Result


class _StudyKeys(Result):
    study: object
    progress: object
    plan: object
    split: object
    exclusions: object
    accuracy: object


class AuditReport(Report, _StudyKeys):
    """An audit's JSON begins with the keys that only a study fills in."""

    leaderboard: Omitted[Leaderboard] = None


def render_report(report: Report, suffix: str, *, full: bool = False) -> str:
    """Only the HTML has a limit on its size, which `full` lifts."""
    if suffix != "html":
        return FORMATS[suffix].render(report)
    board = report.leaderboard if isinstance(report, AuditReport) else None
    return html.as_html(report, format_html("<h2>Leaderboard</h2>{}", as_fragment(board)) if board else "", full=full)
