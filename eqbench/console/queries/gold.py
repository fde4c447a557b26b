"""Disputed items, the adjudicators' cases, and releases."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime
from typing import NamedTuple

from annotation.models import Referral
from annotation.quality.adjudication import referrals_of
from eqbench.console.queries.monitoring import MONITOR, Monitor
from eqbench.errors import Refusal
from eqbench.jobs.running import last_failure
from eqbench.reports.models import Release
from eqbench.reports.releases.lifecycle import JOB
from eqbench.studies.models import Study
from eqbench.studies.ratings.storage import chunks
from eqbench.studies.transcripts.shown import ShownText, shown_text


class Dispute(NamedTuple):
    id: int
    key: str
    dimensions: list[str]
    extra_missing: int
    referred: bool
    decided_at: datetime | None


def disputed_items(study: Study, monitor: Monitor | None) -> list[Dispute]:
    """Returns the monitor's disputes, and the items that still await extra ratings or a ruling."""
    disputes = monitor.disputes if monitor else {}
    referred = dict(referrals_of(study).values_list("item", "decided_at"))
    items = study.items.regular().values_list("key", "pk", "extra_missing")
    undecided = referrals_of(study).filter(decided_at=None).values("item")
    groups = [items.filter(extra_missing__gt=0), items.filter(pk__in=undecided)]
    groups += [items.filter(key__in=keys) for keys in chunks(list(disputes))]
    return [
        Dispute(pk, key, disputes.get(key, []), extra, pk in referred, referred.get(pk))
        for key, pk, extra in sorted({row for group in groups for row in group})
    ]


def current_disputes(study: Study) -> list[Dispute]:
    """Waits for a large study's first monitor, so that an empty list never stands for one that is not ready."""
    return disputed_items(study, MONITOR.available(study).result or MONITOR.current(study))


def choose_disputes(disputes: list[Dispute], ids: Iterable[object]) -> list[Dispute]:
    by_id, chosen = {str(dispute.id): dispute for dispute in disputes}, dict.fromkeys(map(str, ids))
    if others := [number for number in chosen if number not in by_id]:
        raise Refusal(f"Item {others[0]} is not among the disputes.")
    return [by_id[number] for number in chosen]


def case_text(study: Study, referral: Referral) -> ShownText:
    """Returns the item as raters saw it, with the referred dimensions only."""
    return replace(shown_text(study, referral.item_id), dimension_keys=referral.dimension_keys)


def failure_of(release: Release) -> str | None:
    return None if release.sha256 else last_failure(JOB, release.pk)
