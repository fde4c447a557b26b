"""Hourly pay, and the lists for the platform. These lists are the only place where its ids appear."""

from django import forms
from django.http import Http404, HttpResponse

from annotation.crowd import payments
from annotation.crowd.languages import setup_of
from annotation.models import CrowdSetup
from eqbench.console.models import Role
from eqbench.console.pages.base import Visit, for_roles, submitting
from eqbench.console.pages.results import attachment
from eqbench.reports.formats.wording import counted

_LISTS = {"approvals": payments.approval_lines, "bonuses": payments.bonus_lines}


class PaidForm(forms.Form):
    lines = forms.CharField(
        widget=forms.Textarea({"rows": 3}),
        label="The bonus list that you have paid",
        help_text="Paste it here, and the next list will leave those amounts out.",
    )


@for_roles(Role.ADMIN, changes=True)
def pay(visit: Visit) -> HttpResponse:
    if not (setup := setup_of(visit.study)):
        return visit.page("pay", {})
    form = visit.form(PaidForm, "paid")
    if form.is_valid():
        with submitting(form) as data:
            mark_paid(visit, setup, data["lines"])
            return visit.again()
    due = [amount for _, amount in payments.bonuses_due(setup)]
    context = {"setup": setup, "pay": payments.pay_of(setup), "bonuses": len(due), "bonus_sum": sum(due), "form": form}
    return visit.page("pay", context)


def mark_paid(visit: Visit, setup: CrowdSetup, lines: str) -> None:
    visit.did(f"Marked {counted(payments.mark_bonuses_paid(setup, lines), 'bonus', 'bonuses')} as paid.")


def payment_list(visit: Visit, what: str) -> HttpResponse:
    if what not in _LISTS or not (setup := setup_of(visit.study)):
        raise Http404
    visit.study.log.create(actor=visit.user.username, action=f"Downloaded the list of {what}.")
    headers = attachment(f"{visit.study.name}-{what}.txt")
    return HttpResponse("".join(_LISTS[what](setup)), "text/plain; charset=utf-8", headers=headers)
