"""The items on which judges and people differ most, with everything known about them."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np

from eqbench.agreement.arrays import Floats
from eqbench.reports.analysis.data import DimensionData
from eqbench.reports.datasets.coding import as_score
from eqbench.reports.datasets.dataset import Dataset, ItemInfo, ItemText
from eqbench.reports.results import Result
from eqbench.studies.rubrics.dimension import Score

PER_JUDGE = 3
# The scores of an item, by their rater, their repeat and whether the sides were swapped.
_ByReading = dict[tuple[int, int, bool], dict[str, Score]]


class Disagreement(Result):
    item: str
    judge: str
    judge_score: Score
    people: Score
    distance: float


class CaseRating(Result):
    rater: str
    kind: str
    simulated: bool
    repeat: int
    sides_swapped: bool
    scores: dict[str, Score]


class ItemCase(Result):
    model: str
    model_b: str
    scenario: str
    simulated: bool
    messages: Sequence[Mapping[str, Any]]
    messages_b: Sequence[Mapping[str, Any]]
    ratings: list[CaseRating]
    comments: dict[str, str]


def largest_disagreements(data: DimensionData) -> list[Disagreement]:
    """Lists each judge's worst few items, the largest difference first."""
    people, rows = data.people, []
    reference = people.consensus if people.nominal else people.means
    # One person's score is too weak a standard, where there is a choice.
    enough = people.counts >= min(2, people.counts.max(initial=0))
    for name, judge in data.active_judges.items():
        if people.nominal:
            distance: Floats = np.where(judge.scores != reference, data.share_disagreeing(judge.scores), 0)
        else:
            distance = np.abs(judge.scores - reference).round(9)
        distance = np.where(enough & ~np.isnan(judge.scores + reference), distance, 0)
        for item in np.argsort(-distance, kind="stable")[: min(PER_JUDGE, np.count_nonzero(distance))]:
            judged, rated = (as_score(side[item], data.dimension) for side in (judge.scores, reference))
            rows.append(Disagreement(data.dataset.items[item].key, name, judged, rated, float(distance[item])))
    return sorted(rows, key=lambda row: (-row.distance, row.item))


def item_cases(dataset: Dataset, keys: Collection[str]) -> dict[str, ItemCase]:
    indices = {key: bisect_left(dataset.items, key, key=lambda item: item.key) for key in sorted(keys)}
    texts, scores = dataset.texts(keys), _scores_of(dataset, list(indices.values()))
    return {key: _case(dataset, dataset.items[index], texts[key], scores[index]) for key, index in indices.items()}


def _scores_of(dataset: Dataset, items: list[int]) -> dict[int, _ByReading]:
    scores: dict[int, _ByReading] = {item: defaultdict(dict) for item in items}
    for dimension in dataset.dimensions:
        column = dataset.columns[dimension.key]
        column = column.where(np.isin(column.item, items))
        values, which = np.unique(column.value, return_inverse=True)
        answers = [*(as_score(value, dimension) for value in values), "failed"]
        readings = zip(column.rater.tolist(), column.repeat.tolist(), column.swapped.tolist(), strict=True)
        rows = zip(column.item.tolist(), readings, np.where(column.failed, -1, which).tolist(), strict=True)
        for item, reading, answer in rows:
            scores[item][reading][dimension.key] = answers[answer]
    return scores


def _case(dataset: Dataset, item: ItemInfo, text: ItemText, scores: _ByReading) -> ItemCase:
    ratings = [
        CaseRating(rater.name, rater.kind, rater.simulated, repeat, swapped, scores[index, repeat, swapped])
        for index, repeat, swapped in sorted(scores)
        if not (rater := dataset.raters[index]).hidden
    ]
    ratings.sort(key=lambda rating: rating.kind == "judge")
    sides, hidden = (text.messages, text.messages_b), dataset.hidden_judges
    comments = {rater: comment for rater, comment in text.comments.items() if rater not in hidden}
    return ItemCase(item.model, item.model_b, item.scenario, item.simulated, *sides, ratings, comments)
