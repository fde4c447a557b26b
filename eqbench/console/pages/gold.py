"""Settling disputed items, and releasing the labels."""

from typing import Any

from django import forms
from django.db import transaction
from django.http import HttpResponse, HttpResponseBase, StreamingHttpResponse
from django.shortcuts import get_object_or_404

from annotation.quality.adjudication import refer, referrals_of
from eqbench.console.models import READERS, Role
from eqbench.console.monitoring import MONITOR
from eqbench.console.pages.base import Visit, for_roles, submitting
from eqbench.console.pages.results import NoFile, attachment
from eqbench.errors import Refusal
from eqbench.jobs.running import last_failure
from eqbench.reports.analysis import Report
from eqbench.reports.formats.wording import counted
from eqbench.reports.gold.aggregation import Method
from eqbench.reports.models import Release
from eqbench.reports.releases.lifecycle import JOB, release_bytes, start_release
from eqbench.studies.items.status import ask_for_extra_ratings
from eqbench.studies.models import Study
from eqbench.studies.ratings.storage import chunks

EXTRA_RATINGS = 2


class ReleaseForm(forms.Form):
    method = forms.ChoiceField(
        choices={
            "median": "Median, or the majority's choice",
            "mean": "Mean, or the majority's choice",
            "weighted": "Weighted by reliability, corrected for leniency",
        },
        help_text="An adjudicator's ruling stands over any of them.",
    )
    notes = forms.CharField(
        required=False,
        widget=forms.Textarea({"rows": 3}),
        label="For the data card",
        help_text="Such as the licence, the authors and the pay.",
    )


def _releases(study: Study) -> dict[str, Any]:
    found = study.releases.select_related("replaces").order_by("-number")
    return {"releases": [(release, failure_of(release)) for release in found]}


def failure_of(release: Release) -> str | None:
    return None if release.sha256 else last_failure(JOB, release.pk)


@for_roles(Role.ADMIN, changes=True)
def gold(visit: Visit) -> HttpResponse:
    study, form = visit.study, visit.form(ReleaseForm, "release")
    if form.is_valid():
        with submitting(form) as data:
            release(visit, **data)
            return visit.again()
    available = MONITOR.available(study)
    rows = disputed_items(study, available.report)
    untouched = [row for row in rows if not row["referred"] and not row["extra_missing"]]
    if visit.action in ("extra", "refer", "call_off"):
        ticked = set(visit.request.POST.getlist("item"))
        act_on(visit, untouched if "all" in ticked else [row for row in rows if str(row["pk"]) in ticked], visit.action)
        return visit.again()
    page = visit.paged(rows)
    for row in page:
        row["labels"] = [study.rubric.dimension(key).label for key in row["keys"]]
    context = {
        "form": form,
        "available": available,
        "page": page,
        "untouched": len(untouched),
        "undecided": referrals_of(study).filter(decided_at=None).count(),
        "has_adjudicator": study.memberships.filter(role=Role.ADJUDICATOR).exists(),
        "extra_ratings": EXTRA_RATINGS,
    }
    return visit.page("gold", context | _releases(study))


def release(visit: Visit, method: Method, notes: str) -> Release:
    made = start_release(visit.study, method, notes)
    visit.did(f"Made release {made.number} ({method}).")
    return made


def disputed_items(study: Study, monitor: Report | None) -> list[dict[str, Any]]:
    """With those that still await extra ratings or a ruling."""
    disputes = monitor["disputes"] if monitor else {}
    referred = dict(referrals_of(study).values_list("item", "decided_at"))
    items = study.items.regular().values_list("key", "pk", "extra_missing")
    waiting = referrals_of(study).filter(decided_at=None).values("item")
    groups = [items.filter(extra_missing__gt=0), items.filter(pk__in=waiting)]
    groups += [items.filter(key__in=keys) for keys in chunks(list(disputes))]
    return [
        {
            "pk": pk,
            "key": key,
            "keys": disputes.get(key, []),
            "extra_missing": extra,
            "referred": pk in referred,
            "decided": referred.get(pk),
        }
        for key, pk, extra in sorted({row for group in groups for row in group})
    ]


@transaction.atomic
def act_on(visit: Visit, rows: list[dict[str, Any]], action: str) -> None:
    if not rows:
        raise Refusal("Tick at least one item.")
    which = rows[0]["key"] if len(rows) == 1 else counted(len(rows), "item")
    if action == "extra":
        ask_for_extra_ratings(visit.study, [row["pk"] for row in rows], EXTRA_RATINGS)
        visit.did(f"Asked for {EXTRA_RATINGS} extra ratings of {which}.")
    elif action == "call_off":
        ask_for_extra_ratings(visit.study, [row["pk"] for row in rows], 0)
        referrals_of(visit.study).filter(item__in=[row["pk"] for row in rows], decided_at=None).delete()
        visit.did(f"Called off the extra ratings and the referral of {which}.")
    else:
        refer(visit.study, {row["pk"]: row["keys"] for row in rows if row["keys"]})
        visit.did(f"Sent {which} to the adjudicators.")


@for_roles(*READERS)
def releases(visit: Visit) -> HttpResponse:
    return visit.page("releases", _releases(visit.study))


def release_file(visit: Visit, number: int) -> HttpResponseBase:
    release = get_object_or_404(visit.study.releases, number=number)
    if release.revoked_at:
        return NoFile(f"This release is revoked. Release {release.successor.number} replaces it.", 410)
    if not release.sha256:
        return NoFile("The release is being written. Try again shortly.")
    headers = attachment(f"{visit.study.name}-v{number}.zip") | {
        "Content-Encoding": "identity",
        "Content-Length": str(release.size),
    }
    return StreamingHttpResponse(release_bytes(release), "application/zip", headers=headers)
