"""The records in files and folders, and what a file holds."""

from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from eqbench.errors import Refusal
from eqbench.studies.readers import rows
from eqbench.studies.readers.layouts import ratings
from eqbench.studies.readers.options import ReadOptions
from eqbench.studies.readers.reading import Reading
from eqbench.studies.readers.records import ItemRecord, PairRecord, Record
from eqbench.studies.readers.sources import Ratings, parts_of, refuse_unused_options

_AS_THEY_ARE = ReadOptions()


def read(path: Path, options: ReadOptions = _AS_THEY_ARE, readings: list[Reading] | None = None) -> Iterator[Record]:
    return read_files([path], options, readings)


def read_files(
    paths: Iterable[Path],
    options: ReadOptions = _AS_THEY_ARE,
    readings: list[Reading] | None = None,
    *,
    are_all: bool = True,
    joined: bool = False,
) -> Iterator[Record]:
    """Yields the records of files and folders, those of tables of ratings last. It adds to `readings` as it goes.

    Unless these are all of the user's files, an option that fits none of them may be meant for another. If `joined`, a
    score's record also holds those that follow it on the same rating, as `more`, which is far quicker.
    """
    readings, tables = [] if readings is None else readings, []
    for _, part in parts_of(paths, options, readings):
        if isinstance(part, Ratings):
            tables.append(part)
        else:
            yield part
    for table in tables:
        yield from ratings.records_in(table.open(), joined=joined)
    if are_all:
        refuse_unused_options(options, readings)


def has_transcripts(path: Path, score_columns: Collection[str] = ()) -> bool:
    """Tells, by its first row, whether a file has transcripts or pairs, as against only ratings or item details.

    A table with any of the `score_columns` has ratings, even if the rated texts stand beside them.
    """
    first, reading = _first_part(path, score_columns)
    if isinstance(first, ItemRecord):
        return bool(first.messages) or not reading.columns
    return isinstance(first, PairRecord) or not (first is None or isinstance(first, Ratings))


def has_only_details(path: Path) -> bool:
    """Tells, by its first row, whether a file describes items, and has no column that could hold a score."""
    first, reading = _first_part(path, ())
    return isinstance(first, ItemRecord) and bool(reading.columns) and rows.are_only_details(reading.columns)


def _first_part(path: Path, score_columns: Collection[str]) -> tuple[Record | Ratings | None, Reading]:
    readings: list[Reading] = []
    try:
        return next(parts_of([path], ReadOptions(usual_judges=list(score_columns)), readings))[1], readings[-1]
    except (Refusal, StopIteration):
        return None, Reading(path.name)
