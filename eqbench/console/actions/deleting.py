"""Deleting a study. It vanishes in one transaction, and its rows then go in many, which a job finishes."""

from contextlib import suppress

from django import forms
from django.contrib.auth.models import User
from django.db import DatabaseError, transaction
from django.db.models import F

from annotation.models import CrowdSetup, Link
from eqbench.console.actions.actor import Actor
from eqbench.console.archive.deleting import delete_rows
from eqbench.console.models import Token
from eqbench.console.rounds.leaving import leave_rounds
from eqbench.errors import Refusal
from eqbench.jobs.running import enqueue
from eqbench.studies.models import Rating, Study
from eqbench.studies.plan.lifecycle import note_change
from eqbench.studies.plan.revisions import lock_plan
from eqbench.studies.rounds.chain import lock_rounds
from eqbench.words import counted
from judging.models import Call, Run
from judging.runs.lifecycle import end_run

JOB = "delete study"
# Past this, a page would wait more than a few seconds.
MAX_ROWS_IN_A_REQUEST = 20_000


class DeletionForm(forms.Form):
    confirmation = forms.CharField(
        label="Type the study's name to confirm",
        widget=forms.TextInput({"autocomplete": "off", "autocapitalize": "none", "spellcheck": "false"}),
    )


def delete_study(actor: Actor, study: Study, form: DeletionForm) -> None:
    name = _hide(actor, study, form.cleaned_data["confirmation"])
    large = (study.items, Rating.objects.filter(rater__study=study), Call.objects.filter(run__study=study))
    if sum(rows.count() for rows in large) <= MAX_ROWS_IN_A_REQUEST:
        # The job does the rest if this meets work that was under way.
        with suppress(DatabaseError):
            finish_deleting(study.pk)
    is_unfinished = Study.objects.filter(pk=study.pk).exists()
    actor.notify(f"Deleted {name}.{' Its data is being erased in the background.' * is_unfinished}")


@transaction.atomic
def _hide(actor: Actor, study: Study, confirmation: str) -> str:
    """Shuts every way into the study, and frees its name, which it returns."""
    other_rounds = [each for each in lock_rounds(study) if each != study]
    lock_plan(study)
    if confirmation != (name := study.name):
        raise Refusal(f"Nothing was deleted. To confirm, type the study's name exactly: {name}")
    leave_rounds(study)
    had_results = Rating.objects.given_here().filter(rater__study=study).exists()
    for other in other_rounds:
        # A round that went badly could otherwise vanish from the record.
        clause = f"round {study.round_number} was deleted"
        counting = other.items.regular().values("key")
        if discussed := study.items.filter(discussed=True, key__in=counting).count():
            clause += f" after raters had discussed {counted(discussed, 'item')} in it, which this round may count"
        revisions = [*other.plan_revisions, *[clause] * bool(had_results or discussed)]
        Study.objects.filter(pk=other.pk).update(plan_revisions=revisions)
        note_change(other)
        actor.log(other, f"Deleted round {study.round_number}, {name}.", silent=True)
    end_run(study.runs.all(), Run.State.CANCELLED)
    Link.objects.filter(rater__study=study).delete()
    CrowdSetup.objects.filter(study=study).delete()
    Token.objects.filter(study=study).delete()
    _dismiss_team(study)
    # No user can choose this name. The new count of rulings keeps a job that is under way from storing its result.
    Study.objects.filter(pk=study.pk).update(status=Study.DELETING, name=f"~{study.pk}", rulings=F("rulings") + 1)
    enqueue(JOB, study.pk)
    return name


def _dismiss_team(study: Study) -> None:
    """Accounts stay, except those that were never used and have no other study, whose links must stop working."""
    team = list(User.objects.filter(memberships__study=study, is_superuser=False))
    study.memberships.all().delete()
    for user in team:
        if not (user.has_usable_password() or user.memberships.exists()):
            user.delete()


def finish_deleting(study_id: int) -> None:
    if study := Study.objects.filter(pk=study_id, status=Study.DELETING).first():
        delete_rows(study)


def resume_deletions() -> int:
    """Gives a new job to each deletion whose last one was given up. Returns how many are unfinished."""
    unfinished = list(Study.objects.filter(status=Study.DELETING).values_list("pk", flat=True))
    for study_id in unfinished:
        enqueue(JOB, study_id)
    return len(unfinished)
