"""Loads files into a study. They may come in any order, and twice. If any record is bad, none is stored.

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
from eqbench.studies.database.transactions import short_transaction
from eqbench.studies.items.sampling import draw_sample
from eqbench.studies.items.tuning_split import extend_split
from eqbench.studies.loading.checks import RecordChecker
from eqbench.studies.loading.facts import Batch, refuse_case_variants
from eqbench.studies.loading.ratings import store_raters
from eqbench.studies.loading.spool import Spool
from eqbench.studies.loading.storing import store_batch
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
    # Transcripts are counted only where they are not items themselves.
    transcripts: int = 0
    left_out: Mapping[str, int] = field(default_factory=dict)


def load_files(study: Study, paths: Iterable[Path], *, group: str = "", dry_run: bool = False) -> Loaded:
    """Loads the files, with `group` for the people whom they put in none. A dry run only checks and counts."""

    def grouped(record: Record) -> Record:
        if group and isinstance(record, ScoreRecord) and record.kind == "human" and not record.group:
            return replace(record, group=group)
        return record

    return load_records(study, (grouped(record) for path in paths for record in readers.read(path)), dry_run=dry_run)


def load_records(study: Study, records: Iterable[Record], *, dry_run: bool = False) -> Loaded:
    try:
        with closing(Spool()) as spool:
            checker = RecordChecker(study.rubric, spool)
            checker.check(records, study.transcripts.values_list("key", "model", "scenario"))
            counts = _try_batches(study, spool, every_batch=True) if dry_run else _store(study, spool)
    except sqlite3.OperationalError as error:
        raise Refusal(f"The folder for temporary files cannot take the load: {error}. TMPDIR names another.") from error
    return Loaded(
        **counts, blank_scores=checker.blank_scores, foreign_scores=checker.foreign_scores, left_out=checker.left_out
    )


@contextmanager
def _locked(study: Study, *, roll_back: bool = False) -> Iterator[None]:
    with short_transaction():
        lock_study(study)
        yield
        transaction.set_rollback(roll_back)


def _batches(study: Study, spool: Spool) -> Iterator[tuple[Batch, bool]]:
    """Yields each batch, and whether the study already has any of its conversations or pairs."""
    transcripts, pairs = (
        {key.casefold(): key for key in rows.values_list("key", flat=True).iterator()}
        for rows in (study.transcripts, study.items if study.unit.is_comparison else study.items.none())
    )
    for batch in spool.batches():
        is_known = False
        for by_key, spellings in ((batch.transcripts, transcripts), (batch.pairs, pairs)):
            is_known |= any(key.casefold() in spellings for key in by_key)
            refuse_case_variants(by_key, spellings)
        yield batch, is_known


def _try_batches(study: Study, spool: Spool, *, every_batch: bool) -> Counter[str]:
    """Stores each batch that could be refused, and rolls it back."""
    with _locked(study, roll_back=True):
        changed_raters = store_raters(study, spool.raters)[1]
    counts = Counter[str]()
    for batch, is_known in _batches(study, spool):
        if every_batch or is_known:
            with _locked(study, roll_back=True):
                counts += store_batch(study, spool, batch)
    counts["changed_raters"] = changed_raters
    return counts


def _store(study: Study, spool: Spool) -> Counter[str]:
    if spool.is_one_batch:
        with _locked(study):
            [(batch, _)] = _batches(study, spool)
            return _finish(study, spool, store_batch(study, spool, batch))
    # Making the parts of a conversation can be refused even if it is new.
    _try_batches(study, spool, every_batch=study.unit.is_part_of_conversation)
    counts = Counter[str]()
    try:
        for batch in spool.batches():
            with _locked(study):
                counts += store_batch(study, spool, batch)
    except Refusal as refusal:
        raise PartlyLoaded(f"{refusal} The study changed during the load, and a part of it is stored.") from refusal
    with _locked(study):
        return _finish(study, spool, counts)


def _finish(study: Study, spool: Spool, counts: Counter[str]) -> Counter[str]:
    extend_split(study)
    # The database is asked, since a load that was cut short leaves items that its repeat does not touch.
    if study.human_sample is not None and (
        counts["updated_items"] or study.items.regular().filter(draw=None, has_text=True).exists()
    ):
        draw_sample(study)
        note_change(study)
    if spool.records >= _LARGE_LOAD_RECORDS:
        transaction.on_commit(refresh_statistics)
    return counts
