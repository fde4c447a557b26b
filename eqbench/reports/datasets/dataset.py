"""Ratings as arrays, from a study or from a file. A report is computed from these alone."""

import math
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from typing import NamedTuple

import numpy as np

from eqbench.agreement import Resampling, Scores
from eqbench.agreement.arrays import Floats, Ints, Mask, compact
from eqbench.agreement.peoples_ranking import PeoplesRanking
from eqbench.agreement.ranking import Resamples
from eqbench.agreement.resampling import MIN_SCENARIOS
from eqbench.agreement.scores import UNKNOWN
from eqbench.reports.datasets.hashing import digest_of
from eqbench.reports.datasets.scoring import PairScoring, Scoring
from eqbench.reports.parts import Parts, key_of
from eqbench.studies.rubrics.dimension import Dimension
from eqbench.studies.transcripts.messages import Message
from eqbench.studies.units.base import Unit

RANKING_RESAMPLING = Resampling(resamples=1000)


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
    # The dimensions that it is asked about, with none for all. It is None for an item that nobody can be asked about.
    asked: tuple[str, ...] | None = None


class RaterInfo(NamedTuple):
    name: str
    kind: str
    group: str = ""
    simulated: bool = False
    hidden: bool = False
    # For a calibrated judge, the judges whose scores it is made of.
    calibrated_from: tuple[str, ...] = ()


@dataclass(frozen=True)
class Sample:
    """The arrays have one entry an item. Where no draw is recorded, whatever people rated is taken as the sample."""

    drawn: Mask
    batch: Ints
    is_recorded: bool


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
        if chosen.dtype == bool and chosen.all():
            return self.compact()
        # A mask would be searched again for each array.
        rows = np.flatnonzero(chosen) if chosen.dtype == bool else chosen
        return Column(*(values[rows] for values in vars(self).values())).compact()

    @property
    def not_applicable(self) -> Mask:
        return np.isnan(self.value) & ~self.failed

    @property
    def reading(self) -> Ints:
        """Numbers a rater's readings of an item, one for each repeat and order of the sides."""
        return 2 * self.repeat + self.swapped

    @property
    def key(self) -> str:
        """Hashes the answers, without who gave them."""
        return key_of(self.item, self.repeat, self.swapped, self.value, self.failed)

    def given_again(self) -> Mask:
        """Marks each row that has the item, rater and reading of the row above."""
        again = np.zeros(len(self.item), dtype=bool)
        again[1:] = (np.diff(self.item) == 0) & (np.diff(self.rater) == 0) & (np.diff(self.reading) == 0)
        return again

    def readings_as_raters(self) -> "Column":
        return replace(self, rater=self.reading)

    def order(self) -> Ints:
        """Returns the rows sorted by item, rater and reading. One key sorts far faster than three."""
        keys = self.item, self.rater, self.reading
        return np.argsort(np.ravel_multi_index(keys, [key.max(initial=0) + 1 for key in keys]), kind="stable")

    def in_order(self) -> "Column":
        return self.where(self.order())

    def compact(self) -> "Column":
        """Most files have no repeats, and then one zero stands for them all."""
        return self if self.repeat.any() else replace(self, repeat=np.broadcast_to(np.int64(0), self.repeat.shape))


@dataclass(frozen=True, eq=False)
class Probabilities:
    """`table` has a row for each of the judges' readings that has them, and a column for each of the options.

    Each row sums to 1. On pairs, it is for the stored sides.
    """

    item: Ints
    rater: Ints
    table: Floats


@dataclass(frozen=True)
class ItemText:
    """Holds an item's conversations, and its `comments` by rater name."""

    messages: list[Message] = field(default_factory=list)
    comments: dict[str, str] = field(default_factory=dict)
    messages_b: list[Message] = field(default_factory=list)


@dataclass(frozen=True, eq=False)
class Dataset:
    """Items and raters are sorted by name, but for calibrated judges, and go by their index. Columns are `in_order`.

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
    # By dimension, people's second answers on items that they had rated already.
    retests: dict[str, Column] = field(default_factory=dict)
    recorded_sample: Sample | None = None
    probabilities: dict[str, Probabilities] = field(default_factory=dict)
    # A cached result brings those of the one before it.
    parts: Parts = field(default_factory=Parts)

    @cached_property
    def key(self) -> str:
        """Hashes all that the parts of a result know of the items."""
        labels, flags = chain.from_iterable(self.labels.values()), (self.unit.name, self.answers_are_inferred)
        arrays = self.reply_words, *self.clusters, *vars(self.sample).values()
        return key_of([item.key for item in self.items], *labels, *flags, *arrays)

    def key_of(self, column: Column) -> str:
        """Hashes answers with who gave them. It takes no rater's index, which any new rater may move."""
        rater, present = compact(column.rater)[0], np.flatnonzero(np.bincount(column.rater))
        return key_of(column.key, rater, [self.raters[index][:3] for index in present])

    @cached_property
    def sample(self) -> Sample:
        size = len(self.items)
        return self.recorded_sample or Sample(np.ones(size, dtype=bool), np.zeros(size, dtype=np.int64), False)

    @cached_property
    def is_human(self) -> Mask:
        return np.array([rater.kind == "human" for rater in self.raters], dtype=bool)

    @cached_property
    def judges(self) -> dict[str, int]:
        """Returns the index of each judge that is not hidden."""
        return {rater.name: at for at, rater in enumerate(self.raters) if rater.kind == "judge" and not rater.hidden}

    @property
    def calibrated_judges(self) -> dict[str, tuple[str, ...]]:
        """Maps each calibrated judge that is not hidden to the judges that it is made of."""
        return {name: made_of for name, at in self.judges.items() if (made_of := self.raters[at].calibrated_from)}

    @property
    def hidden_judges(self) -> list[str]:
        return [rater.name for rater in self.raters if rater.hidden]

    @cached_property
    def _unanswered(self) -> list[int]:
        answered = np.concatenate([column.item for column in self.columns.values()])
        items: list[int] = np.flatnonzero(np.bincount(answered, minlength=len(self.items)) == 0).tolist()
        return items

    def is_asked(self, key: str) -> Mask:
        """Marks the items that anyone answered on this dimension, and the untouched ones that are asked about it."""
        asked = np.bincount(self.columns[key].item, minlength=len(self.items)) > 0
        for item in self._unanswered:
            asked[item] = (keys := self.items[item].asked) is not None and (not keys or key in keys)
        return asked

    @cached_property
    def conversations(self) -> Ints:
        """Numbers each item's conversation, which its turns share."""
        return _numbered([self.unit.conversation_of(item.key) for item in self.items])[0]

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
        conversation = self.conversations
        rated = np.concatenate([column.item[self.is_human[column.rater]] for column in self.columns.values()])
        if len(set(scenario[rated].tolist()) - {UNKNOWN}) < MIN_SCENARIOS:
            return conversation, "conversations"
        return np.where(scenario == UNKNOWN, scenario.max() + 1 + conversation, scenario), "scenarios"

    @cached_property
    def is_resampled(self) -> Mask:
        """Marks the items that rankings resample. One with no model and no person's score would only move them."""
        used: Mask = self.labels["model"][0] >= 0
        for column in self.columns.values():
            used[column.item[self.is_human[column.rater]]] = True
        return used

    @cached_property
    def resamples(self) -> Resamples:
        """Returns those that all rankings share."""
        used = self.is_resampled
        resamples = Resamples.of(self.clusters[0][used], RANKING_RESAMPLING, always=self.unit.is_part_of_conversation)
        group, cluster = np.zeros((2, len(used)), dtype=np.int64)
        group[used], cluster[used] = resamples.group, resamples.clusters.of_item
        return replace(resamples, group=group, clusters=replace(resamples.clusters, of_item=cluster))

    @cached_property
    def peoples_rankings(self) -> dict[str, PeoplesRanking]:
        """Keeps them by a hash of their inputs, since a report's order verdicts and a leaderboard need the same."""
        return {}

    def _inferred_answers(self, key: str) -> Floats:
        """Returns the distinct answers that people gave, where nothing else says which were possible."""
        column = self.columns[key]
        return np.unique(
            column.value[self.answers_are_inferred & self.is_human[column.rater] & ~np.isnan(column.value)]
        )

    def peoples_scale(self, dimension: Dimension) -> tuple[int, int] | None:
        """Returns the lowest and the highest score that people could give. No judge's score widens them."""
        if dimension.scale and len(given := self._inferred_answers(dimension.key)):
            return math.floor(given[0]), max(math.floor(given[0]) + 1, math.ceil(given[-1]))
        return (dimension.scale.min, dimension.scale.max) if dimension.scale else None

    def categories(self, key: str) -> int:
        """Counts the answers that people could give on a dimension. No judge's answer adds to them."""
        dimension = next(known for known in self.dimensions if known.key == key)
        if scale := self.peoples_scale(dimension):
            return scale[1] - scale[0] + 1
        offered = 2 ** len(dimension.tags) if dimension.tags else len(dimension.options)
        return max(2, len(self._inferred_answers(key)) or offered)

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
        """Says whether any ratings are simulated. Real ratings of model-written conversations are real."""
        return any(rater.simulated and not rater.hidden for rater in self.raters)

    @property
    def model_written(self) -> int:
        """Counts the conversations, or the pairs, in which no real person took part."""
        return len({self.unit.conversation_of(item.key) for item in self.items if item.simulated})

    def digest(self) -> str:
        """Hashes the ratings, alike whatever their order or the kind of file."""
        return digest_of(self)


def _numbered(names: list[str]) -> tuple[Ints, list[str]]:
    distinct = sorted(set(names) - {""})
    number_of = {name: number for number, name in enumerate(distinct)}
    return np.array([number_of.get(name, UNKNOWN) for name in names], dtype=np.int64), distinct
