"""One rater: the evidence, and an admin's separate decisions on their ratings, their pay and their link."""

from django import forms
from django.db import transaction
from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from django.urls import reverse

from annotation.consent import withdraw
from annotation.course import course_of
from annotation.links import add_link, link_to, revoke_links
from annotation.models import Participant
from eqbench.console.models import Role
from eqbench.console.monitoring import MONITOR
from eqbench.console.pages.base import Visit, for_roles
from eqbench.console.pages.raters import people_in, row_for
from eqbench.studies.models import Rater
from eqbench.studies.people import set_exclusion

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
    participant, name, link = getattr(rater, "participant", None), rater.pseudonym, None
    is_paid = participant and participant.platform_id
    exclusion, erasure = visit.form(ExclusionForm, "exclude"), visit.form(ErasureForm, "erase")
    payment = visit.form(PaymentForm, "pay", instance=participant) if is_paid else None
    has_withdrawn = participant and participant.outcome == Participant.Outcome.WITHDRAWN
    if visit.action:
        with transaction.atomic():
            done = None
            if exclusion.is_valid():
                set_exclusion(rater, ground := Rater.Ground(exclusion.cleaned_data["ground"]))
                done = f"Excluded {name} for {ground.label}. Their items are back in the queue."
            elif visit.action == "reinstate":
                set_exclusion(rater, None)
                done = f"Reinstated {name}."
            elif visit.action == "continue" and (course := course_of(rater)):
                course.let_continue()
                done = f"Let {name} continue."
            elif payment and payment.is_valid():
                payment.instance.save(update_fields=PaymentForm.Meta.fields)
                done = (
                    f"Pay for {name}: {payment.instance.get_payment_display().lower()}, bonus {payment.instance.bonus}."
                )
            elif erasure.is_valid():
                withdraw(rater, with_ratings=(with_ratings := erasure.cleaned_data["with_ratings"]))
                done = f"Erased the identity{' and the ratings' * with_ratings} of {name}."
            elif visit.action in ("revoke", "new_link") and not has_withdrawn:
                revoke_links(rater)
                link = visit.action == "new_link" and link_to(visit.request, reverse("rate", args=[add_link(rater)]))
                done = f"Revoked the links of {name}{' and made a new one' * bool(link)}."
            if done:
                visit.did(done)
        if done and not link:
            return visit.again()
    recent = rater.ratings.scored().select_related("item").order_by("-pk")[:RATINGS_SHOWN]
    context = {
        "row": row_for(rater, MONITOR.available(study).report),
        "rater": rater,
        "participant": participant,
        "has_withdrawn": has_withdrawn,
        "consents": rater.consent_answers.select_related("text").order_by("pk"),
        "ratings": [(one, [one.scores.get(each.key, "") for each in study.rubric.dimensions]) for one in recent],
        **{"link": link, "exclusion": exclusion, "payment": payment, "erasure": erasure},
    }
    return visit.page("rater", context, tab="raters")
