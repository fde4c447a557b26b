"""Calibrating judges, their cards, and scoring with a card."""

from typing import Any

from django.http import HttpResponseBase
from django.shortcuts import get_object_or_404
from rest_framework import serializers
from rest_framework.exceptions import PermissionDenied

from eqbench.console import downloads
from eqbench.console.accounts import may_create_studies
from eqbench.console.actions import calibrating, scoring, study_scoring
from eqbench.console.actions.forms import InvalidInput, validated
from eqbench.console.actions.trials import try_run
from eqbench.console.api.operations import ADMINS, ApiRequest, Operation, paginate
from eqbench.console.api.results import ReferenceQuery, computed
from eqbench.console.api.runs import TRIAL, Estimate, RunDetails
from eqbench.console.api.serializers import Done, serializer_for
from eqbench.console.api.studies import NewStudy, summary
from eqbench.console.models import READERS
from eqbench.console.queries.card_scores import available_scores, card_in
from eqbench.console.queries.cards import calibrated_judges
from eqbench.console.queries.study_cards import available_card
from eqbench.console.summaries.runs import estimate_lines
from eqbench.llm.registry import ModelRegistry
from eqbench.reports.cache import Available
from eqbench.reports.calibration.card import Card
from eqbench.reports.calibration.scores import CardScores
from eqbench.web.api import StrictSerializer
from eqbench.words import listed

ComputedCard, ComputedScores = computed(Card), computed(CardScores)


class CalibratedJudgeDetails(StrictSerializer):
    id = serializers.IntegerField()
    name = serializers.CharField()
    judges = serializers.ListField(child=serializers.CharField(), source="calibrated_from")
    hidden = serializers.BooleanField()


class Calibrated(Done):
    judge = CalibratedJudgeDetails()


class CardRun(StrictSerializer):
    models = serializers.ListField(
        child=serializers.CharField(),
        help_text="One of the installation's for each of the card's judges, in its order.",
    )
    budget = serializers.FloatField(default=None, allow_null=True, help_text="For all of the judges together.")
    retry_failed = serializers.BooleanField(default=False, help_text="Ask again where a reply was of no use.")
    treat_as = serializers.ChoiceField(
        ["same", "new"], required=False, help_text="Whether a judge at a changed address is the same as before."
    )
    dry_run = serializers.BooleanField(default=False, help_text="Only say what it would take.")
    trial = TRIAL


class StartedCardRuns(Done):
    runs = RunDetails(many=True, allow_null=True, help_text="Null in a dry run.")
    estimates = Estimate(many=True, allow_null=True, help_text="Only in a dry run.")


@Operation("GET cards/", READERS, gives=CalibratedJudgeDetails, paged=True)
def list_calibrated_judges(request: ApiRequest) -> dict[str, Any]:
    """Lists the calibrated judges, each of which has a card."""
    return paginate(request, calibrated_judges(request.study))


@Operation("POST cards/", ADMINS, serializer_for(calibrating.CalibrationForm), Calibrated)
def calibrate(request: ApiRequest) -> dict[str, Any]:
    """Adds a calibrated judge to the results, unless the same judges have one already."""
    form = validated(calibrating.CalibrationForm, request.params, study=request.study)
    return {"judge": calibrating.add_calibrated_judge(request.actor, request.study, form)}


@Operation("GET cards/<int:number>/", READERS, ReferenceQuery, ComputedCard)
def get_card(request: ApiRequest, number: int) -> Available[Card]:
    """Returns a calibrated judge's card, fitted on the ratings as they are now."""
    return available_card(get_object_or_404(calibrated_judges(request.study), pk=number), request.params["reference"])


@Operation("GET cards/<int:number>.<slug:file_format>", READERS, ReferenceQuery, None)
def download_card(request: ApiRequest, number: int, file_format: str) -> HttpResponseBase:
    """Downloads the card as `json` or `html`, or its judges' worked `examples`, which are transcripts."""
    judge = get_object_or_404(calibrated_judges(request.study), pk=number)
    return downloads.card(judge, file_format, request.params["reference"])


@Operation("POST judge-card.html", takes=scoring.CardFileForm, gives=None, only_reads=True)
def draw_card(request: ApiRequest, form: scoring.CardFileForm) -> HttpResponseBase:
    """Checks an uploaded card, and returns its page. Nothing is stored."""
    return downloads.card_as_a_page(form.cleaned_data["card"])


@Operation("POST scores/", takes=scoring.ScoreFilesForm, gives=ComputedScores, only_reads=True)
def score(request: ApiRequest, form: scoring.ScoreFilesForm) -> Available[CardScores]:
    """Scores a judge's ratings with a card, as `eqbench score --json` does. Nothing is stored."""
    return Available(scoring.score_uploads(form))


@Operation("POST scores.<slug:file_format>", takes=scoring.ScoreFilesForm, gives=None, only_reads=True)
def download_scores(request: ApiRequest, file_format: str, form: scoring.ScoreFilesForm) -> HttpResponseBase:
    """Returns the same as `html`, `json`, or `csv` with a row for each item and dimension."""
    return downloads.scores(scoring.score_uploads(form), file_format)


@Operation("POST scores/studies/", takes=study_scoring.StudyFromCardForm, gives=NewStudy, all_studies=True, status=201)
def create_study_from_card(request: ApiRequest, form: study_scoring.StudyFromCardForm) -> dict[str, Any]:
    """Starts a study that has a card, its rubric and transcripts. For an owner, or an admin of another study."""
    if not may_create_studies(request.user):
        raise PermissionDenied("Only an owner or an admin can start a study.")
    return summary(request, study_scoring.create_study_from_card(request.actor, form))


@Operation("GET scores/card/", READERS, gives=ComputedCard)
def get_scoring_card(request: ApiRequest) -> Available[Card]:
    """Returns the uploaded card with which the study's items are scored."""
    return Available(card_in(request.study))


@Operation("POST scores/card/", ADMINS, study_scoring.ScoringCardForm)
def set_scoring_card(request: ApiRequest, form: study_scoring.ScoringCardForm) -> None:
    """Uploads that card, in place of any other."""
    study_scoring.set_scoring_card(request.actor, request.study, form)


@Operation("DELETE scores/card/", ADMINS)
def remove_scoring_card(request: ApiRequest) -> None:
    """Removes that card. Its judges' ratings are kept."""
    study_scoring.remove_scoring_card(request.actor, request.study)


@Operation("POST scores/runs/", ADMINS, CardRun, StartedCardRuns)
def call_card_judges(request: ApiRequest) -> dict[str, Any]:
    """Has that card's judges score whatever they have not yet, with its prompt and settings."""
    actor, study, params, card = request.actor, request.study, request.params, card_in(request.study)
    registry = ModelRegistry()
    if len(params["models"]) != len(card.judges) or not set(params["models"]) <= set(registry.names):
        known = ", ".join(registry.names) or "none"
        raise InvalidInput({"models": f"Give one for each of {listed(card.judges)}. The installation has: {known}."})
    chosen = {f"model_{number}": name for number, name in enumerate(params["models"], start=1)}
    form = validated(study_scoring.CardRunForm, params | chosen, card=card, registry=registry)
    if params["trial"] and not params["dry_run"]:
        return {"runs": [try_run(actor, study, study_scoring.planned_card_runs(actor, study, form))]}
    if not params["dry_run"]:
        return {"runs": study_scoring.start_card_runs(actor, study, form)}
    estimates = study_scoring.estimate_card_runs(actor, study, form)
    actor.notify(" ".join(estimate_lines(estimates, params["budget"])))
    return {"estimates": estimates}


@Operation("GET scores/", READERS, gives=ComputedScores)
def get_study_scores(request: ApiRequest) -> Available[CardScores]:
    """Returns what that card says of the study's items and models."""
    return available_scores(request.study)


@Operation("GET scores.<slug:file_format>", READERS, gives=None)
def download_study_scores(request: ApiRequest, file_format: str) -> HttpResponseBase:
    """Downloads it as `html`, `json` or `csv`."""
    return downloads.study_scores(request.study, file_format)
