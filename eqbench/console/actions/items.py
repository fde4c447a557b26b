"""Withdrawing, restoring and replacing an item, and giving it known answers."""

from itertools import islice

from django import forms
from django.db import transaction

from annotation.models import Exercise
from annotation.quality.exercises import make_exercise
from annotation.queue.assignments import take_back
from eqbench.console.actions.actor import Actor
from eqbench.console.files.uploads import as_paths
from eqbench.errors import Refusal
from eqbench.studies import readers
from eqbench.studies.items import status
from eqbench.studies.models import Item
from eqbench.studies.readers.records import ItemRecord


@transaction.atomic
def withdraw_item(actor: Actor, item: Item) -> Item:
    status.set_item_status(item.study, [item.pk], Item.Status.WITHDRAWN)
    take_back([item.pk])
    actor.log(item.study, f"Withdrew {item.key}.")
    return item


@transaction.atomic
def restore_item(actor: Actor, item: Item) -> Item:
    is_exercise = Exercise.objects.filter(item=item).exists()
    status.set_item_status(item.study, [item.pk], Item.Status.EXERCISE if is_exercise else Item.Status.REGULAR)
    actor.log(item.study, f"Restored {item.key}.")
    return item


@transaction.atomic
def replace_item(actor: Actor, item: Item) -> Item:
    """Withdraws the item, and returns the one that is drawn at random to take its place."""
    return _finish_replacing(actor, item, status.replace_at_random(item))


STATUS_ACTIONS = {"withdraw": withdraw_item, "restore": restore_item, "replace": replace_item}


class CorrectionForm(forms.Form):
    file = forms.FileField(label="A file with the one corrected transcript")


@transaction.atomic
def correct_item(actor: Actor, item: Item, form: CorrectionForm) -> Item:
    """Withdraws the item, and returns a new one with the corrected transcript."""
    with as_paths([form.cleaned_data["file"]]) as [path]:
        records = list(islice(readers.read(path), 2))
        if len(records) != 1 or not isinstance(records[0], ItemRecord) or not records[0].messages:
            raise Refusal("The file must hold one transcript and nothing else.")
        return _finish_replacing(actor, item, status.replace_by_text(item, records[0]))


def _finish_replacing(actor: Actor, old: Item, new: Item) -> Item:
    take_back([old.pk])
    actor.log(old.study, f"Withdrew {old.key}, and put {new.key} in its place.")
    return new


class KnownAnswersForm(forms.Form):
    use = forms.ChoiceField(choices=Exercise.Use)
    answers = forms.JSONField(help_text="By dimension.")
    explanation = forms.CharField(
        required=False, initial="", widget=forms.Textarea({"rows": 3}), help_text="Shown after a practice item."
    )


@transaction.atomic
def set_known_answers(actor: Actor, item: Item, form: KnownAnswersForm) -> None:
    data, is_new = form.cleaned_data, not Exercise.objects.filter(item=item).exists()
    make_exercise(item, data["use"], data["answers"], data["explanation"])
    if is_new:
        take_back([item.pk])
    actor.log(item.study, f"Made {item.key} a {data['use']} item.")
