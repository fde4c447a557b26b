"""Deciding on a participant's pay, and the lists for the platform, which are the only place where its ids appear."""

from collections.abc import Collection, Iterable, Mapping
from decimal import Decimal

from django import forms
from django.db import transaction

from annotation.crowd import pay_lists
from annotation.models import CrowdSetup, Participant
from eqbench.console.actions.actor import Actor
from eqbench.console.models import LogEntry
from eqbench.errors import Refusal
from eqbench.studies.models import Study
from eqbench.studies.plan.lifecycle import lock_study
from eqbench.words import counted


class PaymentForm(forms.ModelForm):  # type: ignore[type-arg]
    class Meta:
        model = Participant
        fields = ["payment", "bonus"]
        help_texts = {
            "payment": "Disagreeing with others or with known answers is not among Prolific's grounds for a rejection."
        }


def _terms(participant: Participant) -> dict[str, str]:
    return {"payment": participant.payment, "bonus": f"{participant.bonus:.2f}"}


def _worded(terms: Mapping[str, str]) -> str:
    words = {"payment": lambda value: Participant.Payment(value).label.lower(), "bonus": "bonus {}".format}
    return ", ".join(words[name](value) for name, value in terms.items())


def _whom(pseudonyms: Collection[str]) -> str:
    return min(pseudonyms) if len(pseudonyms) == 1 else counted(len(pseudonyms), "rater")


def _by_pseudonym(study: Study) -> dict[str, Participant]:
    return {person.rater.pseudonym: person for person in study.participants.select_related("rater")}


def _store(actor: Actor, person: Participant, terms: Mapping[str, str]) -> None:
    Participant.objects.filter(pk=person.pk).update(**terms)
    if person.bonus_paid and Decimal(terms.get("bonus", person.bonus)) < person.bonus:
        actor.warn(
            f"{person.rater.pseudonym} has been paid {person.bonus_paid} in bonuses, which this does not take back."
        )


@transaction.atomic
def _decide(actor: Actor, study: Study, rater_ids: Collection[int], terms: Mapping[str, str]) -> None:
    lock_study(study)
    before = {}
    for person in study.participants.filter(rater__in=rater_ids).select_related("rater"):
        if earlier := {name: value for name, value in _terms(person).items() if terms.get(name, value) != value}:
            before[person.rater.pseudonym] = earlier
            _store(actor, person, terms)
    if before:
        details = {"before": before, "after": terms}
        actor.log(study, f"Pay for {_whom(before)}: {_worded(terms)}.", kind="payment", details=details)
    else:
        actor.notify(f"Nothing changed: the decision was so already ({_worded(terms)}).")


def set_payment(actor: Actor, form: PaymentForm) -> None:
    _decide(actor, form.instance.study, [form.instance.rater_id], _terms(form.instance))


def decide_payments(actor: Actor, study: Study, rater_ids: Iterable[object], payment: str) -> None:
    """Makes one decision for several people from a platform. Their bonuses stay as they are."""
    known = {str(pk): pk for pk in study.participants.exclude(quota=None).values_list("rater", flat=True)}
    if not (chosen := list(map(str, rater_ids))):
        raise Refusal("Tick at least one rater.")
    if others := [number for number in chosen if number not in known]:
        raise Refusal(f"Rater {others[0]} did not come to this study from a platform, so nothing was changed.")
    _decide(actor, study, [known[number] for number in chosen], {"payment": payment})


def undo_payment(actor: Actor, entry: LogEntry) -> str:
    people, before, after = _by_pseudonym(entry.study), entry.details["before"], entry.details["after"]
    for pseudonym, earlier in before.items():
        if any(_terms(people[pseudonym])[name] != after[name] for name in earlier):
            raise Refusal(f"The pay of {pseudonym} has changed since. Undo the later entry first, or use their page.")
        _store(actor, people[pseudonym], earlier)
    terms = f": {_worded(*before.values())}" if len(before) == 1 else ""
    return f"The pay of {_whom(before)} is as it was before{terms}."


class PayListForm(forms.Form):
    platform_study = forms.CharField(
        required=False, help_text="The study's id on the platform, or - for people with none. Empty for everyone."
    )
    part = forms.IntegerField(required=False, min_value=1, help_text="Of a bonus list that is too long for Prolific.")
    submission_ids = forms.BooleanField(required=False, help_text="In place of the participants' ids.")


def take_payment_list(actor: Actor, setup: CrowdSetup, kind: str, form: PayListForm) -> tuple[str, str]:
    """Returns the list's name and text, and logs who took it."""
    chosen = pay_lists.pay_list(setup, kind, form.cleaned_data["platform_study"], form.cleaned_data["part"])
    text = chosen.text(submission_ids=(by_submission := form.cleaned_data["submission_ids"]))
    part = f"part {chosen.part} of " if chosen.part else ""
    actor.log(setup.study, f"Downloaded {part}the list of {kind}.", silent=True)
    return chosen.name(submission_ids=by_submission), text


class PaidForm(forms.Form):
    lines = forms.CharField(
        widget=forms.Textarea({"rows": 3}),
        label="The bonus list that you have paid",
        help_text="Paste it here, and the next list will leave those amounts out.",
    )


@transaction.atomic
def mark_bonuses_paid(actor: Actor, setup: CrowdSetup, form: PaidForm) -> None:
    lock_study(setup.study)
    if not (paid := pay_lists.mark_bonuses_paid(setup, form.cleaned_data["lines"])):
        actor.notify("Nothing changed: the list has no amount above zero.")
        return
    details = {"paid": {pseudonym: str(amount) for pseudonym, amount in paid.items()}}
    marked = f"Marked {counted(len(paid), 'bonus', 'bonuses')} as paid."
    actor.log(setup.study, marked, kind="bonuses paid", details=details)


def undo_bonuses_paid(actor: Actor, entry: LogEntry) -> str:
    people, paid = _by_pseudonym(entry.study), entry.details["paid"]
    for pseudonym, amount in paid.items():
        people[pseudonym].bonus_paid -= Decimal(amount)
        people[pseudonym].save(update_fields=["bonus_paid"])
    actor.warn("If the platform did pay those amounts, the next bonus list would pay them twice.")
    return f"{counted(len(paid), 'bonus is', 'bonuses are')} no longer marked as paid."
