"""Whether a judge leans toward the first side, longer replies or its own family, with people as the control."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from eqbench.agreement import Figure
from eqbench.agreement.arrays import Floats, Mask
from eqbench.agreement.ranking import Resamples
from eqbench.reports.datasets.dataset import Column
from eqbench.reports.leaderboard.scores import RankingData
from eqbench.reports.results import JsonFigure, Omitted, Result

# A weighted sum of means, each of some items' values.
Means = list[tuple[float, Floats, Mask]]


class Probe(Result):
    """A figure is a share of wins on pairs, with a tie as a half, and a difference in overall score on scales."""

    judge: JsonFigure
    people: Omitted[JsonFigure] = None
    excess: Omitted[JsonFigure] = None
    models: Omitted[list[str]] = None


class JudgeProbes(Result):
    first_position: Omitted[Probe] = field(default=None, kw_only=True)
    same_winner: Omitted[Probe] = field(default=None, kw_only=True)
    longer: Probe
    own_family: Probe


def family_of(judge: str, models: Sequence[str], given: Mapping[str, Sequence[str]]) -> list[str]:
    """Returns the given family, or else the models that share the judge's first word, after any maker's prefix."""

    def word(name: str) -> str:
        return next(iter(re.findall(r"[a-z]+", name.lower().removeprefix("simulated-").rpartition("/")[2])), name)

    return [model for model in models if (model in given[judge] if judge in given else word(model) == word(judge))]


@dataclass(frozen=True, eq=False)
class Prober:
    data: RankingData
    resamples: Resamples

    def probes(self, judge: str, families: Mapping[str, Sequence[str]]) -> JudgeProbes:
        dataset, column = self.data.dataset, self.data.judges[judge]
        names = dataset.labels["model"][1]
        family = family_of(judge, names, families)
        related = self._related([names.index(model) for model in family])
        return JudgeProbes(
            self._trait(column, self._longer(), "the replies' lengths are unknown or alike"),
            replace(self._trait(column, related, "no model is of its family, or all are"), models=family),
        )

    def _longer(self) -> Floats:
        """Compares a turn with other turns, and a whole conversation with other whole ones."""
        words, is_part = self.data.dataset.reply_words.copy(), self.data.dataset.is_part
        for alike in filter(np.any, (is_part & ~np.isnan(words), ~is_part & ~np.isnan(words))):
            words[alike] = np.sign(words[alike] - np.median(words[alike]))
        return words

    def _related(self, family: list[int]) -> Floats:
        model = self.data.dataset.labels["model"][0]
        return np.where(model >= 0, 2.0 * np.isin(model, family) - 1, 0)

    def _values(self, column: Column, *, by_vote: bool) -> Floats:
        return self.data.means(column)[0]

    def _means(self, values: Floats, side: Floats) -> Means:
        return [(1, values, side == 1), (-1, values, side == -1)]

    def _figure(self, means: Means, reason: str) -> Figure:
        parts = [(factor, values, chosen & ~np.isnan(values)) for factor, values, chosen in means]
        if not all(chosen.any() for *_, chosen in parts):
            return Figure.undefined(reason)
        value = sum(factor * values[chosen].mean() for factor, values, chosen in parts)
        resampled = [
            factor * self.resamples.mean(values, chosen.astype(np.float64)) for factor, values, chosen in parts
        ]
        fewest = min((chosen for *_, chosen in parts), key=np.count_nonzero)
        return self.resamples.figure(float(value), np.sum(resampled, axis=0), fewest)

    def _trait(self, column: Column, side: Floats, reason: str) -> Probe:
        """`side` is 1 where side A, or the item, has the trait, and -1 where side B has it, or the item lacks it."""
        means = partial(self._means, side=side)
        judge, people = self._values(column, by_vote=False), self._values(self.data.people, by_vote=True)
        both = ~np.isnan(judge + people)
        excess = [(factor, values, chosen & both) for factor, values, chosen in _minus(means(judge), means(people))]
        figure = self._figure(means(judge), reason)
        no_control = reason if figure.value is None else "people rated none of these items"
        return Probe(figure, self._figure(means(people), no_control), self._figure(excess, no_control))


class PairProber(Prober):
    def _longer(self) -> Floats:
        return np.sign(self.data.dataset.reply_words)

    def _related(self, family: list[int]) -> Floats:
        a, b = (1.0 * np.isin(self.data.dataset.labels[side][0], family) for side in ("model", "model_b"))
        return a - b

    def _values(self, column: Column, *, by_vote: bool) -> Floats:
        """Returns A's win on each pair. A judge's readings are combined first, and each person's vote stands alone."""
        if by_vote:
            return self.data.means(replace(column, value=_win(column.value)))[0]
        return _win(self.data.means(column)[0])

    def _means(self, values: Floats, side: Floats) -> Means:
        return [(1, np.where(side > 0, values, 1 - values), np.abs(side) == 1)]

    def probes(self, judge: str, families: Mapping[str, Sequence[str]]) -> JudgeProbes:
        return self._with_order(super().probes(judge, families), self.data.judges[judge])

    def _with_order(self, probes: JudgeProbes, column: Column) -> JudgeProbes:
        def by_order(answers: Column, *, by_vote: bool) -> list[Floats]:
            return [self._values(answers.where(rows), by_vote=by_vote) for rows in (~answers.swapped, answers.swapped)]

        a_first, b_first = by_order(column, by_vote=False)
        peoples_a, peoples_b = by_order(self.data.people, by_vote=True)
        both, every = ~np.isnan(a_first + b_first), np.ones(len(a_first), dtype=bool)
        # Both orders weigh the same, so that it does not matter which side is really better.
        judge: Means = [(0.5, a_first, both), (0.5, 1 - b_first, both)]
        people: Means = [(0.5, peoples_a, every), (0.5, 1 - peoples_b, every)]
        one_order, has_people = "it read no pair in both orders", len(self.data.people.item)
        no_control = "people did not see the sides in both orders" if has_people else "no person has rated"
        excess = self._figure(_minus(judge, people), no_control if both.any() else one_order)
        first = Probe(self._figure(judge, one_order), self._figure(people, no_control), excess)
        same = Probe(self._figure([(1, 1.0 * (a_first == b_first), both)], one_order))
        return replace(probes, first_position=first, same_winner=same)


def _minus(first: Means, second: Means) -> Means:
    return [*first, *((-factor, values, chosen) for factor, values, chosen in second)]


def _win(shares: Floats) -> Floats:
    return 0.5 + np.sign((shares - 0.5).round(9)) / 2
