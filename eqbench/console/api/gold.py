"""Disputed items, adjudication and releases."""

from dataclasses import replace
from typing import Any

from django.http import HttpResponseBase
from django.shortcuts import get_object_or_404
from rest_framework import serializers
from rest_framework.response import Response

from annotation.api.views import MAX_COMMENT_LENGTH
from annotation.quality.adjudication import peoples_ratings, referrals_of, ruling_on
from eqbench.console.api.base import ADJUDICATORS, ADMINS, Call, operation
from eqbench.console.api.shapes import Done, shape_of
from eqbench.console.models import READERS
from eqbench.console.monitoring import MONITOR
from eqbench.console.pages import adjudication, gold
from eqbench.errors import Refusal
from eqbench.reports.models import Release
from eqbench.studies.transcripts.blinding import shown_text
from eqbench.web.api import Shape


class Dispute(Shape):
    id = serializers.IntegerField(source="pk", help_text="The item's.")
    key = serializers.CharField()
    dimensions = serializers.SerializerMethodField()
    extra_missing = serializers.IntegerField()
    referred = serializers.BooleanField()
    decided_at = serializers.DateTimeField(source="decided", allow_null=True)

    def get_dimensions(self, row: dict[str, Any]) -> list[str]:
        return list(row["keys"])


class Settlement(Shape):
    action = serializers.ChoiceField(["extra", "refer", "call_off"], help_text="Extra ratings, or an adjudicator.")
    items = serializers.ListField(child=serializers.IntegerField(), allow_empty=False, help_text="Their ids.")


class ReleaseDetails(Shape):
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


class Case(Shape):
    id = serializers.IntegerField()
    decided_at = serializers.DateTimeField(allow_null=True)


class Ruling(Shape):
    scores = serializers.DictField()
    comment = serializers.CharField(default="", allow_blank=True, max_length=MAX_COMMENT_LENGTH)


class CaseDetails(Case):
    ruling = Ruling(allow_null=True)
    sides = serializers.ListField(child=serializers.ListField(child=serializers.DictField()))
    dimensions = serializers.ListField(child=serializers.DictField())
    ratings = serializers.ListField(child=serializers.DictField(), help_text="People's scores and comments.")


def _disputed(call: Call) -> list[dict[str, Any]]:
    """An empty list must not stand for one that is not there yet, so a large study's first is waited for."""
    return gold.disputed_items(call.study, MONITOR.available(call.study).report or MONITOR.current(call.study))


@operation(ADMINS, gives=Dispute, paged=True)
def list_disputes(call: Call) -> Response:
    """Items on which people disagree, by the latest monitor."""
    return call.paged_answer(_disputed(call))


@operation(ADMINS, Settlement, atomic=False)
def settle_disputes(call: Call) -> None:
    """Asks for extra ratings, refers items to the adjudicators, or calls either off."""
    rows = {row["pk"]: row for row in _disputed(call)}
    if others := [number for number in call.data["items"] if number not in rows]:
        raise Refusal(f"Item {others[0]} is not among the disputes.")
    gold.act_on(call, [rows[number] for number in dict.fromkeys(call.data["items"])], call.data["action"])


def _shown(release: Release) -> dict[str, Any]:
    unwritten = {} if release.sha256 else dict.fromkeys(["sha256", "size", "labels"])
    return vars(release) | unwritten | {"failure": gold.failure_of(release)}


@operation(READERS, gives=ReleaseDetails, paged=True)
def list_releases(call: Call) -> Response:
    """The newest first."""
    return call.paged_answer(call.study.releases.order_by("-number"), lambda page: list(map(_shown, page)))


@operation(READERS, gives=ReleaseDetails)
def get_release(call: Call, number: int) -> dict[str, Any]:
    """Ask until it has a `sha256` or a `failure`."""
    return _shown(get_object_or_404(call.study.releases, number=number))


@operation(ADMINS, shape_of("ReleasePlan", gold.ReleaseForm.base_fields), NewRelease, creates=True)
def make_release(call: Call) -> dict[str, Any]:
    """Of the ratings as they are now."""
    return _shown(gold.release(call, **call.valid(gold.ReleaseForm).cleaned_data))


@operation(READERS, gives=None)
def download_release(call: Call, number: int) -> HttpResponseBase:
    """It answers 202 until the file is written, and 410 once it is revoked."""
    return gold.release_file(call, number)


@operation(ADJUDICATORS, gives=Case, paged=True)
def list_cases(call: Call) -> Response:
    """What has been referred."""
    return call.paged_answer(referrals_of(call.study))


@operation(ADJUDICATORS, gives=CaseDetails)
def get_case(call: Call, number: int) -> dict[str, Any]:
    """With no judge, no model, no item id and no rater's name."""
    referral = get_object_or_404(referrals_of(call.study), pk=number)
    text, keys = shown_text(call.study, referral.item_id), referral.dimension_keys
    asked = replace(text, dimension_keys=keys).form(call.study.rubric)
    return vars(referral) | {
        "ruling": ruling_on(referral.item),
        "sides": text.sides(),
        "dimensions": [one.model_dump(mode="json", exclude_defaults=True) for one in asked.dimensions],
        "ratings": [
            {"scores": {key: one.scores.get(key) for key in keys}, "comment": one.comment}
            for one in peoples_ratings(referral.item)
        ],
    }


@operation(ADJUDICATORS, Ruling)
def decide_case(call: Call, number: int) -> None:
    """It replaces any earlier ruling."""
    adjudication.decide(call, get_object_or_404(referrals_of(call.study), pk=number), **call.data)
