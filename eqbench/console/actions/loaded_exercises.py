"""Loading practice, qualification and hidden items in a way that can be undone."""

from pathlib import Path

from django.db import transaction

from annotation.models import CrowdSetup, Exercise
from annotation.old_versions import pass_on_known_answers
from annotation.quality.exercise_files import load_exercises
from annotation.quality.exercises import EXERCISE_FIELDS
from annotation.queue.assignments import take_back
from eqbench.studies.loading.footprint import Footprint
from eqbench.studies.loading.journal import Journal, Table, Values
from eqbench.studies.loading.load import Loaded
from eqbench.studies.models import Item, Study
from eqbench.studies.plan.lifecycle import lock_study
from eqbench.studies.readers.options import ReadOptions
from eqbench.studies.readers.reading import Reading

# These differ between any two new crowd setups.
_NOT_SETTINGS = {"id", "study_id", *CrowdSetup.RANDOM_FIELDS}


def _known_answers(study: Study) -> dict[str, Values]:
    rows = study.exercises.values_list("item__key", *EXERCISE_FIELDS)
    return {key: dict(zip(EXERCISE_FIELDS, values, strict=True)) for key, *values in rows}


@transaction.atomic
def load_known_answers(
    study: Study,
    paths: list[Path],
    use: str,
    journal: Journal,
    options: ReadOptions,
    readings: list[Reading] | None,
    *,
    replace: bool,
) -> Loaded:
    lock_study(study)
    before, had_setup = _known_answers(study), CrowdSetup.objects.filter(study=study).exists()
    with journal.watching([study.items.all()]):
        loaded = load_exercises(
            study, paths, Exercise.Use(use), options, readings=readings, journal=journal, replace=replace
        )
    changed = {key: values for key, values in _known_answers(study).items() if values != before.get(key)}
    items = study.items.filter(key__in=changed)
    journal.depend_on(Table.ITEM, dict(items.values_list("key", "load_number")))
    journal.depend_on(Table.TRANSCRIPT, dict(items.values_list("transcript__key", "transcript__load_number")))
    journal.depend_on(Table.EXERCISE, dict.fromkeys(changed))
    for key, values in changed.items():
        journal.note(Table.EXERCISE, key, before.get(key, {}), values)
    if changed and not had_setup:
        journal.note(Table.CROWD_SETUP, "", {}, {})
    journal.save({}, has_changed=bool(changed), is_finished=True)
    return loaded


def revert_known_answers(footprint: Footprint) -> int:
    """Returns how many items have their earlier known answers again, or none. It comes before the items' own undo."""
    study, changes = footprint.study, footprint.changes(Table.EXERCISE)
    present = _known_answers(study)
    for change in changes:
        exercise = study.exercises.filter(item__key=change.key)
        if not change.before:
            take_back(list(exercise.values_list("item", flat=True)))
            exercise.delete()
        elif present.get(change.key) == change.after:
            exercise.update(**change.before)
    _return_to_old_items(footprint)
    # The load made it, and it would go on changing what raters see first.
    if footprint.changes(Table.CROWD_SETUP) and not (study.participants.exists() or study.exercises.exists()):
        as_new = {field.attname: field.get_default() for field in CrowdSetup._meta.concrete_fields}
        settings = {name: value for name, value in as_new.items() if name not in _NOT_SETTINGS}
        if CrowdSetup.objects.filter(study=study).values(*settings).first() == settings:
            CrowdSetup.objects.filter(study=study).delete()
    return len(changes)


def _return_to_old_items(footprint: Footprint) -> None:
    """Known answers went over to the item that replaced theirs. If they have been removed since, it stays withdrawn."""
    study, successors = footprint.study, {}
    exercises = dict(study.exercises.values_list("item__key", "item"))
    for change in footprint.changes(Table.OLD_ITEM):
        if change.before["status"] != Item.Status.REGULAR and change.key in exercises:
            successors[exercises[change.key]] = study.items.get(key=change.after["key"]).pk
        elif change.before["status"] == Item.Status.EXERCISE:
            change.before["status"] = Item.Status.WITHDRAWN
    pass_on_known_answers(successors=successors)
