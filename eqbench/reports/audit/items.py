"""What is known about the rated items, from the ratings' own columns and from files of item details."""

from collections import defaultdict
from collections.abc import Mapping
from functools import partial

from eqbench.errors import Refusal
from eqbench.reports.audit.cells import Cells
from eqbench.reports.audit.item_files import item_records, unmet
from eqbench.reports.audit.names import Names
from eqbench.reports.datasets.dataset import ItemInfo
from eqbench.studies.loading.facts import DETAIL, Facts, item_facts
from eqbench.studies.readers.columns import ITEM_FACTS, SIDES
from eqbench.studies.readers.lengths import parse_lengths, warnings_on_lengths
from eqbench.studies.readers.options import ReadOptions
from eqbench.studies.readers.reading import Doubt, Reading
from eqbench.studies.readers.records import ItemRecord, PairRecord, Place
from eqbench.studies.readers.spellings import Spellings
from eqbench.studies.text import identifier, parse_flag
from eqbench.studies.transcripts.messages import words_by_turn
from eqbench.studies.units.keys import conversation_and_turn

_KEPT = (*ITEM_FACTS, "simulated", "model_b")


def _facts(record: ItemRecord | PairRecord) -> dict[str, object]:
    if isinstance(record, ItemRecord):
        return item_facts(record)
    return {"model": record.a.model, "model_b": record.b.model, "scenario": record.scenario}


def keys_by_model(options: ReadOptions) -> dict[str, set[str]]:
    """Returns each model's conversations in the files of details, in lower case. On pairs, it returns none."""
    keys: dict[str, set[str]] = {}
    for record in () if options.unit.is_comparison else item_records(options):
        if model := _facts(record).get("model"):
            keys.setdefault(str(model), set()).add(options.unit.conversation_of(record.key).casefold())
    return keys


def _index_of(items: Names) -> dict[str, int]:
    return {name.casefold(): index for index, name in enumerate(items.names)}


def items_of(
    items: Names, cells: dict[str, Cells], options: ReadOptions, readings: list[Reading]
) -> tuple[list[ItemInfo], list[str]]:
    """Returns what is known of each item, and remarks on that."""
    known = _KnownItems(items, options)
    known.add_files(readings)
    described = len(known.described)
    if options.item_files and not described:
        raise Refusal(f"--items: {options.item_files[0]} {unmet(options, items.names)}")
    if options.mixed_files and not described:
        raise Refusal(f"{options.mixed_files[0]} {unmet(options, items.names)}")
    for role in sorted({*ITEM_FACTS, *SIDES} & cells.keys()):
        known.add_column(role, cells[role])
    places = known.places_of_lengths()
    lengths = parse_lengths(places)
    remarks: list[str] = [*map(Doubt, [*warnings_on_lengths(places), *known.spellings.warnings()])]
    if described and (undescribed := len(items.names) - described):
        remarks.append(f"{undescribed:,} of the items are in no file of details or transcripts.")
    return known.infos(lengths), remarks


class _KnownItems:
    """Gathers the facts of each rated item, by its index."""

    def __init__(self, items: Names, options: ReadOptions) -> None:
        self._items, self._options = items, options
        # Each item's id, as the first row to describe it has it.
        self.described, self.spellings = dict[int, str](), Spellings()
        # By fact and then by item, which takes far less memory than an object for each item.
        self._values, self._places = defaultdict[str, dict[int, object]](dict), defaultdict[str, dict[int, Place]](dict)
        self._words: dict[str, list[int]] = {}
        # The transcripts and the turn of each item that is not one whole transcript.
        self._shown: dict[int, tuple[list[str], int | None]] = {}

    def add_files(self, readings: list[Reading]) -> None:
        options, index_of = self._options, _index_of(self._items)
        # A conversation's details hold for each of its turns.
        indices: dict[str, list[int]] = {}
        for name, index in index_of.items():
            for key in {name, options.unit.conversation_of(name)}:
                indices.setdefault(key, []).append(index)
        for record in item_records(options, indices, readings):
            if options.rubric and isinstance(record, ItemRecord) and record.messages:
                self._words[record.key] = words_by_turn(record.messages)
            for item in indices.get(record.key.casefold(), ()):
                self._add_record(item, record, is_a_turn=index_of.get(record.key.casefold()) != item)

    def _add_record(self, item: int, record: ItemRecord | PairRecord, *, is_a_turn: bool) -> None:
        facts = {name.removeprefix(DETAIL): value for name, value in _facts(record).items() if value}
        if is_a_turn:
            self._shown[item] = [record.key], conversation_and_turn(self._items.names[item])[1]
            facts.pop("reply_words", None)
        elif isinstance(record, PairRecord) and record.a.transcript:
            self._shown[item] = [record.a.transcript, record.b.transcript], record.turn
        if "reply_words" in facts:
            # As text, which is how a table's column gives it.
            facts["reply_words"] = str(facts["reply_words"])
        self.described.setdefault(item, record.key)
        for name in _KEPT:
            if name in facts:
                self._add(item, name, self._noted(name, facts[name]), record.place)

    def add_column(self, role: str, column: Cells) -> None:
        parse = partial(parse_flag if role == "item_simulated" else identifier, what=f"the {role}")
        for item, fact, place in self._items.facts(column, parse):
            self.described.setdefault(item, self._items.names[item])
            try:
                self._add(item, role.removesuffix("_a"), self._noted(role, fact), place)
            except Refusal as refusal:
                raise Refusal(
                    f"{refusal} If the column is not about the item, pass "
                    f"--ignore-column {role}, or --rater-column {role}."
                ) from refusal

    def _noted(self, fact: str, value: object) -> object:
        return self.spellings.note(fact, value) if isinstance(value, str) else value

    def _add(self, item: int, name: str, value: object, place: Place) -> None:
        earlier, earlier_place = self._values[name].setdefault(item, value), self._places[name].setdefault(item, place)
        if earlier != value:
            # Refused in the words of a load.
            facts = Facts(f"item {self.described[item]}", earlier_place)
            facts.add(name, earlier, earlier_place)
            facts.add(name, value, place)

    def places_of_lengths(self) -> dict[str, Place]:
        """Returns where each stated length first stands."""
        stated, places = self._values["reply_words"], self._places["reply_words"]
        return {str(stated[item]): places[item] for item in reversed(self.described) if item in stated}

    def infos(self, lengths: Mapping[str, float | None]) -> list[ItemInfo]:
        """`lengths` has the number that each stated length stands for."""
        keys, simulated = self._items.names, self._values["simulated"].keys() | self._values["item_simulated"].keys()
        *labels, model_b = map(self._labels, (*ITEM_FACTS[:4], "model_b"))
        words = [self._length(item, lengths) for item in range(len(keys))]
        return list(map(ItemInfo, keys, *labels, words, (item in simulated for item in range(len(keys))), model_b))

    def _labels(self, name: str) -> list[str]:
        given = self._values[name]
        chosen = {value: self.spellings.chosen(name, str(value)) for value in set(given.values())}
        return [chosen[given[item]] if item in given else "" for item in range(len(self._items.names))]

    def _length(self, item: int, lengths: Mapping[str, float | None]) -> float | None:
        length = lengths.get(str(self._values["reply_words"].get(item)))
        if length is None and item in self._shown:
            transcripts, turn = self._shown[item]
            if all(sides := [self._words.get(side, []) for side in transcripts]):
                return self._options.unit.length(sides, turn)
        return length
