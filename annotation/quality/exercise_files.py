"""Loads items with known answers from files."""

import json
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from annotation.models import Exercise
from annotation.quality.exercises import make_exercise
from eqbench.errors import Refusal
from eqbench.studies import readers
from eqbench.studies.items.status import set_item_status
from eqbench.studies.loading.load import Loaded, load_records
from eqbench.studies.loading.naming import Naming
from eqbench.studies.models import Item, Study
from eqbench.studies.readers.options import ReadOptions
from eqbench.studies.readers.reading import Reading, describe
from eqbench.studies.readers.records import ItemRecord, LeftOut, RatedItem, ScoreRecord
from eqbench.studies.readers.scores import ScoreReader
from eqbench.studies.rubrics.rubric import Rubric
from eqbench.studies.text import folded, listed, quoted


def load_exercises(
    study: Study,
    paths: Iterable[Path],
    use: Exercise.Use,
    reading: ReadOptions | None = None,
    *,
    readings: list[Reading] | None = None,
    **options: Any,
) -> Loaded:
    """Loads transcripts or pairs that also have answers, and for practice an `explanation`."""
    reading = replace(reading or ReadOptions(), rubric=study.rubric, known_answers=True)
    readings = [] if readings is None else readings
    naming = Naming(study, reading, replace=options.get("replace", False))
    records = list(naming.named(readers.read_files(paths, reading, readings)))
    keys, reader = [], ScoreReader(reading)
    for record in records:
        if isinstance(record, ScoreRecord | RatedItem):
            raise record.place.refusal("this is a rating, and an exercise is a transcript or a pair with answers.")
        if isinstance(record, LeftOut) or (study.unit.is_comparison and isinstance(record, ItemRecord)):
            continue
        try:
            answers = {
                name: reader.read(
                    cell, study.rubric.dimension(study.rubric.keys_for([name])[0]), record.place, is_judge=False
                )
                for name, cell in _take_answers(record.details, study.rubric).items()
            }
            keys.append((record, answers, record.details.pop("explanation", "")))
        except Refusal as refusal:
            raise record.place.refusal(str(refusal)) from refusal
    doubts = reader.finish()
    loaded = load_records(study, records, **options)
    for record, answers, explanation in keys:
        try:
            make_exercise(_item_for(study, record.key, answers), use, answers, explanation)
        except Refusal as refusal:
            raise record.place.refusal(str(refusal)) from refusal
    details = {name for record, _, _ in keys for name in record.details}
    if unused := [dimension.key for dimension in study.rubric.dimensions if folded(dimension.key) in details]:
        doubts = [*doubts, f"Where an item has a field answers, these fields are only its details: {listed(unused)}."]
    return replace(loaded, remarks_on_files=[*describe(readings), *naming.remarks(), *reader.remarks(), *doubts])


def _item_for(study: Study, key: str, answers: Mapping[str, object]) -> Item:
    """Returns the answered item. With turns, that is the last reply or the whole, and the rest are withdrawn."""
    if not study.unit.is_part_of_conversation:
        return study.items.get(key=key)
    items, answered = list(study.items.filter(transcript__key=key).order_by("position")), study.rubric.keys_for(answers)
    if not (fitting := [item for item in items if set(answered) <= set(item.dimension_keys)]):
        raise Refusal("the answers must all be about the last reply, or all about the whole conversation.")
    set_item_status(study, [item.pk for item in items if item != fitting[-1]], Item.Status.WITHDRAWN)
    return fitting[-1]


def _take_answers(details: dict[str, str], rubric: Rubric) -> dict[str, object]:
    """Takes the answers out of an item's details: an object in `answers`, or else a field for each dimension."""
    keys = [dimension.key for dimension in rubric.dimensions]
    if "answers" in details:
        return _as_table(details.pop("answers"))
    if not (answers := {key: _as_given(details.pop(folded(key))) for key in keys if folded(key) in details}):
        raise Refusal(
            'this item has no known answers. Either answers must be an object such as {"warmth": 5}, or a column '
            f"must be named like a dimension: {listed(keys)}."
        )
    return answers


def _as_given(text: str) -> object:
    """A detail is text, even where the file has a list or an object of tags."""
    with suppress(ValueError):
        return json.loads(text) if text.startswith(("[", "{")) else text
    return text


def _as_table(text: str) -> dict[str, object]:
    try:
        # A spreadsheet may have curled the quotes.
        return dict(json.loads(text if '"' in text else re.sub("[\u201c\u201d']", '"', text)).items())
    except (ValueError, AttributeError) as error:
        raise Refusal(f'answers must be an object such as {{"warmth": 5}}, not {quoted(text)}.') from error
