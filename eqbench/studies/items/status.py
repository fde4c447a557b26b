"""Setting aside and replacing items, and asking for more ratings of them."""

from dataclasses import replace
from itertools import count

from django.db import transaction
from django.db.models import Count, Exists, OuterRef, Subquery
from django.db.models.functions import Coalesce

from eqbench.errors import Refusal
from eqbench.studies.items.sampling import draw_sample, random_number, seal_draw
from eqbench.studies.models import Item, ItemQuerySet, Rating, Study
from eqbench.studies.plan.lifecycle import lock_study, note_ruling
from eqbench.studies.ratings.storage import chunks, lock_items, recount
from eqbench.studies.readers.records import ItemRecord


@transaction.atomic
def set_item_status(study: Study, item_ids: list[int], status: Item.Status) -> None:
    """Sets the items' status. Their ratings stay in the database, and count whenever the item is regular."""
    lock_study(study)
    note_ruling(study)
    lock_items(item_ids)
    for ids in chunks(item_ids):
        items = study.items.filter(pk__in=ids)
        items.update(status=status)
        if status != Item.Status.REGULAR:
            # The draw is made again without them. With their old place, they could come back into a sealed sample
            # that was not drawn from them.
            items.filter(draw__in=study.draws.filter(sealed_at=None)).update(draw=None, wanted=0)
        elif study.unit.is_part_of_conversation:
            _rejoin_conversations(items)
    draw_sample(study)
    study.draws.filter(sealed_at=None, items=None).delete()
    recount(item_ids)


def _rejoin_conversations(turns: ItemQuerySet) -> None:
    """Gives turns that are in no draw the place of their conversation, where that has one."""
    drawn = Item.objects.filter(transcript=OuterRef("transcript")).exclude(draw=None)[:1]
    place = {name: Subquery(drawn.values(name)) for name in ("draw", "wanted")}
    turns.filter(Exists(drawn), draw=None).update(**place)


def _replace_in_sample(old: Item, new: Item) -> None:
    Item.objects.filter(pk=new.pk).update(wanted=old.wanted, draw=old.draw_id)
    set_item_status(old.study, [old.pk], Item.Status.WITHDRAWN)
    # Otherwise restoring it would make the sample larger than the draw.
    Item.objects.filter(pk=old.pk, draw__isnull=False).update(wanted=0)
    recount([new.pk])


def put_back_in_sample(old: Item, new: Item) -> None:
    """Gives a replaced item its place again. The caller holds the study's lock, and sets both items' status."""
    lock_items([old.pk, new.pk])
    Item.objects.filter(pk=old.pk).update(wanted=new.wanted)
    Item.objects.filter(pk=new.pk, draw__isnull=False).update(wanted=0)
    recount([old.pk, new.pk])


@transaction.atomic
def replace_at_random(item: Item) -> Item:
    """Replaces an item by an undrawn one of the same batch, and if possible of the same model or models."""
    study = item.study
    if study.unit.is_part_of_conversation:
        raise Refusal("Turns are drawn with their whole conversation, so no other can take this one's place.")
    lock_study(study)
    seal_draw(study)
    spare = study.items.regular().filter(draw=item.draw_id, wanted=0, has_text=True, for_tuning=item.for_tuning)
    if not item.wanted:
        raise Refusal("It has no place in the human sample, or another item has taken that already.")
    if not (rows := list(spare.values_list("transcript__model", "transcript_b__model", "key", "pk"))):
        raise Refusal("There is no undrawn item to take its place. Set it aside, or upload a corrected transcript.")
    models = {item.transcript.model, item.transcript_b.model if item.transcript_b else None}
    *_, chosen = min(rows, key=lambda row: (set(row[:2]) != models, random_number(study.seed, "spare", row[2])))
    _replace_in_sample(item, replacement := Item.objects.get(pk=chosen))
    return replacement


@transaction.atomic
def replace_by_text(item: Item, corrected: ItemRecord) -> Item:
    """Replaces an item by a new one with the corrected text, because the ratings so far are of the old text."""
    # Here, since every command imports this module, and few of them load anything.
    from eqbench.studies.loading.load import load_records

    if not item.study.unit.is_whole_transcript or item.study.design.has_key:
        raise Refusal(
            "A pair, a turn or a test's question cannot be corrected. Set it aside, and "
            "load the corrected transcript with a new id."
        )
    if item.status != Item.Status.REGULAR:
        raise Refusal("Only an item that is in the study can be replaced. Bring it back first.")
    study, old = item.study, item.transcript
    lock_study(study)
    seal_draw(study)
    keys = (f"{item.key[:240]}~{number}" for number in count(2))
    key = next(key for key in keys if not study.items.filter(key=key).exists())
    facts = {name: getattr(old, name) for name in ("model", "scenario", "language", "simulated", "details")}
    load_records(study, [replace(corrected, key=key, dimensions=tuple(item.dimension_keys), **facts)])
    study.items.filter(key=key).update(for_tuning=item.for_tuning)
    _replace_in_sample(item, replacement := study.items.get(key=key))
    study.draws.filter(sealed_at=None, items=None).delete()
    return replacement


@transaction.atomic
def ask_for_extra_ratings(study: Study, item_ids: list[int], number: int) -> None:
    """Asks for `number` more ratings of each. They count toward gold labels only, as disagreement chose the items."""
    lock_items(item_ids)
    extra = Rating.objects.scored().filter(item=OuterRef("pk"), purpose=Rating.Purpose.EXTRA, rater__excluded_for="")
    so_far = Coalesce(Subquery(extra.values("item").annotate(count=Count("pk")).values("count")), 0)
    for ids in chunks(item_ids):
        # With none wanted, a request that was called off stays so if one of its raters is excluded later.
        study.items.filter(pk__in=ids).update(extra_wanted=so_far + number if number else 0)
    recount(item_ids)
