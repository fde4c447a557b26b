"""The forms that plan a run of generation, judging or prediction."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, cast

from django import forms

from eqbench.console.actions.actor import Actor
from eqbench.console.actions.changed_settings import ChangedSettingsForm, answer_in
from eqbench.console.actions.forms import human_sample_field
from eqbench.console.actions.running import PlannedRun, planned_judging
from eqbench.console.files.uploads import as_paths
from eqbench.errors import Refusal
from eqbench.llm.model import Model
from eqbench.llm.registry import ModelRegistry
from eqbench.shapes import checked
from eqbench.studies.models import Study
from eqbench.words import counted
from judging.generation import planning as generation
from judging.judges import planning as judges
from judging.judges.identity import find_judge
from judging.judges.prompts import GUIDANCE
from judging.models import Run
from judging.scenarios.files import BUILT_IN, read_scenarios
from judging.trials.planning import generation_trial


class ModelsForm(forms.Form):
    """Offers the registry's models, and those that are `described` in full, as the command line can do."""

    models = forms.MultipleChoiceField(widget=forms.CheckboxSelectMultiple)
    budget = forms.FloatField(required=False, help_text="The run stops before it could spend more.")

    def __init__(
        self, *args: Any, registry: ModelRegistry | None, described: Mapping[str, Model] = {}, **options: Any
    ) -> None:
        super().__init__(*args, **options)
        self.registry, self.described = registry, dict[str, Model]()
        self.names = registry.names if registry else []
        self.offer(described)
        self.fields["budget"] = self.fields.pop("budget")

    def offer(self, described: Mapping[str, Model]) -> None:
        """Adds the models whose names are not on offer yet."""
        self.described |= {name: model for name, model in described.items() if name not in self.names}
        self.names = list(dict.fromkeys([*self.names, *described]))
        cast(forms.ChoiceField, self.fields["models"]).choices = [(name, name) for name in self.names]

    def model(self, name: str) -> Model:
        return self.registry.model(name) if self.registry and name not in self.described else self.described[name]

    def plan_fields(self, *names: str) -> dict[str, Any]:
        data = self.cleaned_data
        return {"models": list(map(self.model, data["models"]))} | {name: data[name] for name in names}


class GenerateForm(ModelsForm):
    prefix = "generate"
    persona_model = forms.ChoiceField(required=False, label="The model that plays the person")
    scenarios = forms.ChoiceField(
        required=False, choices={**{name: name for name in BUILT_IN}, "": "Those that the study has"}
    )
    file = forms.FileField(
        required=False,
        label="Or your own scenarios",
        help_text="TOML or JSONL. A file takes the place of the set above.",
    )
    count = forms.IntegerField(required=False, label="How many scenarios", help_text="Empty for all.")
    language = forms.CharField(required=False, label="Only in the language", help_text="Such as es.")
    max_messages = forms.IntegerField(
        required=False, label="Messages at most", help_text="Empty for 16 with a persona, and 10 with an auditor."
    )
    all_dimensions = forms.BooleanField(required=False, label="Score the whole rubric, not only a scenario's target")
    human_sample = human_sample_field()

    def __init__(self, *args: Any, sources: Sequence[str] = (), **options: Any) -> None:
        """`sources` are the command line's sets and files of scenarios, of which there may be several."""
        super().__init__(*args, **options)
        self.sources = sources
        self.fields["models"].label = "Tested models"
        cast(forms.ChoiceField, self.fields["persona_model"]).choices = [(name, name) for name in ["", *self.names]]

    def plan_run(self, actor: Actor, study: Study) -> PlannedRun:
        data = self.cleaned_data
        if data["human_sample"] is not None and study.unit.is_comparison:
            raise Refusal("People rate pairs here, so give the human sample when you schedule the pairs.")
        with as_paths([data["file"]]) as paths:
            given = read_scenarios([*self.sources, *map(str, paths)] or filter(None, [data["scenarios"]]))
        if data["file"] and data["scenarios"]:
            actor.warn(
                f"The scenarios come from {data['file'].name}. The built-in set {data['scenarios']} is not used."
            )
        scenarios = generation.chosen_scenarios(study, given, language=data["language"], count=data["count"])
        fields = self.plan_fields("max_messages", "all_dimensions") | {
            "persona_model": self.model(data["persona_model"]) if data["persona_model"] else None,
            "scenario_ids": [scenario.id for scenario in scenarios],
        }
        plan = checked(generation.GenerationPlan, fields, "The run")
        if foreign := [row for row in scenarios if row.dimensions and not generation.target_keys(study, row)]:
            actor.warn(
                f"The rubric lacks the dimensions of {counted(len(foreign), 'scenario')}, such as {foreign[0].id} "
                f"({', '.join(foreign[0].dimensions)}). They are scored on the whole rubric."
            )
        for note in generation.notes_on_names(study, plan):
            actor.warn(note)
        estimate = partial(generation.estimate_generating, study, plan, scenarios)
        start = partial(
            generation.start_generating,
            study,
            plan,
            scenarios,
            budget=data["budget"],
            human_sample=data["human_sample"],
        )
        trial = partial(generation_trial, study, plan, scenarios)
        return PlannedRun(plan.every_model, data["budget"], estimate, start, trial=trial)


class JudgeForm(ModelsForm, ChangedSettingsForm):
    prefix = "judge"
    repeats = forms.IntegerField(initial=judges.JudgePlan.model_fields["repeats"].default, label="Scores of each item")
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
    name = forms.CharField(
        required=False,
        max_length=120,
        label="Name",
        help_text="For a new variant of one model. Empty for the model's name, with a number if that is taken.",
    )
    models_label = "Judges"

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.fields["models"].label = self.models_label
        self.order_fields(["models", "name"])

    def clean_guidance(self) -> str:
        return str(self.cleaned_data["guidance"]).replace("\r\n", "\n") or GUIDANCE

    def plan(self) -> judges.JudgePlan:
        fields = self.plan_fields(*self.fields.keys() - {"models", "name", "budget", "treat_as"})
        if name := self.cleaned_data["name"]:
            if len(fields["models"]) > 1:
                raise Refusal("A name is for one model. Choose one, or leave the name empty.")
            fields["models"] = [fields["models"][0].model_dump() | {"name": name}]
        return checked(judges.JudgePlan, fields, "The run")

    def plan_run(self, actor: Actor, study: Study) -> PlannedRun:
        planned = planned_judging(actor, study, plan := self.plan(), self.cleaned_data["budget"], answer_in(self))

        def start() -> Run | None:
            run = planned.start()
            for model in plan.models:
                if (judge := find_judge(study, model, plan.method)) and judge.rater.name != model.name:
                    actor.warn(f"With this prompt and these settings, {model.name} goes by {judge.rater.name}.")
            return run

        return replace(planned, start=start)


class PredictForm(JudgeForm):
    repeats = forms.IntegerField(
        initial=JudgeForm.base_fields["repeats"].initial,
        label="Answers to each item",
        help_text="Each has its options in a new order.",
    )
    guidance = forms.CharField(
        required=False,
        widget=forms.Textarea({"rows": 2}),
        label="How the prompt opens",
        help_text="Empty for the usual.",
    )
    by_checks = rotate = None  # type: ignore[assignment]
    models_label = "Models"

    def plan_run(self, actor: Actor, study: Study) -> PlannedRun:
        if study.design.has_judges:
            raise Refusal("The study has no key and no participants, so nothing to predict. Have judges rate it.")
        return super().plan_run(actor, study)
