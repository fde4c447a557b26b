"""Creating a study, and opening, pausing or closing it."""

from functools import cache

from django import forms
from django.db import transaction

from annotation.chat.setup import chat_setup_of
from annotation.models import CrowdSetup
from eqbench.console.actions.actor import Actor
from eqbench.console.actions.analysis import AnalysisForm
from eqbench.console.actions.forms import FileField
from eqbench.console.files.uploads import as_paths
from eqbench.console.models import Role
from eqbench.errors import Refusal
from eqbench.studies.models import Study
from eqbench.studies.plan import lifecycle, opening
from eqbench.studies.rubrics.files import built_in_rubrics, read_rubric


@cache
def _rubric_choices() -> list[tuple[str, str]]:
    return [(name, f"{name}: {read_rubric(name).title}") for name in built_in_rubrics()]


class StudyPlanForm(AnalysisForm):
    name = forms.CharField(help_text="Letters, digits, - and _. Raters never see it.")
    rubric = forms.ChoiceField(choices=_rubric_choices, initial="empathy", label="A built-in rubric")
    rubric_file = FileField(required=False, label="Or your own rubric", help_text="A TOML file.")
    ratings_per_item = forms.IntegerField(initial=lifecycle.DEFAULT_RATINGS_PER_ITEM, label="People who rate each item")
    human_sample = forms.IntegerField(
        required=False, help_text="People rate this many items, drawn at random. Empty for all."
    )
    lease_minutes = forms.FloatField(
        initial=lifecycle.DEFAULT_LEASE_MINUTES, label="Minutes until an idle rater's item goes to others"
    )
    show_hidden = forms.BooleanField(required=False, label="Show a persona's profile and thoughts to people and judges")
    seed = forms.IntegerField(
        required=False, max_value=2**63 - 1, help_text="For the draw and the queue's order. Empty for a random one."
    )
    advanced = (*AnalysisForm.base_fields, "seed")


@transaction.atomic
def create_study(actor: Actor, form: StudyPlanForm) -> Study:
    """Creates a draft with the user as its admin. From the command line, which cannot open a draft, it starts open."""
    data = form.cleaned_data
    with as_paths([data["rubric_file"]]) as paths:
        rubric = read_rubric(str(paths[0]) if paths else data["rubric"])
    plan = {name: data[name] for name in ("ratings_per_item", "human_sample", "lease_minutes", "show_hidden", "seed")}
    study = lifecycle.create_study(data["name"], rubric, analysis=form.analysis(), **plan)
    if actor.user:
        opening.set_status(study, Study.Status.DRAFT)
        CrowdSetup.objects.create(study=study)
        study.memberships.create(user=actor.user, role=Role.ADMIN)
    actor.log(study, "Created the study.")
    return study


@transaction.atomic
def set_status(actor: Actor, study: Study, status: Study.Status) -> None:
    has_no_source = study.design.has_participants and not (chat_setup_of(study) or study.items.exists())
    if status == Study.Status.OPEN and has_no_source:
        raise Refusal("Set up the live chat under Models first, or upload conversations.")
    opening.set_status(study, status)
    actor.log(study, f"{'Opened' if status == Study.Status.OPEN else status.label} the study.")
