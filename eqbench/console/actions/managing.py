"""Renaming and copying a study, and putting it away."""

from functools import partial

from django import forms
from django.db import transaction
from django.utils import timezone

from eqbench.console.actions.actor import Actor
from eqbench.console.actions.studies import change_status
from eqbench.console.files.profile_settings import is_in_profiles, rename_in_profiles
from eqbench.console.models import LogEntry, Role
from eqbench.console.rounds import copying
from eqbench.errors import Refusal
from eqbench.studies.models import Study
from eqbench.studies.plan import lifecycle
from eqbench.studies.plan.revisions import lock_plan
from eqbench.studies.ratings.raters import key_of_marks
from eqbench.studies.rounds.chain import lock_rounds
from eqbench.words import counted
from judging.models import Run

NAME_HELP = "Letters, digits, - and _."


class RenameForm(forms.Form):
    name = forms.CharField(label="Its new name", help_text=NAME_HELP)


@transaction.atomic
def rename_study(actor: Actor, study: Study, form: RenameForm) -> None:
    lock_rounds(study)
    lock_plan(study)
    before, after = study.name, form.cleaned_data["name"]
    if after == before:
        actor.notify(f"Nothing changed: it is named {after} already.")
        return
    actor.log(study, _rename(actor, study, after), kind="rename", details={"before": before, "after": after})


def _rename(actor: Actor, study: Study, name: str) -> str:
    before = study.name
    # The key comes from the name. With another, people who withdrew could come back as someone new.
    study.mark_key = key_of_marks(study)
    with lifecycle.taking_the_name(name):
        Study.objects.filter(pk=study.pk).update(name=name, mark_key=study.mark_key)
    study.name = name
    # Cached results hold the name, and a round's may hold the others'.
    for each in lock_rounds(study):
        lifecycle.note_change(each)
    if is_in_profiles(before):
        transaction.on_commit(partial(_follow_in_profiles, actor, before, name))
    return f"Renamed the study from {before} to {name}."


def _follow_in_profiles(actor: Actor, before: str, after: str) -> None:
    try:
        rename_in_profiles(before, after)
    except Refusal as refusal:
        actor.warn(f"The EQ profiles still ask for {before}, until the owner changes their settings. {refusal}")


def undo_renaming(actor: Actor, entry: LogEntry) -> str:
    if entry.study.name != entry.details["after"]:
        raise Refusal("The study has been renamed since. Undo that first, or give it any name under Manage.")
    return _rename(actor, entry.study, entry.details["before"])


class CopyForm(forms.Form):
    name = forms.CharField(label="The copy's name", help_text=NAME_HELP)
    with_conversations = forms.BooleanField(required=False, initial=True, label="Copy the conversations too")


@transaction.atomic
def copy_study(actor: Actor, study: Study, form: CopyForm) -> Study:
    """Returns a draft with the user as its admin."""
    data = form.cleaned_data
    copy = copying.copy_study(study, data["name"], with_conversations=data["with_conversations"])
    if actor.user:
        copy.memberships.create(user=actor.user, role=Role.ADMIN)
    actor.log(study, f"Copied the study to {copy.name}.", silent=True)
    actor.log(copy, f"Created the study as a copy of {study.name}, with {counted(copy.items.count(), 'item')}.")
    if study.design.has_participants and data["with_conversations"]:
        actor.warn("Participants' conversations are not copied, since their withdrawal could not reach the copy.")
    return copy


@transaction.atomic
def set_archived(actor: Actor, study: Study, archived: bool) -> None:
    """Closes the study and takes it off the main list, or brings it back. Nothing is deleted."""
    lock_plan(study)
    if archived == bool(study.archived_at):
        actor.notify(f"Nothing changed: the study is {'archived already' if archived else 'not archived'}.")
    elif archived:
        details = {"status": study.status}
        actor.log(study, _put_away(actor, study), kind="archive", details=details)
    else:
        entry = study.log.filter(kind="archive").order_by("number").last()
        was_a_draft = entry and entry.details["status"] == Study.Status.DRAFT and not study.opened_at
        outcome = _bring_back(study, Study.Status.DRAFT if was_a_draft else Study.Status.CLOSED)
        actor.log(study, outcome, kind="unarchive")


def _put_away(actor: Actor, study: Study) -> str:
    was_running = study.status in (Study.Status.OPEN, Study.Status.PAUSED)
    change_status(study, Study.Status.CLOSED)
    study.archived_at = timezone.now()
    study.save(update_fields=["archived_at"])
    if runs := study.runs.filter(state=Run.State.ACTIVE).count():
        actor.warn(f"It has {counted(runs, 'run')} under way, which only Cancel under Models stops.")
    return "Closed and archived the study." if was_running else "Archived the study."


def _bring_back(study: Study, status: Study.Status) -> str:
    study.archived_at = None
    study.save(update_fields=["archived_at"])
    change_status(study, status)
    return f"Brought the study back. It is {'a draft' if status == Study.Status.DRAFT else status}."


def undo_archiving(actor: Actor, entry: LogEntry) -> str:
    if not entry.study.archived_at or entry.study.log.filter(kind="archive", number__gt=entry.number).exists():
        raise Refusal("The study has been brought back since.")
    return _bring_back(entry.study, Study.Status(entry.details["status"]))


def undo_unarchiving(actor: Actor, entry: LogEntry) -> str:
    if entry.study.archived_at:
        raise Refusal("The study has been archived again since.")
    return _put_away(actor, entry.study)
