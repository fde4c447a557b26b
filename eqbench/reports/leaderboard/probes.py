"""Whether a judge leans toward the first side, longer replies or its own family, with people as the control."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from eqbench.agreement import Figure
from eqbench.agreement.arrays import Floats, Mask
from eqbench.agreement.standings import Resamples
from eqbench.reports.analysis import Report
from eqbench.reports.datasets.dataset import Column
from eqbench.reports.leaderboard.scores import Answers

# A weighted sum of means, each of some items' values.
Means = list[tuple[float, Floats, Mask]]


def family_of(judge: str, models: Sequence[str], given: Mapping[str, Sequence[str]]) -> list[str]:
    """As given, or else the models whose names start with the judge's first word, after any maker's prefix."""

    def word(name: str) -> str:
        return next(iter(re.findall(r"[a-z]+", name.lower().removeprefix("simulated-").rpartition("/")[2])), name)

    return [model for model in models if (model in given[judge] if judge in given else word(model) == word(judge))]


@dataclass(frozen=True, eq=False)
class Probes:
    """On the overall score. A figure is a share of wins on pairs, with a tie as a half, and a difference on scales."""

    answers: Answers
    resamples: Resamples

    def of(self, judge: str, families: Mapping[str, Sequence[str]]) -> Report:
        dataset, own = self.answers.dataset, self.answers.judges[judge]
        (first, names), second = dataset.labels["model"], dataset.labels["model_b"][0]
        family = family_of(judge, names, families)
        in_family = [
            np.isin(side, [names.index(model) for model in family]).astype(np.float64) for side in (first, second)
        ]
        words = dataset.reply_words
        if dataset.is_on_pairs:
            longer, kin = np.sign(words), in_family[0] - in_family[1]
        else:
            longer = np.sign(words - np.nanmedian(words)) if not np.isnan(words).all() else words
            kin = np.where(first >= 0, 2 * in_family[0] - 1, 0)
        probes = {
            "longer": self._trait(own, longer, "the replies' lengths are unknown or alike"),
            "own_family": self._trait(own, kin, "no model is of its family, or all are") | {"models": family},
        }
        return self._on_order(own) | probes if dataset.is_on_pairs else probes

    def _figure(self, means: Means, reason: str) -> Figure:
        parts = [(factor, values, chosen & ~np.isnan(values)) for factor, values, chosen in means]
        if not all(chosen.any() for *_, chosen in parts):
            return Figure.undefined(reason)
        value = sum(factor * values[chosen].mean() for factor, values, chosen in parts)
        resampled = np.sum(
            [factor * self.resamples.mean(values, chosen.astype(np.float64)) for factor, values, chosen in parts],
            axis=0,
        )
        return self.resamples.figure(
            float(value), resampled, min((chosen for *_, chosen in parts), key=np.count_nonzero)
        )

    def _values(self, column: Column, *, by_vote: bool) -> Floats:
        """By item. A judge's readings are combined first, and each person's vote stands alone."""
        if not self.answers.dataset.is_on_pairs:
            return self.answers.means(column)[0]
        if by_vote:
            return self.answers.means(replace(column, value=_win(column.value)))[0]
        return _win(self.answers.means(column)[0])

    def _trait(self, own: Column, side: Floats, reason: str) -> Report:
        """`side` is 1 where side A, or the item, has the trait, and -1 where side B has it, or the item lacks it."""

        def means(values: Floats) -> Means:
            if self.answers.dataset.is_on_pairs:
                return [(1, np.where(side > 0, values, 1 - values), np.abs(side) == 1)]
            return [(1, values, side == 1), (-1, values, side == -1)]

        judge, people = self._values(own, by_vote=False), self._values(self.answers.people, by_vote=True)
        both = ~np.isnan(judge + people)
        excess = [
            (sign * factor, values, chosen & both)
            for sign, one in ((1, judge), (-1, people))
            for factor, values, chosen in means(one)
        ]
        found = self._figure(means(judge), reason)
        uncontrolled = reason if found.value is None else "people rated none of these items"
        controls = {"people": self._figure(means(people), uncontrolled), "excess": self._figure(excess, uncontrolled)}
        return {name: figure.as_json() for name, figure in ({"judge": found} | controls).items()}

    def _on_order(self, own: Column) -> Report:
        def by_order(column: Column, *, by_vote: bool) -> list[Floats]:
            return [self._values(column.where(column.swapped == swapped), by_vote=by_vote) for swapped in (False, True)]

        (a_first, b_first), (peoples_a, peoples_b) = (
            by_order(own, by_vote=False),
            by_order(self.answers.people, by_vote=True),
        )
        both, every = ~np.isnan(a_first + b_first), np.ones(len(a_first), dtype=bool)
        # Both orders weigh the same, so that it does not matter which side is really better.
        judge: Means = [(0.5, a_first, both), (0.5, 1 - b_first, both)]
        people: Means = [(0.5, peoples_a, every), (0.5, 1 - peoples_b, every)]
        one_order = "it read no pair in both orders"
        no_control = (
            "people did not see the sides in both orders" if len(self.answers.people.item) else "no person has rated"
        )
        excess = self._figure(
            [*judge, *((-factor, values, chosen) for factor, values, chosen in people)],
            no_control if both.any() else one_order,
        )
        first = {"judge": self._figure(judge, one_order), "people": self._figure(people, no_control), "excess": excess}
        same = self._figure([(1, (a_first == b_first).astype(np.float64), both)], one_order)
        return {
            "first_position": {name: figure.as_json() for name, figure in first.items()},
            "same_winner": {"judge": same.as_json()},
        }


def _win(shares: Floats) -> Floats:
    return 0.5 + np.sign((shares - 0.5).round(9)) / 2
