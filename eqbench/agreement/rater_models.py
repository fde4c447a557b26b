"""Estimates each item's true score by EM, with a model of every rater's leniency and reliability."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from eqbench.agreement.arrays import Floats, Ints, divide
from eqbench.agreement.scores import Scores

# How many imaginary, typical scores each rater starts with, so that a few real ones cannot make a rater extreme.
PRIOR_SCORES = 5
# Whole numbers hide this much variance even where everyone agrees.
ROUNDING_VARIANCE = 1 / 12
PRIOR_COMPETENCE = 0.6
_MAX_ROUNDS, _TOLERANCE = 300, 1e-6


def _by_rater(scores: Scores, values: Floats | None = None) -> Floats:
    return np.bincount(scores.rater, weights=values).astype(np.float64)


@dataclass(frozen=True)
class ScaleFit:
    """Holds the fit of score = truth + leniency + noise.

    `leniency` and `noise` (a variance) have an entry a rater, and the rest one an item.
    `estimate` is the weighted mean of the corrected scores. `centre` and `spread` describe the posterior.
    """

    leniency: Floats
    noise: Floats
    estimate: Floats
    standard_error: Floats
    centre: Floats
    spread: Floats

    def chance_within(self, labels: Floats, distance: float) -> Floats:
        upper, lower = ((labels + side - self.centre) / self.spread for side in (distance, -distance))
        chance: Floats = special.ndtr(upper) - special.ndtr(lower)
        return chance


def typical_noise(scores: Scores) -> float:
    """Returns the variance among people on one item. It needs an item with two scores."""
    squares = ((scores.value - scores.means[scores.item]) ** 2).sum()
    return max(ROUNDING_VARIANCE, float(squares / (len(scores.value) - (scores.counts > 0).sum())))


def fit_scale(scores: Scores) -> ScaleFit:
    item, rater, value, loads = scores.item, scores.rater, scores.value, _by_rater(scores)
    typical = typical_noise(scores)
    # Priors: truths vary no more than all scores do, and leniencies by half of the typical noise's size.
    mean, variance, leniency_variance = value.mean(), max(value.var(), typical), typical / 4
    leniency, noise = np.zeros(len(loads)), np.full(len(loads), typical)
    for _ in range(_MAX_ROUNDS):
        weight = 1 / noise[rater]
        precision, total = scores.sum_by_item(weight), scores.sum_by_item(weight * (value - leniency[rater]))
        uncertainty = 1 / (precision + 1 / variance)
        centre = (total + mean / variance) * uncertainty
        error, before = value - centre[item], np.r_[leniency, noise]
        leniency = _by_rater(scores, error) / (loads + noise / leniency_variance)
        squares = _by_rater(scores, (error - leniency[rater]) ** 2 + uncertainty[item])
        noise = (squares + PRIOR_SCORES * typical) / (loads + PRIOR_SCORES)
        if np.abs(np.r_[leniency, noise] - before).max() < _TOLERANCE * typical:
            break
    # The leniencies are estimates too.
    from_leniency = scores.sum_by_item(weight**2 / (loads / noise + 1 / leniency_variance)[rater])
    rated = scores.counts > 0
    standard_error = np.sqrt(divide(precision + from_leniency, precision**2, rated))
    spread = np.sqrt(uncertainty + from_leniency * uncertainty**2)
    return ScaleFit(leniency, noise, divide(total, precision, rated), standard_error, centre, spread)


@dataclass(frozen=True)
class ChoiceFit:
    """A rater knows the answer with the chance `competence`, and otherwise guesses by `habits`, as in MACE.

    `chances` has a row an item and a column a choice.
    """

    competence: Floats
    habits: Floats
    chances: Floats


def fit_choices(scores: Scores, n_choices: int) -> ChoiceFit:
    item, rater, choice, loads = scores.item, scores.rater, scores.value.astype(np.int64), _by_rater(scores)
    shares = (np.bincount(choice, minlength=n_choices) + 1) / (len(choice) + n_choices)

    def table(rows: Ints, n_rows: int, values: Floats) -> Floats:
        return np.bincount(rows * n_choices + choice, values, n_rows * n_choices).reshape(n_rows, -1).astype(np.float64)

    competence, habits = np.full(len(loads), PRIOR_COMPETENCE), np.tile(shares, (len(loads), 1))
    for _ in range(_MAX_ROUNDS):
        guessing = (1 - competence[rater]) * habits[rater, choice]
        evidence = table(item, scores.n_items, np.log1p(competence[rater] / guessing))
        chances = special.softmax(np.log(shares) + evidence, axis=1)
        knew, before = chances[item, choice] * competence[rater] / (competence[rater] + guessing), competence
        competence = (_by_rater(scores, knew) + PRIOR_SCORES * PRIOR_COMPETENCE) / (loads + PRIOR_SCORES)
        habits = table(rater, len(loads), 1 - knew) + PRIOR_SCORES * shares
        habits /= habits.sum(axis=1, keepdims=True)
        if np.abs(competence - before).max() < _TOLERANCE:
            break
    return ChoiceFit(competence, habits, chances)
