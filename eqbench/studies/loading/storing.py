"""Checks one batch of a load against the study and writes it, inside the caller's transaction."""

import json
from collections import Counter, defaultdict
from collections.abc import Mapping
from operator import attrgetter
from typing import cast

from django.db.models import Q

from eqbench.studies.database import sql
from eqbench.studies.loading.facts import DETAIL, Batch, Facts
from eqbench.studies.loading.items import store_items
from eqbench.studies.loading.pairs import store_pairs
from eqbench.studies.loading.ratings import ask_what_was_answered, store_raters, store_scores
from eqbench.studies.loading.spool import Spool
from eqbench.studies.models import Item, Study, Transcript
from eqbench.studies.plan.lifecycle import note_change
from eqbench.studies.ratings.storage import chunks, ids_by_key, lock_items, recount

_TRANSCRIPT_FIELDS = ("text_id", "reply_words", "model", "scenario", "language", "simulated")
_ADD_TEXT = "INSERT INTO studies_text (digest, messages) VALUES (%s, %s) ON CONFLICT DO NOTHING"


def store_batch(study: Study, spool: Spool, batch: Batch) -> Counter[str]:
    """Returns counts that are named as in `Loaded`. The caller holds the study's lock."""
    digests = {str(digest) for facts in batch.transcripts.values() if (digest := facts.get("text_id"))}
    sql.execute_many(_ADD_TEXT, spool.texts(sorted(digests)))
    transcripts, added, edited = _store_transcripts(study, batch.transcripts)
    wanted, rated = study.ratings_per_item if study.human_sample is None else 0, {key.item for key in batch.ratings}
    changed = {transcript.key for transcript in added + edited}
    new_items, updated_items = store_items(study, transcripts, batch.transcripts, changed, rated, wanted)
    new_pairs, updated_pairs = store_pairs(study, batch.pairs, transcripts, wanted)
    new, updated = new_items + new_pairs, updated_items + updated_pairs
    # The text of these may have arrived.
    touched = new + updated + (_items_with(study, edited) if study.unit.is_comparison else [])
    item_ids = ids_by_key(study.items.all(), {*touched, *batch.subsets, *rated})
    # Raters come before items, which is the order in which the queue locks them.
    raters, changed_raters = store_raters(study, {key.rater: spool.raters[key.rater] for key in batch.ratings})
    lock_items(list(item_ids.values()))
    narrowed = _store_subsets(batch.subsets, item_ids) - {*new, *updated}
    new_scores, new_failures = store_scores(batch.ratings, item_ids, raters)
    own = [item_ids[key.item] for key, rating in batch.ratings.items() if rating.is_own]
    ask_what_was_answered(study, own)
    recount([*own, *(item_ids[key] for key in touched)])
    if touched or narrowed or changed_raters:
        note_change(study)
    return Counter(
        new_items=len(new),
        updated_items=len(updated) + len(narrowed),
        changed_raters=changed_raters,
        new_scores=new_scores,
        new_failures=new_failures,
        known_scores=sum(len(rating.scores.values) for rating in batch.ratings.values()) - new_scores,
        transcripts=0 if study.unit.is_whole_transcript else sum(bool(row.text_id) for row in added + edited),
    )


def _store_transcripts(
    study: Study, by_key: Mapping[str, Facts]
) -> tuple[dict[str, Transcript], list[Transcript], list[Transcript]]:
    """Returns all of them by key, then the new ones, and then the edited ones."""
    stored = {row.key: row for keys in chunks(list(by_key)) for row in study.transcripts.filter(key__in=keys)}
    new, edited = [], []
    for key, facts in by_key.items():
        transcript = stored.get(key) or Transcript(study_id=study.pk, key=key)
        known = {name: value for name in _TRANSCRIPT_FIELDS if (value := getattr(transcript, name))}
        additions = facts.additions_to(known | {DETAIL + name: value for name, value in transcript.details.items()})
        for name, value in additions.items():
            if name.startswith(DETAIL):
                transcript.details[name.removeprefix(DETAIL)] = value
            else:
                setattr(transcript, name, value)
        if key not in stored:
            new.append(transcript)
        elif additions:
            edited.append(transcript)
            sql.save(transcript)
    plain = ("study_id", "key", *_TRANSCRIPT_FIELDS)
    sql.insert(Transcript, (*plain, "details"), ((*attrgetter(*plain)(row), json.dumps(row.details)) for row in new))
    ids = ids_by_key(study.transcripts.all(), (transcript.key for transcript in new))
    for transcript in new:
        transcript.pk, stored[transcript.key] = ids[transcript.key], transcript
    return stored, new, edited


def _items_with(study: Study, transcripts: list[Transcript]) -> list[str]:
    on_either_side = Q(transcript__in=transcripts) | Q(transcript_b__in=transcripts)
    return list(study.items.filter(on_either_side).values_list("key", flat=True))


def _store_subsets(by_key: Mapping[str, Facts], item_ids: Mapping[str, int]) -> set[str]:
    """Returns the keys of the items that are asked about fewer dimensions from now on."""
    stored: dict[str, list[str]] = {}
    for ids in chunks([item_ids[key] for key in by_key]):
        stored.update(Item.objects.filter(pk__in=ids).exclude(dimension_keys=[]).values_list("key", "dimension_keys"))
    items_by_subset: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for key, facts in by_key.items():
        if additions := facts.additions_to({"dimensions": stored[key]} if key in stored else {}):
            items_by_subset[tuple(cast(list[str], additions["dimensions"]))].append(key)
    for subset, keys in items_by_subset.items():
        for ids in chunks([item_ids[key] for key in keys]):
            Item.objects.filter(pk__in=ids).update(dimension_keys=subset)
    return {key for keys in items_by_subset.values() for key in keys}
