"""Restoring an archive as a new study, in short transactions. Nobody sees the study until it is whole."""

import re
import uuid
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from django.conf import settings
from django.core.exceptions import ValidationError
from django.db import DataError, IntegrityError, transaction
from django.db.models import Q
from django.utils import timezone
from filelock import FileLock
from pydantic import Field, StrictInt

from annotation.models import Assignment, CrowdSetup, Link, new_entry_key
from eqbench.console.accounts import name_adjudicators
from eqbench.console.archive.deleting import delete_rows
from eqbench.console.archive.tables import FORMAT, MANIFEST, TABLES, VERSION, Table
from eqbench.console.archive.writing import folder_of
from eqbench.errors import Refusal
from eqbench.jobs.running import enqueue
from eqbench.reports.models import RELEASE_JOB, Release, ReleasePart
from eqbench.shapes import Shape, checked
from eqbench.studies.database import sql
from eqbench.studies.database.transactions import short_transaction
from eqbench.studies.hashing import content_hash
from eqbench.studies.models import Study, Text, Transcript
from eqbench.studies.plan.lifecycle import require_a_name
from eqbench.studies.readers.formats.json_rows import json_rows
from eqbench.studies.readers.formats.lines import pieces_of
from eqbench.studies.readers.formats.packed import ZipFile, open_zip
from eqbench.studies.readers.records import Row
from eqbench.studies.rubrics.rubric import Rubric
from eqbench.studies.rubrics.translations import RaterTranslations
from eqbench.studies.text import quoted
from judging.models import Call, Run
from judging.old_calls import describe_old_calls

# A release may point at the one before it, and a part of one is a megabyte.
_ROWS_AT_A_TIME = defaultdict[Any, int](lambda: 300, {Release: 1, ReleasePart: 1})
_TRANSLATION = re.compile("(?P<field>.+)_(?P<code>[a-z]{2,3})")
_LONGEST_STEM = 52


class _EarlierRound(Shape):
    round: Annotated[StrictInt, Field(ge=1, le=32_767)]
    rows: dict[str, StrictInt]


class _Manifest(Shape):
    earlier_rounds: tuple[_EarlierRound, ...]


class _Round(NamedTuple):
    name: str
    folder: str
    counts: dict[str, Any]


def restore_archive(path: Path, name: str) -> Study:
    """Returns the archive's study. Its earlier rounds come with it, as NAME-round-1 and so on, or nothing does."""
    require_a_name(name)
    with FileLock(settings.HOME / "restore.lock"), open_zip(path) as archive:
        rounds = _rounds_in(archive, path, name)
        for taken in Study.objects.filter(name__in=[each.name for each in rounds]).exclude(status=Study.RESTORING):
            raise Refusal(f"A study named {taken.name} exists already. An archive is restored under a new name.")
        # What a restore that was killed has left.
        _discard(name)
        try:
            restorers = [_restore_rows(archive, path, each) for each in rounds]
            with transaction.atomic():
                studies = [restorer.finish() for restorer in restorers]
                _link(studies)
            return studies[-1]
        except BaseException:
            _discard(name)
            raise


def _rounds_in(archive: ZipFile, path: Path, name: str) -> list[_Round]:
    about = next((row.fields for row in _json_in(archive, path, MANIFEST)), {})
    if about.get("format") != FORMAT or not _counts_a_study(about.get("rows")):
        raise Refusal(f'{path}: not an archive from "eqbench export STUDY study". Unpack it, and load its files.')
    if about.get("version") not in range(1, VERSION + 1):
        raise Refusal(f"{path}: a later eqbench wrote this archive. Upgrade to load it.")
    earlier = checked(_Manifest, {"earlier_rounds": about.get("earlier_rounds", [])}, f"{path}, {MANIFEST}")
    rounds = [
        _Round(_earlier_name(name, each.round), folder_of(each.round), each.rows) for each in earlier.earlier_rounds
    ]
    if len({each.name for each in rounds} - {name}) < len(rounds) or not all(
        _counts_a_study(each.counts) for each in rounds
    ):
        raise Refusal(f"{path}: {MANIFEST} must list each earlier round once, with one study.")
    return [*rounds, _Round(name, "", about["rows"])]


def _counts_a_study(counts: object) -> bool:
    return isinstance(counts, dict) and counts.get("study") == 1


def _earlier_name(name: str, number: int | str) -> str:
    return f"{name[:_LONGEST_STEM]}-round-{number}"


def _restore_rows(archive: ZipFile, path: Path, part: _Round) -> "_Restorer":
    restorer = _Restorer(part.name)
    for table in TABLES:
        member = part.folder + table.file
        if restorer.add(table, _rows_in(archive, path, member, table)) != part.counts.get(table.name, 0):
            raise Refusal(f"{path}: {member} does not have as many rows as {MANIFEST} says.")
    return restorer


def _link(studies: list[Study]) -> None:
    for before, study in pairwise(studies):
        if study.round_number <= before.round_number:
            raise Refusal("The archive's rounds are not in the order of their numbers.")
        study.previous_round = before
        study.save(update_fields=["previous_round"])


def _json_in(archive: ZipFile, path: Path, member: str) -> Iterator[Row]:
    if member in archive.namelist():
        yield from json_rows(place := f"{path}, {member}", pieces_of(place, archive.open(member)))


def _rows_in(archive: ZipFile, path: Path, member: str, table: Table) -> Iterator[list[Row]]:
    batch = []
    for row in _json_in(archive, path, member):
        batch.append(row)
        if len(batch) == _ROWS_AT_A_TIME[table.model]:
            yield batch
            batch = []
    yield from [batch] if batch else []


class _Restorer:
    def __init__(self, name: str) -> None:
        self.name, self.status = name, ""
        self.new_ids = defaultdict[Any, dict[object, int]](dict)

    def add(self, table: Table, batches: Iterator[list[Row]]) -> int:
        count = 0
        for rows in batches:
            instances = [self._instance(table, row) for row in rows]
            try:
                with short_transaction():
                    if table.model is Transcript:
                        texts = [transcript.text for transcript in instances if transcript.text_id]
                        Text.objects.bulk_create(texts, ignore_conflicts=True)
                    table.model.objects.bulk_create(_without_clashes(table, instances))
            except (IntegrityError, DataError, OverflowError, ValueError) as error:
                raise rows[0].place.refusal("from here on, a row repeats another or lacks a value.") from error
            if table.model._meta.related_objects:
                self.new_ids[table.model] |= {
                    row.fields["id"]: instance.pk for row, instance in zip(rows, instances, strict=True)
                }
            count += len(rows)
        return count

    def _instance(self, table: Table, row: Row) -> Any:
        """Returns the row as an unsaved model. A field that is newer than the archive gets its default."""
        instance, fields = table.model(), table.fields
        if not isinstance(row.fields.get("id"), int | str):
            raise row.place.refusal("the row has no id.")
        for name, value in row.fields.items():
            try:
                translated = _TRANSLATION.fullmatch(name)
                if translated and translated["field"] in table.translated and isinstance(value, str):
                    getattr(instance, translated["field"]).update({translated["code"]: value} if value else {})
                    continue
                field = fields[name]
                if name in table.translated:
                    raise KeyError(name)
                if value is not None and field.related_model is Text:
                    instance.text = Text(content_hash(value), value)
                elif value is not None and field.related_model:
                    setattr(instance, field.attname, self.new_ids[field.related_model][value])
                elif not field.auto_created:
                    setattr(instance, field.attname, None if value is None else field.to_python(value))
            except (KeyError, TypeError, ValueError, OverflowError, ValidationError) as error:
                raise row.place.refusal(f"{quoted(name)} is not a field, or its value is not valid.") from error
        if table.model is Study:
            self.status, instance.name, instance.status = instance.status, self.name, Study.RESTORING
        return instance

    def finish(self) -> Study:
        study = Study.objects.get(name=self.name)
        if self.status not in Study.Status:
            raise Refusal("The archive's study has no valid status.")
        checked(Rubric, study.rubric_data, "The archive's rubric")
        checked(RaterTranslations, {"languages": study.rater_translations}, "The archive's translations")
        study.status = self.status
        study.save(update_fields=["status"])
        for number, pk in enumerate(study.log.filter(number=None).order_by("pk").values_list("pk", flat=True), 1):
            study.log.filter(pk=pk).update(number=number)
        name_adjudicators(study)
        study.runs.update(is_restored=True)
        message = "It was under way when the archive was written."
        study.runs.filter(state=Run.State.ACTIVE).update(
            state=Run.State.STOPPED, message=message, ended_at=timezone.now()
        )
        calls = Call.objects.filter(run__study=study)
        # No worker will bring their answers to this copy.
        calls.exclude(leased_until=None).update(leased_until=None)
        describe_old_calls(calls)
        for release in study.releases.filter(sha256=""):
            enqueue(RELEASE_JOB, release.pk)
        sql.refresh_statistics()
        return study


def _without_clashes(table: Table, rows: list[Any]) -> list[Any]:
    """Drops links and renews keys that the original study has here, so that raters' links still lead to it."""
    if table.model is Link:
        taken = set(Link.objects.filter(token_hash__in=[link.token_hash for link in rows]).values_list("token_hash"))
        return [link for link in rows if (link.token_hash,) not in taken]
    if table.model is Assignment:
        in_use = set(Assignment.objects.filter(pk__in=[row.pk for row in rows]).values_list("pk"))
        for row in rows:
            row.pk = uuid.uuid4() if (row.pk,) in in_use else row.pk
    elif table.model is CrowdSetup and CrowdSetup.objects.filter(entry_key=rows[0].entry_key).exists():
        rows[0].entry_key = new_entry_key()
    return rows


def _discard(name: str) -> None:
    for study in Study.objects.filter(
        Q(name=name) | Q(name__startswith=_earlier_name(name, "")), status=Study.RESTORING
    ):
        delete_rows(study)
