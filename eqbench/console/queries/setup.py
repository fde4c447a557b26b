"""A study's setup, and its entry link."""

from django.http import HttpRequest
from django.urls import reverse

from annotation.crowd.entry import query_for
from annotation.crowd.languages import setup_of
from annotation.crowd.links import link_to
from annotation.models import CrowdSetup
from eqbench.studies.models import Study


def current_setup(study: Study) -> CrowdSetup:
    """Returns the stored setup, or an unsaved one with the defaults."""
    return setup_of(study) or CrowdSetup(study=study)


def entry_link(request: HttpRequest, study: Study) -> str | None:
    stored = CrowdSetup.objects.filter(study=study).exclude(platform=CrowdSetup.Platform.NONE).first()
    return link_to(request, reverse("enter", args=[stored.entry_key])) + query_for(stored) if stored else None
