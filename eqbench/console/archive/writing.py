"""Writing a study's archive, from one moment's rows, while people go on rating."""

import base64
import json
import zipfile
from collections.abc import Iterator
from datetime import datetime, timedelta
from importlib.metadata import version
from typing import IO, Any

from django.utils import timezone
from django.utils.duration import duration_iso_string

from eqbench.console.archive.tables import FORMAT, MANIFEST, TABLES, VERSION, Table
from eqbench.reports.models import ReleasePart
from eqbench.studies.database.transactions import snapshot
from eqbench.studies.models import Study, Transcript
from eqbench.studies.ratings.raters import key_of_marks


def write_archive(study: Study, file: IO[bytes]) -> None:
    counts = dict.fromkeys((table.name for table in TABLES), 0)
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive, snapshot():
        for table in TABLES:
            with archive.open(table.file, "w", force_zip64=True) as member:
                for row in _rows(table, study):
                    member.write(f"{json.dumps(row, default=_as_text)}\n".encode())
                    counts[table.name] += 1
        about = {"format": FORMAT, "version": VERSION, "eqbench": version("eqbench"), "written_at": timezone.now()}
        archive.writestr(MANIFEST, json.dumps(about | {"rows": counts}, default=_as_text, indent=1))


def _rows(table: Table, study: Study) -> Iterator[dict[str, Any]]:
    lookups = {name: field.name for name, field in table.fields.items()}
    if table.model is Transcript:
        lookups["text"] = "text__messages"
    rows = table.rows_of(study).order_by("pk").values_list(*lookups.values())
    for values in rows.iterator(4 if table.model is ReleasePart else 200):
        row = dict(zip(lookups, values, strict=True))
        if table.model is Study and row["withdrawn_marks"]:
            row["mark_key"] = key_of_marks(study)
        for name in table.translated:
            # Format 1 always has these two.
            row |= {f"{name}_{code}": text for code, text in ({"en": "", "es": ""} | row.pop(name)).items()}
        yield row


def _as_text(value: object) -> str:
    """Encodes a value for JSON. Django's encoder cuts times to milliseconds, and a release needs the exact moment."""
    if isinstance(value, datetime):
        return value.isoformat()
    if isinstance(value, timedelta):
        return duration_iso_string(value)
    return base64.b64encode(value).decode() if isinstance(value, bytes | memoryview) else str(value)
