"""How far a study has come against its plan."""

from collections import Counter
from dataclasses import replace

from django.db.models import Count, Exists, F, OuterRef, Q, QuerySet, Sum

from eqbench.reports.cache import CachedResult, CacheKey
from eqbench.reports.changed_settings import changed_settings
from eqbench.reports.results.study import SampleDraw, SpotCheckProgress, StudyProgress
from eqbench.studies.items.resizing import rated_without_a_draw, sample_noun
from eqbench.studies.models import Draw, Item, Rater, Rating, Study


def progress_of(study: Study) -> StudyProgress:
    items = study.items.regular().planned()
    drawn = items.filter(wanted__gt=0).values_list("wanted", F("missing") - F("extra_missing")).annotate(Count("pk"))
    sample = Counter({(wanted, missing): count for wanted, missing, count in drawn})
    ratings = Rating.objects.current().filter(rater__study=study).planned()
    states = Counter(dict(ratings.values_list("state").annotate(Count("pk"))))
    scored = ratings.scored().for_reliability().counted()
    by_people = Q(rater__kind=Rater.Kind.HUMAN)
    counts = scored.aggregate(
        people=Count("rater", distinct=True, filter=by_people),
        judges=Count("rater", distinct=True, filter=~by_people & Q(rater__hidden=False)),
        human_ratings=Count("pk", filter=by_people & Q(is_partial=False)),
        surplus=Count("pk", filter=Q(purpose=Rating.Purpose.SURPLUS, is_partial=False)),
        imported=Count("pk", filter=Q(rubric_hash="")),
    )
    # A calibrated judge has no ratings of its own.
    counts["judges"] += study.raters.filter(hidden=False).exclude(calibrated_from=[]).count()
    of_the_item = Rating.objects.scored().for_reliability().filter(by_people, item=OuterRef("pk"))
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
        draws=_draws(study),
        spot_checks=spot_checks_of(study),
        rated_items_taken_out=study.items.exclude(status=Item.Status.REGULAR).filter(Exists(of_the_item)).count(),
        changed_settings=list(changed_settings(study)) or None,
    )


def _described(study: Study, draw: Draw) -> SampleDraw:
    unit = f"{sample_noun(study)}s"
    return SampleDraw(draw.get_method_display(), draw.population, draw.size, study.seed, bool(draw.sealed_at), unit)


def _draws(study: Study) -> list[SampleDraw]:
    draws = [_described(study, draw) for draw in study.draws.filter(is_spot_check=False).order_by("pk")]
    if draws and (rest := rated_without_a_draw(study)):
        return [replace(draws[0], method="all of them", population=rest, size=rest, sealed=True), *draws]
    return draws


def _models(items: QuerySet[Item]) -> set[str]:
    return {
        model
        for sides in items.values_list("transcript__model", "transcript_b__model").distinct()
        for model in sides
        if model
    }


def spot_checks_of(study: Study) -> list[SpotCheckProgress]:
    draws, checks = study.draws.filter(is_spot_check=True).order_by("pk"), []
    known = _models(study.items.regular().planned()) if draws else set()
    for draw in draws:
        items = study.items.regular().filter(draw=draw)
        done = F("wanted") - F("missing") + F("extra_missing")
        counts = items.aggregate(
            items=Count("pk"), ratings_wanted=Sum("wanted", default=0), ratings_in=Sum(done, default=0)
        )
        if counts["items"]:
            checks.append(SpotCheckProgress(sorted(_models(items) - known), **counts, draw=_described(study, draw)))
    return checks


_CACHED = CachedResult("progress", StudyProgress, progress_of, times_quicker=20, less_while_rating=1)
refresh_progress = _CACHED.refresh


def cached_progress(study: Study) -> StudyProgress:
    """A large study's is that of the previous request, while a job counts again."""
    return _CACHED.available(study).result or _CACHED.current(study)


def latest_progress(study: Study, state: CacheKey) -> tuple[StudyProgress, bool]:
    """Returns the progress for a page that updates itself, and whether a job is counting it again."""
    found = _CACHED.latest(study, state)
    return (found.result, found.pending) if found.result else (_CACHED.current(study), False)
