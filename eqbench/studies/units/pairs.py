"""Storing the items of a pair study. Its transcripts are not items themselves."""

from collections.abc import Mapping

from django.db.models import Q

from eqbench.studies.items.sampling import queue_position
from eqbench.studies.loading.facts import Claims
from eqbench.studies.models import Item, Study, Transcript
from eqbench.studies.ratings.storage import CHUNK, chunks, ids_by_key

# One transcript with this key, and no text, stands for the sides of pairs that are known only from their ratings.
UNKNOWN_SIDE = ""
_SIDES = ("transcript_a", "transcript_b")


def store_pairs(study: Study, claimed: Mapping[str, Claims], wanted: int) -> tuple[list[str], list[str]]:
    """The keys of the new pairs, and of those whose sides have become known."""
    stored = {
        item.key: item
        for keys in chunks(list(claimed))
        for item in study.items.filter(key__in=keys).select_related("transcript", "transcript_b")
    }
    named = {str(claims.values[side][0]) for claims in claimed.values() for side in _SIDES if side in claims.values}
    id_of = ids_by_key(study.transcripts.all(), {UNKNOWN_SIDE, *named})
    new, updated = [], []
    for key, claims in claimed.items():
        item = stored.get(key) or Item(study=study, key=key, wanted=wanted, position=queue_position(study, key))
        known: dict[str, object] = {}
        if item.transcript_b:
            known = {"transcript_a": item.transcript.key, "transcript_b": item.transcript_b.key, "turn": item.turn}
        if (sides := claims.beyond(known)) and not known:
            item.transcript_id, item.transcript_b_id = (id_of[str(sides[side])] for side in _SIDES)
            item.turn = turn if isinstance(turn := sides["turn"], int) else None
            if item.pk:
                updated.append(item)
        elif not item.pk:
            if UNKNOWN_SIDE not in id_of:
                id_of[UNKNOWN_SIDE] = study.transcripts.create(key=UNKNOWN_SIDE).pk
            item.transcript_id = id_of[UNKNOWN_SIDE]
        if not item.pk:
            new.append(item)
    Item.objects.bulk_create(new, batch_size=CHUNK)
    Item.objects.bulk_update(updated, ["transcript", "transcript_b", "turn"], batch_size=100)
    return [item.key for item in new], [item.key for item in updated]


def pairs_with(study: Study, transcripts: list[Transcript]) -> list[str]:
    either_side = Q(transcript__in=transcripts) | Q(transcript_b__in=transcripts)
    return list(study.items.filter(either_side).values_list("key", flat=True))
