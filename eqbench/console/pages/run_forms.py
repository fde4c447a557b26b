"""The forms of the Models page."""

from collections.abc import Callable
from copy import copy
from typing import Any

from django import forms

from annotation.chat.setup import SYSTEM_PROMPT, ChatPlan
from eqbench.console.files.uploads import as_files
from eqbench.llm.roster import Roster
from eqbench.shapes import checked
from eqbench.studies.models import Study
from judging.generation import planning as generation
from judging.judges import planning as judges
from judging.judges.prompts import GUIDANCE
from judging.models import Run
from judging.pairing import USUAL_PER_MODEL
from judging.runs.steps import Estimate
from judging.scenarios.files import BUILT_IN, read_scenarios

BUDGET = forms.FloatField(required=False, help_text="The run stops before it could spend more.")
Prepared = tuple[Callable[[], list[Estimate]], Callable[[], Run | None]]


class _RunForm(forms.Form):
    models = forms.MultipleChoiceField(widget=forms.CheckboxSelectMultiple)

    def __init__(self, *args: Any, roster: Roster, **options: Any) -> None:
        super().__init__(*args, **options)
        self.roster = roster
        self.fields["budget"] = copy(BUDGET)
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
        guidance = self.cleaned_data["guidance"].replace("\r\n", "\n")
        return _judging(study, fields | {"guidance": guidance}, self.cleaned_data["budget"])


class PredictForm(_RunForm):
    prefix = "judge"
    repeats = forms.IntegerField(
        initial=1, label="Answers to each item", help_text="Each has its options in a new order."
    )
    retry_failed = forms.BooleanField(required=False, label="Ask again where a reply was of no use")

    def prepared(self, study: Study) -> Prepared:
        return _judging(study, self._plan("repeats", "retry_failed"), self.cleaned_data["budget"])


def _judging(study: Study, fields: dict[str, Any], budget: float | None) -> Prepared:
    plan = checked(judges.JudgePlan, fields, "The form")
    return lambda: judges.estimate_judging(study, plan), lambda: judges.start_judging(study, plan, budget=budget)


class ChatForm(_RunForm):
    prefix = "chat"
    min_turns = forms.IntegerField(initial=ChatPlan.model_fields["min_turns"].default, label="Turns at least")
    max_turns = forms.IntegerField(initial=ChatPlan.model_fields["max_turns"].default, label="Turns at most")
    system_prompt = forms.CharField(
        required=False, initial=SYSTEM_PROMPT, widget=forms.Textarea({"rows": 4}), label="What the models are told"
    )
    recruiting = forms.BooleanField(
        required=False,
        initial=True,
        label="People who come by the entry link chat",
        help_text="Otherwise they rate the conversations that participants have shared.",
    )

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.fields["models"].help_text = "Each participant gets one at random, and is not told which."
        self.fields["budget"].help_text = "For all of the study's conversations. Models with a price need one."

    def plan(self) -> ChatPlan:
        return checked(ChatPlan, self._plan("min_turns", "max_turns", "system_prompt", "recruiting"), "The form")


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
