"""Gold labels and ratings as CSV or JSONL, a line at a time."""

import csv
import json
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

from eqbench.reports.gold import gold_label
from eqbench.studies import spreadsheet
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
    ratings = Rating.objects.scored().filter(item__study=study).order_by("item__key", "rater__name", "pk")
    rows = ratings.values_list(
        "item__key",
        "rater__name",
        "rater__kind",
        "scores",
        "rater__group",
        "purpose",
        "comment",
        "created_at",
        "repeat",
        "rubric_hash",
        "text_hash",
        "rater__simulated",
        "item__transcript__simulated",
    )
    for item, rater, kind, scores, group, purpose, comment, created_at, *provenance in rows.iterator():
        rest = (group, purpose, comment, created_at.isoformat(timespec="seconds"), *provenance)
        for dimension in study.rubric.dimensions:
            if dimension.key in scores:
                yield item, rater, kind, dimension.key, scores[dimension.key], *rest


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
            ),
        ],
        _rating_rows,
    ),
    "skips": Export(["item", "rater", "reason", "comment", "skipped_at"], _skip_rows),
}


def export_lines(study: Study, what: str, file_format: str) -> Generator[str]:
    columns, rows = EXPORTS[what]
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
        yield writer.writerow([spreadsheet.escape(cell) if isinstance(cell, str) else cell for cell in row])
