"""The adjudicator's pages. They show no judge, no model, no item id and no rater's name."""

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect

from annotation.pages.forms import shown_sides
from annotation.quality.adjudication import peoples_ratings, referrals_of, ruling_on
from eqbench.console.actions.gold import RulingForm, decide_case
from eqbench.console.models import Role
from eqbench.console.pages.score_fields import ScoreFields, score_label
from eqbench.console.pages.shortcuts import StudyRequest, bind, for_roles, paginate, render_page, submit
from eqbench.console.queries.gold import case_text
from eqbench.studies.transcripts import markup


class CaseForm(ScoreFields, RulingForm):
    scores_field, scores_required = "scores", True


@for_roles(Role.ADJUDICATOR)
def referrals(request: StudyRequest) -> HttpResponse:
    cases = referrals_of(request.study)
    undecided = cases.filter(decided_at=None)
    context = {"page": paginate(request, cases), "first": undecided.first(), "undecided": undecided.count()}
    return render_page(request, "referrals", context)


@for_roles(Role.ADJUDICATOR, allow_post=True)
def referral(request: StudyRequest, number: int) -> HttpResponse:
    study = request.study
    referral = get_object_or_404(referrals_of(study), pk=number)
    text, earlier = case_text(study, referral), ruling_on(referral.item)
    asked = text.form(study.rubric)
    form = bind(request, CaseForm, "rule", asked=asked, initial=earlier and vars(earlier))
    if submit(request, form, decide_case, referral):
        following = referrals_of(study).filter(decided_at=None).first()
        return redirect("referral", study.name, following.pk) if following else redirect("referrals", study.name)
    ratings = list(peoples_ratings(referral.item))
    context = {
        "referral": referral,
        "text": text,
        "instructions": markup.render(asked.wording.instructions),
        "sides": shown_sides(text.sides(), asked),
        "scores": [
            (dimension.label, [score_label(rating.scores.get(dimension.key, ""), asked) for rating in ratings])
            for dimension in asked.dimensions
        ],
        "ratings": ratings,
        "form": form,
    }
    return render_page(request, "referral", context, tab="referrals")
