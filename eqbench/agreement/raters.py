from dataclasses import dataclass

import numpy as np
from scipy import sparse

from eqbench.agreement.alpha import alpha_estimator, usual_level
from eqbench.agreement.arrays import Floats, Ints, tally
from eqbench.agreement.association import mean_figure
from eqbench.agreement.figure import Figure
from eqbench.agreement.scores import NUMERIC_ONLY, Scores


@dataclass(frozen=True)
class RaterEffect:
    """`leniency` is the rater's score minus the others' mean, over the `items` that they share.

    `alpha_without` is interval alpha, or nominal on choices, with this rater left out.
    """

    items: int
    leniency: Figure
    alpha_without: Figure


def rater_effects(scores: Scores, *, confidence: float = 0.95) -> dict[int, RaterEffect]:
    """Compares each rater who shares an item with the others, by rater number."""
    paired = scores.paired
    if not paired.n_items:
        return {}
    level, count = usual_level(scores), paired.counts[paired.item]
    without = alpha_estimator(paired, [level]).without_each_rater(int(paired.rater.max()) + 1)[level]
    above_others = (paired.value - paired.means[paired.item]) * count / (count - 1)
    unmeasurable = Figure.undefined("the others share no item, or never vary")
    return {
        rater: RaterEffect(
            items=len(own),
            leniency=Figure.undefined(NUMERIC_ONLY) if scores.nominal else mean_figure(above_others[own], confidence),
            alpha_without=unmeasurable if np.isnan(without[rater]) else Figure(float(without[rater])),
        )
        for rater, own in scores_by_rater(paired).items()
    }


def scores_by_rater(scores: Scores) -> dict[int, Ints]:
    """Returns the indices of each rater's scores."""
    by_rater = np.split(scores.in_raters_order, np.bincount(scores.rater).cumsum()[:-1])
    return {rater: own for rater, own in enumerate(by_rater) if len(own)}


def pairs_sharing(
    scores: Scores, at_least: int, most_pairs: int
) -> tuple[dict[tuple[int, int], tuple[Floats, Floats]], int]:
    """Returns each pair of raters' scores on their shared items, and the least overlap that let a pair in."""
    rated = tally(scores.rater, scores.item, (int(scores.rater.max(initial=0)) + 1, scores.n_items))
    shared = sparse.triu(rated @ rated.T, k=1, format="coo")
    at_least = count_cutoff(shared.data, at_least, most_pairs)
    own, pairs = scores_by_rater(scores), {}
    for a, b in sorted(zip(*(side[shared.data >= at_least].tolist() for side in shared.coords), strict=True)):
        _, first, second = np.intersect1d(scores.item[own[a]], scores.item[own[b]], True, return_indices=True)
        pairs[a, b] = scores.value[own[a][first]], scores.value[own[b][second]]
    return pairs, at_least


def count_cutoff(counts: Floats | Ints, at_least: int, most: int) -> int:
    """Raises `at_least` until about `most` counts pass. Ties pass together, up to ten times that."""
    passing = np.sort(counts[counts >= at_least])[::-1]
    if len(passing) <= most:
        return at_least
    bar = int(passing[most - 1])
    return bar + int((passing >= bar).sum() > 10 * most)
