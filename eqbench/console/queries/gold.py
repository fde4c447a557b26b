"""Disputed items, the adjudicators' cases, and releases.

A dispute is on one dimension of an item. What is open is always worked out from the ratings and the rulings that count.
"""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from datetime import datetime
from typing import NamedTuple

from annotation.models import Referral
from annotation.quality.adjudication import referrals_of, rulings_in
from eqbench.errors import Refusal
from eqbench.jobs.running import last_failure
from eqbench.reports.gold.table import GOLD_TABLES, ByItem, disputes_among
from eqbench.reports.models import RELEASE_JOB, Release
from eqbench.studies.models import Item, Study
from eqbench.studies.ordering import natural_key
from eqbench.studies.ratings.storage import CHUNK, ids_by_key
from eqbench.studies.transcripts.showing import ShownText
from eqbench.studies.transcripts.shown import shown_text


class Dispute(NamedTuple):
    """`dimensions` are those on which people disagree, and `open` those that await a ruling, asked for or not."""

    id: int
    key: str
    dimensions: list[str]
    open: list[str]
    ruled: list[str]
    extra_missing: int
    # The id of its referral.
    case: int | None
    decided_at: datetime | None

    @property
    def referred(self) -> bool:
        return self.case is not None

    @property
    def is_untouched(self) -> bool:
        return bool(self.open) and not self.referred and not self.extra_missing


def _described(study: Study, disputes: ByItem, ids: Mapping[str, int], *, with_others: bool = False) -> list[Dispute]:
    """Describes these items, and `with_others` also any that await extra ratings, are referred or have a ruling."""
    items = study.items.regular()
    items = items if with_others or len(ids) > CHUNK else items.filter(pk__in=ids.values())
    rulings = rulings_in(study).values_list("item__key", "item", "scores")
    cases = Referral.objects.filter(item__in=items).values_list(
        "item__key", "item", "pk", "dimension_keys", "decided_at"
    )
    extras = items.filter(extra_missing__gt=0).values_list("key", "pk", "extra_missing")
    if with_others:
        ids = {**ids, **{row[0]: row[1] for rows in (rulings, cases, extras) for row in rows}}
    ruled = {key: scores for key, _, scores in rulings}
    extra = {key: missing for key, _, missing in extras}
    referred = {key: (case, asked, decided_at) for key, _, case, asked, decided_at in cases}
    order, found = [dimension.key for dimension in study.rubric.dimensions], []
    for key, pk in ids.items():
        case, asked, decided_at = referred.get(key, (None, (), None))
        disputed, decided = disputes.get(key, []), [name for name in order if name in ruled.get(key, ())]
        # A case follows its item: it takes in any dimension that has become disputed since.
        waiting = [name for name in order if name in (*disputed, *asked) and name not in decided]
        found.append(
            Dispute(pk, key, disputed, waiting, decided, extra.get(key, 0), case, None if waiting else decided_at)
        )
    return found


def disputed_items(study: Study, disputes: ByItem) -> list[Dispute]:
    """Returns these disputes, and the items that await extra ratings, have been referred, or have a ruling."""
    found = _described(study, disputes, ids_by_key(study.items.regular(), disputes), with_others=True)
    return sorted(found, key=lambda dispute: natural_key(dispute.key))


def current_disputes(study: Study) -> list[Dispute]:
    """Takes them from the cache if it is up to date, and otherwise works them out, however long that takes."""
    available = GOLD_TABLES["median"].available(study)
    if available.pending or not available.result:
        return disputed_items(study, disputes_among(study, study.items.regular()))
    return disputed_items(study, available.result.disputes)


def choose_disputes(disputes: list[Dispute], ids: Iterable[object]) -> list[Dispute]:
    by_id, chosen = {str(dispute.id): dispute for dispute in disputes}, dict.fromkeys(map(str, ids))
    if others := [number for number in chosen if number not in by_id]:
        raise Refusal(f"Item {others[0]} is not among the disputes.")
    return [by_id[number] for number in chosen]


def refreshed(study: Study, disputes: list[Dispute]) -> list[Dispute]:
    """Reads again what has been done about the disputes, for a caller that has taken the study's lock since."""
    return _described(study, {one.key: one.dimensions for one in disputes}, {one.key: one.id for one in disputes})


def cases_of(study: Study) -> list[Dispute]:
    """Returns the referred items in the order of their cases. Only of one with a ruling is `open` sure to be whole."""
    # A case with no ruling is open whatever is disputed now, so its ratings need not be read.
    ruled = study.items.filter(pk__in=rulings_in(study).values("item"))
    return _described(study, disputes_among(study, ruled), dict(referrals_of(study).values_list("item__key", "item")))


def case_of(referral: Referral) -> Dispute:
    item = referral.item
    return _described(item.study, disputes_among(item.study, Item.objects.filter(pk=item.pk)), {item.key: item.pk})[0]


def case_text(study: Study, case: Dispute) -> ShownText:
    """Returns the item as raters saw it, with only the dimensions that are open or were ruled on."""
    return replace(shown_text(study, case.id), dimension_keys=study.rubric.keys_for([*case.open, *case.ruled]))


def failure_of(release: Release) -> str | None:
    return None if release.sha256 else last_failure(RELEASE_JOB, release.pk)
