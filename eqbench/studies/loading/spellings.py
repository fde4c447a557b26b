"""Gives a load's models, scenarios, languages and categories one spelling each."""

from dataclasses import replace

from eqbench.studies.loading.facts import DETAIL, Batch
from eqbench.studies.readers.records import ItemRecord, PairRecord, RatedItem, Record, Side
from eqbench.studies.readers.spellings import Spellings

_KIND_OF = {"model": "model", "scenario": "scenario", "language": "language", f"{DETAIL}category": "category"}


def noted(record: Record, spellings: Spellings) -> Record:
    """Returns the record with spellings that contradict no earlier one's."""
    if isinstance(record, ItemRecord):
        return _transcript(record, spellings)
    if isinstance(record, PairRecord):
        return _pair(record, spellings)
    if isinstance(record, RatedItem):
        return RatedItem(_transcript(record.details, spellings), record.pair and _pair(record.pair, spellings))
    return record


def _transcript(record: ItemRecord, spellings: Spellings) -> ItemRecord:
    given = record.model, record.scenario, record.language, record.details.get("category", "")
    model, scenario, language, category = kept = tuple(map(spellings.note, _KIND_OF.values(), given))
    if kept == given:
        return record
    details = record.details | {"category": category} if category else record.details
    return replace(record, model=model, scenario=scenario, language=language, details=details)


def _pair(record: PairRecord, spellings: Spellings) -> PairRecord:
    a, b = (Side(side.transcript, spellings.note("model", side.model)) for side in (record.a, record.b))
    return replace(record, a=a, b=b, scenario=spellings.note("scenario", record.scenario))


def respelled(batch: Batch, spellings: Spellings) -> Batch:
    """Puts in the spellings to keep, which are known only after the last record."""
    for facts in batch.transcripts.values() if spellings.has_variants else ():
        for name, kind in _KIND_OF.items():
            if name in facts.values:
                facts.values[name] = spellings.chosen(kind, str(facts.values[name]))
            if facts.fallbacks and name in facts.fallbacks:
                facts.fallbacks = {**facts.fallbacks, name: spellings.chosen(kind, str(facts.fallbacks[name]))}
    return batch
