"""The statistics that differ between scores of one conversation and scores that compare two."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from eqbench import agreement
from eqbench.agreement import Comparison, Difference, Resampling, Scores
from eqbench.agreement.arrays import Floats, Ints, Mask
from eqbench.agreement.bradley_terry import Matchups
from eqbench.agreement.brief import BriefComparison, compare_briefly
from eqbench.agreement.judge import Examination, judge_differences
from eqbench.agreement.pairs import both_ways, compare_briefly_on_pairs, compare_on_pairs, difference_on_pairs
from eqbench.agreement.peoples_ranking import PeoplesRanking, Votes, elo_by_people, means_by_people
from eqbench.agreement.ranking import Evidence, ModelEstimates, Resamples, rank_by_elo, rank_by_mean
from eqbench.agreement.worth import Worth, worth, worth_of
from eqbench.reports.datasets.coding import from_shares, mirrored, shares_for_a
from eqbench.studies.rubrics.dimension import Dimension

# Of each win, this much goes to the loser where a judge would otherwise leave a model unbeaten.
_LEAST_SHARE = 0.01


class Scoring:
    """Scores of one conversation, which rank models by their means. `model_b` is for pairs, and is ignored."""

    models_needed = "a model"

    def has_order(self, dimension: Dimension) -> bool:
        return dimension.scale is not None

    def values(self, numbers: Floats, dimension: Dimension) -> Floats:
        """Turns coded scores into the values that rank models."""
        return numbers

    def bounds(self, dimension: Dimension) -> tuple[int, int]:
        """Returns the lowest and the highest of those values."""
        assert dimension.scale
        return dimension.scale.min, dimension.scale.max

    def for_judges(self, dimension: Dimension) -> Dimension:
        """Returns the dimension with every answer that combining a judge's readings can give."""
        return dimension

    def combined(self, readings: Scores, dimension: Dimension) -> Floats:
        return readings.as_one_judge

    def compare(
        self, people: Scores, judge: Floats, model_b: Ints, dimension: Dimension, resampling: Resampling
    ) -> Comparison:
        return agreement.compare_judge(people, judge, resampling)

    def worth(
        self, people: Scores, judge: Floats, model_b: Ints, dimension: Dimension, resampling: Resampling
    ) -> Worth:
        people, judge = self.unordered(people, judge, model_b, dimension)
        return worth(self.as_numbers(people, dimension), self.values(judge, dimension), resampling)

    def compare_with_worth(
        self, people: Scores, judge: Floats, model_b: Ints, dimension: Dimension, resampling: Resampling
    ) -> tuple[Comparison, Callable[[], Worth]]:
        """Returns the comparison, and a function that gives the worth: from the same resamples, where it can."""
        if self.as_numbers(people, dimension) is people:
            examination = Examination(people, judge, resampling)
            return examination.comparison(), partial(worth_of, examination)
        arguments = people, judge, model_b, dimension, resampling
        return self.compare(*arguments), partial(self.worth, *arguments)

    def compare_briefly(
        self, people: Scores, judges: Sequence[Floats], model_b: Ints, dimension: Dimension, resampling: Resampling
    ) -> list[BriefComparison]:
        return compare_briefly(people, judges, resampling)

    def leads(
        self,
        people: Scores,
        judges: Sequence[Floats],
        pairs: Iterable[tuple[int, int]],
        model_b: Ints,
        dimension: Dimension,
        resampling: Resampling,
    ) -> list[Difference]:
        """Each of the `pairs` has the indices of two `judges`."""
        return list(judge_differences(people, judges, pairs, resampling))

    def unordered(self, people: Scores, judge: Floats, model_b: Ints, dimension: Dimension) -> tuple[Scores, Floats]:
        """Returns both sides' scores in a form where nothing depends on which conversation is called A."""
        return people, judge

    def as_numbers(self, scores: Scores, dimension: Dimension) -> Scores:
        """Returns the scores as numbers with a distance, where they have one. Two choices are as good as a scale."""
        return replace(scores, nominal=False) if len(dimension.choices) == 2 else scores

    def can_rank(self, model: Ints, model_b: Ints) -> Mask:
        return model >= 0

    def by_length(self, words: Floats) -> Floats:
        """Returns the values of a judge for whom longer replies are better."""
        return words

    def bounded(self, values: Floats) -> Floats:
        """Returns values that give every model a finite score, and leave their order as it is."""
        return values

    def rank_by_people(self, votes: Votes, resamples: Resamples, *, crowd: bool) -> PeoplesRanking:
        return means_by_people(votes, resamples, crowd=crowd)

    def rank(
        self, evidence: Evidence, model: Ints, model_b: Ints, n_models: int, resamples: Resamples
    ) -> ModelEstimates:
        return rank_by_mean(evidence, model, n_models, resamples)


class PairScoring(Scoring):
    """Scores that say which side is ahead. A value is side A's share of the win, and models are ranked by Elo."""

    models_needed = "two models"

    def has_order(self, dimension: Dimension) -> bool:
        return True

    def values(self, numbers: Floats, dimension: Dimension) -> Floats:
        return shares_for_a(numbers, dimension)

    def bounds(self, dimension: Dimension) -> tuple[int, int]:
        return 0, 1

    def for_judges(self, dimension: Dimension) -> Dimension:
        """Adds a tie where people are offered none, since a judge's two orders can conflict."""
        choices = dimension.choices
        return dimension.model_copy(update={"choices": (*choices, "tie")}) if len(choices) == 2 else dimension

    def combined(self, readings: Scores, dimension: Dimension) -> Floats:
        if not readings.nominal:
            return readings.as_one_judge
        return from_shares(replace(readings, value=shares_for_a(readings.value, dimension)).means, dimension)

    def compare(
        self, people: Scores, judge: Floats, model_b: Ints, dimension: Dimension, resampling: Resampling
    ) -> Comparison:
        mirror, share = partial(mirrored, dimension=dimension), partial(shares_for_a, dimension=dimension)
        return compare_on_pairs(people, judge, model_b, resampling, mirror=mirror, lean=lambda x: share(x) - 0.5)

    def compare_briefly(
        self, people: Scores, judges: Sequence[Floats], model_b: Ints, dimension: Dimension, resampling: Resampling
    ) -> list[BriefComparison]:
        mirror = partial(mirrored, dimension=dimension)
        return [compare_briefly_on_pairs(people, judge, model_b, resampling, mirror=mirror) for judge in judges]

    def leads(
        self,
        people: Scores,
        judges: Sequence[Floats],
        pairs: Iterable[tuple[int, int]],
        model_b: Ints,
        dimension: Dimension,
        resampling: Resampling,
    ) -> list[Difference]:
        mirror = partial(mirrored, dimension=dimension)
        return [difference_on_pairs(people, judges[a], judges[b], model_b, resampling, mirror=mirror) for a, b in pairs]

    def unordered(self, people: Scores, judge: Floats, model_b: Ints, dimension: Dimension) -> tuple[Scores, Floats]:
        return both_ways(people, judge, model_b, partial(mirrored, dimension=dimension))

    def as_numbers(self, scores: Scores, dimension: Dimension) -> Scores:
        return replace(scores, value=shares_for_a(scores.value, dimension), nominal=False)

    def can_rank(self, model: Ints, model_b: Ints) -> Mask:
        usable: Mask = (model >= 0) & (model_b >= 0) & (model != model_b)
        return usable

    def by_length(self, words: Floats) -> Floats:
        return 0.5 + np.sign(words) / 2

    def bounded(self, values: Floats) -> Floats:
        return _LEAST_SHARE + (1 - 2 * _LEAST_SHARE) * values

    def rank_by_people(self, votes: Votes, resamples: Resamples, *, crowd: bool) -> PeoplesRanking:
        return elo_by_people(votes, resamples, crowd=crowd)

    def rank(
        self, evidence: Evidence, model: Ints, model_b: Ints, n_models: int, resamples: Resamples
    ) -> ModelEstimates:
        usable = self.can_rank(model, model_b)
        matchups = Matchups(model[usable], model_b[usable], n_models)
        return rank_by_elo(evidence.where(usable), matchups, resamples.where(usable))
