"""Inviting raters, and an admin's decisions about their ratings, links and data."""

from django import forms
from django.db import transaction

from annotation.crowd import links
from annotation.crowd.consent import withdraw
from annotation.crowd.workflow import workflow_of
from annotation.models import Participant
from eqbench.console.actions.actor import Actor
from eqbench.console.queries.raters import has_withdrawn
from eqbench.errors import Refusal
from eqbench.reports.formats.wording import counted
from eqbench.studies.models import Rater, Study
from eqbench.studies.ratings.raters import set_exclusion
from eqbench.studies.text import identifier


class InviteForm(forms.Form):
    count = forms.IntegerField(min_value=1, max_value=10_000, initial=1, label="How many")
    group = forms.CharField(
        required=False, help_text="Such as expert. In a first-person study, participant for those who chat."
    )


@transaction.atomic
def invite_raters(actor: Actor, study: Study, form: InviteForm) -> list[tuple[Rater, str]]:
    """Returns each new rater with the token for their link."""
    group = identifier(form.cleaned_data["group"], "The group")
    invited = links.invite_raters(study, form.cleaned_data["count"], group=group)
    actor.log(study, f"Invited {counted(len(invited), 'rater')}.")
    if study.design.has_participants and not invited[0][0].has_own_conversation:
        actor.warn("These people rate others' conversations. For people who chat, give the group participant.")
    return invited


class ExclusionForm(forms.Form):
    ground = forms.ChoiceField(
        choices=[("", ""), *((value, label.capitalize()) for value, label in Rater.ExclusionReason.choices)],
        help_text="The report names it. Disagreeing with a judge is never a ground.",
    )


@transaction.atomic
def exclude_rater(actor: Actor, rater: Rater, form: ExclusionForm) -> None:
    set_exclusion(rater, ground := Rater.ExclusionReason(form.cleaned_data["ground"]))
    actor.log(rater.study, f"Excluded {rater.pseudonym} for {ground.label}. Their items are back in the queue.")


@transaction.atomic
def reinstate_rater(actor: Actor, rater: Rater) -> None:
    set_exclusion(rater, None)
    actor.log(rater.study, f"Reinstated {rater.pseudonym}.")


@transaction.atomic
def let_continue(actor: Actor, rater: Rater) -> None:
    if not (workflow := workflow_of(rater)):
        raise Refusal("The study has no setup, so nobody has been stopped.")
    if workflow.participant.outcome in (Participant.Outcome.WITHDRAWN, Participant.Outcome.NO_CONSENT):
        raise Refusal(f"{rater.pseudonym} has withdrawn or has not consented, so only they can decide to go on.")
    workflow.let_continue()
    actor.log(rater.study, f"Let {rater.pseudonym} continue.")


@transaction.atomic
def revoke_links(actor: Actor, rater: Rater) -> None:
    _revoke(rater)
    actor.log(rater.study, f"Revoked the links of {rater.pseudonym}.")


@transaction.atomic
def replace_link(actor: Actor, rater: Rater) -> str:
    """Revokes the rater's links, and returns the token for a new one."""
    _revoke(rater)
    actor.log(rater.study, f"Revoked the links of {rater.pseudonym} and made a new one.")
    return links.add_links([rater])[0]


def _revoke(rater: Rater) -> None:
    if has_withdrawn(rater):
        raise Refusal(f"{rater.pseudonym} has withdrawn, and has no link.")
    links.revoke_links(rater)


class ErasureForm(forms.Form):
    with_ratings = forms.BooleanField(
        required=False, label="Erase their ratings too, and revoke the releases that hold them"
    )
    confirmed = forms.BooleanField(label="They asked for this, and I know that it cannot be undone")


@transaction.atomic
def erase_rater(actor: Actor, rater: Rater, form: ErasureForm) -> None:
    withdraw(rater, with_ratings=(with_ratings := form.cleaned_data["with_ratings"]))
    actor.log(rater.study, f"Erased the identity{' and the ratings' * with_ratings} of {rater.pseudonym}.")
