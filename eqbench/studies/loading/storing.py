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
from eqbench.studies.loading.journal import Journal, Table
from eqbench.studies.loading.pairs import store_pairs
from eqbench.studies.loading.raters import store_raters
from eqbench.studies.loading.ratings import ask_what_was_answered, store_scores
from eqbench.studies.loading.replacing import set_old_versions_aside
from eqbench.studies.loading.spool import Spool
from eqbench.studies.models import Item, ItemQuerySet, Rater, Rating, Study, Transcript
from eqbench.studies.plan.lifecycle import note_change
from eqbench.studies.ratings.storage import chunks, count_missing, ids_by_key, lock_items, recount, with_keys

TRANSCRIPT_FIELDS = ("text_id", "reply_words", "model", "scenario", "language", "simulated")
_plain_values = attrgetter("key", *TRANSCRIPT_FIELDS)
_ADD_TEXT = "INSERT INTO studies_text (digest, messages) VALUES (%s, %s) ON CONFLICT DO NOTHING"


def raters_in(spool: Spool, batch: Batch) -> dict[str, Facts]:
    return {name: spool.raters[name] for name in dict.fromkeys(map(attrgetter("rater"), batch.ratings))}


def _items_named(study: Study, batch: Batch) -> list[ItemQuerySet]:
    if study.unit.is_comparison:
        return with_keys(study.items.all(), batch.pairs)
    # Given the items' study too, SQLite would read all of them for each batch.
    named = with_keys(study.transcripts.all(), batch.transcripts)
    return [Item.objects.filter(transcript__in=transcripts) for transcripts in named]


def _has_only_scores(batch: Batch) -> bool:
    """Tells whether the batch says nothing about its items, which a participant's own answers do."""
    if any(facts.values or facts.fallbacks for facts in (*batch.transcripts.values(), *batch.pairs.values())):
        return False
    return not (batch.subsets or any(rating.is_own for rating in batch.ratings.values()))


def may_conflict(study: Study, batch: Batch) -> bool:
    """Tells whether the study could refuse the batch. It never refuses only scores by raters new to their items."""
    if not _has_only_scores(batch):
        return True
    rated = {(key.item, key.rater) for key in batch.ratings}
    stored = (Rating.objects.filter(item__in=items) for items in _items_named(study, batch)) if rated else ()
    return any(not rated.isdisjoint(ratings.values_list("item__key", "rater__name")) for ratings in stored)


def store_batch(study: Study, spool: Spool, batch: Batch, journal: Journal, replace: bool) -> Counter[str]:
    """Returns counts that are named as in `Loaded`. The caller holds the study's lock."""
    # Raters come before items, which is the order in which the queue locks them.
    raters, counts = store_raters(study, raters_in(spool, batch), journal, replace)
    if item_ids := _items_that_stay(study, batch):
        lock_items(list(item_ids.values()))
        return counts + store_scores(batch.ratings, item_ids, raters, journal, replace)
    if replace:
        counts += set_old_versions_aside(study, spool, batch, journal)
    stored = {row.key: row for part in with_keys(study.transcripts.all(), batch.transcripts) for row in part}
    with journal.watching(_items_named(study, batch) if stored or batch.pairs else ()):
        return counts + _store_items_and_ratings(study, spool, batch, stored, raters, journal, replace)


def _items_that_stay(study: Study, batch: Batch) -> dict[str, int]:
    """Returns the rated items' ids by key, if the study has them all and the batch brings nothing but scores."""
    rated = {key.item for key in batch.ratings} if _has_only_scores(batch) else set()
    named = batch.pairs if study.unit.is_comparison else batch.transcripts
    if len(batch.transcripts) + len(batch.pairs) > len(named) or {*map(study.unit.conversation_of, rated)} != {*named}:
        return {}
    item_ids = ids_by_key(study.items.all(), rated)
    return item_ids if len(item_ids) == len(rated) else {}


def _store_items_and_ratings(
    study: Study,
    spool: Spool,
    batch: Batch,
    stored: dict[str, Transcript],
    raters: Mapping[str, Rater],
    journal: Journal,
    replace: bool,
) -> Counter[str]:
    digests = {str(digest) for facts in batch.transcripts.values() if (digest := facts.get("text_id"))}
    sql.execute_many(_ADD_TEXT, spool.texts(sorted(digests)))
    counts = Counter[str]()
    transcripts, added, edited = _store_transcripts(study, batch.transcripts, stored, journal, replace, counts)
    wanted, rated = study.ratings_per_item if study.human_sample is None else 0, {key.item for key in batch.ratings}
    changed = {transcript.key for transcript in added + edited}
    new_items, updated_items = store_items(
        study, transcripts, batch.transcripts, {row.key for row in added}, changed, rated, wanted, journal.number
    )
    new_pairs, updated_pairs = store_pairs(study, batch.pairs, transcripts, wanted, journal, replace)
    new, updated = new_items + new_pairs, updated_items + updated_pairs
    # The text of these may have arrived.
    touched = new + updated + (_items_with(edited) if study.unit.is_comparison else [])
    item_ids = ids_by_key(study.items.all(), {*touched, *batch.subsets, *rated})
    lock_items(list(item_ids.values()))
    narrowed = _store_subsets(batch.subsets, item_ids, journal, replace, counts) - {*new, *updated}
    counts += store_scores(batch.ratings, item_ids, raters, journal, replace)
    own = [item_ids[key.item] for key, rating in batch.ratings.items() if rating.is_own]
    ask_what_was_answered(study, own)
    # Only a rating that was made here can be surplus, and a new item has none.
    count_missing([item_ids[key] for key in new])
    recount([*own, *(item_ids[key] for key in touched[len(new) :])])
    if touched or narrowed or edited:
        note_change(study)
    return counts + Counter(
        new_items=len(new),
        updated_items=len(updated) + len(narrowed),
        transcripts=0 if study.unit.is_whole_transcript else sum(bool(row.text_id) for row in added + edited),
        details_only=0 if study.unit.is_whole_transcript else sum(not row.text_id for row in added + edited),
    )


def values_of(transcript: Transcript) -> dict[str, object]:
    """Returns what is known about it, under the names that `Facts` has."""
    known = {name: value for name in TRANSCRIPT_FIELDS if (value := getattr(transcript, name))}
    return known | {DETAIL + name: value for name, value in transcript.details.items()}


def set_values(transcript: Transcript, values: Mapping[str, object]) -> None:
    """Takes values as `values_of` names them. None empties one."""
    for name, value in values.items():
        if not name.startswith(DETAIL):
            setattr(transcript, name, getattr(Transcript(), name) if value is None else value)
        elif value is None:
            transcript.details.pop(name.removeprefix(DETAIL), None)
        else:
            transcript.details[name.removeprefix(DETAIL)] = value


def _store_transcripts(
    study: Study,
    by_key: Mapping[str, Facts],
    stored: dict[str, Transcript],
    journal: Journal,
    replace: bool,
    counts: Counter[str],
) -> tuple[dict[str, Transcript], list[Transcript], list[Transcript]]:
    """Returns all of them by key, then the new ones, and then the edited ones. It counts the replaced details."""
    new, edited, repeated = [], [], {}
    for key, facts in by_key.items():
        transcript = stored.get(key) or Transcript(study_id=study.pk, key=key, load_number=journal.number)
        additions = facts.additions_to(known := values_of(transcript) if key in stored else {}, replace=replace)
        if facts.fallbacks and not transcript.former_key:
            additions |= _from_ratings(facts, known, replace, counts)
        if transcript.former_key and additions:
            raise facts.place.refusal(f"{key} is an old version of {transcript.former_key}, and cannot be changed.")
        if "text_id" in additions:
            additions["reply_words"] = facts.get("reply_words")
        set_values(transcript, additions)
        if known and (names := known.keys() & facts.values.keys()):
            repeated[key] = transcript.load_number, names
            counts["replaced_details"] += len((names & additions.keys()) - {"text_id", "reply_words"})
        if key not in stored:
            new.append(transcript)
        elif additions:
            edited.append(transcript)
            journal.note(Table.TRANSCRIPT, key, {name: known.get(name) for name in additions}, additions)
            sql.save(transcript)
    journal.repeat(Table.TRANSCRIPT, repeated)
    rows = ((*_plain_values(row), json.dumps(row.details) if row.details else "{}") for row in new)
    sql.insert(Transcript, ("key", *TRANSCRIPT_FIELDS, "details"), rows, study_id=study.pk, load_number=journal.number)
    ids = ids_by_key(study.transcripts.all(), (transcript.key for transcript in new))
    for transcript in new:
        transcript.pk, stored[transcript.key] = ids[transcript.key], transcript
    return stored, new, edited


def _from_ratings(facts: Facts, known: Mapping[str, object], replace: bool, counts: Counter[str]) -> dict[str, object]:
    """Returns what ratings add to a transcript's details, and counts what they say otherwise."""
    given, additions = facts.values, {}
    for name, value in (facts.fallbacks or {}).items():
        if name not in given and (name not in known or (replace and known[name] != value)):
            additions[name] = value
            counts["replaced_details"] += name in known
        else:
            counts["other_details"] += given.get(name, known.get(name)) != value
    return additions


def _items_with(transcripts: list[Transcript]) -> list[str]:
    on_either_side = Q(transcript__in=transcripts) | Q(transcript_b__in=transcripts)
    return list(Item.objects.filter(on_either_side).values_list("key", flat=True))


def _store_subsets(
    by_key: Mapping[str, Facts], item_ids: Mapping[str, int], journal: Journal, replace: bool, counts: Counter[str]
) -> set[str]:
    """Returns the keys of the items that are asked about other dimensions from now on. It counts replaced ones."""
    stored: dict[str, Item] = {}
    for ids in chunks([item_ids[key] for key in by_key]):
        stored |= {item.key: item for item in Item.objects.filter(pk__in=ids).exclude(dimension_keys=[])}
    journal.repeat(Table.ITEM, {key: (item.load_number, ["dimension_keys"]) for key, item in stored.items()})
    items_by_subset: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for key, facts in by_key.items():
        known = {"dimensions": stored[key].dimension_keys} if key in stored else {}
        if additions := facts.additions_to(known, replace=replace):
            counts["replaced_details"] += len(known)
            items_by_subset[tuple(cast(list[str], additions["dimensions"]))].append(key)
    for subset, keys in items_by_subset.items():
        for ids in chunks([item_ids[key] for key in keys]):
            Item.objects.filter(pk__in=ids).update(dimension_keys=subset)
    return {key for keys in items_by_subset.values() for key in keys}
