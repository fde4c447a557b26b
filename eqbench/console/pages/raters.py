"""All raters in one table, and inviting more."""

from django import forms
from django.db.models import Count, Exists, OuterRef, QuerySet, Subquery
from django.db.models.functions import Coalesce
from django.http import HttpResponse
from django.urls import reverse

from annotation.crowd.links import invite_rater, link_to
from annotation.models import Link
from eqbench.agreement.screening import FLAGS
from eqbench.console.access import ADJUDICATORS
from eqbench.console.models import Role
from eqbench.console.monitoring import MONITOR
from eqbench.console.pages.base import Visit, for_roles, submitting
from eqbench.errors import Refusal
from eqbench.reports.analysis import Report
from eqbench.reports.formats.wording import counted
from eqbench.studies.models import Rater, Rating, Study
from eqbench.studies.text import identifier

_FORMATS = {"accuracy": "{:.0%}", "agreement": "{:z.2f}", "words_a_minute": "{:,.0f}", "same_answers": "{:.0%}"}


class InviteForm(forms.Form):
    count = forms.IntegerField(min_value=1, max_value=500, initial=1, label="How many")
    group = forms.CharField(
        required=False, help_text="Such as expert. In a first-person study, participant for those who chat."
    )


class LookUpForm(forms.Form):
    platform_id = forms.CharField(label="A participant's id on the platform")


def _count_of(*states: Rating.State) -> Coalesce:
    own = (
        Rating.objects.current().filter(rater=OuterRef("pk"), state__in=states).exclude(purpose=Rating.Purpose.PRACTICE)
    )
    return Coalesce(Subquery(own.values("rater").annotate(count=Count("pk")).values("count")), 0)


def people_in(study: Study) -> QuerySet[Rater]:
    links = Link.objects.filter(rater=OuterRef("pk"))
    people: QuerySet[Rater] = (
        study.raters.filter(kind=Rater.Kind.HUMAN)
        .exclude(group=ADJUDICATORS, name__startswith=ADJUDICATORS)
        .select_related("participant")
        .annotate(
            rated=_count_of(Rating.State.SCORED),
            skipped=_count_of(Rating.State.SKIPPED, Rating.State.BROKEN),
            has_link=Exists(links.filter(revoked_at=None)),
            had_link=Exists(links),
        )
    )
    return people


def evidence_on(rater: Rater, monitor: Report | None) -> Report:
    """For one of `people_in`."""
    found = monitor["raters"].get(rater.pseudonym, {}) if monitor else {}
    figures = {name: found.get(name, {"value": None, "reason": "no ratings yet"}) for name in _FORMATS}
    return {"flags": []} | found | figures | {"rater": rater, "status": _status(rater)}


def row_for(rater: Rater, monitor: Report | None) -> Report:
    """The evidence in words."""
    row = evidence_on(rater, monitor)
    for name, pattern in _FORMATS.items():
        row[name] = row[name] | {"text": "" if row[name]["value"] is None else pattern.format(row[name]["value"])}
    return row | {"status": row["status"].replace("_", " "), "flags": [FLAGS[flag] for flag in row["flags"]]}


def _status(rater: Rater) -> str:
    participant, facts = getattr(rater, "participant", None), vars(rater)
    if participant and participant.outcome:
        return str(participant.outcome)
    if not facts["has_link"]:
        return "link_revoked" if facts["had_link"] else "no_link"
    return "started" if facts["rated"] or rater.languages is not None else "not_started"


def _flagged_first(study: Study, monitor: Report | None) -> list[int]:
    """And the excluded last. Ids alone, so that only one page's ratings are counted."""
    figures = monitor["raters"] if monitor else {}
    people = people_in(study).values_list("pk", "pseudonym", "excluded_for")
    order = ((bool(ground), -len(figures.get(name, {}).get("flags", ())), pk) for pk, name, ground in people)
    return [pk for *_, pk in sorted(order)]


def invite_raters(visit: Visit, count: int, group: str) -> list[tuple[Rater, str]]:
    """Each with their link."""
    invited = [invite_rater(visit.study, group=identifier(group, "The group")) for _ in range(count)]
    visit.did(f"Invited {counted(count, 'rater')}.")
    return [(rater, link_to(visit.request, reverse("rate", args=[token]))) for rater, token in invited]


def rater_id_of(study: Study, platform_id: str) -> int:
    if not (participant := study.participants.filter(platform_id__iexact=platform_id).first()):
        raise Refusal("Nobody in this study has that id.")
    return participant.rater_id


@for_roles(Role.ADMIN, changes=True)
def raters(visit: Visit) -> HttpResponse:
    study, links = visit.study, []
    invite, look_up = visit.form(InviteForm, "invite"), visit.form(LookUpForm, "find")
    if invite.is_valid():
        with submitting(invite) as data:
            links = invite_raters(visit, **data)
    elif look_up.is_valid():
        with submitting(look_up) as data:
            return visit.go("rater", rater_id_of(study, data["platform_id"]))
    available = MONITOR.available(study)
    page = visit.paged(_flagged_first(study, available.report))
    people = people_in(study).in_bulk(list(page))
    # A new form, or the id that was looked for would stand on the page.
    context = {
        "page": page,
        "rows": [row_for(people[pk], available.report) for pk in page],
        "available": available,
        "invite": invite,
        "links": links,
        "not_found": look_up.non_field_errors(),
    }
    return visit.page("raters", context | {"look_up": LookUpForm(label_suffix="")})
