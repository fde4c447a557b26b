"""How far a study has come against its plan."""

from collections import Counter
from dataclasses import asdict, dataclass

from django.db.models import Count, F, Q

from eqbench.reports.analysis import Report
from eqbench.reports.cache import CachedResult, State
from eqbench.studies.models import Rater, Rating, Study


@dataclass(frozen=True)
class DrawRecord:
    method: str
    population: int
    size: int
    seed: int
    sealed: bool
    unit: str


@dataclass(frozen=True)
class Progress:
    """`ratings_in` counts people's ratings on the sample, up to each item's wanted number."""

    items: int
    items_without_text: int
    sample: int
    sample_finished: int
    ratings_wanted: int
    ratings_in: int
    people: int
    judges: int
    human_ratings: int
    surplus: int
    imported: int
    skipped: int
    flagged: int
    draws: list[DrawRecord]

    @property
    def plan_is_met(self) -> bool:
        return 0 < self.sample == self.sample_finished


def progress_of(study: Study) -> Progress:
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
    unit = "conversations" if study.rubric.has_turns else "items"
    return Progress(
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
            DrawRecord(draw.get_method_display(), draw.population, draw.size, study.seed, bool(draw.sealed_at), unit)
            for draw in study.draws.order_by("pk")
        ],
    )


_KEPT = CachedResult("progress", lambda study: asdict(progress_of(study)), times_quicker=20)
refresh_progress = _KEPT.refresh


def shown_progress(study: Study, state: State | None = None) -> Report:
    """For a page. A large study's is as of the previous look, while a job counts again."""
    return _KEPT.available(study, state).report or _KEPT.current(study)
