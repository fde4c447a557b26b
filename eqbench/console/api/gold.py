"""Disputed items, adjudication and releases."""

from typing import Any

from django.http import HttpResponseBase
from django.shortcuts import get_object_or_404
from rest_framework import serializers

from annotation.quality.adjudication import peoples_ratings, referrals_of, ruling_on
from eqbench.console import downloads
from eqbench.console.actions import gold as actions
from eqbench.console.api.operations import ADJUDICATORS, ADMINS, ApiRequest, Operation, paginate
from eqbench.console.api.serializers import Done, serializer_for
from eqbench.console.models import READERS
from eqbench.console.queries import gold as queries
from eqbench.reports.models import Release
from eqbench.web.api import StrictSerializer


class Dispute(StrictSerializer):
    id = serializers.IntegerField(help_text="The item's.")
    key = serializers.CharField()
    dimensions = serializers.ListField(child=serializers.CharField(), read_only=True)
    extra_missing = serializers.IntegerField()
    referred = serializers.BooleanField()
    decided_at = serializers.DateTimeField(allow_null=True)


class Settlement(StrictSerializer):
    action = serializers.ChoiceField(list(actions.DISPUTE_ACTIONS), help_text="Extra ratings, or an adjudicator.")
    items = serializers.ListField(child=serializers.IntegerField(), allow_empty=False, help_text="Their ids.")


class ReleaseDetails(StrictSerializer):
    number = serializers.IntegerField()
    method = serializers.CharField()
    as_of = serializers.DateTimeField()
    sha256 = serializers.CharField(allow_null=True, help_text="Null until a background job has written the file.")
    size = serializers.IntegerField(allow_null=True)
    labels = serializers.IntegerField(allow_null=True)
    failure = serializers.CharField(allow_null=True, help_text="Why the job's last attempt failed.")
    revoked_at = serializers.DateTimeField(allow_null=True)


class NewRelease(Done, ReleaseDetails):
    pass


class Case(StrictSerializer):
    id = serializers.IntegerField()
    decided_at = serializers.DateTimeField(allow_null=True)


class CaseDetails(Case):
    ruling = serializer_for(actions.RulingForm)(allow_null=True)
    sides = serializers.ListField(child=serializers.ListField(child=serializers.DictField()))
    dimensions = serializers.ListField(child=serializers.DictField())
    ratings = serializers.ListField(child=serializers.DictField(), help_text="People's scores and comments.")


@Operation("GET disputes/", ADMINS, gives=Dispute, paged=True)
def list_disputes(request: ApiRequest) -> dict[str, Any]:
    """Lists the items on which people disagree, by the latest monitor."""
    return paginate(request, queries.current_disputes(request.study))


@Operation("POST disputes/", ADMINS, Settlement)
def settle_disputes(request: ApiRequest) -> None:
    """Asks for extra ratings, refers items to the adjudicators, or calls either off."""
    chosen = queries.choose_disputes(queries.current_disputes(request.study), request.params["items"])
    actions.DISPUTE_ACTIONS[request.params["action"]](request.actor, request.study, chosen)


def _release_fields(release: Release) -> dict[str, Any]:
    unwritten = {} if release.sha256 else dict.fromkeys(["sha256", "size", "labels"])
    return vars(release) | unwritten | {"failure": queries.failure_of(release)}


@Operation("GET releases/", READERS, gives=ReleaseDetails, paged=True)
def list_releases(request: ApiRequest) -> dict[str, Any]:
    """Lists the releases, the newest first."""
    return paginate(request, request.study.releases.order_by("-number"), _release_fields)


@Operation("GET releases/<int:number>/", READERS, gives=ReleaseDetails)
def get_release(request: ApiRequest, number: int) -> dict[str, Any]:
    """Returns a release. Ask until it has a `sha256` or a `failure`."""
    return _release_fields(get_object_or_404(request.study.releases, number=number))


@Operation("POST releases/", ADMINS, actions.ReleasePlanForm, NewRelease, status=201)
def make_release(request: ApiRequest, form: actions.ReleasePlanForm) -> dict[str, Any]:
    """Makes a release of the ratings as they are now."""
    return _release_fields(actions.make_release(request.actor, request.study, form))


@Operation("GET releases/<int:number>.zip", READERS, gives=None)
def download_release(request: ApiRequest, number: int) -> HttpResponseBase:
    """Downloads a release. It answers 202 until the file is written, and 410 once it is revoked."""
    return downloads.release(request.study, number)


@Operation("GET cases/", ADJUDICATORS, gives=Case, paged=True)
def list_cases(request: ApiRequest) -> dict[str, Any]:
    """Lists the items that have been referred."""
    return paginate(request, referrals_of(request.study))


@Operation("GET cases/<int:number>/", ADJUDICATORS, gives=CaseDetails)
def get_case(request: ApiRequest, number: int) -> dict[str, Any]:
    """Returns a case, with no judge, no model, no item id and no rater's name."""
    referral = get_object_or_404(referrals_of(request.study), pk=number)
    text, keys = queries.case_text(request.study, referral), referral.dimension_keys
    asked = text.form(request.study.rubric)
    return vars(referral) | {
        "ruling": ruling_on(referral.item),
        "sides": text.sides(),
        "dimensions": [dimension.model_dump(mode="json", exclude_defaults=True) for dimension in asked.dimensions],
        "ratings": [
            {"scores": {key: rating.scores.get(key) for key in keys}, "comment": rating.comment}
            for rating in peoples_ratings(referral.item)
        ],
    }


@Operation("PUT cases/<int:number>/", ADJUDICATORS, actions.RulingForm)
def decide_case(request: ApiRequest, number: int, form: actions.RulingForm) -> None:
    """Rules on a case, in place of any earlier ruling."""
    actions.decide_case(request.actor, get_object_or_404(referrals_of(request.study), pk=number), form)
