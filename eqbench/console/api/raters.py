"""Raters: inviting them, the evidence on each, decisions about them, and their pay."""

from dataclasses import asdict
from typing import Any

from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from rest_framework import serializers
from rest_framework.exceptions import NotFound
from rest_framework.response import Response

from annotation.crowd import payments
from annotation.models import CrowdSetup, Participant
from eqbench.agreement.screening import FLAGS
from eqbench.console.api.base import ADMINS, Call, operation
from eqbench.console.api.shapes import Done, shape_of
from eqbench.console.monitoring import MONITOR
from eqbench.console.pages import pay, rater, raters
from eqbench.errors import Refusal
from eqbench.studies.models import Rater
from eqbench.web.api import Shape


class RaterDetails(Shape):
    id = serializers.IntegerField(source="rater.pk")
    pseudonym = serializers.CharField(source="rater.pseudonym")
    name = serializers.CharField(source="rater.name")
    group = serializers.CharField(source="rater.group")
    simulated = serializers.BooleanField(source="rater.simulated")
    excluded_for = serializers.CharField(source="rater.excluded_for")
    rated = serializers.IntegerField(source="rater.rated")
    skipped = serializers.IntegerField(source="rater.skipped")
    status = serializers.ChoiceField(["no_link", "link_revoked", "not_started", "started", *Participant.Outcome.values])
    flags = serializers.ListField(child=serializers.ChoiceField(list(FLAGS)))
    accuracy = serializers.DictField(help_text="A figure has a value, or the reason why not.")
    agreement = serializers.DictField()
    words_a_minute = serializers.DictField()
    same_answers = serializers.DictField()


class Invitation(Shape):
    id = serializers.IntegerField()
    pseudonym = serializers.CharField()
    link = serializers.CharField()
    token = serializers.CharField(help_text="For the rater's own operations.")


class Invited(Done):
    raters = Invitation(many=True)


class Pay(Shape):
    approved = serializers.IntegerField()
    withdrew_with_a_claim = serializers.IntegerField()
    finished_idle = serializers.IntegerField(help_text="Those who finished with no rating.")
    unfinished = serializers.IntegerField()
    bonuses_due = serializers.IntegerField()
    median_minutes = serializers.FloatField(allow_null=True)
    cost = serializers.DecimalField(None, 2, help_text="Without the platform's fees.")
    hourly = serializers.DecimalField(None, 2, allow_null=True)
    minimum = serializers.DecimalField(None, 2, allow_null=True, help_text="For an hour.")
    top_up = serializers.DecimalField(None, 2, help_text="The further bonus for all that would reach the minimum.")


class NewLink(Done, Invitation):
    pass


class Consent(Shape):
    version = serializers.IntegerField(source="text.version")
    language = serializers.CharField()
    agreed = serializers.BooleanField()
    created_at = serializers.DateTimeField()


Payment = shape_of("Payment", rater.PaymentForm.base_fields, partial=True)


def _invitation(person: Rater, link: str) -> dict[str, Any]:
    return vars(person) | {"link": link, "token": link.split("/")[-2]}


@operation(ADMINS, gives=RaterDetails, paged=True)
def list_raters(call: Call) -> Response:
    """The people, with the evidence on their care."""
    monitor = MONITOR.available(call.study).report
    people = raters.people_in(call.study).order_by("pk")
    return call.paged_answer(people, lambda page: [raters.evidence_on(one, monitor) for one in page])


@operation(ADMINS, shape_of("Invite", raters.InviteForm.base_fields), Invited, creates=True)
def invite_raters(call: Call) -> dict[str, Any]:
    """Makes private links."""
    invited = raters.invite_raters(call, **call.valid(raters.InviteForm).cleaned_data)
    return {"raters": [_invitation(*one) for one in invited]}


def _rater(call: Call, number: int) -> Rater:
    return get_object_or_404(raters.people_in(call.study), pk=number)


@operation(ADMINS, gives=RaterDetails)
def get_rater(call: Call, number: int) -> dict[str, Any]:
    """One person."""
    return raters.evidence_on(_rater(call, number), MONITOR.available(call.study).report)


@operation(ADMINS, shape_of("LookUp", raters.LookUpForm.base_fields), RaterDetails, only_reads=True)
def find_rater(call: Call) -> Any:
    """By their id on the platform. A POST, so that the id stays out of proxies' logs."""
    try:
        return get_rater.function(call, raters.rater_id_of(call.study, call.data["platform_id"]))
    except Refusal as refusal:
        raise NotFound(str(refusal)) from refusal


@operation(ADMINS, shape_of("Exclusion", rater.ExclusionForm.base_fields))
def exclude_rater(call: Call, number: int) -> None:
    """Their ratings stop counting, and their items go back into the queue. Pay is not touched."""
    rater.exclude(call, _rater(call, number), Rater.Ground(call.data["ground"]))


@operation(ADMINS)
def reinstate_rater(call: Call, number: int) -> None:
    """Undoes an exclusion."""
    rater.exclude(call, _rater(call, number), None)


@operation(ADMINS)
def let_rater_continue(call: Call, number: int) -> None:
    """After they have finished or been screened out."""
    rater.let_continue(call, _rater(call, number))


@operation(ADMINS, gives=NewLink)
def replace_link(call: Call, number: int) -> dict[str, Any]:
    """Revokes their links, and makes a new one."""
    person = _rater(call, number)
    return _invitation(person, str(rater.replace_links(call, person, with_a_new_one=True)))


@operation(ADMINS)
def revoke_links(call: Call, number: int) -> None:
    """Their ratings stay."""
    rater.replace_links(call, _rater(call, number), with_a_new_one=False)


def _paid(call: Call, number: int) -> Participant:
    participant: Participant | None = getattr(_rater(call, number), "participant", None)
    if not participant or not participant.platform_id:
        raise Refusal("This rater has no id on a platform, so is on no list for payment.")
    return participant


@operation(ADMINS, gives=Payment)
def get_payment(call: Call, number: int) -> Participant:
    """For someone who came from a platform."""
    return _paid(call, number)


@operation(ADMINS, Payment)
def set_payment(call: Call, number: int) -> None:
    """What is left out stays as it is."""
    rater.set_pay(call, call.valid(rater.PaymentForm, instance=_paid(call, number)).instance)


@operation(ADMINS, gives=Consent, paged=True)
def list_consents(call: Call, number: int) -> Response:
    """Their answers to each version of the consent text."""
    return call.paged_answer(_rater(call, number).consent_answers.select_related("text").order_by("pk"))


@operation(ADMINS, shape_of("Erasure", rater.ErasureForm.base_fields))
def erase_rater(call: Call, number: int) -> None:
    """For someone who withdraws. It cannot be undone."""
    rater.erase(call, _rater(call, number), with_ratings=call.valid(rater.ErasureForm).cleaned_data["with_ratings"])


def _setup(call: Call) -> CrowdSetup:
    return get_object_or_404(CrowdSetup, study=call.study)


@operation(ADMINS, gives=Pay)
def get_pay(call: Call) -> dict[str, Any]:
    """What is owed, and the hourly pay that it comes to."""
    return asdict(payments.pay_of(setup := _setup(call))) | {"bonuses_due": len(payments.bonuses_due(setup))}


@operation(ADMINS, gives=None)
def get_payment_list(call: Call, what: str) -> HttpResponse:
    """`approvals` or `bonuses`, to paste into the platform."""
    return pay.payment_list(call, what)


@operation(ADMINS, shape_of("Paid", pay.PaidForm.base_fields))
def mark_bonuses_paid(call: Call) -> None:
    """The next list of bonuses leaves these amounts out."""
    pay.mark_paid(call, _setup(call), call.data["lines"])
