"""Manages items with known answers: for practice, for the qualification, or hidden among the rest."""

from collections.abc import Iterable, Mapping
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
from eqbench.studies.items.status import set_item_status
from eqbench.studies.models import Item, Rater, Rating, Study
from eqbench.studies.readers.values import parse_score
from eqbench.studies.rubrics import tags
from eqbench.studies.rubrics.dimension import NOT_APPLICABLE, Dimension, Score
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
