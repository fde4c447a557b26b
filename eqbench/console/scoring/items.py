"""The items that a card's unit makes of some transcripts."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from eqbench.errors import Refusal
from eqbench.reports.calibration.card import Card
from eqbench.reports.datasets.dataset import ItemInfo
from eqbench.studies.rubrics.rubric import Rubric
from eqbench.studies.transcripts.messages import Message, words_by_turn
from eqbench.studies.transcripts.showing import Side, show
from eqbench.studies.units.base import Conversation
from eqbench.studies.units.keys import pair_key
from eqbench.words import listed
from judging.judges.prompts import Method
from judging.judges.replies import Question


@dataclass(frozen=True)
class Transcript:
    """One with no messages is known only from its details. `subset` has the dimensions asked, with none for all."""

    key: str
    messages: list[Message] = field(default_factory=list)
    model: str = ""
    scenario: str = ""
    language: str = ""
    simulated: bool = False
    subset: Sequence[str] = ()
    reply_words: float | None = None


@dataclass(frozen=True)
class Item:
    key: str
    sides: tuple[Transcript, ...]
    turn: int | None = None
    dimension_keys: Sequence[str] = ()

    @property
    def has_text(self) -> bool:
        return all(side.messages for side in self.sides)

    def info(self, card: Card) -> ItemInfo:
        first, *others = self.sides
        words = first.reply_words if card.unit_type.is_whole_transcript else None
        if self.has_text:
            words = card.unit_type.length([words_by_turn(side.messages) for side in self.sides], self.turn)
        return ItemInfo(
            self.key,
            first.model,
            first.scenario,
            first.language,
            reply_words=words,
            simulated=any(side.simulated for side in self.sides),
            model_b=others[0].model if others else "",
            asked=tuple(self.dimension_keys) if self.has_text else None,
        )

    def question(self, rubric: Rubric, method: Method, *, show_hidden: bool, swapped: bool = False) -> Question:
        """Returns what a study would ask its judge about this item."""
        sides = [Side(side.messages, side.model, side.language, side.simulated) for side in self.sides]
        text = show(rubric, sides, self.turn, list(self.dimension_keys), show_hidden=show_hidden)
        form, method = text.form(rubric), method.apart_from(self.sides[0].scenario, [side.key for side in self.sides])
        return Question(text, form, method.prompt(form, *text.sides(swapped=swapped)), method.by_checks)


def rubric_of(card: Card) -> Rubric:
    """A card that was made from a file may have no rubric, and its dimensions then stand for one."""
    dimensions = tuple(dimension.as_dimension(key) for key, dimension in card.dimensions.items())
    return card.rubric or Rubric.model_construct(dimensions=dimensions)


def items_of(rubric: Rubric, transcript: Transcript, rated: Collection[str] = ()) -> list[Item]:
    """Returns the transcript as one item, or as its turns. `rated` are those that ratings name."""
    conversation = Conversation(transcript.key, lambda: transcript.messages, transcript.subset, rated)
    made = rubric.unit_type.make_items(rubric, conversation)
    return [Item(item.key, (transcript,), item.turn, item.dimension_keys) for item in made if item.is_asked]


def meetings(card: Card, new: Iterable[Transcript], known: Iterable[Transcript]) -> Iterator[Item]:
    """Pairs each new model with each of the card's, once in every scenario in which both have a conversation."""
    opponents: dict[str, dict[str, Transcript]] = defaultdict(dict)
    for other in sorted(known, key=lambda each: each.key):
        if other.messages and other.scenario and other.model in card.data.models:
            opponents[other.scenario].setdefault(other.model, other)
    newcomers: dict[str, dict[str, Transcript]] = defaultdict(dict)
    for own in sorted(new, key=lambda each: each.key):
        if own.model and own.model not in card.data.models:
            newcomers[own.model].setdefault(own.scenario, own)
    if not newcomers:
        raise Refusal("The card compares models, and no transcript names a model that is not on the card already.")
    for model, by_scenario in newcomers.items():
        if not by_scenario.keys() & opponents.keys():
            raise Refusal(
                f"The card compares models, and {model} has nobody to meet. Add transcripts of the card's models "
                f"({listed(card.data.models)}) in the same scenarios, each with its model and scenario."
            )
        for scenario, own in by_scenario.items():
            for other in opponents.get(scenario, {}).values():
                a, b = sorted((own, other), key=lambda side: side.model)
                yield Item(pair_key(scenario, a.model, b.model), (a, b), None, a.subset)
