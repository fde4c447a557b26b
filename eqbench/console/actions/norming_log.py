"""The history's entry for a reveal. It is apart, so that every process can load it at little cost."""

from annotation.norming.models import NormingItem
from eqbench.console.actions.actor import Actor
from eqbench.studies.models import Item
from eqbench.words import counted

_KEYS_NAMED = 5


def log_reveal(actor: Actor, item: NormingItem, taken_out: list[Item]) -> None:
    keys = ", ".join(each.key for each in taken_out[:_KEYS_NAMED]) + ", …" * (len(taken_out) > _KEYS_NAMED)
    cost = f" That took {counted(len(taken_out), 'item')} out of the study for good: {keys}." if taken_out else ""
    actor.log(item.norming.study, f"Revealed item {item.number} of norming {item.norming.number}.{cost}")


def log_reveal_by_answers(*, item: NormingItem, taken_out: list[Item], **_: object) -> None:
    log_reveal(Actor(None, lambda _: None, lambda _: None, unnamed="the raters' answers"), item, taken_out)
