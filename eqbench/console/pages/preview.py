"""The task as a rater gets it, with nothing stored."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.views.decorators.csrf import csrf_exempt

from annotation.crowd.languages import setup_of
from annotation.models import Assignment, Exercise
from annotation.pages.forms import presented
from annotation.pages.phrases import language_of
from annotation.pages.rendering import Pages
from annotation.quality import attention
from annotation.quality.exercises import exercises_for, explained
from eqbench.console.models import Role
from eqbench.console.pages.base import Visit, for_roles
from eqbench.studies.models import Rater
from eqbench.studies.transcripts.blinding import shown_text

ITEMS_SHOWN = 3


# The rater's forms carry no token, and here they change nothing.
@csrf_exempt
@for_roles(Role.ADMIN, changes=True)
def preview(visit: Visit) -> HttpResponse:
    request, study, setup = visit.request, visit.study, setup_of(visit.study)
    pages, language = Pages(request, study), language_of(request)
    steps = ["consent"] * bool(setup and setup.consent) + ["warning"] * bool(setup) + ["rating"]
    step = request.GET["step"] if request.GET.get("step") in steps else steps[0]
    if request.method == "POST":
        if request.POST.get("step") not in ("agree", "languages") or step == "rating":
            return visit.go("overview")
        return redirect(f"{request.path}?lang={language}&step={steps[steps.index(step) + 1]}")
    if setup and setup.consent and step == "consent":
        return pages.consent(setup.consent)
    if step == "warning":
        return pages.warning()
    if not (assignments := _assignments(visit, language)):
        messages.error(request, "There is no conversation to preview yet.")
        return visit.go("overview")
    config = {"rater": "preview", "started": False, "preview": assignments}
    return pages.rating(config, was_warned=bool(setup), way_back=reverse("overview", args=[study.name]))


def _assignments(visit: Visit, language: str) -> list[dict[str, object]]:
    study, setup, nobody = visit.study, setup_of(visit.study), Rater(study=visit.study)

    def shown(item_id: int, use: str = "", check: str = "") -> dict[str, object]:
        assignment = Assignment(rater=nobody, item_id=item_id, use=use, attention_check=check)
        return presented(assignment, shown_text(study, item_id), language)

    practice, test = (exercises_for(nobody, use) for use in (Exercise.Use.PRACTICE, Exercise.Use.QUALIFICATION))
    items = study.items.regular().filter(has_text=True).order_by("-wanted", "position").values_list("pk", flat=True)
    check = attention.CHECKS[0] if setup and setup.attention_every else ""
    return [
        *(shown(one.item_id, one.use) | {"feedback": explained(one, {})} for one in practice),
        *(shown(one.item_id, one.use) for one in test),
        *(shown(pk, check=check if at == 1 else "") for at, pk in enumerate(items[:ITEMS_SHOWN])),
    ]
