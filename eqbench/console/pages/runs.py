"""Starting and watching generation and judge runs, with the models that the owner has set up."""

from collections.abc import Callable
from typing import Any

from django import forms
from django.db import transaction
from django.http import HttpResponse

from eqbench.console.models import Role
from eqbench.console.pages.base import Visit, for_roles, submitting
from eqbench.console.run_wording import estimate_lines, outcome, scheduled_lines, spending, started, trouble_lines
from eqbench.console.uploads import as_files
from eqbench.errors import Refusal
from eqbench.llm.roster import Roster
from eqbench.reports.formats.wording import counted
from eqbench.shapes import checked
from eqbench.studies.models import Study
from eqbench.studies.splitting import set_aside
from judging.generation import planning as generation
from judging.judges import planning as judges
from judging.judges.prompts import GUIDANCE
from judging.models import Judge, Run
from judging.pairing import USUAL_PER_MODEL, schedule_pairs
from judging.runs.lifecycle import cancel_run, refreshed
from judging.runs.steps import Estimate
from judging.scenarios.files import BUILT_IN, read_scenarios

RUNS_SHOWN = 20
Prepared = tuple[Callable[[], list[Estimate]], Callable[[], Run | None]]


class _RunForm(forms.Form):
    models = forms.MultipleChoiceField(widget=forms.CheckboxSelectMultiple)

    def __init__(self, *args: Any, roster: Roster, **options: Any) -> None:
        super().__init__(*args, **options)
        self.roster = roster
        self.fields["budget"] = forms.FloatField(required=False, help_text="The run stops before it could spend more.")
        self._offer("models", roster.names)

    def _offer(self, name: str, values: list[str]) -> None:
        field = self.fields[name]
        assert isinstance(field, forms.ChoiceField)
        field.choices = [(value, value) for value in values]

    def _plan(self, *names: str) -> dict[str, Any]:
        data = self.cleaned_data
        return {"models": [self.roster.model(name) for name in data["models"]], **{name: data[name] for name in names}}


class GenerateForm(_RunForm):
    prefix = "generate"
    persona_model = forms.ChoiceField(required=False, label="The model that plays the person")
    scenarios = forms.ChoiceField(
        required=False, choices={**{name: name for name in BUILT_IN}, "": "Those that the study has"}
    )
    file = forms.FileField(
        required=False, label="Or your own scenarios", help_text="TOML or JSONL. Choose it again after an estimate."
    )
    count = forms.IntegerField(required=False, label="How many scenarios", help_text="Empty for all.")
    language = forms.CharField(required=False, label="Only in the language", help_text="Such as es.")
    max_messages = forms.IntegerField(
        required=False, label="Messages at most", help_text="Empty for 16 with a persona, and 10 with an auditor."
    )
    all_dimensions = forms.BooleanField(required=False, label="Score the whole rubric, not only a scenario's target")

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.fields["models"].label = "Tested models"
        self._offer("persona_model", ["", *self.roster.names])

    def prepared(self, study: Study) -> Prepared:
        data = self.cleaned_data
        with as_files(filter(None, [data["file"]])) as paths:
            given = read_scenarios([*map(str, paths)] or filter(None, [data["scenarios"]]))
        scenarios = generation.chosen_scenarios(study, given, language=data["language"], count=data["count"])
        actor = self.roster.model(data["persona_model"]) if data["persona_model"] else None
        more = {"persona_model": actor, "scenario_ids": [one.id for one in scenarios]}
        plan = checked(generation.GenerationPlan, self._plan("max_messages", "all_dimensions") | more, "The form")
        return (
            lambda: generation.estimate_generating(study, plan, scenarios),
            lambda: generation.start_generating(study, plan, scenarios, budget=data["budget"]),
        )


class JudgeForm(_RunForm):
    prefix = "judge"
    repeats = forms.IntegerField(initial=1, label="Scores of each item")
    only = forms.TypedChoiceField(
        required=False,
        empty_value=None,
        label="Items",
        choices={"": "All", "sample": "Those that people rate", "tuning": "Those set aside for tuning"},
    )
    guidance = forms.CharField(
        initial=GUIDANCE,
        widget=forms.Textarea({"rows": 4}),
        label="How the prompt opens",
        help_text="A changed text makes a new judge.",
    )
    by_checks = forms.BooleanField(required=False, label="Ask the rubric's pass/fail checks, and add them up")
    rotate = forms.BooleanField(required=False, label="Give each item to one of the judges, not to all")
    retry_failed = forms.BooleanField(required=False, label="Ask again where a reply was of no use")

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.fields["models"].label = "Judges"

    def prepared(self, study: Study) -> Prepared:
        fields = self._plan("repeats", "only", "by_checks", "retry_failed", "rotate")
        plan = checked(
            judges.JudgePlan, fields | {"guidance": self.cleaned_data["guidance"].replace("\r\n", "\n")}, "The form"
        )
        return (
            lambda: judges.estimate_judging(study, plan),
            lambda: judges.start_judging(study, plan, budget=self.cleaned_data["budget"]),
        )


class PairForm(forms.Form):
    per_model = forms.IntegerField(
        initial=USUAL_PER_MODEL,
        label="Comparisons for each model",
        help_text="A model that joins later is placed in four rounds, as the judges go.",
    )


class SplitForm(forms.Form):
    size = forms.IntegerField(
        label="Items to set aside", help_text="Once, and for good. The report then validates on the rest."
    )


@for_roles(Role.ADMIN, changes=True)
def runs(visit: Visit) -> HttpResponse:
    study, context = visit.study, dict[str, Any]()
    if run := next((one for one in study.runs.all() if visit.action == f"cancel {one.pk}"), None):
        with transaction.atomic():
            if cancel_run(run):
                visit.did(f"Cancelled run {run.pk}.")
        return visit.again()
    context["split"] = split = visit.form(SplitForm, "split")
    if split.is_valid():
        with submitting(split) as data:
            visit.did(f"Set aside {counted(set_aside(study, data['size']), 'item')} for tuning.")
            return visit.again()
    context["pairing"] = pairing = visit.form(PairForm, "pair")
    if pairing.is_valid():
        with submitting(pairing) as data:
            visit.did(" ".join(scheduled_lines(schedule_pairs(study, data["per_model"]))))
            return visit.again()
    try:
        roster = Roster()
    except Refusal as refusal:
        context["roster_problem"] = str(refusal)
    else:
        for kind, form_class in (("generate", GenerateForm), ("judge", JudgeForm)) if roster.names else ():
            context[kind] = form = visit.form(form_class, kind, f"estimate {kind}", roster=roster)
            if form.is_valid() and _submit(visit, form, context):
                return visit.again()
    latest = map(refreshed, study.runs.order_by("-pk")[:RUNS_SHOWN])
    context["runs"] = [(run, outcome(run), spending(run), list(trouble_lines(run))) for run in latest]
    context["judges"] = Judge.objects.filter(rater__study=study).select_related("rater").order_by("rater__name")
    return visit.page("runs", context | {"tuning_items": study.items.filter(for_tuning=True).count()})


def _submit(visit: Visit, form: GenerateForm | JudgeForm, context: dict[str, Any]) -> bool:
    """Whether a run was started."""
    try:
        estimate, start = form.prepared(visit.study)
        if visit.action.startswith("estimate"):
            context[f"{form.prefix}_estimate"] = list(estimate_lines(estimate(), form.cleaned_data["budget"]))
            return False
        with transaction.atomic():
            if not (run := start()):
                raise Refusal("Nothing is missing, so there is nothing to run.")
            visit.did(started(run))
    except Refusal as refusal:
        form.add_error(None, str(refusal))
    return not form.errors
