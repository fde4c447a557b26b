"""Stores the ratings that files bring."""

import json
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

from django.db.models import Q
from django.utils import timezone

from eqbench.errors import Refusal
from eqbench.studies.database import sql
from eqbench.studies.loading.facts import Facts, RatingFacts, RatingKey, joined
from eqbench.studies.loading.journal import Journal
from eqbench.studies.models import Item, Rater, Rating, Study
from eqbench.studies.ratings.explanations import FAILED_CALL
from eqbench.studies.ratings.storage import chunks, count_missing

# An item's id, a rater's id, the repeat, and for a judge whether the sides were swapped.
_Slot = tuple[int, int, int, bool]
_SCORED, _FAILED, _REGULAR = Rating.State.SCORED.value, Rating.State.FAILED.value, Rating.Purpose.REGULAR.value
_COLUMNS = (
    *("item_id", "rater_id", "repeat", "sides_swapped", "state", "purpose"),
    *("scores", "comment", "explanations", "probabilities"),
)


@dataclass(slots=True)
class _NewRating:
    """The fields that a file fills. A model's instance would take ten times as long to make and to store."""

    slot: _Slot
    sides_swapped: bool
    scores: dict[str, Any]
    comment: str
    explanations: dict[str, Any]
    probabilities: dict[str, Any]
    purpose: str = _REGULAR

    def row(self) -> tuple[object, ...]:
        """Returns its `_COLUMNS`."""
        return (
            *self.slot[:3],
            self.sides_swapped,
            _SCORED if self.scores else _FAILED,
            self.purpose,
            json.dumps(self.scores),
            self.comment,
            json.dumps(self.explanations) if self.explanations else "{}",
            json.dumps(self.probabilities) if self.probabilities else "{}",
        )


class _Stored:
    """The ratings that the study has already of some items by some raters, each given by their two ids."""

    def __init__(self, rated: Collection[tuple[int, int]], people: set[int]) -> None:
        self.current: dict[_Slot, Rating] = {}
        self.partial = defaultdict[_Slot, list[Rating]](list)
        # What a person scored in the study itself, even if a file has added other dimensions to it since.
        self.scored_here = defaultdict[_Slot, set[str]](set)
        ratings = Rating.objects.filter(Q(superseded_at=None) | ~Q(rubric_hash=""))
        ids = [
            pk
            for items in chunks(list({item for item, _ in rated}))
            for pk, item, rater in ratings.filter(item__in=items).values_list("pk", "item", "rater")
            if (item, rater) in rated
        ]
        for row in (row for some in chunks(ids) for row in Rating.objects.filter(pk__in=some)):
            slot = row.item_id, row.rater_id, row.repeat, row.sides_swapped and row.rater_id not in people
            if row.rubric_hash and row.rater_id in people:
                self.scored_here[slot].update(row.scores)
            if row.is_partial and not row.superseded_at:
                self.partial[slot].append(row)
            elif not row.superseded_at:
                self.current[slot] = row

    def news(self, slot: _Slot, facts: Facts, replace: bool, counts: Counter[str]) -> dict[str, object]:
        """Returns the scores to add or replace, and counts the others."""
        if slot not in self.current and slot not in self.partial:
            return facts.values
        earlier = self.current[slot].scores if slot in self.current else {}
        for kept in self.partial.get(slot, ()):
            for name in facts.differing_from(kept.scores):
                raise facts.place_of(name).refusal(
                    f"{facts.subject} has another score for {name}, which was kept from round {kept.kept_from}."
                )
            earlier = earlier | kept.scores
        news = facts.additions_to(earlier, replace=replace)
        theirs = news.keys() & earlier.keys() & self.scored_here.get(slot, set())
        counts["known_scores"] += len(facts.values) - len(news)
        counts["scores_not_replaced"] += len(theirs)
        return {name: score for name, score in news.items() if name not in theirs}


def store_scores(
    ratings: Mapping[RatingKey, RatingFacts],
    item_ids: Mapping[str, int],
    raters: Mapping[str, Rater],
    journal: Journal,
    replace: bool,
) -> Counter[str]:
    """Returns counts that are named as in `Loaded`."""
    people = {rater.pk for rater in raters.values() if rater.kind == Rater.Kind.HUMAN}
    slots = {key: (item_ids[key.item], raters[key.rater].id, key.repeat, key.sides_swapped) for key in sorted(ratings)}
    counts, stored = Counter[str](), _Stored({slot[:2] for slot in slots.values()}, people)
    new, superseded = [], []
    for key, slot in slots.items():
        facts, earlier, is_retest = ratings[key], stored.current.get(slot), key.repeat and slot[1] in people
        scores = stored.news(slot, facts.scores, replace, counts)
        rating = _NewRating(slot, (earlier or facts).sides_swapped, scores, joined(facts.comments), {}, {})
        if facts.failed_dimensions:
            rating.explanations = _failures(facts, None if replace else earlier, counts)
        if is_retest:
            first, loaded = stored.current.get((*slot[:2], 0, False)), ratings.get(key._replace(repeat=0))
            answered = {*(first.scores if first else ()), *(loaded.scores.values if loaded else ())}
            counts.update("retests" if name in answered else "retests_without_first" for name in facts.scores.values)
            rating.purpose = Rating.Purpose.RETEST.value
        elif facts.is_own or (earlier and earlier.purpose == Rating.Purpose.OWN):
            rating.purpose = Rating.Purpose.OWN.value
        if earlier:
            journal.build_on(earlier.load_number)
            if _merge(rating, earlier, facts, replace, counts):
                new.append(rating)
                superseded.append(earlier.pk)
        elif scores or slot not in stored.partial:
            new.append(rating)
            counts["new_scores"] += len(scores)
            if facts.probabilities:
                rating.probabilities = facts.probabilities.values
                counts["new_probabilities"] += len(rating.probabilities)
            if rating.explanations or not scores:
                counts["new_failures"] += 1
    _write(new, superseded, journal.number)
    count_missing(list({rating.slot[0] for rating in new if rating.slot[1] in people}))
    return counts


def _failures(facts: RatingFacts, kept: Rating | None, counts: Counter[str]) -> dict[str, Any]:
    failed = {*facts.failed_dimensions} - {*facts.scores.values}
    if kept:
        # The score may be that of a call that was made again.
        counts["failures_not_taken"] += len(failed & kept.scores.keys())
        failed -= kept.scores.keys()
    return dict.fromkeys(sorted(failed), FAILED_CALL)


def _write(new: list[_NewRating], superseded: list[int], load_number: int | None) -> None:
    now = timezone.now()
    for ids in chunks(superseded):
        Rating.objects.filter(pk__in=ids).update(superseded_at=now, superseded_by_load=load_number)
    sql.insert(Rating, _COLUMNS, map(_NewRating.row, new), load_number=load_number, created_at=now)


def _merge(rating: _NewRating, earlier: Rating, facts: RatingFacts, replace: bool, counts: Counter[str]) -> bool:
    """Adds the rest of the earlier rating, since dimensions may come in separate files. Returns if anything is new."""
    replaced = {*rating.scores, *rating.explanations} & earlier.scores.keys()
    # A replaced score's reasons and probabilities go with it.
    known = {name: value for name, value in earlier.probabilities.items() if name not in replaced}
    reasons = {name: value for name, value in earlier.explanations.items() if name not in {*replaced, *rating.scores}}
    probabilities = facts.probabilities.additions_to(known, replace=replace) if facts.probabilities else {}
    may_replace = replace and not earlier.rubric_hash and rating.comment not in earlier.comment
    has_all_dimensions = earlier.scores.keys() <= facts.scores.values.keys()
    replaces_comment = may_replace and has_all_dimensions and bool(facts.scores.values)
    # An earlier failure that names no dimension stands for all of them.
    fails = bool(earlier.scores or earlier.explanations) and bool(rating.explanations.keys() - reasons)
    if not (rating.scores or probabilities or replaces_comment or fails):
        return False
    counts.update(
        new_failures=int(fails),
        new_scores=len(rating.scores.keys() - replaced),
        new_probabilities=len(probabilities.keys() - known.keys()),
        replaced_scores=len(replaced),
        replaced_details=len(probabilities.keys() & known.keys()) + replaces_comment,
    )
    kept = {name: score for name, score in earlier.scores.items() if name not in rating.explanations}
    rating.scores, rating.probabilities = kept | rating.scores, known | probabilities
    rating.explanations |= reasons
    if not replaces_comment:
        rating.comment = "\n".join(filter(None, dict.fromkeys([earlier.comment, rating.comment])))
    return True


def ask_what_was_answered(study: Study, item_ids: list[int]) -> None:
    """Gives others the questions that the participant answered, but for the mood before, which they are told."""
    predicted = [dimension.key for dimension in study.rubric.dimensions if dimension.part != "mood_before"]
    for ids in chunks(item_ids):
        own, seen = Rating.objects.scored().filter(item__in=ids, purpose=Rating.Purpose.OWN), set()
        for pk, key, scores in own.values_list("item", "item__key", "scores"):
            if pk in seen:
                raise Refusal(f"Two people have the purpose own on {key}, and only one had the conversation.")
            seen.add(pk)
            keys = [key for key in predicted if key in scores]
            Item.objects.filter(pk=pk).update(**{"dimension_keys": keys} if keys else {"status": Item.Status.WITHDRAWN})
