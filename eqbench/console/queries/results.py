"""The results that an account may read."""

from dataclasses import replace

from eqbench.console.queries.planner import terms_of
from eqbench.reports.analysis.report import Report
from eqbench.reports.cache import Available, CacheKey
from eqbench.reports.formats.drawn import DrawnReport
from eqbench.reports.leaderboard.result import Leaderboard
from eqbench.reports.leaderboard.study import LEADERBOARD, DrawnLeaderboard
from eqbench.reports.study_report import PSEUDONYMOUS, TUNING, computed_report, study_report
from eqbench.studies.models import Study


def is_split(study: Study) -> bool:
    return study.items.regular().filter(for_tuning=True).exists()


def available_report(study: Study, *, for_tuning: bool = False, reference: str = "") -> Available[Report]:
    """Returns the report with its next steps priced at the study's own pay. `reference` replaces the plan's."""
    available = (TUNING if for_tuning else PSEUDONYMOUS).against(reference).available(study)
    return replace(available, result=available.result.priced(terms_of(study))) if available.result else available


def drawn_report(study: Study, state: CacheKey, *, for_tuning: bool, reference: str) -> Available[DrawnReport]:
    return (TUNING if for_tuning else PSEUDONYMOUS).against(reference).drawn(DrawnReport, study, state)


def named_report(study: Study, *, for_tuning: bool = False, reference: str | None = None) -> Report:
    """Returns the command line's report, which is always current and has imported raters' names."""
    if for_tuning or reference:
        return computed_report(study, for_tuning=for_tuning, named=True, reference=reference).priced(terms_of(study))
    return study_report(study).priced(terms_of(study))


def available_leaderboard(study: Study, reference: str = "") -> Available[Leaderboard]:
    return LEADERBOARD.against(reference).available(study)


def drawn_leaderboard(study: Study, reference: str) -> Available[DrawnLeaderboard]:
    return LEADERBOARD.against(reference).drawn(DrawnLeaderboard, study)
