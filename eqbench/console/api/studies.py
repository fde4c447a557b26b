"""Studies, their status and their setup."""

from typing import Any

from rest_framework import serializers
from rest_framework.exceptions import PermissionDenied
from rest_framework.response import Response

from annotation.crowd.languages import setup_of
from annotation.models import CrowdSetup
from eqbench.console.access import may_create_studies, role_in
from eqbench.console.api.base import ADMINS, Call, operation
from eqbench.console.api.shapes import Done, shape_of
from eqbench.console.models import READERS
from eqbench.console.pages import setup, studies
from eqbench.console.pages.overview import change_status
from eqbench.reports.progress import shown_progress
from eqbench.studies.models import Study
from eqbench.web.api import Shape


class StudySummary(Shape):
    name = serializers.CharField()
    status = serializers.ChoiceField(Study.Status.values)
    role = serializers.CharField(help_text="Yours.")
    created_at = serializers.DateTimeField()


class StudyDetails(StudySummary):
    ratings_per_item = serializers.IntegerField()
    human_sample = serializers.IntegerField(allow_null=True)
    rubric = serializers.DictField(source="rubric_data")
    progress = serializers.DictField()


class NewStudy(Done, StudySummary):
    pass


class EntryLink(Done):
    entry_link = serializers.CharField(allow_null=True, help_text="Null without a platform.")


class Status(Shape):
    status = serializers.ChoiceField([Study.Status.OPEN.value, Study.Status.PAUSED.value, Study.Status.CLOSED.value])


_SETUP_FIELDS = setup.SetupForm().fields
Setup = shape_of(
    "Setup", _SETUP_FIELDS, partial=True, entry_link=serializers.CharField(read_only=True, allow_null=True)
)


def _summary(call: Call, study: Study) -> dict[str, Any]:
    return vars(study) | {"role": role_in(study, call.user)}


@operation(gives=StudySummary, paged=True)
def list_studies(call: Call) -> Response:
    """The studies that the token reaches."""
    return call.paged_answer(call.studies.order_by("pk"), lambda page: [_summary(call, one) for one in page])


@operation(takes=shape_of("StudyPlan", studies.StudyForm.base_fields), gives=NewStudy, all_studies=True, creates=True)
def create_study(call: Call) -> dict[str, Any]:
    """Starts a study as a draft, with you as its admin. For an owner, or an admin of another study."""
    if not may_create_studies(call.user):
        raise PermissionDenied("Only an owner or an admin can start a study.")
    call.tell("Created the study.")
    return _summary(call, studies.create(call.user, dict(call.valid(studies.StudyForm).cleaned_data)))


@operation(READERS, gives=StudyDetails)
def get_study(call: Call) -> dict[str, Any]:
    """Its plan, rubric and progress."""
    return _summary(call, call.study) | {"progress": shown_progress(call.study)}


@operation(ADMINS, Status)
def set_status(call: Call) -> None:
    """Opens, pauses or closes the study."""
    change_status(call, Study.Status(call.data["status"]))


def _stored_setup(call: Call) -> CrowdSetup:
    return setup_of(call.study) or CrowdSetup(study=call.study)


@operation(ADMINS, gives=Setup)
def get_setup(call: Call) -> dict[str, Any]:
    """Recruitment, pay, consent, care and checks. A token that only reads gets no entry link, codes or return URLs."""
    fields = {**setup.SetupForm(instance=_stored_setup(call)).initial, "entry_link": setup.entry_link(call)}
    # With those, its holder could rate, or claim pay.
    secret = () if call.token.may_write else ("_link", "_code", "_url")
    return {name: value for name, value in fields.items() if not name.endswith(secret)}


@operation(ADMINS, Setup, EntryLink)
def change_setup(call: Call) -> dict[str, Any]:
    """What is left out stays as it is."""
    setup.save_setup(call, call.valid(setup.SetupForm, instance=_stored_setup(call)))
    return {"entry_link": setup.entry_link(call)}


@operation(ADMINS, gives=EntryLink)
def replace_entry_link(call: Call) -> dict[str, Any]:
    """The old link stops working."""
    setup.replace_entry_link(call)
    return {"entry_link": setup.entry_link(call)}
