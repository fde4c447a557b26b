"""How much of what was asked each judge has answered. A partial judge ranks no model, and stays out of the panel."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from eqbench.agreement.arrays import Floats, Ints, Mask
from eqbench.agreement.ranking import FEW_RATED_ITEMS
from eqbench.reports.datasets.dataset import Column, Dataset
from eqbench.reports.results import Result
from eqbench.studies.rubrics.dimension import OVERALL

MOST_MISSING = 0.1
# A judge that is complete as a whole may still have had its failures mostly on one model.
MOST_MISSING_OF_A_MODEL = 0.25


def is_partial(answered: float, asked: float) -> bool:
    return bool(_are_partial(np.array(answered), np.array(asked), MOST_MISSING))


def _are_partial(answered: Floats, asked: Floats, most_missing: float) -> Mask:
    """One gap is always allowed, so that a single failed call does not undo a small study."""
    partial: Mask = (asked - answered > np.maximum(1, most_missing * asked)) | ((asked > 0) & (answered == 0))
    return partial


def _answered(dataset: Dataset, column: Column) -> Mask:
    """Marks the items that each judge answered, in a row for each judge."""
    n_judges = len(dataset.judges)
    # The other raters share one more row.
    row = np.full(len(dataset.raters), n_judges)
    row[list(dataset.judges.values())] = np.arange(n_judges)
    table = np.zeros((n_judges + 1, len(dataset.items)), dtype=bool)
    table[np.where(column.failed, n_judges, row[column.rater]), column.item] = True
    return table[:n_judges]


class Answered(Result):
    items: int
    of: int


@dataclass(frozen=True, eq=False)
class Coverage:
    """The arrays count each item's questions. A judge need answer only one of the `samples` that people rate."""

    asked: Floats
    answered: dict[str, Floats]
    samples: list[Mask]
    # These are made of other judges, so the panel has them already.
    calibrated: Collection[str] = ()

    @classmethod
    def of(cls, dataset: Dataset, keys: Sequence[str]) -> "Coverage":
        size = len(dataset.items)
        asked, rated = np.zeros(size), np.zeros(size, dtype=bool)
        answered = {name: np.zeros(size) for name in dataset.judges}
        for key in keys:
            column = dataset.columns[key]
            asked += dataset.is_asked(key)
            rated[column.item[dataset.is_human[column.rater]]] = True
            for counts, items in zip(answered.values(), _answered(dataset, column), strict=True):
                counts += items
        if len(keys) > 1 and (overall := dataset.columns.get(OVERALL.key)):
            # An imported overall score stands for every dimension.
            for counts, items in zip(answered.values(), _answered(dataset, overall), strict=True):
                counts[items] = asked[items] = len(keys)
        samples = [rated] * bool(rated.sum() >= FEW_RATED_ITEMS) + [dataset.sample.drawn] * dataset.sample.is_recorded
        answered = {name: counts for name, counts in answered.items() if counts.any()}
        return cls(asked, answered, samples, dataset.calibrated_judges)

    def is_complete(self, answered: Floats) -> bool:
        """Says whether these answers cover the items, or the part of them that people rate."""
        totals = ((float(answered @ part), float(self.asked @ part)) for part in self._parts)
        return any(asked and not is_partial(done, asked) for done, asked in totals)

    def complete_models(self, answered: Floats, sides: tuple[Ints, Ints], n_models: int) -> Mask:
        """Says the same of each model's items. `sides` has each item's model and its second one, or -1."""
        most_missing = MOST_MISSING_OF_A_MODEL if self.is_complete(answered) else MOST_MISSING
        first, second = sides[0] + 1, np.where(sides[0] == sides[1], 0, sides[1] + 1)

        def by_model(counts: Floats) -> Floats:
            totals = np.bincount(first, counts, n_models + 1) + np.bincount(second, counts, n_models + 1)
            return totals[1:].astype(np.float64)

        complete = np.zeros(n_models, dtype=bool)
        for part in self._parts:
            if not complete.all():
                asked = by_model(self.asked * part)
                complete |= (asked > 0) & ~_are_partial(by_model(answered * part), asked, most_missing)
        return complete

    @property
    def _parts(self) -> list[Mask]:
        return [self.asked > 0, *self.samples]

    def share_of(self, name: str) -> Answered:
        """Counts the items on which the judge answered most of what was asked."""
        return Answered(int((2 * self.answered[name] > self.asked).sum()), int((self.asked > 0).sum()))

    @cached_property
    def partial(self) -> list[str]:
        return [name for name, answered in self.answered.items() if not self.is_complete(answered)]

    @cached_property
    def take_turns(self) -> bool:
        """Says whether the partial judges have shared the items out among themselves, as in rotation."""
        if len(partial := [name for name in self.partial if name not in self.calibrated]) < 2:
            return False
        together = self.answered_by(partial)
        overlap = sum(self.answered[name].sum() for name in partial) - together.sum()
        return self.is_complete(together) and bool(2 * overlap < together.sum())

    def answered_by(self, names: Sequence[str]) -> Floats:
        answered: Floats = np.max([self.answered[name] for name in names], axis=0)
        return answered

    @cached_property
    def panel(self) -> list[str]:
        """Returns the panel's members, or none if there would be only one."""
        members = [name for name in self.answered if self.take_turns or name not in self.partial]
        members = [name for name in members if name not in self.calibrated]
        return members if len(members) > 1 else []
