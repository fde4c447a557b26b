"""A study's recruitment, pay, consent, care and quality checks."""

from django.http import HttpResponse

from eqbench.console.actions.setup import SetupForm, replace_entry_link, save_setup
from eqbench.console.models import Role
from eqbench.console.pages.shortcuts import StudyRequest, bind, for_roles, pressed, reload, render_page, submit
from eqbench.console.queries.setup import current_setup, entry_link


@for_roles(Role.ADMIN, allow_post=True)
def setup(request: StudyRequest) -> HttpResponse:
    study = request.study
    if pressed(request) == "new_link":
        replace_entry_link(request.actor, study)
        return reload(request)
    if submit(request, form := bind(request, SetupForm, "save", instance=current_setup(study)), save_setup, study):
        return reload(request)
    link = entry_link(request, study)
    return render_page(
        request, "setup", {"form": form, "link": link, "versions": study.consent_texts.order_by("-version")}
    )
