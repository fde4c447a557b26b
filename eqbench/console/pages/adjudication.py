"""The adjudicator's pages. They show no judge, no model, no item id and no rater's name."""

from dataclasses import replace
from typing import Any

from django import forms
from django.http import HttpResponse
from django.shortcuts import get_object_or_404

from annotation.api.views import MAX_COMMENT_LENGTH
from annotation.models import Referral
from annotation.pages.forms import shown_sides
from annotation.quality.adjudication import adjudicate, peoples_ratings, referrals_of, ruling_on
from eqbench.console.access import adjudicator_for
from eqbench.console.models import Role
from eqbench.console.pages.base import Visit, for_roles, submitting
from eqbench.console.pages.score_fields import score_fields, score_label, scores_in
from eqbench.studies.models import Rating
from eqbench.studies.rubrics.rubric import Form
from eqbench.studies.transcripts import markup
from eqbench.studies.transcripts.blinding import shown_text


class RulingForm(forms.Form):
    def __init__(self, *args: Any, asked: Form, earlier: Rating | None, **options: Any) -> None:
        super().__init__(*args, **options)
        self.fields |= score_fields(asked, earlier.scores if earlier else {}, required=True)
        self.fields["comment"] = forms.CharField(
            required=False,
            max_length=MAX_COMMENT_LENGTH,
            widget=forms.Textarea({"rows": 2}),
            label="Why (optional)",
            initial=earlier and earlier.comment,
        )


@for_roles(Role.ADJUDICATOR)
def referrals(visit: Visit) -> HttpResponse:
    every = referrals_of(visit.study)
    waiting = every.filter(decided_at=None)
    return visit.page("referrals", {"page": visit.paged(every), "first": waiting.first(), "waiting": waiting.count()})


@for_roles(Role.ADJUDICATOR, changes=True)
def referral(visit: Visit, number: int) -> HttpResponse:
    study = visit.study
    referral = get_object_or_404(referrals_of(study), pk=number)
    text = shown_text(study, referral.item_id)
    asked = replace(text, dimension_keys=referral.dimension_keys).form(study.rubric)
    form = visit.form(RulingForm, "rule", asked=asked, earlier=ruling_on(referral.item))
    if form.is_valid():
        with submitting(form) as data:
            decide(visit, referral, scores_in(data), data["comment"])
            following = referrals_of(study).filter(decided_at=None).first()
            return visit.go("referral", following.pk) if following else visit.go("referrals")
    ratings = list(peoples_ratings(referral.item))
    context = {
        "referral": referral,
        "text": text,
        "instructions": markup.render(asked.wording.instructions),
        "sides": shown_sides(text.sides(), asked),
        "scores": [
            (one.label, [score_label(rating.scores.get(one.key, ""), asked) for rating in ratings])
            for one in asked.dimensions
        ],
        "ratings": ratings,
        "form": form,
    }
    return visit.page("referral", context, tab="referrals")


def decide(visit: Visit, referral: Referral, scores: dict[str, Any], comment: str) -> None:
    adjudicate(referral, adjudicator_for(visit.study, visit.user), scores, comment)
    visit.did(f"Decided case {referral.pk}.")
