"""Changing a study's rubric: in place while nothing is rated, and otherwise in the next round."""

import re
from itertools import count
from typing import Any

from django import forms
from django.db import transaction
from django.db.models import Q

from annotation.chat.models import Chat
from annotation.crowd.languages import setup_of
from annotation.models import CrowdSetup
from eqbench.console.actions.actor import Actor
from eqbench.console.models import LogEntry
from eqbench.console.rounds import keeping
from eqbench.console.rounds.copying import copy_setup, count_afresh, tuned_judges
from eqbench.console.rounds.people import copy_people
from eqbench.console.rounds.refitting import Refitted, named, refit
from eqbench.errors import Refusal
from eqbench.studies.database import sql
from eqbench.studies.models import Item, Rater, Rating, Study, Transcript, Try
from eqbench.studies.plan.revisions import record_revision, scored_by_people
from eqbench.studies.ratings.storage import lock_items
from eqbench.studies.rounds.chain import lock_rounds, next_round_of, rounds_of
from eqbench.studies.rounds.differences import differences
from eqbench.studies.rubrics.rubric import Rubric
from eqbench.words import counted
from judging.models import Call, Run
from judging.runs.lifecycle import refreshed

_LONGEST_STEM = 58


class NextRoundForm(forms.Form):
    next_name = forms.CharField(
        required=False, label="The next round's name", help_text="Empty for this name with the round's number."
    )


def default_next_name(study: Study) -> str:
    stem = re.sub(f"-{study.round_number}$", "", study.name) if study.round_number > 1 else study.name
    names = (f"{stem[:_LONGEST_STEM]}-{number}" for number in count(study.round_number + 1))
    return next(name for name in names if not Study.objects.filter(name=name).exists())


def can_edit_in_place(study: Study) -> bool:
    """Tells whether nothing rests on the rubric yet. A judge's rating does, and so do a practice answer and a chat."""
    ratings, previous = Rating.objects.filter(rater__study=study), study.previous_round
    # What was kept can be copied again for the edited rubric, as long as its round is there.
    if previous and all(max(rounds) <= previous.round_number for rounds in study.kept_dimensions.values()):
        ratings = ratings.filter(Q(kept_from=0) | Q(purpose=Rating.Purpose.OWN))
    chats, tries = Chat.objects.filter(rater__study=study), Try.objects.filter(judge__study=study)
    resting = (ratings, chats, tries, study.releases, study.normings)
    return not (next_round_of(study) or any(rows.exists() for rows in resting))


@transaction.atomic
def revise_rubric(
    actor: Actor, study: Study, rubric: Rubric, *, next_name: str = "", keep_ratings: bool = True
) -> Study:
    """Returns the study that has the rubric: this one if it could be edited in place, and otherwise its next round.

    `keep_ratings` says whether the next round keeps the ratings on the dimensions that are unchanged.
    """
    _lock(study)
    if rubric.digest == study.rubric.digest:
        actor.notify("Nothing changed: the study has this rubric already.")
        return study
    if not _is_unrated(study):
        return _next_round(actor, study, rubric, next_name, keep=keep_ratings)
    details = {"rubric": study.rubric_data, "to": rubric.digest, "kept": _keeps_ratings(study)}
    summary = differences(study.rubric, rubric).summary
    edit = _edit(study, rubric, keep=keep_ratings and _keeps_ratings(study))
    actor.log(study, f"Edited the rubric: {summary}.", kind="rubric", details=details | {"lost": edit.lost})
    if next_name:
        edit.notes.append(f"Nothing is rated yet, so no round named {next_name} was started.")
    for note in edit.notes:
        actor.warn(note)
    return study


@transaction.atomic
def start_next_round(actor: Actor, study: Study, *, next_name: str = "") -> Study:
    """Starts a round with the same rubric, in which every dimension is rated afresh."""
    _lock(study)
    if can_edit_in_place(study) and not study.kept_dimensions:
        raise Refusal(f"Nothing is rated in {study.name} yet, so a next round would be the same. Go on with this one.")
    return _next_round(actor, study, study.rubric, next_name, keep=False)


def undo_rubric_edit(actor: Actor, entry: LogEntry) -> str:
    study, details = entry.study, entry.details
    _lock(study)
    if study.rubric.digest != details["to"]:
        raise Refusal("The rubric has been edited again since. Undo the later edit first.")
    if not _is_unrated(study):
        raise Refusal("There are ratings under the edited rubric. Change it back in the editor, which starts a round.")
    earlier = Rubric.model_validate(details["rubric"])
    summary = differences(study.rubric, earlier).summary
    for note in _edit(study, earlier, keep=details["kept"], earlier=details["lost"]).notes:
        actor.warn(note)
    return f"The rubric is as it was before: {summary}."


def _lock(study: Study) -> None:
    lock_rounds(study)
    study.refresh_from_db()
    vars(study).pop("rubric", None)


def _is_unrated(study: Study) -> bool:
    """Takes the raters' and the items' locks, so that no rating arrives between the answer and the edit."""
    if not can_edit_in_place(study):
        return False
    sql.lock(Rater._meta.db_table, list(study.raters.values_list("pk", flat=True)))
    lock_items(list(study.items.values_list("pk", flat=True)))
    return can_edit_in_place(study)


def _keeps_ratings(study: Study) -> bool:
    """Tells whether the round was started to keep what it can, even if its rubric has left it nothing to keep."""
    return study.log.filter(kind="round", details__keep=True).exists()


def _edit(study: Study, rubric: Rubric, *, keep: bool, earlier: dict[str, Any] | None = None) -> Refitted:
    for run in map(refreshed, study.runs.filter(state=Run.State.ACTIVE)):
        if run.state == Run.State.ACTIVE:
            raise Refusal(f"Run {run.pk} is under way with the present rubric. Wait for it, or cancel it.")
    kept = dict(study.kept_dimensions)
    Rating.objects.filter(rater__study=study).delete()
    edit = refit(study, rubric, earlier)
    if study.previous_round:
        keeping.keep_ratings(study.previous_round, study, keep=keep)
    count_afresh(study)
    if study.kept_dimensions != kept:
        edit.notes.append(_what_is_kept(study))
    record_revision(study, "the rubric was edited before anything was rated under it")
    return edit


def _next_round(actor: Actor, source: Study, rubric: Rubric, name: str, *, keep: bool) -> Study:
    if following := next_round_of(source):
        return _started_already(actor, source, following, rubric, name)
    own = Rating.objects.filter(rater__study=source, purpose=Rating.Purpose.OWN)
    if not rubric.design_type.has_participants and own.exists():
        raise Refusal("Participants shared their conversations for a first-person study, so the next round is one too.")
    copier = copy_setup(source, name or default_next_name(source), Transcript.objects.all())
    study = copier.target
    study.previous_round, study.round_number = source, source.round_number + 1
    # The command line cannot open a draft.
    study.status = Study.Status.DRAFT if actor.user or source.status == Study.Status.DRAFT else Study.Status.OPEN
    study.plan_revisions = _changes_so_far(source)
    study.save()
    copy_people(copier)
    changes = differences(source.rubric, rubric)
    notes = refit(study, rubric).notes if rubric.digest != source.rubric.digest else []
    keeping.keep_ratings(source, study, keep=keep)
    count_afresh(study)
    actor.log(source, f"Started round {study.round_number} as {study.name}: {changes.summary}.")
    begun = f"Began as round {study.round_number}, after {source.name}: {changes.summary}. {_what_is_kept(study)}"
    actor.log(study, begun, kind="round", details={"keep": keep}, silent=True)
    actor.notify(_what_is_kept(study))
    if keep and changes.shared and changes.unchanged:
        notes.append(f"No dimension keeps its ratings, since a change to {changes.shared[0]} bears on every question.")
    for note in (*notes, *next_round_warnings(source)):
        actor.warn(note)
    return study


def _changes_so_far(source: Study) -> list[str]:
    """Lists the changes that shaped the sample and the ratings which the next round starts from."""
    clauses, rated = list(source.plan_revisions), scored_by_people(source).for_reliability().values("item")
    left_out = source.items.exclude(status=Item.Status.REGULAR).filter(discussed=False, former_key="", pk__in=rated)
    if number := left_out.count():
        clauses.append(f"an admin left out {counted(number, 'item')} that people had rated")
    this = f"in round {source.round_number}"
    return [clause if clause.startswith(("in round ", "round ")) else f"{this} {clause}" for clause in clauses]


def _started_already(actor: Actor, source: Study, following: Study, rubric: Rubric, name: str) -> Study:
    if following.rubric.digest != rubric.digest or name not in ("", following.name):
        raise Refusal(
            f"{source.name} has a next round already, {following.name}. Go on from {rounds_of(source)[-1].name}, "
            "or delete that round if it was a mistake."
        )
    actor.notify(f"Nothing changed: round {following.round_number} has been started already, as {following.name}.")
    return following


def _what_is_kept(study: Study) -> str:
    if not study.kept_dimensions:
        return "Every dimension is rated afresh."
    afresh = [dimension.key for dimension in study.rubric.dimensions if dimension.key not in study.kept_dimensions]
    rest = f" Rated afresh: {named(afresh)}." if afresh else ""
    return f"Ratings are kept on {named(list(study.kept_dimensions))}.{rest}"


def next_round_warnings(source: Study) -> list[str]:
    """Lists what a next round leaves behind, whatever its rubric. It reads the same before and after the start."""
    notes, following = [], f"Round {source.round_number + 1}"
    if discussed := source.items.filter(discussed=True).count():
        notes.append(f"{following} leaves out {counted(discussed, 'item')} that raters have discussed.")
    if tuned := tuned_judges(source):
        notes.append(f"What was tuned in {source.name} stays there: {named(tuned)}. Tune again in the next round.")
    if (setup := setup_of(source)) and setup.platform != CrowdSetup.Platform.NONE:
        notes.append(f"{following} has its own entry link and completion codes. Give them to the platform.")
    if source.runs.filter(Q(state=Run.State.ACTIVE) | Q(calls__in=Call.objects.under_way())).exists():
        notes.append(f"A run is under way in {source.name}. What it adds from now on stays there.")
    return notes
