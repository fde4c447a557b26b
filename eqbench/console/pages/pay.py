"""Hourly pay, and the lists for the platform."""

from django.http import HttpResponse

from annotation.crowd import payments
from annotation.crowd.languages import setup_of
from eqbench.console import downloads
from eqbench.console.actions.pay import PaidForm, mark_bonuses_paid
from eqbench.console.models import Role
from eqbench.console.pages.shortcuts import StudyRequest, bind, for_roles, reload, render_page, submit


@for_roles(Role.ADMIN, allow_post=True)
def pay(request: StudyRequest) -> HttpResponse:
    if not (setup := setup_of(request.study)):
        return render_page(request, "pay", {})
    if submit(request, form := bind(request, PaidForm, "paid"), mark_bonuses_paid, setup):
        return reload(request)
    due = [amount for _, amount in payments.bonuses_due(setup)]
    context = {"setup": setup, "pay": payments.pay_of(setup), "bonuses": len(due), "bonus_sum": sum(due), "form": form}
    return render_page(request, "pay", context)


@for_roles(Role.ADMIN)
def payment_list(request: StudyRequest, what: str) -> HttpResponse:
    return downloads.payment_list(request.actor, request.study, what)
