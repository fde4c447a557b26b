"""How far a study has come against its plan."""

from collections import Counter

from django.db.models import Count, F, Q

from eqbench.reports.cache import CachedResult, CacheKey
from eqbench.reports.results.study import SampleDraw, StudyProgress
from eqbench.studies.models import Rater, Rating, Study


def progress_of(study: Study) -> StudyProgress:
    items = study.items.regular()
    drawn = items.filter(wanted__gt=0).values_list("wanted", F("missing") - F("extra_missing")).annotate(Count("pk"))
    sample = Counter({(wanted, missing): count for wanted, missing, count in drawn})
    ratings = Rating.objects.current().filter(rater__study=study)
    states = Counter(dict(ratings.values_list("state").annotate(Count("pk"))))
    scored = ratings.scored().for_reliability().counted()
    by_people = Q(rater__kind=Rater.Kind.HUMAN)
    counts = scored.aggregate(
        people=Count("rater", distinct=True, filter=by_people),
        judges=Count("rater", distinct=True, filter=~by_people),
        human_ratings=Count("pk", filter=by_people),
        surplus=Count("pk", filter=Q(purpose=Rating.Purpose.SURPLUS)),
        imported=Count("pk", filter=Q(rubric_hash="")),
    )
    unit = "conversations" if study.unit.is_part_of_conversation else "items"
    return StudyProgress(
        items=items.count(),
        items_without_text=items.filter(has_text=False).count(),
        sample=sample.total(),
        sample_finished=sum(count for (_, missing), count in sample.items() if not missing),
        ratings_wanted=sum(count * wanted for (wanted, _), count in sample.items()),
        ratings_in=sum(count * (wanted - missing) for (wanted, missing), count in sample.items()),
        **counts,
        skipped=states[Rating.State.SKIPPED],
        flagged=states[Rating.State.BROKEN] + states[Rating.State.DISTRESSING],
        draws=[
            SampleDraw(draw.get_method_display(), draw.population, draw.size, study.seed, bool(draw.sealed_at), unit)
            for draw in study.draws.order_by("pk")
        ],
    )


_CACHED = CachedResult("progress", StudyProgress, progress_of, times_quicker=20)
refresh_progress = _CACHED.refresh


def cached_progress(study: Study, state: CacheKey | None = None) -> StudyProgress:
    """Returns the progress for a page. A large study's is that of the previous visit, while a job counts again."""
    return _CACHED.available(study, state).result or _CACHED.current(study)
