"""Takes a person who has withdrawn out of every copy that reports store."""

from eqbench.reports.models import CacheEntry
from eqbench.studies.models import Rater


def forget(*, rater: Rater, with_ratings: bool, conversation_items: list[int], **_: object) -> None:
    # Not at the top, or every command would load the statistics.
    from eqbench.reports.releases.lifecycle import revoke_those_with

    CacheEntry.objects.filter(study=rater.study_id).delete()
    if with_ratings:
        revoke_those_with(rater, conversation_items)
