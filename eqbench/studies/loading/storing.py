"""One batch of a load, held against what the study has and then written, inside the caller's transaction."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping
from operator import attrgetter
from typing import NamedTuple, cast

from eqbench.studies.database import sql
from eqbench.studies.items.sampling import queue_position
from eqbench.studies.loading.facts import DETAIL, Batch, Claims, joined
from eqbench.studies.loading.staging import Staging
from eqbench.studies.models import Item, Rater, Rating, Study, Transcript
from eqbench.studies.plan.lifecycle import note_change
from eqbench.studies.ratings.raters import who_withdrew
from eqbench.studies.ratings.storage import chunks, ids_by_key, lock_items, recount, store_ratings
from eqbench.studies.units.pairs import pairs_with, store_pairs
from eqbench.studies.units.turns import ask_what_was_answered, store_turns

_TRANSCRIPT_FIELDS = ("text_id", "reply_words", "model", "scenario", "language", "simulated")
_RATER_FIELDS = ("kind", "group", "simulated")
_ADD_TEXT = "INSERT INTO studies_text (digest, messages) VALUES (%s, %s) ON CONFLICT DO NOTHING"


def store_batch(study: Study, staging: Staging, batch: Batch) -> Counter[str]:
    """Counts, named as in `Loaded`. The caller holds the study's lock."""
    digests = {str(claims.values["text_id"][0]) for claims in batch.items.values() if "text_id" in claims.values}
    sql.execute_many(_ADD_TEXT, staging.spool.texts(sorted(digests)))
    transcripts, changed = _store_transcripts(study, batch.items)
    wanted = study.ratings_per_item if study.human_sample is None else 0
    store_items = _pairs if study.rubric.is_on_pairs else _turns if study.rubric.has_turns else _whole_transcripts
    new, updated, touched = store_items(study, batch, transcripts, changed, wanted)
    item_ids = ids_by_key(study.items.all(), {*touched, *batch.subsets, *(item for item, *_ in batch.ratings)})
    # Raters before items, the order in which the queue locks them.
    rater_ids, changed_raters = store_raters(study, {name: staging.raters[name] for _, name, *_ in batch.ratings})
    lock_items(list(item_ids.values()))
    narrowed = _store_subsets(batch.subsets, item_ids) - {*new, *updated}
    people = {pk for name, pk in rater_ids.items() if staging.raters[name].values["kind"][0] == "human"}
    new_scores, new_failures = _store_ratings(batch, item_ids, rater_ids, people)
    own = [item_ids[key[0]] for key, rating in batch.ratings.items() if rating.is_own]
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
        transcripts=0 if store_items is _whole_transcripts else sum(bool(one.text_id) for one in transcripts + changed),
    )


class _Items(NamedTuple):
    """Keys. The `touched` are all whose text may have arrived."""

    new: list[str]
    updated: list[str]
    touched: list[str]


def _whole_transcripts(study: Study, _: Batch, new: list[Transcript], changed: list[Transcript], wanted: int) -> _Items:
    items = ((study.pk, one.key, one.pk, wanted, queue_position(study, one.key)) for one in new)
    sql.insert(Item, ("study_id", "key", "transcript_id", "wanted", "position"), items)
    return _Items(*([one.key for one in some] for some in (new, changed, new + changed)))


def _pairs(study: Study, batch: Batch, _: list[Transcript], changed: list[Transcript], wanted: int) -> _Items:
    new, updated = store_pairs(study, batch.pairs, wanted)
    return _Items(new, updated, new + updated + pairs_with(study, changed))


def _turns(study: Study, batch: Batch, added: list[Transcript], changed: list[Transcript], wanted: int) -> _Items:
    new, updated = store_turns(
        study, batch.items, {item for item, *_ in batch.ratings}, {one.key for one in added + changed}, wanted
    )
    return _Items(new, updated, new + updated)


def spellings_of(names: Iterable[str]) -> dict[str, str]:
    return {name.casefold(): name for name in names}


def refuse_near_misses(claimed: Mapping[str, Claims], spellings: dict[str, str]) -> None:
    """R1 beside r1 may be one rater or two, and a guess either way would corrupt the figures."""
    for name, claims in claimed.items():
        if (other := spellings.setdefault(name.casefold(), name)) != name:
            raise claims.place.refusal(
                f"{claims.subject} differs from {other} only in letter case. Spell them alike, or rename one."
            )


def _given(row: Transcript | Rater, fields: Iterable[str]) -> dict[str, object]:
    return {name: value for name in fields if (value := getattr(row, name))}


def _store_transcripts(study: Study, claimed: Mapping[str, Claims]) -> tuple[list[Transcript], list[Transcript]]:
    stored = {
        transcript.key: transcript
        for keys in chunks(list(claimed))
        for transcript in study.transcripts.filter(key__in=keys)
    }
    new, updated = [], []
    for key, claims in claimed.items():
        transcript = stored.get(key) or Transcript(study_id=study.pk, key=key)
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
    plain = ("study_id", "key", *_TRANSCRIPT_FIELDS)
    sql.insert(Transcript, (*plain, "details"), ((*attrgetter(*plain)(one), json.dumps(one.details)) for one in new))
    ids = ids_by_key(study.transcripts.all(), (one.key for one in new))
    for transcript in new:
        transcript.pk = ids[transcript.key]
    for transcript in updated:
        sql.save(transcript)
    return new, updated


def _store_subsets(claimed: Mapping[str, Claims], item_ids: Mapping[str, int]) -> set[str]:
    """The items that are asked about fewer dimensions from now on."""
    narrow = (
        Item.objects.filter(pk__in=ids).exclude(dimension_keys=[]) for ids in chunks([item_ids[key] for key in claimed])
    )
    stored = {key: keys for items in narrow for key, keys in items.values_list("key", "dimension_keys")}
    items_by_subset: dict[tuple[str, ...], list[str]] = {}
    for key, claims in claimed.items():
        if additions := claims.beyond({"dimensions": stored[key]} if key in stored else {}):
            items_by_subset.setdefault(tuple(cast(list[str], additions["dimensions"])), []).append(key)
    for subset, keys in items_by_subset.items():
        for ids in chunks([item_ids[key] for key in keys]):
            Item.objects.filter(pk__in=ids).update(dimension_keys=subset)
    return {key for keys in items_by_subset.values() for key in keys}


def store_raters(study: Study, claimed: Mapping[str, Claims]) -> tuple[dict[str, int], int]:
    """Their ids by name, and how many are new or changed."""
    if not claimed:
        return {}, 0
    changed, raters = 0, {rater.name: rater for rater in study.raters.all()}
    refuse_near_misses(claimed, spellings_of(raters))
    for name in who_withdrew(study, claimed):
        raise claimed[name].place.refusal(f"{name} has withdrawn from the study. Take their rows out of the file.")
    # Or loading a file from the console's exports would count each imported person twice.
    for rater in raters.values():
        if rater.pseudonym != rater.name and (claims := claimed.get(rater.pseudonym)):
            raise claims.place.refusal(f"{rater.pseudonym} is the pseudonym of a rater whom the study has by name.")
    for name, claims in claimed.items():
        rater = raters.setdefault(name, Rater(study=study, name=name))
        if additions := claims.beyond(_given(rater, _RATER_FIELDS)):
            for field, value in additions.items():
                setattr(rater, field, value)
            rater.save()
            changed += 1
    return {name: raters[name].pk for name in claimed}, changed


def _store_ratings(
    batch: Batch, item_ids: Mapping[str, int], rater_ids: Mapping[str, int], people: set[int]
) -> tuple[int, int]:
    """How many scores and failed calls are new."""
    scores = failures = 0
    for some in chunks(sorted(batch.ratings)):
        on_these_items = Rating.objects.current().filter(item__in={item_ids[item] for item, *_ in some})
        # A person has one rating of a pair, whichever way round they saw it.
        stored = {
            (one.item_id, one.rater_id, one.repeat, one.sides_swapped and one.rater_id not in people): one
            for one in on_these_items
        }
        new, superseded = [], []
        for key in some:
            item, rater, repeat = item_ids[key[0]], rater_ids[key[1]], key[2]
            earlier, claimed = stored.get((item, rater, repeat, key[3])), batch.ratings[key]
            additions = claimed.scores.beyond(earlier.scores if earlier else {})
            if earlier and not additions:
                continue
            state = Rating.State.SCORED if additions else Rating.State.FAILED
            comment = joined(claimed.comments)
            rating = Rating(item_id=item, rater_id=rater, repeat=repeat, state=state, scores=additions, comment=comment)
            rating.sides_swapped = earlier.sides_swapped if earlier else claimed.seen_swapped
            if claimed.is_own or (earlier and earlier.purpose == Rating.Purpose.OWN):
                rating.purpose = Rating.Purpose.OWN
            if earlier:
                # Dimensions may come in separate files.
                superseded.append(earlier)
                rating.scores, rating.explanations = earlier.scores | additions, earlier.explanations
                rating.comment = "\n".join(filter(None, dict.fromkeys([earlier.comment, comment])))
            new.append(rating)
            scores, failures = scores + len(additions), failures + (not additions)
        store_ratings(new, superseding=superseded)
    return scores, failures
