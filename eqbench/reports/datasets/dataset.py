"""Ratings as arrays, from a study or from a file. A report is computed from these alone."""

import hashlib
import json
import math
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from eqbench.agreement import Scores
from eqbench.agreement.arrays import Floats, Ints, Mask
from eqbench.agreement.resampling import MIN_SCENARIOS
from eqbench.agreement.scores import UNKNOWN
from eqbench.reports.datasets.coding import intensity_keys
from eqbench.reports.datasets.scoring import PairScoring, Scoring
from eqbench.studies.rubrics.dimension import Dimension
from eqbench.studies.transcripts.messages import Message
from eqbench.studies.units.base import Unit


class ItemInfo(NamedTuple):
    key: str
    model: str = ""
    scenario: str = ""
    language: str = ""
    category: str = ""
    reply_words: float | None = None
    simulated: bool = False
    # On a pair, `model` is side A's, and `reply_words` how many more it has than side B.
    model_b: str = ""


class RaterInfo(NamedTuple):
    name: str
    kind: str
    group: str = ""
    simulated: bool = False


@dataclass(frozen=True, eq=False)
class Column:
    """A column has one dimension's answers. `value` is NaN for a failed call and for "not applicable".

    `swapped` marks the answers given with side B first. Their values are still for the stored sides.
    """

    item: Ints
    rater: Ints
    repeat: Ints
    swapped: Mask
    value: Floats
    failed: Mask

    @classmethod
    def joined(cls, columns: Iterable["Column"]) -> "Column":
        return cls(*map(np.concatenate, zip(*(vars(column).values() for column in columns), strict=True)))

    def where(self, chosen: Mask | Ints) -> "Column":
        return Column(*(values[chosen] for values in vars(self).values()))

    @property
    def not_applicable(self) -> Mask:
        return np.isnan(self.value) & ~self.failed

    @property
    def reading(self) -> Ints:
        """Numbers a rater's readings of an item, one for each repeat and order of the sides."""
        return 2 * self.repeat + self.swapped

    def readings_as_raters(self) -> "Column":
        return replace(self, rater=self.reading)

    def in_order(self) -> "Column":
        return self.where(np.lexsort((self.swapped, self.repeat, self.rater, self.item)))


@dataclass(frozen=True)
class ItemText:
    """Holds an item's conversations, and its `comments` by rater name."""

    messages: list[Message] = field(default_factory=list)
    comments: dict[str, str] = field(default_factory=dict)
    messages_b: list[Message] = field(default_factory=list)


@dataclass(frozen=True, eq=False)
class Dataset:
    """Items and raters are sorted by name, and referred to by their index. Columns are `in_order`.

    `left_out` counts, by cause, what the source held that is not here. `texts` takes items' keys.
    """

    dimensions: tuple[Dimension, ...]
    items: list[ItemInfo]
    raters: list[RaterInfo]
    columns: dict[str, Column]
    left_out: dict[str, int]
    texts: Callable[[Collection[str]], dict[str, ItemText]]
    unit: Unit
    # Whether the scales and choices were taken from the answers, the judges' included.
    answers_are_inferred: bool = False
    # Whether a file says that sides were swapped, which it may do without a rubric on pairs.
    has_swapped_sides: bool = False

    @cached_property
    def is_human(self) -> Mask:
        return np.array([rater.kind == "human" for rater in self.raters], dtype=bool)

    @cached_property
    def judges(self) -> dict[str, int]:
        return {rater.name: index for index, rater in enumerate(self.raters) if rater.kind == "judge"}

    @cached_property
    def reply_words(self) -> Floats:
        return np.array([item.reply_words for item in self.items], dtype=np.float64)

    @cached_property
    def labels(self) -> dict[str, tuple[Ints, list[str]]]:
        """Maps each way to group items to each item's number, or -1, and the names that the numbers stand for."""
        models, names = _numbered([item.model for item in self.items] + [item.model_b for item in self.items])
        sides = {"model": (models[: len(self.items)], names), "model_b": (models[len(self.items) :], names)}
        facets = ("scenario", "language", "category")
        return sides | {facet: _numbered([getattr(item, facet) for item in self.items]) for facet in facets}

    @property
    def scoring(self) -> Scoring:
        return PairScoring() if self.unit.is_comparison else Scoring()

    @cached_property
    def is_part(self) -> Mask:
        """Marks the items that are a part of a conversation, such as a turn."""
        return np.array([self.unit.conversation_of(item.key) != item.key for item in self.items], dtype=bool)

    @cached_property
    def clusters(self) -> tuple[Ints, str]:
        """Returns the clusters that intervals resample, and their name. A conversation's turns always stay together."""
        scenario = self.labels["scenario"][0]
        if not self.unit.is_part_of_conversation:
            return scenario, "scenarios"
        conversation = _numbered([self.unit.conversation_of(item.key) for item in self.items])[0]
        rated = np.concatenate([column.item[self.is_human[column.rater]] for column in self.columns.values()])
        if len(set(scenario[rated].tolist()) - {UNKNOWN}) < MIN_SCENARIOS:
            return conversation, "conversations"
        return np.where(scenario == UNKNOWN, scenario.max() + 1 + conversation, scenario), "scenarios"

    def categories(self, key: str) -> int:
        """Counts the answers that people could give on a dimension. No judge's answer adds to them."""
        dimension, column = next(known for known in self.dimensions if known.key == key), self.columns[key]
        given = np.unique(column.value[self.is_human[column.rater] & ~np.isnan(column.value)])
        if not (self.answers_are_inferred and len(given)):
            return 2 ** len(dimension.tags) if dimension.tags else max(2, len(dimension.options))
        return max(2, math.ceil(given[-1]) - math.floor(given[0]) + 1 if dimension.scale else len(given))

    def resampled(self, unit: str) -> str:
        """Names what was resampled, since the statistics call any cluster a scenario."""
        return self.clusters[1] if unit == "scenarios" else unit

    def scores(self, column: Column, *, nominal: bool, are_sets: bool = False) -> Scores:
        scenario, model = self.clusters[0], self.labels["model"][0]
        scores = Scores.from_rows(
            column.item,
            column.rater,
            column.value,
            n_items=len(self.items),
            scenario=scenario,
            model=model,
            nominal=nominal,
        )
        return replace(scores, is_clustered=self.unit.is_part_of_conversation, are_sets=are_sets)

    @property
    def is_simulated(self) -> bool:
        return any(item.simulated for item in self.items) or any(rater.simulated for rater in self.raters)

    def digest(self) -> str:
        """Hashes the ratings, alike whatever their order or the kind of file."""
        names: list[object] = [[item[:5] for item in self.items], [rater[:3] for rater in self.raters]]
        names += [[item.model_b for item in self.items]] if self.unit.is_comparison else []
        digest = hashlib.sha256(json.dumps(names).encode())

        def add(column: Column, *values: Floats | Mask) -> None:
            repeat = column.reading if self.unit.is_comparison or self.has_swapped_sides else column.repeat
            digest.update(np.stack([column.item, column.rater, repeat, *values]).astype("<f8").tobytes())

        for dimension in sorted(self.dimensions, key=lambda dimension: dimension.key):
            column = self.columns[dimension.key]
            if not len(column.item):
                continue
            value = np.nan_to_num(column.value, nan=-1e300)
            if dimension.choices:
                alphabetical = np.argsort(np.argsort(dimension.choices))
                value = np.where(value < 0, value, alphabetical[np.maximum(value, 0).astype(np.int64)])
            for given in (self.columns[key] for key in intensity_keys(dimension).values()):
                add(given, given.value)
            digest.update(json.dumps([dimension.key, sorted(dimension.choices)]).encode())
            add(column, value, column.failed)
        return digest.hexdigest()


def _numbered(names: list[str]) -> tuple[Ints, list[str]]:
    distinct = sorted(set(names) - {""})
    number_of = {name: number for number, name in enumerate(distinct)}
    return np.array([number_of.get(name, UNKNOWN) for name in names], dtype=np.int64), distinct
