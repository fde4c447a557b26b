"""Running a norming: starting and ending it, who takes part, and paying for their time."""

from collections import Counter
from decimal import ROUND_UP, Decimal
from typing import Any

from django import forms
from django.db import transaction
from django.db.models import F, Max

from annotation.crowd.links import add_links
from annotation.models import Participant
from annotation.norming import members, revealing
from annotation.norming.models import Member, Norming
from eqbench.console.actions.actor import Actor
from eqbench.console.models import LogEntry
from eqbench.console.queries.norming import MOST_ITEMS, possible_members, progress_of
from eqbench.errors import Refusal
from eqbench.studies.models import Item, Rater, Study
from eqbench.studies.plan.lifecycle import lock_study
from eqbench.studies.rounds.chain import lock_rounds, round_ids
from eqbench.studies.text import quoted
from eqbench.words import counted


class _Names(forms.MultipleChoiceField):
    """Takes any names. The action looks them up, under the study's lock."""

    widget = forms.CheckboxSelectMultiple

    def valid_value(self, value: str) -> bool:
        return True


class NormingPeopleForm(forms.Form):
    group = forms.CharField(required=False, help_text="Only the raters of this group.")
    raters = _Names(required=False, help_text="Their ids. With neither this nor a group, everyone takes part.")


class NormingForm(NormingPeopleForm):
    items = _Names(help_text="Their keys, in the order in which to show them.")
    dimensions = _Names(required=False, help_text="Their keys. By default, all that each item is asked.")
    pace = forms.ChoiceField(
        initial="live",
        widget=forms.RadioSelect,
        choices={
            "live": "Live: you reveal the answers, item by item",
            "days": "Over days: each person sees an item's answers after giving their own",
        },
        help_text="Over days, an item leaves the study for good as soon as two people have answered it.",
    )


def _chosen_people(actor: Actor, study: Study, data: dict[str, Any]) -> list[Rater]:
    people = list(possible_members(study))
    if data["raters"]:
        if unknown := set(data["raters"]) - {str(rater.pk) for rater in people}:
            raise Refusal(f"The study has no rater with the id {quoted(min(unknown))}.")
        people = [rater for rater in people if str(rater.pk) in data["raters"]]
    if data["group"]:
        in_group = [rater for rater in people if rater.group.casefold() == data["group"].casefold()]
        if not in_group or (data["raters"] and in_group != people):
            raise Refusal(
                f"{'Not all of those are' if in_group else 'Nobody is'} in the group {quoted(data['group'])}."
            )
        people = in_group
    if left_out := Counter(filter(None, map(members.obstacle, people))):
        actor.warn(f"Left out: {'; '.join(f'{count} ({why})' for why, count in left_out.items())}.")
    return [rater for rater in people if not members.obstacle(rater)]


def _chosen_items(study: Study, keys: list[str], dimensions: list[str]) -> dict[Item, list[str]]:
    """Returns each item with the dimensions to ask about it."""
    if len(keys) > MOST_ITEMS:
        raise Refusal(f"A norming has at most {MOST_ITEMS} items.")
    found, chosen = {item.key: item for item in study.items.regular().filter(key__in=keys)}, {}
    for key in keys:
        if not (item := found.get(key)) or not item.has_text:
            raise Refusal(f"{quoted(key)} is not an item with a text that counts in this study.")
        if not item.ratings.scored().filter(rater__kind=Rater.Kind.HUMAN).exists():
            raise Refusal(f"Nobody has rated {key}, so it has split nobody. Give it known answers on its own page.")
        asked = item.dimension_keys or [dimension.key for dimension in study.rubric.dimensions]
        chosen[item] = [each for each in asked if each in dimensions or not dimensions]
        if not chosen[item]:
            raise Refusal(f"Raters are asked none of those questions about {key}.")
    # Nobody should rate a turn once they have read what came after it.
    first = {item.transcript_id: at for at, item in reversed(list(enumerate(chosen)))}
    if study.unit.is_part_of_conversation:
        return {
            item: chosen[item] for item in sorted(chosen, key=lambda item: (first[item.transcript_id], item.position))
        }
    return chosen


def _open_norming(study: Study) -> Norming | None:
    return Norming.objects.filter(
        study__in=round_ids(study), study__archived_at=None, status=Norming.Status.OPEN
    ).first()


def _refuse_a_second(norming: Norming) -> Refusal:
    return Refusal(f"Norming {norming.number} of {norming.study.name} is under way. Finish it or call it off first.")


@transaction.atomic
def start_norming(actor: Actor, study: Study, form: NormingForm) -> Norming:
    data, rounds = form.cleaned_data, lock_rounds(study)
    keys = list(dict.fromkeys(data["items"]))
    if running := _open_norming(study):
        if running.study != study or set(running.items.values_list("item__key", flat=True)) != set(keys):
            raise _refuse_a_second(running)
        actor.notify(f"Nothing changed: norming {running.number} is under way on those items.")
        return running
    items = _chosen_items(study, keys, study.rubric.keys_for(data["dimensions"]))
    if len(people := _chosen_people(actor, study, data)) < revealing.LEAST_ANSWERS:
        raise Refusal(f"A norming needs at least two people who can take part, and this one would have {len(people)}.")
    last = Norming.objects.filter(study__in=rounds).aggregate(last=Max("number"))["last"] or 0
    norming = study.normings.create(number=last + 1, is_live=data["pace"] == "live")
    for number, (item, asked) in enumerate(items.items(), start=1):
        norming.items.create(item=item, number=number, dimension_keys=asked)
    members.add_members(norming, people)
    size = f"{counted(len(items), 'item')} and {counted(len(people), 'person', 'people')}"
    text = f"Started norming {norming.number}, {'live' if norming.is_live else 'over days'}, with {size}."
    actor.log(study, text, kind="norming", details={"norming": norming.number})
    return norming


def lock_norming(norming: Norming) -> None:
    lock_study(norming.study)
    norming.refresh_from_db(fields=["status"])


def require_open(norming: Norming) -> None:
    if not norming.is_open:
        raise Refusal(f"Norming {norming.number} is {norming.get_status_display().lower()}. Open it again first.")


@transaction.atomic
def add_people(actor: Actor, norming: Norming, form: NormingPeopleForm) -> None:
    lock_norming(norming)
    require_open(norming)
    if added := members.add_members(norming, _chosen_people(actor, norming.study, form.cleaned_data)):
        actor.log(norming.study, f"Added {counted(len(added), 'person', 'people')} to norming {norming.number}.")
    else:
        actor.notify("Nothing changed: all of those who can take part are in it already.")


@transaction.atomic
def make_links(actor: Actor, norming: Norming) -> list[tuple[Rater, str]]:
    """Returns a token for each member who has never had a link, as an imported rater has not."""
    lock_norming(norming)
    if raters := [row.member.rater for row in progress_of(norming).members if row.needs_a_link]:
        actor.log(
            norming.study, f"Made links for {counted(len(raters), 'person', 'people')} in norming {norming.number}."
        )
    else:
        actor.notify("Nothing changed: everyone has been given a link. A rater's own page makes a new one.")
    return list(zip(raters, add_links(raters), strict=True))


def _call_off(norming: Norming) -> str:
    if norming.items.exclude(revealed_at=None).exists():
        raise Refusal(
            f"Raters have been shown answers in norming {norming.number}, so those items cannot count again. "
            "Finish it instead, which leaves its other items in the study."
        )
    _set_status(norming, Norming.Status.CALLED_OFF)
    return f"Called off norming {norming.number}. The study is as it was, and people's time stays on record."


def _reopen(norming: Norming) -> str:
    if running := _open_norming(norming.study):
        raise _refuse_a_second(running)
    _set_status(norming, Norming.Status.OPEN)
    return f"Opened norming {norming.number} again."


def _finish(norming: Norming) -> str:
    require_open(norming)
    _set_status(norming, Norming.Status.FINISHED)
    unrevealed = norming.items.filter(revealed_at=None).count()
    return f"Finished norming {norming.number}." + f" It never revealed {counted(unrevealed, 'item')}." * bool(
        unrevealed
    )


def _set_status(norming: Norming, status: Norming.Status) -> None:
    norming.status = status
    norming.save(update_fields=["status"])


class NormingStatusForm(forms.Form):
    status = forms.ChoiceField(choices=Norming.Status, help_text="It can be called off until an item is revealed.")


@transaction.atomic
def set_status(actor: Actor, norming: Norming, form: NormingStatusForm) -> None:
    lock_rounds(norming.study)
    lock_norming(norming)
    if (status := form.cleaned_data["status"]) == norming.status:
        actor.notify(f"Nothing changed: norming {norming.number} is {norming.get_status_display().lower()}.")
        return
    change = {"open": _reopen, "finished": _finish, "called_off": _call_off}[status]
    kind = "" if status == Norming.Status.OPEN else "norming end"
    actor.log(norming.study, change(norming), kind=kind, details={"norming": norming.number})


def _norming_in(entry: LogEntry) -> Norming:
    return entry.study.normings.get(number=entry.details["norming"])


def undo_start(actor: Actor, entry: LogEntry) -> str:
    return _call_off(_norming_in(entry))


def undo_end(actor: Actor, entry: LogEntry) -> str:
    if (norming := _norming_in(entry)).is_open:
        raise Refusal(f"Norming {norming.number} has been opened again already.")
    return _reopen(norming)


class NormingPayForm(forms.Form):
    hourly = forms.DecimalField(
        min_value=Decimal("0.01"),
        max_digits=6,
        decimal_places=2,
        label="Pay for an hour",
        help_text="In the study's currency. Time that has been added to a bonus is not added again.",
    )


@transaction.atomic
def pay_for_time(actor: Actor, norming: Norming, form: NormingPayForm) -> None:
    """Adds each platform rater's unpaid time to their bonus, rounded up to a cent."""
    lock_norming(norming)
    paid = []
    for row in progress_of(norming).members:
        if row.unpaid_seconds > 0:
            amount = form.cleaned_data["hourly"] * Decimal(f"{row.unpaid_seconds:.3f}") / 3600
            amount = amount.quantize(Decimal("0.01"), ROUND_UP)
            Member.objects.filter(pk=row.member.pk).update(paid_seconds=row.member.active_seconds)
            Participant.objects.filter(rater=row.member.rater).update(bonus=F("bonus") + amount)
            paid.append(amount)
    if not paid:
        actor.notify("Nothing changed: nobody from a platform has time that is not in their bonus.")
        return
    people = counted(len(paid), "person", "people")
    actor.log(
        norming.study, f"Added {sum(paid)} to the bonuses of {people}, for their time in norming {norming.number}."
    )
