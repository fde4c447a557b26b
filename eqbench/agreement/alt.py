"""The alternative annotator test (Calderon, Reichart and Dror, 2025), beside what a constant judge scores on it."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from eqbench.agreement.arrays import Floats
from eqbench.agreement.raters import scores_by_rater
from eqbench.agreement.scores import Scores

MIN_ITEMS = 30
FALSE_DISCOVERY_RATE = 0.05


@dataclass(frozen=True)
class AltScore:
    """Both are None where nobody could be tested. A winning rate of 0.5 or more passes."""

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
    usable = ~np.isnan(judged) & (people.counts >= 2)
    paired = people.only(usable)
    loads = np.bincount(paired.rater)
    tested = int((loads >= MIN_ITEMS).sum())
    untested = int(np.count_nonzero(loads)) - tested
    if not tested:
        reason = f"nobody has {MIN_ITEMS} items that the judge and another person also scored"
        return AltTest(AltScore(None, None), AltScore(None, None), None, 0, untested, reason)
    constant = float(paired.domain[np.bincount(paired.codes).argmax()] if people.nominal else np.median(paired.value))
    own = [places for places in scores_by_rater(paired).values() if len(places) >= MIN_ITEMS]
    person_misfit = _misfit(paired, paired.value)

    def score(answers: Floats) -> AltScore:
        lead = _misfit(paired, answers[paired.item]) - person_misfit
        person_wins = np.where(np.abs(lead) < 1e-9, 0, np.sign(lead))
        p_values = np.array([_p_value(person_wins[places], epsilon) for places in own])
        advantage = np.mean([(person_wins[places] <= 0).mean() for places in own])
        return AltScore(_rejections(p_values) / tested, float(advantage))

    return AltTest(score(judged[usable]), score(np.full(paired.n_items, constant)), constant, tested, untested, None)


def _misfit(paired: Scores, answers: Floats) -> Floats:
    """For each score: how badly an answer in its place fits the item's other scores."""
    count = paired.counts[paired.item]
    if not paired.nominal:
        # Orders answers as the root mean squared distance to the others does.
        return np.abs(answers - (count * paired.means[paired.item] - paired.value) / (count - 1))
    code = np.minimum(np.searchsorted(paired.domain, answers), len(paired.domain) - 1)
    matches = np.where(paired.domain[code] == answers, paired.table[paired.item, code], 0)
    misfit: Floats = (answers == paired.value) - matches
    return misfit


def _p_value(person_wins: Floats, epsilon: float) -> float:
    """One-sided, against the person being ahead by epsilon or more."""
    shortfall, spread = person_wins.mean() - epsilon, person_wins.std(ddof=1)
    if spread == 0:
        return float(shortfall >= 0)
    return float(special.stdtr(len(person_wins) - 1, shortfall / spread * np.sqrt(len(person_wins))))


def _rejections(p_values: Floats) -> int:
    """Benjamini-Yekutieli."""
    ranks = np.arange(1, len(p_values) + 1)
    limits = ranks * FALSE_DISCOVERY_RATE / (len(ranks) * (1 / ranks).sum())
    return int(ranks[np.sort(p_values) <= limits].max(initial=0))
