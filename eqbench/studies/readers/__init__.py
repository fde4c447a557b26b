"""Files in, records out. A file's format is told from what it holds, not from its name."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from eqbench.errors import Refusal
from eqbench.studies.readers import chat, items, ratings, sharegpt
from eqbench.studies.readers.json_rows import json_rows
from eqbench.studies.readers.records import Place, Record, Row
from eqbench.studies.readers.table_rows import table_rows


def read(path: Path) -> Iterator[Record]:
    found_any = False
    for row in _rows(path):
        try:
            yield _record(row)
        except Refusal as refusal:
            raise row.place.refusal(str(refusal)) from refusal
        found_any = True
    if not found_any:
        raise Refusal(f"{path}: the file holds no transcripts, item details or ratings.")


def _rows(path: Path) -> Iterator[Row]:
    lines = _lines(path)
    opening = []
    for line in lines:
        opening.append(line)
        if line.strip():
            break
    is_table = path.suffix.lower() in (".csv", ".tsv")
    is_json = path.suffix.lower() in (".json", ".jsonl") or "".join(opening).lstrip().startswith(("{", "["))
    return (json_rows if is_json and not is_table else table_rows)(str(path), chain(opening, lines))


def _lines(path: Path) -> Iterator[str]:
    try:
        with path.open(encoding="utf-8-sig", errors="surrogateescape", newline="") as file:
            for number, line in enumerate(file, start=1):
                try:
                    line.encode()
                except UnicodeEncodeError:
                    cause = 'the text is not UTF-8. Save the file as UTF-8 (in Excel, "CSV UTF-8").'
                    raise Place(str(path), number).refusal(cause) from None
                yield line
    except OSError as error:
        raise Refusal(f"{path}: {error.strerror}.") from error


def _record(row: Row) -> Record:
    for reader in (chat, sharegpt, ratings, items):
        if reader.recognises(row):
            record: Record = reader.read(row)
            return record
    raise Refusal(
        f"the fields here ({', '.join(list(row.fields)[:12])}) fit no known layout. A transcript has messages or "
        f"conversations; a rating has {', '.join(ratings.COLUMNS)}; item details have item and one of "
        f"{', '.join(items.DESCRIPTIONS)}."
    )
