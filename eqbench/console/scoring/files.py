"""The files that are given to a card: transcripts, the judges' ratings and people's, in any mix."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from eqbench.console.scoring.items import Item
from eqbench.console.scoring.ratings import Rating, dataset_of, versions_in
from eqbench.console.scoring.transcripts import Transcripts, read_transcripts
from eqbench.errors import Refusal
from eqbench.reports.calibration.card import Card
from eqbench.reports.calibration.files import read_ratings, score_datasets
from eqbench.reports.calibration.scores import CardScores
from eqbench.reports.datasets.dataset import Dataset
from eqbench.reports.datasets.merging import merged
from eqbench.studies.readers import has_only_details, has_transcripts
from eqbench.studies.readers.files import files_in
from eqbench.studies.readers.options import ReadOptions
from eqbench.studies.readers.reading import Reading, describe
from eqbench.words import counted


class Files:
    """Reads and checks all of the files at once, so that a bad one is refused before any call is paid for.

    `judges` are the files' names for the card's. With `retry_failed`, the files' failed calls count as never made.
    """

    def __init__(
        self,
        card: Card,
        paths: Sequence[Path],
        options: ReadOptions,
        *,
        judges: Sequence[str] = (),
        retry_failed: bool = False,
    ) -> None:
        self.card, self._judges = card, judges
        roles = (options.columns[role] for role in ("rater", "dimension", "value") if role in options.columns)
        score_columns = [*roles, *(judges or card.judges)]
        paths = files_in(paths, passed_over := list[Reading]())
        with_text = [path for path in paths if has_transcripts(path, score_columns)]
        details = [path for path in paths if path not in with_text and has_only_details(path)]
        tables = [path for path in paths if path not in (*with_text, *details)]
        if not (with_text or tables):
            raise Refusal("There are no transcripts or ratings to score.")
        options = replace(options, item_files=[*options.item_files, *details])
        # With transcripts, the details are read once, together with them.
        of_tables = replace(options, item_files=()) if with_text else options
        self._readings = list[Reading]()
        datasets, self.remarks = read_ratings(card, tables, of_tables, judges=judges, all_readings=self._readings)
        self.remarks += describe(passed_over)
        self._name_of = dict(zip(card.judges, judges or card.judges, strict=True))
        rated = {item.key for dataset in datasets for item in dataset.items}
        self._given = read_transcripts(card, with_text, options, rated) if with_text else Transcripts([], [], [], [])
        if with_text:
            rated |= {rating.item for rating in self._given.ratings}
            folded = set(map(str.casefold, rated))
            items = [*self._given.new, *(item for item in self._given.others if item.key.casefold() in folded)]
            datasets.append(dataset_of(card, [item.info(card) for item in items], self._given.ratings))
            self.remarks += [*self._given.remarks, *_on_strays(rated, items)]
            if retry_failed:
                datasets = list(map(_without_failures, datasets))
        self._dataset = merged(datasets)

    @property
    def account(self) -> list[str]:
        """Says how the files were read."""
        return list(dict.fromkeys([*describe(self._readings), *self.remarks]))

    @property
    def has_scores(self) -> bool:
        """Says whether the files have any judge's score."""
        dataset = self._dataset
        return any((~dataset.is_human[column.rater] & ~column.failed).any() for column in dataset.columns.values())

    @property
    def has_failures(self) -> bool:
        return any(column.failed.any() for column in self._dataset.columns.values())

    def unrated(self) -> dict[str, list[Item]]:
        """Returns, for each of the card's judges that has any, the items that the files have no rating of."""
        dataset, unrated = self._dataset, {}
        for judge, name in self._name_of.items():
            own = [at for other, at in dataset.judges.items() if other.casefold() == name.casefold()]
            rated = np.concatenate([column.item[np.isin(column.rater, own)] for column in dataset.columns.values()])
            keys = {dataset.items[at].key.casefold() for at in np.unique(rated)}
            if items := [item for item in self._given.new if item.key.casefold() not in keys]:
                unrated[judge] = items
            for item in items:
                if lacking := next((side for side in item.sides if not side.messages), None):
                    which = f"the transcript {lacking.key}" if lacking.key else "its transcripts"
                    raise Refusal(f"The pair {item.key} has no rating by {name}, and the files lack {which}.")
        return unrated

    def scores(self, ratings: Sequence[Rating] = (), warnings: Sequence[str] = ()) -> CardScores:
        """`ratings` are the judges' new ones, under their names on the card."""
        datasets = [self._dataset]
        if ratings:
            named = [replace(each, rater=each.rater._replace(name=self._name_of[each.rater.name])) for each in ratings]
            datasets.append(dataset_of(self.card, [item.info(self.card) for item in self._given.new], named))
        remarks = [*warnings, *self.remarks]
        return score_datasets(self.card, datasets, remarks, judges=self._judges, answered_by=versions_in(ratings))


def describe_unrated(judge: str, items: Sequence[Item]) -> str:
    return f"The files have no rating by {judge} of {counted(len(items), 'item')}, such as {items[0].key}."


def _on_strays(rated: set[str], items: Sequence[Item]) -> Iterator[str]:
    known = {item.key.casefold() for item in items}
    if strays := sorted(key for key in rated if key.casefold() not in known):
        yield f"Rated, but not among the transcripts' items: {counted(len(strays), 'item')}, such as {strays[0]}."


def _without_failures(dataset: Dataset) -> Dataset:
    return replace(dataset, columns={key: column.where(~column.failed) for key, column in dataset.columns.items()})
