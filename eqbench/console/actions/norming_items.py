"""What an admin does with one item of a norming: revealing it, moderating it, and recording what is agreed."""

from django import forms
from django.db import transaction
from django.utils import timezone

from annotation.api.views import MAX_COMMENT_LENGTH
from annotation.norming import revealing
from annotation.norming.models import NormingItem
from annotation.norming.spread import form_of
from eqbench.console.actions.actor import Actor
from eqbench.console.actions.norming import lock_norming, require_open
from eqbench.console.actions.norming_log import log_reveal
from eqbench.errors import Refusal
from eqbench.studies.rounds.chain import lock_rounds
from eqbench.studies.text import storable
from eqbench.words import listed


def _named(item: NormingItem) -> str:
    return f"item {item.number} of norming {item.norming.number}"


def _shown(item: NormingItem) -> NormingItem:
    """Reads the item again, now that the study is locked."""
    if not (fresh := item.norming.items.shown().filter(pk=item.pk).first()):
        raise Refusal(f"Raters are not shown {_named(item)}: it was dropped, set aside or erased.")
    return fresh


@transaction.atomic
def reveal_item(actor: Actor, item: NormingItem) -> None:
    rounds = lock_rounds(item.norming.study)
    lock_norming(item.norming)
    if (item := _shown(item)).revealed_at:
        actor.notify(f"Nothing changed: {_named(item)} is revealed already.")
        return
    require_open(item.norming)
    if item.answers.in_spread().count() < revealing.LEAST_ANSWERS:
        raise Refusal(f"Fewer than two people have answered {_named(item)}, so there is no spread to show yet.")
    log_reveal(actor, item, revealing.reveal(item, rounds))


@transaction.atomic
def set_dropped(actor: Actor, item: NormingItem, *, dropped: bool) -> None:
    """A dropped item is shown to no rater. If it was revealed, it stays out of the study."""
    lock_norming(item.norming)
    if NormingItem.objects.filter(pk=item.pk, is_dropped=not dropped).update(is_dropped=dropped):
        actor.log(item.norming.study, f"{'Dropped' if dropped else 'Put back'} {_named(item)}.")


@transaction.atomic
def set_hidden(actor: Actor, item: NormingItem, alias: int, *, hidden: bool) -> None:
    """The entry does not say whose reason it is, since that would tie their alias to their name."""
    if not (answers := item.answers.in_spread().filter(member__alias=alias)).exists():
        raise Refusal(f"Rater {alias} has no answer on {_named(item)}.")
    if answers.filter(is_hidden=not hidden).update(is_hidden=hidden):
        actor.log(item.norming.study, f"{'Hid' if hidden else 'Showed again'} a reason on {_named(item)}.")


class AgreedScoreForm(forms.Form):
    scores = forms.JSONField(help_text="By dimension. One that is left out has no agreed score.")
    why = forms.CharField(
        max_length=MAX_COMMENT_LENGTH,
        widget=forms.Textarea({"rows": 3}),
        help_text="Raters read this, here and in any practice item or example that you make of it.",
    )


@transaction.atomic
def record_agreement(actor: Actor, item: NormingItem, form: AgreedScoreForm) -> None:
    lock_norming(item.norming)
    if not (item := _shown(item)).revealed_at:
        raise Refusal(f"Reveal {_named(item)} first. No score is shown while an item counts.")
    asked, given = {dimension.key: dimension for dimension in form_of(item).dimensions}, form.cleaned_data["scores"]
    if not given or given.keys() - asked.keys():
        raise Refusal(f"Give the agreed score on at least one of {listed(asked)}, and on nothing else.")
    scores = {key: dimension.check(given[key]) for key, dimension in asked.items() if key in given}
    if (scores, why := storable(form.cleaned_data["why"], "The reason")) == (item.agreed_scores, item.why):
        actor.notify("Nothing changed.")
        return
    if is_correction := bool(item.agreed_at):
        actor.warn("If you have made practice items or examples of it, make them again to bring them up to date.")
    item.agreed_scores, item.why, item.agreed_at = scores, why, timezone.now()
    item.save(update_fields=["agreed_scores", "why", "agreed_at"])
    said = ", ".join(f"{key} {score}" for key, score in scores.items())
    verb = "Corrected" if is_correction else "Recorded"
    actor.log(item.norming.study, f"{verb} the agreed score on {_named(item)}: {said}.")
