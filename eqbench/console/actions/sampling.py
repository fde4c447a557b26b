"""Scheduling pairs, and setting items aside for tuning a prompt."""

from django import forms
from django.db import transaction

from eqbench.console.actions.actor import Actor
from eqbench.console.summaries.runs import scheduled_lines
from eqbench.reports.formats.wording import counted
from eqbench.studies.items.tuning_split import set_aside
from eqbench.studies.models import Study
from judging import pairing


class PairingForm(forms.Form):
    per_model = forms.IntegerField(
        initial=pairing.USUAL_PER_MODEL,
        label="Comparisons for each model",
        help_text="A model that joins later is placed in four rounds, as the judges go.",
    )


@transaction.atomic
def schedule_pairs(actor: Actor, study: Study, form: PairingForm) -> None:
    actor.log(study, " ".join(scheduled_lines(pairing.schedule_pairs(study, form.cleaned_data["per_model"]))))


class SplitForm(forms.Form):
    size = forms.IntegerField(
        label="Items to set aside", help_text="Once, and for good. The report then validates on the rest."
    )


@transaction.atomic
def split_items(actor: Actor, study: Study, form: SplitForm) -> None:
    actor.log(study, f"Set aside {counted(set_aside(study, form.cleaned_data['size']), 'item')} for tuning.")
