"""Decides whether the judge agrees with a person as well as another person does, beyond chance."""

import math
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any

from eqbench.agreement.figure import Figure, critical_value
from eqbench.agreement.judge import FIGURES, Comparison
from eqbench.thresholds import Thresholds as Thresholds

# Past this multiple of the present sample, an extrapolated count would mislead.
MAX_GROWTH = 50
# Krippendorff's customary least alpha for drawing even tentative conclusions.
TENTATIVE_ALPHA = 0.667


class Verdict(StrEnum):
    TOO_LITTLE_DATA = "too_little_data"
    HUMANS_DISAGREE = "humans_disagree"
    VALIDATED = "validated"
    RANKS_ONLY = "ranks_only"
    NOT_VALID = "not_valid"
    INCONCLUSIVE = "inconclusive"


@dataclass(frozen=True)
class Decision:
    """`more_items` is about how many would decide an open verdict, where that can be estimated."""

    verdict: Verdict
    explanation: str
    more_items: int | None = None


Bounds = list[tuple[Figure, float]]


def decide(
    comparison: Comparison, thresholds: Thresholds | None = None, *, failure_rate: float = 0, family: int = 1
) -> Decision:
    """`failure_rate` is the share of the human-rated items given to the judge on which it failed.

    `family` is how many verdicts are being drawn, if this one is to be corrected for that (Bonferroni).
    """
    if family > 1:
        comparison = _corrected(comparison, family)
    limits = thresholds or Thresholds()
    if undecidable := _undecidable(comparison, limits, failure_rate):
        return undecidable

    as_scored = _bounds(comparison, comparison.agreement, comparison.gap, limits)
    as_ranked = _bounds(comparison, comparison.rescaled, comparison.rescaled_gap, limits)
    unbiased = _is_unbiased(comparison, limits)
    if unbiased and _all_clear(as_scored):
        why = "It agrees with a person about as well as another person does"
        why += ", though they agree only weakly" if (comparison.human.value or 0) < TENTATIVE_ALPHA else ""
        return Decision(Verdict.VALIDATED, f"{why}; use it as you would one more of these raters.")
    if _all_clear(as_ranked):
        why = f"It orders the items as people do, but {_how_numbers_differ(comparison, unbiased)}"
        return Decision(Verdict.RANKS_ONLY, f"{why}; trust its order, not its numbers.")
    if comparison.agreement.surely_under(limits.floor) and comparison.rescaled.surely_under(-limits.floor):
        why = "It scores the items the opposite way to people"
        return Decision(Verdict.NOT_VALID, f"{why}; check whether its scale is reversed.")
    if comparison.agreement.surely_under(limits.floor):
        why = "It agrees with people little or no more than chance would"
        return Decision(Verdict.NOT_VALID, f"{why}; do not use it on this dimension.")
    if comparison.gap.surely_under(-limits.margin):
        why = "It agrees with people clearly less than they agree with each other"
        return Decision(Verdict.NOT_VALID, f"{why}; do not use it in their place.")
    return _inconclusive(comparison, limits, [as_scored, as_ranked] if unbiased else [as_ranked])


def _corrected(comparison: Comparison, family: int) -> Comparison:
    # Stretched, because a few thousand resamples say too little about quantiles so far out.
    stricter = 1 - (1 - comparison.confidence) / family
    figures: dict[str, Any] = {}
    for name in FIGURES:
        figure: Figure = getattr(comparison, name)
        usual = critical_value(comparison.confidence, figure.freedom)
        figures[name] = figure.widened(critical_value(stricter, figure.freedom) / usual)
    return replace(comparison, **figures)


def _undecidable(comparison: Comparison, limits: Thresholds, failure_rate: float) -> Decision | None:
    if (missing := limits.min_items - comparison.items) > 0:
        why = f"A verdict needs {limits.min_items} items with the judge's score and two people's"
        return Decision(
            Verdict.TOO_LITTLE_DATA, f"{why}, and has {comparison.items}; get more items rated twice.", missing
        )
    if failure_rate > limits.max_failure_rate:
        why = f"The judge failed on {failure_rate:.0%} of the human-rated items that it was given"
        return Decision(Verdict.TOO_LITTLE_DATA, f"{why}; fix the cause and run it again.")
    if comparison.human.value is None:
        why = "People gave every item the same score, so there is nothing for a judge to match"
        return Decision(Verdict.HUMANS_DISAGREE, f"{why}; add items that differ on this dimension.")
    if comparison.human.value < limits.floor:
        why = "People agree too little with each other to set a standard for the judge"
        return Decision(Verdict.HUMANS_DISAGREE, f"{why}; sharpen the question or train the raters.")
    return None


def _bounds(comparison: Comparison, agreement: Figure, gap: Figure, limits: Thresholds) -> Bounds:
    bounds = [(agreement, limits.floor), (gap, -limits.margin)]
    return [*bounds, (comparison.within_model, 0.0)] if comparison.models > 1 else bounds


def _all_clear(bounds: Bounds) -> bool:
    return all(figure.surely_over(threshold) for figure, threshold in bounds)


def _is_unbiased(comparison: Comparison, limits: Thresholds) -> bool:
    bias, spread = comparison.bias.value, comparison.human_sd
    return bias is None or spread is None or abs(bias) <= limits.max_bias * spread


def _how_numbers_differ(comparison: Comparison, unbiased: bool) -> str:
    bias = comparison.bias.value
    if unbiased or bias is None:
        return "its scores are not shown to match theirs"
    return f"scores {abs(bias):.2f} {'higher' if bias > 0 else 'lower'} than people on average"


def _inconclusive(comparison: Comparison, limits: Thresholds, ways_to_pass: list[Bounds]) -> Decision:
    growths = [max(growth_to_clear(*bound) for bound in bounds) for bounds in ways_to_pass]
    for figure, threshold in ((comparison.agreement, limits.floor), (comparison.gap, -limits.margin)):
        growths.append(growth_to_clear(negated(figure), -threshold))
    if min(growths) <= MAX_GROWTH:
        more = round_up(comparison.items * (min(growths) - 1))
        why = "The intervals are too wide to tell"
        if not _is_unbiased(comparison, limits):
            why = f"It {_how_numbers_differ(comparison, False)}, and it is too early to trust even its order"
        return Decision(Verdict.INCONCLUSIVE, f"{why}; about {more:,} more items would decide it.", more)
    if comparison.models > 1 and comparison.within_model.value is None:
        why = f"It cannot be told from a judge that only recognises the model, as {comparison.within_model.reason}"
        return Decision(Verdict.INCONCLUSIVE, f"{why}; add varied items from each model.")
    if comparison.models > 1 and (comparison.within_model.value or 0) <= 0:
        why = "It is not shown to tell one model's better items from that model's worse ones"
    elif comparison.agreement.low is None or comparison.gap.low is None:
        why = "Scores vary on too few items for an interval"
        return Decision(Verdict.INCONCLUSIVE, f"{why}; add items that differ on this dimension.")
    else:
        why = "It sits too near a threshold for the intervals to tell"
    return Decision(Verdict.INCONCLUSIVE, f"{why}; more items of the same kind are unlikely to decide it.")


def growth_to_clear(figure: Figure, threshold: float) -> float:
    """Returns the factor by which the sample must grow for the lower bound to pass, at this estimate."""
    if figure.value is None or figure.low is None or figure.value <= threshold:
        return math.inf
    return ((figure.value - figure.low) / (figure.value - threshold)) ** 2


def negated(figure: Figure) -> Figure:
    if figure.value is None or figure.low is None or figure.high is None:
        return figure
    return replace(figure, value=-figure.value, low=-figure.high, high=-figure.low)


def round_up(count: float) -> int:
    """Rounds up to two significant digits and a multiple of ten, as the estimate is no finer."""
    step: int = 10 ** max(1, len(str(int(count))) - 2)
    return max(1, math.ceil(count / step)) * step
