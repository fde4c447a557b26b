"""Scheduling pairs, and setting items aside for tuning a prompt."""

from django import forms
from django.db import transaction

from eqbench.console.actions.actor import Actor
from eqbench.console.actions.forms import human_sample_field
from eqbench.console.models import LogEntry
from eqbench.console.summaries.loads import describe_draw
from eqbench.console.summaries.runs import scheduled_lines
from eqbench.errors import Refusal
from eqbench.studies.items.tuning_split import set_aside
from eqbench.studies.models import Rater, Study, Try
from eqbench.studies.plan.revisions import record_revision
from eqbench.words import counted
from judging import pairing


class PairingForm(forms.Form):
    per_model = forms.IntegerField(
        initial=pairing.USUAL_PER_MODEL,
        label="Comparisons for each model",
        help_text="A model that joins later is placed in four rounds, as the judges go.",
    )
    human_sample = human_sample_field()


@transaction.atomic
def schedule_pairs(actor: Actor, study: Study, form: PairingForm) -> None:
    scheduled = pairing.schedule_pairs(study, **form.cleaned_data)
    draw = [describe_draw(study, scheduled.drawn)] if scheduled.drawn else []
    outcome = " ".join([*scheduled_lines(scheduled), *draw])
    if scheduled.pairs or scheduled.drawn:
        actor.log(study, outcome)
    else:
        actor.notify(f"Nothing changed. {outcome}")


class SplitForm(forms.Form):
    size = forms.IntegerField(
        label="Items to set aside",
        help_text="The report then validates on the rest. It can be undone until a judge is added or tuned.",
    )


@transaction.atomic
def split_items(actor: Actor, study: Study, form: SplitForm) -> None:
    count = set_aside(study, form.cleaned_data["size"])
    actor.log(study, f"Set aside {counted(count, 'item')} for tuning.", kind="split")


def undo_split(actor: Actor, entry: LogEntry) -> str:
    """Returns the items to the evidence, unless a prompt may have been fitted to them."""
    study = entry.study
    later = study.raters.filter(kind=Rater.Kind.JUDGE, calibrated_from=[]).exclude(name__in=study.judges_before_split)
    if later.exists() or Try.objects.filter(judge__study=study).exists():
        raise Refusal(
            "A judge has been added or tuned since, and must not be validated on items that it may have been fitted "
            "to. To have more items to validate on, raise the human sample or add conversations."
        )
    count = study.items.filter(for_tuning=True).update(for_tuning=False)
    study.judges_before_split, study.tuning_scenarios = [], []
    study.save(update_fields=["judges_before_split", "tuning_scenarios"])
    record_revision(study, f"a tuning split of {counted(count, 'item')} was undone")
    return f"The report counts {counted(count, 'item')} again, and none is set aside for tuning."
