"""A study's cards as the console shows them: cached, since fitting one is slow."""

from django.db.models import Exists, OuterRef, QuerySet

from eqbench.console.queries.cards import calibrated_judges, card_of
from eqbench.console.queries.plan import group_like, groups_in
from eqbench.errors import Refusal
from eqbench.reports.cache import Available, CachedResult
from eqbench.reports.calibration.card import Card
from eqbench.reports.results import Result
from eqbench.studies.models import Rater, Rating, Study
from eqbench.studies.text import quoted


class StudyCards(Result):
    """By the calibrated judge's name: its card as JSON, or the reason why it has none."""

    cards: dict[str, str]
    reasons: dict[str, str]


def _computed(study: Study, reference: str | None = None) -> StudyCards:
    cards, reasons = {}, {}
    for judge in calibrated_judges(study).filter(hidden=False):
        try:
            card = card_of(study, judge.calibrated_from, name=judge.name, reference=reference)
            cards[judge.name] = card.model_dump_json()
        except Refusal as refusal:
            reasons[judge.name] = str(refusal)
    return StudyCards(cards, reasons)


CARDS = CachedResult("cards", StudyCards, _computed)
refresh_cards = CARDS.refresh


def available_card(judge: Rater, reference: str = "") -> Available[Card]:
    """Returns a calibrated judge's card, and refuses where it has none. `reference` replaces the plan's group."""
    if judge.hidden:
        raise Refusal(f"The judge {judge.name} is hidden, so it has no card. An admin can show it again.")
    study = judge.study
    if reference and not group_like(study, reference):
        known = ", ".join(groups_in(study)) or "none"
        raise Refusal(f"The study has no group of raters named {quoted(reference)}. It has: {known}.")
    found = CARDS.against(reference).available(study)
    if found.result and not found.pending and judge.name in found.result.reasons:
        raise Refusal(found.result.reasons[judge.name])
    text = found.result and found.result.cards.get(judge.name)
    return Available(Card.model_validate_json(text) if text else None, found.computed_at, found.pending, found.failure)


def judges_with_scores(study: Study) -> QuerySet[Rater]:
    scored = Rating.objects.scored().filter(rater=OuterRef("pk"))
    return study.raters.filter(Exists(scored), kind=Rater.Kind.JUDGE).order_by("name")
