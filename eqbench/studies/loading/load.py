"""Loads files into a study. They may come in any order, and twice. If any record is bad, none is stored."""

import dataclasses
import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from django.db.models.fields.json import KT

from eqbench.errors import Refusal
from eqbench.studies import readers
from eqbench.studies.items.batches import Drawn
from eqbench.studies.loading.arrivals import Arrivals
from eqbench.studies.loading.checks import RecordChecker
from eqbench.studies.loading.fitting import in_the_studys_translation, with_stored_texts
from eqbench.studies.loading.journal import Journal
from eqbench.studies.loading.meeting import meeting
from eqbench.studies.loading.naming import Naming
from eqbench.studies.loading.progress import Listener, Progress
from eqbench.studies.loading.spool import Spool
from eqbench.studies.loading.writing import Writer
from eqbench.studies.models import Study
from eqbench.studies.readers.options import ReadOptions
from eqbench.studies.readers.reading import Reading, describe
from eqbench.studies.readers.records import Record
from eqbench.studies.readers.spellings import Spellings
from eqbench.studies.text import folded

_CODES_REPLACE_NOTHING = (
    "A person's code for no score replaces nothing, so any score that the study has there stays. To take one out, undo "
    "the load that brought it, and load the corrected file."
)


@dataclass(frozen=True)
class Loaded:
    new_items: int = 0
    updated_items: int = 0
    changed_raters: int = 0
    new_scores: int = 0
    new_probabilities: int = 0
    new_failures: int = 0
    known_scores: int = 0
    blank_scores: int = 0
    foreign_scores: int = 0
    # Transcripts are counted only where they are not items themselves.
    transcripts: int = 0
    # The same for those whose text has not come yet, if the load brings nothing else of an item.
    details_only: int = 0
    left_out: Mapping[str, int] = field(default_factory=dict)
    # These count scores, whether new or known.
    retests: int = 0
    retests_without_first: int = 0
    remarks_on_retests: Sequence[str] = ()
    # The new items' own draw, if one was asked for and any item is new.
    drawn: Drawn | None = None
    # These were set aside, since raters have discussed their text.
    discussed_items: int = 0
    # These are all 0 without `replace`. A pair's sides count as its text, and details are all other values.
    replaced_scores: int = 0
    replaced_texts: int = 0
    replaced_details: int = 0
    items_set_aside: int = 0
    # People gave these in the study itself.
    scores_not_replaced: int = 0
    # A judge's failed calls, where the study has its score and keeps it.
    failures_not_taken: int = 0
    # What rows of ratings say of their item, such as its model, where the item has another value.
    other_details: int = 0
    # How each file was read.
    remarks_on_files: Sequence[str] = ()


def load_files(
    study: Study,
    paths: Iterable[Path],
    reading: ReadOptions | None = None,
    *,
    readings: list[Reading] | None = None,
    group: str = "",
    allow_unmatched: bool = False,
    **options: Any,
) -> Loaded:
    """Loads files and folders, with `group` for the people whom they put in none. It adds to `readings` as it goes.

    With `allow_unmatched`, ratings and conversations need no id in common. The options are those of `load_records`.
    """
    reading, readings = reading or ReadOptions(), [] if readings is None else readings
    reading = dataclasses.replace(reading, rubric=study.rubric, group=group or reading.group)
    for key in reading.dimensions:
        study.rubric.dimension(
            next((one.key for one in study.rubric.dimensions if folded(one.key) == folded(key)), key)
        )
    naming = Naming(study, reading, replace=options.get("replace", False))
    records = naming.named(readers.read_files(paths, reading, readings, joined=True))
    on_ids: list[str] = []
    records = records if allow_unmatched else meeting(study, records, on_ids)
    loaded = load_records(study, records, reading=reading, **options)
    return dataclasses.replace(
        loaded, remarks_on_files=[*describe(readings), *naming.remarks(), *on_ids, *loaded.remarks_on_files]
    )


def load_records(
    study: Study,
    records: Iterable[Record],
    *,
    human_sample: int | None = None,
    dry_run: bool = False,
    replace: bool = False,
    journal: Journal | None = None,
    reading: ReadOptions | None = None,
    on_progress: Listener | None = None,
) -> Loaded:
    """With `human_sample`, the new items get a draw of their own, of that size. A dry run only checks and counts.

    With `replace`, the records' values supersede the study's. With a `journal`, the load can be undone.
    """
    progress = Progress(on_progress)
    records = progress.reading(records if replace else with_stored_texts(study, records))
    records = in_the_studys_translation(study, records)
    try:
        with closing(Spool(Spellings(_names_in(study) if reading and not replace else ()))) as spool:
            checker = RecordChecker(study.rubric, spool, reading)
            transcripts = study.transcripts.filter(former_key="").values_list("key", "model", "scenario")
            checker.check(records, transcripts, study.items.exclude(transcript_b=None).values_list("key", flat=True))
            spool.find_retests()
            arrivals = None if human_sample is None else Arrivals(study, human_sample)
            writer = Writer(study, spool, replace, arrivals, progress)
            counts, drawn = writer.rehearse() if dry_run else writer.store(journal or Journal(study))
    except sqlite3.OperationalError as error:
        raise Refusal(f"The folder for temporary files cannot take the load: {error}. TMPDIR names another.") from error
    if counts.keys() & {"new_items", "updated_items", "transcripts"}:
        del counts["details_only"]
    return Loaded(
        **counts,
        blank_scores=checker.scores.blank,
        foreign_scores=checker.foreign_scores,
        left_out=checker.left_out,
        remarks_on_files=checker.remarks + [_CODES_REPLACE_NOTHING] * bool(replace and checker.scores.coded),
        remarks_on_retests=spool.retests.remarks(),
        drawn=drawn,
    )


def _names_in(study: Study) -> Iterator[tuple[str, str]]:
    transcripts = study.transcripts.filter(former_key="").annotate(category=KT("details__category")).order_by()
    for kind in ("model", "scenario", "language", "category"):
        names = transcripts.values_list(kind, flat=True).distinct()
        yield from ((kind, str(name)) for name in names if name)
