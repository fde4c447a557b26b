"""Setting items aside, bringing them back and making them ordinary, one or many at a time."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any

from django import forms
from django.db import transaction
from django.db.models import QuerySet

from annotation.models import Exercise
from annotation.quality.exercises import EXERCISE_FIELDS, checked_exercise, give_known_answers, keys_shown_in_practice
from annotation.queue.assignments import take_back
from eqbench.console.actions.actor import Actor
from eqbench.console.models import LogEntry
from eqbench.console.queries.items import SearchForm, search_items
from eqbench.errors import Refusal
from eqbench.studies.items.status import set_item_status
from eqbench.studies.models import Item, Rating, Study
from eqbench.studies.ordering import natural_key
from eqbench.studies.plan.lifecycle import lock_study
from eqbench.studies.ratings.storage import chunks
from eqbench.studies.rounds.chain import rounds_of
from eqbench.words import counted, listed

KEYS_NAMED = 3
_REGULAR, _ASIDE, _EXERCISE = Item.Status.REGULAR, Item.Status.WITHDRAWN, Item.Status.EXERCISE


def _ids(items: Iterable[Item]) -> list[int]:
    return [item.pk for item in items]


def _named(items: list[Item]) -> str:
    keys = sorted((item.key for item in items), key=natural_key)
    if len(keys) <= KEYS_NAMED:
        return listed(keys)
    return f"{len(keys):,} items ({', '.join(keys[:KEYS_NAMED])} and {len(keys) - KEYS_NAMED:,} more)"


def _with_facts(items: QuerySet[Item]) -> list[Item]:
    return list(items.select_related("exercise", "transcript"))


def items_with(study: Study, field: str, values: Iterable[object]) -> list[Item]:
    """Reads the items afresh. The caller holds the study's lock."""
    parts = (study.items.filter(**{f"{field}__in": part}) for part in chunks(list(values)))
    return [item for part in parts for item in _with_facts(part)]


def exercise_of(item: Item) -> dict[str, Any] | None:
    """Returns the item's known answers as the history stores them."""
    exercise = getattr(item, "exercise", None)
    return exercise and {name: getattr(exercise, name) for name in EXERCISE_FIELDS}


def _why_it_stays_out(item: Item, use: str, shown: set[str]) -> str:
    """Says why the item cannot come back with this use, or as a regular item where there is none."""
    study = item.study
    if item.former_key:
        return "the load that brought it was undone or replaced. Load its file again"
    if study.design.has_participants and not item.has_text:
        return "its participant took the conversation back"
    if study.unit.is_part_of_conversation and not study.rubric.keys_on(item.turn, item.transcript.subset):
        return "no question is asked about it"
    if item.discussed and use != Exercise.Use.PRACTICE:
        return "raters have discussed it and seen each other's scores, so it can only be a practice item"
    if not use and item.key in shown:
        return "raters were shown its answers in practice, so it is no blind evidence. It can be set aside"
    return ""


def _allowed(actor: Actor, study: Study, items: list[Item], *, as_ordinary: bool = False) -> list[Item]:
    """Returns those that may come back, and says why the others may not. Refuses where that leaves none."""
    shown, by_reason = keys_shown_in_practice(rounds_of(study)), defaultdict[str, list[Item]](list)
    for item in items:
        use = "" if as_ordinary else (exercise_of(item) or {}).get("use", "")
        by_reason[_why_it_stays_out(item, use, shown)].append(item)
    allowed = by_reason.pop("", [])
    causes = [
        f"{_named(barred)} {'stays as it is:' if len(barred) == 1 else 'stay as they are. For each,'} {reason}."
        for reason, barred in by_reason.items()
    ]
    if not allowed:
        raise Refusal(" ".join(causes))
    for cause in causes:
        actor.warn(cause)
    return allowed


def warn_of_ratings(actor: Actor, items: list[Item]) -> None:
    """Says what becomes of people's ratings of regular items that are about to stop counting."""
    ratings = Rating.objects.scored().for_reliability().filter(rater__kind="human")
    regular = _ids(item for item in items if item.status == _REGULAR)
    if rated := sum(ratings.filter(item__in=ids).values("item").distinct().count() for ids in chunks(regular)):
        actor.warn(
            f"People had rated {'it' if len(items) == 1 else f'{rated:,} of them'}. Their ratings and pay are kept, "
            "and the report says how many rated items it leaves out."
        )


def end_leases(items: list[Item]) -> None:
    for ids in chunks(_ids(items)):
        take_back(ids)


def _make_regular(actor: Actor, study: Study, items: list[Item]) -> None:
    sealed = study.draws.exclude(sealed_at=None).exists()
    set_item_status(study, _ids(items), _REGULAR)
    late = _ids(item for item in items if item.draw_id is None)
    batch = study.items.filter(draw__in=study.draws.filter(sealed_at=None))
    if sealed and (wanted := [n for ids in chunks(late) for n in batch.filter(pk__in=ids).values_list("wanted")]):
        actor.warn(
            f"The human sample was drawn without {counted(len(wanted), 'item')} that came back. To keep it random, a "
            f"new batch has a draw of its own, which gives people {len(wanted) - wanted.count((0,)):,} of those."
        )


def take_out(actor: Actor, study: Study, items: list[Item]) -> str:
    warn_of_ratings(actor, items)
    set_item_status(study, _ids(items), _ASIDE)
    end_leases(items)
    return f"Set aside {_named(items)}."


def _bring_back(actor: Actor, study: Study, items: list[Item]) -> str:
    if exercises := [item for item in items if exercise_of(item)]:
        set_item_status(study, _ids(exercises), _EXERCISE)
    if others := [item for item in items if not exercise_of(item)]:
        _make_regular(actor, study, others)
    return f"Brought back {_named(items)}."


def put_back(actor: Actor, study: Study, items: list[Item]) -> str:
    return _bring_back(actor, study, _allowed(actor, study, items))


def _keep(actor: Actor, items: list[Item], fits: Callable[[Item], object], otherwise: str) -> list[Item]:
    """Returns the items that an action applies to, and tells of the others."""
    kept, others = [item for item in items if fits(item)], [item for item in items if not fits(item)]
    if kept and others:
        actor.warn(f"Nothing changed for {_named(others)}: {otherwise}.")
    elif not kept:
        actor.notify(f"Nothing changed for {_named(others)}: {otherwise}.")
    return kept


def set_aside(actor: Actor, study: Study, items: list[Item]) -> None:
    if items := _keep(actor, items, lambda item: item.status != _ASIDE, "already set aside"):
        actor.log(study, take_out(actor, study, items), kind="set aside", details=_keys(items))


def bring_back(actor: Actor, study: Study, items: list[Item]) -> None:
    if items := _keep(actor, items, lambda item: item.status == _ASIDE, "not set aside"):
        items = _allowed(actor, study, items)
        actor.log(study, _bring_back(actor, study, items), kind="bring back", details=_keys(items))


def make_ordinary(actor: Actor, study: Study, items: list[Item]) -> None:
    """Takes the items' known answers away. What people answered while they were exercises still does not count."""
    if items := _keep(actor, items, exercise_of, "no known answers"):
        items = take_answers_away(actor, study, items)
        details = {"exercises": {item.key: exercise_of(item) for item in items}}
        actor.log(study, f"Took the known answers from {_named(items)}.", kind="make ordinary", details=details)


def take_answers_away(actor: Actor, study: Study, items: list[Item]) -> list[Item]:
    """Returns the items for which it could be done. One that is set aside stays so."""
    items = _allowed(actor, study, items, as_ordinary=True)
    # An open assignment keeps its use, so whoever has one finishes an exercise and not a rating that counts.
    _make_regular(actor, study, [item for item in items if item.status == _EXERCISE])
    for ids in chunks(_ids(items)):
        Exercise.objects.filter(item__in=ids).delete()
    return items


def _keys(items: list[Item]) -> dict[str, Any]:
    return {"keys": [item.key for item in items]}


def _still(actor: Actor, entry: LogEntry, keys: Iterable[str], fits: Callable[[Item], object]) -> list[Item]:
    """Returns the entry's items that are as it left them."""
    keys = list(keys)
    if not (items := [item for item in items_with(entry.study, "key", keys) if fits(item)]):
        raise Refusal("Later changes have left nothing of it to undo. The Items page shows how each item stands.")
    if changed := len(keys) - len(items):
        actor.warn(f"The undo leaves out {counted(changed, 'item')} that changed again later.")
    return items


def undo_setting_aside(actor: Actor, entry: LogEntry) -> str:
    items = _still(actor, entry, entry.details["keys"], lambda item: item.status == _ASIDE)
    return put_back(actor, entry.study, items)


def undo_bringing_back(actor: Actor, entry: LogEntry) -> str:
    return take_out(actor, entry.study, _still(actor, entry, entry.details["keys"], lambda it: it.status != _ASIDE))


def undo_making_ordinary(actor: Actor, entry: LogEntry) -> str:
    study, earlier = entry.study, entry.details["exercises"]
    items = _still(actor, entry, earlier, lambda item: not exercise_of(item))
    exercises = []
    for item in items:
        try:
            exercises.append(checked_exercise(item, **earlier[item.key]))
        except Refusal as refusal:
            raise Refusal(f"The earlier answers no longer fit {item.key}: {refusal} Give it new ones.") from refusal
    warn_of_ratings(actor, items)
    give_known_answers(study, exercises)
    if aside := [item for item in items if item.status == _ASIDE]:
        set_item_status(study, _ids(aside), _ASIDE)
    end_leases([item for item in items if item.status == _REGULAR])
    return f"Gave {_named(items)} the known answers back."


CHANGES = {"set_aside": set_aside, "bring_back": bring_back, "make_ordinary": make_ordinary}


class _IdsField(forms.TypedMultipleChoiceField):
    def valid_value(self, value: str) -> bool:
        return value.isdecimal() and len(value) < 19


class SelectionForm(SearchForm):
    action = forms.ChoiceField(choices=[(name, name) for name in CHANGES])
    items = _IdsField(required=False, coerce=int, help_text="The items' numbers, which the list gives as id.")
    all_matching = forms.BooleanField(required=False, help_text="In place of items: all that q and show find.")


@transaction.atomic
def change_selection(actor: Actor, study: Study, form: SelectionForm) -> None:
    data = form.cleaned_data
    lock_study(study)
    if data["all_matching"]:
        if not (items := _with_facts(search_items(study, data["q"], data["show"]))):
            actor.notify("Nothing changed: no item matches.")
            return
    elif not (items := items_with(study, "pk", data["items"])) and not data["items"]:
        raise Refusal("Choose some items first, or all that match.")
    elif unknown := set(data["items"]) - set(_ids(items)):
        raise Refusal(f"The study has no item numbered {min(unknown)}, so nothing was changed.")
    CHANGES[data["action"]](actor, study, items)
