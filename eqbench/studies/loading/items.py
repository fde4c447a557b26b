"""Stores the items that the study's unit makes of its transcripts."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from functools import cache, partial
from itertools import starmap

from eqbench.errors import Refusal
from eqbench.studies.database import sql
from eqbench.studies.items.sampling import queue_position
from eqbench.studies.loading.facts import Facts
from eqbench.studies.models import Item, Study, Text, Transcript
from eqbench.studies.ratings.storage import ids_by_key
from eqbench.studies.transcripts.messages import Message
from eqbench.studies.units.base import Conversation, NewItem

_COLUMNS = ("transcript_id", "position", "key", "turn", "turn_words", "dimension_keys", "status")


def insert_items(
    study: Study,
    items: Iterable[tuple[Transcript, NewItem]],
    wanted: int,
    draw_id: int | None = None,
    load_number: int | None = None,
) -> None:
    def row(transcript: Transcript, item: NewItem) -> tuple[object, ...]:
        position = study.unit.queue_position(queue_position(study, transcript.key), item.turn)
        status = "regular" if item.is_asked else "withdrawn"
        asked = json.dumps(item.dimension_keys) if item.dimension_keys else "[]"
        return transcript.id, position, item.key, item.turn, item.turn_words, asked, status

    rows = starmap(row, items)
    sql.insert(Item, _COLUMNS, rows, study_id=study.pk, wanted=wanted, draw_id=draw_id, load_number=load_number)


def store_items(
    study: Study,
    transcripts: Mapping[str, Transcript],
    facts: Mapping[str, Facts],
    added: Collection[str],
    changed: Collection[str],
    rated: Collection[str],
    wanted: int,
    load_number: int | None,
) -> tuple[list[str], list[str]]:
    """Makes the items of `changed` transcripts, and `rated` ones that are missing. Returns the new and updated keys.

    The `added` transcripts have no items yet.
    """
    unit, known = study.unit, defaultdict[str, set[str]](set)
    may_be_stored = [key for key in rated if unit.conversation_of(key) not in added]
    for key in set(rated) - ids_by_key(study.items.all(), may_be_stored).keys():
        known[unit.conversation_of(key)].add(key)
    affected = [transcript for key, transcript in transcripts.items() if key in changed or key in known]
    with_items = [row.pk for row in affected if row.key not in added]
    stored = {item.key: item for item in Item.objects.filter(transcript__in=with_items)}
    for key in stored:
        known[unit.conversation_of(key)].add(key)

    @cache
    def texts() -> dict[str, Text]:
        return Text.objects.in_bulk([transcript.text_id for transcript in affected if transcript.text_id])

    def read_messages(transcript: Transcript) -> list[Message]:
        return list(texts()[transcript.text_id].messages) if transcript.text_id else []

    # A turn that comes later than the others of its conversation goes to people if they do.
    places = {item.transcript_id: (item.wanted, item.draw_id) for item in stored.values()}
    new, updated = defaultdict[tuple[int, int | None], list[tuple[Transcript, NewItem]]](list), []
    for transcript in affected:
        key = transcript.key
        try:
            conversation = Conversation(key, partial(read_messages, transcript), transcript.subset, known[key])
            items = unit.make_items(study.rubric, conversation)
        except Refusal as refusal:
            raise facts[key].place.refusal(str(refusal)) from refusal
        for item in items:
            if item.key not in stored:
                new[places.get(transcript.pk, (wanted, None))].append((transcript, item))
            elif key in changed:
                updated.append(item.key)
                _update(study, stored[item.key], item)
    for place, alike in new.items():
        insert_items(study, alike, *place, load_number)
    return [item.key for alike in new.values() for _, item in alike], updated


def _update(study: Study, stored: Item, item: NewItem) -> None:
    # An item without dimensions of its own has nothing that depends on its transcript.
    if not item.dimension_keys:
        return
    stored.turn_words = item.turn_words
    if not study.design.has_participants:
        stored.dimension_keys = item.dimension_keys
        if stored.status == Item.Status.REGULAR and not item.is_asked:
            stored.status = Item.Status.WITHDRAWN
    sql.save(stored, ["turn_words", "dimension_keys", "status"])
