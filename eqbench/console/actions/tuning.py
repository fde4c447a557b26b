"""Tuning a judge's prompt, and running a stored judge again, which is how a winner is validated."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from django import forms

from eqbench.console.actions.actor import Actor
from eqbench.console.actions.changed_settings import SAME, ChangedSettingsForm, announce, answer_in, treat_as_field
from eqbench.console.actions.running import PlannedRun, planned_judging, recorded_failures
from eqbench.console.actions.runs import JudgeForm, ModelsForm
from eqbench.llm.causes import causes_in_words
from eqbench.llm.model import Model
from eqbench.llm.registry import ModelRegistry
from eqbench.reports.datasets.from_study import dataset_of
from eqbench.reports.datasets.groups import usual_reference, with_reference
from eqbench.shapes import checked
from eqbench.studies.models import Rater, Study
from eqbench.words import counted
from judging.judges import planning as judges
from judging.judges.failures import failed_ratings
from judging.judges.identity import Match
from judging.judges.stored import model_of, plan_for, stored_judge
from judging.models import Judge, Run
from judging.trials.planning import judging_trial
from judging.tuning.failures import failures_of_tries
from judging.tuning.planning import estimate_tuning, match_tuning, start_tuning
from judging.tuning.tries import MAX_EXAMPLES, MAX_TRIES, TunePlan


class StoredJudgeForm(ChangedSettingsForm):
    """`flags` are the command line's settings for the model. With a `study`, a page offers its judges in a list."""

    judge = forms.CharField(label="Judge")
    budget = ModelsForm.base_fields["budget"]
    treat_as = treat_as_field(SAME)

    def __init__(
        self,
        *args: Any,
        registry: ModelRegistry | None = None,
        flags: Mapping[str, Any] | None = None,
        study: Study | None = None,
        **options: Any,
    ) -> None:
        super().__init__(*args, **options)
        self.registry, self.flags, self.study = registry, flags, study
        self.fields["budget"] = self.fields.pop("budget")
        if study:
            names = study.raters.filter(kind=Rater.Kind.JUDGE, judge__isnull=False).order_by("name")
            self.fields["judge"].widget = forms.Select(choices=[(rater.name, rater.name) for rater in names])

    def judge_and_model(self, study: Study) -> tuple[Judge, Model]:
        judge = stored_judge(study, self.cleaned_data["judge"])
        return judge, model_of(judge, self.registry or ModelRegistry(), self.flags)


class TuneForm(StoredJudgeForm):
    prefix = "tune"
    name = forms.CharField(
        required=False, max_length=120, label="The winner's name", help_text="Empty for the judge's, with -tuned."
    )
    tries = forms.IntegerField(
        initial=TunePlan.model_fields["tries"].default,
        min_value=1,
        max_value=MAX_TRIES,
        label="Prompts to try",
        help_text="With more tries, each needs a clearer gain to win.",
    )
    examples = forms.IntegerField(
        initial=TunePlan.model_fields["examples"].default,
        min_value=0,
        max_value=MAX_EXAMPLES,
        label="Worked examples in a prompt",
        help_text="Each is a whole conversation, and is sent with every call. With 0, only guidance is tried.",
    )
    reference = forms.CharField(
        required=False, label="The group of raters to learn from", help_text="Empty for the report's reference group."
    )

    def plan_run(self, actor: Actor, study: Study) -> PlannedRun:
        data, (judge, model) = self.cleaned_data, self.judge_and_model(study)
        fields = {name: data[name] for name in ("name", "tries", "examples")}
        plan = checked(TunePlan, fields | {"model": model, "group": _group(study, data["reference"])}, "The run")
        treat_as = answer_in(self)

        def start() -> Run | None:
            match = match_tuning(study, plan, treat_as)
            run = start_tuning(study, plan, budget=data["budget"], treat_as=treat_as)
            announce(actor, study, [match])
            return run

        estimate, note = partial(estimate_tuning, study, plan, treat_as), partial(_failures_in_tuning, study, plan)
        trial = partial(judging_trial, study, plan_for(judge, model), estimate)
        return PlannedRun([model], data["budget"], estimate, start, note_on_failures=note, trial=trial)


def _failures_in_tuning(study: Study, plan: TunePlan) -> str:
    notes, name = [], plan.model.name
    judge = stored_judge(study, name)
    if own := list(failed_ratings(study, plan_for(judge, plan.model, only="tuning"), [Match(plan.model, judge)])):
        again = f'"eqbench judge {study.name} --judge {name} --only tuning --retry-failed" asks for them again.'
        notes += [recorded_failures(own), again]
    if of_tries := failures_of_tries(study, plan):
        notes += [
            f"In the tries, {counted(len(of_tries), 'call')} failed. {causes_in_words(of_tries)}",
            "A try's failures count against it, so they are not asked for again. More tries make new calls.",
        ]
    return " ".join(notes)


def _group(study: Study, named: str) -> str:
    """Returns the group that the verdict will hold the winner to. Only its name can come from the other items."""
    for_tuning = dataset_of(study, for_tuning=True)
    analysis = with_reference(study.analysis, for_tuning, named)
    group = None if analysis.reference else usual_reference(dataset_of(study), analysis)
    return group if group is not None else usual_reference(for_tuning, analysis) or ""


class RerunForm(StoredJudgeForm):
    prefix = "rerun"
    only = JudgeForm.base_fields["only"]
    repeats = JudgeForm.base_fields["repeats"]
    retry_failed = JudgeForm.base_fields["retry_failed"]

    def plan(self) -> judges.JudgePlan:
        assert self.study
        options = {name: self.cleaned_data[name] for name in ("only", "repeats", "retry_failed")}
        return plan_for(*self.judge_and_model(self.study), **options)

    def plan_run(self, actor: Actor, study: Study) -> PlannedRun:
        self.study, data = study, self.cleaned_data
        return planned_judging(actor, study, self.plan(), data["budget"], answer_in(self), named=[data["judge"]])
