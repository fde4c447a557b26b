"""Changing a running study's plan."""

from collections.abc import Iterable, Iterator
from typing import Any

from django import forms
from django.db import transaction
from django.db.models import Q, Sum
from django.utils import timezone

from annotation.models import Assignment
from eqbench.console.actions.actor import Actor
from eqbench.console.actions.analysis import AUTOMATIC, reference_named
from eqbench.console.models import LogEntry
from eqbench.console.queries.plan import group_like, groups_in
from eqbench.errors import Refusal
from eqbench.studies.items.resizing import sample_hash, sample_keys, sample_noun, sample_size
from eqbench.studies.models import Rater, Study
from eqbench.studies.plan import revisions
from eqbench.studies.plan.lifecycle import MAX_RATINGS_PER_ITEM
from eqbench.studies.text import quoted
from eqbench.words import counted
from judging.models import Conversation, Run

_SETTINGS = {
    "ratings_per_item": "The number of ratings per item",
    "human_sample": "The human sample",
    "reference_group": "The reference group",
}


class RevisionForm(forms.Form):
    """A field that is absent or empty stays as it is."""

    ratings_per_item = forms.IntegerField(
        required=False, min_value=1, max_value=MAX_RATINGS_PER_ITEM, label="People who rate each item"
    )
    human_sample = forms.IntegerField(
        required=False,
        min_value=1,
        max_value=10**9,
        label="Size of the human sample",
        help_text="The new total of items, or of conversations in a study of turns.",
    )
    spot_check = forms.IntegerField(
        required=False,
        min_value=0,
        max_value=10**9,
        label="Size of the spot check",
        help_text="The new total, of the items that came after the verdicts were final.",
    )
    reference = forms.CharField(
        required=False,
        label="The group of raters that judges are held to",
        help_text=f"A group's name, or {AUTOMATIC} for the most reliable group.",
    )


@transaction.atomic
def revise_plan(actor: Actor, study: Study, form: RevisionForm) -> None:
    """Makes all of the changes, or none if one is refused."""
    revisions.lock_plan(study)
    data, missing_before = form.cleaned_data, _ratings_missing(study)
    before, keys_before = {name: getattr(study, name) for name in _SETTINGS}, sample_keys(study)
    sample = data["human_sample"] and revisions.set_human_sample(study, data["human_sample"], _held(study))
    check = data["spot_check"] is not None and revisions.set_spot_check(study, data["spot_check"], _held(study))
    ratings = data["ratings_per_item"] and revisions.set_ratings_per_item(study, data["ratings_per_item"])
    reference = data["reference"] and revisions.set_reference_group(study, _reference_group(study, data["reference"]))
    if not (clauses := [clause for clause in (ratings, sample, check, reference) if clause]):
        is_given = any(value not in (None, "") for value in data.values())
        actor.notify("Nothing changed: the plan is so already." if is_given else "No change was given.")
        return
    details: dict[str, Any] = {name: [before[name], getattr(study, name)] for name in _SETTINGS}
    if sample or check:
        keys = sample_keys(study)
        details |= {
            "joined": sorted(keys - keys_before),
            "left": sorted(keys_before - keys),
            "hash": sample_hash(study),
        }
    actor.log(study, f"Revised the plan: {'; '.join(clauses)}.", kind="plan", details=details)
    if _ratings_missing(study) > missing_before:
        actor.warn(" ".join(_what_more_ratings_need(study)))
    if sample and (later := " ".join(_what_later_items_get(study))):
        actor.warn(later)
    if ratings and study.items.of_spot_checks().filter(wanted__gt=0).exists():
        actor.warn("The spot check is no part of the plan, so its items need as many ratings as before.")
    if reference:
        warn_of_an_empty_reference(actor, study)


def undo_revision(actor: Actor, entry: LogEntry) -> str:
    study, details, clauses = entry.study, entry.details, list[str | None]()
    earlier = {name: details[name][0] for name in _SETTINGS if details[name][0] != details[name][1]}
    changed = [_SETTINGS[name] for name in earlier if getattr(study, name) != details[name][1]]
    if "hash" in details and details["hash"] != sample_hash(study):
        changed.append("The sample, or what it is drawn from,")
    if changed:
        raise Refusal(f"{changed[0]} has changed since. Undo the later entries first, or revise the plan again.")
    missing_before = _ratings_missing(study)
    if "ratings_per_item" in earlier:
        clauses.append(revisions.set_ratings_per_item(study, earlier["ratings_per_item"]))
    if "hash" in details:
        _refuse_while_generating(study)
        size = earlier.get("human_sample", study.human_sample)
        clauses.append(revisions.restore_sample(study, size, details["joined"], details["left"]))
        rated = set(revisions.scored_by_people(study).values_list("item__key", flat=True))
        if count := len(rated.intersection(details["joined"])):
            actor.warn(
                f"People have rated {counted(count, 'item')} that the sample no longer has. Their ratings and pay "
                "are kept, and those ratings count as any others from outside the sample do."
            )
    if "reference_group" in earlier:
        clauses.append(revisions.set_reference_group(study, earlier["reference_group"]))
    if _ratings_missing(study) > missing_before:
        actor.warn(" ".join(_what_more_ratings_need(study)))
    return f"The plan is as before: {'; '.join(filter(None, clauses))}."


@transaction.atomic
def raise_plan(actor: Actor, study: Study, form: RevisionForm) -> None:
    """Takes a report's next step. One from a page that is out of date must not lower what was raised since."""
    revisions.lock_plan(study)
    present = {"ratings_per_item": study.ratings_per_item, "human_sample": sample_size(study)[0]}
    if any(0 < (form.cleaned_data[name] or 0) < size for name, size in present.items()):
        raise Refusal("The plan has grown beyond that since the report was shown, so nothing was changed.")
    revise_plan(actor, study, form)


def _held(study: Study) -> Iterable[int]:
    """Returns a query for the items that raters have open, which must stay in a sample that is resized."""
    is_held = Q(expires_at__gt=timezone.now()) | ~Q(draft_scores={}) | ~Q(draft_comment="")
    _refuse_while_generating(study)
    return Assignment.objects.open().filter(is_held, rater__study=study).values_list("item", flat=True)


def _refuse_while_generating(study: Study) -> None:
    if _drawn_in_advance(study) and study.runs.filter(kind=Run.Kind.GENERATE, state=Run.State.ACTIVE).exists():
        raise Refusal(
            "Conversations are still being generated, and the first to finish are no random sample. Change the human "
            "sample once that run has ended."
        )


def _drawn_in_advance(study: Study) -> int:
    """Counts the unfinished conversations whose place in or outside the sample is settled."""
    return Conversation.objects.filter(draw__study=study, transcript=None).count()


def _what_later_items_get(study: Study) -> Iterator[str]:
    if study.human_sample and study.draws.exclude(sealed_at=None).exists():
        size = counted(study.human_sample, sample_noun(study))
        yield f"A batch that you add later gets a draw of its own, of {size}."
    if unfinished := _drawn_in_advance(study):
        yield f"The change leaves out {counted(unfinished, 'conversation')} that generation has not finished."


def _reference_group(study: Study, given: str) -> str:
    if not (name := reference_named(given)) or name.casefold() == study.reference_group.casefold():
        return name
    if not study.design.has_judges:
        raise Refusal("This study scores models against right answers, so it has no reference group.")
    if (group := group_like(study, name)) or not revisions.human_ratings(study).exists():
        return group or name
    groups = groups_in(study)
    known = f"There are: {', '.join(groups)}." if groups else "Nobody is in a group: give each one on their page."
    raise Refusal(f"The study has no group of raters named {quoted(name)}. {known}")


def _ratings_missing(study: Study) -> int:
    return study.items.aggregate(sum=Sum("missing"))["sum"] or 0


def _what_more_ratings_need(study: Study) -> Iterator[str]:
    yield f"The study now lacks {counted(_ratings_missing(study), 'rating')}."
    if without_text := study.items.filter(missing__gt=0, has_text=False).count():
        yield f"Nobody can rate here without the text, so load the conversations of {counted(without_text, 'item')}."
    if study.status in (Study.Status.CLOSED, Study.Status.PAUSED):
        yield f"It is {study.status}, so open it again on the Overview."
    if revisions.human_ratings(study).exists():
        yield (
            "Nobody rates an item twice, so you may need more raters. Those whom you invited can return by their "
            "links, but are not told of the new work. Those from a platform who have finished stay finished."
        )


def warn_of_an_empty_reference(actor: Actor, study: Study) -> None:
    rated = study.raters.filter(kind=Rater.Kind.HUMAN, excluded_for="", ratings__isnull=False)
    groups = {group.casefold() for group in rated.values_list("group", flat=True).distinct()}
    if study.reference_group and study.reference_group.casefold() not in groups:
        actor.warn(f"The reference group, {study.reference_group}, has no ratings yet to hold the judges to.")
