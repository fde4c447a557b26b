"""Manages items with known answers: for practice, for the qualification, or hidden among the rest."""

import json
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from django.db import transaction
from django.db.models import Q

from annotation.crowd.languages import code_in, reads, rubric_language, setup_of
from annotation.models import Assignment, CrowdSetup, Exercise, Participant
from annotation.pages.masks import form_with_masks_in
from annotation.pages.score_words import in_words
from annotation.queue.normings import distressing_items
from annotation.queue.queries import current_answer
from eqbench.errors import Refusal
from eqbench.studies import readers
from eqbench.studies.items.status import set_item_status
from eqbench.studies.loading.load import Loaded, load_records
from eqbench.studies.loading.naming import Naming
from eqbench.studies.models import Item, Rater, Rating, Study
from eqbench.studies.readers.options import ReadOptions
from eqbench.studies.readers.reading import Reading, describe
from eqbench.studies.readers.records import ItemRecord, LeftOut, RatedItem, ScoreRecord
from eqbench.studies.readers.scores import ScoreReader
from eqbench.studies.readers.values import parse_score
from eqbench.studies.rubrics import tags
from eqbench.studies.rubrics.dimension import NOT_APPLICABLE, Dimension, Score
from eqbench.studies.rubrics.rubric import Rubric
from eqbench.studies.text import folded, listed, quoted
from eqbench.studies.transcripts import markup
from eqbench.studies.transcripts.shown import shown_text

EXERCISE_FIELDS = ("use", "answers", "explanation")


@transaction.atomic
def make_exercise(item: Item, use: Exercise.Use, answers: Mapping[str, object], explanation: str = "") -> None:
    """Gives the item known answers, and takes it and its ratings out of the queue and the statistics."""
    give_known_answers(item.study, [checked_exercise(item, use, answers, explanation)])


def checked_exercise(item: Item, use: str, answers: Mapping[str, object], explanation: str) -> Exercise:
    """Returns the exercise, unsaved, or refuses it."""
    study, known = item.study, {}
    for name, value in answers.items():
        dimension = study.rubric.dimension(study.rubric.keys_for([name])[0])
        if item.dimension_keys and dimension.key not in item.dimension_keys:
            raise Refusal(f"raters are not asked about {dimension.key} on this item.")
        if (score := parse_score(value, dimension, fractional=False)) is not None:
            known[dimension.key] = score
    if not known:
        raise Refusal("an exercise needs the known answer to at least one question.")
    if not item.has_text:
        raise Refusal("an exercise needs a transcript.")
    if use == Exercise.Use.PRACTICE and not explanation.strip():
        raise Refusal("a practice item needs an explanation of its answers.")
    if item.discussed and use != Exercise.Use.PRACTICE:
        raise Refusal("raters have seen its scores in a norming, so it can only be a practice item.")
    return Exercise(item=item, study=study, use=use, answers=known, explanation=explanation)


def give_known_answers(study: Study, exercises: list[Exercise]) -> None:
    set_item_status(study, [exercise.item_id for exercise in exercises], Item.Status.EXERCISE)
    CrowdSetup.objects.get_or_create(study=study)
    Exercise.objects.bulk_create(
        exercises, update_conflicts=True, unique_fields=["item"], update_fields=EXERCISE_FIELDS
    )


def keys_shown_in_practice(studies: Iterable[Study]) -> set[str]:
    """Returns the items whose answers a rater has been shown. Those of a qualification stay secret."""
    shown = Rating.objects.filter(rater__study__in=studies, purpose=Rating.Purpose.PRACTICE, repeat=0)
    return set(shown.values_list("item__key", flat=True))


@transaction.atomic
def load_exercises(
    study: Study,
    paths: Iterable[Path],
    use: Exercise.Use,
    reading: ReadOptions | None = None,
    *,
    readings: list[Reading] | None = None,
    **options: Any,
) -> Loaded:
    """Loads transcripts or pairs that also have answers, and for practice an `explanation`."""
    reading = replace(reading or ReadOptions(), rubric=study.rubric, known_answers=True)
    readings = [] if readings is None else readings
    naming = Naming(study, reading, replace=options.get("replace", False))
    records = list(naming.named(readers.read_files(paths, reading, readings)))
    keys, reader = [], ScoreReader(reading)
    for record in records:
        if isinstance(record, ScoreRecord | RatedItem):
            raise record.place.refusal("this is a rating, and an exercise is a transcript or a pair with answers.")
        if isinstance(record, LeftOut) or (study.unit.is_comparison and isinstance(record, ItemRecord)):
            continue
        try:
            answers = {
                name: reader.read(
                    cell, study.rubric.dimension(study.rubric.keys_for([name])[0]), record.place, is_judge=False
                )
                for name, cell in _take_answers(record.details, study.rubric).items()
            }
            keys.append((record, answers, record.details.pop("explanation", "")))
        except Refusal as refusal:
            raise record.place.refusal(str(refusal)) from refusal
    doubts = reader.finish()
    loaded = load_records(study, records, **options)
    for record, answers, explanation in keys:
        try:
            make_exercise(_item_for(study, record.key, answers), use, answers, explanation)
        except Refusal as refusal:
            raise record.place.refusal(str(refusal)) from refusal
    details = {name for record, _, _ in keys for name in record.details}
    if unused := [dimension.key for dimension in study.rubric.dimensions if folded(dimension.key) in details]:
        doubts = [*doubts, f"Where an item has a field answers, these fields are only its details: {listed(unused)}."]
    return replace(loaded, remarks_on_files=[*describe(readings), *naming.remarks(), *reader.remarks(), *doubts])


def _item_for(study: Study, key: str, answers: Mapping[str, object]) -> Item:
    """Returns the answered item. With turns, that is the last reply or the whole, and the rest are withdrawn."""
    if not study.unit.is_part_of_conversation:
        return study.items.get(key=key)
    items, answered = list(study.items.filter(transcript__key=key).order_by("position")), study.rubric.keys_for(answers)
    if not (fitting := [item for item in items if set(answered) <= set(item.dimension_keys)]):
        raise Refusal("the answers must all be about the last reply, or all about the whole conversation.")
    set_item_status(study, [item.pk for item in items if item != fitting[-1]], Item.Status.WITHDRAWN)
    return fitting[-1]


def _take_answers(details: dict[str, str], rubric: Rubric) -> dict[str, object]:
    """Takes the answers out of an item's details: an object in `answers`, or else a field for each dimension."""
    keys = [dimension.key for dimension in rubric.dimensions]
    if "answers" in details:
        return _as_table(details.pop("answers"))
    if not (answers := {key: _as_given(details.pop(folded(key))) for key in keys if folded(key) in details}):
        raise Refusal(
            'this item has no known answers. Either answers must be an object such as {"warmth": 5}, or a column '
            f"must be named like a dimension: {listed(keys)}."
        )
    return answers


def _as_given(text: str) -> object:
    """A detail is text, even where the file has a list or an object of tags."""
    with suppress(ValueError):
        return json.loads(text) if text.startswith(("[", "{")) else text
    return text


def _as_table(text: str) -> dict[str, object]:
    try:
        # A spreadsheet may have curled the quotes.
        return dict(json.loads(text if '"' in text else re.sub("[\u201c\u201d']", '"', text)).items())
    except (ValueError, AttributeError) as error:
        raise Refusal(f'answers must be an object such as {{"warmth": 5}}, not {quoted(text)}.') from error


def exercises_for(rater: Rater, use: str) -> list[Exercise]:
    """Leaves out what distressed them elsewhere. An exercise that they flagged here keeps its place in the count."""
    as_an_exercise = Q(purpose__in=[Rating.Purpose.PRACTICE, Rating.Purpose.CHECK], kept_from=0)
    flags = Rating.objects.current().filter(rater=rater.pk, state=Rating.State.DISTRESSING).exclude(as_an_exercise)
    exercises = rater.study.exercises.filter(use=use, item__status=Item.Status.EXERCISE).order_by("pk")
    avoided = {side for sides in flags.values_list("item__transcript", "item__transcript_b") for side in sides if side}
    return [
        exercise
        for exercise in exercises.exclude(item__in=distressing_items(rater)).select_related("item__transcript")
        if reads(rater, exercise.item.transcript.language)
        and avoided.isdisjoint((exercise.item.transcript_id, exercise.item.transcript_b_id))
    ]


def exercises_beside(item: Item) -> list[int]:
    """Returns the items of the exercises that have a conversation in common with this one."""
    sides = [side for side in (item.transcript_id, item.transcript_b_id) if side]
    sharing = Exercise.objects.filter(Q(item__transcript__in=sides) | Q(item__transcript_b__in=sides))
    return list(sharing.values_list("item", flat=True))


def is_right(dimension: Dimension, given: Score | None, known: Score) -> bool:
    if isinstance(given, int | float) and not isinstance(known, str):
        return abs(given - known) <= dimension.leeway
    if dimension.tags and given and NOT_APPLICABLE not in (given, known):
        return tags.read(given).keys() == tags.read(known).keys()
    return given == known


def count_right(study: Study, known: Mapping[str, Score], given: Mapping[str, Score]) -> int:
    return sum(is_right(study.rubric.dimension(key), given.get(key), score) for key, score in known.items())


def training_stage(assignment: Assignment) -> dict[str, object] | None:
    if not assignment.is_training:
        return None
    ids = [exercise.item_id for exercise in exercises_for(assignment.rater, assignment.use)]
    # The items that replace flagged ones come last.
    handed_out = Assignment.objects.filter(rater=assignment.rater_id, use=assignment.use).order_by("created_at")
    ids = list(dict.fromkeys([*ids, *handed_out.values_list("item", flat=True), assignment.item_id]))
    return {
        "use": assignment.use,
        "number": ids.index(assignment.item_id) + 1,
        "of": len(ids),
        "attempt": assignment.attempt,
    }


def feedback(rating: Rating, language: str = "en") -> dict[str, Any]:
    """Returns the expected answers to a practice item. Those to other exercises stay secret."""
    if rating.purpose != Rating.Purpose.PRACTICE or rating.repeat:
        return {}
    exercise = Exercise.objects.filter(item=rating.item_id, use=Exercise.Use.PRACTICE).first()
    return {"feedback": explained(exercise, rating.scores, language)} if exercise else {}


def unread_feedback(rater: Rater, language: str) -> dict[str, Any]:
    """A page asks for the next item only once the explanation is closed, so until then it is shown again."""
    if not setup_of(rater.study) or not (latest := rater.assignments.order_by("created_at").last()):
        return {}
    if latest.use != Exercise.Use.PRACTICE or Participant.objects.filter(rater=rater, qualified=True).exists():
        return {}
    rating = current_answer(latest)
    return feedback(rating, language) if rating and rating.state == Rating.State.SCORED else {}


def explained(exercise: Exercise, given: Mapping[str, Score], language: str) -> dict[str, object]:
    study, text = exercise.study, shown_text(exercise.study, exercise.item_id)
    form = form_with_masks_in(language, text.form(study.rubric_for_raters))
    written_in = form.translation or rubric_language(study)

    def labels(dimension: Dimension) -> dict[str, str]:
        """A set of tags has no label of its own."""
        sets = (exercise.answers[dimension.key], given.get(dimension.key)) if dimension.tags else ()
        return dimension.labels | {str(each): in_words(each, dimension, form, language) for each in sets if each}

    asked = [dimension for dimension in form.dimensions if dimension.key in exercise.answers]
    marks = [
        {
            "key": dimension.key,
            "name": dimension.label,
            "expected": exercise.answers[dimension.key],
            "language": written_in,
            "labels": labels(dimension),
            "leeway": dimension.leeway,
            "given": given.get(dimension.key),
            "right": is_right(dimension, given.get(dimension.key), exercise.answers[dimension.key]),
        }
        for dimension in asked
    ]
    return {"marks": marks, "html": markup.render(exercise.explanation), "language": code_in(study, text.language)}
