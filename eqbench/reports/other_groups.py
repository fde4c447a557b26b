"""The job that refreshes a report or a leaderboard against another group of raters than the plan's."""

from typing import Any

from eqbench.errors import Refusal
from eqbench.reports.cache import CachedResult
from eqbench.reports.leaderboard.study import LEADERBOARD
from eqbench.reports.models import CacheEntry
from eqbench.reports.study_report import PSEUDONYMOUS, TUNING

_RESULTS: tuple[CachedResult[Any], ...] = (PSEUDONYMOUS, TUNING, LEADERBOARD)


def refresh(entry_id: int) -> None:
    entries = CacheEntry.objects.filter(pk=entry_id)
    for study_id, kind, reference in entries.values_list("study", "kind", "reference"):
        for cached in (each.against(reference) for each in _RESULTS):
            try:
                if cached.kind == kind:
                    cached.refresh(study_id)
            except Refusal:
                # The group has no ratings any more. The next visit then says so.
                entries.delete()
