"""A study's gold labels as one cached table, with what is still unsettled among them."""

from collections.abc import Iterator
from datetime import datetime
from functools import partial

from django.db.models import QuerySet

from eqbench.reports.cache import CachedResult
from eqbench.reports.datasets.dataset import Dataset
from eqbench.reports.datasets.from_study import dataset_from
from eqbench.reports.gold.aggregation import METHODS, Method
from eqbench.reports.gold.disputes import disputes
from eqbench.reports.gold.labels import gold_labels, gold_ratings, peoples_dataset
from eqbench.reports.results import Result
from eqbench.studies.models import Item, Rating, Study
from eqbench.studies.ordering import natural_key
from eqbench.words import counted

# The keys of some dimensions, by the key of their item.
ByItem = dict[str, list[str]]


class GoldTable(Result):
    """`values` has a column for each dimension, in the order of `items`. An empty text stands for no label.

    The columns are plain lists, which a page reads from the cache far more quickly than a record for each label.
    """

    items: list[str]
    values: dict[str, list[str]]
    labels: int
    unresolved: ByItem
    disputes: ByItem
    open_disputes: ByItem

    @property
    def unresolved_count(self) -> int:
        return sum(map(len, self.unresolved.values()))

    @property
    def open_dispute_count(self) -> int:
        return sum(map(len, self.open_disputes.values()))

    def caveats(self) -> Iterator[str]:
        """Yields what whoever makes or reads a release should know."""
        if ties := self.unresolved_count:
            yield f"{counted(ties, 'label is', 'labels are')} unresolved: the raters tied, so there is no value."
        if disputed := self.open_dispute_count:
            yield f"{counted(disputed, 'label is', 'labels are')} disputed, with no ruling."


def gold_table(study: Study, method: Method, as_of: datetime | None = None) -> GoldTable:
    dataset = peoples_dataset(study, as_of)
    rows: dict[str, dict[str, str]] = {}
    unresolved: ByItem = {}
    for label in gold_labels(study, method, as_of, dataset=dataset):
        rows.setdefault(label.item, {})[label.dimension] = "" if label.value is None else str(label.value)
        if label.status == "unresolved":
            unresolved.setdefault(label.item, []).append(label.dimension)
    rows = {item: rows[item] for item in sorted(rows, key=natural_key)}
    ratings = gold_ratings(study, as_of)
    disputed = _disputes(dataset, ratings)
    return GoldTable(
        items=list(rows),
        values={asked.key: [row.get(asked.key, "") for row in rows.values()] for asked in dataset.dimensions},
        labels=sum(map(len, rows.values())),
        unresolved=unresolved,
        disputes=disputed,
        open_disputes=_without(disputed, ratings.filter(purpose=Rating.Purpose.ADJUDICATION)),
    )


def disputes_among(study: Study, items: QuerySet[Item]) -> ByItem:
    """Returns the dimensions on which these regular items are disputed now, ruled on or not."""
    ratings = gold_ratings(study).filter(item__in=items)
    return _disputes(dataset_from(study, ratings.exclude(purpose__in=Rating.RULINGS), items), ratings)


def _disputes(dataset: Dataset, ratings: QuerySet[Rating]) -> ByItem:
    # A participant's own answer is the label, so there is nothing to settle where others disagree on it.
    return _without(disputes(dataset), ratings.filter(purpose=Rating.Purpose.OWN))


def _without(dimensions: ByItem, decisive: QuerySet[Rating]) -> ByItem:
    settled = dict(decisive.values_list("item__key", "scores"))
    left = {item: [key for key in keys if key not in settled.get(item, ())] for item, keys in dimensions.items()}
    return {item: keys for item, keys in left.items() if keys}


GOLD_TABLES: dict[str, CachedResult[GoldTable]] = {
    method: CachedResult(f"{method} labels", GoldTable, partial(gold_table, method=method), times_quicker=5)
    for method in METHODS
}
refresh_median, refresh_mean, refresh_weighted = (GOLD_TABLES[name].refresh for name in ("median", "mean", "weighted"))
