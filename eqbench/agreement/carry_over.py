"""Carries a calibrated judge over to a new model, with an interval that includes the judge's error between models."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import scipy
from scipy import special

from eqbench.agreement.arrays import NO_VARIANCE, Floats, Ints, compact
from eqbench.agreement.bradley_terry import ELO_A_LOGIT
from eqbench.agreement.figure import Figure, critical_value

MIN_MODELS = 5
CONFIDENCE = 0.95
# The chances that a spot check wrongly finds that the judge flatters a model, which matters most, or underrates it.
_FALSE_ALARMS = (0.035, 0.005)
# Before any data, the line through the models has a slope of 1, give or take the first. With one model there is never
# any data, and a doubt so large would hide any flattery from a spot check.
_SLOPE_SD, _SLOPE_SD_WITH_ONE_MODEL = 1.0, 0.3


@dataclass(frozen=True)
class Estimate:
    """`variance` is that of its error, and NaN where it is unknown. `freedom` is that variance's degrees of freedom."""

    value: float
    variance: float = math.nan
    freedom: float = math.inf

    @classmethod
    def of_mean(cls, values: Floats, labels: Ints) -> Self:
        """Sums the errors within each cluster, which `labels` numbers."""
        mean, (cluster, clusters) = float(values.mean()), compact(labels)
        if clusters < 2:
            return cls(mean)
        sums = np.bincount(cluster, values - mean) / len(values)
        return cls(mean, float(sums @ sums) * clusters / (clusters - 1), clusters - 1)

    def times(self, factor: float) -> "Estimate":
        return Estimate(self.value * factor, self.variance * factor**2, self.freedom)

    def __add__(self, other: "Estimate") -> "Estimate":
        """Takes the errors as independent, with Satterthwaite's degrees of freedom."""
        variance, doubt = self.variance + other.variance, sum(each.variance**2 / each.freedom for each in (self, other))
        return Estimate(self.value + other.value, variance, variance**2 / doubt if doubt > 0 else math.inf)

    def figure(self, why_no_interval: str, confidence: float = CONFIDENCE) -> Figure:
        if math.isnan(self.variance):
            return Figure(self.value, reason=why_no_interval)
        half_width = critical_value(confidence, self.freedom) * math.sqrt(self.variance)
        return Figure(self.value, self.value - half_width, self.value + half_width)


def elo_against(shares: Floats, opponents: Floats) -> float:
    """Returns the Elo at which a model expects these shares of the wins. Their mean must be between 0 and 1."""
    lead = ELO_A_LOGIT * special.logit(shares.mean())

    def surplus(elo: float) -> float:
        return float((shares - special.expit((elo - opponents) / ELO_A_LOGIT)).mean())

    return float(scipy.optimize.brentq(surplus, opponents.min() + lead - 1, opponents.max() + lead + 1))


@dataclass(frozen=True)
class Line:
    """Predicts people's figure for a model from the judge's, which it takes as `level` at `centre`.

    A map for single items pulls each toward the middle, since one score is noisy. Over a model's items that noise
    averages out, so the line is usually steeper than 1.
    """

    centre: float
    level: float
    slope: float
    level_variance: float
    slope_variance: float

    @classmethod
    def fit(cls, judged: Floats, people: Floats, noise: float) -> Self:
        """`noise` is the variance that sampling alone would give each model about the line."""
        x, y, models = judged - judged.mean(), people - people.mean(), len(judged)
        if x @ x < NO_VARIANCE:
            slope_variance = _SLOPE_SD_WITH_ONE_MODEL**2 * (models == 1)
            return cls(
                float(judged.mean()), float(people.mean()), 1, max(noise, float(y.var())) / models, slope_variance
            )
        scatter = max(NO_VARIANCE, noise, ((y - x * (x @ y) / (x @ x)) ** 2).sum() / max(1, models - 2))
        variance = 1 / (x @ x / scatter + _SLOPE_SD**-2)
        slope = variance * (x @ y / scatter + _SLOPE_SD**-2)
        return cls(float(judged.mean()), float(people.mean()), float(slope), float(scatter / models), float(variance))

    def __call__(self, judged: float) -> float:
        return self.level + self.slope * (judged - self.centre)

    def far_out(self, judged: float) -> float:
        """Returns the variance that the slope's error adds, this far from the models that the line was fitted on."""
        return self.slope_variance * (judged - self.centre) ** 2


@dataclass(frozen=True)
class BetweenModels:
    """`error` is the root mean square of the errors on the `models`, each predicted without its own ratings.

    `noise` is how far sampling alone would scatter them about the line, if the judge erred alike on every model.
    """

    models: int
    error: float
    noise: float

    @classmethod
    def measure(cls, judged_without: Floats, people: Floats, noise: float) -> Self:
        """Row i of `judged_without` has every model's figure by a map that was fitted without model i."""
        others, errors = ~np.eye(len(people), dtype=bool), []
        for at, row in enumerate(judged_without):
            errors.append(people[at] - Line.fit(row[others[at]], people[others[at]], noise)(row[at]))
        return cls(len(people), math.sqrt(np.mean(np.square(errors))), math.sqrt(noise))

    @property
    def of_the_judge(self) -> Estimate:
        """Returns the judge's own error on one more model, which is without the line's error and the sampling noise."""
        scatter = self.error**2 * (self.models - 2) / self.models
        if (variance := scatter - self.noise**2) <= NO_VARIANCE:
            return Estimate(0, 0)
        # Taking the noise out leaves the estimate as uncertain as it was.
        return Estimate(0, variance, (self.models - 2) * (variance / scatter) ** 2)


def carried_over(judged: Estimate, line: Line | None, between: BetweenModels | None, noise: float) -> Estimate:
    """`noise` is the variance that people's mean of these items would have about the judge's.

    The interval is for people's mean of these items, and for that of endless such items, whichever is less sure.
    """
    if not (line and between):
        return Estimate(line(judged.value) if line else judged.value)
    of_these = between.error**2 + max(0, noise - between.noise**2)
    of_endless = max(0, between.error**2 - between.noise**2) + line.level_variance + line.slope**2 * judged.variance
    variance = float(np.max([of_these, of_endless])) + line.far_out(judged.value)
    return Estimate(line(judged.value), variance, min(between.models - 1, judged.freedom))


@dataclass(frozen=True)
class SpotChecked:
    """`difference` is people's figure minus the card's, and its bounds are those of the test."""

    estimate: Estimate
    difference: Figure
    holds: bool


def spot_checked(
    judged: Estimate,
    correction: Estimate,
    line: Line | None,
    between: BetweenModels | None,
    noise: float,
    tests: int,
    tolerance: float = 0,
) -> SpotChecked:
    """`correction` is people's figure minus the judge's on a random few items, and one of this many `tests`.

    Where the two agree, or differ by under the `tolerance`, each counts by its precision.
    Otherwise, people's correction counts in full.
    """
    fixed, sampled = Estimate(judged.value, 0), Estimate(0, judged.variance, judged.freedom)
    by_people, expected = fixed + correction, fixed
    if line:
        of_the_line = Estimate(line(judged.value), line.level_variance + line.far_out(judged.value))
        expected = of_the_line + sampled.times(line.slope - 1) + (between.of_the_judge if between else Estimate(0, 0))
    gap = by_people + expected.times(-1)
    flatters, underrates = (gap.figure("", 1 - 2 * chance / tests) for chance in _FALSE_ALARMS)
    difference = replace(flatters, low=underrates.low)
    holds = bool(abs(gap.value) < tolerance) or not (difference.surely_over(0) or difference.surely_under(0))
    if not (line and between and holds):
        return SpotChecked(judged + correction, difference, holds)
    prior = carried_over(fixed, line, between, noise)
    weight = prior.variance / max(NO_VARIANCE, prior.variance + correction.variance)
    shared = sampled.times(weight + (1 - weight) * line.slope)
    return SpotChecked(prior.times(1 - weight) + by_people.times(weight) + shared, difference, holds)
