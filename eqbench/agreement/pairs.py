"""Compares a judge with people on pairs, so that nothing depends on which side is called A."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from eqbench.agreement.arrays import Floats, Ints, compact
from eqbench.agreement.brief import BriefComparison, compare_briefly
from eqbench.agreement.judge import Comparison, Difference, compare_judge, judge_difference
from eqbench.agreement.resampling import Clusters, Resampling
from eqbench.agreement.scores import UNKNOWN, Scores, comparable

Mapping = Callable[[Floats], Floats]


def compare_on_pairs(
    people: Scores, judge: Floats, model_b: Ints, resampling: Resampling, *, mirror: Mapping, lean: Mapping
) -> Comparison:
    """Takes each pair both ways round, as one item. `people.model` is side A's.

    `mirror` gives each value with the sides swapped, and `lean` how far it favours A, as a number around zero.
    """
    usable = comparable(people, judge)
    paired, judge, model_b = people.only(usable), judge[usable], model_b[usable]
    clusters, models = Clusters.of(paired.scenario), np.c_[paired.model, model_b]
    doubled = _both_ways(paired, model_b, clusters, mirror)
    comparison = compare_judge(doubled, np.r_[judge, mirror(judge)], resampling)
    n_matchups = len(np.unique(np.sort(models, axis=1), axis=0))
    # Where most matchups have one item, their own means would take everything out, so the models' strengths go instead.
    if 2 * n_matchups > paired.n_items > 0 and (models != UNKNOWN).all():
        leans = replace(paired, value=lean(paired.value), nominal=False)
        expected_by_people, expected_by_judge = (by_strength(models, side) for side in (leans.means, lean(judge)))
        values, rest = leans.value - expected_by_people[leans.item], (lean(judge) - expected_by_judge).round(9)
        residuals = _both_ways(replace(leans, value=values.round(9)), model_b, clusters, np.negative)
        comparison = replace(comparison, within_model=compare_judge(residuals, np.r_[rest, -rest], resampling).rescaled)
    return replace(comparison, items=paired.n_items, resampled=clusters.unit)


def compare_briefly_on_pairs(
    people: Scores, judge: Floats, model_b: Ints, resampling: Resampling, *, mirror: Mapping
) -> BriefComparison:
    """Gives the main figures of `compare_on_pairs`."""
    paired, usable = people.scored_by(judge)
    doubled = _both_ways(paired, model_b[usable], Clusters.of(paired.scenario), mirror)
    (comparison,) = compare_briefly(doubled, [np.r_[judge[usable], mirror(judge[usable])]], resampling)
    return replace(comparison, items=paired.n_items)


def difference_on_pairs(
    people: Scores, judge_a: Floats, judge_b: Floats, model_b: Ints, resampling: Resampling, *, mirror: Mapping
) -> Difference:
    """Subtracts two judges' figures as `compare_on_pairs` gives them."""
    usable = comparable(people, judge_a, judge_b)
    paired, judge_a, judge_b = people.only(usable), judge_a[usable], judge_b[usable]
    doubled = _both_ways(paired, model_b[usable], Clusters.of(paired.scenario), mirror)
    difference = judge_difference(doubled, np.r_[judge_a, mirror(judge_a)], np.r_[judge_b, mirror(judge_b)], resampling)
    return replace(difference, items=paired.n_items)


def both_ways(people: Scores, judge: Floats, model_b: Ints, mirror: Mapping) -> tuple[Scores, Floats]:
    """Returns the pairs that people and the judge scored, each followed by its mirror image."""
    usable = comparable(people, judge, min_people=1)
    rated, judge = people.only(usable), judge[usable]
    return _both_ways(rated, model_b[usable], Clusters.of(rated.scenario), mirror), np.r_[judge, mirror(judge)]


def _both_ways(paired: Scores, model_b: Ints, clusters: Clusters, mirror: Mapping) -> Scores:
    size = int(max(paired.model.max(initial=0), model_b.max(initial=0))) + 2
    matchup, _ = compact(np.r_[paired.model * size + model_b, model_b * size + paired.model])
    doubled = Scores.from_rows(
        np.r_[paired.item, paired.item + paired.n_items],
        np.tile(paired.rater, 2),
        np.r_[paired.value, mirror(paired.value)],
        n_items=2 * paired.n_items,
        scenario=np.tile(clusters.of_item, 2),
        model=matchup,
        nominal=paired.nominal,
    )
    return replace(doubled, is_clustered=True)


def by_strength(models: Ints, leans: Floats) -> Floats:
    """Returns the part of each lean that a difference of two models' strengths explains."""
    sides = np.eye(int(models.max()) + 1)
    design = sides[models[:, 0]] - sides[models[:, 1]]
    fitted: Floats = design @ np.linalg.lstsq(design, leans, rcond=None)[0]
    return fitted
