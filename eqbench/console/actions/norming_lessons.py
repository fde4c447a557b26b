"""Turning what a norming agreed on into practice items or into the rubric's examples."""

from django.db import transaction

from annotation.models import Exercise
from annotation.norming.examples import scores_under, with_examples
from annotation.norming.models import Norming, NormingItem
from annotation.norming.spread import blinded
from annotation.quality.exercises import make_exercise
from eqbench.console.accounts import role_in, studies_of
from eqbench.console.actions.actor import Actor
from eqbench.console.actions.rounds import revise_rubric
from eqbench.console.actions.selections import exercise_of, items_with, take_out
from eqbench.console.models import LogEntry, Role
from eqbench.console.queries.norming import agreed_items
from eqbench.errors import Refusal
from eqbench.studies.models import Item, Study
from eqbench.studies.rounds.chain import lock_rounds, rounds_of
from eqbench.studies.rubrics.dimension import Score
from eqbench.words import counted, listed


def _agreed(norming: Norming) -> list[NormingItem]:
    if not (items := agreed_items(norming)):
        raise Refusal("No item has an agreed score yet. Record one on a revealed item's page.")
    return items


def _why_closed_to(actor: Actor, study: Study) -> str:
    """Each round has its own team, and can be archived by itself."""
    if (user := actor.user) and not (study in studies_of(user) and role_in(study, user) == Role.ADMIN):
        return f"Round {study.round_number} is left as it is, since you are not one of its admins."
    return f"Round {study.round_number} is archived, so it is left as it is." * bool(study.archived_at)


def _warn_of_lost_scores(actor: Actor, study: Study, items: list[NormingItem]) -> None:
    if lost := sorted({key for item in items for key in item.agreed_scores.keys() - scores_under(study.rubric, item)}):
        actor.warn(f"The scores on {listed(lost)} are left out of {study.name}, whose rubric has other answers.")


@transaction.atomic
def make_practice_items(actor: Actor, norming: Norming) -> None:
    """Makes them in this round, which the next one copies, and in any later rounds that exist already."""
    rounds = [study for study in lock_rounds(norming.study) if study.round_number >= norming.study.round_number]
    items, has_changed = _agreed(norming), False
    for study in rounds:
        if why := _why_closed_to(actor, study):
            actor.warn(why)
            continue
        _warn_of_lost_scores(actor, study, items)
        if made := {item.item.key: scores_under(study.rubric, item) for item in items if _make_practice(study, item)}:
            text = f"Made {counted(len(made), 'practice item')} in {study.name} from norming {norming.number}."
            actor.log(study, text, kind="norming practice", details={"answers": made})
            has_changed = True
    if not has_changed:
        actor.notify("Nothing changed: the agreed items are practice items already.")


def _make_practice(study: Study, agreed: NormingItem) -> bool:
    """Returns whether anything changed. A round with another unit has other items, and gets none."""
    item = study.items.filter(key=agreed.item.key, has_text=True).first()
    if not item or study.unit is not agreed.norming.study.unit or not (answers := scores_under(study.rubric, agreed)):
        return False
    explanation = blinded(agreed, agreed.why)
    fields = {"use": Exercise.Use.PRACTICE, "answers": answers, "explanation": explanation}
    if item.status == Item.Status.EXERCISE and fields.items() <= vars(item.exercise).items():
        return False
    make_exercise(item, Exercise.Use.PRACTICE, answers, explanation)
    return True


def undo_practice(actor: Actor, entry: LogEntry) -> str:
    """Reaches the later rounds too, as making them did."""
    if not (outcome := _unmake_practice(actor, entry.study, entry.details["answers"])):
        raise Refusal("Later changes have left nothing of it to undo. The Items page shows how each item stands.")
    for later in rounds_of(entry.study):
        if later.round_number <= entry.study.round_number:
            continue
        if why := _why_closed_to(actor, later):
            actor.warn(why)
        elif done := _unmake_practice(actor, later, entry.details["answers"]):
            actor.log(later, f"An undo in round {entry.study.round_number} reached this one. {done}", silent=True)
            actor.warn(f"Round {later.round_number} changes too. {done}")
    return outcome


def _unmake_practice(actor: Actor, study: Study, made: dict[str, dict[str, Score]]) -> str:
    """Leaves alone an item whose answers have been changed since. A later rubric may have dropped some of them."""
    items = [
        item
        for item in items_with(study, "key", made)
        if (exercise := exercise_of(item))
        and exercise["use"] == Exercise.Use.PRACTICE
        and exercise["answers"].items() <= made[item.key].items()
    ]
    if not items:
        return ""
    Exercise.objects.filter(item__in=items).delete()
    return f"Removed {counted(len(items), 'practice item')}. {take_out(actor, study, items)}"


def why_no_examples(study: Study) -> str:
    if study.design.has_participants:
        return "These are participants' own conversations, and a withdrawal could not take one out of a rubric again."
    return "A test's questions each have their own options, so its rubric takes no examples." * study.design.has_key


@transaction.atomic
def make_examples(actor: Actor, norming: Norming) -> Study:
    """Revises the latest round's rubric, and returns the round that has the examples."""
    if why := why_no_examples(norming.study):
        raise Refusal(f"{why} Make practice items instead.")
    latest = lock_rounds(norming.study)[-1]
    if why := _why_closed_to(actor, latest):
        raise Refusal(f"Examples go into the latest round's rubric. {why}")
    _warn_of_lost_scores(actor, latest, items := _agreed(norming))
    if (rubric := with_examples(latest.rubric, items)).digest == latest.rubric.digest:
        actor.notify(f"Nothing changed: the rubric of {latest.name} has these examples already.")
        return latest
    revised = revise_rubric(actor, latest, rubric)
    actor.log(
        norming.study, f"Made the agreed items of norming {norming.number} examples in the rubric of {revised.name}."
    )
    actor.warn("Read the excerpts in the rubric editor. Raters and judges see them, and releases and cards hold them.")
    return revised
