"""Settling disputed items, and taking each step back."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from typing import Any

from django import forms
from django.db import transaction

from annotation.api.views import MAX_COMMENT_LENGTH
from annotation.models import Referral
from annotation.quality.adjudication import adjudicate, every_ruling_on, refer, ruling_on, set_ruling
from eqbench.console.accounts import adjudicator_for
from eqbench.console.actions.actor import Actor
from eqbench.console.models import LogEntry
from eqbench.console.queries.gold import Dispute, case_of, refreshed
from eqbench.errors import Refusal
from eqbench.studies.items.status import ask_for_extra_ratings
from eqbench.studies.models import Item, Rating, Study
from eqbench.studies.plan.lifecycle import lock_study
from eqbench.studies.ratings.storage import chunks, ids_by_key, lock_items
from eqbench.words import counted

EXTRA_RATINGS = 2


def _named(keys: Collection[str]) -> str:
    return min(keys) if len(keys) == 1 else counted(len(keys), "item")


def _locked(study: Study, disputes: list[Dispute]) -> list[Dispute]:
    if not disputes:
        raise Refusal("Tick at least one item.")
    lock_study(study)
    return refreshed(study, disputes)


def _change_extra_ratings(study: Study, changes: Mapping[str, int]) -> list[str]:
    """Asks for so many more or fewer extra ratings of each item. Returns the keys of those on which that mattered."""
    lock_items(ids := list(ids_by_key(study.items.all(), changes).values()))
    by_number, changed = defaultdict(list), []
    for part in chunks(ids):
        for pk, key, missing in Item.objects.filter(pk__in=part).values_list("pk", "key", "extra_missing"):
            if (number := min(max(0, missing + changes[key]), EXTRA_RATINGS)) != missing:
                by_number[number].append(pk)
                changed.append(key)
    for number, item_ids in by_number.items():
        ask_for_extra_ratings(study, item_ids, number)
    return changed


@transaction.atomic
def request_extra_ratings(actor: Actor, study: Study, disputes: list[Dispute]) -> None:
    short = (dispute for dispute in _locked(study, disputes) if dispute.extra_missing < EXTRA_RATINGS)
    added = {dispute.key: EXTRA_RATINGS - dispute.extra_missing for dispute in short}
    if _change_extra_ratings(study, added):
        asked = f"Asked for {EXTRA_RATINGS} extra ratings of {_named(added)}."
        actor.log(study, asked, kind="extra ratings", details={"added": added})
    else:
        actor.notify(f"Nothing changed: {EXTRA_RATINGS} extra ratings have been asked for already.")


def undo_extra_ratings(actor: Actor, entry: LogEntry) -> str:
    fewer = {key: -number for key, number in entry.details["added"].items()}
    if not (changed := _change_extra_ratings(entry.study, fewer)):
        raise Refusal("Those extra ratings have all been given or called off. A rating that was given always stays.")
    return f"No longer asks for those extra ratings of {_named(changed)}. Any that were given stay, and count."


@transaction.atomic
def refer_disputes(actor: Actor, study: Study, disputes: list[Dispute]) -> None:
    new = [dispute for dispute in _locked(study, disputes) if dispute.open and not dispute.referred]
    if not new:
        actor.notify("Nothing changed: each of these is with the adjudicators already, or has nothing left to decide.")
        return
    refer(study, {dispute.id: dispute.open for dispute in new})
    keys = [dispute.key for dispute in new]
    actor.log(study, f"Sent {_named(keys)} to the adjudicators.", kind="referral", details={"items": keys})


def _take_from_adjudicators(study: Study, keys: Collection[str]) -> dict[str, list[str]]:
    """Deletes the undecided cases on these items, and returns the dimensions that each was on."""
    taken: dict[str, list[str]] = {}
    for part in chunks(list(keys)):
        cases = Referral.objects.filter(item__study=study, item__key__in=part, decided_at=None)
        taken.update(cases.values_list("item__key", "dimension_keys"))
        cases.delete()
    return taken


def undo_referral(actor: Actor, entry: LogEntry) -> str:
    decided = Referral.objects.filter(item__study=entry.study).exclude(decided_at=None)
    ruled = set(decided.values_list("item__key", flat=True)) & set(entry.details["items"])
    if not (taken := _take_from_adjudicators(entry.study, entry.details["items"])):
        raise Refusal(
            f"An adjudicator has ruled on {_named(ruled)} since. Undo that first, or take it back under Gold labels."
            if ruled
            else "Those cases have been called off already."
        )
    kept = f" The ruling on {_named(ruled)} stands." if ruled else ""
    return f"The adjudicators no longer have {_named(taken)}.{kept}"


@transaction.atomic
def call_off(actor: Actor, study: Study, disputes: list[Dispute]) -> None:
    """Calls off what is under way. A ruling is finished work, which only `take_back_rulings` sets aside."""
    disputes = _locked(study, disputes)
    extra = {dispute.key: dispute.extra_missing for dispute in disputes if dispute.extra_missing}
    _change_extra_ratings(study, {key: -number for key, number in extra.items()})
    cases = _take_from_adjudicators(study, [dispute.key for dispute in disputes])
    ruled = [dispute.key for dispute in disputes if dispute.ruled]
    stands = f'The ruling on {_named(ruled)} cannot be called off. To reopen a case, use "Take back the ruling".'
    if extra or cases:
        parts = [
            f"the {what} of {_named(keys)}" for what, keys in (("extra ratings", extra), ("referral", cases)) if keys
        ]
        actor.log(
            study, f"Called off {' and '.join(parts)}.", kind="call off", details={"extra": extra, "cases": cases}
        )
        if ruled:
            actor.warn(stands)
    elif ruled:
        raise Refusal(stands)
    else:
        actor.notify("Nothing changed: there is nothing under way to call off.")


def undo_call_off(actor: Actor, entry: LogEntry) -> str:
    study, cases = entry.study, entry.details["cases"]
    unreferred = ids_by_key(study.items.filter(referral=None), cases)
    refer(study, {pk: cases[key] for key, pk in unreferred.items()})
    if not (keys := {*_change_extra_ratings(study, entry.details["extra"]), *unreferred}):
        raise Refusal("What was called off has been asked for again since, or its items have left the study.")
    return f"What was called off is under way again on {_named(keys)}."


def _before_a_change(item: Item, scores: Mapping[str, object] | None) -> dict[str, Any]:
    """Returns what an undo needs: the place of the standing ruling among the item's, and the scores that replace it."""
    places = (place for place, ruling in enumerate(every_ruling_on(item)) if not ruling.superseded_at)
    return {"item": item.key, "earlier": next(places, None), "scores": scores}


@transaction.atomic
def take_back_rulings(actor: Actor, study: Study, disputes: list[Dispute]) -> None:
    changes = []
    for item in (study.items.get(pk=dispute.id) for dispute in _locked(study, disputes) if dispute.ruled):
        changes.append(_before_a_change(item, None))
        set_ruling(item, None)
    if not changes:
        actor.notify("Nothing changed: there is no ruling to take back.")
        return
    taken = f"Took back the ruling on {_named([change['item'] for change in changes])}, to be decided again."
    actor.log(study, taken, kind="ruling", details={"rulings": changes})
    _warn_of_releases(actor, study)


DISPUTE_ACTIONS = {
    "extra": request_extra_ratings,
    "refer": refer_disputes,
    "call_off": call_off,
    "take_back": take_back_rulings,
}


class RulingForm(forms.Form):
    scores = forms.JSONField()
    comment = forms.CharField(
        required=False,
        initial="",
        max_length=MAX_COMMENT_LENGTH,
        widget=forms.Textarea({"rows": 2}),
        label="Why (optional)",
    )


@transaction.atomic
def decide_case(actor: Actor, referral: Referral, form: RulingForm) -> None:
    """Needs a score on each open dimension. One that was ruled on before may be left out, and then stays as it is."""
    assert actor.user
    lock_study(study := referral.item.study)
    case, earlier = case_of(referral), ruling_on(referral.item)
    if not case.referred:
        raise Refusal(f"Case {referral.pk} has been called off.")
    earlier = earlier or Rating()
    scores = study.rubric.check(earlier.scores | form.cleaned_data["scores"], [*case.open, *case.ruled])
    # The reason for a score that is carried over still holds.
    is_partial = bool(earlier.scores.keys() - form.cleaned_data["scores"].keys())
    comment = form.cleaned_data["comment"] or earlier.comment * is_partial
    if (scores, comment) == (earlier.scores, earlier.comment):
        actor.notify(f"Nothing changed: case {referral.pk} was decided so already.")
        return
    details = {"rulings": [_before_a_change(referral.item, scores)]}
    adjudicate(referral, adjudicator_for(study, actor.user), scores, comment)
    # An item's key may name its model, so the adjudicator is told only the case's number.
    actor.log(study, f"Ruled on {case.key}: {', '.join(scores)}.", kind="ruling", details=details, silent=True)
    actor.notify(f"Decided case {referral.pk}.")


def undo_ruling(actor: Actor, entry: LogEntry) -> str:
    """Undoes a ruling, or the taking back of some."""
    restored, reopened = list[str](), list[str]()
    for change in entry.details["rulings"]:
        item = entry.study.items.filter(key=change["item"]).first()
        rulings = every_ruling_on(item) if item else []
        # A later load may have given its key to another item.
        if not item or len(rulings) <= (change["earlier"] or 0):
            raise Refusal(f"The load that brought {change['item']} was undone or replaced, and took its ruling along.")
        if change["scores"] != next((one.scores for one in rulings if not one.superseded_at), None):
            raise Refusal(f"The ruling on {change['item']} has changed since. Undo the later entry first.")
        set_ruling(item, None if change["earlier"] is None else rulings[change["earlier"]])
        (reopened if change["earlier"] is None else restored).append(item.key)
    _warn_of_releases(actor, entry.study)
    if reopened:
        return f"The ruling on {_named(reopened)} no longer counts, and its case is open again."
    return f"The earlier ruling on {_named(restored)} stands again."


def _warn_of_releases(actor: Actor, study: Study) -> None:
    if study.releases.filter(revoked_at=None).exists():
        actor.warn("A release that has been made does not change. For the labels as they are now, make another.")
