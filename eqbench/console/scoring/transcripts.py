"""Reads files of transcripts with the checks of a load, and stores nothing."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, cast

from eqbench.console.scoring.items import Item, Transcript, items_of, meetings, rubric_of
from eqbench.console.scoring.ratings import Rating
from eqbench.errors import Refusal
from eqbench.reports.calibration.card import Card
from eqbench.reports.datasets.dataset import RaterInfo
from eqbench.studies import readers
from eqbench.studies.loading.checks import RecordChecker
from eqbench.studies.loading.facts import DETAIL, Batch, Facts, refuse_case_variants
from eqbench.studies.loading.spool import Spool
from eqbench.studies.readers.lengths import parse_lengths
from eqbench.studies.readers.options import ReadOptions
from eqbench.studies.readers.records import ItemRecord, PairRecord, Record, ScoreRecord
from eqbench.words import counted

_LENGTH = f"{DETAIL}reply_words"


@dataclass(frozen=True)
class Transcripts:
    """The `new` items are those to be scored, and the `others` are only described. Some tools' files have `ratings`."""

    new: list[Item]
    others: list[Item]
    ratings: list[Rating]
    remarks: list[str]


def read_transcripts(card: Card, paths: Sequence[Path], options: ReadOptions, rated: Collection[str]) -> Transcripts:
    """The options' files of items only add details, and on pairs opponents. `rated` are the items of other files."""
    rubric, batch, to_score = rubric_of(card), Batch(), set[str]()

    reading = replace(options, rubric=rubric, usual_judges=list(card.judges), item_files=paths)

    def records() -> Iterator[Record]:
        for path in dict.fromkeys([*paths, *options.item_files]):
            for record in readers.read_files([path], reading, are_all=False):
                if path not in paths and isinstance(record, ScoreRecord):
                    raise record.place.refusal("--items takes item details or transcripts, and this is a rating.")
                if isinstance(record, PairRecord) and not (record.is_foreign or card.unit_type.is_comparison):
                    raise record.place.refusal("this is a pair, and the card is for single conversations.")
                if path in paths and isinstance(record, ItemRecord) and record.messages:
                    to_score.add(record.key)
                yield record

    with closing(Spool()) as spool:
        checker = RecordChecker(rubric, spool)
        checker.check(records(), ())
        spool.find_retests()
        for part in spool.batches():
            batch.merge(part)
        for by_name in (batch.transcripts, batch.pairs, spool.raters):
            refuse_case_variants(by_name, {})
        lengths = parse_lengths({str(facts.get(_LENGTH)) for facts in batch.transcripts.values()})
        transcripts = {key: _transcript(key, batch, spool, lengths) for key in batch.transcripts}
        ratings = list(_ratings(batch, spool.raters))

    remarks = [f"Left out: {what} ({count:,})." for what, count in checker.left_out.items()] + checker.remarks
    if checker.foreign_scores:
        remarks.append(f"Left out, as the card does not ask for them: {counted(checker.foreign_scores, 'score')}.")
    given = [transcripts[key] for key in sorted(to_score)]
    if card.unit_type.is_comparison:
        pairs = _named_pairs(batch, transcripts) or list(meetings(card, given, transcripts.values()))
        return Transcripts(pairs, [], ratings, [*remarks, *_on_unpaired(card, given, pairs)])
    turns, new, others = defaultdict(set), list[Item](), list[Item]()
    for key in {*rated, *(rating.item for rating in ratings)}:
        turns[card.unit_type.conversation_of(key)].add(key)
    for key, transcript in sorted(transcripts.items()):
        try:
            (new if key in to_score else others).extend(items_of(rubric, transcript, turns[key]))
        except Refusal as refusal:
            raise batch.transcripts[key].place.refusal(str(refusal)) from refusal
    return Transcripts(new, others, ratings, remarks)


def _values(facts: Facts | None) -> dict[str, Any]:
    return dict(facts.values) if facts else {}


def _transcript(key: str, batch: Batch, spool: Spool, lengths: Mapping[str, float | None]) -> Transcript:
    facts = _values(batch.transcripts[key])
    texts = spool.texts([facts["text_id"]] if "text_id" in facts else [])
    of_parts = list(filter(None, facts.get(f"{DETAIL}dimensions", "").split(";")))
    return Transcript(
        key,
        [message for _, text in texts for message in json.loads(text)],
        **{name: facts[name] for name in ("model", "scenario", "language", "simulated") if name in facts},
        subset=of_parts or _values(batch.subsets.get(key)).get("dimensions", ()),
        reply_words=lengths[str(facts.get(_LENGTH))],
    )


def _ratings(batch: Batch, raters: Mapping[str, Facts]) -> Iterator[Rating]:
    for key, facts in batch.ratings.items():
        about = _values(raters[key.rater])
        rater = RaterInfo(key.rater, about["kind"], about.get("group", "").casefold(), "simulated" in about)
        # A person's repeat is a retest, which counts in no figure.
        if rater.kind == "judge" or not key.repeat:
            scores, probabilities = _values(facts.scores), _values(facts.probabilities)
            yield Rating(key.item, rater, key.repeat, key.sides_swapped, scores, probabilities)


def _named_pairs(batch: Batch, transcripts: Mapping[str, Transcript]) -> list[Item]:
    pairs = []
    for key, facts in sorted(batch.pairs.items()):
        # A pair that only a rating names has no sides.
        sides = tuple(transcripts.get(str(facts.get(f"transcript_{side}") or ""), Transcript("")) for side in "ab")
        asked = _values(batch.subsets.get(key)).get("dimensions", ())
        pairs.append(Item(key, sides, cast(int | None, facts.get("turn")), asked))
    return pairs


def _on_unpaired(card: Card, given: Sequence[Transcript], pairs: Sequence[Item]) -> Iterator[str]:
    paired = {side.key for pair in pairs for side in pair.sides}
    if unpaired := [each.key for each in given if each.key not in paired and each.model not in card.data.models]:
        yield f"In no pair, and so not used: {counted(len(unpaired), 'transcript')}, such as {unpaired[0]}."
