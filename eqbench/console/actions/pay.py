"""Deciding on a participant's pay, and the lists for the platform, which are the only place where its ids appear."""

from django import forms
from django.db import transaction

from annotation.crowd import payments
from annotation.models import CrowdSetup, Participant
from eqbench.console.actions.actor import Actor
from eqbench.reports.formats.wording import counted

PAYMENT_LISTS = {"approvals": payments.approval_lines, "bonuses": payments.bonus_lines}


class PaymentForm(forms.ModelForm):  # type: ignore[type-arg]
    class Meta:
        model = Participant
        fields = ["payment", "bonus"]
        help_texts = {
            "payment": "Disagreeing with others or with known answers is not among Prolific's grounds for a rejection."
        }


@transaction.atomic
def set_payment(actor: Actor, form: PaymentForm) -> None:
    paid: Participant = form.instance
    paid.save(update_fields=form.Meta.fields)
    actor.log(paid.study, f"Pay for {paid.rater.pseudonym}: {paid.get_payment_display().lower()}, bonus {paid.bonus}.")


def take_payment_list(actor: Actor, setup: CrowdSetup, name: str) -> str:
    """Returns the list's text, and logs who took it."""
    actor.log(setup.study, f"Downloaded the list of {name}.", silent=True)
    return "".join(PAYMENT_LISTS[name](setup))


class PaidForm(forms.Form):
    lines = forms.CharField(
        widget=forms.Textarea({"rows": 3}),
        label="The bonus list that you have paid",
        help_text="Paste it here, and the next list will leave those amounts out.",
    )


@transaction.atomic
def mark_bonuses_paid(actor: Actor, setup: CrowdSetup, form: PaidForm) -> None:
    count = payments.mark_bonuses_paid(setup, form.cleaned_data["lines"])
    actor.log(setup.study, f"Marked {counted(count, 'bonus', 'bonuses')} as paid.")
