"""The files that both the pages and the API serve."""

from django.http import Http404, HttpResponse, HttpResponseBase, StreamingHttpResponse
from django.shortcuts import get_object_or_404

from annotation.crowd.languages import setup_of
from eqbench.console.actions.actor import Actor
from eqbench.console.actions.pay import PAYMENT_LISTS, take_payment_list
from eqbench.console.pages.results import NoFile, attachment
from eqbench.reports.releases.lifecycle import release_bytes
from eqbench.studies.models import Study


def release(study: Study, number: int) -> HttpResponseBase:
    found = get_object_or_404(study.releases, number=number)
    if found.revoked_at:
        return NoFile(f"This release is revoked. Release {found.successor.number} replaces it.", 410)
    if not found.sha256:
        return NoFile("The release is being written. Try again shortly.")
    headers = attachment(f"{study.name}-v{number}.zip")
    headers |= {"Content-Encoding": "identity", "Content-Length": str(found.size)}
    return StreamingHttpResponse(release_bytes(found), "application/zip", headers=headers)


def payment_list(actor: Actor, study: Study, name: str) -> HttpResponse:
    if name not in PAYMENT_LISTS or not (setup := setup_of(study)):
        raise Http404
    headers = attachment(f"{study.name}-{name}.txt")
    return HttpResponse(take_payment_list(actor, setup, name), "text/plain; charset=utf-8", headers=headers)
