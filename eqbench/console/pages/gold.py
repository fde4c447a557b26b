"""Disputed items, releases, and the adjudicator's pages, which show no judge, model, item id or rater's name."""

from typing import Any

from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect

from annotation.pages.forms import shown_sides
from annotation.quality.adjudication import peoples_ratings, referrals_of, ruling_on
from eqbench.console import downloads
from eqbench.console.actions.gold import (
    DISPUTE_ACTIONS,
    EXTRA_RATINGS,
    ReleasePlanForm,
    RulingForm,
    decide_case,
    make_release,
)
from eqbench.console.models import READERS, Role
from eqbench.console.pages.base import StudyRequest, bind, for_roles, paginate, pressed, reload, render_page, submit
from eqbench.console.pages.score_fields import ScoreFields, score_label
from eqbench.console.queries.gold import case_text, choose_disputes, disputed_items, failure_of
from eqbench.console.queries.monitoring import MONITOR
from eqbench.studies.models import Study
from eqbench.studies.transcripts import markup


def _releases(study: Study) -> dict[str, Any]:
    found = study.releases.select_related("replaces").order_by("-number")
    return {"releases": [(release, failure_of(release)) for release in found]}


@for_roles(Role.ADMIN, allow_post=True)
def gold(request: StudyRequest) -> HttpResponse:
    study = request.study
    if submit(request, form := bind(request, ReleasePlanForm, "release"), make_release, study):
        return reload(request)
    available = MONITOR.available(study)
    disputes = disputed_items(study, available.result)
    untouched = [dispute for dispute in disputes if not dispute.referred and not dispute.extra_missing]
    if action := DISPUTE_ACTIONS.get(pressed(request)):
        ticked = request.POST.getlist("item")
        action(request.actor, study, untouched if "all" in ticked else choose_disputes(disputes, ticked))
        return reload(request)
    page = paginate(request, disputes)
    context = {
        "form": form,
        "available": available,
        "page": page,
        "rows": [(dispute, [study.rubric.dimension(key).label for key in dispute.dimensions]) for dispute in page],
        "untouched": len(untouched),
        "undecided": referrals_of(study).filter(decided_at=None).count(),
        "has_adjudicator": study.memberships.filter(role=Role.ADJUDICATOR).exists(),
        "extra_ratings": EXTRA_RATINGS,
    }
    return render_page(request, "gold", context | _releases(study))


@for_roles(*READERS)
def releases(request: StudyRequest) -> HttpResponse:
    return render_page(request, "releases", _releases(request.study))


@for_roles(*READERS)
def release(request: StudyRequest, number: int) -> HttpResponseBase:
    return downloads.release(request.study, number)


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
