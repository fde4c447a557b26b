"""Estimates the chance that a study of some size settles whether a judge's ranking of models stands.

It imagines many studies as normal errors around the models' true scores, and applies the rules of `order.py` to each.
"""

import math
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Literal, Self

import numpy as np
from scipy import special

from eqbench.agreement.arrays import NO_VARIANCE, Floats, Mask
from eqbench.agreement.order import HOLDS_FROM, MIN_ITEMS_A_MODEL, MOSTLY_HOLDS_FROM
from eqbench.agreement.order_statistics import below_and_above
from eqbench.agreement.power import CONFIDENCE, PowerCurve

Goal = Literal["decided", "mostly_holds", "holds"]
_GOALS: tuple[Goal, ...] = ("decided", "mostly_holds", "holds")
_ITEMS_A_MODEL = MIN_ITEMS_A_MODEL * 2.0 ** np.arange(9)
# One over the ratings an item, in which the power is smooth. More than ten count as ten.
_INVERSE_RATINGS = (1 / 10, 1 / 5, 1 / 3, 1 / 2, 1)
# The second lowest and second highest of so many resamples are the bounds of a 95% interval.
_RESAMPLES = 79


@dataclass(frozen=True)
class ModelErrors:
    """Holds the variances of one model's score in a study of one item, so divide them by the items.

    People's is `of_items` plus `of_ratings` over the ratings an item. `shared` is its covariance with the judge's.
    """

    of_items: float
    of_ratings: float
    of_the_judge: float
    shared: float

    def root(self, inverse_ratings: float) -> Floats:
        """Returns the Cholesky factor of the covariance of the judge's error and people's."""
        judge = max(self.of_the_judge, NO_VARIANCE)
        # A pilot's covariance can exceed what its items' variance allows, by chance.
        loading = math.copysign(min(abs(self.shared) / math.sqrt(judge), math.sqrt(self.of_items)), self.shared)
        own = self.of_items - loading**2 + self.of_ratings * inverse_ratings
        return np.array([[math.sqrt(judge), 0], [loading, math.sqrt(max(own, NO_VARIANCE))]])


def studies_for(models: int) -> int:
    """Returns how many studies to imagine. With many models each is slower, and they differ less."""
    return min(500, max(60, 3000 // models))


def likely_scores(estimates: Floats, errors: ModelErrors, items: int, ratings: float) -> Floats:
    """Draws true scores, given a pilot's row of estimates by the judge and its row by people.

    Chance spreads a pilot's estimates, and makes the two rows differ, so they are shrunk (empirical Bayes).
    """
    rng, models = np.random.default_rng(0), estimates.shape[1]
    root = errors.root(1 / ratings) / math.sqrt(items)
    whitened = np.linalg.solve(root, estimates - estimates.mean(axis=1, keepdims=True))
    squares, axes = np.linalg.eigh(whitened @ whitened.T)
    by_chance = rng.chisquare(models - 1, (2, studies_for(models), 1))
    real = np.maximum(0, 1 - by_chance / np.maximum(squares, NO_VARIANCE)[:, None, None])
    drawn = real * (axes.T @ whitened)[:, None] + np.sqrt(real) * rng.normal(size=(2, studies_for(models), models))
    return np.tensordot(root @ axes, drawn, 1)


@dataclass(frozen=True)
class OrderPower:
    """Holds each goal's power, with a row for each of some numbers of ratings an item and a column for each size."""

    models: int
    powers: dict[Goal, list[list[float]]]

    @classmethod
    def of(cls, truths: Floats, errors: ModelErrors) -> Self:
        """`truths` are the judge's true scores and people's, each with a row for each imagined study."""
        _, studies, models = truths.shape
        # Models go first, which makes sums over them many times quicker.
        judge_truth, people_truth = (truths - truths.mean(axis=2, keepdims=True)).transpose(0, 2, 1)[..., None]
        noise, roots = _noise(models, studies), [errors.root(inverse) for inverse in _INVERSE_RATINGS]
        # Scores are in units of their error, so that one threshold separates a pair at every size.
        peoples_noise = [np.tensordot((root[1] / np.hypot(*root[1])).astype(np.float32), noise, 1) for root in roots]
        powers = np.zeros((len(_GOALS), len(roots), len(_ITEMS_A_MODEL)))
        for column, size in enumerate(np.sqrt(models * _ITEMS_A_MODEL)):
            judge = (size / roots[0][0, 0] * judge_truth).astype(np.float32) + noise[0]
            signs = 2 * below_and_above(judge)[0].astype(np.float32) - (models - 1)
            for row, root in enumerate(roots):
                people = (size / np.hypot(*root[1]) * people_truth).astype(np.float32) + peoples_noise[row]
                powers[:, row, column] = _reached(people, signs).mean(axis=1)
        return cls(models, dict(zip(_GOALS, powers.round(3).tolist(), strict=True)))

    def curve(self, goal: Goal, ratings: float) -> PowerCurve:
        power = [np.interp(1 / ratings, _INVERSE_RATINGS, column) for column in np.transpose(self.powers[goal])]
        return PowerCurve(self.models * _ITEMS_A_MODEL, np.array(power))


def _reached(people: Floats, signs: Floats) -> Mask:
    """Marks the studies that reach each goal. `signs` are the models that a judge has below each, minus those above."""
    total_gap = sum(np.abs(people[at + 1 :] - people[at]).sum(axis=0) for at in range(len(people) - 1))
    kept = np.einsum("msr,msr->sr", people, signs) / total_gap
    low, high = np.sort(kept[:, 1:], axis=1)[:, [1, -2]].T
    scores, places = people[..., 0], signs[..., 0]
    separated = scores[:, None] - scores > _widest_by_chance(len(people))
    misordered = (separated & (places[:, None] < places)).any(axis=(0, 1))
    mostly, holds = low >= MOSTLY_HOLDS_FROM, (low >= HOLDS_FROM) & ~misordered
    decided = mostly | misordered | (high < MOSTLY_HOLDS_FROM)
    reached: Mask = np.array([decided, mostly, holds]) & separated.any(axis=(0, 1))
    return reached


@cache
def _widest_by_chance(models: int) -> float:
    """Returns the gap, in errors of one score, that equal models stay within. It is Tukey's studentised range."""
    return float(np.quantile(np.ptp(np.random.default_rng(0).normal(size=(10_000, models)), axis=1), CONFIDENCE))


@lru_cache(maxsize=1)
def _noise(models: int, studies: int) -> Floats:
    """Returns two sets of errors by model and study: first the estimate's, and then those of resamples around it."""
    rng = np.random.default_rng(1)
    # The estimates take every quantile once, which a few hundred draws by chance would not.
    quantiles = special.ndtri((np.arange(studies) + 0.5) / studies)
    estimates = rng.permuted(np.tile(quantiles, (2, models, 1)), axis=2)[..., None]
    resamples = estimates + rng.normal(size=(2, models, studies, _RESAMPLES))
    return np.concatenate([estimates, resamples], axis=3).astype(np.float32)
