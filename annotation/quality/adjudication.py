"""Lets someone who sees people's scores, and never a judge's, settle disputed items."""

from collections.abc import Mapping

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from annotation.models import Referral
from eqbench.studies.models import Item, Rater, Rating, Study
from eqbench.studies.ratings.raters import lock_rater
from eqbench.studies.ratings.storage import lock_items, store_ratings
from eqbench.studies.transcripts.shown import shown_text


@transaction.atomic
def refer(study: Study, keys_by_item: Mapping[int, list[str]]) -> None:
    """Refers the dimensions, in addition to any that were referred before."""
    for item_id, keys in keys_by_item.items():
        referral, _ = Referral.objects.get_or_create(item_id=item_id, defaults={"dimension_keys": []})
        referral.dimension_keys, referral.decided_at = study.rubric.keys_for([*referral.dimension_keys, *keys]), None
        referral.save()


def referrals_of(study: Study) -> QuerySet[Referral]:
    return Referral.objects.filter(item__study=study, item__status=Item.Status.REGULAR).order_by("pk")


def peoples_ratings(item: Item) -> QuerySet[Rating]:
    ratings = item.ratings.scored().counted().filter(rater__kind=Rater.Kind.HUMAN)
    return ratings.exclude(purpose__in=Rating.RULINGS).order_by("pk")


def ruling_on(item: Item) -> Rating | None:
    return item.ratings.scored().counted().filter(purpose=Rating.Purpose.ADJUDICATION).order_by("pk").last()


@transaction.atomic
def adjudicate(referral: Referral, adjudicator: Rater, scores: Mapping[str, object], comment: str) -> None:
    """Stores a ruling, which supersedes any earlier one on the item."""
    study = adjudicator.study
    rating = Rating(
        item=referral.item,
        rater=adjudicator,
        purpose=Rating.Purpose.ADJUDICATION,
        scores=study.rubric.check(scores, referral.dimension_keys),
        comment=comment,
        rubric_hash=study.rubric.digest,
        text_hash=shown_text(study, referral.item_id).digest,
    )
    lock_rater(adjudicator)
    lock_items([referral.item_id])
    store_ratings([rating], superseding=list(referral.item.ratings.current().filter(purpose=rating.purpose)))
    Referral.objects.filter(pk=referral.pk).update(decided_at=timezone.now())
