"""Restoring an archive as a new study, in short transactions. Nobody sees the study until it is whole."""

import re
import uuid
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.exceptions import ValidationError
from django.db import DataError, IntegrityError, transaction
from django.utils import timezone
from filelock import FileLock

from annotation.models import Assignment, CrowdSetup, Link, new_entry_key
from eqbench.console.archive.tables import FORMAT, MANIFEST, TABLES, VERSION, Table
from eqbench.errors import Refusal
from eqbench.jobs.running import enqueue
from eqbench.reports.models import Release, ReleasePart
from eqbench.reports.releases.lifecycle import JOB as RELEASE_JOB
from eqbench.shapes import checked
from eqbench.studies.database import sql
from eqbench.studies.database.transactions import short_transaction
from eqbench.studies.hashing import content_hash
from eqbench.studies.models import Study, Text, Transcript
from eqbench.studies.plan.lifecycle import require_a_name
from eqbench.studies.ratings.storage import chunks
from eqbench.studies.readers.formats.json_rows import json_rows
from eqbench.studies.readers.formats.lines import pieces_of
from eqbench.studies.readers.formats.packed import ZipFile, open_zip
from eqbench.studies.readers.records import Row
from eqbench.studies.rubrics.rubric import Rubric
from judging.models import Run

# A release may point at the one before it, and a part of one is a megabyte.
_ROWS_AT_A_TIME = defaultdict[Any, int](lambda: 300, {Release: 1, ReleasePart: 1})
_TRANSLATION = re.compile("(?P<field>.+)_(?P<code>[a-z]{2,3})")


def restore_archive(path: Path, name: str) -> Study:
    require_a_name(name)
    with FileLock(settings.HOME / "restore.lock"), open_zip(path) as archive:
        counts = _counts_in(archive, path)
        if Study.objects.whole().filter(name=name).exists():
            raise Refusal(f"A study named {name} exists already. An archive is restored under a new name.")
        # What a restore that was killed has left.
        _discard(name)
        restorer = _Restorer(name)
        try:
            for table in TABLES:
                if restorer.add(table, _rows_in(archive, path, table)) != counts.get(table.name, 0):
                    raise Refusal(f"{path}: {table.file} does not have as many rows as {MANIFEST} says.")
            return restorer.finish()
        except BaseException:
            _discard(name)
            raise


def _counts_in(archive: ZipFile, path: Path) -> dict[str, Any]:
    about = next((row.fields for row in _json_in(archive, path, MANIFEST)), {})
    counts = about.get("rows")
    if about.get("format") != FORMAT or not isinstance(counts, dict) or counts.get("study") != 1:
        raise Refusal(f'{path}: not an archive from "eqbench export STUDY study". Unpack it, and load its files.')
    if about.get("version") not in range(1, VERSION + 1):
        raise Refusal(f"{path}: a later eqbench wrote this archive. Upgrade to load it.")
    return counts


def _json_in(archive: ZipFile, path: Path, member: str) -> Iterator[Row]:
    if member in archive.namelist():
        yield from json_rows(place := f"{path}, {member}", pieces_of(place, archive.open(member)))


def _rows_in(archive: ZipFile, path: Path, table: Table) -> Iterator[list[Row]]:
    batch = []
    for row in _json_in(archive, path, table.file):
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
                raise row.place.refusal(f"{name[:60]!r} is not a field, or its value is not valid.") from error
        if table.model is Study:
            self.status, instance.name, instance.status = instance.status, self.name, Study.RESTORING
        return instance

    @transaction.atomic
    def finish(self) -> Study:
        study = Study.objects.get(name=self.name)
        if self.status not in Study.Status:
            raise Refusal("The archive's study has no valid status.")
        checked(Rubric, study.rubric_data, "The archive's rubric")
        study.status = self.status
        study.save(update_fields=["status"])
        message = "It was under way when the archive was written."
        study.runs.filter(state=Run.State.ACTIVE).update(
            state=Run.State.STOPPED, message=message, ended_at=timezone.now()
        )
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
    if not (study := Study.objects.filter(name=name, status=Study.RESTORING).first()):
        return
    digests = list(study.transcripts.exclude(text=None).values_list("text", flat=True))
    study.releases.update(replaces=None)
    for table in reversed(TABLES):
        for ids in chunks(list(table.rows_of(study).values_list("pk", flat=True))):
            table.model.objects.filter(pk__in=ids).delete()
    for chunk in chunks(digests):
        Text.objects.delete_unused(chunk)
