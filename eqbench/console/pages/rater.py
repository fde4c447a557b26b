"""One rater: the evidence, and an admin's separate decisions on their ratings, their pay and their link."""

from django import forms
from django.db import transaction
from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from django.urls import reverse

from annotation.crowd.consent import withdraw
from annotation.crowd.links import add_link, link_to, revoke_links
from annotation.crowd.workflow import workflow_of
from annotation.models import Participant
from eqbench.console.models import Role
from eqbench.console.monitoring import MONITOR
from eqbench.console.pages.base import Visit, for_roles
from eqbench.console.pages.raters import people_in, row_for
from eqbench.errors import Refusal
from eqbench.studies.models import Rater
from eqbench.studies.ratings.raters import set_exclusion

RATINGS_SHOWN = 50


class ExclusionForm(forms.Form):
    ground = forms.ChoiceField(
        choices=[("", ""), *((value, label.capitalize()) for value, label in Rater.Ground.choices)],
        help_text="The report names it. Disagreeing with a judge is never a ground.",
    )


class PaymentForm(forms.ModelForm):  # type: ignore[type-arg]
    class Meta:
        model = Participant
        fields = ["payment", "bonus"]
        help_texts = {
            "payment": "Disagreeing with others or with known answers is not among Prolific's grounds for a rejection."
        }


class ErasureForm(forms.Form):
    with_ratings = forms.BooleanField(
        required=False, label="Erase their ratings too, and revoke the releases that hold them"
    )
    confirmed = forms.BooleanField(label="They asked for this, and I know that it cannot be undone")


@for_roles(Role.ADMIN, changes=True)
def rater(visit: Visit, number: int) -> HttpResponse:
    study = visit.study
    rater = get_object_or_404(people_in(study), pk=number)
    participant, link = getattr(rater, "participant", None), None
    is_paid = participant and participant.platform_id
    exclusion, erasure = visit.form(ExclusionForm, "exclude"), visit.form(ErasureForm, "erase")
    payment = visit.form(PaymentForm, "pay", instance=participant) if is_paid else None
    if exclusion.is_valid():
        exclude(visit, rater, Rater.Ground(exclusion.cleaned_data["ground"]))
    elif visit.action == "reinstate":
        exclude(visit, rater, None)
    elif visit.action == "continue":
        let_continue(visit, rater)
    elif payment and payment.is_valid():
        set_pay(visit, payment.instance)
    elif erasure.is_valid():
        erase(visit, rater, with_ratings=erasure.cleaned_data["with_ratings"])
    elif visit.action in ("revoke", "new_link"):
        link = replace_links(visit, rater, with_a_new_one=visit.action == "new_link")
    if visit.action and not link and not any(form and form.errors for form in (exclusion, erasure, payment)):
        return visit.again()
    recent = rater.ratings.scored().select_related("item").order_by("-pk")[:RATINGS_SHOWN]
    context = {
        "row": row_for(rater, MONITOR.available(study).report),
        "rater": rater,
        "participant": participant,
        "has_withdrawn": _has_withdrawn(rater),
        "consents": rater.consent_answers.select_related("text").order_by("pk"),
        "ratings": [(one, [one.scores.get(each.key, "") for each in study.rubric.dimensions]) for one in recent],
        **{"link": link, "exclusion": exclusion, "payment": payment, "erasure": erasure},
    }
    return visit.page("rater", context, tab="raters")


def _has_withdrawn(rater: Rater) -> bool:
    return Participant.objects.filter(rater=rater, outcome=Participant.Outcome.WITHDRAWN).exists()


@transaction.atomic
def exclude(visit: Visit, rater: Rater, ground: Rater.Ground | None) -> None:
    set_exclusion(rater, ground)
    name = rater.pseudonym
    visit.did(
        f"Excluded {name} for {ground.label}. Their items are back in the queue." if ground else f"Reinstated {name}."
    )


@transaction.atomic
def let_continue(visit: Visit, rater: Rater) -> None:
    if not (workflow := workflow_of(rater)):
        raise Refusal("The study has no setup, so nobody has been stopped.")
    workflow.let_continue()
    visit.did(f"Let {rater.pseudonym} continue.")


@transaction.atomic
def set_pay(visit: Visit, changed: Participant) -> None:
    changed.save(update_fields=PaymentForm.Meta.fields)
    visit.did(f"Pay for {changed.rater.pseudonym}: {changed.get_payment_display().lower()}, bonus {changed.bonus}.")


@transaction.atomic
def erase(visit: Visit, rater: Rater, *, with_ratings: bool) -> None:
    withdraw(rater, with_ratings=with_ratings)
    visit.did(f"Erased the identity{' and the ratings' * with_ratings} of {rater.pseudonym}.")


@transaction.atomic
def replace_links(visit: Visit, rater: Rater, *, with_a_new_one: bool) -> str | None:
    if _has_withdrawn(rater):
        raise Refusal(f"{rater.pseudonym} has withdrawn, and has no link.")
    revoke_links(rater)
    visit.did(f"Revoked the links of {rater.pseudonym}{' and made a new one' * with_a_new_one}.")
    return link_to(visit.request, reverse("rate", args=[add_link(rater)])) if with_a_new_one else None
