"""Inviting raters, and an admin's decisions about their ratings, links and data."""

from django import forms
from django.db import transaction

from annotation.crowd import links
from annotation.crowd.missing_translations import missing_translations
from annotation.crowd.withdrawal import has_withdrawn, withdraw
from annotation.crowd.workflow import workflow_of
from annotation.models import Link, Participant
from eqbench.console.actions.actor import Actor
from eqbench.console.models import LogEntry
from eqbench.errors import Refusal
from eqbench.studies.models import Rater, Study
from eqbench.studies.plan.revisions import lock_plan, record_revision
from eqbench.studies.ratings.raters import lock_rater, set_exclusion
from eqbench.studies.rounds.chain import in_every_round
from eqbench.studies.text import identifier
from eqbench.words import counted, listed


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
    for sentence in missing_translations(study):
        actor.warn(sentence)
    return invited


class ExclusionForm(forms.Form):
    ground = forms.ChoiceField(
        choices=[("", ""), *((value, label.capitalize()) for value, label in Rater.ExclusionReason.choices)],
        help_text="The report names it. Disagreeing with a judge is never a ground.",
    )


def exclude_rater(actor: Actor, rater: Rater, form: ExclusionForm) -> None:
    _decide_exclusion(actor, rater, form.cleaned_data["ground"])


def reinstate_rater(actor: Actor, rater: Rater) -> None:
    _decide_exclusion(actor, rater, "")


@transaction.atomic
def _decide_exclusion(actor: Actor, rater: Rater, ground: str) -> None:
    lock_plan(rater.study)
    rater.refresh_from_db(fields=["excluded_for"])
    if ground == rater.excluded_for:
        actor.notify(f"Nothing changed: {rater.pseudonym} is {_standing(rater)}.")
        return
    details = {"rater": rater.pseudonym, "before": rater.excluded_for, "after": ground}
    actor.log(rater.study, _change_exclusion(actor, rater, ground), kind="exclusion", details=details)


def _standing(rater: Rater) -> str:
    return f"excluded for {rater.get_excluded_for_display()}" if rater.excluded_for else "not excluded"


def _change_exclusion(actor: Actor, rater: Rater, ground: str) -> str:
    """Returns what it did. The report has the exclusions that stand, so it is told here of one that no longer does."""
    before = rater.get_excluded_for_display()
    set_exclusion(rater, Rater.ExclusionReason(ground) if ground else None)
    if others := [each.study.name for each in in_every_round(rater) if bool(each.excluded_for) != bool(ground)]:
        actor.warn(f"Each round has its own exclusions. They are {'not ' * bool(ground)}excluded in {listed(others)}.")
    if not ground:
        record_revision(rater.study, f"a rater who had been excluded for {before} was reinstated")
        workflow = Participant.objects.filter(rater=rater, outcome=Participant.Outcome.FINISHED) and workflow_of(rater)
        if workflow and workflow.quota_left != 0:
            actor.warn(f"{rater.pseudonym} has been told that they have finished. For more work, let them continue.")
        return f"Reinstated {rater.pseudonym}."
    after = rater.get_excluded_for_display()
    if before:
        record_revision(rater.study, f"the ground of an exclusion was changed from {before} to {after}")
        return f"{rater.pseudonym} is now excluded for {after}, in place of {before}."
    return f"Excluded {rater.pseudonym} for {after}. Their items are back in the queue."


def undo_exclusion(actor: Actor, entry: LogEntry) -> str:
    """Undoes an exclusion, a change of its ground or a reinstatement."""
    if not (rater := entry.study.raters.filter(pseudonym=entry.details["rater"]).first()):
        raise Refusal(f"{entry.details['rater']} is no longer in the study: the load that brought them was undone.")
    if rater.excluded_for != entry.details["after"]:
        raise Refusal(
            f"This has changed since: {rater.pseudonym} is now {_standing(rater)}. Undo the later entry first, or "
            "decide on their page."
        )
    return _change_exclusion(actor, rater, entry.details["before"])


@transaction.atomic
def let_continue(actor: Actor, rater: Rater) -> None:
    lock_rater(rater)
    if not (workflow := workflow_of(rater)):
        raise Refusal("The study has no setup, so nobody has been stopped.")
    if workflow.participant.outcome in (Participant.Outcome.WITHDRAWN, Participant.Outcome.NO_CONSENT):
        raise Refusal(f"{rater.pseudonym} has withdrawn or has not consented, so only they can decide to go on.")
    if not workflow.participant.outcome:
        actor.notify(f"Nothing changed: {rater.pseudonym} has not been stopped.")
        return
    if rater.excluded_for:
        raise Refusal(f"{rater.pseudonym} is excluded, and so would get no work. Reinstate them first.")
    workflow.let_continue()
    actor.log(rater.study, f"Let {rater.pseudonym} continue.")
    if workflow.quota_left == 0:
        actor.warn("They have done their quota, so they will only be shown their completion code again.")


@transaction.atomic
def revoke_links(actor: Actor, rater: Rater) -> None:
    if _revoke(rater):
        actor.log(rater.study, f"Revoked the links of {rater.pseudonym}.")
    else:
        actor.notify(f"Nothing changed: {rater.pseudonym} has no link that works.")


@transaction.atomic
def replace_link(actor: Actor, rater: Rater) -> str:
    """Revokes the rater's links, and returns the token for a new one."""
    _revoke(rater)
    actor.log(rater.study, f"Revoked the links of {rater.pseudonym} and made a new one.")
    return links.add_links([rater])[0]


def _revoke(rater: Rater) -> bool:
    """Returns whether they had a link that worked."""
    lock_rater(rater)
    if has_withdrawn(rater):
        raise Refusal(f"{rater.pseudonym} has withdrawn, and has no link.")
    had_one = Link.objects.filter(rater__in=in_every_round(rater), revoked_at=None).exists()
    links.revoke_links(rater)
    return had_one


class ErasureForm(forms.Form):
    with_ratings = forms.BooleanField(
        required=False, label="Erase their ratings too, and revoke the releases that hold them"
    )
    confirmed = forms.BooleanField(label="They asked for this, and I know that it cannot be undone")


@transaction.atomic
def erase_rater(actor: Actor, rater: Rater, form: ErasureForm) -> None:
    if not withdraw(rater, with_ratings=(with_ratings := form.cleaned_data["with_ratings"])):
        actor.notify(f"Nothing changed: {rater.pseudonym} has been erased already.")
        return
    erased = f"Erased the identity{' and the ratings' * with_ratings} of {rater.pseudonym}."
    for each in in_every_round(rater):
        actor.log(each.study, erased, silent=each != rater)
