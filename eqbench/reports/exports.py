"""Gold labels, ratings and transcripts as CSV or JSONL, a line at a time."""

import csv
import json
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

from eqbench.reports.gold import gold_label
from eqbench.studies import spreadsheet
from eqbench.studies.explanations import as_text
from eqbench.studies.models import Rater, Rating, Study

Row = Sequence[object]
CONTENT_TYPES = {"csv": "text/csv; charset=utf-8", "jsonl": "application/jsonl; charset=utf-8"}


def _gold_rows(study: Study) -> Iterator[Row]:
    ratings = Rating.objects.scored().filter(item__study=study, rater__kind=Rater.Kind.HUMAN)
    counted = ratings.exclude(purpose__in=[Rating.Purpose.PRACTICE, Rating.Purpose.CHECK])
    rows = counted.order_by("item__key").values_list(
        "item__key",
        "item__transcript__model",
        "item__transcript__scenario",
        "item__transcript__simulated",
        "rater__simulated",
        "scores",
    )
    for (item, model, scenario), group in groupby(rows.iterator(), itemgetter(0, 1, 2)):
        answers = [(fake_text or fake_rater, scores) for *_, fake_text, fake_rater, scores in group]
        for dimension in study.rubric.dimensions:
            key = dimension.key
            if given := [(simulated, scores[key]) for simulated, scores in answers if key in scores]:
                label = gold_label(dimension, [score for _, score in given])
                figures = (label.value, label.status, label.method, label.n_ratings, label.spread)
                yield item, key, *figures, model, scenario, any(simulated for simulated, _ in given)


def _rating_rows(study: Study) -> Iterator[Row]:
    ratings = Rating.objects.current().filter(item__study=study, state__in=[Rating.State.SCORED, Rating.State.FAILED])
    rows = ratings.order_by("item__key", "rater__name", "pk").values_list(
        *("item__key", "rater__name", "rater__kind", "scores", "item__dimension_keys", "explanations"),
        *("rater__group", "purpose", "comment", "created_at"),
        *("repeat", "rubric_hash", "text_hash", "rater__simulated", "item__transcript__simulated", "item__for_tuning"),
    )
    keys = [dimension.key for dimension in study.rubric.dimensions]
    for item, rater, kind, scores, asked, explanations, group, purpose, comment, created_at, *more in rows.iterator():
        values, rated_at = scores or dict.fromkeys(asked or keys, "failed"), created_at.isoformat(timespec="seconds")
        for key in keys:
            if key in values:
                said = as_text(explanations[key]) if key in explanations else comment
                yield item, rater, kind, key, values[key], group, purpose, said, rated_at, *more


def _transcript_rows(study: Study) -> Iterator[Row]:
    facts = (
        f"transcript__{name}" for name in ("model", "scenario", "language", "simulated", "details", "text__messages")
    )
    items = study.items.filter(has_text=True).order_by("key")
    for *row, details, messages, asked in items.values_list("key", *facts, "dimension_keys").iterator(chunk_size=200):
        yield *row, details.get("category", ""), asked, messages


def _skip_rows(study: Study) -> Iterator[Row]:
    skips = (
        Rating.objects.current()
        .filter(item__study=study, rater__kind=Rater.Kind.HUMAN)
        .exclude(state=Rating.State.SCORED)
    )
    for *facts, created_at in skips.order_by("pk").values_list(
        "item__key", "rater__name", "state", "comment", "created_at"
    ):
        yield *facts, created_at.isoformat(timespec="seconds")


class Export(NamedTuple):
    columns: list[str]
    rows: Callable[[Study], Iterable[Row]]


EXPORTS = {
    "gold": Export(
        [
            "item",
            "dimension",
            "value",
            "status",
            "method",
            "n_ratings",
            "spread",
            "model",
            "scenario",
            "simulated",
        ],
        _gold_rows,
    ),
    "ratings": Export(
        [
            *("item", "rater", "kind", "dimension", "value"),
            *(
                "group",
                "purpose",
                "comment",
                "rated_at",
                "repeat",
                "rubric_hash",
                "text_hash",
                "simulated",
                "item_simulated",
                "for_tuning",
            ),
        ],
        _rating_rows,
    ),
    "transcripts": Export(
        ["id", "model", "scenario", "language", "simulated", "category", "dimensions", "messages"], _transcript_rows
    ),
    "skips": Export(["item", "rater", "reason", "comment", "skipped_at"], _skip_rows),
}


def export_lines(study: Study, export: Export, file_format: str) -> Generator[str]:
    columns, rows = export
    yield from (_csv_lines if file_format == "csv" else _jsonl_lines)(columns, rows(study))


def _jsonl_lines(columns: list[str], rows: Iterable[Row]) -> Iterator[str]:
    return (json.dumps(dict(zip(columns, row, strict=True))) + "\n" for row in rows)


class _Line:
    """Makes csv.writer hand back each line."""

    def write(self, line: str) -> str:
        return line


def _csv_lines(columns: list[str], rows: Iterable[Row]) -> Iterator[str]:
    yield ",".join(columns) + "\n"
    writer = csv.writer(_Line(), quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    for row in rows:
        yield writer.writerow(map(_cell, row))


def _cell(value: object) -> object:
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False)
    return spreadsheet.escape(value) if isinstance(value, str) else value
