"""Loading files into a study: all of them or nothing, in any order, and harmless to repeat."""

import tempfile
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from django.db import transaction

from eqbench.studies import readers
from eqbench.studies.models import Item, Rater, Rating, Study, Text, Transcript
from eqbench.studies.ratings import CHUNK, lock_items, recount, store_ratings
from eqbench.studies.readers.records import Record
from eqbench.studies.sampling import draw_sample, queue_position
from eqbench.studies.staging import DETAIL, Claims, Staging

_TRANSCRIPT_FIELDS = ("text_id", "model", "scenario", "language", "simulated")
_RATER_FIELDS = ("kind", "group", "simulated")
_TEXTS_AT_ONCE = 200


@dataclass(frozen=True)
class Loaded:
    new_items: int
    updated_items: int
    new_scores: int
    known_scores: int
    blank_scores: int


def load_files(study: Study, paths: Iterable[Path]) -> Loaded:
    return load_records(study, (record for path in paths for record in readers.read(path)))


def load_records(study: Study, records: Iterable[Record]) -> Loaded:
    with tempfile.TemporaryFile("w+", encoding="ascii") as spool:
        staging = Staging(study.rubric, spool)
        for record in records:
            staging.add(record)
        with transaction.atomic():
            # One load at a time for each study.
            Study.objects.select_for_update(no_key=True).get(pk=study.pk)
            return _store(study, staging)


def _store(study: Study, staging: Staging) -> Loaded:
    texts = staging.texts()
    while some := list(islice(texts, _TEXTS_AT_ONCE)):
        Text.objects.bulk_create(some, ignore_conflicts=True)
    new, updated = _store_transcripts(study, staging.items)
    wanted = study.ratings_per_item if study.human_sample is None else 0
    Item.objects.bulk_create(
        (
            Item(
                study=study,
                key=one.key,
                transcript=one,
                wanted=wanted,
                position=queue_position(study, one.key),
            )
            for one in new
        ),
        batch_size=CHUNK,
    )
    item_ids = dict(study.items.values_list("key", "pk"))
    lock_items([item_ids[key] for key in staging.items])
    new_scores = _store_scores(staging, item_ids, _store_raters(study, staging.raters))
    if new or updated:
        draw_sample(study)
        recount([item_ids[one.key] for one in new + updated])
    given_scores = sum(len(claims.values) for claims in staging.ratings.values())
    return Loaded(len(new), len(updated), new_scores, given_scores - new_scores, staging.blank_scores)


def _refuse_near_misses(claimed: Mapping[str, Claims], stored: Iterable[str]) -> None:
    """R1 beside r1 may be one rater or two, and a guess either way would corrupt the figures."""
    spellings = {name.casefold(): name for name in stored}
    for name, claims in claimed.items():
        if (other := spellings.setdefault(name.casefold(), name)) != name:
            raise claims.place.refusal(
                f"{claims.subject} differs from {other} only in letter case. Spell them alike, or rename one."
            )


def _given(row: Transcript | Rater, fields: Iterable[str]) -> dict[str, object]:
    return {name: value for name in fields if (value := getattr(row, name))}


def _store_transcripts(study: Study, claimed: Mapping[str, Claims]) -> tuple[list[Transcript], list[Transcript]]:
    stored = {transcript.key: transcript for transcript in study.transcripts.all()}
    _refuse_near_misses(claimed, stored)
    new, updated = [], []
    for key, claims in claimed.items():
        transcript = stored.get(key) or Transcript(study=study, key=key)
        details = {DETAIL + name: value for name, value in transcript.details.items()}
        additions = claims.beyond(_given(transcript, _TRANSCRIPT_FIELDS) | details)
        for name, value in additions.items():
            if name.startswith(DETAIL):
                transcript.details[name.removeprefix(DETAIL)] = value
            else:
                setattr(transcript, name, value)
        if key not in stored:
            new.append(transcript)
        elif additions:
            updated.append(transcript)
    # As an upsert, because bulk_update takes minutes on a large study.
    Transcript.objects.bulk_create(
        new + updated,
        batch_size=CHUNK,
        update_conflicts=True,
        unique_fields=["study", "key"],
        update_fields=[*_TRANSCRIPT_FIELDS, "details"],
    )
    return new, updated


def _store_raters(study: Study, claimed: Mapping[str, Claims]) -> dict[str, int]:
    raters = {rater.name: rater for rater in study.raters.all()}
    _refuse_near_misses(claimed, raters)
    for name, claims in claimed.items():
        rater = raters.setdefault(name, Rater(study=study, name=name))
        if additions := claims.beyond(_given(rater, _RATER_FIELDS)):
            for field, value in additions.items():
                setattr(rater, field, value)
            rater.save()
    return {name: rater.pk for name, rater in raters.items()}


def _store_scores(staging: Staging, item_ids: Mapping[str, int], rater_ids: Mapping[str, int]) -> int:
    added = 0
    pairs = iter(sorted(staging.ratings))
    while some := list(islice(pairs, CHUNK)):
        on_these_items = Rating.objects.current().filter(item__in={item_ids[item] for item, _ in some})
        stored = {(rating.item_id, rating.rater_id): rating for rating in on_these_items}
        new, superseded = [], []
        for item, rater in some:
            rating = Rating(item_id=item_ids[item], rater_id=rater_ids[rater])
            earlier = stored.get((rating.item_id, rating.rater_id))
            additions = staging.ratings[item, rater].beyond(earlier.scores if earlier else {})
            if not additions:
                continue
            comments = staging.comments.get((item, rater), {})
            if earlier:
                # Dimensions may come in separate files.
                superseded.append(earlier)
                rating.scores, comments = earlier.scores, {earlier.comment: None} | comments
            rating.scores, rating.comment = rating.scores | additions, "\n".join(filter(None, comments))
            new.append(rating)
            added += len(additions)
        store_ratings(new, superseding=superseded)
    return added
