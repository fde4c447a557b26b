"""Withdrawing and replacing items, and asking for more ratings of them."""

from dataclasses import replace
from itertools import count

from django.db import transaction
from django.db.models import F

from eqbench.errors import Refusal
from eqbench.studies.items.sampling import draw_sample, random_number, seal_draw
from eqbench.studies.loading.load import load_records
from eqbench.studies.models import Item, Study
from eqbench.studies.plan.lifecycle import lock_study, note_ruling
from eqbench.studies.ratings.storage import chunks, lock_items, recount
from eqbench.studies.readers.records import ItemRecord


@transaction.atomic
def set_item_status(study: Study, item_ids: list[int], status: Item.Status) -> None:
    """Sets the items' status. Their ratings stay in the database, and count whenever the item is regular."""
    note_ruling(study)
    lock_items(item_ids)
    for ids in chunks(item_ids):
        study.items.filter(pk__in=ids).update(status=status)
    draw_sample(study)
    recount(item_ids)


def _replace_in_sample(old: Item, new: Item) -> None:
    Item.objects.filter(pk=new.pk).update(wanted=old.wanted, draw=old.draw_id)
    set_item_status(old.study, [old.pk], Item.Status.WITHDRAWN)
    # Otherwise restoring it would make the sample larger than the draw.
    Item.objects.filter(pk=old.pk, draw__isnull=False).update(wanted=0)
    recount([new.pk])


@transaction.atomic
def replace_at_random(item: Item) -> Item:
    """Replaces an item by an undrawn one of the same batch, and if possible of the same model or models."""
    study = item.study
    if study.unit.is_part_of_conversation:
        raise Refusal("Turns are drawn with their whole conversation, so no other can take this one's place.")
    lock_study(study)
    seal_draw(study)
    spare = study.items.regular().filter(draw=item.draw_id, wanted=0, has_text=True, for_tuning=item.for_tuning)
    if not item.wanted or not (
        rows := list(spare.values_list("transcript__model", "transcript_b__model", "key", "pk"))
    ):
        raise Refusal("There is no undrawn item to take its place. Withdraw it, or upload a corrected transcript.")
    models = {item.transcript.model, item.transcript_b.model if item.transcript_b else None}
    *_, chosen = min(rows, key=lambda row: (set(row[:2]) != models, random_number(study.seed, "spare", row[2])))
    _replace_in_sample(item, replacement := Item.objects.get(pk=chosen))
    return replacement


@transaction.atomic
def replace_by_text(item: Item, corrected: ItemRecord) -> Item:
    """Replaces an item by a new one with the corrected text, because the ratings so far are of the old text."""
    if not item.study.unit.is_whole_transcript or item.study.design.has_key:
        raise Refusal(
            "A pair, a turn or a test's question cannot be corrected. Withdraw it, and "
            "load the corrected transcript with a new id."
        )
    if item.status != Item.Status.REGULAR:
        raise Refusal("Only an item that is in the study can be replaced. Restore it first.")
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
    for ids in chunks(item_ids):
        study.items.filter(pk__in=ids).update(extra_wanted=F("extra_wanted") - F("extra_missing") + number)
    recount(item_ids)
