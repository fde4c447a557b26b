"""Settling disputed items, and releasing the gold labels."""

from django import forms
from django.db import transaction

from annotation.api.views import MAX_COMMENT_LENGTH
from annotation.models import Referral
from annotation.quality.adjudication import adjudicate, refer, referrals_of
from eqbench.console.accounts import adjudicator_for
from eqbench.console.actions.actor import Actor
from eqbench.console.queries.gold import Dispute
from eqbench.errors import Refusal
from eqbench.reports.formats.wording import counted
from eqbench.reports.models import Release
from eqbench.reports.releases.lifecycle import start_release
from eqbench.studies.items.status import ask_for_extra_ratings
from eqbench.studies.models import Study

EXTRA_RATINGS = 2


def _describe(disputes: list[Dispute]) -> str:
    if not disputes:
        raise Refusal("Tick at least one item.")
    return disputes[0].key if len(disputes) == 1 else counted(len(disputes), "item")


@transaction.atomic
def request_extra_ratings(actor: Actor, study: Study, disputes: list[Dispute]) -> None:
    ask_for_extra_ratings(study, [dispute.id for dispute in disputes], EXTRA_RATINGS)
    actor.log(study, f"Asked for {EXTRA_RATINGS} extra ratings of {_describe(disputes)}.")


@transaction.atomic
def refer_disputes(actor: Actor, study: Study, disputes: list[Dispute]) -> None:
    refer(study, {dispute.id: dispute.dimensions for dispute in disputes if dispute.dimensions})
    actor.log(study, f"Sent {_describe(disputes)} to the adjudicators.")


@transaction.atomic
def call_off(actor: Actor, study: Study, disputes: list[Dispute]) -> None:
    ask_for_extra_ratings(study, ids := [dispute.id for dispute in disputes], 0)
    referrals_of(study).filter(item__in=ids, decided_at=None).delete()
    actor.log(study, f"Called off the extra ratings and the referral of {_describe(disputes)}.")


DISPUTE_ACTIONS = {"extra": request_extra_ratings, "refer": refer_disputes, "call_off": call_off}


class RulingForm(forms.Form):
    scores = forms.JSONField()
    comment = forms.CharField(
        required=False,
        initial="",
        max_length=MAX_COMMENT_LENGTH,
        widget=forms.Textarea({"rows": 2}),
        label="Why (optional)",
    )


@transaction.atomic
def decide_case(actor: Actor, referral: Referral, form: RulingForm) -> None:
    assert actor.user
    study, data = referral.item.study, form.cleaned_data
    adjudicate(referral, adjudicator_for(study, actor.user), data["scores"], data["comment"])
    actor.log(study, f"Decided case {referral.pk}.")


class ReleasePlanForm(forms.Form):
    method = forms.ChoiceField(
        choices={
            "median": "Median, or the majority's choice",
            "mean": "Mean, or the majority's choice",
            "weighted": "Weighted by reliability, corrected for leniency",
        },
        help_text="An adjudicator's ruling stands over any of them.",
    )
    notes = forms.CharField(
        required=False,
        widget=forms.Textarea({"rows": 3}),
        label="For the data card",
        help_text="Such as the licence, the authors and the pay.",
    )


@transaction.atomic
def make_release(actor: Actor, study: Study, form: ReleasePlanForm) -> Release:
    release = start_release(study, form.cleaned_data["method"], form.cleaned_data["notes"])
    actor.log(study, f"Made release {release.number} ({release.method}).")
    return release
