"""Loading files into a study: in any order, and harmless to repeat. If any of it is bad, none is stored.

A large load is checked in full, and then written a batch at a time, so that raters go on working meanwhile.
"""

import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from django.db import transaction

from eqbench.errors import Refusal
from eqbench.studies import readers
from eqbench.studies.database.sql import refresh_statistics
from eqbench.studies.database.transactions import taking_a_turn
from eqbench.studies.items.sampling import draw_sample
from eqbench.studies.items.tuning_split import extend_split
from eqbench.studies.loading.facts import Batch
from eqbench.studies.loading.spool import Spool
from eqbench.studies.loading.staging import Staging
from eqbench.studies.loading.storing import refuse_near_misses, spellings_of, store_batch, store_raters
from eqbench.studies.models import Study
from eqbench.studies.plan.lifecycle import lock_study, note_change
from eqbench.studies.readers.records import Record, ScoreRecord

_LARGE_LOAD_RECORDS = 500


class PartlyLoaded(Refusal):
    """The study changed between a large load's check and its writing."""


@dataclass(frozen=True)
class Loaded:
    new_items: int = 0
    updated_items: int = 0
    changed_raters: int = 0
    new_scores: int = 0
    new_failures: int = 0
    known_scores: int = 0
    blank_scores: int = 0
    foreign_scores: int = 0
    # In a study of pairs or turns, where they are not items.
    transcripts: int = 0
    left_out: Mapping[str, int] = field(default_factory=dict)


def load_files(study: Study, paths: Iterable[Path], *, group: str = "", dry_run: bool = False) -> Loaded:
    """`group` is for the people whom the files put in none. `dry_run`, it only checks and counts."""

    def grouped(record: Record) -> Record:
        if group and isinstance(record, ScoreRecord) and record.kind == "human" and not record.group:
            return replace(record, group=group)
        return record

    return load_records(study, (grouped(record) for path in paths for record in readers.read(path)), dry_run=dry_run)


def load_records(study: Study, records: Iterable[Record], *, dry_run: bool = False) -> Loaded:
    try:
        with closing(Spool()) as spool:
            staging = Staging(study.rubric, spool)
            for record in records:
                staging.add(record)
            if study.rubric.is_on_pairs:
                staging.join_pairs(study.transcripts.values_list("key", "model", "scenario"))
            counts = _checked(study, staging, counting=True) if dry_run else _stored(study, staging)
    except sqlite3.OperationalError as error:
        raise Refusal(f"The folder for temporary files cannot take the load: {error}. TMPDIR names another.") from error
    return Loaded(
        **counts, blank_scores=staging.blank_scores, foreign_scores=staging.foreign_scores, left_out=staging.left_out
    )


@contextmanager
def _changing(study: Study, *, for_real: bool = True) -> Iterator[None]:
    with taking_a_turn():
        lock_study(study)
        yield
        transaction.set_rollback(not for_real)


def _batches(study: Study, staging: Staging) -> Iterator[tuple[Batch, bool]]:
    """Also whether the study has any of each one's conversations or pairs."""
    conversations, pairs = (
        spellings_of(rows.values_list("key", flat=True).iterator())
        for rows in (study.transcripts, study.items if study.rubric.is_on_pairs else study.items.none())
    )
    for batch in staging.batches():
        is_known = False
        for claimed, spellings in ((batch.items, conversations), (batch.pairs, pairs)):
            is_known |= any(key.casefold() in spellings for key in claimed)
            refuse_near_misses(claimed, spellings)
        yield batch, is_known


def _checked(study: Study, staging: Staging, *, counting: bool = False) -> Counter[str]:
    """Stores each batch that could meet a conflict, and takes it back."""
    with _changing(study, for_real=False):
        changed_raters = store_raters(study, staging.raters)[1]
    counts = Counter[str]()
    for batch, is_known in _batches(study, staging):
        if counting or is_known or study.rubric.has_turns:
            with _changing(study, for_real=False):
                counts += store_batch(study, staging, batch)
    counts["changed_raters"] = changed_raters
    return counts


def _stored(study: Study, staging: Staging) -> Counter[str]:
    if staging.is_one_batch:
        with _changing(study):
            [(batch, _)] = _batches(study, staging)
            return _finished(study, staging, store_batch(study, staging, batch))
    _checked(study, staging)
    counts = Counter[str]()
    try:
        for batch in staging.batches():
            with _changing(study):
                counts += store_batch(study, staging, batch)
    except Refusal as refusal:
        raise PartlyLoaded(f"{refusal} The study changed during the load, and a part of it is stored.") from refusal
    with _changing(study):
        return _finished(study, staging, counts)


def _finished(study: Study, staging: Staging, counts: Counter[str]) -> Counter[str]:
    extend_split(study)
    # Asked of the database, since a load that was cut short leaves items that its repeat does not touch.
    if study.human_sample is not None and (
        counts["updated_items"] or study.items.regular().filter(draw=None, has_text=True).exists()
    ):
        draw_sample(study)
        note_change(study)
    if staging.records >= _LARGE_LOAD_RECORDS:
        transaction.on_commit(refresh_statistics)
    return counts
