"""What is known about the rated items, from the ratings' own columns and from files of item details."""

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
from eqbench.studies.readers.records import ItemRecord, PairRecord
from eqbench.studies.readers.spellings import Spellings
from eqbench.studies.text import identifier, parse_flag
from eqbench.studies.transcripts.messages import words_by_turn
from eqbench.studies.units.keys import conversation_and_turn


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
    described = len(known.facts)
    if options.item_files and not described:
        raise Refusal(f"--items: {options.item_files[0]} {unmet(options, items.names)}")
    if options.mixed_files and not described:
        raise Refusal(f"{options.mixed_files[0]} {unmet(options, items.names)}")
    for role in sorted({*ITEM_FACTS, *SIDES} & cells.keys()):
        known.add_column(role, cells[role])
    stated = [facts for facts in known.facts.values() if "reply_words" in facts.values]
    places = {str(facts.get("reply_words")): facts.place_of("reply_words") for facts in reversed(stated)}
    lengths = parse_lengths(places)
    remarks: list[str] = [*map(Doubt, [*warnings_on_lengths(places), *known.spellings.warnings()])]
    if described and (undescribed := len(items.names) - described):
        remarks.append(f"{undescribed:,} of the items are in no file of details or transcripts.")
    return [known.info(item, lengths) for item in range(len(items.names))], remarks


class _KnownItems:
    """Gathers the facts of each rated item, by its index."""

    def __init__(self, items: Names, options: ReadOptions) -> None:
        self._items, self._options = items, options
        self.facts, self.spellings = dict[int, Facts](), Spellings()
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
        wanted = {name: self._noted(name, facts.get(name)) for name in (*ITEM_FACTS, "simulated", "model_b")}
        self.facts.setdefault(item, Facts(f"item {record.key}", record.place)).add_given(wanted, record.place)

    def add_column(self, role: str, column: Cells) -> None:
        parse = partial(parse_flag if role == "item_simulated" else identifier, what=f"the {role}")
        for item, fact, place in self._items.facts(column, parse):
            facts = self.facts.setdefault(item, Facts(f"item {self._items.names[item]}", place))
            try:
                facts.add(role.removesuffix("_a"), self._noted(role, fact), place)
            except Refusal as refusal:
                raise Refusal(
                    f"{refusal} If the column is not about the item, pass "
                    f"--ignore-column {role}, or --rater-column {role}."
                ) from refusal

    def _noted(self, fact: str, value: object) -> object:
        return self.spellings.note(fact, value) if isinstance(value, str) else value

    def info(self, item: int, lengths: Mapping[str, float | None]) -> ItemInfo:
        """`lengths` has the number that each stated length stands for."""
        key = self._items.names[item]
        if item not in self.facts:
            return ItemInfo(key)
        facts = dict(self.facts[item].values)
        model, scenario, language, category, model_b = (
            self.spellings.chosen(name, str(facts.get(name, ""))) for name in (*ITEM_FACTS[:4], "model_b")
        )
        simulated = "simulated" in facts or "item_simulated" in facts
        length = lengths.get(str(facts.get("reply_words")))
        if length is None and item in self._shown:
            transcripts, turn = self._shown[item]
            if all(sides := [self._words.get(side, []) for side in transcripts]):
                length = self._options.unit.length(sides, turn)
        return ItemInfo(key, model, scenario, language, category, length, simulated, model_b)
