"""Runs the alternative annotator test (Calderon, Reichart and Dror, 2025) on a judge and on a constant."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from eqbench.agreement.arrays import Floats, Ints, Mask, divide
from eqbench.agreement.scores import Scores, comparable

MIN_ITEMS = 30
FALSE_DISCOVERY_RATE = 0.05


@dataclass(frozen=True)
class AltScore:
    """Both figures are None where nobody could be tested. A winning rate of 0.5 or more passes."""

    winning_rate: float | None
    advantage_probability: float | None

    @property
    def passed(self) -> bool | None:
        return None if self.winning_rate is None else self.winning_rate >= 0.5


@dataclass(frozen=True)
class AltTest:
    """`constant` is the result of always answering `constant_value`: the people's median, or commonest choice."""

    judge: AltScore
    constant: AltScore
    constant_value: float | None
    tested: int
    untested: int
    reason: str | None


def alt_test(people: Scores, judge: ArrayLike, *, epsilon: float) -> AltTest:
    """`epsilon` is the allowance for a judge being cheaper: by custom 0.2 against experts, 0.1 against a crowd."""
    judged = people.per_item(judge)
    usable = comparable(people, judged)
    paired = people.only(usable)
    loads = np.bincount(paired.rater)
    tested = int((loads >= MIN_ITEMS).sum())
    untested = int(np.count_nonzero(loads)) - tested
    if not tested:
        reason = f"nobody has {MIN_ITEMS} items that the judge and another person also scored"
        return AltTest(AltScore(None, None), AltScore(None, None), None, 0, untested, reason)
    constant = float(paired.domain[np.bincount(paired.codes).argmax()] if people.nominal else np.median(paired.value))
    is_tested = loads >= MIN_ITEMS

    def by_person(values: Floats | Mask) -> Floats:
        means: Floats = np.bincount(paired.rater, values)[is_tested] / loads[is_tested]
        return means

    person_misfit = _misfit(paired, paired.value)

    def score(answers: Floats) -> AltScore:
        lead = _misfit(paired, answers[paired.item]) - person_misfit
        person_wins = np.where(np.abs(lead) < 1e-9, 0, np.sign(lead))
        p_values = _p_values(by_person(person_wins), by_person(person_wins**2), loads[is_tested], epsilon)
        return AltScore(_rejections(p_values) / tested, float(by_person(person_wins <= 0).mean()))

    return AltTest(score(judged[usable]), score(np.full(paired.n_items, constant)), constant, tested, untested, None)


def _misfit(paired: Scores, answers: Floats) -> Floats:
    """Measures how badly an answer in each score's place fits the item's other scores."""
    count = paired.counts[paired.item]
    if not paired.nominal:
        # Orders answers as the root mean squared distance to the others does.
        return np.abs(answers - (count * paired.means[paired.item] - paired.value) / (count - 1))
    code = np.minimum(np.searchsorted(paired.domain, answers), len(paired.domain) - 1)
    matches = np.where(paired.domain[code] == answers, paired.table[paired.item, code], 0)
    misfit: Floats = (answers == paired.value) - matches
    return misfit


def _p_values(mean: Floats, mean_square: Floats, n: Ints, epsilon: float) -> Floats:
    """Runs one-sided t-tests against each person being ahead by epsilon or more."""
    error = np.sqrt((mean_square - mean**2) / (n - 1))
    t = divide(mean - epsilon, error, error > 0, otherwise=0)
    return np.where(error > 0, special.stdtr(n - 1, t), mean >= epsilon)


def _rejections(p_values: Floats) -> int:
    """Counts the rejections under the Benjamini-Yekutieli procedure."""
    ranks = np.arange(1, len(p_values) + 1)
    limits = ranks * FALSE_DISCOVERY_RATE / (len(ranks) * (1 / ranks).sum())
    return int(ranks[np.sort(p_values) <= limits].max(initial=0))
